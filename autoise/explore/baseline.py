"""A program under each recipe: its fastest build without new instructions, and its graphs."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from autoise.compiler import ir
from autoise.compiler.rewrite import rewrite
from autoise.errors import AutoiseError
from autoise.explore.listing import LineCycles, line_cycles
from autoise.explore.lost_work import work_keeper
from autoise.explore.workbench import Build, Workbench, can_flatten, open_workbench
from autoise.llvm import clang, recipes
from autoise.llvm.frontend import MEASURED
from autoise.llvm.recipes import Recipe
from autoise.model.core import Core
from autoise.model.dataflow import Selection
from autoise.model.program import Program
from autoise.model.result import Profile
from autoise.options import Options
from autoise.parallel import parallel_map
from autoise.search.graph import Graph, build_graph
from autoise.simulator import hot_spots

# Sizes, in IR instructions. LLVM needs about a second for each 4,000, and more in long blocks.
_SMALL, _LARGE, _TOO_LARGE = 2000, 8000, 30_000
# How much slower than the fastest a build may be, if polishing or searching it is to be worthwhile.
_CONTENDER = 1.3


@dataclass(frozen=True)
class Profiled:
    """One recipe's code, ready to be searched."""

    original: Build
    lowered: Build
    """Split into words and written back, but with no new instruction."""
    graph: Graph
    left_alone: tuple[str, ...] = ()
    """The functions that ran, and are not in the graph."""

    @cached_property
    def floor(self) -> float:
        """Modelled: the cycles left if all the arithmetic that is searched were free."""
        execution = self.lowered.execution
        symbols = [execution.own_symbols.get(name) for name in self.left_alone]
        unsearched = sum(
            tally.cycles
            for symbol in filter(None, symbols)
            for tally in execution.tallies
            if 0 <= tally.address - symbol.address < symbol.size
        )
        return self.graph.fixed_cycles + execution.library_cycles + unsearched

    @property
    def arithmetic_cycles(self) -> float:
        return self.graph.arithmetic_cycles


@dataclass(frozen=True)
class Baseline:
    bench: Workbench
    fastest: Build
    best: Build
    """By the objective."""
    profiled: list[Profiled]
    recipes: tuple[str, ...]
    had_second_pass: bool
    """If not, a rewritten program gets none, or its gain would pass for the instructions'."""

    @property
    def floor(self) -> float:
        return min(each.floor for each in self.profiled)

    @cached_property
    def profile(self) -> Profile:
        ceiling = max(1, self.fastest.cycles / max(self.floor, 1))
        return hot_spots.profile(self.fastest.execution, self.bench.program.function, ceiling)

    @cached_property
    def line_cycles(self) -> LineCycles:
        return line_cycles(self.fastest.execution)


def establish_all(
    programs: Sequence[Program],
    core: Core,
    options: Options,
    for_state: bool = False,
    keeps_encodings: bool = False,
) -> list[Baseline]:
    """New instructions avoid the programs' own encodings, unless a saved set has fixed them."""
    # Every program is compiled and run once before the long work starts, so bad input fails early.
    benches = parallel_map(lambda program: open_workbench(program, core, options), programs)
    if not keeps_encodings:
        taken = set(core.reserved).union(*(bench.own_functions for bench in benches))
        for bench in benches:
            bench.core = core.model_copy(update={"reserved": tuple(sorted(taken))})
    return parallel_map(lambda bench: establish(bench, options.progress, for_state), benches)


def establish(
    bench: Workbench,
    progress: Callable[[str], None],
    for_state: bool = False,
    like: Baseline | None = None,
) -> Baseline:
    """A program that is measured against `like` gets no recipe or pass that `like` did not."""
    progress(f"Finding the fastest build of {bench.program.name}")
    keeper = None if like else work_keeper(bench)
    while True:
        baseline = _establish(bench, for_state, like)
        suspects = [*(each.original for each in baseline.profiled), baseline.fastest]
        if not keeper or not any(map(keeper.restore, suspects)):
            return baseline


