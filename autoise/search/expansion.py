"""A model of the machine instructions that each value becomes, for scheduling on a wide core."""

from autoise.compiler import ir
from autoise.ir.operations import WORD_MASK
from autoise.model.core import Timing
from autoise.model.timetable import Stage, Work
from autoise.passes.words import Word
from autoise.search.overhead import accessed_words, instruction_cycles

_CHOICES = ("select", "umin", "umax", "smin", "smax")
_SHIFTS = ("shl", "lshr", "ashr")
# The longest chain in LLVM's expansion, where that is not all of it.
_DEPTHS = {"funnel": 2, "bswap": 4, "bitreverse": 13}


def custom_stage(timing: Timing) -> Stage:
    return Stage("custom", timing.custom, timing.custom + timing.custom_use_stall)


def operation_work(op: str, args: list[Word], cycles: float, timing: Timing) -> Work:
    """`cycles` is what it takes when instructions issue one at a time."""
    alu = Stage("alu", timing.alu, timing.alu + timing.shift_use_stall * (op in _SHIFTS))
    if op in ("mul", "mulhu", "mulhs"):
        held = timing.multiply if op == "mul" else timing.multiply_high or timing.multiply
        return Work((Stage("multiplier", held, held + timing.multiply_use_stall),))
    if op == "lookup":
        return Work((alu, alu, _load(timing)))
    if op == "select" and _needs_no_branch(*args[1:]):
        return Work((alu, alu))
    if op in _CHOICES and cycles > timing.alu:
        # A branch round a move, taken half the time.
        extra = (timing.taken_branch - timing.branch + timing.alu) / 2
        return Work((), timing.branch, extra, selects=op == "select")
    count = round(cycles / timing.alu)
    depth = min(count, _DEPTHS.get(op, count))
    if not depth:
        return Work()
    # The last stage is the one instruction that gives the result.
    early = [(count - 1 + stage) // (depth - 1) for stage in range(depth - 1)]
    return Work((*(alu._replace(copies=copies) for copies in reversed(early)), alu))


def kept_work(instruction: ir.Instruction, block_loops: bool, timing: Timing) -> Work:
    """Of IR that cannot join an instruction."""
    cycles = instruction_cycles(instruction, block_loops, timing)
    if not cycles:
        return Work()
    match instruction.opcode:
        case "load":
            return Work((_load(timing)._replace(copies=accessed_words(instruction)),))
        case "store":
            return Work((Stage("memory", timing.store, timing.store, accessed_words(instruction)),))
        case "udiv" | "sdiv" | "urem" | "srem":
            latency = timing.divide + timing.divide_use_stall
            return Work((Stage("multiplier", timing.divide, latency),))
        case "phi":
            return Work((Stage("alu", timing.alu, timing.alu),))
    branch = min(timing.branch, timing.jump)
    return Work((), branch, cycles - branch)


def _needs_no_branch(first: Word, second: Word) -> bool:
    """Whether the back end chooses between them by arithmetic on the condition."""
    if isinstance(first, int) and isinstance(second, int) and abs(first - second) == 1:
        return True
    return any(arm in (0, WORD_MASK) for arm in (first, second))


def _load(timing: Timing) -> Stage:
    return Stage("memory", timing.load, timing.load + timing.load_use_stall)
