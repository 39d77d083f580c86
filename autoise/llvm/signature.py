"""Where the measured function's arguments and result are, by the calling convention."""

import functools
import re
from dataclasses import dataclass

import llvmlite.binding as llvm

from autoise import ir
from autoise.ir import MEASURED
from autoise.llvm.data import DataLayout
from autoise.llvm.library import parse
from autoise.model.core import Core
from autoise.targets.target import Target, target_of

_BY_VALUE = re.compile(r"\bbyval\((.*?)\)(?= )")
_FLOAT_ARGUMENT_REGISTERS = 8
_FLOATS = (llvm.TypeKind.half, llvm.TypeKind.float, llvm.TypeKind.double)


@dataclass(frozen=True)
class Signature:
    """As in `native/src/simulator/effects/mod.rs`."""

    result_bytes: tuple[int, ...]
    float_result_bytes: tuple[int, ...]
    argument_registers: int
    stack_bytes: int
    copies: tuple[int, ...]


def signature_of(module: ir.Module, core: Core) -> Signature | None:
    if MEASURED not in module.functions:
        return None
    function = module.functions[MEASURED]
    header = function.spelling.format(*(f"%{p.index}" for p in function.parameters))
    header = re.split(r" (?:\w*unnamed_addr )?#\d", header)[0]
    return _signature(DataLayout.of(module.spelling), header, target_of(core))


@functools.lru_cache(maxsize=64)
def _signature(layout: DataLayout, header: str, target: Target) -> Signature:
    module = parse(f"{layout.named_types}{header} {{ unreachable }}")
    data, function = layout.target, module.get_function(MEASURED)
    by_value = map(layout.type, _BY_VALUE.findall(header))
    registers, result_registers, aligns_pairs, home_words = target.CALLING_CONVENTION

    word = target.WORD_BITS // 8
    float_bytes = 8 if "d" in target.EXTENSIONS else 4 if "f" in target.EXTENSIONS else 0

    def is_in_float_register(type_: llvm.TypeRef) -> bool:
        return type_.type_kind in _FLOATS and data.get_abi_size(type_) <= float_bytes

    words, floats, copies = 0, 0, []
    for argument in function.arguments:
        attributes = {attribute.partition(b"(")[0] for attribute in argument.attributes}
        type_ = next(by_value) if b"byval" in attributes else argument.type
        if is_in_float_register(argument.type) and floats < _FLOAT_ARGUMENT_REGISTERS:
            floats += 1
            continue
        if data.get_abi_alignment(type_) > word and (aligns_pairs or words >= registers):
            words += words % 2
        if b"dead_on_return" in attributes:
            copies.append(words)
        words += -(-data.get_abi_size(type_) // word)

    prototype = function.global_value_type
    result: list[int] = []
    float_result: list[int] = []
    for part in _scalars(prototype.get_function_return()):
        size = -(-part.type_width // 8) or data.get_abi_size(part)
        if is_in_float_register(part):
            float_result.append(size)
        else:
            result += (min(size - start, word) for start in range(0, size, word))
    is_in_registers = len(result) + len(float_result) <= result_registers
    return Signature(
        result_bytes=tuple(result) if is_in_registers else (),
        float_result_bytes=tuple(float_result) if is_in_registers else (),
        argument_registers=registers if prototype.is_function_vararg else min(words, registers),
        stack_bytes=word * (max(words - registers, 0) + home_words),
        copies=tuple(copies),
    )


def _scalars(type_: llvm.TypeRef) -> list[llvm.TypeRef]:
    """Those that a value of this type consists of."""
    if type_.type_kind == llvm.TypeKind.void:
        return []
    if type_.is_struct or type_.is_array or type_.is_vector:
        parts = list(type_.elements) * (1 if type_.is_struct else type_.element_count)
        return [scalar for part in parts for scalar in _scalars(part)]
    return [type_]
