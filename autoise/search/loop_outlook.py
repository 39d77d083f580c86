"""A rough estimate of what loop instructions would gain, from code that is compiled already."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.model.memory import LOAD_LATENCY, MAX_ACCESSES
from autoise.passes.whole_loops.inner_loops import can_be_held
from autoise.search.graph import Graph
from autoise.search.whole_loops import block_cycles

# In cycles: the moves, the issue and the first iteration's depth.
_ENTRY = 12
# A budget of the usual size pays for about so many operations in each cycle of the interval.
_OPERATIONS_A_CYCLE = 10
# Of a loop's nodes. With fewer accesses, phis and branches, it is mostly arithmetic.
_LEAST_OVERHEAD = 0.2


class LoopOutlook(NamedTuple):
    """Modelled, of the loops that instructions would do sooner."""

    share: float
    """Of the program's time in software."""
    cycles: float
    """As instructions."""


def loop_outlook(graph: Graph, library_cycles: int) -> LoopOutlook:
    costs = block_cycles(graph)
    pairs = [(before, after) for before, after in _loops(graph, costs) if after < before]
    share = sum(before for before, _ in pairs) / max(1, costs.total() + library_cycles)
    return LoopOutlook(share, sum(after for _, after in pairs))


def _loops(graph: Graph, costs: Counter[ir.Block]) -> Iterator[tuple[float, float]]:
    """The cycles of each in software, and as an instruction."""
    timing = graph.prices.cycles
    for lowered in graph.functions:
        nest = LoopNest(lowered.source)
        for loop in nest.loops:
            if (
                loop.header.weight
                and can_be_held(nest, loop)
                and (interval := _interval(nest, loop))
            ):
                trips, flow = loop.header.weight, lowered.source.control_flow
                outside = (b for b in flow.predecessors(loop.header) if b not in loop.blocks)
                entries = min(trips, sum(block.weight for block in outside))
                cycles = sum(costs[lowered.function.labelled[b.label]] for b in loop.blocks)
                yield cycles, trips * interval + entries * _ENTRY * timing.custom


def _interval(nest: LoopNest, loop: Loop) -> float | None:
    """None for a loop that is not mostly a matter of memory."""
    nodes = [node for block in loop.blocks for node in block.nodes]
    accesses = [node for node in nodes if isinstance(node, ir.MemoryAccess)]
    overhead = sum(isinstance(node, ir.MemoryAccess | ir.Phi | ir.Branch) for node in nodes)
    if not 0 < len(accesses) <= MAX_ACCESSES or overhead < _LEAST_OVERHEAD * len(nodes):
        return None
    loaded = nest.depending_on((node for node in accesses if isinstance(node, ir.Load)), loop)
    if not loaded.isdisjoint(nest.exit_tests(loop)):
        return len(accesses) + LOAD_LATENCY - 1
    # Narrow loads that go through an array share words.
    streaming = [a for a in accesses if isinstance(a, ir.Load) and a.pointer not in loaded]
    words = len(accesses) + sum(load.size / 4 - 1 for load in streaming)
    operations = sum(isinstance(node, ir.Arithmetic) for node in nodes)
    return max(words, operations / _OPERATIONS_A_CYCLE)
