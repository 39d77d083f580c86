"""Keeps intermediate values in the fewest temporaries."""

import itertools
from collections.abc import Mapping, Sequence, Set

from ortools.sat.python import cp_model

from autoise.formulas.graph import Formula
from autoise.solver import minimum

Storage = int | str
"""A temporary's number, or a result whose array is not yet needed."""


def live_ranges(
    formula: Formula, order: Sequence[int], early_clobber: Set[int]
) -> dict[int, range]:
    """The live ranges of the values that are no results. Step n reads at 2n, and writes at 2n + 1.

    Those in `early_clobber` write while they still read.
    """
    last = {arg: 2 * now for now, at in enumerate(order) for arg in formula.operations[at].operands}
    steps = ((now, at) for now, at in enumerate(order) if at not in formula.outputs.values())
    return {at: range(2 * now + (at not in early_clobber), last[at] + 1) for now, at in steps}


def temporaries_for(spans: Mapping[int, range]) -> dict[int, int]:
    """First fit, which is exact for intervals that come in order."""
    places, busy_until = {}, dict[int, int]()
    for at, span in spans.items():
        place = next(slot for slot in itertools.count() if busy_until.get(slot, 0) <= span.start)
        places[at], busy_until[place] = place, span.stop
    return places


def temporaries_among(places: Mapping[int, Storage]) -> list[int]:
    return sorted({place for place in places.values() if isinstance(place, int)})


def allocate(
    formula: Formula, order: Sequence[int], early_clobber: Set[int], wide: Set[int]
) -> dict[int, Storage]:
    """A result's array is borrowed only to save a temporary, and holds no `wide` value."""
    spans = live_ranges(formula, order, early_clobber)
    results = {value: name for name, value in formula.outputs.items() if isinstance(value, int)}
    model, names = cp_model.CpModel(), results.values()
    borrows = {
        (at, name): model.new_bool_var("")
        for result, name in results.items()
        for at, span in spans.items()
        if at not in wide and span.stop <= 2 * order.index(result) + 1
    }
    count = model.new_int_var(0, len(spans), "temporaries")
    for at in spans:
        model.add_at_most_one(borrows[at, name] for name in names if (at, name) in borrows)
    for moment in (span.start for span in spans.values()):
        live = [at for at, span in spans.items() if moment in span]
        lent = [[borrows[at, name] for at in live if (at, name) in borrows] for name in names]
        for rivals in lent:
            model.add_at_most_one(rivals)
        model.add(len(live) - sum(itertools.chain(*lent)) <= count)
    model.minimize((len(spans) + 1) * count + sum(borrows.values()))
    solver, _ = minimum(model, work=5)
    borrowed = dict(pair for pair, chosen in borrows.items() if solver and solver.value(chosen))
    rest = temporaries_for({at: span for at, span in spans.items() if at not in borrowed})
    return {**borrowed, **rest}
