"""An operation's meaning in three-address form, which is all that a writer of code has to know."""

from functools import cache
from typing import NamedTuple

from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, Term

Operand = int | str
"""A constant, or a name: `x0` is the first input, `t0` the first result, `imm` the immediate."""

EXPRESSIONS = {
    "add": "{a} + {b}",
    "sub": "{a} - {b}",
    "mul": "{a} * {b}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "shl": "{a} << {b}",
    "lshr": "{a} >> {b}",
    "eq": "{a} == {b}",
    "ne": "{a} != {b}",
    "slt": "{signed_a} < {signed_b}",
    "sge": "{signed_a} >= {signed_b}",
    "smin": "{signed_a} < {signed_b} ? {a} : {b}",
    "smax": "{signed_a} > {signed_b} ? {a} : {b}",
}
"""The primitives that C, CoreDSL and Verilog spell alike, in terms of their arguments."""

_SHIFTS = ("shl", "lshr", "ashr", "fshl")


class Primitive(NamedTuple):
    """The assignment `name = op(args)`, where `op` is a primitive of the operation table.

    Three do more than in the table, as they do in hardware: a shift reads only the low bits of its
    amount, a comparison is extended with zeros to `width`, and `select` tests for any set bit.
    """

    name: str
    op: str
    width: int
    args: tuple[Operand, ...]
    widths: tuple[int, ...]
    """How many low bits of each argument are read."""

    @property
    def shift_operand(self) -> int | None:
        """Which argument is a shift's amount."""
        return len(self.args) - 1 if self.op in _SHIFTS else None


def primitives_of(name: str, op: str, args: tuple[Operand, ...]) -> list[Primitive]:
    """The last one defines `name`, and any before it `name_0`, `name_1` and so on."""
    primitives: list[Primitive] = []

    @cache
    def emit(term: Term) -> Operand:
        match term:
            case Term("operand", _, (int(index),)):
                return args[index]
            case Term("constant", _, (int(value),)):
                return value
        term = _fused(term)
        operands, widths = tuple(map(emit, term.subterms)), [arg.width for arg in term.subterms]
        if term.op in _SHIFTS:
            widths[-1] = (term.width - 1).bit_length()
        result = f"{name}_{len(primitives)}"
        primitives.append(Primitive(result, term.op, term.width, operands, tuple(widths)))
        return result

    meaning = OPERATIONS[op].meaning
    emit(meaning if meaning.subterms else Term("zext", meaning.width, (meaning,)))
    return [*primitives[:-1], primitives[-1]._replace(name=name)]


def _fused(term: Term) -> Term:
    match term:
        case Term("zext", width, (Term(op) as comparison,)) if op in OPPOSITE_COMPARISON:
            return comparison._replace(width=width)
        case Term("select", _, (Term("ne", _, (value, Term("constant", _, (0,)))), *choices)):
            return term._replace(args=(value, *choices))
        case Term(op, width, (*values, Term("and", _, (amount, Term("constant", _, (mask,)))))):
            if op in _SHIFTS and mask == 2 ** (width - 1).bit_length() - 1:
                return term._replace(args=(*values, amount))
    return term
