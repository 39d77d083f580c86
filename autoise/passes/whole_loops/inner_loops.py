"""The innermost loops that hold nothing but arithmetic, branches and plain accesses."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.carries import overflow_results

MAX_NODES = 250
_CONVERSIONS = ("zext", "sext", "trunc", "ptrtoint", "inttoptr", "bitcast")


class Exit(NamedTuple):
    """An edge that leaves a loop."""

    source: ir.Block
    target: str


@dataclass(frozen=True, eq=False)
class InnerLoop:
    """A loop with one way in and one way round. Its values leave it only through phis."""

    nest: LoopNest
    preheader: ir.Block
    blocks: list[ir.Block]
    """From the header on, each after those that lead to it."""
    latch: ir.Block

    @property
    def function(self) -> ir.Function:
        return self.nest.function

    @property
    def header(self) -> ir.Block:
        return self.blocks[0]

    @cached_property
    def nodes(self) -> list[ir.Node]:
        return [node for block in self.blocks for node in block.nodes]

    @cached_property
    def phis(self) -> list[ir.Node]:
        return [node for node in self.header.nodes if isinstance(node, ir.Phi)]

    @cached_property
    def accesses(self) -> list[ir.MemoryAccess]:
        return [node for node in self.nodes if isinstance(node, ir.MemoryAccess)]

    @cached_property
    def exits(self) -> list[Exit]:
        edges = (Exit(block, to) for block in self.blocks for to in block.terminator.labels)
        own = {block.label for block in self.blocks}
        return [edge for edge in dict.fromkeys(edges) if edge.target not in own]

    @cached_property
    def results(self) -> list[ir.Node]:
        """The phis of the blocks that it leaves to."""
        targets = dict.fromkeys(self.function.labelled[edge.target] for edge in self.exits)
        return [node for block in targets for node in block.nodes if isinstance(node, ir.Phi)]

    def holds(self, value: ir.Operand) -> bool:
        return isinstance(value, ir.Node) and value.block in self.blocks

    def first(self, phi: ir.Node) -> ir.Operand:
        return incoming(phi, self.preheader)

    def next(self, phi: ir.Node) -> ir.Operand:
        return incoming(phi, self.latch)

    def is_certain(self, node: ir.Node) -> bool:
        """Whether every iteration runs it, the last one too."""
        ends = (self.latch, *(edge.source for edge in self.exits))
        return all(self.nest.dominates(node.block, end) for end in ends)


def incoming(phi: ir.Node, source: ir.Block) -> ir.Operand:
    return phi.args[phi.labels.index(source.label)]


def inner_loops(function: ir.Function) -> Iterator[InnerLoop]:
    if function.has_label_values or function.is_optnone:
        return
    nest = LoopNest(function)
    for loop in nest.loops:
        entries = [
            b for b in function.control_flow.predecessors(loop.header) if b not in loop.blocks
        ]
        if len(entries) == len(loop.latches) == 1 and entries[0].terminator.op == "jump":
            inner = InnerLoop(nest, entries[0], nest.blocks_of(loop), loop.latches[0])
            if can_be_held(nest, loop) and inner.exits and _is_closed(inner):
                yield inner


def inner_loop(function: ir.Function, label: str) -> InnerLoop:
    return next(loop for loop in inner_loops(function) if loop.header.label == label)


def can_be_held(nest: LoopNest, loop: Loop) -> bool:
    """Whether it has no cycle but its own, and only nodes that an instruction may hold."""
    blocks, word_bits = nest.blocks_of(loop), loop.word_bits
    ranks = {block.label: rank for rank, block in enumerate(blocks) if rank}
    nodes = [node for block in blocks for node in block.nodes]
    if (
        loop.children
        or len(nodes) > MAX_NODES
        or not all(can_hold(node, word_bits) for node in nodes)
    ):
        return False
    edges = ((rank, to) for rank, block in enumerate(blocks) for to in block.terminator.labels)
    return all(ranks[to] > rank for rank, to in edges if to in ranks)


def _is_closed(loop: InnerLoop) -> bool:
    users = (user for node in loop.nodes for user in loop.function.users[node])
    return all(loop.holds(user) or user in loop.results for user in users) and all(
        _is_bits(phi.type, loop.function.word_bits) or not any(map(loop.holds, phi.args))
        for phi in loop.results
    )


def can_hold(node: ir.Node, word_bits: int) -> bool:
    """Whether an instruction may. Lowering may yet find that it is no operation on words."""
    match node:
        case ir.MemoryAccess():
            type_ = node.data_type
            is_whole = _is_bits(type_, word_bits) and type_.width in (8, 16, 32, 64)
            return is_whole and not node.is_volatile and node.alignment >= min(node.size, 4)
        case ir.Intrinsic():
            # The end of a lifetime is a hint that memory may be used again, and can be dropped
            # only together with its start.
            is_idle = node.is_hint and not node.op.startswith("lifetime")
            return is_idle or overflow_results(node, word_bits) is not None
        case ir.Assembly(code="", args=[value], is_volatile=False, touches_memory=False):
            # It is a copy that only the optimiser may not see through.
            return node.type == ir.type_of(value) and _is_bits(node.type, word_bits)
        case ir.Extract():
            return overflow_results(node.args[0], word_bits) is not None
        case ir.Arithmetic() if node.op in ir.DIVISIONS and ir.constant_of(node.args[1]) is None:
            return False
        case ir.Arithmetic() if node.op not in ("select", "freeze", *ir.COMPARISONS):
            return all(ir.type_of(value).fits(word_bits) for value in (node, *node.args))
        case ir.Cast() if node.op not in _CONVERSIONS:
            return False
        case ir.Arithmetic() | ir.Cast() | ir.Phi() | ir.Address():
            return all(_is_bits(ir.type_of(value), word_bits) for value in (node, *node.args))
    return isinstance(node, ir.Branch) and all(ir.type_of(arg).fits(word_bits) for arg in node.args)


def _is_bits(type_: ir.Type, word_bits: int) -> bool:
    """Whether one or two words can carry it."""
    return type_.fits(word_bits) or type_.is_pointer or type_ in (ir.FLOAT, ir.DOUBLE)
