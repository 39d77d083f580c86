"""A model of the cycles that a function spends outside its arithmetic, spills apart."""

from collections.abc import Collection

from autoise import ir
from autoise.model.core import Timing

_FLOAT_WORK = {
    **dict.fromkeys(("fadd", "fsub"), "add"),
    **{"fmul": "multiply", "fdiv": "divide", "fcmp": "compare", "fneg": "compare"},
    **dict.fromkeys(("fpext", "fptrunc", "fptosi", "fptoui", "sitofp", "uitofp"), "convert"),
}


def closes_loop(function: ir.Function) -> set[ir.Block]:
    """The blocks that can branch backwards."""
    rank = {block.label: rank for rank, block in enumerate(function.dominance_order)}
    return {
        block
        for block in function.dominance_order
        if any(rank[label] <= rank[block.label] for label in block.terminator.labels)
    }


def accessed_words(access: ir.MemoryAccess) -> int:
    """A register is as wide as a pointer."""
    return len(access.data_type.word_types(ir.type_of(access.pointer).width or 32))


def float_cycles(node: ir.Node, timing: Timing, extensions: Collection[str]) -> float:
    """In the core's own unit. Without one the work is the library's, which is measured."""
    if not (kind := _FLOAT_WORK.get(node.op)):
        return 0
    is_double = ir.DOUBLE in map(ir.type_of, (node, *node.args))
    if "fd"[is_double] not in extensions:
        return 0
    cycles = timing.floats[is_double]
    # A result is needed at once about half the time.
    return float(getattr(cycles, kind) + cycles.use_stall / 2)


def node_cycles(node: ir.Node, block_loops: bool, timing: Timing) -> float:
    """Nothing for words and new instructions, which the search prices."""
    match node:
        case ir.Load():
            return accessed_words(node) * timing.load
        case ir.Store():
            return accessed_words(node) * timing.store
        case ir.Branch(op="if" | "jump") if block_loops:
            return timing.taken_backward_branch or timing.taken_branch
        case ir.Branch(op="if"):
            return (timing.branch + timing.taken_branch) / 2
        case ir.Return() | ir.Node(op="switch" | "indirectbr"):
            return timing.jump
        case ir.Assembly(code="") | ir.Intrinsic(is_hint=True) | ir.WordPhi():
            return 0
        case ir.Call() | ir.Intrinsic() | ir.Assembly():
            return timing.jump + timing.alu
        case ir.Arithmetic() if node.op in ir.DIVISIONS:
            return timing.divide
        case ir.Phi():
            # What is left of a counter or a pointer after strength reduction is its step.
            return timing.alu
    return 0
