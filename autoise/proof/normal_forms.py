"""Equalities that follow from algebra. A solver that works on bits finds even these hard."""

from collections import Counter

from autoise.ir.operations import mask_of
from autoise.proof.primitives import Bits, cone

_MAX_MONOMIALS = 256

_Polynomial = dict[tuple[int, ...], int]
"""The factor of each product of terms, which go by their numbers."""


def have_one_normal_form(first: Bits, second: Bits, mask: int) -> bool:
    """Whether these bits agree, because the two are one polynomial or one XOR of other terms."""
    polynomials, parities = dict[Bits, _Polynomial](), dict[Bits, frozenset[int]]()
    width = mask.bit_length()
    for term in cone([first, second]):
        if term.width >= width:
            whole = _polynomial(term, [polynomials.get(arg) for arg in term.args])
            reduced = {key: factor & mask_of(width) for key, factor in whole.items()}
            polynomials[term] = {key: factor for key, factor in reduced.items() if factor}
        parities[term] = frozenset([term.number])
        if term.op == "xor" or _is_disjoint(term):
            parities[term] = parities[term.args[0]] ^ parities[term.args[1]]
    return polynomials[first] == polynomials[second] or parities[first] == parities[second]


def _is_disjoint(term: Bits) -> bool:
    return term.op == "or" and not term.args[0].ones & term.args[1].ones


def _polynomial(term: Bits, args: list[_Polynomial | None]) -> _Polynomial:
    """Modulo a power of two. An argument is None if it is too narrow for that."""
    constant = term.args[-1].value if term.args else None
    match "add" if _is_disjoint(term) else term.op, args:
        case "constant", _:
            return {(): term.detail}
        case "trunc" | "zext" | "sext", [dict(only)]:
            return only
        case "add", [dict(a), dict(b)]:
            return _sum(a, b, 1)
        case "sub", [dict(a), dict(b)]:
            return _sum(a, b, -1)
        case "xor", [dict(a), _] if constant == mask_of(term.width):
            return _sum({(): -1}, a, -1)
        case "shl", [dict(a), _] if constant is not None and constant < term.width:
            return _sum({}, a, 1 << constant)
        case "mul", [dict(a), dict(b)] if len(a) * len(b) <= _MAX_MONOMIALS:
            product = Counter[tuple[int, ...]]()
            for left, x in a.items():
                for right, y in b.items():
                    product[tuple(sorted(left + right))] += x * y
            if max(map(len, product), default=0) <= _MAX_MONOMIALS:
                return product
    return {(term.number,): 1}


def _sum(first: _Polynomial, second: _Polynomial, factor: int) -> _Polynomial:
    return first | {key: first.get(key, 0) + factor * own for key, own in second.items()}
