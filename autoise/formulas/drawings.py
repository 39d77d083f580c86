"""A formula's operation tree, and a schedule as a table and a timeline."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from autoise.formulas.coprocessor import Schedule
from autoise.formulas.graph import SYMBOLS, Formula
from autoise.formulas.locations import Locations
from autoise.formulas.rendering import render
from autoise.markup.layers import lay_out

# In pixels.
_CHARACTER, _PADDING, _BOX, _ROW, _SUM = 7.3, 16, 24, 50, 15


class Task(NamedTuple):
    batch: int
    unit: str
    start: int
    end: int
    operation: str
    destination: int
    left: int
    right: int


def tasks(schedule: Schedule, locations: Locations) -> Iterator[Task]:
    formula, coprocessor, now = schedule.formula, schedule.coprocessor, 0
    for number, (products, sums) in enumerate(schedule.batches, 1):
        multiplied = now + coprocessor.cycles(len(products), 0)
        slots = [(at, f"multiplier {n}", now, multiplied) for n, at in enumerate(products, 1)]
        starts = (now + n * coprocessor.add for n in range(len(sums)))
        slots += [
            (at, "adder", it, it + coprocessor.add) for at, it in zip(sums, starts, strict=True)
        ]
        for at, unit, start, end in slots:
            _, _, left, right = formula.operations[at]
            places = (locations.of[it] for it in (at, left, right))
            yield Task(number, unit, start, end, _statement(formula, at), *places)
        now += coprocessor.cycles(len(products), len(sums))


def timeline(schedule: Schedule, locations: Locations) -> str:
    listed = list(tasks(schedule, locations))
    used = max((len(batch.products) for batch in schedule.batches), default=0)
    batch_cycles = (schedule.coprocessor.cycles(*map(len, it)) for it in schedule.batches)
    return render(
        "timeline.svg",
        name=schedule.formula.name,
        units=[*(f"multiplier {n}" for n in range(1, used + 1)), "adder"],
        tasks=listed,
        starts=list(itertools.accumulate(batch_cycles, initial=0)),
        cycles=schedule.cycles,
        scale=_SUM / schedule.coprocessor.add,
        column=round(_CHARACTER * max([12, *(len(it.operation) for it in listed)])),
    )


def tree(formula: Formula) -> str:
    """A value that is used twice is drawn once."""
    labels = {f"in {name!r}": (name, "port") for name in formula.inputs}
    labels |= {
        f"in {at}": (_statement(formula, at), it.kind) for at, it in enumerate(formula.operations)
    }
    labels |= {f"out {name}": (name, "port") for name in formula.outputs}
    edges = [
        (f"in {source!r}", f"in {at}")
        for at, each in enumerate(formula.operations)
        for source in dict.fromkeys((each.left, each.right))
    ]
    edges += [(f"in {source!r}", f"out {name}") for name, source in formula.outputs.items()]
    widths = {node: _CHARACTER * len(label) + _PADDING for node, (label, _) in labels.items()}
    layout = lay_out(widths, edges)
    x, y = layout.centres, {node: row * _ROW for node, row in layout.rows.items()}

    def route(source: str, target: str) -> Iterator[tuple[float, int]]:
        yield x[source], y[source] + _BOX
        for across, row in layout.route(source, target):
            yield from ((across, row * _ROW), (across, row * _ROW + _BOX))
        yield x[target], y[target]

    return render(
        "tree.svg",
        name=formula.name,
        width=round(layout.width),
        height=max(y.values()) + _BOX,
        edges=[list(route(*edge)) for edge in edges],
        nodes=[(label, x[it], y[it], widths[it], kind) for it, (label, kind) in labels.items()],
    )


def _statement(formula: Formula, at: int) -> str:
    name, kind, left, right = formula.operations[at]
    return f"{name} = {formula.name_of(left)}{SYMBOLS[kind]}{formula.name_of(right)}"
