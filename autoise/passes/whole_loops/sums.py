"""Sums of products of a program's values, in the arithmetic of words."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import cast, constant, op
from autoise.ir.operations import mask_of, signed

Product = tuple[ir.Operand, ...]


class Sum:
    """Each product has a constant factor. The empty product is 1.

    A constant, which is held with its sign, takes the width of any wider sum that it meets.
    """

    def __init__(self, terms: Iterable[tuple[Product, int]] = (), width: int = 32) -> None:
        self.width = width
        factors = Counter[Product]()
        for product, factor in terms:
            factors[product] += factor
        wrapped = ((product, signed(factor, width)) for product, factor in factors.items())
        self.terms = {product: factor for product, factor in wrapped if factor}

    @classmethod
    def of(cls, value: "Sum | ir.Operand") -> "Sum":
        """Of a word or a pointer."""
        match value:
            case Sum():
                return value
            case int():
                return cls([((), value)])
            case ir.Integer(type_, number):
                return cls([((), number)], type_.width)
            case ir.GlobalAddress(_, offset, type_):
                return cls([((value.at(0),), 1), ((), offset)], type_.width)
        is_zero = ir.is_null(value) or isinstance(value, ir.Undefined)
        return cls([] if is_zero else [((value,), 1)], value.type.width)

    def __add__(self, other: "Sum | int") -> "Sum":
        theirs = self._beside(other)
        return Sum([*self.terms.items(), *theirs.terms.items()], theirs.width)

    def __sub__(self, other: "Sum | int") -> "Sum":
        return self + self._beside(other) * -1

    def __mul__(self, other: "Sum | int") -> "Sum":
        ours, theirs = self.terms.items(), self._beside(other)
        return Sum(((a + b, x * y) for a, x in ours for b, y in theirs.terms.items()), theirs.width)

    def _beside(self, other: "Sum | int") -> "Sum":
        """At the width that the two share."""
        if isinstance(other, int):
            return Sum([((), other)], self.width)
        width = max(self.width, other.width)
        assert all(own.width == width or own.constant is not None for own in (self, other))
        return Sum(other.terms.items(), width)

    def resized(self, width: int) -> "Sum":
        """Cut, or extended with zeros."""
        if width <= self.width:
            return Sum(self.terms.items(), width)
        if self.constant is not None:
            return Sum([((), self.constant & mask_of(self.width))], width)
        return Sum.of(cast(self.code(), ir.integer(width)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def offset(self) -> int:
        return self.terms.get((), 0)

    @property
    def variable(self) -> "Sum":
        """Without its offset."""
        return self - self.offset

    @property
    def constant(self) -> int | None:
        """Its signed value, if it has no other term."""
        return None if any(self.terms) else self.offset

    def code(self) -> ir.Operand:
        """New nodes that compute it. They have no flag that could make poison."""
        type_ = ir.integer(self.width)
        total: ir.Operand | None = None
        for product, factor in sorted(self.variable.terms.items(), key=lambda term: term[1] < 0):
            term = reduce(lambda a, b: op("mul", a, b), (cast(value, type_) for value in product))
            size = factor if total is None else abs(factor)
            term = term if size == 1 else op("mul", term, size)
            total = term if total is None else op("add" if factor > 0 else "sub", total, term)
        if total is None:
            return constant(type_, self.offset)
        return op("add", total, self.offset) if self.offset else total


class AtLeast(NamedTuple):
    """A test before a loop: that one unsigned word is no less than another."""

    value: Sum
    bound: Sum
    is_gap: bool = False
    """Whether it keeps two arrays apart, so that its bound is a length, well below 2^32."""

    @property
    def outcome(self) -> bool | None:
        """None if only a run can tell."""
        value, bound, mask = self.value.constant, self.bound.constant, mask_of(self._width)
        if bound == 0 or value == -1:
            return True
        return None if value is None or bound is None else value & mask >= bound & mask

    def code(self) -> ir.Operand:
        """It is frozen, since the loop might never have used the values that it compares."""
        sides = (Sum(width=self._width) + side for side in (self.value, self.bound))
        return op("freeze", op("uge", *(side.code() for side in sides)))

    @property
    def _width(self) -> int:
        return max(self.value.width, self.bound.width)


def undecided(tests: Iterable[AtLeast]) -> list[AtLeast] | None:
    """Those that need a run, or None if one always fails."""
    outcomes = {test: test.outcome for test in tests}
    return None if False in outcomes.values() else [t for t in outcomes if not outcomes[t]]
