"""Decides which accesses of a loop share words, and what must be tested before they may."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise, product
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import op
from autoise.passes import streams
from autoise.passes.lanes.fields import is_narrow, pieces
from autoise.passes.lanes.shape import LoopShape
from autoise.passes.lanes.speculation import is_harmless
from autoise.passes.streams import Linear

Variables = Mapping[str, ir.Variable]

_MAX_SPAN = 4
"""Of a group's accesses in one iteration, in words."""
_MAX_TESTS = 12


@dataclass(frozen=True, eq=False)
class StreamGroup:
    """Loads, or stores, that move together and touch every word on their way.

    A byte's place is its distance from the `edge`, in the direction in which they move.
    """

    edge: Linear
    """Going up, the address of the first byte. Going down, the address after it."""
    places: Mapping[ir.MemoryAccess, int]
    """Of each access's first byte, in the first iteration."""
    word_size: int
    """In bytes."""

    @property
    def stores(self) -> bool:
        return isinstance(next(iter(self.places)), ir.Store)

    @property
    def step(self) -> int:
        return abs(self.edge.stride)

    @property
    def grain(self) -> int:
        """The least by which its place in a word can move."""
        return math.gcd(self.step, self.word_size)

    @cached_property
    def bytes(self) -> list[int]:
        """The places that one iteration touches, each as often as it does."""
        return sorted(at + n for node, at in self.places.items() for n in range(node.size))

    @property
    def phase(self) -> object:
        """Groups with the same one are aligned in the same iterations."""
        return self.edge.base, self.edge.offset % self.word_size, self.edge.stride % self.word_size

    @cached_property
    def alignment(self) -> int:
        """What the edge is known to be a multiple of, in every iteration."""
        known = (
            math.gcd(node.alignment, at + node.size * (self.edge.stride < 0), self.grain)
            for node, at in self.places.items()
        )
        return max(known)

    @property
    def is_dense(self) -> bool:
        return set(self.bytes) == set(range(self.step))

    def words(self, lanes: int) -> int:
        """How many hold the bytes of that many iterations."""
        return (self.bytes[-1] + (lanes - 1) * self.step) // self.word_size + 1

    def advance(self, lanes: int) -> int:
        """In words."""
        return lanes * self.step // self.word_size

    def spare(self, lanes: int) -> int:
        """The iterations that must still follow, for the original to reach the last word's end."""
        beyond = self.word_size * self.words(lanes) - 1 - self.bytes[-1] - (lanes - 1) * self.step
        return -(-beyond // self.step)


class Hazard(NamedTuple):
    """Two accesses, or groups of them, whose order the lanes would change."""

    first: Sequence[ir.MemoryAccess]
    second: Sequence[ir.MemoryAccess]


@dataclass(frozen=True, eq=False)
class LanePlan:
    """A step does `lanes` iterations. It loads its words early, and stores its words last."""

    shape: LoopShape
    groups: Sequence[StreamGroup]
    variables: Variables

    @cached_property
    def lanes(self) -> int:
        return max(self.word_size // group.grain for group in self.groups)

    @property
    def word_size(self) -> int:
        return self.groups[0].word_size

    @cached_property
    def group_of(self) -> dict[ir.Node, StreamGroup]:
        return {node: group for group in self.groups for node in group.places}

    @property
    def saved(self) -> float:
        """Accesses in each iteration."""
        return sum(
            sum(map(pieces, group.places)) - group.step / group.word_size for group in self.groups
        )

    @cached_property
    def body(self) -> list[ir.Node]:
        """Of the path, without the header's phis, steady values and the optimiser's assumptions."""
        nodes = [node for block in self.shape.path for node in block.nodes]
        nodes = nodes[len(self.shape.loop.phis) :]
        return [n for n in nodes if n.op != "assume" and n not in self.shape.streams.steady]

    @cached_property
    def hazards(self) -> list[Hazard]:
        accesses = (node for node in self.body if isinstance(node, ir.MemoryAccess))
        units = [[*group.places] for group in self.groups]
        units += [[node] for node in accesses if node not in self.group_of]
        return [
            Hazard(first, second)
            for first, second in combinations(units, 2)
            if first[0] in self.group_of and self._may_meet(first[0], second[0])
        ]

    def test(self, hazard: Hazard, trips: ir.Operand | None) -> ir.Operand | None:
        """That it does not arise, in so many iterations. None if that cannot be tested."""
        analysis = self.shape.streams
        first, second = (analysis.linear(unit[0].pointer) for unit in hazard)
        if first and second and first.stride == second.stride:
            return self._distance_test(hazard, replace(first - second, offset=0))
        extents = [self._extent(unit, trips) for unit in hazard]
        if not extents[0] or not extents[1]:
            return None
        is_apart = streams.are_apart(extents[0], extents[1])
        if trips is None or not self.shape.leaves_early:
            return is_apart
        # The bound of a loop that leaves early may be so high that an extent wraps round.
        stride = max(abs(linear.stride) for linear in (first, second) if linear)
        return op("and", is_apart, op("ult", trips, (1 << 31) // stride))

    def _may_meet(self, first: ir.MemoryAccess, second: ir.MemoryAccess) -> bool:
        objects = [self.shape.streams.object_of(access) for access in (first, second)]
        variables = (self.variables.get(o.name) for o in objects if isinstance(o, ir.GlobalAddress))
        known = [variable for variable in variables if variable]
        if any(variable.is_constant for variable in known):
            return False
        # A name that is no variable of ours may be another name for one.
        locals_ = sum(isinstance(o, ir.Alloca) for o in objects)
        if objects[0] != objects[1] and locals_ + sum(bool(v.size) for v in known) == 2:
            return False
        return isinstance(first, ir.Store) or isinstance(second, ir.Store)

    def _distance_test(self, hazard: Hazard, bases: Linear) -> ir.Operand:
        """A load must not read what a store wrote shortly before, nor two stores write one byte."""
        ahead = max(self._reach(unit[0]) for unit in hazard)
        refused = list[int]()
        for a, b in product(*hazard):
            at_a, at_b = filter(None, (self.shape.streams.linear(n.pointer) for n in (a, b)))
            is_a_first = self.body.index(a) < self.body.index(b)
            # By how many iterations `b` is later than `a`.
            delays = [*range(not is_a_first, ahead)] * isinstance(a, ir.Store)
            delays += [*range(-is_a_first, -ahead, -1)] * isinstance(b, ir.Store)
            for delay in delays:
                meeting = at_b.offset + delay * at_b.stride - at_a.offset
                refused += range(meeting - a.size + 1, meeting + b.size)
        if not bases.terms:
            return ir.Integer(ir.I1, 0 not in refused)
        return streams.is_outside(bases, range(min(refused), max(refused) + 1))

    def _reach(self, access: ir.Node) -> int:
        """Over how many iterations it can move. A load that is not aligned reads a word ahead."""
        group = self.group_of.get(access)
        if not group or group.stores:
            return self.lanes + 1
        return -(-group.word_size * (group.words(self.lanes) + 1) // group.step) + 1

    def _extent(
        self, unit: Sequence[ir.MemoryAccess], trips: ir.Operand | None
    ) -> streams.Extent | None:
        if not (group := self.group_of.get(unit[0])):
            return self.shape.streams.extent(unit[0], trips)
        span = group.bytes[-1] + 1
        return streams.extent_of(group.edge - span * (group.edge.stride < 0), span, trips)


def plan_of(shape: LoopShape, variables: Variables, word_size: int = 4) -> LanePlan | None:
    """None if the loop has nothing to merge, or nothing that is safe to."""
    plan = LanePlan(shape, [*_groups(shape, word_size)], variables)
    if not all(map(_has_plain_effects, plan.body)):
        return None
    if shape.departures:
        # A word is read only once the original is sure to, so none is kept for the next step.
        plan = replace(plan, groups=[g for g in plan.groups if g.bytes[-1] < g.step])
    while plan.groups and (unsafe := _unsafe(plan)):
        plan = replace(plan, groups=[g for g in plan.groups if unsafe.isdisjoint(g.places)])
    if not plan.groups or len(plan.hazards) > _MAX_TESTS:
        return None
    others = [node for node in plan.body if node not in plan.group_of]
    # With one lane, merging within the block can take the accesses that are no streams too.
    if plan.lanes == 1 and any(isinstance(n, ir.MemoryAccess) and is_narrow(n) for n in others):
        return None
    is_sure = not shape.departures or all(is_harmless(node, variables) for node in others)
    return plan if is_sure and (shape.bound or shape.departures) else None


def _unsafe(plan: LanePlan) -> set[ir.Node]:
    """The accesses of a hazard that cannot be ruled out."""
    for hazard in plan.hazards:
        if plan.test(hazard, 1 if plan.shape.bound else None) in (None, ir.Integer(ir.I1, 0)):
            return {*hazard.first, *hazard.second}
    return set()


def _groups(shape: LoopShape, word_size: int) -> Iterator[StreamGroup]:
    alike = defaultdict[object, dict[ir.MemoryAccess, Linear]](dict)
    for node in (node for block in shape.path for node in block.nodes):
        if isinstance(node, ir.MemoryAccess) and is_narrow(node) and node.size <= word_size:
            address = shape.streams.linear(node.pointer)
            if address and address.stride and address.pointer:
                alike[type(node), address.base, address.stride][node] = address
    for addresses in alike.values():
        near: dict[ir.MemoryAccess, Linear] = {}
        for node, address in sorted(addresses.items(), key=lambda pair: pair[1].offset):
            if near and address.offset - [*near.values()][-1].offset > word_size:
                yield from _group(near, word_size)
                near = {}
            near[node] = address
        yield from _group(near, word_size)


def _group(addresses: Mapping[ir.MemoryAccess, Linear], word_size: int) -> Iterator[StreamGroup]:
    """If these make one."""
    lowest = next(iter(addresses.values()))
    if lowest.stride > 0:
        group = StreamGroup(
            lowest, {node: at.offset - lowest.offset for node, at in addresses.items()}, word_size
        )
    else:
        ends = {node: at.offset + node.size for node, at in addresses.items()}
        top = max(ends.values())
        group = StreamGroup(
            replace(lowest, offset=top), {node: top - at for node, at in ends.items()}, word_size
        )
    sizes = [(node.size, at) for node, at in group.places.items()]
    fits_words = all(at % size == 0 == group.step % size for size, at in sizes)
    gaps = (after - before for before, after in pairwise([*group.bytes, group.step]))
    is_close = max(gaps) <= word_size and max(group.bytes[-1], group.step) <= _MAX_SPAN * word_size
    is_whole = not group.stores or group.bytes == [*range(group.step)]
    if fits_words and is_close and is_whole:
        yield group


def _has_plain_effects(node: ir.Node) -> bool:
    if isinstance(node, ir.MemoryAccess):
        return not node.is_volatile and bool(node.size)
    return node.effects is ir.PURE or isinstance(node, ir.Arithmetic | ir.Branch)
