"""Keeps what a program stores in its static variables, although nothing may read it."""

from autoise.compiler import ir

_READER = "autoise.reader"


def with_observable_statics(module: ir.Module) -> ir.Module:
    """Adds a function that reads each writable static. Nothing calls it, so the linker drops it.

    The optimiser must then keep their stores and their layout. Unlike making them external, this
    lets it still see that no pointer aliases one, and that one which is never written is a table.
    """
    statics = [each for each in module.globals.values() if each.is_local and not each.is_constant]
    reads = "".join(
        f"  call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr @{static.name}, i32 %size, i1 false)\n"
        for static in statics
    )
    if not reads:
        return module
    # Optimised, it would keep only its last read.
    header = f"define void @{_READER}(ptr %to, i32 %size) noinline nounwind optnone {{"
    return ir.Module(f"{module.text}\n{header}\nstart:\n{reads}  ret void\n}}\n")
