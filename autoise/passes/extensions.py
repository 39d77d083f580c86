"""Keeps a 64-bit back end from extending the 32-bit result of a new instruction once more."""

from autoise import ir
from autoise.ir.build import cast, constant, op
from autoise.ir.operations import signed


def with_whole_registers_compared(function: ir.Function) -> ir.Function:
    """Extending the signs of both operands keeps their order, whether that is signed or not."""
    editor = ir.Editor(function)
    for test in function.nodes if function.word_bits == 64 else ():
        if test.op in ir.COMPARISONS and any(map(_is_extended, test.args)):
            editor.replace(test, op(test.op, *map(_register, test.args)))
    return editor.finished()


def _is_extended(value: ir.Operand) -> bool:
    return isinstance(value, ir.Cast) and value.is_reversible


def _register(value: ir.Operand) -> ir.Operand:
    if isinstance(value, int):
        return constant(ir.I64, signed(value))
    if isinstance(value, ir.Node) and _is_extended(value):
        return value.args[0]
    return cast(value, ir.I64, is_signed=True)