def _establish(bench: Workbench, for_state: bool, like: Baseline | None) -> Baseline:
    second_pass = not like or like.had_second_pass
    modules = _other_modules(bench, for_state)
    modules = {it: module for it, module in modules.items() if not like or it.name in like.recipes}
    unlike: dict[str, tuple[Recipe, ir.Module]] = {}
    for recipe, module in modules.items():
        unlike.setdefault(module.text, (recipe, module))
    others = parallel_map(lambda pair: bench.build(*pair), unlike.values())
    originals = [bench.reference, *filter(bench.agrees, others)]
    smallest = min(build.execution.code_size for build in originals)

    def is_searched(build: Build) -> bool:
        if bench.objective == "size":
            return build.execution.code_size <= 2 * smallest
        return _is_promising(build, originals)

    # Whatever the objective, the fastest software may be a promising build after lowering.
    promising = [it for it in originals if is_searched(it) or _is_promising(it, originals)]
    profiled = parallel_map(lambda build: profile(bench, build), promising)
    # The baseline gets all that a rewritten program gets, so that none of it counts as a speedup.
    unpolished = originals + [each.lowered for each in profiled]
    contenders = _contenders(bench, [replace(it, objective="cycles") for it in unpolished])
    contenders += _contenders(bench, unpolished)[:1] if bench.objective != "cycles" else []
    polished = parallel_map(lambda build: bench.polish(build, second_pass), contenders)
    # Recipes often differ only in what the search does not see.
    searched = (each for each in profiled if is_searched(each.original))
    distinct = {(tuple(it.graph.dataflow.nodes), it.lowered.cycles): it for it in searched}
    builds = [*contenders, *(build for group in polished for build in group if bench.fits(build))]
    return Baseline(
        bench,
        fastest=min(builds, key=lambda build: build.cycles),
        best=min((replace(it, objective=bench.objective) for it in builds), key=lambda it: it.cost),
        profiled=list(distinct.values()),
        recipes=tuple(recipe.name for recipe in (recipes.REFERENCE, *modules)),
        had_second_pass=any(build.is_reoptimised for build in polished[0]),
    )


def _contenders(bench: Workbench, builds: list[Build]) -> list[Build]:
    """The fastest build; and the best of another recipe, if it is close and quick to compile."""
    ranked = sorted(filter(bench.fits, builds), key=lambda build: build.cost)
    if not ranked:
        raise AutoiseError(
            f"{bench.program.place}: no build fits in {bench.max_code_size} bytes of code; "
            f"the smallest takes {min(build.execution.code_size for build in builds)}"
        )
    best = ranked[0]
    rival = next((build for build in ranked if build.recipe != best.recipe), None)
    if rival and rival.cycles <= _CONTENDER * best.cycles and rival.execution.module.size <= _SMALL:
        return [best, rival]
    return [best]


def _is_promising(build: Build, others: list[Build]) -> bool:
    """The larger the code, the longer it takes to search and rebuild, so the faster it must be."""
    size = build.execution.module.size
    if size <= _SMALL or build.recipe == recipes.REFERENCE:
        return True
    margin = _CONTENDER if size <= _LARGE else 0.98
    smaller = (other for other in others if other.execution.module.size < size)
    return all(build.cycles <= margin * other.cycles for other in smaller)


def _other_modules(bench: Workbench, for_state: bool) -> dict[Recipe, ir.Module]:
    size_matters = any(
        [bench.max_code_size, bench.core.instruction_cache, bench.objective == "size"]
    )
    wanted = [*recipes.USUAL, *([recipes.SMALL] if size_matters else [])]
    wanted += [recipes.AS_WRITTEN] if for_state else []
    wanted += [recipes.FLAT] if can_flatten(bench.reference.execution.module) else []

    def optimised(recipe: Recipe) -> ir.Module | None:
        try:
            module = bench.optimise(recipe)
        except clang.TooMuchWork:
            cause = "LLVM does not finish it"
        else:
            if module.size <= max(_TOO_LARGE, 2 * bench.reference.execution.module.size):
                return module
            cause = f"it makes {module.size:,} IR instructions"
        bench.warnings.append(
            f"{bench.program.place}: the recipe '{recipe.name}' is left out, with and without "
            f"new instructions, because {cause}"
        )
        return None

    modules = zip(wanted, parallel_map(optimised, wanted), strict=True)
    return {recipe: module for recipe, module in modules if module}


def profile(bench: Workbench, original: Build) -> Profiled:
    module, counts = bench.block_counts(original.execution.module)
    ran = [each for each in module.functions.values() if counts[each.blocks[0]]]
    optnone = Counter(
        {b: counts[b] for each in ran if module.is_optnone(each) for b in each.blocks}
    )
    graph = build_graph(module, counts - optnone, bench.core)
    left_alone = {each.name for each in ran} - {each.source.name for each in graph.functions}
    for name in graph.skipped:
        shown = bench.program.function if name == MEASURED else name
        bench.warnings.append(
            f"{bench.program.place}: '{shown}' is not searched, because it "
            "handles exceptions or has an `asm goto` with outputs"
        )
    lowered = bench.rebuild(original, rewrite(graph, Selection()), ())
    return Profiled(original, lowered, graph, tuple(left_alone))
