"""Finds the uses of a stateful instruction.

At the ends of a chain the compiler has folded away an accumulator's zeros, and dropped the results
that it did not need. So the instruction is also sought in each such reduced form.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from autoise import _native, ir
from autoise.ir import Word
from autoise.ir.operations import OPERATIONS
from autoise.model.dataflow import Site
from autoise.model.instruction import Datapath, Instruction, Step
from autoise.passes.state.uses import PricedGraph, Use
from autoise.search.select import every_site

StepOperand = int | str

_MAX_ZEROS = 3
# Each form takes a pass over the graph.
_MAX_STEPS_IN_ALL_FORMS = 5000


@dataclass(frozen=True)
class _Form:
    datapath: Datapath
    inputs: tuple[StepOperand, ...]
    """Each of the instruction's: an input of this form, or zero."""
    outputs: tuple[StepOperand | None, ...]
    """Each of the instruction's: a step or input of this form, a constant, or nothing known."""


def find_uses(code: PricedGraph, instruction: Instruction) -> list[Use]:
    """They may overlap."""
    forms: dict[Datapath, _Form] = {}
    steps = 0
    for form in _forms(instruction.datapath):
        if forms.setdefault(form.datapath, form) is form:
            steps += len(form.datapath.steps)
        if steps > _MAX_STEPS_IN_ALL_FORMS:
            break
    listed = list(forms.values())
    as_matched = [_as_matched(instruction, form) for form in listed]
    sites = every_site(code.dataflow, list(forms), code.prices)
    return [
        _use(code, instruction, listed[site.instruction], site, as_matched[site.instruction])
        for site in sites
    ]


def whole_use(code: PricedGraph, instruction: Instruction, site: Site) -> Use:
    datapath = instruction.datapath
    inputs = tuple(f"x{index}" for index in range(datapath.inputs))
    form = _Form(datapath, inputs, tuple(f"t{step}" for step in datapath.outputs))
    return _use(code, instruction, form, site, instruction)


def _use(
    code: PricedGraph, instruction: Instruction, form: _Form, site: Site, matched: Instruction
) -> Use:
    words = code.graph.words
    named = {f"x{index}": words[node] for index, node in enumerate(site.inputs)}
    results = zip(form.datapath.outputs, site.outputs, strict=True)
    named |= {f"t{step}": words[node] for step, node in results}

    def word(operand: StepOperand) -> Word:
        return named[operand] if isinstance(operand, str) else operand

    members = code.dataflow.members(site)
    removed = code.removed_by(site, members)
    return Use(
        instruction=instruction,
        inputs=tuple(map(word, form.inputs)),
        outputs=tuple(None if name is None else word(name) for name in form.outputs),
        results=tuple(
            made for node in site.outputs if isinstance(made := words[node], ir.WordNode)
        ),
        members=members,
        removed=removed,
        saving=code.cost(removed) - code.dataflow.weight_of(site) * code.cycles(instruction),
        site=site,
        as_matched=matched,
    )


def _forms(datapath: Datapath) -> Iterator[_Form]:
    inputs, outputs = [f"x{index}" for index in range(datapath.inputs)], len(datapath.outputs)
    for count in range(_MAX_ZEROS + 1):
        for zeros in itertools.combinations(inputs, count):
            steps, names = _folded(datapath, dict.fromkeys(zeros, 0))
            results = [names[f"t{step}"] for step in datapath.outputs]
            for kept in itertools.product((True, False), repeat=outputs):
                wanted = [name if keep else None for name, keep in zip(results, kept, strict=True)]
                if form := _pruned(datapath, steps, wanted):
                    yield form


def _folded(
    datapath: Datapath, known: Mapping[str, StepOperand]
) -> tuple[dict[str, Step], dict[str, StepOperand]]:
    """The steps that are left, and what each step's name now stands for."""
    steps: dict[str, Step] = {}
    names = dict(known)
    for index, (op, args) in enumerate(datapath.steps):
        step = Step(
            op, tuple(names.get(name, name) if isinstance(name, str) else name for name in args)
        )
        simpler = _simpler(step) if step.args != args else None
        names[f"t{index}"] = f"t{index}" if simpler is None else simpler
        steps[f"t{index}"] = step
    return steps, names


def _simpler(step: Step) -> StepOperand | None:
    op, args = step
    constants = [arg for arg in args if isinstance(arg, int)]
    if len(constants) == len(args) and op != "lookup":
        return _native.apply(op, constants)
    match op, args[::-1] if OPERATIONS[op].commutes and args[0] == 0 else args:
        case "add" | "sub" | "or" | "xor" | "shl" | "lshr" | "ashr", (value, 0):
            return value
        case "and" | "mul" | "mulhu" | "mulhs" | "ult", (_, 0):
            return 0
        case "ult" | "eq", (first, second) if first == second:
            return int(op == "eq")
        case "select", (int(condition), chosen, other):
            return chosen if condition else other
    return None


def _pruned(
    whole: Datapath, steps: Mapping[str, Step], wanted: list[StepOperand | None]
) -> _Form | None:
    """The form that computes `wanted`, if that is more than one operation."""
    results = list(
        dict.fromkeys(name for name in wanted if isinstance(name, str) and name in steps)
    )
    needed: set[StepOperand] = set(results)
    for name, step in reversed(list(steps.items())):
        needed.update(step.args if name in needed else ())
    inputs = [name for index in range(whole.inputs) if (name := f"x{index}") in needed]
    kept = [name for name in steps if name in needed]
    if len(kept) < min(2, len(steps)):
        return None
    renamed: dict[StepOperand | None, StepOperand] = {
        name: f"x{at}" for at, name in enumerate(inputs)
    }
    renamed |= {name: f"t{at}" for at, name in enumerate(kept)}
    datapath = Datapath(
        inputs=len(inputs),
        immediate_bits=whole.immediate_bits,
        steps=tuple(
            Step(op, tuple(renamed.get(arg, arg) for arg in args))
            for op, args in map(steps.__getitem__, kept)
        ),
        outputs=tuple(kept.index(result) for result in results),
        tables=whole.tables,
    )
    return _Form(
        datapath,
        inputs=tuple(renamed.get(f"x{index}", 0) for index in range(whole.inputs)),
        outputs=tuple(name if isinstance(name, int) else renamed.get(name) for name in wanted),
    )


def _as_matched(instruction: Instruction, form: _Form) -> Instruction:
    """Nothing in it is folded, so that testing it tests the folding too."""
    whole = instruction.datapath
    given = {f"x{index}": operand for index, operand in enumerate(form.inputs)}
    steps = tuple(
        Step(op, tuple(given.get(str(arg), arg) for arg in args)) for op, args in whole.steps
    )
    outputs = tuple(whole.outputs[form.outputs.index(f"t{name}")] for name in form.datapath.outputs)
    changes = {"inputs": form.datapath.inputs, "steps": steps, "outputs": outputs}
    return Instruction(
        name=instruction.name,
        latency=instruction.latency,
        area=instruction.area,
        datapath=whole.model_copy(update=changes),
    )
