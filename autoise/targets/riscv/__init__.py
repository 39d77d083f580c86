"""All that is particular to RISC-V: flags, the cost of software, and the new encodings."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from autoise import ir
from autoise.errors import AutoiseError
from autoise.ir.operations import WORD_MASK
from autoise.model.core import Core
from autoise.model.encodings import CustomOpcode, RiscvEncoding
from autoise.model.prices import Prices
from autoise.targets.back_end import Scheduler, llvm_flags
from autoise.targets.convention import CallingConvention

NAME = "RISC-V"
ISAS: tuple[str, ...] = ("rv32im", "rv32im_zbb")
PROFILE_DEFAULTS: Mapping[str, object] = {}
CALLING_CONVENTION = CallingConvention(8, 2, aligns_register_pairs=False, home_words=0)
FLAG_ALIASES: Mapping[str, str] = {}
ELF_MACHINE = 243
TRIPLE = "riscv32-unknown-linux-musl"
BARE_TRIPLE = "riscv32-unknown-elf"
GCC_NAMES: tuple[str, ...] = (
    "riscv64-unknown-elf-gcc",
    "riscv32-unknown-elf-gcc",
    "riscv-none-elf-gcc",
)
CHOICES_OF_MACHINE = r"rv32|riscv32\b"
DATA_LAYOUT = "e-m:e-p:32:32-i64:64-n32-S128"
ABI = "ilp32"
CPU = "generic-rv32"
HEADERS: tuple[str, ...] = (
    "riscv32-linux-musl",
    "generic-musl",
    "riscv-linux-any",
    "any-linux-any",
)
LIBC_TARGET = "riscv32-linux-musl"
# musl needs atomics for its locks. Users' code is compiled without them.
LIBC_CPU = "generic_rv32+m+a-f-d-c-zca-zcd-zcf"
_REBUILD = (
    f"so compile and link with -march=rv32im -mabi=ilp32, or for `zig cc` with -mcpu={LIBC_CPU}"
)
_FLOATING_POINT_OPCODES = (0x07, 0x27, 0x43, 0x47, 0x4B, 0x4F, 0x53)
SELECT_IS_A_BRANCH = True
HAS_MULTIPLY_ADD = False

UNOPTIMISED = Scheduler(CPU, ("-O0",))
SCHEDULERS: tuple[Scheduler, ...] = (
    Scheduler("rocket-rv32"),
    Scheduler(CPU),
    Scheduler(CPU, llvm_flags("-enable-post-misched")),
)

PRELUDE: tuple[str, ...] = ()


def check_profile(core: Core) -> None:
    if core.multiplier:
        raise ValueError("`multiplier` is only for mips32")


def has_min_max(core: Core) -> bool:
    return has_zbb(core.isa)


def target_flags(isa: str) -> tuple[str, ...]:
    return (
        f"--target={TRIPLE}",
        f"-march={isa}",
        "-mabi=ilp32",
        "-fno-pic",
        "-fno-asynchronous-unwind-tables",
    )


def back_end_flags(module: ir.Module, scheduler: Scheduler) -> tuple[str, ...]:
    return (f"-mtune={scheduler.tuning}", *workarounds(module))


def workarounds(module: ir.Module) -> tuple[str, ...]:
    return llvm_flags("-disable-constant-hoisting") if _risks_a_wrong_product(module) else ()


def _risks_a_wrong_product(module: ir.Module) -> bool:
    """LLVM 22 miscompiles a multiplication by -4, -8, ... if that is half of a hoisted constant."""
    wide = [n for f in module.functions.values() for n in f.nodes if n.type == ir.I64]
    args = (arg for n in wide if n.op in ("mul", "add", "sub", "or", "xor") for arg in n.args)
    # Shorter constants fit an immediate, and are not hoisted.
    constants = {c for c in map(ir.constant_of, args) if c and 1000 <= c <= 2**64 - 1000}
    negated = (-(constant >> half) & WORD_MASK for constant in constants for half in (0, 32))
    is_risky = any(word > 2 and word.bit_count() == 1 for word in negated)
    return is_risky and any(node.op == "mul" for node in wide)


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
    return isa.endswith("_zbb")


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


def marker(number: int) -> str:
    """An instruction that does nothing but carry a number: a `lui` to x0."""
    return f"lui zero, {number}"


def marker_number(word: int) -> int | None:
    return word >> 12 if word & 0xFFF == 0x037 else None


_CUSTOM_OPCODES = (0x0B, 0x2B, 0x5B, 0x7B)
FUNCTIONS_PER_OPCODE = 1024
OPCODES: Mapping[str, range] = {
    name: range(number * FUNCTIONS_PER_OPCODE, (number + 1) * FUNCTIONS_PER_OPCODE)
    for number, name in enumerate(get_args(CustomOpcode))
}
_UNKNOWN_FORMAT = re.compile(r"\.(?:word|long|int|\d?byte|half|short)\b|\.insn(?!\s+r\b)")


class RTypeFields(NamedTuple):
    """The fixed fields of an R-type word."""

    opcode: int
    funct3: int
    funct7: int


def fields(function: int) -> RTypeFields:
    """A function number is the custom opcode's index, funct7 and funct3, from the top bit down."""
    opcode, function = divmod(function, FUNCTIONS_PER_OPCODE)
    if opcode >= len(_CUSTOM_OPCODES):
        raise AutoiseError(
            "the instructions do not fit what is left of RISC-V's custom opcodes; allow more "
            "--opcodes, reserve less, or use fewer instructions with immediates"
        )
    return RTypeFields(_CUSTOM_OPCODES[opcode], function & 7, function >> 3)


def encoding(function: int) -> RiscvEncoding:
    opcode, funct3, funct7 = fields(function)
    name = get_args(CustomOpcode)[_CUSTOM_OPCODES.index(opcode)]
    return RiscvEncoding(opcode=name, funct7=funct7, funct3=funct3)


def function_number(word: int) -> int:
    """Of a machine word in a custom opcode."""
    function = word >> 25 << 3 | word >> 12 & 7
    return _CUSTOM_OPCODES.index(word & 0x7F) * FUNCTIONS_PER_OPCODE + function


def why_illegal(word: int, elf_flags: int) -> str:
    opcode = word & 0x7F
    if opcode & 3 != 3:
        return why_misaligned(elf_flags)
    if opcode in _FLOATING_POINT_OPCODES:
        return f"it is a floating-point instruction, {_REBUILD}"
    if opcode in (0x13, 0x33):
        return f"--core rv32im-zbb has Zbb, but none has other extensions, {_REBUILD}"
    return ""


def why_misaligned(elf_flags: int) -> str:
    has_compressed_code = elf_flags & 1
    return f"the executable has compressed instructions, {_REBUILD}" * has_compressed_code


def functions_taken(word: int, assembly: str) -> Sequence[int]:
    """In any format but R, the bits that number a function may be an operand."""
    if word & 0x7F not in _CUSTOM_OPCODES:
        return ()
    function = function_number(word)
    if not _UNKNOWN_FORMAT.search(assembly):
        # Some cores, such as PicoRV32, do not decode funct3.
        return range(function & ~7, (function | 7) + 1)
    first = function - function % FUNCTIONS_PER_OPCODE
    return range(first, first + FUNCTIONS_PER_OPCODE)


def custom_word(function: int, destination: str | None, sources: Sequence[str]) -> str:
    """As assembly."""
    opcode, funct3, funct7 = fields(function)
    first, second, *_ = *sources, "zero", "zero"
    return f".insn r {opcode}, {funct3}, {funct7}, {destination or 'zero'}, {first}, {second}"
