"""Fills a function's locals with one byte, to show which results come from uninitialised ones."""

from autoise import ir


def with_locals_filled(function: ir.Function, byte: int) -> ir.Function:
    """For unoptimised IR. Clang's flag leaves out temporaries, and a result that is never set."""
    editor = ir.Editor(function)
    for local in function.nodes:
        if isinstance(local, ir.Alloca) and not local.args:
            filling, is_volatile = ir.Integer(ir.I8, byte), ir.Integer(ir.I1, 0)
            memset = ir.Intrinsic(ir.VOID, [local, filling, local.size, is_volatile], "memset")
            editor.after(local, memset)
    return editor.finished()
