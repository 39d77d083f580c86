"""The operations that all terms are made of. Each means what it does in SMT-LIB.

So a shift by the width or more leaves no bit of its value, and a division by zero gives all ones.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from autoise.ir.operations import mask_of


class Bits:
    """A term: a bit vector that is a `constant`, an `unknown`, or a primitive of other terms.

    `TermBuilder` makes each only once, so two that are written alike are the same object.
    """

    __slots__ = ("args", "copies", "detail", "number", "ones", "op", "width")

    op: str
    width: int
    args: tuple["Bits", ...]
    detail: Any
    """A constant's value, an unknown's name, or a lookup's table."""
    number: int
    """Above those of its arguments."""
    ones: int
    """The bits that can be 1."""
    copies: int
    """How many top bits are known to repeat the one below them."""

    @property
    def value(self) -> int | None:
        """If it is a constant."""
        return self.detail if self.op == "constant" else None


def cone(roots: Iterable[Bits], is_open: Callable[[Bits], bool] = lambda _: True) -> list[Bits]:
    """The roots and all that they read through open terms, each after its arguments."""
    found = set(pending := list(roots))
    while pending:
        if is_open(term := pending.pop()):
            for arg in term.args:
                if arg not in found:
                    found.add(arg)
                    pending.append(arg)
    return sorted(found, key=lambda term: term.number)


def _shifted_right(width: int, value: Any, amount: Any) -> Any:
    return (value >> amount % width) * (amount < width)


def _sign(width: int, value: Any) -> Any:
    """All ones if it is negative."""
    return (value >> width - 1) * mask_of(width)


def _quotient(width: int, a: Any, b: Any) -> Any:
    return a // (b + (b == 0)) | (b * 0 + (b == 0)) * mask_of(width)


def _signed_quotient(width: int, a: Any, b: Any) -> Any:
    def negated(value: Any, sign: Any) -> Any:
        return (value ^ sign) - sign & mask_of(width)

    first, second = _sign(width, a), _sign(width, b)
    return negated(_quotient(width, negated(a, first), negated(b, second)), first ^ second)


VALUES: dict[str, Callable[..., Any]] = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "udiv": _quotient,
    "sdiv": _signed_quotient,
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "xor": lambda _, a, b: a ^ b,
    "shl": lambda w, a, b: (a << b % w) * (b < w),
    "lshr": _shifted_right,
    "ashr": lambda w, a, b: _shifted_right(w, a ^ _sign(w, a), b) ^ _sign(w, a),
    "eq": lambda _, a, b: a * 0 + (a == b),
    "ult": lambda _, a, b: a * 0 + (a < b),
    "slt": lambda w, a, b: a * 0 + (a ^ 1 << w - 1 < b ^ 1 << w - 1),
    "select": lambda _, test, a, b: b ^ (a ^ b) * test,
    "zext": lambda _, a: a,
    "sext": lambda w, a: (a ^ 1 << w - 1) - (1 << w - 1),
    "trunc": lambda _, a: a,
}
"""From the last argument's width and the arguments, which are numbers or arrays of them. The
result is still to be cut to its width."""


def value_of(op: str, width: int, detail: Any, args: Sequence[Bits], values: Sequence[int]) -> int:
    """Of a primitive whose arguments have these values."""
    if op == "lookup":
        return detail[values[0]] if values[0] < len(detail) else 0
    return int(VALUES[op](args[-1].width, *values)) & mask_of(width)


def possible_ones(op: str, width: int, detail: Any, args: Sequence[Bits]) -> int:
    """Some bits above the width may be set too."""
    ones, amount = [arg.ones for arg in args], args[-1].value
    match op:
        case "and":
            return ones[0] & ones[1]
        case "or" | "xor" | "select":
            return ones[-2] | ones[-1]
        case "zext" | "sext" | "trunc":
            return value_of(op, width, detail, args, ones)
        case "shl" | "lshr" | "ashr" if amount is not None:
            return value_of(op, width, detail, args, ones)
        case "lshr":
            return mask_of(ones[0].bit_length())
        case "udiv" if amount:
            return mask_of((ones[0] // amount).bit_length())
        case "add":
            lowest = (either := ones[0] | ones[1]) & -either
            return mask_of((ones[0] + ones[1]).bit_length()) & -lowest
        case "mul":
            lowest = (ones[0] & -ones[0]) * (ones[1] & -ones[1])
            return mask_of((ones[0] * ones[1]).bit_length()) & -lowest
        case "lookup":
            found = 0
            for entry in detail:
                found |= entry
            return found
    return -1


def sign_copies(op: str, width: int, args: Sequence[Bits]) -> int:
    """It may be negative. Leading zeros are not counted here."""
    first, last, amount = args[0].copies, args[-1].copies, args[-1].value
    match op:
        case "and" | "or" | "xor" | "select":
            return min(args[-2].copies, last)
        case "add" | "sub":
            return min(first, last) - 1
        case "mul":
            return first + last - width
        case "sext" | "trunc":
            return first + width - args[0].width
        case "ashr":
            return min(width - 1, first + (amount or 0))
        case "shl" if amount is not None:
            return first - amount
    return 0


def bits_read(term: Bits, place: int, wanted: int) -> int:
    """Those of one argument on which the `wanted` bits of the term depend."""
    width, constant = term.args[place].width, term.args[-1].value
    match term.op:
        case "and" if constant is not None:
            return wanted & constant
        case "and" | "or" | "xor" | "trunc" | "zext":
            return wanted & mask_of(width)
        case "select" if place:
            return wanted
        case "sext":
            return wanted & mask_of(width) | bool(wanted >> width) << width - 1
        case "shl" if constant is not None:
            return wanted >> constant
        case "lshr" | "ashr" if constant is not None and constant < width:
            reads_sign = term.op == "ashr" and bool(wanted >> width - constant)
            return wanted << constant & mask_of(width) | reads_sign << width - 1
        case "add" | "sub" | "mul":
            return mask_of(wanted.bit_length())
        case "shl" if not place:
            return mask_of(wanted.bit_length())
    return mask_of(width) if wanted else 0
