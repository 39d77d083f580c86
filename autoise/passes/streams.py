"""How a loop steps through memory: its streams, its trip count, and tests for overlap.

All arithmetic here is modulo 2^32 or 2^64, as the machine's is. The code that it gives is in no
block yet, and reads only values from before the loop.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.ir.loops import Loop
from autoise.ir.operations import mask_of, signed
from autoise.passes.conditions import all_of, conjuncts, largest, mirrored, predicate_when

StandIns = Mapping[ir.Operand, ir.Operand]

_MAX_DEPTH = 40


@dataclass(frozen=True)
class Linear:
    """A word or a pointer: each term times its factor, `offset`, and `stride` an iteration."""

    terms: Mapping[ir.Operand, int] = field(default_factory=dict)
    offset: int = 0
    stride: int = 0
    width: int = 32

    @classmethod
    def of(cls, term: ir.Operand, offset: int = 0, stride: int = 0) -> "Linear":
        return cls({term: 1}, offset, stride, 64 if ir.type_of(term).width == 64 else 32)

    def __add__(self, other: "Linear | int") -> "Linear":
        other = Linear(offset=other) if isinstance(other, int) else other
        wrapped = partial(signed, width=(width := max(self.width, other.width)))
        factors = {
            term: wrapped(self.terms.get(term, 0) + other.terms.get(term, 0))
            for term in (*self.terms, *other.terms)
        }
        terms = {term: factor for term, factor in factors.items() if factor}
        return Linear(
            terms, wrapped(self.offset + other.offset), wrapped(self.stride + other.stride), width
        )

    def __mul__(self, factor: int) -> "Linear":
        terms = {term: own * factor for term, own in self.terms.items()}
        return Linear() + Linear(terms, self.offset * factor, self.stride * factor, self.width)

    def __sub__(self, other: "Linear | int") -> "Linear":
        return self + other * -1

    @property
    def base(self) -> frozenset[tuple[ir.Operand, int]]:
        """Equal for those that start a constant apart."""
        return frozenset(self.terms.items())

    @property
    def pointer(self) -> ir.Operand | None:
        """The term that an address is derived from."""
        pointers = [term for term in self.terms if ir.type_of(term).is_pointer]
        return pointers[0] if len(pointers) == 1 and self.terms[pointers[0]] == 1 else None

    def word(self, iteration: ir.Operand = 0) -> ir.Operand:
        """Its value in that iteration, counted from 0, as an integer."""
        if (number := ir.constant_of(iteration)) is not None:
            parts, offset = [*self.terms.items()], self.offset + self.stride * number
        else:
            parts, offset = [*self.terms.items(), (iteration, self.stride)], self.offset
        type_ = ir.integer(self.width)
        total: ir.Operand = 0
        for term, factor in sorted((part for part in parts if part[1]), key=lambda p: p[1] < 0):
            word = cast(term, type_)
            word = word if abs(factor) == 1 else op("mul", word, abs(factor))
            total = op("sub", total, word) if factor < 0 else _sum(total, word)
        return build.as_word(_sum(total, offset & mask_of(self.width)), type_)

    def address(self, iteration: ir.Operand = 0) -> ir.Operand:
        """The same as a pointer. What does not change is added first, so that it can be hoisted."""
        if not (pointer := self.pointer):
            return cast(self.word(iteration), ir.pointer(self.width))
        others = {term: factor for term, factor in self.terms.items() if term != pointer}
        address = pointer
        if others:
            address = build.element(pointer, Linear(others, width=self.width).word(), 1)
        offset = self.offset
        if (number := ir.constant_of(iteration)) is not None:
            offset = signed(offset + self.stride * number, self.width)
        elif self.stride:
            index = iteration if self.stride > 0 else op("sub", 0, iteration)
            address = build.element(address, index, abs(self.stride))
        return build.offset(address, offset) if offset else address

    def value(self, type_: ir.Type, iteration: ir.Operand = 0) -> ir.Operand:
        return self.address(iteration) if type_.is_pointer else cast(self.word(iteration), type_)


class Sums:
    """Takes words and pointers apart into `Linear`s, through the nodes that `opens` accepts."""

    def __init__(
        self,
        word_bits: int,
        opens: Callable[[ir.Node], bool] = lambda _: True,
        same: StandIns | None = None,
    ) -> None:
        self._opens, self._same, self._found = opens, same or {}, dict[ir.Node, Linear]()
        self._word = ir.integer(word_bits)
        self.types = {ir.I32, self._word, ir.pointer(word_bits)}
        """Those that it takes apart."""

    def of(self, value: ir.Operand, depth: int = 0) -> Linear:
        """Any other node is opened only as far as it adds a constant."""
        value = self._same.get(value, value)
        if (number := ir.constant_of(value)) is not None and ir.type_of(value) in self.types:
            return Linear(width=ir.type_of(value).width) + number
        if isinstance(value, ir.GlobalAddress):
            return Linear.of(value.at(0), value.offset)
        if not isinstance(value, ir.Node) or depth > _MAX_DEPTH:
            return Linear.of(value)
        if value not in self._found:
            parts = self._parts(value, lambda arg: self.of(arg, depth + 1))
            if not parts or not (self._opens(value) or [*parts.terms.values()] in ([], [1])):
                parts = Linear.of(value)
            self._found[value] = parts
        return self._found[value]

    def _parts(self, node: ir.Node, of: Callable[[ir.Operand], Linear]) -> Linear | None:
        if isinstance(node, ir.Address) and all(ir.type_of(i) == self._word for i in node.args[1:]):
            steps = zip(node.args[1:], node.strides, strict=True)
            return (
                sum((of(index) * stride for index, stride in steps), of(node.args[0])) + node.offset
            )
        if not isinstance(node, ir.Arithmetic) or node.type not in self.types:
            return None
        match "add" if node.is_disjoint else node.op, node.args, ir.constant_of(node.args[-1]):
            case "add", [first, second], _:
                return of(first) + of(second)
            case "sub", [first, second], _:
                return of(first) - of(second)
            case "mul", [value, _], int(factor):
                return of(value) * factor
            case "shl", [value, _], int(amount) if amount < node.type.width:
                return of(value) * (1 << amount)
            case "xor", [value, _], mask if mask == mask_of(node.type.width):
                return of(value) * -1 - 1
        return None


class Bound(NamedTuple):
    """A comparison of a counter with a value from before the loop, which keeps the loop going."""

    test: ir.Node
    stays_if: bool
    """The value of `test` with which it does."""
    predicate: str
    """Which holds of `counter` and `limit` while it does."""
    counter: Linear
    limit: Linear

    def passes(self) -> ir.Operand:
        """In how many iterations from the first it holds, if it is `valid`.

        That may be too few for a counter that wraps round, so ask `holds` before leaving the loop.
        """
        step = abs(self.counter.stride)
        distance = (self.limit - replace(self.counter, stride=0)) * (self.counter.stride // step)
        if self.predicate[1:] in ("lt", "gt"):
            distance += step - 1
        elif self.predicate != "ne":
            distance += step
        return distance.word() if step == 1 else op("udiv", distance.word(), step)

    def valid(self) -> ir.Operand:
        return build.constant(ir.I1, 1) if self.predicate == "ne" else self.holds(0)

    def holds(self, iteration: ir.Operand) -> ir.Operand:
        return op(self.predicate, self.counter.word(iteration), self.limit.word())


class Extent(NamedTuple):
    """The bytes that a loop may touch with one access."""

    start: ir.Operand
    """As an integer."""
    length: ir.Operand


class Streams:
    """The linear values of a loop that has one way in and one latch."""

    def __init__(self, loop: Loop, steady: StandIns | None = None) -> None:
        """`steady` has values of the loop that are assumed not to change."""
        self.loop, self.steady = loop, steady or {}
        self._sums = Sums(loop.word_bits, self.is_inside, self.steady)

    def is_inside(self, value: ir.Operand) -> bool:
        return isinstance(value, ir.Node) and value.block in self.loop.blocks

    def first(self, phi: ir.Node) -> ir.Operand:
        """What a phi of the header starts with."""
        return phi.args[1 - phi.labels.index(self.loop.latches[0].label)]

    def next(self, phi: ir.Node) -> ir.Operand:
        return phi.args[phi.labels.index(self.loop.latches[0].label)]

    @cached_property
    def counters(self) -> dict[ir.Operand, Linear]:
        """The header's phis that go up or down by a constant, pointers among them."""
        found: dict[ir.Operand, Linear] = {}
        for phi in (phi for phi in self.loop.phis if phi.type in self._sums.types):
            if (stepped := self._sums.of(self.next(phi))).terms == {phi: 1}:
                found[phi] = replace(self._sums.of(self.first(phi)), stride=stepped.offset)
        return found

    def linear(self, value: ir.Operand) -> Linear | None:
        """None if it changes in any other way than by a constant stride."""
        if ir.type_of(value) not in self._sums.types:
            return None
        parts = self._parts(value)
        return None if any(map(self.is_inside, parts.terms)) else parts

    def bound(self, branch: ir.Node) -> Bound | None:
        """That of an `if` which leaves the loop. It may be one of several reasons to leave."""
        inside = {block.label for block in self.loop.blocks}
        stays = [label in inside for label in branch.labels]
        if branch.op != "if" or stays[0] == stays[1]:
            return None
        bounds = (self._as_bound(test, stays[0]) for test in conjuncts(branch.args[0], stays[0]))
        return next(filter(None, bounds), None)

    def extent(self, access: ir.MemoryAccess, trips: ir.Operand | None) -> Extent | None:
        """Over that many iterations. An index that comes from data counts with its whole range."""
        parts, length = self._parts(access.pointer), access.size
        for term, factor in parts.terms.items():
            if self.is_inside(term):
                reach = largest(term) * factor
                parts += Linear.of(term) * -factor + min(reach, 0)
                length += abs(reach)
        return extent_of(parts, length, trips) if access.size and length < 1 << 24 else None

    def object_of(self, access: ir.MemoryAccess) -> ir.Operand | None:
        """The global or local variable that it is in, if that is known."""
        pointer = self._parts(access.pointer).pointer
        while isinstance(pointer, ir.Address):
            pointer = pointer.args[0]
        if isinstance(pointer, ir.GlobalAddress):
            return pointer.at(0)
        return pointer if isinstance(pointer, ir.Alloca) else None

    def _parts(self, value: ir.Operand) -> Linear:
        parts = self._sums.of(value)
        terms = (self.counters.get(t, Linear.of(t)) * factor for t, factor in parts.terms.items())
        return sum(terms, replace(parts, terms={}))

    def _as_bound(self, test: ir.Operand, stays_if: bool) -> Bound | None:
        if not isinstance(test, ir.Arithmetic) or test.op not in ir.COMPARISONS:
            return None
        predicate = predicate_when(test, stays_if)
        counter, limit = map(self.linear, test.args)
        if counter and limit and limit.stride:
            counter, limit, predicate = limit, counter, mirrored(predicate)
        if not counter or not limit or limit.stride or not counter.stride:
            return None
        approaches = predicate == "ne" or predicate[1] == ("l" if counter.stride > 0 else "g")
        return Bound(test, stays_if, predicate, counter, limit) if approaches else None


def extent_of(start: Linear, length: int, trips: ir.Operand | None) -> Extent | None:
    """Of that many bytes in each iteration. None if they move, and the trips are not known."""
    if not start.stride:
        return Extent(start.word(), length)
    if trips is None:
        return None
    last = op("sub", trips, 1)
    lowest = start.word(last if start.stride < 0 else 0)
    return Extent(lowest, Linear({}, length, abs(start.stride), start.width).word(last))


def are_apart(first: Extent, second: Extent) -> ir.Operand:
    """The test that they share no byte."""
    pairs = ((first, second), (second, first))
    return all_of([op("uge", op("sub", b.start, a.start), a.length) for a, b in pairs])


def is_outside(distance: Linear, refused: range) -> ir.Operand:
    """The test that the distance of two streams with one stride is none of these."""
    if not distance.terms:
        return build.constant(ir.I1, distance.offset not in refused)
    return op("uge", (distance - refused.start).word(), len(refused))


def _sum(first: ir.Operand, second: ir.Operand) -> ir.Operand:
    return second if first == 0 else first if second == 0 else op("add", first, second)
