"""LLVM as a library."""

import gc

import llvmlite.binding as llvm

from autoise.llvm.library import parse


def test_a_module_in_a_cycle_is_freed_before_its_context(monkeypatch):
    """A traceback makes such cycles. In the other order, the module is freed twice."""
    gc.collect()
    freed = []
    for kind in (llvm.ModuleRef, llvm.ContextRef):
        monkeypatch.setattr(kind, "_dispose", lambda own: freed.append(type(own)))
    cycle = [parse("@x = global i8 0")]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert freed == [llvm.ModuleRef, llvm.ContextRef]
