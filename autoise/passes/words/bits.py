"""What is known about a word's bits, and which of them anything needs."""

from collections.abc import Sequence

from autoise import _native
from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, WORD_MASK
from autoise.passes.words.words import Effect, Value, Word, low_bits, ones, sign_copies


def possible_ones(op: str, args: Sequence[Word]) -> int:
    masks = [ones(arg) for arg in args]
    if OPERATIONS[op].shift_operand and isinstance(args[-1], int):
        return _native.apply(op, masks)
    match op:
        case "and" | "or" | "bswap" | "bitreverse":
            return _native.apply(op, masks)
        case "xor":
            return masks[0] | masks[1]
        case "select":
            return masks[1] | masks[2]
        case "add":
            return low_bits((masks[0] + masks[1]).bit_length())
        case "mul":
            return low_bits((masks[0] * masks[1]).bit_length())
        case "mulhu":
            return low_bits((masks[0] * masks[1] >> 32).bit_length())
        case "lshr":
            return low_bits(masks[0].bit_length())
        case "umin":
            return low_bits(min(masks).bit_length())
        case "umax" | "smin" | "smax":
            return masks[0] | masks[1]
        case "popcount" | "clz" | "ctz":
            return 63
    return 1 if op in OPPOSITE_COMPARISON else WORD_MASK


def known_sign_copies(op: str, args: Sequence[Word]) -> int:
    match op, args:
        case "ashr", [value, int(amount)]:
            return min(31, sign_copies(value) + amount)
        case "sub", [0, value] if ones(value) == 1:
            return 31
        case "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax", _:
            return min(map(sign_copies, args))
        case "select", _:
            return min(map(sign_copies, args[1:]))
        case "add" | "sub" | "abs", _:
            return max(0, min(map(sign_copies, args)) - 1)
        case "mul", _:
            return max(0, sum(map(sign_copies, args)) - 32)
    return 0


def drop_idle_masks(values: list[Value]) -> list[Value]:
    """Bypasses each mask that clears only bits that nothing needs. Returns the values still used.

    Lowering masks every narrow result, and most of those masks go here.
    """
    wanted = wanted_bits(values)

    def unmasked(word: Word) -> Word:
        while isinstance(word, Value) and word.op == "and":
            value, mask = word.args
            if not isinstance(mask, int) or wanted.get(word, 0) & ~mask:
                break
            word = value
        return word

    for value in wanted:
        value.args = [unmasked(arg) for arg in value.args]
    used = wanted_bits(values)
    return [value for value in values if value in used]


def wanted_bits(values: Sequence[Value]) -> dict[Value, int]:
    """For each value that is used, the bits that have an effect."""
    # Other kept IR may have lost its users, as an address does when its load becomes a lookup.
    pending = [value for value in values if value.original and value.effect is not Effect.NONE]
    wanted = dict.fromkeys(pending, WORD_MASK)
    while pending:
        value = pending.pop()
        for place, operand in enumerate(value.args):
            if isinstance(operand, int):
                continue
            bits = bits_read(value, place, wanted[value])
            if operand not in wanted or bits & ~wanted[operand]:
                wanted[operand] = wanted.get(operand, 0) | bits
                pending.append(operand)
    return wanted


def bits_read(value: Value, place: int, wanted: int) -> int:
    """Those of one argument on which the `wanted` bits of `value` depend."""
    match value.op, value.args:
        case None, _:
            return wanted if value.effect is Effect.PHI and not value.original else value.reads
        case "and", [_, int(mask)]:
            return wanted & mask
        case "and" | "or" | "xor", _:
            return wanted
        case "add" | "sub" | "mul", _:
            return low_bits(wanted.bit_length())
        case "shl", [_, int(amount)]:
            return wanted >> amount
        case "lshr", [_, int(amount)]:
            return wanted << amount & WORD_MASK
        case "ashr", [_, int(amount)]:
            return wanted << amount & WORD_MASK | bool(wanted >> 32 - amount) << 31
        case "funnel", [_, _, int(amount)]:
            return wanted << 32 - amount & WORD_MASK if place else wanted >> amount
        case "shl", _ if place == 0:
            return low_bits(wanted.bit_length())
        case "select", _ if place:
            return wanted
        case "bswap" | "bitreverse", _:
            return _native.apply(value.op, [wanted])
    return WORD_MASK
