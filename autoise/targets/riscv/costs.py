"""What each operation costs in RISC-V software."""

from collections.abc import Sequence

from autoise.ir.operations import WORD_MASK
from autoise.model.prices import Prices
from autoise.targets.riscv.isa import Variant

# Instructions in LLVM's expansion of each operation that RV32IM lacks.
_EXPANSIONS = {
    "eq": 2,
    "ne": 2,
    "uge": 2,
    "sge": 2,
    "abs": 3,
    "funnel": 3,
    "bswap": 9,
    "popcount": 12,
    "clz": 24,
    "ctz": 9,
    "bitreverse": 24,
}
_ZBB = dict.fromkeys(("popcount", "clz", "ctz", "bswap", "umin", "umax", "smin", "smax"), 1)
_ZBB |= {"abs": 2, "bitreverse": 16}
_BRANCHING = ("select", "umin", "umax", "smin", "smax")
_WITH_IMMEDIATE = ("add", "and", "or", "xor", "eq", "ne", "ult", "uge", "slt", "sge")


def has_zbb(isa: str) -> bool:
    return "zbb" in Variant.parse(isa).extensions


def software_cycles(op: str, args: Sequence[object], prices: Prices) -> float:
    """The average cost of one operation. Constant arguments are integers."""
    cycles = prices.cycles
    if has_zbb(prices.isa) and op in _ZBB:
        return _ZBB[op] * cycles.alu
    if op == "mul":
        return cycles.multiply
    if op in ("mulhu", "mulhs"):
        return cycles.multiply_high or cycles.multiply
    if op == "lookup":
        return 2 * cycles.alu + cycles.load + cycles.load_use_stall / 4
    if op in _BRANCHING:
        # A branch round a move, taken half the time; often one more move comes first.
        return (cycles.taken_branch + cycles.branch + cycles.alu) / 2 + cycles.alu / 2
    if op in ("eq", "ne") and args[1] == 0:
        return cycles.alu
    if op == "funnel" and args[0] is args[1] and has_zbb(prices.isa):
        return cycles.alu
    if op == "funnel" and not isinstance(args[2], int):
        return 4 * cycles.alu
    return _EXPANSIONS.get(op, 1) * cycles.alu


def condition_cycles(op: str, args: Sequence[object], prices: Prices) -> float:
    """A branch makes its own comparison, and a select is a branch."""
    return 0


def absorbs_not(producer: str | None, users: Sequence[str | None], prices: Prices) -> bool:
    return has_zbb(prices.isa) and all(user in ("and", "or") for user in users)


def constant_cycles(op: str, place: int, value: int, prices: Prices) -> int:
    """The cost of putting a constant operand in a register; 0 if it needs none."""
    is_small = (value + 2048) & WORD_MASK < 4096
    is_field = (op, place) in (("shl", 1), ("lshr", 1), ("ashr", 1), ("lookup", 1), ("funnel", 2))
    if value == 0 or is_field or (is_small and place == 1 and op in _WITH_IMMEDIATE):
        return 0
    return prices.cycles.alu * (1 if is_small or value & 0xFFF == 0 else 2)
