"""Equalities that follow from the arithmetic of integers: products, wide sums and their carries.

A term is congruent, modulo 2 to its width, to a polynomial. Its variables are the terms that are no
arithmetic, and the halves of other polynomials, rounded down. Since `half(p + 2 * q)` is
`half(p) + q`, only a plain sum of monomials ever needs a variable for its half. Shifts, masks and
carries are all made of halves, so a sum of 96 bits and the same sum word by word come out alike.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from autoise.ir.operations import mask_of
from autoise.proof.primitives import VALUES, Bits, cone
from autoise.proof.terms import TermBuilder

_MAX_MONOMIALS, _MAX_DEGREE = 2000, 16
_WORK = 3_000_000
"""In monomials that are read."""
_COLUMNS = [sum(1 << row for row in range(256) if row >> column & 1) for column in range(8)]

_Monomial = tuple[int, ...]
"""The numbers of its variables, in order. No variable is ever negative."""
_Polynomial = dict[_Monomial, int]


class _Value(NamedTuple):
    """A polynomial, and bounds on it."""

    polynomial: _Polynomial
    least: int
    most: int


class _OutOfWork(Exception):
    """The terms that are left stay as they are."""


def merged(make: TermBuilder, roots: Sequence[Bits], work: int = _WORK) -> list[Bits]:
    """The roots, in which the earliest of each group of equal terms stands for all of them."""
    algebra = Algebra(terms := cone(roots), work)
    with suppress(_OutOfWork):
        for term in terms:
            algebra.learn(term)
    classes = algebra.classes
    first: dict[Hashable, Bits] = {
        own: term for term, own in classes.items() if term.op == "constant"
    }
    now: dict[Bits, Bits] = {}
    for term in terms:
        if (own := classes.get(term, term)) not in first:
            first[own] = make.like(term, [now[arg] for arg in term.args])
        now[term] = first[own]
    return [now[root] for root in roots]


class Algebra:
    """The polynomials of the terms of one cone."""

    def __init__(self, terms: Iterable[Bits], work: int) -> None:
        self.classes: dict[Bits, Hashable] = {}
        """Terms of one class are equal."""
        self.values: dict[Bits, _Value] = {}
        self.variables: dict[Hashable, _Value] = {}
        """By what each stands for: an operation on classes, or half the sum of some monomials."""
        self._bounds: list[int] = []
        """The greatest value of each variable."""
        self._leaves: dict[tuple[str, Hashable], frozenset[Hashable]] = {}
        self._rows: dict[Bits, tuple[_Value, _Value]] = {}
        self._work = work
        self._conjoined = {frozenset(term.args) for term in terms if term.op == "and"}
        self._remainders: dict[Hashable, _Polynomial] = {}
        """By a class, the polynomial that lies from 0 to below the modulus."""

    def learn(self, term: Bits) -> None:
        """After its arguments."""
        value = self._arithmetic(term) or self._opaque(term)
        own = self.classes[term] = self._class_of(value, term.width)
        if term.op in ("or", "xor"):
            is_either = not term.args[0].ones & term.args[1].ones
            for op in ("or", "xor") if is_either else (term.op,):
                self._leaves.setdefault((op, own), self._leaves_of(op, term.args))
        if value.most - value.least >> term.width:
            polynomial = dict(own[1])
            most = sum(factor * self._bound(monomial) for monomial, factor in polynomial.items())
            value = _Value(polynomial, 0, most)
        elif value.least >= 0 and not value.most >> term.width:
            self._remainders.setdefault(own, value.polynomial)
        self.values[term] = value

    def _arithmetic(self, term: Bits) -> _Value | None:
        values, width = [self.values[arg] for arg in term.args], term.width
        amount = term.args[-1].value if term.args else None
        if (row := self._as_row(term)) and (product := self._product(*row)):
            self._rows[term] = row
            return product
        match term.op, term.args:
            case "constant", _:
                return _constant(term.detail)
            case "trunc", _:
                return values[0]
            case "zext" | "sext", [a]:
                return self._exact(a, is_signed=term.op == "sext")
            case "add" | "sub", _:
                return _sum(values[0], values[1], 1 if term.op == "add" else -1)
            case "mul", _:
                return self._product(*values)
            case "shl", _ if amount is not None and amount < width:
                return _sum(_constant(0), values[0], 1 << amount)
            case "lshr" | "ashr", [a, _] if amount is not None and amount < width:
                return self._quotient(self._exact(a, is_signed=term.op == "ashr"), amount)
            case "and", [a, b]:
                return self._conjunction(a, b)
            case "or", [a, b] if _are_disjoint(a, b):
                whole = _sum(values[0], values[1], 1)
                is_exact = all(own.least >= 0 and not own.most >> width for own in values)
                return whole._replace(most=min(whole.most, term.ones)) if is_exact else whole
            case "or" | "xor", [a, b] if amount is not None or self._is_half_adder(term):
                whole = _sum(self._exact(a), self._exact(b), 1)
                whole = _sum(whole, self._conjunction(a, b), -1 - (term.op == "xor"))
                return _Value(whole.polynomial, 0, term.ones)
            case "eq", [a, b] if a.ones == 1 and b.value == 0:
                return _sum(_constant(1), self._exact(a), -1)
            case "ult", [a, b]:
                return self._borrow(a, b, _constant(0))
            case "select", [test, bit, less] if compared := _less_or_equal_if(test, bit, less):
                return self._borrow(*compared, self._exact(bit))
        return None

    def _is_half_adder(self, term: Bits) -> bool:
        """Whether the conjunction of its arguments is there too, and so is likely to cancel."""
        return term.op == "xor" and frozenset(term.args) in self._conjoined

    def _as_row(self, term: Bits) -> tuple[_Value, _Value] | None:
        """A word and a bit, if the term is exactly their product, as a multiplier's row is.

        Shifts and masks go to the word, since halving the product would not show that they may.
        """
        match term.op, term.args:
            case "and", [a, b] if gated := _gated(a, b):
                return self._exact(gated[0]), self._exact(gated[1])
            case "select", [test, a, b] if b.value == 0:
                return self._exact(a), self._exact(test)
            case "select", [test, a, b] if a.value == 0:
                return self._exact(b), _sum(_constant(1), self._exact(test), -1)
            case op, [a, b] if a in self._rows and b.value is not None:
                word, bit = self._rows[a]
                if op == "and":
                    return self._masked(word, b.value), bit
                if op == "lshr" and b.value < a.width:
                    return self._quotient(word, b.value), bit
                if op == "shl" and b.value < a.width:
                    return self._remainder(_sum(_constant(0), word, 1 << b.value), a.width), bit
        return None

    def _opaque(self, term: Bits) -> _Value:
        """A variable, which all terms share that apply one operation to equal arguments."""
        op, args = term.op, term.args
        classes = [self.classes[arg] for arg in args]
        operands: Hashable = tuple(classes)
        if op in ("or", "xor"):
            operands = self._leaves_of(op, args)
        elif op in ("eq", "mul"):
            operands = frozenset(classes)
        elif op == "lookup":
            operands = frozenset(self._exact(args[0]).polynomial.items())
        key = op, term.width, term.detail, operands
        if term.copies and term.ones >> term.width - 1:
            half = 1 << term.width - term.copies - 1
            return self._variable(key, -half, half - 1)
        return self._variable(key, 0, term.ones)

    def _leaves_of(self, op: str, args: Sequence[Bits]) -> frozenset[Hashable]:
        """A tree of `or` or of `xor` is known by these, in whatever way it is balanced."""
        classes = (self.classes[arg] for arg in args)
        first, second = (self._leaves.get((op, own), frozenset([own])) for own in classes)
        self._spend(len(first) + len(second))
        return first | second if op == "or" else first ^ second

    def _variable(self, key: Hashable, least: int, most: int) -> _Value:
        if key not in self.variables:
            own = _Value({(len(self._bounds),): 1}, 0, most - least)
            self._bounds.append(own.most)
            self.variables[key] = _sum(own, _constant(least), 1)
        return self.variables[key]

    def _conjunction(self, a: Bits, b: Bits) -> _Value:
        if b.value is not None:
            if (row := self._rows.get(a)) and (
                product := self._product(self._masked(row[0], b.value), row[1])
            ):
                return product
            return self._masked(self.values[a], b.value)
        key = "and", frozenset((self.classes[a], self.classes[b]))
        return self._variable(key, 0, a.ones & b.ones)

    def _masked(self, value: _Value, mask: int) -> _Value:
        total = _constant(0)
        for low, high in _runs(mask):
            upper, lower = self._remainder(value, high), self._remainder(value, low)
            run = _sum(upper, lower, -1).polynomial
            total = _sum(total, _Value(run, 0, upper.most >> low << low), 1)
        return total

    def _borrow(self, a: Bits, b: Bits, more: _Value) -> _Value:
        """Of `a - b - more`, where `more` is a bit."""
        difference = _sum(_sum(self._exact(a), self._exact(b), -1), more, -1)
        return _sum(_constant(0), self._quotient(difference, a.width), -1)

    def _exact(self, term: Bits, is_signed: bool = False) -> _Value:
        """Equal to the term, and not just congruent."""
        if not is_signed:
            value = self._remainder(self.values[term], term.width)
            return value._replace(most=min(value.most, term.ones))
        half = _constant(1 << term.width - 1)
        return _sum(self._remainder(_sum(self.values[term], half, 1), term.width), half, -1)

    def _remainder(self, value: _Value, bits: int) -> _Value:
        """Modulo 2 to the `bits`."""
        fits, own = value.least >= 0 and not value.most >> bits, self._class_of(value, bits)
        if own not in self._remainders:
            polynomial = value.polynomial
            if not fits:
                quotient = polynomial = dict(own[1])
                for _ in range(bits):
                    quotient = self._half(quotient)
                polynomial = _combined(polynomial, quotient, -1 << bits)
            self._remainders[own] = polynomial
        return _Value(self._remainders[own], *(value[1:] if fits else (0, mask_of(bits))))

    def _quotient(self, value: _Value, bits: int) -> _Value:
        """By 2 to the `bits`, rounded down."""
        multiple = _combined(value.polynomial, self._remainder(value, bits).polynomial, -1)
        polynomial = {monomial: factor >> bits for monomial, factor in multiple.items()}
        return _Value(polynomial, value.least >> bits, value.most >> bits)

    def _half(self, polynomial: _Polynomial) -> _Polynomial:
        self._spend(len(polynomial))
        even = {monomial: factor >> 1 for monomial, factor in polynomial.items() if factor >> 1}
        odd = frozenset(key for key, factor in polynomial.items() if key and factor & 1)
        half = self.variables.get(odd)
        if not half:
            most = sum(map(self._bound, odd)) // 2
            half = self._variable(odd, 0, most) if most else _constant(0)
        if polynomial.get((), 0) & 1:  # half(p + 1) is p - half(p).
            return _combined(_combined(even, dict.fromkeys(odd, 1), 1), half.polynomial, -1)
        return _combined(even, half.polynomial, 1)

    def _product(self, a: _Value, b: _Value) -> _Value | None:
        if (size := len(a.polynomial) * len(b.polynomial)) > _MAX_MONOMIALS:
            return None
        self._spend(size)
        product: _Polynomial = {}
        for left, x in a.polynomial.items():
            for right, y in b.polynomial.items():
                self._spend(len(left) + len(right))
                monomial = tuple(sorted(left + right))
                product[monomial] = product.get(monomial, 0) + x * y
        if any(len(monomial) > _MAX_DEGREE for monomial in product):
            return None
        corners = [x * y for x in a[1:] for y in b[1:]]
        return _Value(_combined(product, {}, 1), min(corners), max(corners))

    def _class_of(self, value: _Value, bits: int) -> tuple[int, frozenset[tuple[_Monomial, int]]]:
        self._spend(len(value.polynomial))
        mask, pairs = mask_of(bits), value.polynomial.items()
        return bits, frozenset((key, factor & mask) for key, factor in pairs if factor & mask)

    def _bound(self, monomial: _Monomial) -> int:
        return math.prod(self._bounds[variable] for variable in monomial)

    def _spend(self, work: int) -> None:
        self._work -= work + 1
        if self._work < 0:
            raise _OutOfWork


def _constant(number: int) -> _Value:
    return _Value({(): number} if number else {}, number, number)


def _sum(first: _Value, second: _Value, factor: int) -> _Value:
    """`first + factor * second`."""
    least, most = sorted((factor * second.least, factor * second.most))
    polynomial = _combined(first.polynomial, second.polynomial, factor)
    return _Value(polynomial, first.least + least, first.most + most)


def _combined(first: _Polynomial, second: _Polynomial, factor: int) -> _Polynomial:
    total = first | {key: first.get(key, 0) + factor * own for key, own in second.items()}
    return {key: own for key, own in total.items() if own}


def _runs(mask: int) -> Iterator[tuple[int, int]]:
    """Where each run of ones begins, and where the zeros after it do."""
    edges = mask ^ mask << 1
    places = iter([place for place in range(edges.bit_length()) if edges >> place & 1])
    return zip(places, places, strict=True)


def _gated(a: Bits, b: Bits) -> tuple[Bits, Bits] | None:
    """The word and the bit, if one side of a conjunction is copies of a bit."""
    for word, mask in ((a, b), (b, a)):
        if mask.op == "sext" and mask.args[0].width == 1:
            return word, mask.args[0]
    return None


def _are_disjoint(a: Bits, b: Bits) -> bool:
    """Whether they share no bit, like `a & b` and `c & (a ^ b)` in a full adder's carry."""
    if not a.ones & b.ones:
        return True
    gates = {term for term in (a, b, *a.args, *b.args) if term.op in ("and", "or", "xor")}
    # A truth table in each number, with a column for each other term that those gates read.
    tables, columns = dict[Bits, int](), iter(_COLUMNS)
    for term in cone([a, b], gates.__contains__):
        if term in gates:
            tables[term] = VALUES[term.op](0, *(tables[arg] for arg in term.args))
        else:
            tables[term] = -1 if term.value == mask_of(term.width) else next(columns)
    return not tables[a] & tables[b]


def _less_or_equal_if(test: Bits, bit: Bits, less: Bits) -> tuple[Bits, Bits] | None:
    """`a` and `b`, if a choice is `a == b ? bit : a < b`, and so is `a < b + bit`."""
    less = less.args[0] if less.op == "zext" else less
    if test.op == "eq" and less.op == "ult" and {*test.args} == {*less.args} and bit.ones == 1:
        return less.args[0], less.args[1]
    return None
