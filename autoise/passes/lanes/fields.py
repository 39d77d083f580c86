"""The narrow fields of a word. Both of our targets keep the lowest address in the lowest bits."""

from collections.abc import Iterable
from functools import reduce

from autoise import ir
from autoise.ir.build import cast, op


def is_narrow(access: ir.MemoryAccess) -> bool:
    """Whether it is of a byte or a half word, or of a word that the back end must take apart."""
    register = ir.integer(ir.type_of(access.pointer).width)
    is_plain = access.data_type in (ir.I8, ir.I16, ir.I32, register) and not access.is_volatile
    return is_plain and min(access.size, access.alignment) < max(access.size, 4)


def pieces(access: ir.MemoryAccess) -> int:
    """How many accesses the back end makes of it."""
    return -(-access.size // access.alignment)


def word_type(word_size: int) -> ir.Type:
    return ir.integer(8 * word_size)


def field(word: ir.Operand, byte: int, type_: ir.Type) -> ir.Operand:
    return cast(op("lshr", word, 8 * byte) if byte else word, type_)


def packed(fields: Iterable[tuple[int, ir.Operand]], word_size: int) -> ir.Operand:
    """From each field's first byte and its value. One that is poison must not spoil the others."""
    words = ((byte, cast(op("freeze", value), word_type(word_size))) for byte, value in fields)
    placed = [op("shl", word, 8 * byte) if byte else word for byte, word in words]
    return reduce(lambda low, high: op("or", low, high).copy(is_disjoint=True), placed)


def opaque(value: ir.Operand) -> ir.Node:
    """A copy that makes no code, and that the optimiser cannot see through.

    It keeps a word whole for the search. It also hides which object a pointer is in, since to LLVM
    a word that sticks out of its object is undefined.
    """
    return ir.Assembly(ir.type_of(value), [value], is_tied=True, always_returns=True)
