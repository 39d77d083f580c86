"""Proves two large terms equal by many small steps, as SAT sweeping does for circuits.

It goes through the new side from its inputs on. Where a term has the values of one on the original
side, and a query about just those two confirms it, the original's takes its place. The terms above
it then often become the original's without any query. Simulation only suggests; all that is taken
as proved was decided by a query.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from autoise import parallel
from autoise.ir.operations import mask_of
from autoise.proof.evaluation import CASES, Assignment, Simulation, Values
from autoise.proof.primitives import Bits, bits_read, cone
from autoise.proof.queries import Query, answer, query_of
from autoise.proof.solver import Answer
from autoise.proof.terms import TermBuilder

# In the solver's units: for one query, for all of a sweep's, and for its claims after that.
_QUERY_WORK, _SWEEP_WORK, _CLAIM_WORK = 100_000, 1_000_000, 400_000
# In terms: of a query, of the search for a way to its cuts, and of a query about a whole claim.
_MAX_WINDOW, _MAX_SEARCH, _MAX_WHOLE = 600, 400, 3000
_DEPTHS = (0, 1, 3, 7)
"""How many levels beyond the nearest cuts a query takes in."""
_CANDIDATES = 3
# Of the cases, those by which terms are looked up.
_SAMPLE = slice(2, CASES, 13)


class _View(NamedTuple):
    """Bits of an original term, in the way that a word could hold them."""

    term: Bits
    low: int = 0
    is_signed: bool = False


class Sweeper:
    """`originals` and `new` list whole cones, in order, and the simulation has run them."""

    def __init__(
        self,
        make: TermBuilder,
        originals: Sequence[Bits],
        new: Sequence[Bits],
        simulation: Simulation,
        effort: float,
    ) -> None:
        self._make, self._values, self._new = make, simulation.values, new
        self._originals, self._true = set(originals), make.constant(1, 1)
        self._views = _Views(originals, simulation)
        self._now: dict[Bits, Bits] = {}
        """What takes the place of each new term. The two agree in all bits that are read."""
        self._supposed: set[Bits] = set()
        """The new terms for which that rests on a query that reached its limit."""
        self._asked: set[tuple[Query, bool]] = set()
        self._effort, self._work = effort, effort * _SWEEP_WORK

    def run(self, roots: Collection[Bits]) -> None:
        wanted = defaultdict(int, {root: mask_of(root.width) for root in roots})
        own = [term for term in self._new if term not in self._originals]
        for term in reversed(own):
            for place, arg in enumerate(term.args):
                wanted[arg] |= bits_read(term, place, wanted[term])
        for term in own:
            now = self._make.like(term, [self._now.get(arg, arg) for arg in term.args])
            if not self._supposed.isdisjoint(term.args):
                self._supposed.add(term)
            is_open = now.args and now not in self._originals and now.width <= 64
            if is_open and wanted[term] and self._work > 0:
                now = self._original_for(term, now, wanted[term])
            self._now[term] = now
        self._work = self._effort * _CLAIM_WORK

    def settle(self, expected: Bits, actual: Bits, given: Bits) -> bool | Assignment:
        """Whether the claim is proved; or else inputs on which it may fail."""
        mask = mask_of(actual.width)
        if actual not in self._supposed:
            actual = self._now.get(actual, actual)
            if actual is expected:
                return True
            windows = [*self._windows(expected, actual, given)]
            if any(self._ask(query, True).verdict == "never" for query in windows):
                return True
        if self._work <= 0:
            return False
        roots = [expected, actual, given]
        whole = cone(roots, lambda term: term.op != "unknown")
        if len(whole) > _MAX_WHOLE:
            return False
        query, cuts = query_of(roots, mask, {term for term in whole if term.op != "unknown"})
        with_addresses = cone(roots)
        queries = [query_of(roots, mask, set(with_addresses))[0]] * (
            len(with_addresses) < _MAX_WINDOW
        )
        if any(self._ask(own, True).verdict == "never" for own in (query, *queries)):
            return True
        found = self._ask(query, False)
        if found.verdict == "sometimes":
            return Assignment(dict(zip(cuts, found.values, strict=True)))
        return found.verdict == "never"

    def _original_for(self, term: Bits, now: Bits, mask: int) -> Bits:
        """`now` itself, if there is none."""
        make, values = self._make, self._values[term] & mask
        if not len(alike := self._views.alike(values, mask)) and (values != values[0]).any():
            return now
        if not (near := self._nearest(now)):
            return now
        latest = max(leaf.number for leaf in near[1]) if near[1] else 0
        views = self._views.nearest(alike, latest, values, mask)
        seen = (
            make.resized(make("lshr", view.term, view.low), now.width, view.is_signed)
            for view in islice(views, _CANDIDATES)
        )
        candidates, usual = list(dict.fromkeys(seen)), int((values == values[0]).sum())
        if usual == CASES:
            candidates.append(make.constant(now.width, int(values[0])))
        if now in candidates:
            return now
        # Terms that nearly always have one value may well differ where no case has shown it.
        is_telling = usual < CASES * 7 // 8 and (usual > CASES // 8 or mask.bit_count() > 1)
        # A bit that is not found is cheap to take into the query about whatever reads it.
        is_worth_more = is_telling and (now.ones & mask).bit_count() > 1
        windows = [self._windows(other, now, self._true, mask) for other in candidates]
        undecided, exact = None, []
        for _ in _DEPTHS if is_worth_more else _DEPTHS[:2]:
            for other, queries in zip(candidates, windows, strict=True):
                if query := next(queries, None):
                    if (verdict := self._ask(query, True).verdict) == "never":
                        return other
                    undecided = undecided or (other if verdict == "undecided" else None)
                    exact += [(other, query)] * query.has_products
            if undecided:
                break
        for other, query in exact[: 2 * is_worth_more]:
            if (verdict := self._ask(query, False).verdict) == "never":
                return other
            if verdict == "undecided":
                undecided = undecided or other
                break
        if not (undecided and is_telling):
            return now
        # Otherwise nothing above it could be proved either.
        self._supposed.add(term)
        return undecided

    def _nearest(self, term: Bits) -> tuple[set[Bits], set[Bits]] | None:
        """Its cone down to the original's terms, and those. None if that is too large."""
        opened, leaves, pending = set[Bits](), set[Bits](), [term]
        while pending and len(opened) <= _MAX_WINDOW:
            if (term := pending.pop()) in self._originals or not term.args:
                leaves |= {term} if term.op != "constant" else set()
            elif term not in opened:
                opened.add(term)
                pending += term.args
        return None if pending else (opened, leaves)

    def _windows(self, original: Bits, new: Bits, given: Bits, mask: int = 0) -> Iterator[Query]:
        """Ever larger queries. The first leads from the original to what the new one reads."""
        ours, theirs = self._nearest(new), self._nearest(original)
        if not ours or not theirs:
            return
        opened = ours[0] | theirs[0] | theirs[1] | _ways(theirs[1], ours[1])
        opened |= set(cone([given])[-_MAX_SEARCH:])
        opened = {term for term in opened if term.op != "unknown" or term not in self._originals}
        roots, mask, depth = [original, new, given], mask or mask_of(new.width), 0
        while len(opened) <= _MAX_WINDOW:
            query, cuts = query_of(roots, mask, opened)
            yield query
            if depth == _DEPTHS[-1] or not any(cut.args for cut in cuts):
                return
            for _ in range(depth + 1):
                opened.update(cuts)
                cuts = [arg for cut in cuts for arg in cut.args if arg not in opened]
                cuts = list(dict.fromkeys(cuts))
            depth += depth + 1

    def _ask(self, query: Query, hides_products: bool) -> Answer:
        """An answer that another proof has left costs the same, lest a verdict depend on it."""
        parallel.check()
        key = query, hides_products and query.has_products
        if key not in self._asked and self._work <= 0:
            return Answer("undecided")
        found = answer(query, round(self._effort * _QUERY_WORK), key[1])
        self._work -= 0 if key in self._asked else found.work + len(query.rows)
        self._asked.add(key)
        return found


