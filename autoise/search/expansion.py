"""A model of the machine instructions that each value becomes, for scheduling on a wide core."""

from autoise import ir
from autoise.ir import Word
from autoise.ir.operations import OPERATIONS
from autoise.model.core import Timing
from autoise.model.schedule_model import Expansion, Stage
from autoise.search.overhead import accessed_words, node_cycles

_CHOICES = ("select", "umin", "umax", "smin", "smax")
_SHIFTS = ("shl", "lshr", "ashr")
# The longest chain in LLVM's expansion, where that is not all of it.
_DEPTHS = {"funnel": 2, "bswap": 4, "bitreverse": 13}


def custom_stage(timing: Timing) -> Stage:
    return Stage("custom", timing.custom, timing.custom + timing.custom_use_stall)


def operation_work(op: str, args: list[Word], cycles: float, timing: Timing) -> Expansion:
    """`cycles` is what it takes when instructions issue one at a time."""
    op, all_ones = OPERATIONS[op].family, OPERATIONS[op].mask
    alu = Stage("alu", timing.alu, timing.alu + timing.shift_use_stall * (op in _SHIFTS))
    if op in ("mul", "mulhu", "mulhs"):
        held = timing.multiply if op == "mul" else timing.multiply_high or timing.multiply
        return Expansion((Stage("multiplier", held, held + timing.multiply_use_stall),))
    if op == "lookup":
        return Expansion((alu, alu, _load(timing)))
    if op == "select" and _needs_no_branch(args[1], args[2], all_ones):
        return Expansion((alu, alu))
    if op in _CHOICES and cycles > timing.alu:
        # A branch round a move, taken half the time.
        extra = (timing.taken_branch - timing.branch + timing.alu) / 2
        return Expansion((), timing.branch, extra, selects=op == "select")
    count = round(cycles / timing.alu)
    depth = min(count, _DEPTHS.get(op, count))
    if not depth:
        return Expansion()
    # The last stage is the one instruction that gives the result.
    early = [(count - 1 + stage) // (depth - 1) for stage in range(depth - 1)]
    return Expansion((*(alu._replace(copies=copies) for copies in reversed(early)), alu))


def kept_work(node: ir.Node, block_loops: bool, timing: Timing) -> Expansion:
    """Of a node that cannot join an instruction."""
    cycles = node_cycles(node, block_loops, timing)
    if not cycles:
        return Expansion()
    match node:
        case ir.Load():
            return Expansion((_load(timing)._replace(copies=accessed_words(node)),))
        case ir.Store():
            return Expansion((Stage("memory", timing.store, timing.store, accessed_words(node)),))
        case ir.Arithmetic():
            latency = timing.divide + timing.divide_use_stall
            return Expansion((Stage("multiplier", timing.divide, latency),))
        case ir.Phi():
            return Expansion((Stage("alu", timing.alu, timing.alu),))
    branch = min(timing.branch, timing.jump)
    return Expansion((), branch, cycles - branch)


def _needs_no_branch(first: Word, second: Word, all_ones: int) -> bool:
    """Whether the back end chooses between them by arithmetic on the condition."""
    if isinstance(first, int) and isinstance(second, int) and abs(first - second) == 1:
        return True
    return any(arm in (0, all_ones) for arm in (first, second))


def _load(timing: Timing) -> Stage:
    return Stage("memory", timing.load, timing.load + timing.load_use_stall)
