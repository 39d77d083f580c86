"""Says why an instruction that the user gave is not used."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import networkx as nx

from autoise.compiler import ir
from autoise.explore import trials
from autoise.explore.baseline import Baseline
from autoise.explore.trials import Trial
from autoise.llvm import recipes
from autoise.llvm.frontend import MEASURED
from autoise.model.dataflow import Site
from autoise.model.instruction import Instruction
from autoise.passes.state.moves import moves_of
from autoise.passes.words import Value
from autoise.search.graph import Graph, build_graph
from autoise.search.matching import conditional_sites, exact_sites

_NO_BETTER = {"cycles": "no faster", "energy": "no cheaper in energy", "size": "no smaller"}


def best_explained(
    baseline: Baseline,
    instructions: Sequence[Instruction],
    attempt: Callable[[Baseline], list[Trial]],
    functions: Sequence[str] = (),
) -> Trial:
    """The best of the trials, with a warning for each instruction that it has no use for.

    `functions` are those that the instructions were made from, if they are designs.
    """
    tried = attempt(baseline)
    trial, bench = trials.best(tried), baseline.bench
    uses = trial.build.execution.uses(instructions)
    unused = [at for at, each in enumerate(instructions) if not uses[at] and not moves_of(each)]
    if not unused:
        return trial
    if bench.max_code_size is not None:
        unlimited = copy.copy(bench)
        unlimited.max_code_size = None
        tried += attempt(replace(baseline, bench=unlimited))
    reasons = _Reasons(baseline, instructions, functions, trial, tried)
    bench.warnings += [
        f"{bench.program.place}: '{instructions[at].name}' is not used: {reasons.of(at)}"
        for at in unused
    ]
    return trial.with_status_of(trial.selection.unproven())


class _Reasons:
    def __init__(
        self,
        baseline: Baseline,
        instructions: Sequence[Instruction],
        functions: Sequence[str],
        best: Trial,
        tried: Sequence[Trial],
    ) -> None:
        self._baseline, self._bench = baseline, baseline.bench
        self._instructions, self._functions = instructions, functions
        self._best, self._tried = best, tried

    def of(self, number: int) -> str:
        bench, best = self._bench, self._best.build
        builds = [each.build for each in self._tried if self._uses(each)[number]]
        if sizes := [
            build.execution.code_size
            for build in builds
            if build.cost < best.cost and not bench.fits(build)
        ]:
            return (
                f"the build that gains from it takes {min(sizes):,} bytes of code, and "
                f"--max-code-size allows {bench.max_code_size:,}"
            )
        graphs = (each.graph for each in self._baseline.profiled)
        lines = [
            graph.dataflow.nodes[site.outputs[0]].line
            for graph, site in self._sites(number, graphs)
        ]
        if not lines and not builds:
            return self._not_in_the_run(number)
        line = min(filter(None, lines), default=None)
        where = "it is called" if not lines else f"it matches at {line}" if line else "it matches"
        instruction = self._instructions[number]
        costs = [f"a latency of {instruction.latency}"] * (instruction.latency > 1)
        costs += ["its moves to and from the state"] * bool(instruction.state)
        beside = " beside the other instructions" if any(self._uses(self._best)) else ""
        given = f", given {' and '.join(costs)}" if costs else ""
        return (
            f"{where}, but the program is {_NO_BETTER[bench.objective]} with it{beside}, or only "
            f"negligibly{given}"
        )

    def _uses(self, trial: Trial) -> list[int]:
        return trial.build.execution.uses(self._instructions)

    def _sites(self, number: int, graphs: Iterator[Graph]) -> Iterator[tuple[Graph, Site]]:
        alone, core = [self._instructions[number]], self._bench.core
        for graph in graphs:
            for site in (*exact_sites(graph, alone, core), *conditional_sites(graph, alone, core)):
                yield graph, site

    def _not_in_the_run(self, number: int) -> str:
        own = self._functions[number] if self._functions else None
        source = self._bench.source(recipes.REFERENCE.source_flags)
        places = {
            name: self._is_measured(source, name)
            for name, function in source.functions.items()
            if own in function.callees
        }
        verb = "is called" if places else "matches"
        for graph, site in self._sites(number, iter(self._whole_graphs)):
            word = graph.words[site.outputs[0]]
            for function in (each.source for each in graph.functions):
                if isinstance(word, Value) and word.block in function.control_flow:
                    places.setdefault(function.name, self._is_measured(graph.module, function.name))
        places.pop(own or "", None)
        if not places:
            uncalled = "nothing calls it, and " if own else ""
            return f"{uncalled}its operations match nowhere in the optimised program"
        measured = self._bench.program.function
        names = ", ".join(
            f"'{measured or 'main' if name == MEASURED else ir.symbol(name)}'"
            for name in sorted(places)[:3]
        )
        if measured and not any(places.values()):
            return f"it {verb} only outside the measured function '{measured}', in {names}"
        return f"it {verb} only in code that the measured run does not execute, in {names}"

    def _is_measured(self, module: ir.Module, function: str) -> bool:
        return MEASURED not in module.functions or nx.has_path(
            module.call_graph, MEASURED, function
        )

    @cached_property
    def _whole_graphs(self) -> list[Graph]:
        """As if every block had run."""
        modules = (each.graph.module for each in self._baseline.profiled)
        return [
            build_graph(
                module,
                Counter(block for each in module.functions.values() for block in each.blocks),
                self._bench.core,
            )
            for module in modules
        ]
