"""Keeps what a program stores in its static variables, although nothing may read it."""

from autoise import ir
from autoise.ir import build


def with_observable_statics(module: ir.Module) -> ir.Module:
    """Adds a function that reads each writable static. Nothing calls it, so the linker drops it.

    The optimiser must then keep their stores and their layout. Unlike making them external, this
    lets it still see that no pointer aliases one, and that one which is never written is a table.
    """
    to, size = ir.Parameter(ir.POINTER, 0), ir.Parameter(ir.I32, 1)
    reads = [
        ir.Intrinsic(ir.VOID, [to, ir.GlobalAddress(name), size, ir.Integer(ir.I1, 0)], "memcpy")
        for name, variable in module.variables.items()
        if variable.is_local and not variable.is_constant
    ]
    # Optimised, it would keep only its last read.
    body = [ir.Block("start", [*reads, build.ret()])]
    reader = ir.Function("autoise.reader", [to, size], body, is_optnone=True)
    return module.changed([reader] if reads else [])
