"""The word operations from which instructions are built, as read from `operations.txt`.

All are total on 32-bit words: shift amounts wrap, a comparison gives 0 or 1, and a lookup past the
end of its table gives 0. `native/build.rs` compiles the same table into the code that runs them.
"""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

WORD_MASK = 0xFFFFFFFF

OPPOSITE_COMPARISON = {
    "eq": "ne",
    "ne": "eq",
    "ult": "uge",
    "uge": "ult",
    "slt": "sge",
    "sge": "slt",
}


class Term(NamedTuple):
    """An expression over bit vectors: one of the table's primitives, applied to other terms.

    The leaves are `Term("operand", 32, (index,))` and `Term("constant", width, (value,))`.
    """

    op: str
    width: int
    """That of the result."""
    args: "tuple[Term | int, ...]"

    @property
    def subterms(self) -> "tuple[Term, ...]":
        """The arguments, or nothing for a leaf."""
        return tuple(arg for arg in self.args if isinstance(arg, Term))


@dataclass(frozen=True)
class Operation:
    """One row of the table: a function of up to three words, and what its hardware costs."""

    name: str
    arity: int
    area: float
    """Gate equivalents at the full 32 bits."""
    delay: float
    """In delays of a 32-bit adder."""
    commutes: bool
    meaning: Term

    @property
    def shift_operand(self) -> int | None:
        """Which operand is the amount, if the operation is a shift and nothing more."""
        return self.arity - 1 if self.meaning in _SHIFTS else None


def signed(bits: int, width: int = 32) -> int:
    """The value of the lowest `width` bits, in two's complement."""
    half = 1 << width - 1
    return (bits + half) % (2 * half) - half


def parse_operation(row: str) -> Operation:
    name, area, delay, commutes, meaning = row.split(maxsplit=4)
    arity = "abc".index(max(re.findall(r"\b[abc]\b", meaning))) + 1
    return Operation(name, arity, int(area), float(delay), commutes == "yes", _parse(meaning))


def _parse(meaning: str) -> Term:
    # `and` and `or` are keywords to Python, and `AND` and `OR` are not.
    return _term(ast.parse(meaning.upper(), mode="eval").body)


def _term(expression: ast.expr) -> Term:
    match expression:
        case ast.Name("A" | "B" | "C" as operand):
            return Term("operand", 32, ("ABC".index(operand),))
        case ast.Constant(int(number)):
            return Term("constant", 0, (number,))
        case ast.Call(ast.Subscript(ast.Name(op), ast.Constant(int(width))), [value]):
            return Term(op.lower(), width, (_term(value),))
        case ast.Call(ast.Name(name), arguments):
            op, args = name.lower(), list(map(_term, arguments))
            width = max(arg.width for arg in args[op == "select" :]) or 32
            sized = tuple(arg._replace(width=arg.width or width) for arg in args)
            return Term(op, 1 if op in OPPOSITE_COMPARISON else width, sized)
    raise ValueError(f"{ast.unparse(expression).lower()} is not an expression over bit vectors")


_SHIFTS = {
    *(_parse(f"{shift}(a, and(b, 31))") for shift in ("shl", "lshr", "ashr")),
    _parse("fshl(a, b, c)"),
}

_ROWS = re.findall(r"^\w.*", Path(__file__).with_suffix(".txt").read_text(), re.MULTILINE)
OPERATIONS = {operation.name: operation for operation in map(parse_operation, _ROWS)}
