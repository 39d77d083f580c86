"""LLVM's integer operations that fit one word. A narrow value is always held zero-extended."""

from collections.abc import Callable, Sequence

from autoise.ir import Word
from autoise.ir.operations import mask_of
from autoise.passes.words.builder import Builder

# LLVM's other predicates, as ours with the operands swapped.
SWAPPED = {"ugt": "ult", "ule": "uge", "sgt": "slt", "sle": "sge"}


def lower(
    make: Builder, op: str, width: int, args: Sequence[Word], signed: Callable[[int], Word]
) -> Word | None:
    """`signed` gives an argument sign-extended. The result is None if there is no lowering."""
    result = _unmasked(make, op, width, args, signed)
    return None if result is None else make.truncate(result, width)


def compare(make: Builder, predicate: str, first: Word, second: Word) -> Word:
    if predicate in SWAPPED:
        return make(SWAPPED[predicate], second, first)
    return make(predicate, first, second)


def _unmasked(
    make: Builder, op: str, width: int, args: Sequence[Word], signed: Callable[[int], Word]
) -> Word | None:
    spare = make.width - width
    match op, args:
        case "add" | "sub" | "mul" | "and" | "or" | "xor" | "shl" | "lshr" | "umin" | "umax", _:
            return make(op, *args)
        case "ashr", [_, amount]:
            return make(op, signed(0), amount)
        case "smin" | "smax", _:
            return make(op, signed(0), signed(1))
        case "abs", _:
            return make(op, signed(0))
        case "ctpop", [value]:
            return make("popcount", value)
        case "ctlz", [value]:
            return make("sub", make("clz", value), spare)
        case "cttz", [value]:
            return make("ctz", make("or", value, 1 << width & make.all_ones))
        case "bswap", [value] if width == 16:
            return make("or", make("shl", value, 8), make("lshr", value, 8))
        case "bswap" | "bitreverse", [value]:
            return make("lshr", make(op, value), spare)
        case "fshl" | "fshr", [high, low, amount] if width.bit_count() == 1:
            return funnel(make, op == "fshl", width, high, low, amount)
        case "usub.sat", [first, second]:
            # With a mask, as LLVM does it: `umax` would add a branch.
            keep = make("add", make("ult", first, second), make.all_ones)
            return make("and", make("sub", first, second), keep)
        case "uadd.sat", [first, second]:
            total = make("add", first, second)
            if spare:
                return make("umin", total, mask_of(width))
            return make("or", total, make.mask(make("ult", total, first)))
        case "sadd.sat" | "ssub.sat", _:
            return _saturate(make, op[1:4], width, signed(0), signed(1))
        case "udiv" | "urem", [value, int(divisor)] if divisor:
            return _divide(make, op, value, divisor, _unsigned_quotient(make, value, divisor))
        case "sdiv" | "srem", [_, int(divisor)] if 1 < divisor < 1 << (width - 1):
            return _divide(make, op, signed(0), divisor, _signed_quotient(make, signed(0), divisor))
    return None


def funnel(make: Builder, left: bool, width: int, high: Word, low: Word, amount: Word) -> Word:
    if width < make.width:
        both = make("or", make("shl", high, width), low)
        amount = make("and", amount, width - 1)
        if isinstance(amount, int):
            down = width - amount if left else amount
            return make("or", make("shl", high, width - down), make("lshr", low, down))
        moved = make("shl", both, amount) if left else both
        return make("lshr", moved, width if left else amount)
    if left:
        return make("funnel", high, low, amount)
    if high is low or (isinstance(amount, int) and amount % make.width):
        return make("funnel", high, low, make("sub", 0, amount))
    upper = make("shl", make("shl", high, 1), make("xor", amount, make.all_ones))
    return make("or", upper, make("lshr", low, amount))


def _saturate(make: Builder, op: str, width: int, first: Word, second: Word) -> Word:
    result = make(op, first, second)
    if width < make.width:
        largest = mask_of(width - 1)
        return make("smax", make("smin", result, largest), largest ^ make.all_ones)
    falls = make("slt", second, 0) if op == "add" else make("slt", 0, second)
    overflows = make("xor", make("slt", result, first), falls)
    return make(
        "select", overflows, make("xor", make("ashr", result, make.top), 1 << make.top), result
    )


def _divide(make: Builder, op: str, value: Word, divisor: int, quotient: Word) -> Word:
    return quotient if op.endswith("div") else make("sub", value, make("mul", quotient, divisor))


def _reciprocal(divisor: int, largest: int, width: int) -> tuple[int, int]:
    """The smallest `shift`, and a factor, with n * factor >> width + shift == n // divisor.

    The factor is rounded up; that is harmless while its error times n stays below one unit.
    """
    shift = 0
    while (-(1 << width + shift) % divisor) * largest >= 1 << width + shift:
        shift += 1
    return -(-(1 << width + shift) // divisor), shift


def _unsigned_quotient(make: Builder, value: Word, divisor: int) -> Word:
    if divisor.bit_count() == 1:
        return make("lshr", value, divisor.bit_length() - 1)
    if divisor >= 1 << make.top:
        return make("uge", value, divisor)
    factor, shift = _reciprocal(divisor, make.ones(value), make.width)
    high = make("mulhu", value, factor & make.all_ones)
    if factor <= make.all_ones:
        return make("lshr", high, shift)
    # The factor's extra bit adds the value itself; halving first keeps the sum in a word.
    return make("lshr", make("add", make("lshr", make("sub", value, high), 1), high), shift - 1)


def _signed_quotient(make: Builder, value: Word, divisor: int) -> Word:
    if divisor.bit_count() == 1:
        shift = divisor.bit_length() - 1
        bias = make(
            "lshr", make("ashr", value, make.top) if shift > 1 else value, make.width - shift
        )
        return make("ashr", make("add", value, bias), shift)
    factor, shift = _reciprocal(divisor, 1 << make.top - make.sign_copies(value), make.width)
    high = make("mulhs", value, factor)
    if factor >= 1 << make.top:
        high = make("add", high, value)
    return make("add", make("ashr", high, shift), make("lshr", value, make.top))
