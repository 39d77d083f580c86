"""The ways to build an instruction that accesses memory or repeats."""

from collections.abc import Iterator

from autoise.hardware import area
from autoise.hardware.pipelines import Pipeline, iteration_of, pipeline_at
from autoise.model.core import Host
from autoise.model.instruction import Instruction
from autoise.model.memory import DEFAULT_LOOP_LATENCY, Repetition

_WORTHWHILE = 0.95
"""A slower point is offered if it has less than this share of a faster one's area."""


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
        if shares and not area.has_multiplier_of(iteration.logic.multiplier_words, host):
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
    """At the least interval, and at longer ones that need fewer registers."""
    alone = pipeline_at(instruction, host.cycle_delay)
    if not alone or alone.depth > max_latency:
        return
    loop = loop.model_copy(update={"reach": loop.reach or max_latency})
    least, smallest, least_size = 0, alone.area + alone.logic.register_area, float("inf")
    for interval in range(1, max_latency + 1):
        if least and (interval > 2 * least or smallest >= _WORTHWHILE * least_size):
            return
        if least and interval not in (least + 1, 2 * least):
            continue
        found = _settled(instruction, loop, host.cycle_delay, interval)
        if not found or found[0].depth > max_latency:
            continue
        (made, order), least = found, least or interval
        if (size := made.area + made.logic.register_area) < _WORTHWHILE * least_size:
            least_size, further = size, (max_latency - made.depth) // interval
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
