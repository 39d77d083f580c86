"""Gives a schedule's values their places in memory, with the outputs over the old point."""

from collections.abc import Iterator
from dataclasses import dataclass

from autoise.formulas.coprocessor import Schedule
from autoise.formulas.graph import Operand

_MAX_TRIES = 20_000
_MAX_VALUES_SEARCHED = 300

_Places = dict[Operand, int]
_Spans = dict[Operand, tuple[int, int]]


@dataclass(frozen=True)
class Locations:
    """The memory locations that a schedule's values are allocated to."""

    names: list[str]
    """Of each location: the point, any other outputs, the read-only inputs, then temporaries."""
    of: dict[Operand, int]
    moves: list[tuple[int, int]]
    """Destination and source, in order, that put the last outputs in place."""
    outputs: dict[str, int]


def allocate(schedule: Schedule) -> Locations:
    formula = schedule.formula
    homes = [formula.homes.get(name, name) for name in formula.outputs]
    read_only = [name for name in formula.inputs if name not in homes]
    named = [*homes, *read_only]
    spans = _live_ranges(schedule, homes)
    instants = {start for start, _ in spans.values()}
    peak = max((sum(a <= at < b for a, b in spans.values()) for at in instants), default=0)
    spare = range(len(named), len(read_only) + peak)
    wanted = {value: at for at, value in reversed(list(enumerate(formula.outputs.values())))}
    places: _Places = {name: at for at, name in enumerate(named)}
    places |= _coloured(spans, places, [*range(len(homes)), *spare], wanted)
    sources = {at: places[value] for at, value in enumerate(formula.outputs.values())}
    moves = list(_sequentialised(sources, spare=len(named)))
    count = max([spare.stop, *(to + 1 for to, _ in moves)])
    names = named + [f"temporary{at}" for at in range(count - len(named))]
    return Locations(names, places, moves, {name: at for at, name in enumerate(formula.outputs)})


def _live_ranges(schedule: Schedule, homes: list[str]) -> _Spans:
    """When each value is written, and when it is last read. A write may replace what it reads."""
    formula, now = schedule.formula, 0
    written: dict[Operand, int] = dict.fromkeys(homes, 0)
    last_read: dict[Operand, int] = {}
    for products, sums in schedule.batches:
        now += 1
        last_read |= {read: now for at in products for read in formula.operations[at].operands}
        for at in sums:
            now += 1
            written[at] = now
            last_read |= dict.fromkeys(formula.operations[at].operands, now)
        now += 1
        written |= dict.fromkeys(products, now)
    last_read |= dict.fromkeys(formula.outputs.values(), now + 1)
    return {value: (written[value], last_read[value]) for value in written if value in last_read}


def _coloured(spans: _Spans, inputs: _Places, free: list[int], wanted: _Places) -> _Places:
    """Colours the interval graph, trying first for no moves. Greedy choices always fit."""
    values = [value for value in spans if isinstance(value, int)]
    places: _Places = {value: inputs[value] for value in spans if isinstance(value, str)}
    tries = _MAX_TRIES

    def options(value: int) -> list[int]:
        start, end = spans[value]
        taken = {places[other] for other in places if spans[other][1] > start}
        rivals = (other for other in wanted if other != value and other in spans)
        promised = {wanted[other] for other in rivals if spans[other][0] < end}
        unused = (at for at in free if at not in taken)
        return sorted(unused, key=lambda at: (at != wanted.get(value), at in promised))

    def extend(position: int) -> bool:
        nonlocal tries
        if position == len(values):
            return True
        value = values[position]
        for place in options(value):
            if wanted.get(value, place) == place and (tries := tries - 1) > 0:
                places[value] = place
                if extend(position + 1):
                    return True
                del places[value]
        return False

    if len(values) > _MAX_VALUES_SEARCHED or not extend(0):
        for value in values:
            places[value] = options(value)[0]
    return places


def _sequentialised(sources: dict[int, int], spare: int) -> Iterator[tuple[int, int]]:
    """A parallel copy, as moves. A cycle goes through `spare`, once that is free."""
    pending = {to: source for to, source in sources.items() if to != source}
    while pending:
        if (to := next((at for at in pending if at not in pending.values()), None)) is not None:
            yield to, pending.pop(to)
        else:
            saved = next(iter(pending))
            yield spare, saved
            pending = {at: spare if source == saved else source for at, source in pending.items()}
