"""Keeps what a program stores in its static variables, although nothing may read it."""

from autoise import ir
from autoise.ir import build


def with_observable_statics(module: ir.Module, is_part: bool = False) -> ir.Module:
    """Adds a function that reads each writable static. Nothing calls it, so the linker drops it.

    The optimiser must then keep their stores and their layout. Unlike making them external, this
    lets it still see that no pointer aliases one, and that one which is never written is a table.
    In a part of a module the function also writes them, as the other parts may.
    """
    buffer, size = ir.Parameter(ir.POINTER, 0), ir.Parameter(ir.I32, 1)
    statics = (v for v in module.variables.values() if v.is_local and not v.is_constant)
    moves: list[list[ir.Operand]] = [[buffer, ir.GlobalAddress(own.name)] for own in statics]
    moves += [move[::-1] for move in moves] if is_part else []
    copies = [
        ir.Intrinsic(ir.VOID, [*move, size, ir.Integer(ir.I1, 0)], "memcpy") for move in moves
    ]
    # Optimised, it would keep only its last read.
    body = [ir.Block("start", [*copies, build.ret()])]
    user = ir.Function(ir.STATICS_USER, [buffer, size], body, is_optnone=True)
    return module.changed([user] if copies else [])
