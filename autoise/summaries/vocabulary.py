"""The meaning, as a term, of each word that a summary has beyond the operation table's."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from autoise.ir.operations import at_width, mask_of
from autoise.proof.datapaths import word_of
from autoise.proof.primitives import Bits
from autoise.proof.terms import TermBuilder


class Lane(NamedTuple):
    """A way to cut a word into equal fields, and to extend one."""

    bits: int
    is_signed: bool = False


class WideFactor(NamedTuple):
    """A whole number that is held in some words, the highest first."""

    words: tuple[Any, ...]
    is_signed: bool = False


class Product(NamedTuple):
    """A term of a wide sum, which is worked out on whole numbers."""

    sign: int
    factors: tuple[WideFactor, ...]


class Limb(NamedTuple):
    """One word of a wide sum, from 0 for the lowest. The sum's words are places among operands."""

    place: int
    products: tuple[Product, ...]


def meaning(make: TermBuilder, op: str, args: Sequence[Bits], detail: Any) -> Bits:
    width = args[0].width
    match op, args:
        case "lookup", [index]:
            return make.lookup(detail[1] or (0,), index, width)
        case "lane", [word, index]:
            field = make.resized(make("lshr", word, make("mul", index, detail.bits)), detail.bits)
            return make.resized(field, width, detail.is_signed)
        case "sext", [word, bits]:
            return make.resized(make.resized(word, bits.detail), width, True)
        case "rotl32", [word, amount]:
            return make.resized(word_of(make, "funnel", [word, word, amount]), width)
        case "clamp", [word, least, most]:
            return make("smin", make("smax", word, least), most)
        case "addsat" | "subsat", [a, b]:
            return _saturated(make, op.removesuffix("sat"), a, b)
        case "clmul" | "clmulh" | "clmulr", [a, b]:
            return _carryless(make, a, b, {"clmul": 0, "clmulh": width, "clmulr": width - 1}[op])
        case "pext" | "pdep", [word, mask]:
            moves = enumerate(at for at in range(width) if mask.detail >> at & 1)
            pairs = (move if op == "pdep" else move[::-1] for move in moves)
            moved = [make("shl", make("and", make("lshr", word, at), 1), to) for at, to in pairs]
            return combined(make, "or", moved)
        case "limb", _:
            return _limb(make, detail, args)
    return word_of(make, at_width(op, width), args)


def combined(make: TermBuilder, op: str, terms: Sequence[Bits]) -> Bits:
    return reduce(lambda first, second: make(op, first, second), terms)


def _saturated(make: TermBuilder, op: str, a: Bits, b: Bits) -> Bits:
    wrapped = make(op, a, b)
    overflows = make("xor", make("slt", wrapped, a), make("slt" if op == "add" else "sgt", b, 0))
    limit = make("xor", make("ashr", a, a.width - 1), mask_of(a.width - 1))
    return make("select", overflows, limit, wrapped)


def _carryless(make: TermBuilder, a: Bits, b: Bits, low: int) -> Bits:
    """A word of the product, from its bit `low` up."""
    if b.op == "constant":
        a, b = b, a
    top, rows = a.width - 1, []
    for at in range(a.width):
        moved = make("shl", b, at - low) if at >= low else make("lshr", b, low - at)
        rows.append(make("and", make("ashr", make("shl", a, top - at), top), moved))
    return combined(make, "xor", rows)


def _limb(make: TermBuilder, limb: Limb, words: Sequence[Bits]) -> Bits:
    width = words[0].width
    total = make.constant(width * max(2, limb.place + 1), 0)
    for sign, factors in limb.products:
        wholes = [make.joined([words[at] for at in own.words[::-1]]) for own in factors]
        pairs = zip(wholes, factors, strict=True)
        sized = [make.resized(whole, total.width, own.is_signed) for whole, own in pairs]
        total = make("add" if sign > 0 else "sub", total, combined(make, "mul", sized))
    return make.part(total, width * limb.place, width)
