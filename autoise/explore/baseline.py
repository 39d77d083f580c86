"""A program under each recipe: its fastest build without new instructions, and its graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from autoise.compiler import counters, ir, recipes
from autoise.compiler.frontend import MEASURED
from autoise.compiler.graph import Graph, build_graph
from autoise.compiler.lowering.overflow import with_plain_carries
from autoise.compiler.recipes import Recipe
from autoise.compiler.rewrite import rewrite
from autoise.errors import AutoiseError
from autoise.explore.listing import LineCycles, line_cycles
from autoise.explore.workbench import Build, Workbench, can_flatten, open_workbench
from autoise.model.core import Core
from autoise.model.dataflow import Selection
from autoise.model.program import Program
from autoise.model.result import Profile
from autoise.options import Options
from autoise.parallel import parallel_map
from autoise.simulator import hot_spots
from autoise.simulator.faults import describe_fault

# Sizes, in IR instructions. LLVM needs about a second for each 4,000, and more in long blocks.
_SMALL, _LARGE, _TOO_LARGE = 2000, 8000, 30_000
# How much slower than the fastest a build may be, if polishing or searching it is to be worthwhile.
_CONTENDER = 1.3
# A run this short is over sooner than optimised code for it could be generated.
_BRIEF_RUN = 5_000_000


@dataclass(frozen=True)
class Profiled:
    """One recipe's code, ready to be searched."""

    original: Build
    lowered: Build
    """Split into words and written back, but with no new instruction."""
    graph: Graph

    @property
    def floor(self) -> float:
        """Modelled: the cycles left if all arithmetic were free."""
        return self.graph.fixed_cycles + self.lowered.execution.library_cycles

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
        ceiling = self.fastest.cycles / max(self.floor, 1)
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
    return parallel_map(lambda bench: establish(bench, options.progress, for_state), benches)


def establish(
    bench: Workbench,
    progress: Callable[[str], None],
    for_state: bool = False,
    like: Baseline | None = None,
) -> Baseline:
    """A program that is measured against `like` gets no recipe or pass that `like` did not."""
    progress(f"Finding the fastest build of {bench.program.name}")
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
    modules = dict(zip(wanted, parallel_map(bench.optimise, wanted), strict=True))
    if can_flatten(bench.reference.execution.module):
        modules[recipes.FLAT] = bench.optimise(recipes.FLAT)
    for recipe, module in list(modules.items()):
        if module.size > max(_TOO_LARGE, 2 * bench.reference.execution.module.size):
            bench.warnings.append(
                f"{bench.program.place}: the recipe '{recipe.name}' is left out, with and without "
                f"new instructions, because it makes {module.size:,} IR instructions"
            )
            del modules[recipe]
    return modules


def profile(bench: Workbench, original: Build) -> Profiled:
    module = with_plain_carries(original.execution.module)
    is_brief = original.execution.outcome.total_retired < _BRIEF_RUN
    scheduler = bench.target.HASTY if is_brief else None
    marked = bench.run(counters.with_markers(module, bench.target), module, (), scheduler)
    if marked.outcome.fault:
        raise AutoiseError(describe_fault(marked, bench.program))
    counts = counters.block_counts(
        module, bench.target, ((it.word, it.executions) for it in marked.tallies)
    )
    graph = build_graph(module, counts, bench.core)
    for name in graph.skipped:
        shown = bench.program.function if name == MEASURED else name
        bench.warnings.append(
            f"{bench.program.place}: '{shown}' is not searched, because it "
            "handles exceptions or has an `asm goto` with outputs"
        )
    return Profiled(original, bench.rebuild(original, rewrite(graph, Selection()), ()), graph)
