"""The values that rise or fall by a fixed step in each iteration, and the count that they give."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import op
from autoise.passes.conditions import conjuncts, mirrored, predicate_when
from autoise.passes.whole_loops.inner_loops import InnerLoop
from autoise.passes.whole_loops.sums import AtLeast, Sum, undecided

_MAX_TERMS = 12


class Progression(NamedTuple):
    """A value that is `first + k * step` in iteration k."""

    first: Sum
    step: Sum

    def at(self, iteration: Sum | int) -> Sum:
        is_wider = isinstance(iteration, Sum) and iteration.width > self.width
        return self.first + self.step * (
            Sum.of(iteration).resized(self.width) if is_wider else iteration
        )

    @property
    def width(self) -> int:
        return self.first.width


class TripCount(NamedTuple):
    """What a comparison of a progression says about the end of its loop."""

    last: Sum
    """The number of the iteration in which the comparison first leaves the loop. It is as wide as
    a pointer."""
    tests: list[AtLeast]
    """`last` holds only if these pass."""
    comparison: ir.Node
    stays_if: bool
    is_exact: bool
    """Whether nothing else leaves the loop, and the last iteration runs to the latch."""


class Progressions:
    """Of one loop. `hoisted` has a value from before the loop for some of its nodes."""

    def __init__(
        self, loop: InnerLoop, hoisted: Mapping[ir.Node, ir.Node] = MappingProxyType({})
    ) -> None:
        self.loop, self._hoisted = loop, hoisted
        self._word_bits = loop.function.word_bits
        self._types = (ir.I32, loop.function.word_type, loop.function.pointer_type)
        self.is_supposed = any(isinstance(node, ir.Load) for node in hoisted)
        """Whether the loop may yet turn out to do otherwise, so that nothing follows from its
        being free of undefined behaviour."""
        self._sums: dict[ir.Operand, Sum | None] = {}
        """In terms of the header's phis and of invariants."""
        for node in loop.nodes:
            own = self._sum_in_loop(node) if node.type in self._types else None
            self._sums[node] = own if own and len(own.terms) <= _MAX_TERMS else None
        self._counters: dict[ir.Operand, Progression] = {}
        for phi in (phi for phi in loop.phis if phi.type in self._types):
            if following := self._sum(loop.next(phi)):
                step = following - Sum.of(phi)
                if not any(loop.holds(value) for product in step.terms for value in product):
                    self._counters[phi] = Progression(self._invariant(loop.first(phi)), step)

    def of(self, value: ir.Operand) -> Progression | None:
        if ir.type_of(value) not in self._types or not (own := self._sum(value)):
            return None
        first = step = Sum(width=(width := own.width))
        for product, factor in own.terms.items():
            phis = [value for value in product if self.loop.holds(value)]
            rest = Sum([(tuple(value for value in product if value not in phis), factor)], width)
            if len(phis) > 1 or (phis and phis[0] not in self._counters):
                return None
            counter = self._counters[phis[0]] if phis else Progression(Sum.of(1), Sum())
            start, stride = (part.resized(width) for part in counter)
            first, step = first + start * rest, step + stride * rest
        return Progression(first, step)

    @cached_property
    def count(self) -> TripCount | None:
        loop = self.loop
        for source, target in loop.exits:
            branch = source.terminator
            if branch.op == "if" and loop.nest.dominates(source, loop.latch):
                stays_if = branch.labels[0] != target
                parts = [*conjuncts(branch.args[0], stays_if)]
                is_exact = len(parts) == len(loop.exits) == 1 and source is loop.latch
                for comparison in (part for part in parts if isinstance(part, ir.Node)):
                    if count := self._count(comparison, stays_if, is_exact):
                        return count
        return None

    def _count(self, comparison: ir.Node, stays_if: bool, is_exact: bool) -> TripCount | None:
        if comparison.op not in ir.COMPARISONS or not self.loop.holds(comparison):
            return None
        counter, limit = map(self.of, comparison.args)
        relation = predicate_when(comparison, stays_if)[-2:]
        if counter and limit and counter.step.constant == 0:
            counter, limit, relation = limit, counter, mirrored(relation)
        if not counter or not limit or limit.step.terms or not (step := counter.step.constant):
            return None
        # With this bias a signed order is an unsigned one, and a complement reverses either.
        bias = comparison.op.startswith("s") << counter.width - 1
        start, end = (side.first + bias for side in (counter, limit))
        if step < 0:
            start, end, step, relation = start * -1 - 1, end * -1 - 1, -step, mirrored(relation)
        if relation == "ne":
            distance, tests = end - start, []
            # A pointer that never met its bound would run through all of memory.
            must_meet = is_exact and self._moves_a_pointer and counter.width == self._word_bits
            if step > 1 and (self.is_supposed or not must_meet):
                tests = [AtLeast(Sum(), _divided("urem", distance, step))]
        elif relation in ("lt", "le"):
            overshoot = step - (relation == "lt")
            distance = end - start + overshoot
            tests = [AtLeast(end, start), AtLeast(Sum.of(-1 - overshoot), end)]
        else:
            return None
        if (left := undecided(tests)) is None:
            return None
        last = _divided("udiv", distance, step).resized(self._word_bits)
        return TripCount(last, left, comparison, stays_if, is_exact)

    @property
    def _moves_a_pointer(self) -> bool:
        certain = filter(self.loop.is_certain, self.loop.accesses)
        return any(at and at.step.constant for at in (self.of(node.pointer) for node in certain))

    def _sum(self, value: ir.Operand) -> Sum | None:
        return self._sums.get(value) if self.loop.holds(value) else self._invariant(value)

    def _invariant(self, value: ir.Operand) -> Sum:
        """Only constants are taken out of it, so that nothing is computed twice."""
        match value:
            case ir.Address(args=[base], offset=offset):
                return self._invariant(base) + offset
            case ir.Arithmetic(args=[base, int(offset) | ir.Integer(_, offset)]) if (
                value.op == "add" or value.is_disjoint
            ):
                return self._invariant(base) + offset
        return Sum.of(value)

    def _sum_in_loop(self, node: ir.Node) -> Sum | None:
        if node in self._hoisted:
            return self._invariant(self._hoisted[node])
        if node in self.loop.phis:
            return Sum.of(node)
        found = (self._sum(arg) if ir.type_of(arg) in self._types else None for arg in node.args)
        args = [arg for arg in found if arg]
        if len(args) < len(node.args):
            return None
        if any(arg.width != node.type.width for arg in args):
            return args[0].resized(node.type.width) if node.op == "trunc" else None
        match node:
            case ir.Address():
                scaled = map(Sum.__mul__, args[1:], node.strides)
                return sum(scaled, args[0] + node.offset)
            case ir.Cast() | ir.Phi() if len(set(args)) == 1:
                return args[0]
            case ir.Arithmetic() if node.op == "add" or node.is_disjoint:
                return args[0] + args[1]
            case ir.Arithmetic(op="sub"):
                return args[0] - args[1]
            case ir.Arithmetic(op="mul"):
                return args[0] * args[1]
            case ir.Arithmetic(op="shl", args=[_, int(amount) | ir.Integer(_, amount)]) if (
                amount < node.type.width
            ):
                return args[0] * (1 << amount)
            case ir.Arithmetic(op="xor") if args[1].constant == -1:
                return args[1] - args[0]
        return None


def _divided(how: str, value: Sum, divisor: int) -> Sum:
    if value.constant is not None:
        return (
            Sum(width=value.width)
            + divmod(value.constant % (1 << value.width), divisor)[how == "urem"]
        )
    return value if (how, divisor) == ("udiv", 1) else Sum.of(op(how, value.code(), divisor))
