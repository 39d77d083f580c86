"""Writes every sum in one order, with its constant last, so that addresses share their adders."""

from collections import Counter
from collections.abc import Sequence

from autoise.proof.primitives import Bits, cone
from autoise.proof.terms import TermBuilder

_Sum = Counter[Bits | None]
"""The factor of each term, and under None the constant."""


def with_sums_in_order(make: TermBuilder, root: Bits) -> Bits:
    made, sums = dict[Bits, Bits](), dict[Bits, _Sum]()
    for term in cone([root]):
        if (own := _sum_of(term, [sums[arg] for arg in term.args])) is None:
            made[term] = make.like(term, [made[arg] for arg in term.args])
            sums[term] = Counter({made[term]: 1})
            continue
        total = make.constant(term.width, 0)
        for part in sorted(filter(None, own), key=lambda part: part.number):
            total = make("add", total, make("mul", part, own[part]))
        made[term], sums[term] = make("add", total, own[None]), own
    return made[root]


def _sum_of(term: Bits, args: Sequence[_Sum]) -> _Sum | None:
    constant = term.args[-1].value if term.args else None
    match term.op:
        case "constant":
            return Counter({None: term.detail})
        case "add" | "sub":
            factors = [1, 1 if term.op == "add" else -1]
        case "or" if constant is not None and not term.args[0].ones & constant:
            factors = [1, 1]
        case "mul" | "shl" if constant is not None:
            factors = [constant if term.op == "mul" else 1 << min(constant, term.width), 0]
        case _:
            return None
    total = _Sum()
    for own, factor in zip(args, factors, strict=True):
        total.update({part: factor * times for part, times in own.items()})
    return total
