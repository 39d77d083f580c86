"""The loads and stores that an instruction may hold, and the parts that their addresses have.

Lowering leaves an address as it is unless it comes from data, because the back end steps it more
cheaply. So here it is only taken apart: the accesses of a block that lie a constant apart get one
base, which an instruction reads from a register, and each an offset.
"""

from collections import defaultdict
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.ir.operations import signed
from autoise.model.memory import Access

_NEAR = 128
"""The offsets, in elements, that an immediate can hold."""
_WORTH_A_BASE = 4
_Origin = tuple[ir.Operand, tuple[tuple[ir.Operand, int], ...]]
"""A pointer, and indices with their strides."""


class AddressParts(NamedTuple):
    """The address `base + subscript * stride + offset`. Its base may be in no block yet."""

    base: ir.Operand
    offset: int = 0
    subscript: ir.Operand | None = None
    stride: int = 0
    base_share: float = 0
    """Its share of an instruction that makes the base, which software does without."""


def access_of(node: ir.Node) -> Access | None:
    """None unless it is a plain access of at most a register, which is known to be aligned."""
    if isinstance(node, ir.Lookup):
        type_, alignment = ir.integer(node.width), node.alignment
        if node.is_guarded:
            return None
    elif isinstance(node, ir.MemoryAccess) and not node.is_volatile:
        type_, alignment = node.data_type, node.alignment
        if type_.width > ir.type_of(node.pointer).width:
            return None
    else:
        return None
    for size in (1, 2, 4, 8):
        if type_.kind in ("integer", "pointer") and type_.width == 8 * size <= 8 * alignment:
            return Access(isinstance(node, ir.Store), size)
    return None


def address_parts(function: ir.Function, block: ir.Block) -> dict[ir.Node, AddressParts]:
    """Of each access in the block that an instruction may hold."""
    found: dict[ir.Node, AddressParts] = {}
    groups: dict[tuple[_Origin, int], dict[ir.MemoryAccess, int]] = defaultdict(dict)
    is_hoisted, may_have_exited = block in function.looping_blocks, False
    for node in block.nodes:
        # A lookup has no effect that would keep it behind a call which rejects its index.
        may_have_exited |= isinstance(node, ir.Call | ir.Assembly | ir.Opaque)
        if not (access := access_of(node)):
            continue
        if isinstance(node, ir.MemoryAccess):
            origin, offset = _origin_of(node.pointer)
            groups[origin, access.size][node] = offset
        elif isinstance(node, ir.Lookup) and not may_have_exited:
            table = ir.GlobalAddress(node.variable, node.offset, function.pointer_type)
            found[node] = AddressParts(table, 0, node.args[0], node.stride)
    bases: dict[tuple[_Origin, int], ir.Operand] = {}
    for (origin, size), offsets in groups.items():
        pointer, indices = origin
        is_fixed = not indices and isinstance(pointer, ir.GlobalAddress | ir.Alloca)
        is_movable = is_fixed or bool(indices) or len(offsets) >= _WORTH_A_BASE
        least, span = min(offsets.values()), _NEAR * size
        are_near = least >= 0 and max(offsets.values()) < span
        for node, offset in offsets.items():
            start = offset - (offset - least) % span if is_movable and not are_near else 0
            if (origin, start) not in bases:
                bases[origin, start] = _base(origin, start)
            is_made = not is_hoisted if is_fixed else bool(start) and not indices
            share = is_made / len(offsets)
            found[node] = AddressParts(bases[origin, start], offset - start, base_share=share)
    return found


def step_of(node: ir.Node) -> AddressParts | None:
    """If it advances a pointer by a constant."""
    if isinstance(node, ir.Address) and not node.strides and node.offset:
        return AddressParts(node.args[0], node.offset)
    return None


def indexing_of(value: ir.Operand) -> AddressParts | None:
    """If it adds an index that no loop steps, so that software must scale and add it."""
    match value:
        case ir.Address(
            args=[base, ir.Join() | ir.Load() | ir.Parameter() as index], strides=[stride]
        ):
            parts = AddressParts(base, value.offset, index, stride)
            return parts if index.type.width == value.type.width else None
    return None


def _origin_of(pointer: ir.Operand) -> tuple[_Origin, int]:
    """With the offset from it."""
    offset, indices = 0, list[tuple[ir.Operand, int]]()
    width = ir.type_of(pointer).width
    while isinstance(pointer, ir.Address) and not (indices and pointer.strides):
        if indexing_of(pointer) or any(ir.type_of(i).width != width for i in pointer.args[1:]):
            break
        for index, stride in zip(pointer.args[1:], pointer.strides, strict=True):
            varying, added = _without_constant(index)
            indices.append((varying, stride))
            offset += added * stride
        offset += pointer.offset
        pointer = pointer.args[0]
    if isinstance(pointer, ir.GlobalAddress):
        pointer, offset = pointer.at(0), offset + pointer.offset
    return (pointer, tuple(indices)), signed(offset, width)


def _without_constant(index: ir.Operand) -> tuple[ir.Operand, int]:
    added = 0
    while isinstance(index, ir.Arithmetic) and (index.op == "add" or index.is_disjoint):
        if (constant := ir.constant_of(index.args[1])) is None:
            break
        index, added = index.args[0], added + constant
    return index, added


def _base(origin: _Origin, offset: int) -> ir.Operand:
    pointer, indices = origin
    if indices:
        args, strides = zip(*indices, strict=True)
        return ir.Address(ir.type_of(pointer), [pointer, *args], strides=strides, offset=offset)
    if isinstance(pointer, ir.GlobalAddress):
        return pointer.at(offset)
    return build.offset(pointer, offset) if offset else pointer
