"""The loops whose iterations can be copied, and what their weights say of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lanes.reloads import stay_steady, steady_values
from autoise.passes.streams import Bound, Streams

MAX_SIZE = 120
"""Of one iteration, in IR instructions."""
_TRIPS_WITHOUT_WEIGHTS = 256


@dataclass(frozen=True, eq=False)
class LoopShape:
    """An innermost loop with one way in and one latch."""

    function: ir.Function
    loop: Loop
    entry: ir.Block
    """The block before it."""
    hoists: bool = False
    """Whether its reloaded values are taken as steady, which must then be tested."""

    @cached_property
    def streams(self) -> Streams:
        return Streams(self.loop, steady_values(self.loop, self.blocks) if self.hoists else {})

    @cached_property
    def blocks(self) -> list[ir.Block]:
        """Each after all that lead to it in one iteration."""
        return [block for block in self.function.dominance_order if block in self.loop.blocks]

    @cached_property
    def nodes(self) -> list[ir.Node]:
        return [node for block in self.blocks for node in block.nodes]

    @property
    def work(self) -> int:
        return sum(block.weight * len(block.nodes) for block in self.blocks)

    @cached_property
    def state(self) -> list[ir.Node]:
        """The header's phis that are no counters."""
        return [phi for phi in self.loop.phis if phi not in self.streams.counters]

    @cached_property
    def results(self) -> list[ir.Node]:
        """What code after the loop reads."""
        users = self.function.users
        return [n for n in self.nodes if not all(map(self.streams.is_inside, users[n]))]

    @cached_property
    def bound(self) -> Bound | None:
        bounds = (self.streams.bound(block.terminator) for block in reversed(self.blocks))
        return next(filter(None, bounds), None)

    @cached_property
    def last_test(self) -> ir.Node | None:
        """The branch that ends every iteration, if it asks nothing but the bound."""
        block = self.loop.latches[0]
        before = [*self.function.control_flow.predecessors(block)]
        if len(block.nodes) == len(before) == len(block.terminator.labels) == 1:
            block = before[0]
        return block.terminator if self._asks_only_the_bound(block.terminator) else None

    @cached_property
    def path(self) -> list[ir.Block]:
        """The blocks of a usual iteration, from the header to the latch."""
        path = [self.loop.header]
        while (block := path[-1]) is not self.loop.latches[0]:
            onward = (to for to in self.function.control_flow[block] if to in self.loop.blocks)
            path.append(max(onward, key=lambda to: self.edge_weight(block, to)))
        return path

    @cached_property
    def departures(self) -> list[ir.Node]:
        """The branches that may leave the path for another reason than the bound."""
        branches = (block.terminator for block in self.path if block.terminator.args)
        return [branch for branch in branches if not self._asks_only_the_bound(branch)]

    @property
    def leaves_early(self) -> bool:
        flow, inside = self.function.control_flow, self.loop.blocks
        exits = (block for block in self.blocks if not inside.issuperset(flow[block]))
        return any(block.terminator is not self.last_test for block in exits)

    @property
    def has_detours(self) -> bool:
        """Whether an iteration can leave the path and yet stay in the loop."""
        flow, inside = self.function.control_flow, self.loop.blocks
        return any(len(inside.intersection(flow[block])) > 1 for block in self.path)

    @property
    def has_fixed_trips(self) -> bool:
        return bool(self.bound and not (self.bound.limit - self.bound.counter).terms)

    @cached_property
    def trips(self) -> float:
        """The mean number of iterations."""
        entries = min(self.entry.weight, self.loop.header.weight)
        return self.loop.header.weight / entries if entries else _TRIPS_WITHOUT_WEIGHTS

    @cached_property
    def run(self) -> float:
        """The mean number of iterations for which control stays on the path."""
        if not (total := self.loop.header.weight):
            return 1 if self.has_detours else self.trips
        flow = self.function.control_flow
        edges = ((b, to) for b in self.path for to in flow[b] if to in self.loop.blocks)
        detours = sum(self.edge_weight(b, to) for b, to in edges if to not in self.path)
        return total / (total / self.trips + detours)

    def with_reloads_hoisted(self) -> "LoopShape":
        """If it has any, and they can be tested."""
        other = replace(self, hoists=True)
        is_counted = other.streams.steady and other.last_test
        return other if is_counted and stay_steady(other.streams, other.nodes, 1) else self

    def edge_weight(self, source: ir.Block, target: ir.Block) -> int:
        flow = self.function.control_flow
        if flow.in_degree(target) == 1:
            return target.weight
        others = (to for to in flow[source] if to is not target and flow.in_degree(to) == 1)
        return min(target.weight, source.weight - sum(to.weight for to in others))

    def _asks_only_the_bound(self, branch: ir.Node) -> bool:
        """No other branch may ask the same, since a step takes the answer for granted."""
        if not self.bound or not self.streams.bound(branch):
            return False
        asking = [block for block in self.blocks if block.terminator.condition is self.bound.test]
        return asking == [branch.block]


def shapes_of(function: ir.Function) -> Iterator[LoopShape]:
    is_plain = len(function.dominance_order) == len(function.blocks)
    if function.is_optnone or function.has_label_values or not is_plain:
        return
    flow = function.control_flow
    for loop in LoopNest(function).loops:
        entries = [block for block in flow.predecessors(loop.header) if block not in loop.blocks]
        if loop.children or len(entries) != 1 or len(loop.latches) != 1:
            continue
        shape = LoopShape(function, loop, entries[0])
        if (
            loop.may_be_unrolled
            and len(shape.nodes) <= MAX_SIZE
            and all(map(_can_be_copied, (*shape.nodes, shape.entry.terminator)))
            and all(len(phi.args) == 2 for phi in loop.phis)
            and all(node.type.kind != "other" for node in (*loop.phis, *shape.results))
            and nx.is_directed_acyclic_graph(flow.subgraph(loop.blocks - {loop.header}))
        ):
            yield shape


def shape_at(function: ir.Function, header: str) -> LoopShape | None:
    """In a copy of the function, which nothing else shares."""
    shapes = shapes_of(ir.Editor(function).copied())
    return next((shape for shape in shapes if shape.loop.header.label == header), None)


def _can_be_copied(node: ir.Node) -> bool:
    # The scope of a `restrict` that is declared in the loop holds for one iteration only.
    if isinstance(node, ir.Intrinsic):
        return not node.op.startswith("experimental.")
    return not isinstance(node, ir.Opaque | ir.Assembly | ir.Alloca)
