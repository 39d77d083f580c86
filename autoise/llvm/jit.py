"""Runs a function of the IR on this machine."""

import array
import ctypes
from collections.abc import Iterable, Iterator, Sequence

import llvmlite.binding as llvm

from autoise import ir
from autoise.llvm.library import host_machine, parse
from autoise.llvm.writer import write


def run(
    module: ir.Module, cases: Iterable[Sequence[int]], outputs: int
) -> Iterator["array.array[int]"]:
    """The module's one function reads an array of words and writes another, once for each case."""
    (name,) = module.functions
    engine = llvm.create_mcjit_compiler(parse(write(module)), host_machine())
    engine.finalize_object()
    signature = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
    function = signature(engine.get_function_address(name))
    for case in cases:
        read, written = array.array("I", case), array.array("I", [0]) * outputs
        function(read.buffer_info()[0], written.buffer_info()[0])
        yield written
