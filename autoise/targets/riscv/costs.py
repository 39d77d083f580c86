"""What each operation costs in RISC-V software."""

from collections.abc import Sequence

from autoise import ir
from autoise.ir.operations import OPERATIONS, signed
from autoise.model.prices import Prices
from autoise.targets.riscv.isa import Variant

# Instructions in LLVM's expansion of what the base ISA lacks, without loading its constants.
_EXPANSIONS = {
    **dict.fromkeys(("eq", "ne", "uge", "sge", "zext"), 2),
    **{"abs": 3, "funnel": 3, "bswap": 9, "popcount": 12, "clz": 24, "ctz": 9, "bitreverse": 24},
    **{"bswap64": 22, "popcount64": 16, "clz64": 31, "bitreverse64": 39},
}
_ZBB = dict.fromkeys(("popcount", "clz", "ctz", "bswap", "umin", "umax", "smin", "smax"), 1)
_ZBB |= {"abs": 2, "bitreverse": 16}
_BRANCHING = ("select", "umin", "umax", "smin", "smax")
_WITH_IMMEDIATE = ("add", "and", "or", "xor", "eq", "ne", "ult", "uge", "slt", "sge")
_FIELDS = (("shl", 1), ("lshr", 1), ("ashr", 1), ("lookup", 1), ("funnel", 2))
# Of a shift-and-add loop, for each bit. A high half takes four such products.
_INSTRUCTIONS_PER_BIT = 5


def software_cycles(op: str, args: Sequence[object], prices: Prices) -> float:
    """The average cost of one operation. Constant arguments are integers."""
    cycles, extensions = prices.cycles, Variant.parse(prices.isa).extensions
    family = OPERATIONS[op].family
    if "zbb" in extensions and family in _ZBB:
        return _ZBB[family] * cycles.alu
    if family in ("mul", "mulhu", "mulhs"):
        return _product_cycles(op, args, prices)
    if family == "lookup":
        return 2 * cycles.alu + cycles.load + cycles.load_use_stall / 4
    if family in _BRANCHING:
        # A branch round a move, taken half the time; often one more move comes first.
        return (cycles.taken_branch + cycles.branch + cycles.alu) / 2 + cycles.alu / 2
    if (family in ("eq", "ne") and args[1] == 0) or (family == "zext" and "zba" in extensions):
        return cycles.alu
    if family == "funnel" and args[0] is args[1] and "zbb" in extensions:
        return cycles.alu
    if family == "funnel" and not isinstance(args[2], int):
        return 4 * cycles.alu
    if family == "sext":
        # A register holds a 32-bit word with its sign extended.
        return cycles.alu * (isinstance(args[0], ir.Node) and args[0].type == ir.I64)
    return _EXPANSIONS.get(op, _EXPANSIONS.get(family, 1)) * cycles.alu


def _product_cycles(op: str, args: Sequence[object], prices: Prices) -> float:
    (word_bits, extensions), cycles = Variant.parse(prices.isa), prices.cycles
    family, width = OPERATIONS[op].family, OPERATIONS[op].width
    if "m" not in extensions:
        if family == "mul" and isinstance(factor := args[1], int):
            # A shift, and an addition or subtraction, at each end of a run of ones.
            return 2 * (factor ^ factor << 1).bit_count() * cycles.alu
        bits = width if family == "mul" else 4 * width
        return bits * (_INSTRUCTIONS_PER_BIT * cycles.alu + cycles.taken_branch)
    if family == "mul":
        return cycles.multiply
    if width < word_bits:
        # A full product of the extended operands, and a shift.
        return cycles.multiply + (3 if family == "mulhu" else 1) * cycles.alu
    return cycles.multiply_high or cycles.multiply


def condition_cycles(op: str, args: Sequence[object], prices: Prices) -> float:
    """A branch makes its own comparison, and a select is a branch."""
    return 0


def absorbs_not(producer: str | None, users: Sequence[str | None], prices: Prices) -> bool:
    inverts_an_operand = all(user in ("and", "or", "and64", "or64") for user in users)
    return inverts_an_operand and "zbb" in Variant.parse(prices.isa).extensions


def constant_cycles(op: str, place: int, value: int, prices: Prices) -> int:
    """The cost of putting a constant operand in a register; 0 if it needs none."""
    family, width = OPERATIONS[op].family, OPERATIONS[op].width
    number = signed(value, width)
    is_small = -2048 <= number < 2048
    if value == 0 or (family, place) in _FIELDS:
        return 0
    if is_small and place == 1 and family in _WITH_IMMEDIATE:
        return 0
    changed_bits = {"and": ~number, "or": number, "xor": number}.get(family, 0) % 2**width
    if changed_bits.bit_count() == 1 and "zbs" in Variant.parse(prices.isa).extensions:
        return 0
    if number != signed(value):
        # A low mask is two shifts in place of the `and`. Most others are loaded from memory.
        is_low_mask = family == "and" and (value + 1).bit_count() == 1
        return prices.cycles.alu * (1 if is_low_mask else 3)
    return prices.cycles.alu * (1 if is_small or value & 0xFFF == 0 else 2)
