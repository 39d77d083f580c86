"""Takes products and quotients as unknowns, of which only a few theorems are known.

A solver cannot compare two multipliers bit by bit. What it proves in this way holds for the real
ones, but a counterexample need not.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from autoise.ir.operations import mask_of, signed
from autoise.proof.primitives import Bits, cone
from autoise.proof.terms import TermBuilder

HARD = ("mul", "udiv", "sdiv")
_MAX_PAIRS = 66


class _Hidden(NamedTuple):
    """An unknown, and the operation that it stands for."""

    result: Bits
    op: str
    first: Bits
    second: Bits


def with_unknown_products(make: TermBuilder, condition: Bits, small: int = 0) -> Bits:
    """A condition that can be 1 if the given one can. Factors up to `small` stay real."""
    hidden: dict[Bits, _Hidden] = {}

    def hiding(term: Bits) -> Bits:
        factor = term.args[1].value if term.op == "mul" else None
        is_small = factor is not None and abs(signed(factor, term.width)) <= small
        if term.op in HARD and term not in hidden and not is_small:
            unknown = make.unknown(f"product {len(hidden)}", term.width)
            hidden[term] = _Hidden(
                make.within(unknown, term.ones, term.copies), term.op, *term.args
            )
        return hidden[term].result if term in hidden else term

    made: dict[Bits, Bits] = {}
    for term in cone([condition]):
        made[term] = hiding(make.like(term, [made[arg] for arg in term.args]))
    facts = [made[condition]]
    for whole, op, a, b in list(hidden.values()):
        if op == "mul" and whole.width in (64, 128):
            half = whole.width // 2
            (a0, a1), (b0, b1) = ([make.part(x, low, half) for low in (0, half)] for x in (a, b))
            low = hiding(make("mul", *(make.resized(x, whole.width) for x in (a0, b0))))
            high = make("add", make.part(low, half, half), hiding(make("mul", a0, b1)))
            high = make("add", high, hiding(make("mul", a1, b0)))
            facts.append(make("eq", whole, make.joined([make.resized(low, half), high])))
    return make.every([*facts, *_theorems(make, list(hidden.values()))])


def _theorems(make: TermBuilder, hidden: list[_Hidden]) -> Iterator[Bits]:
    products = [own for own in hidden if own.op == "mul"]
    for result, _, *factors in products:
        for (a, b), small in itertools.product((factors, factors[::-1]), (0, 1)):
            yield make.implies(make("eq", a, small), make("eq", result, make("mul", b, small)))
    pairs = [pair for pair in itertools.combinations(products, 2) if _may_be_related(*pair)]
    for one, other in pairs if len(pairs) <= _MAX_PAIRS else ():
        yield _low_bits_agree(make, one, other)
        yield _low_bits_agree(make, one, other._replace(first=other.second, second=other.first))
    for quotient in (own for own in hidden if own.op != "mul"):
        for product in products:
            yield from _by_reciprocal(make, quotient, product)


def _may_be_related(one: _Hidden, other: _Hidden) -> bool:
    first, second = one.second.value, other.second.value
    width = min(8, one.result.width, other.result.width)
    return first is None or second is None or not (first ^ second) & mask_of(width)


def _low_bits_agree(make: TermBuilder, one: _Hidden, other: _Hidden) -> Bits:
    """Two products agree in as many low bits as their factors do."""
    width = min(one.result.width, other.result.width)

    def difference(a: Bits, b: Bits) -> Bits:
        return make("xor", make.resized(a, width), make.resized(b, width))

    differing = make("or", difference(one.first, other.first), difference(one.second, other.second))
    agreeing = make("and", make("sub", differing, 1), make("not", differing))
    return make("eq", make("and", difference(one.result, other.result), agreeing), 0)


def _by_reciprocal(make: TermBuilder, quotient: _Hidden, product: _Hidden) -> Iterator[Bits]:
    """A division by a constant, as a product with its reciprocal.

    If m * d = 2^s + e with e > 0, then x * m / 2^s = x / d + x * e / (d * 2^s). While |x| * e < 2^s
    the last term is under 1 / d in size, and has the sign of x. So rounding down gives the
    quotient, or 1 less if x is negative; and then it does so at |x| * e = 2^s too. The product may
    have a factor that is 2^width less than m.
    """
    (result, op, x, divisor), width = quotient, quotient.result.width
    d, factor, is_signed = divisor.value, product.second.value, op == "sdiv"
    if not d or factor is None or product.result.width != 2 * width or d >> width - is_signed:
        return
    wide = 2 * width + 2
    own = make.resized(x, wide, is_signed)
    is_of_x = make("eq", product.first, make.resized(x, 2 * width, is_signed))
    given = factor - (factor >> 2 * width - 1 << 2 * width)
    fits = (
        -(1 << width - 1) <= given < 1 << width - 1 if is_signed else 0 <= given <= mask_of(width)
    )
    for m in (given, given + (1 << width)) if fits else ():
        shift = (m * d).bit_length() - 1
        if m <= 0 or not (error := m * d - (1 << shift)):
            continue
        total = make.resized(product.result, wide, is_signed)
        total = make("add", total, make("shl", own, width)) if m != given else total
        if not is_signed or m < 1 << width:
            # Software adds these parts in one word, which they must be known to fit.
            part = total if is_signed else make.resized(product.result, wide)
            bound = make("shl", own, width)
            is_between = [make("sle", make("smin", bound, 0), part)]
            is_between.append(make("sle", part, make("smax", bound, 0)))
            yield make.implies(is_of_x, make.every(is_between))
        rounded = make.resized(make("ashr", total, shift), width)
        rounded = make("add", rounded, make.part(own, wide - 1, width))
        least, most = (min(((1 << shift) - less) // error, 1 << width) for less in (0, 1))
        is_small = [make("sge", own, -least), make("sle", own, most)]
        yield make.implies(make.every([is_of_x, *is_small]), make("eq", result, rounded))
