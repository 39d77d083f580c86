"""The ways to build an instruction that accesses memory or repeats."""

import math
from collections.abc import Iterator

from autoise.hardware import area
from autoise.hardware.pipelines import Pipeline, iteration_of, pipeline_at
from autoise.model.core import Host
from autoise.model.instruction import Instruction
from autoise.model.memory import DEFAULT_LOOP_LATENCY, Repetition

_WORTHWHILE = 0.95
"""A slower point is offered if it has less than this share of a faster one's area."""
_SHORT_LOOP = 7
"""Its iterations after the first."""


def schedules(
    instruction: Instruction, host: Host, max_latency: int | None = None
) -> list[Instruction]:
    """Its points with their figures filled in, the fastest first. None may fit `max_latency`.

    Of a loop's given `repetition`, only `disjoint` is read, and `reach`, which is a limit unless
    it is 0. Each point keeps the pairs that it does reorder.
    """
    points: list[Instruction] = []
    for shares in (False, True):
        way = instruction.model_copy(update={"shares_multiplier": shares, "circuit": None})
        iteration = iteration_of(way, host.cycle_delay)
        if shares and not area.has_multiplier_of(iteration.logic.multiplier_size, host):
            continue
        if not iteration.meets_the_clock:
            continue
        if loop := way.repetition:
            points += _loop_points(way, loop, host, max_latency or DEFAULT_LOOP_LATENCY)
        elif made := pipeline_at(way, host.cycle_delay):
            points.append(way.model_copy(update={"latency": made.depth, "area": made.area}))
    return sorted(
        (point for point in points if point.latency <= (max_latency or point.latency)),
        key=lambda point: (point.repetition and point.repetition.interval, point.depth, point.area),
    )


def _loop_points(
    instruction: Instruction, loop: Repetition, host: Host, max_latency: int
) -> Iterator[Instruction]:
    """At the least interval, and at longer ones that are smaller, or quicker on a short loop."""
    alone = pipeline_at(instruction, host.cycle_delay)
    if not alone or alone.depth > max_latency:
        return
    loop = loop.model_copy(update={"reach": loop.reach or max_latency})
    least, smallest, quickest = 0, math.inf, math.inf
    for interval in range(1, max_latency + 1):
        may_shrink = (
            interval in (least + 1, 2 * least) and alone.whole_area < _WORTHWHILE * smallest
        )
        if least and not may_shrink and alone.depth + _SHORT_LOOP * interval >= quickest:
            continue
        found = _settled(instruction, loop, host.cycle_delay, interval)
        if not found or found[0].depth > max_latency:
            continue
        (made, order), least = found, least or interval
        cycles, further = (
            made.depth + _SHORT_LOOP * interval,
            (max_latency - made.depth) // interval,
        )
        if made.whole_area < _WORTHWHILE * smallest or cycles < quickest:
            smallest, quickest = min(smallest, made.whole_area), min(quickest, cycles)
            timing = order.model_copy(update={"interval": interval, "iterations": 1 + further})
            latency = made.depth + further * interval
            yield instruction.model_copy(
                update={"latency": latency, "area": made.area, "repetition": timing}
            )


def _settled(
    instruction: Instruction, loop: Repetition, clock: float, interval: int
) -> tuple[Pipeline, Repetition] | None:
    """Drops the freedom that a schedule does not use, until it is the schedule of what is left.

    Only that is saved, and the export must find the same schedule from it.
    """
    while made := pipeline_at(instruction.model_copy(update={"repetition": loop}), clock, interval):
        stores = [access.stores for access in instruction.accesses]
        reaches = {(a, b): made.overtaken(a, b) for a, b in loop.disjoint if stores[a] or stores[b]}
        disjoint = tuple(pair for pair, reach in reaches.items() if reach)
        used = {"disjoint": disjoint, "reach": max(reaches.values(), default=0)}
        if loop == (needed := loop.model_copy(update=used)):
            return made, loop
        loop = needed
    return None
