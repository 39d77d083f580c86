"""A formula's operation tree, and a schedule as a table and a timeline."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from autoise.formulas.coprocessor import Schedule
from autoise.formulas.graph import Formula
from autoise.formulas.locations import Locations
from autoise.markup.layers import lay_out
from autoise.templating import render

# In pixels.
_CHARACTER, _PADDING, _BOX, _ROW, _SUM = 7.3, 16, 24, 50, 15


class Slot(NamedTuple):
    """An operation on a unit, with its cycles and the locations that it uses."""

    batch: int
    unit: str
    start: int
    end: int
    operation: str
    destination: int
    left: int
    right: int


def slots_of(schedule: Schedule, locations: Locations) -> Iterator[Slot]:
    formula, coprocessor, now = schedule.formula, schedule.coprocessor, 0
    add = coprocessor.add
    for number, (products, sums) in enumerate(schedule.batches, 1):
        multiplied = now + coprocessor.cycles(len(products), 0)
        slots = [(at, f"multiplier {n}", now, multiplied) for n, at in enumerate(products, 1)]
        slots += [(at, "adder", now + n * add, now + (n + 1) * add) for n, at in enumerate(sums)]
        for at, unit, start, end in slots:
            places = (locations.of[value] for value in (at, *formula.operations[at].operands))
            yield Slot(number, unit, start, end, formula.statement(at), *places)
        now += coprocessor.cycles(len(products), len(sums))


def timeline(schedule: Schedule, slots: list[Slot]) -> str:
    used = max((len(batch.products) for batch in schedule.batches), default=0)
    batch_cycles = (schedule.coprocessor.cycles(*map(len, batch)) for batch in schedule.batches)
    return render(
        "formulas/timeline.svg",
        schedule=schedule,
        units=[*(f"multiplier {n}" for n in range(1, used + 1)), "adder"],
        slots=slots,
        starts=list(itertools.accumulate(batch_cycles, initial=0)),
        scale=_SUM / schedule.coprocessor.add,
        column=round(_CHARACTER * max([12, *(len(slot.operation) for slot in slots)])),
    )


def tree(formula: Formula) -> str:
    """A value that is used twice is drawn once."""
    labels = {f"in {name!r}": (name, "port") for name in formula.inputs}
    edges = []
    for at, operation in enumerate(formula.operations):
        labels[f"in {at}"] = formula.statement(at), operation.kind
        edges += [(f"in {source!r}", f"in {at}") for source in dict.fromkeys(operation.operands)]
    labels |= {f"out {name}": (name, "port") for name in formula.outputs}
    edges += [(f"in {source!r}", f"out {name}") for name, source in formula.outputs.items()]
    widths = {node: _CHARACTER * len(label) + _PADDING for node, (label, _) in labels.items()}
    layout = lay_out(widths, edges)
    x, y = layout.centres, {node: row * _ROW for node, row in layout.rows.items()}
    return render(
        "formulas/tree.svg",
        name=formula.name,
        width=round(layout.width),
        height=max(y.values()) + _BOX,
        edges=[[*layout.route(a, b, _ROW, _BOX), (x[b], y[b])] for a, b in edges],
        nodes=[(label, x[n], y[n], widths[n], kind) for n, (label, kind) in labels.items()],
    )
