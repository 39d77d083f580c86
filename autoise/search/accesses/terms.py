"""A graph's nodes as an instruction with accesses would compute them."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

from autoise.ir.operations import OPERATIONS, at_width
from autoise.model.dataflow import AccessNode, AddressNode, Constant, Dataflow


class NodeTerm(NamedTuple):
    """An operation that is a node or a part of one. `load` and `store` are among the operations."""

    op: str
    args: tuple["Value", ...]
    access: int | None = None
    """The node, if it is a `load` or a `store`."""

    @property
    def family(self) -> str:
        return OPERATIONS[self.op].family if self.access is None else self.op


Value: TypeAlias = int | Constant | NodeTerm
"""Only an `int`, which is a node, can be in a register."""


class Terms:
    """The term of each node that such an instruction may hold, and each node's readers."""

    def __init__(self, dataflow: Dataflow) -> None:
        self.dataflow, self.of = dataflow, dict[int, NodeTerm]()
        sealed = {member for loop in dataflow.loops for member in loop.members}
        self.readers: dict[int, list[int]] = defaultdict(list)
        """Of its value, as opposed to those that only come after it."""
        for index, node in enumerate(dataflow.nodes):
            for operand in () if index in dataflow.turns else dict.fromkeys(node.operands):
                self.readers[operand].append(index)
            if index in sealed:
                continue
            if access := dataflow.accesses.get(index):
                self.of[index] = _access(index, access)
            elif index in dataflow.addresses:
                self.of[index] = _address(dataflow.addresses[index])
            elif node.op and node.family not in ("const", "lookup"):
                self.of[index] = NodeTerm(node.op, node.args)

    def constant(self, value: Value) -> int | None:
        if isinstance(value, int) and (node := self.dataflow.nodes[value]).family == "const":
            return self.constant(node.args[0])
        return value.value if isinstance(value, Constant) else None

    def operands(self, value: Value) -> list[int]:
        """The nodes that a term reads, but for constants."""
        if isinstance(value, NodeTerm):
            return list(dict.fromkeys(node for arg in value.args for node in self.operands(arg)))
        return [value] if isinstance(value, int) and self.constant(value) is None else []

    def width_of(self, node: int) -> int:
        return 64 if node in self.dataflow.wide else 32

    def block_of(self, node: int) -> int:
        return self.dataflow.nodes[node].block

    def is_last_to_read(self, operand: int, nodes: Collection[int], access: int) -> bool:
        """Whether the `nodes` may overwrite it at that access, so that it needs no copy."""
        later = (at for at in self.readers[operand] if at > access and at not in nodes)
        return all(self.block_of(at) != self.block_of(access) for at in later)

    def only_for(self, outputs: set[int], members: set[int]) -> set[int]:
        """The members that nothing needs once an instruction gives the `outputs`, and those."""
        freed = set(outputs)
        for node in sorted(members, reverse=True):
            if freed.issuperset(self.readers[node]):
                freed.add(node)
        return freed


def _address(parts: AddressNode) -> NodeTerm:
    """It must have a subscript or an offset."""
    add, mul, shl = (at_width(family, parts.width) for family in ("add", "mul", "shl"))
    if parts.subscript is None:
        return NodeTerm(add, (parts.base, Constant(parts.offset)))
    scaled: Value = parts.subscript
    if parts.extends_subscript:
        scaled = NodeTerm("sext64", (scaled,))
    if parts.stride.bit_count() != 1:
        scaled = NodeTerm(mul, (scaled, Constant(parts.stride)))
    elif parts.stride > 1:
        scaled = NodeTerm(shl, (scaled, Constant(parts.stride.bit_length() - 1)))
    indexed = NodeTerm(add, (parts.base, scaled))
    return NodeTerm(add, (indexed, Constant(parts.offset))) if parts.offset else indexed


def _access(node: int, held: AccessNode) -> NodeTerm:
    base, offset, subscript, *_ = held.address
    address: Value = _address(held.address) if offset or subscript is not None else base
    if held.stored is not None:
        return NodeTerm("store", (address, held.stored), node)
    load, spare = NodeTerm("load", (address,), node), Constant(32 - 8 * held.access.size)
    return NodeTerm("ashr", (NodeTerm("shl", (load, spare)), spare)) if held.is_signed else load
