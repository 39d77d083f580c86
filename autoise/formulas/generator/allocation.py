"""Keeps intermediate values in the fewest temporaries."""

import itertools
from collections.abc import Collection, Mapping, Sequence

from ortools.sat.python import cp_model

from autoise.formulas.graph import Formula
from autoise.solver import minimum

Place = int | str
"""A temporary's number, or a result whose array is not yet needed."""


def lifetimes(formula: Formula, order: Sequence[int], apart: Collection[int]) -> dict[int, range]:
    """Of the values that are no results. Step n reads at 2n, and writes at 2n + 1.

    Those `apart` write while they read.
    """
    last = {it: 2 * now for now, at in enumerate(order) for it in formula.operations[at][2:]}
    return {
        at: range(2 * now + (at not in apart), last[at] + 1)
        for now, at in enumerate(order)
        if at not in formula.outputs.values()
    }


def temporaries_for(spans: Mapping[int, range]) -> dict[int, int]:
    """First fit, which is exact for intervals that come in order."""
    places, busy_until = {}, dict[int, int]()
    for at, span in spans.items():
        place = next(it for it in itertools.count() if busy_until.get(it, 0) <= span.start)
        places[at], busy_until[place] = place, span.stop
    return places


def allocate(
    formula: Formula, order: Sequence[int], apart: Collection[int], wide: Collection[int]
) -> dict[int, Place]:
    """A result's array is borrowed only to save a temporary, and holds no `wide` value."""
    spans = lifetimes(formula, order, apart)
    results = {it: name for name, it in formula.outputs.items() if isinstance(it, int)}
    model = cp_model.CpModel()
    borrows = {
        (at, name): model.new_bool_var("")
        for result, name in results.items()
        for at, span in spans.items()
        if at not in wide and span.stop <= 2 * order.index(result) + 1
    }
    count = model.new_int_var(0, len(spans), "temporaries")
    for at in spans:
        model.add_at_most_one(borrows[at, it] for it in results.values() if (at, it) in borrows)
    for moment in (span.start for span in spans.values()):
        live = [at for at, span in spans.items() if moment in span]
        lent = [[borrows[at, it] for at in live if (at, it) in borrows] for it in results.values()]
        for rivals in lent:
            model.add_at_most_one(rivals)
        model.add(len(live) - sum(itertools.chain(*lent)) <= count)
    model.minimize((len(spans) + 1) * count + sum(borrows.values()))
    solver, _ = minimum(model, work=5)
    borrowed = dict(it for it, chosen in borrows.items() if solver and solver.value(chosen))
    rest = temporaries_for({at: span for at, span in spans.items() if at not in borrowed})
    return {**borrowed, **rest}