def _ways(starts: Collection[Bits], ends: Collection[Bits]) -> set[Bits]:
    """The terms on the shorter ways from the starts down to the ends, without the ends."""
    lowest = min((end.number for end in ends), default=0)
    found, seen = list(starts), set(starts)
    for term in found:
        if len(found) > _MAX_SEARCH or all(end in seen for end in ends):
            break
        if term.op != "unknown" and (term in starts or term not in ends):
            fresh = [arg for arg in term.args if arg.number >= lowest and arg not in seen]
            seen.update(fresh)
            found += fresh
    leading: set[Bits] = set()
    for term in sorted(found, key=lambda term: term.number):
        if term not in ends and any(arg in ends or arg in leading for arg in term.args):
            leading.add(term)
    return leading


class _Views:
    """Finds the original terms that have given values."""

    def __init__(self, originals: Sequence[Bits], simulation: Simulation) -> None:
        self._values = simulation.values
        self._views = [view for term in originals for view in _views_of(term)]
        self._numbers = np.array([view.term.number for view in self._views])
        rows = [self._seen(view, _SAMPLE) for view in self._views]
        self._weights = np.cumprod(np.full(CASES, 0x9E3779B97F4A7C15, np.uint64))[_SAMPLE]
        self._samples = np.array(rows, np.uint64).reshape(len(rows), len(self._weights))
        self._digests: dict[int, Values] = {}

    def alike(self, values: Values, mask: int) -> Values:
        """The places of those that have them in a sample of the cases."""
        if mask not in self._digests:
            self._digests[mask] = self._digest(self._samples & mask)
        return np.flatnonzero(self._digests[mask] == self._digest(values[_SAMPLE]))

    def nearest(self, alike: Values, number: int, values: Values, mask: int) -> Iterator[_View]:
        """Those that have them in all cases, from the ones that were made nearest to a number."""
        order = np.argsort(abs(self._numbers[alike] - number), kind="stable")[:_MAX_SEARCH]
        views = (self._views[at] for at in alike[order])
        return (view for view in views if ((self._seen(view) & mask) == values).all())

    def _digest(self, samples: Values) -> Values:
        digest: Values = (samples ^ samples >> 29) @ self._weights
        return digest

    def _seen(self, view: _View, cases: slice = slice(None)) -> Values:
        term, low, is_signed = view
        values = self._values[term][cases]
        if is_signed:
            return (values ^ 1 << term.width - 1) - (1 << term.width - 1)
        values = values >> low if low else values
        return (values & mask_of(64)).astype(np.uint64) if term.width > 64 else values


def _views_of(term: Bits) -> Iterator[_View]:
    if term.op != "constant":
        yield _View(term)
        if term.width in (64, 128):
            yield _View(term, term.width // 2)
        elif term.width < 32 and term.ones >> term.width - 1:
            yield _View(term, is_signed=True)
