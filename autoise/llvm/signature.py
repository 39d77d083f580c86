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


@dataclass(frozen=True)
class Signature:
    """As in `native/src/simulator/effects/mod.rs`."""

    result_bytes: tuple[int, ...]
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

    words, copies = 0, []
    for argument in function.arguments:
        attributes = {attribute.partition(b"(")[0] for attribute in argument.attributes}
        type_ = next(by_value) if b"byval" in attributes else argument.type
        if data.get_abi_alignment(type_) >= 8 and (aligns_pairs or words >= registers):
            words += words % 2
        if b"dead_on_return" in attributes:
            copies.append(words)
        words += -(-data.get_abi_size(type_) // 4)

    prototype = function.global_value_type
    result = _registers(prototype.get_function_return(), data)
    return Signature(
        result_bytes=tuple(result) if len(result) <= result_registers else (),
        argument_registers=registers if prototype.is_function_vararg else min(words, registers),
        stack_bytes=4 * (max(words - registers, 0) + home_words),
        copies=tuple(copies),
    )


def _registers(type_: llvm.TypeRef, data: llvm.TargetData) -> list[int]:
    """How many bytes of each register a value of this type takes."""
    if type_.type_kind == llvm.TypeKind.void:
        return []
    if type_.is_struct or type_.is_array or type_.is_vector:
        parts = list(type_.elements) * (1 if type_.is_struct else type_.element_count)
        return [size for part in parts for size in _registers(part, data)]
    size = -(-type_.type_width // 8) or data.get_abi_size(type_)
    return [min(size - start, 4) for start in range(0, size, 4)]
