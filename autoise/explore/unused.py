"""Says why an instruction that the user gave is not used."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import networkx as nx

from autoise import ir, pipeline
from autoise.llvm import recipes
from autoise.model.instruction import Instruction
from autoise.model.symbols import demangled
from autoise.passes.marks import has_any_left_alone
from autoise.passes.words import lower
from autoise.search.accesses.matching import sites_of
from autoise.search.accesses.terms import Terms
from autoise.search.graph import Graph
from autoise.search.select import every_site
from autoise.stages.contest import Verdict, best_of
from autoise.stages.harness import Harness
from autoise.state.moves import moves_of

_ANY_GAIN = 10**6


def best_explained(
    harness: Harness,
    instructions: Sequence[Instruction],
    attempt: Callable[[Harness], list[Verdict]],
    functions: Sequence[str] = (),
) -> Verdict:
    """The best of the verdicts, with a warning for each instruction that it has no use for.

    `functions` are those that the instructions were made from, if they are designs.
    """
    tried = attempt(harness)
    best = best_of(harness, tried)
    uses = best.build.execution.uses(instructions)
    unused = [at for at, member in enumerate(instructions) if not uses[at] and not moves_of(member)]
    if unused and harness.max_code_size is not None:
        unlimited = copy.copy(harness)
        unlimited.max_code_size = None
        tried += attempt(unlimited)
    reasons = _Reasons(harness, best, tried)
    for at in unused:
        reason = reasons.of(instructions[at], functions[at] if functions else None, any(uses))
        harness.warn(f"'{instructions[at].name}' is not used: {reason}")
    return best.unproven() if unused else best


class _Reasons:
    def __init__(self, harness: Harness, best: Verdict, tried: Sequence[Verdict]) -> None:
        self._harness, self._best, self._tried = harness, best, tried
        self._searched = pipeline.run(harness).baseline.searched

    def of(self, instruction: Instruction, own: str | None, others_are_used: bool) -> str:
        """`own` is the function that it was made from."""
        harness, cost = self._harness, self._harness.cost_model.cost
        builds = [v.build for v in self._tried if any(v.build.execution.uses([instruction]))]
        too_large = [b for b in builds if cost(b) < cost(self._best.build) and not harness.fits(b)]
        if too_large:
            size = min(build.execution.code_size for build in too_large)
            return (
                f"the build that gains from it takes {size:,} "
                f"bytes of code, and --max-code-size allows {harness.max_code_size:,}"
            )
        matches = [node for code in self._searched for node in _matches(instruction, code.graph)]
        if not matches and not builds:
            return self._not_in_the_run(instruction, own)
        line = min(filter(None, (node.source_line for node in matches)), default=None)
        where = "it is called" if not matches else f"it matches at {line}" if line else "it matches"
        costs = [f"a latency of {instruction.latency}"] * (instruction.latency > 1)
        costs += ["its moves to and from the state"] * bool(instruction.state)
        beside = " beside the other instructions" if others_are_used else ""
        given = f", given {' and '.join(costs)}" if costs else ""
        return (
            f"{where}, but the program is {harness.cost_model.no_better} with it{beside}, or only "
            f"negligibly{given}"
        )

    def _not_in_the_run(self, instruction: Instruction, own: str | None) -> str:
        source = self._harness.source(recipes.REFERENCE.source_flags)
        callers = (name for name, function in source.functions.items() if own in function.callees)
        places = {name: _is_measured(source, name) for name in callers}
        verb = "is called" if places else "matches"
        for module, graph in self._whole_graphs:
            blocks = {node.block for node in _matches(instruction, graph)}
            for function in (lowered.function for lowered in graph.functions):
                if not blocks.isdisjoint(function.blocks):
                    places.setdefault(function.name, _is_measured(module, function.name))
        places.pop(own or "", None)
        if not places:
            uncalled = "nothing calls it, and " if own else ""
            is_marked = any(has_any_left_alone(f.nodes) for f in source.functions.values())
            but = ", outside what is marked autoise_skip" * is_marked
            return f"{uncalled}its operations match nowhere in the optimised program{but}"
        measured = self._harness.program.function
        shown = (
            measured if name == ir.MEASURED else demangled(name) for name in sorted(places)[:3]
        )
        names = ", ".join(f"'{name}'" for name in shown)
        if measured and not any(places.values()):
            return f"it {verb} only outside the measured function '{measured}', in {names}"
        return f"it {verb} only in code that the measured run does not execute, in {names}"

    @cached_property
    def _whole_graphs(self) -> list[tuple[ir.Module, Graph]]:
        """As if every block had run."""
        graphs = []
        for code in self._searched:
            module = code.weighed
            lowered = (lower(function, module.variables) for function in module.functions.values())
            graphs.append(
                (module, Graph([*filter(None, lowered)], code.graph.prices, lambda *_: 1))
            )
        return graphs


def _matches(instruction: Instruction, graph: Graph) -> Iterator[ir.Node]:
    """The first result at each site, whether or not it pays."""
    if instruction.accesses:
        held = graph.with_accesses
        yield from (held.code[at.outputs[0]] for at in sites_of(Terms(held.dataflow), instruction))
        return
    for form in (graph, graph.in_shape_of([instruction])):
        nodes = [replace(node, cost=_ANY_GAIN * bool(node.op)) for node in form.dataflow.nodes]
        paying = replace(form.dataflow, nodes=nodes, block_weights=[1] * len(nodes))
        for site in every_site(paying, [instruction.datapath], form.prices):
            yield form.code[site.outputs[0]]


def _is_measured(module: ir.Module, function: str) -> bool:
    return ir.MEASURED not in module.functions or nx.has_path(
        module.call_graph, ir.MEASURED, function
    )
