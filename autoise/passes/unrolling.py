"""Keeps loops rolled where unrolling would gain nothing."""

from collections.abc import Callable, Collection

import networkx as nx

from autoise import ir
from autoise.ir import build
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lost_work.regions import Region, RegionId, SourceProfile

# LLVM analyses each copy under the conditions of all before it, in worse than quadratic time.
_MAX_COPIES_OF_LOOPS = 48


def loops_to_keep_rolled(source: SourceProfile) -> frozenset[RegionId]:
    """Those that would become many copies of an inner loop whose length depends on data."""
    rolled, loops_left = set(), dict[Region, float]()
    for region in source.regions.values():
        # As if all were unrolled and inlined that can be.
        inside = sum(loops_left[part] for part, _ in region.parts)
        copies = inside * (region.trips or 1)
        if region.trips and region.trips > 1 and copies > _MAX_COPIES_OF_LOOPS:
            rolled.add(region.id)
            copies = inside + 1
        loops_left[region] = copies + region.ends_by_data
    return frozenset(rolled)


def unrolled_only_in_part(module: ir.Module, loops: Collection[RegionId]) -> ir.Module:
    return _edited(module, loops, lambda editor, _, loop: _hint(editor, loop, "in part"))


def as_if_run_once(module: ir.Module, repeats: Collection[RegionId]) -> ir.Module:
    """So that the code which is measured does not depend on how often it is repeated.

    LLVM may not see their number. It would also inline otherwise at a call that it expects to be
    frequent, as in two nested loops.
    """

    def hide_the_count(editor: ir.Editor, nest: LoopNest, loop: Loop) -> None:
        _hint(editor, loop, "never")
        for test in nest.exit_tests(loop):
            if test.condition:
                editor.change(test, args=[build.hidden(test.condition)], has_even_odds=True)

    return _edited(module, repeats, hide_the_count)


def with_unmeasured_loops_rolled(module: ir.Module, address_taken: Collection[str]) -> ir.Module:
    """A function whose address is taken could be called from the measured one."""
    calls = module.call_graph.copy()
    calls.add_edges_from((ir.MEASURED, name) for name in address_taken)
    unmeasured = module.functions.keys() - nx.descendants(calls, ir.MEASURED) - {ir.MEASURED}
    loops = [
        RegionId(name, "loop", number)
        for name in unmeasured
        for number in range(len(LoopNest(module.functions[name]).loops))
    ]
    return _edited(module, loops, lambda editor, _, loop: _hint(editor, loop, "never"))


def _hint(editor: ir.Editor, loop: Loop, unrolling: str) -> None:
    for latch in loop.latches:
        if isinstance(latch.terminator, ir.Branch):
            editor.change(latch.terminator, loop=loop.header.label, unrolling=unrolling)


def _edited(
    module: ir.Module,
    loops: Collection[RegionId],
    edit: Callable[[ir.Editor, LoopNest, Loop], None],
) -> ir.Module:
    def edited(name: str) -> ir.Function:
        editor, nest = ir.Editor(module.functions[name]), LoopNest(module.functions[name])
        for loop in sorted(loop for loop in loops if loop.function == name):
            edit(editor, nest, nest.loops[loop.number])
        return editor.finished()

    return module.changed(map(edited, {loop.function for loop in loops}))
