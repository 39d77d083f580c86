"""Fills a function's locals with one byte, to show which results come from uninitialised ones."""

from autoise import ir


def with_locals_filled(function: ir.Function, byte: int) -> ir.Function:
    """For unoptimised IR. Clang's flag leaves out temporaries, and a result that is never set."""
    editor = ir.Editor(function)
    for local in function.nodes:
        if isinstance(local, ir.Alloca) and not local.operands:
            args: list[ir.Operand] = [
                local,
                ir.Integer(ir.I8, byte),
                local.size,
                ir.Integer(ir.I1, 0),
            ]
            editor.after(local, ir.Intrinsic(ir.VOID, args, "memset"))
    return editor.finished()
