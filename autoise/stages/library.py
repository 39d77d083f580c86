"""Takes the library routines in which a program spends its time into the program's own module."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import networkx as nx

from autoise import ir
from autoise.llvm import recipes
from autoise.llvm.recipes import Recipe
from autoise.llvm.routines.calls import routines_called
from autoise.llvm.routines.extraction import Routine, plain_symbol, routine
from autoise.llvm.routines.linking import with_inlining_rationed, with_routines
from autoise.llvm.writer import write
from autoise.simulator.builtin import Execution, SearchedLibrary
from autoise.stages.baseline import Baseline
from autoise.stages.builds import Build
from autoise.stages.harness import Harness
from autoise.stages.lowered import LoweredCode
from autoise.targets.target import target_of

# Of the measured cycles. Below it, finding a second baseline is not worth its time.
_NOTICEABLE_SHARE = 0.1
# Large code takes long to compile and search, so it must have more of the time.
_SHARE_FOR_A_BYTE = 3e-6
# In bytes: the most for a routine that is taken only because it leads to a hot one.
_THIN_WRAPPER = 512
# The back end makes one call for both.
_ALSO_RUNS_AS = {"sinf": "sincosf", "cosf": "sincosf", "sin": "sincos", "cos": "sincos"}


def hot_routines(execution: Execution) -> list[Routine]:
    """None at all, unless those that can be copied have a noticeable share of its time."""
    # Without a multiplier, products would hide the routines that ask for them.
    total = execution.cycles - execution.product_cycles
    if execution.library_cycles - execution.product_cycles < _NOTICEABLE_SHARE * total:
        return []
    spent = _TimeInTheLibrary(execution, total)
    target = target_of(execution.setup.core)
    calls: nx.DiGraph[str] = nx.DiGraph()
    routines, pending = dict[str, Routine](), [("", execution.module)]
    while pending:
        caller, module = pending.pop()
        for name in filter(spent.has_run, routines_called(module.functions.values())):
            if name in execution.module.functions:
                continue  # The program has replaced it.
            if (found := routine(name, target)) and (spent.is_hot(found) or spent.is_thin(found)):
                calls.add_edge(caller, name)
                pending += [] if name in routines else [(name, found.module)]
                routines[name] = found
    hot = {name for name, found in routines.items() if spent.is_hot(found)}
    taken = [routines[n] for n in sorted(routines) if hot & {n, *nx.descendants(calls, n)}]
    return taken if spent.cycles_of(*taken) >= _NOTICEABLE_SHARE * total else []


class _TimeInTheLibrary:
    def __init__(self, execution: Execution, total: int) -> None:
        self._least_for_a_byte = max(1, _SHARE_FOR_A_BYTE * total)
        self._cycles, self._sizes = Counter[int](), dict[int, int]()
        self._addresses: dict[str, set[int]] = {}
        cycles = {tally.address: tally.cycles for tally in execution.tallies}
        for name, start, size in execution.library_symbols:
            if cycles.get(start):
                self._cycles[start] = sum(cycles.get(at, 0) for at in range(start, start + size, 2))
                self._sizes[start] = size
                self._addresses.setdefault(plain_symbol(name), set()).add(start)

    def has_run(self, name: str) -> bool:
        return name in self._addresses or _ALSO_RUNS_AS.get(name) in self._addresses

    def cycles_of(self, *routines: Routine) -> int:
        return sum(self._cycles[start] for start in self._starts(routines))

    def is_hot(self, found: Routine) -> bool:
        return self.cycles_of(found) >= self._least_for_a_byte * self._size_of(found)

    def is_thin(self, found: Routine) -> bool:
        return self._size_of(found) <= _THIN_WRAPPER

    def _size_of(self, found: Routine) -> int:
        return sum(self._sizes[start] for start in self._starts([found]))

    def _starts(self, routines: Sequence[Routine]) -> set[int]:
        return {start for name in _symbols(routines) for start in self._addresses.get(name, ())}


def _symbols(routines: Sequence[Routine]) -> frozenset[str]:
    merged = filter(None, (_ALSO_RUNS_AS.get(found.name) for found in routines))
    return frozenset(merged).union(*(found.symbols for found in routines))


def with_library(harness: Harness, routines: Sequence[Routine]) -> Harness:
    """The same program, whose every build has copies of these and must behave like the first."""
    made: dict[tuple[str, ...], ir.Module] = {}

    def linked(builder: Harness, source: ir.Module, recipe: Recipe) -> ir.Module:
        module = builder.optimise(recipes.BEFORE_THE_LIBRARY, source)
        texts = [found.located_text_for(recipe) for found in routines]
        if (key := (write(module), *texts)) not in made:
            made[key] = with_inlining_rationed(with_routines(module, texts), builder.weigh)
        return made[key]

    names = tuple(found.name for found in routines)
    return harness.with_library(linked, SearchedLibrary(names, _symbols(routines)))


def counting_the_library(baseline: Baseline, harness: Harness) -> Baseline:
    """For builds that were made without copies. Their size now counts what the harness's does."""

    @cache
    def counted(build: Build) -> Build:
        return replace(build, execution=replace(build.execution, searched=harness.searched_library))

    def counted_code(code: LoweredCode) -> LoweredCode:
        return replace(code, original=counted(code.original), build=counted(code.build))

    return replace(
        baseline,
        fastest=counted(baseline.fastest),
        best=counted(baseline.best),
        searched=[*map(counted_code, baseline.searched)],
    )
