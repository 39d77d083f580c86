"""Sums of products of a program's values, in the arithmetic of 32-bit words."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import cast, op
from autoise.ir.operations import WORD_MASK, signed

Product = tuple[ir.Operand, ...]


class Sum:
    """Each product has a constant factor. The empty product is 1."""

    def __init__(self, terms: Iterable[tuple[Product, int]] = ()) -> None:
        factors = Counter[Product]()
        for product, factor in terms:
            factors[product] += factor
        wrapped = ((product, signed(factor)) for product, factor in factors.items())
        self.terms = {product: factor for product, factor in wrapped if factor}

    @classmethod
    def of(cls, value: "Sum | ir.Operand") -> "Sum":
        """Of a word or a pointer."""
        match value:
            case Sum():
                return value
            case int():
                return cls([((), value)])
            case ir.GlobalAddress(name, offset):
                return cls([((ir.GlobalAddress(name),), 1), ((), offset)])
        return cls([] if ir.is_null(value) or isinstance(value, ir.Undefined) else [((value,), 1)])

    def __add__(self, other: "Sum | int") -> "Sum":
        return Sum([*self.terms.items(), *Sum.of(other).terms.items()])

    def __sub__(self, other: "Sum | int") -> "Sum":
        return self + Sum.of(other) * -1

    def __mul__(self, other: "Sum | int") -> "Sum":
        theirs = Sum.of(other).terms.items()
        return Sum((a + b, x * y) for a, x in self.terms.items() for b, y in theirs)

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
        total: ir.Operand | None = None
        for product, factor in sorted(self.variable.terms.items(), key=lambda term: term[1] < 0):
            term = reduce(lambda a, b: op("mul", a, b), (cast(value, ir.I32) for value in product))
            size = factor if total is None else abs(factor)
            term = term if size == 1 else op("mul", term, size)
            total = term if total is None else op("add" if factor > 0 else "sub", total, term)
        if total is None:
            return self.offset & WORD_MASK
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
        value, bound = self.value.constant, self.bound.constant
        if bound == 0 or value == -1:
            return True
        return None if value is None or bound is None else value & WORD_MASK >= bound & WORD_MASK

    def code(self) -> ir.Operand:
        """It is frozen, since the loop might never have used the values that it compares."""
        return op("freeze", op("uge", self.value.code(), self.bound.code()))


def undecided(tests: Iterable[AtLeast]) -> list[AtLeast] | None:
    """Those that need a run, or None if one always fails."""
    outcomes = {test: test.outcome for test in tests}
    return None if False in outcomes.values() else [t for t in outcomes if not outcomes[t]]
