"""Keeps loops rolled where unrolling would gain nothing."""

import itertools
import re
from collections.abc import Collection, Iterable

from autoise.compiler import ir
from autoise.compiler.edits import Edits
from autoise.compiler.loops import LoopNest
from autoise.compiler.lost_work.regions import Region, Site, SourceProfile

# LLVM analyses each copy under the conditions of all before it, in worse than quadratic time.
_MAX_COPIES_OF_LOOPS = 48


def loops_to_keep_rolled(source: SourceProfile) -> frozenset[Site]:
    """Those that would become many copies of an inner loop whose length depends on data."""
    rolled, loops_left = set(), dict[Region, float]()
    for region in source.regions.values():
        # As if all were unrolled and inlined that can be.
        inside = sum(loops_left[part] for part, _ in region.parts)
        if region.trips is not None and inside * region.trips <= _MAX_COPIES_OF_LOOPS:
            loops_left[region] = inside * region.trips
            continue
        if region.trips is not None:
            rolled.add(region.site)
        loops_left[region] = inside + (region.site.kind == "loop")
    return frozenset(rolled)


def with_loops_rolled(module: ir.Module, sites: Collection[Site]) -> ir.Module:
    if not sites:
        return module
    loops = (LoopNest(module.functions[site.function]).loops[site.number] for site in sorted(sites))
    return _unrolling_forbidden(
        module, ([*(b.instructions[-1] for b in each.latches)] for each in loops)
    )


def as_if_run_once(module: ir.Module, repeats: Collection[Site]) -> ir.Module:
    """So that the code which is measured does not depend on how often it is repeated.

    LLVM inlines otherwise at a call that it expects to be frequent, as in two nested loops.
    """
    if not repeats:
        return module
    module, edits = with_loops_rolled(module, repeats), Edits()
    weights = module.next_metadata_number
    for site in repeats:
        nest = LoopNest(module.functions[site.function])
        for test in nest.exit_tests(nest.loops[site.number]):
            if test.body.startswith("br i1") and "!prof" not in test.text:
                edits.replace(test, f"{test.text}, !prof !{weights}")
    even = f'!{weights} = !{{!"branch_weights", i32 1, i32 1}}\n'
    return ir.Module(edits.applied_to(module) + even)


def with_functions_rolled(module: ir.Module, functions: Iterable[ir.Function]) -> ir.Module:
    latches = (each for f in functions for each in f.instructions if "!llvm.loop " in each.text)
    return _unrolling_forbidden(module, ([each] for each in latches))


def _unrolling_forbidden(module: ir.Module, loops: Iterable[list[ir.Instruction]]) -> ir.Module:
    """Each loop is given as the branches that close it."""
    edits, records = Edits(), []
    for number, branches in zip(itertools.count(module.next_metadata_number), loops):
        records.append(f'!{number} = distinct !{{!{number}, !{{!"llvm.loop.unroll.disable"}}}}\n')
        for branch in branches:
            plain = re.sub(r", !llvm\.loop !\d+", "", branch.text)
            edits.replace(branch, f"{plain}, !llvm.loop !{number}")
    return ir.Module(edits.applied_to(module) + "".join(records))
