"""Equalities that follow from the algebra of single bits, such as those of carry-less products.

Each bit is an XOR of ANDs of other bits. A solver is slow to see that a long XOR is reordered.
"""

from collections.abc import Sequence
from functools import reduce
from operator import xor

from autoise.proof.primitives import Bits, cone

_Parity = frozenset[frozenset[int]]
"""Its ANDs, each as the numbers of its bits."""

_ZERO, _ONE = _Parity(), _Parity([frozenset()])
# Of ANDs: in the product of two bits, and in all that is worked out.
_MAX_PRODUCT, _WORK = 64, 500_000
_MAX_SPARSE = 256
"""The ANDs of a product of two words."""


def have_equal_parities(first: Bits, second: Bits, mask: int) -> bool:
    """In the bits of the mask."""
    bits, work = dict[Bits, list[_Parity]](), _WORK
    for term in cone([first, second]):
        own = _bits_of(term, [bits[arg] for arg in term.args]) or _unknown_bits(term)
        bits[term], work = own, work - sum(map(len, own))
        if work < 0:
            return False
    return all(bits[first][at] == bits[second][at] for at in range(first.width) if mask >> at & 1)


def _unknown_bits(term: Bits) -> list[_Parity]:
    sign = term.width - 1 - term.copies
    return [
        _Parity([frozenset([term.number << 16 | min(at, sign)])] * (term.ones >> at & 1))
        for at in range(term.width)
    ]


def _bits_of(term: Bits, args: Sequence[list[_Parity]]) -> list[_Parity] | None:
    """From the lowest on. None if it is no logic, or too much."""
    width, constant = term.width, term.args[-1].value if term.args else None
    match term.op, args:
        case "constant", []:
            return [_ONE if term.detail >> at & 1 else _ZERO for at in range(width)]
        case "trunc" | "zext" | "sext", [a]:
            return (a + [a[-1] if term.op == "sext" else _ZERO] * width)[:width]
        case "shl", [a, _] if constant is not None:
            return ([_ZERO] * min(constant, width) + a)[:width]
        case "lshr" | "ashr", [a, _] if constant is not None:
            return (a[constant:] + [a[-1] if term.op == "ashr" else _ZERO] * width)[:width]
        case "xor", [a, b]:
            return _xor(a, b)
        case "and", [a, b]:
            return _and(a, b)
        case "or", [a, b] if both := _and(a, b):
            return _xor(_xor(a, b), both)
        case "select", [test, a, b] if change := _and(test * width, _xor(a, b)):
            return _xor(b, change)
        case "sub", [a, b] if not any(a) and not any(b[1:]):
            return b[:1] * width
        case "add", [a, b] if set(b) == {_ONE} and not any(a[1:]):
            return [a[0] ^ _ONE] * width
        case "mul", [a, b] if not any(a[1:]) or not any(b[1:]):
            return _and(a[:1] * width, b) if any(b[1:]) else _and(a, b[:1] * width)
        case "mul", [a, b] if sum(map(bool, a)) * sum(map(bool, b)) <= _MAX_SPARSE:
            return _sparse_product(a, b, _unknown_bits(term))
        case "eq", [a, b] if len(differing := set(_xor(a, b)) - {_ZERO}) == 1:
            return [differing.pop() ^ _ONE]
        case "slt", [a, b] if not any(b):
            return a[-1:]
    return None


def _sparse_product(
    first: list[_Parity], second: list[_Parity], unknown: list[_Parity]
) -> list[_Parity]:
    """A column that no carry can reach is the XOR of its ANDs, as in a carry-less product."""
    bits, carry = list(unknown), 0
    for at in range(len(first)):
        pairs = [(a, second[at - low]) for low, a in enumerate(first[: at + 1]) if a]
        pairs = [(a, b) for a, b in pairs if b]
        if not carry and (ands := _and([a for a, _ in pairs], [b for _, b in pairs])):
            bits[at] = reduce(xor, ands)
        carry = (carry + len(pairs)) // 2
    return bits


def _xor(first: list[_Parity], second: list[_Parity]) -> list[_Parity]:
    return [a ^ b if a and b else a or b for a, b in zip(first, second, strict=True)]


def _and(first: list[_Parity], second: list[_Parity]) -> list[_Parity] | None:
    products = []
    for a, b in zip(first, second, strict=True):
        if not a or not b or _ONE in (a, b):
            products.append(b if a == _ONE or not b else a)
        elif len(a) * len(b) > _MAX_PRODUCT:
            return None
        else:
            total: set[frozenset[int]] = set()
            for left in a:
                for right in b:
                    total ^= {left | right}
            products.append(frozenset(total))
    return products
