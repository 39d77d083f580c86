"""Marks loops of a few fixed trips to be unrolled whole, since lanes fit the loop around them."""

import networkx as nx

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.streams import Streams

_MAX_TRIPS = 7
_MAX_COPIES = 25


def with_short_loops_marked(module: ir.Module) -> ir.Module:
    """In the functions that are measured."""
    names = set(module.functions)
    if ir.MEASURED in names:
        names = {ir.MEASURED, *nx.descendants(module.call_graph, ir.MEASURED)}
    return module.mapped(lambda function: _marked(function) if function.name in names else function)


def _marked(function: ir.Function) -> ir.Function:
    editor, copies = ir.Editor(function), dict[Loop, int]()
    for loop in reversed(LoopNest(function).loops):
        inner = sum(copies.get(child, _MAX_COPIES + 1) for child in loop.children) or 1
        trips = fixed_trips(loop) if loop.may_be_unrolled else 0
        if 0 < trips <= _MAX_TRIPS and trips * inner <= _MAX_COPIES:
            copies[loop] = trips * inner
            editor.change(loop.latches[0].terminator, loop=loop.header.label, unrolling="whole")
    return editor.finished()


def fixed_trips(loop: Loop, test: ir.Node | None = None) -> int:
    """0 unless the test at its end counts them. By default that is its latch's."""
    is_plain = len(loop.latches) == 1 and all(len(phi.args) == 2 for phi in loop.phis)
    bound = Streams(loop).bound(test or loop.latches[0].terminator) if is_plain else None
    if not bound or (distance := bound.limit - bound.counter).terms:
        return 0
    return -(-distance.offset // bound.counter.stride) + 1 + (bound.predicate[1:] in ("le", "ge"))
