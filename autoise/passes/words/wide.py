"""LLVM's operations on integers that fill two words."""

from collections.abc import Sequence
from typing import NamedTuple

from autoise.ir import Word
from autoise.passes.words import narrow
from autoise.passes.words.builder import Builder


class Pair(NamedTuple):
    """The two words of one value."""

    low: Word
    high: Word


def lower(make: Builder, op: str, args: Sequence[Pair]) -> Pair | None:
    """The result is None if there is no lowering."""
    match op, args:
        case "and" | "or" | "xor", [a, b]:
            return Pair(make(op, a.low, b.low), make(op, a.high, b.high))
        case "add", [a, b]:
            return _add(make, a, b)
        case "sub", [a, b]:
            return _subtract(make, a, b)
        case "mul", [a, b]:
            return _multiply(make, a, b)
        case "shl" | "lshr" | "ashr", [a, Pair(int(amount), _)]:
            return _shift(make, op, a, amount % (2 * make.width))
        case "shl" | "lshr" | "ashr", [a, amount]:
            return _shift_by_variable(make, op, a, amount.low)
        case "fshl" | "fshr", [a, b, Pair(int(amount), _)] if amount % (2 * make.width):
            left = (amount if op == "fshl" else -amount) % (2 * make.width)
            words = [a.high, a.low, b.high, b.low][left // make.width :]
            return Pair(make("funnel", *words[1:3], left), make("funnel", *words[:2], left))
        case "fshl" | "fshr", [a, b, amount]:
            return _funnel_by_variable(make, op == "fshl", a, b, amount.low)
        case "umin" | "smin", [a, b]:
            return select(make, compare(make, f"{op[0]}lt", a, b), a, b)
        case "umax" | "smax", [a, b]:
            return select(make, compare(make, f"{op[0]}lt", a, b), b, a)
        case "abs", [a]:
            sign = make("ashr", a.high, make.top)
            flipped = Pair(make("xor", a.low, sign), make("xor", a.high, sign))
            return _subtract(make, flipped, Pair(sign, sign))
        case "bswap" | "bitreverse", [a]:
            return Pair(make(op, a.high), make(op, a.low))
        case "ctpop", [a]:
            return Pair(make("add", make("popcount", a.low), make("popcount", a.high)), 0)
        case "ctlz", [a]:
            return _count_zeros(make, "clz", a.high, a.low)
        case "cttz", [a]:
            return _count_zeros(make, "ctz", a.low, a.high)
    return None


def select(make: Builder, condition: Word, a: Pair, b: Pair) -> Pair:
    return Pair(make("select", condition, a.low, b.low), make("select", condition, a.high, b.high))


def compare(make: Builder, predicate: str, a: Pair, b: Pair) -> Word:
    if predicate in narrow.SWAPPED:
        predicate, a, b = narrow.SWAPPED[predicate], b, a
    if predicate in ("eq", "ne"):
        differences = make("or", make("xor", a.low, b.low), make("xor", a.high, b.high))
        return make(predicate, differences, 0)
    if b.low == 0 or a.low == make.all_ones:
        # The low words can never make `a` the smaller.
        return make(predicate, a.high, b.high)
    by_low = make(f"u{predicate[1:]}", a.low, b.low)
    return make("select", make("eq", a.high, b.high), by_low, make(predicate, a.high, b.high))


def _add(make: Builder, a: Pair, b: Pair) -> Pair:
    low = make("add", a.low, b.low)
    addend = b.low if isinstance(a.low, int) else a.low
    carry = make("ult", low, addend) if make.ones(a.low) + make.ones(b.low) > make.all_ones else 0
    return Pair(low, make("add", make("add", a.high, b.high), carry))


def _subtract(make: Builder, a: Pair, b: Pair) -> Pair:
    borrow = make("ult", a.low, b.low)
    return Pair(make("sub", a.low, b.low), make("sub", make("sub", a.high, b.high), borrow))


def _multiply(make: Builder, a: Pair, b: Pair) -> Pair:
    low = make("mul", a.low, b.low)
    if (a.high != 0 or b.high != 0) and _is_signed_word(make, a) and _is_signed_word(make, b):
        fits_a_word = make.sign_copies(a.low) + make.sign_copies(b.low) >= make.width
        return Pair(
            low, make("ashr", low, make.top) if fits_a_word else make("mulhs", a.low, b.low)
        )
    high = make("add", make("mulhu", a.low, b.low), make("mul", a.low, b.high))
    return Pair(low, make("add", high, make("mul", a.high, b.low)))


def _is_signed_word(make: Builder, pair: Pair) -> bool:
    """Whether the high word only repeats the low word's sign."""
    if pair.high == 0:
        return not make.ones(pair.low) >> make.top
    if pair.high == make.all_ones:
        return isinstance(pair.low, int) and pair.low >> make.top == 1
    shifted = make.args_of(pair.low, "ashr") or [pair.low]
    return make.args_of(pair.high, "ashr") in ([pair.low, make.top], [shifted[0], make.top])


def _shift(make: Builder, op: str, a: Pair, amount: int) -> Pair:
    if amount == 0:
        return a
    if op == "shl":
        low = make(op, a.low, amount)
        return (
            Pair(0, low)
            if amount >= make.width
            else Pair(low, make("funnel", a.high, a.low, amount))
        )
    high = make(op, a.high, amount)
    if amount >= make.width:
        return Pair(high, _fill(make, op, a))
    return Pair(make("funnel", a.high, a.low, make.width - amount), high)


def _shift_by_variable(make: Builder, op: str, a: Pair, amount: Word) -> Pair:
    """Word shifts wrap their amount, so both outcomes share them."""
    rest = make("xor", amount, make.all_ones)
    if op == "shl":
        spilled = make("lshr", make("lshr", a.low, 1), rest)
        near = Pair(make(op, a.low, amount), make("or", make(op, a.high, amount), spilled))
        far = Pair(0, near.low)
    else:
        spilled = make("shl", make("shl", a.high, 1), rest)
        near = Pair(make("or", make("lshr", a.low, amount), spilled), make(op, a.high, amount))
        far = Pair(near.high, _fill(make, op, a))
    return select(make, make("ne", make("and", amount, make.width), 0), far, near)


def _funnel_by_variable(make: Builder, left: bool, a: Pair, b: Pair, amount: Word) -> Pair:
    """One bit of the amount picks three of the four words, and the rest shifts within them."""
    words = [a.high, a.low, b.high, b.low]
    is_far = make("ne", make("and", amount, make.width), 0)
    far, near = (words[1:], words[:3]) if left else (words[:3], words[1:])
    top, middle, bottom = (make("select", is_far, *arms) for arms in zip(far, near, strict=True))
    low = narrow.funnel(make, left, make.width, middle, bottom, amount)
    return Pair(low, narrow.funnel(make, left, make.width, top, middle, amount))


def _fill(make: Builder, op: str, a: Pair) -> Word:
    return make("ashr", a.high, make.top) if op == "ashr" else 0


def _count_zeros(make: Builder, op: str, first: Word, second: Word) -> Pair:
    beyond = make("add", make(op, second), make.width)
    return Pair(make("select", make("ne", first, 0), make(op, first), beyond), 0)
