"""One question for the solver, on a part of the terms. All parts of one shape ask the same one."""

from collections.abc import Container, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from autoise.proof.integers import merged
from autoise.proof.parities import have_equal_parities
from autoise.proof.primitives import Bits
from autoise.proof.products import HARD, with_unknown_products
from autoise.proof.solver import Answer, solve
from autoise.proof.sums import with_sums_in_order
from autoise.proof.terms import TermBuilder

Row = tuple[str, int, Any, tuple[int, ...]]
"""A term's operation, width and detail, and the rows of its arguments."""

_ALGEBRA_WORK = 200_000
_MAX_STRIDE = 64


class Query(NamedTuple):
    """Whether two terms can differ in the bits of `mask` while a third is 1."""

    rows: tuple[Row, ...]
    """A `cut` stands for any value with the ones and the sign copies in its detail."""
    roots: tuple[int, ...]
    mask: int

    @property
    def has_products(self) -> bool:
        return any(row[0] in HARD for row in self.rows)


def query_of(roots: Sequence[Bits], mask: int, opened: Container[Bits]) -> tuple[Query, list[Bits]]:
    """With a cut at each term that is not opened; and the terms at those cuts."""
    numbers, rows, cuts = dict[Bits, int](), list[Row](), list[Bits]()
    pending = list(roots)
    while pending:
        term = pending[-1]
        is_open = term.op == "constant" or (bool(term.args) and term in opened)
        if term not in numbers:
            if is_open and (waiting := [arg for arg in term.args if arg not in numbers]):
                pending += waiting
                continue
            numbers[term] = len(rows)
            if is_open:
                rows.append((term.op, term.width, term.detail, (*map(numbers.get, term.args),)))  # type: ignore[arg-type]
            else:
                rows.append(("cut", term.width, (term.ones, term.copies), ()))
                cuts.append(term)
        pending.pop()
    return Query(tuple(rows), tuple(numbers[root] for root in roots), mask), cuts


@lru_cache(maxsize=4096)
def answer(query: Query, work: int, hides_products: bool) -> Answer:
    """Its values are those of the cuts."""
    make, terms, cuts = TermBuilder(), list[Bits](), list[Bits]()
    for op, width, detail, places in query.rows:
        args = [terms[place] for place in places]
        if op == "cut":
            cuts.append(make.within(make.unknown(f"cut {len(cuts)}", width), *detail))
            terms.append(cuts[-1])
        elif op == "constant":
            terms.append(make.constant(width, detail))
        elif op == "unknown":
            terms.append(make.unknown(detail, width, *args))
        else:
            terms.append(make.primitive(op, width, args, detail))
    first, second, given = (terms[root] for root in query.roots)
    if have_equal_parities(first, second, query.mask):
        return Answer("never")
    differs = make("ne", *(make("and", side, query.mask) for side in (first, second)))
    if merged(make, [differs], _ALGEBRA_WORK)[0].value == 0:
        return Answer("never")
    condition = make("and", given, differs)
    if has_addresses := any(op == "unknown" for op, *_ in query.rows):
        condition = with_sums_in_order(make, condition)
    if hides_products:
        condition = with_unknown_products(make, condition, _MAX_STRIDE * has_addresses)
    return Answer("never") if condition.value == 0 else solve(condition, work, cuts)
