"""Finds the uses of a stateful instruction.

At the ends of a chain the compiler has folded away an accumulator's zeros, and dropped the results
that it did not need. So the instruction is also sought in each such reduced form.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autoise import _native, ir
from autoise.ir import Word
from autoise.ir.operations import OPERATIONS
from autoise.model.dataflow import Site
from autoise.model.datapath import Datapath, Step, as_inputs
from autoise.model.instruction import Instruction
from autoise.passes.words.bits import width_of
from autoise.search.select import every_site
from autoise.state.uses import PricedGraph, Use

StepOperand = int | str

_MAX_ZEROS = 3
# Each form takes a pass over the graph.
_MAX_STEPS_IN_ALL_FORMS = 5000


@dataclass(frozen=True)
class _ReducedForm:
    datapath: Datapath
    inputs: tuple[StepOperand, ...]
    """Each of the instruction's: an input of this form, or zero."""
    outputs: tuple[StepOperand | None, ...]
    """Each of the instruction's: a step or input of this form, a constant, or nothing known."""


def find_uses(code: PricedGraph, instruction: Instruction) -> list[Use]:
    """They may overlap."""
    forms: dict[Datapath, _ReducedForm] = {}
    steps = 0
    for form in _forms(instruction.datapath):
        if forms.setdefault(form.datapath, form) is form:
            steps += len(form.datapath.steps)
        if steps > _MAX_STEPS_IN_ALL_FORMS:
            break
    listed = [(form, _as_matched(instruction, form)) for form in forms.values()]
    sites = every_site(code.dataflow, list(forms), code.prices)
    return [_use(code, instruction, site, *listed[site.instruction]) for site in sites]


def whole_use(code: PricedGraph, instruction: Instruction, site: Site) -> Use:
    datapath = instruction.datapath
    inputs = tuple(f"x{index}" for index in range(datapath.inputs))
    form = _ReducedForm(datapath, inputs, tuple(f"t{step}" for step in datapath.outputs))
    return _use(code, instruction, site, form, instruction)


def _use(
    code: PricedGraph,
    instruction: Instruction,
    site: Site,
    form: _ReducedForm,
    matched: Instruction,
) -> Use:
    words = code.graph.words
    named = {f"x{index}": words[node] for index, node in enumerate(site.inputs)}
    results = zip(form.datapath.outputs, site.outputs, strict=True)
    named |= {f"t{step}": words[node] for step, node in results}

    def word(operand: StepOperand) -> Word:
        return named[operand] if isinstance(operand, str) else operand

    def output(name: StepOperand | None, width: int) -> Word | None:
        """A 32-bit step passes on only half of a wider word, and extends a constant's sign."""
        if name is None or width_of(given := word(name)) > width:
            return None
        return (
            None if isinstance(given, int) and given >> 31 and instruction.width > width else given
        )

    members = code.dataflow.members(site)
    removed = code.removed_by(site, members)
    return Use(
        instruction=instruction,
        inputs=tuple(map(word, form.inputs)),
        outputs=tuple(map(output, form.outputs, instruction.datapath.output_widths)),
        results=tuple(w for node in site.outputs if isinstance(w := words[node], ir.WordNode)),
        members=members,
        removed=removed,
        saving=code.cost(removed) - code.dataflow.weight_of(site) * code.cycles(instruction),
        site=site,
        as_matched=matched,
    )


def _forms(datapath: Datapath) -> Iterator[_ReducedForm]:
    inputs = [f"x{index}" for index in range(datapath.inputs)]
    for count in range(_MAX_ZEROS + 1):
        for zeros in itertools.combinations(inputs, count):
            folded, results = _folded(datapath, zeros)
            for wanted in itertools.product(*((result, None) for result in results)):
                if form := _pruned(folded, wanted):
                    yield form


def _folded(datapath: Datapath, zeros: Sequence[str]) -> tuple[Datapath, list[StepOperand]]:
    """With no step read that the zeros make needless; and what now stands for each output."""
    names: dict[StepOperand, StepOperand] = dict.fromkeys(zeros, 0)
    steps = []
    for index, (op, args) in enumerate(datapath.steps):
        steps.append(Step(op, tuple(names.get(arg, arg) for arg in args)))
        simpler = _simpler(steps[-1]) if steps[-1].args != args else None
        cuts = str(simpler).startswith("t") and steps[int(str(simpler)[1:])].width > steps[-1].width
        if simpler is not None and not cuts:
            names[f"t{index}"] = simpler
    results = [names.get(f"t{output}", f"t{output}") for output in datapath.outputs]
    return datapath.model_copy(update={"steps": tuple(steps)}), results


def _simpler(step: Step) -> StepOperand | None:
    op, args = step
    constants = [arg for arg in args if isinstance(arg, int)]
    if len(constants) == len(args) and step.family != "lookup":
        return _native.apply(op, constants)
    match step.family, args[::-1] if OPERATIONS[op].commutes and args[0] == 0 else args:
        case "add" | "sub" | "or" | "xor" | "shl" | "lshr" | "ashr", (value, 0):
            return value
        case "and" | "mul" | "mulhu" | "mulhs" | "ult", (_, 0):
            return 0
        case "ult" | "eq", (first, second) if first == second:
            return int(step.family == "eq")
        case "select", (int(condition), chosen, other):
            return chosen if condition else other
    return None


def _pruned(whole: Datapath, wanted: Sequence[StepOperand | None]) -> _ReducedForm | None:
    """The form that computes `wanted`, if that is more than one operation."""
    results = [str(name) for name in dict.fromkeys(wanted) if str(name).startswith("t")]
    if not (outputs := [int(name[1:]) for name in results]):
        return None
    read = {arg for step in whole.cone({}, outputs).steps for arg in step.args}
    inputs = [f"x{index}" for index in range(whole.inputs)]
    names = as_inputs(name for name in inputs if name in read)
    datapath = whole.cone(names, outputs)
    if len(datapath.steps) < min(2, len(whole.steps)):
        return None
    names |= {name: f"t{step}" for name, step in zip(results, datapath.outputs, strict=True)}
    given = tuple(names.get(name) if isinstance(name, str) else name for name in wanted)
    return _ReducedForm(datapath, tuple(names.get(name, 0) for name in inputs), given)


def _as_matched(instruction: Instruction, form: _ReducedForm) -> Instruction:
    """Nothing in it is folded, so that testing it tests the folding too."""
    whole, given = instruction.datapath, {f"x{at}": name for at, name in enumerate(form.inputs)}
    outputs = [whole.outputs[form.outputs.index(f"t{step}")] for step in form.datapath.outputs]
    changes = {"datapath": whole.cone(given, outputs), "state_reads": (), "state_writes": ()}
    return instruction.model_copy(update=changes)
