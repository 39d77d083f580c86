"""Chooses loop instructions within the limits, and leaves room for the others that pay more."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from autoise import ir
from autoise.hardware import area
from autoise.model.core import Host
from autoise.model.instruction import Instruction
from autoise.model.ports import Ports
from autoise.search.select import Limits
from autoise.search.whole_loops import HotLoop, Offer

# As shares of the cycles that are left: what an instruction must save, and a gate equivalent.
_CHARGE, _AREA_CHARGE = 0.005, 1e-6
_LEAST_SHARE_LEFT = 0.02
_CORES_OWN_PORTS = Ports(2, 1)

ProgramLine = tuple[int, ir.SourceLine | None]
"""A line, with the number of its program."""


class Rival(NamedTuple):
    """An instruction that the search finds where no loop is held."""

    instruction: Instruction
    savings: Mapping[ProgramLine, float]
    """As shares of the workload's time."""


class LoopChoice(NamedTuple):
    """Loop instructions, and the offers that each program takes."""

    instructions: list[Instruction]
    offers: list[list[Offer]]
    rivals_save: float
    """Modelled: the share of the workload's time that further instructions will save."""


def choose(
    offers: Sequence[Sequence[Offer]],
    scales: Sequence[float],
    rivals: Sequence[Rival],
    limits: Limits,
    host: Host,
) -> LoopChoice:
    """Of each program's offers. `scales` make shares of the workload's time of their cycles."""
    problem = _Problem(offers, scales, rivals, limits, host)
    chosen = min(map(problem.improved, ((), problem.thrifty())), key=problem.cost)
    taken = problem.taken(chosen)
    return LoopChoice(
        [problem.instructions[number] for number in chosen],
        [[offer for at, offer in taken if at == program] for program in range(len(offers))],
        problem.rivals_save(chosen),
    )


def best_offers(offers: Iterable[Offer]) -> list[Offer]:
    """For each loop the one that saves most, if any saves."""
    best: dict[HotLoop, Offer] = {}
    for offer in offers:
        if offer.saving > (best[offer.hot].saving if offer.hot in best else 0):
            best[offer.hot] = offer
    return list(best.values())


Chosen = tuple[int, ...]


class _Problem:
    """A knapsack whose items share registers, and may serve the same loops."""

    def __init__(
        self,
        offers: Sequence[Sequence[Offer]],
        scales: Sequence[float],
        rivals: Sequence[Rival],
        limits: Limits,
        host: Host,
    ) -> None:
        self._scales, self._rivals, self._limits, self._host = scales, rivals, limits, host
        self._program = {offer.hot: at for at, own in enumerate(offers) for offer in own}
        served: dict[Instruction, list[Offer]] = {}
        for offer in (offer for own in offers for offer in own if offer.saving > 0):
            served.setdefault(offer.site.instruction, []).append(offer)
        self.instructions, self._offers = list(served), [*map(best_offers, served.values())]
        self._area = cache(lambda own: area.bound([self.instructions[at] for at in own], host))
        self.cost = cache(self._cost)
        self._items = list(self._undominated())
        self._rival_areas = {id(own): area.own_area(own.instruction, host) for own in rivals}
        narrow = [own for own in rivals if own.instruction.ports.fits(_CORES_OWN_PORTS)]
        self._groups = [(group, self._shared_by(group)) for group in (narrow, rivals)]

    def taken(self, chosen: Chosen) -> list[tuple[int, Offer]]:
        best = best_offers(offer for number in chosen for offer in self._offers[number])
        return [(self._program[offer.hot], offer) for offer in best]

    def improved(self, chosen: Chosen) -> Chosen:
        """By adding, dropping or exchanging one instruction at a time."""
        while True:
            fewer = [chosen, *(chosen[:at] + chosen[at + 1 :] for at in range(len(chosen)))]
            more = (tuple(sorted({*own, new})) for own in fewer for new in self._items)
            if (best := min([*fewer, *filter(self._fits, more)], key=self.cost)) == chosen:
                return chosen
            chosen = best

    def thrifty(self) -> Chosen:
        """By what each saves for its area."""
        chosen: Chosen = ()

        def yield_of(more: Chosen) -> float:
            return (self.cost(chosen) - self.cost(more)) / (self._area(more) - self._area(chosen))

        while True:
            more = (tuple(sorted([*chosen, new])) for new in self._items if new not in chosen)
            best = max(filter(self._fits, more), key=yield_of, default=None)
            if not best or yield_of(best) <= 0:
                return chosen
            chosen = best

    def rivals_save(self, chosen: Chosen) -> float:
        """Outside those loops, and within what is left."""
        held = {(at, line) for at, offer in self.taken(chosen) for line in offer.hot.lines}
        most, best = self._limits.max_area, 0.0
        for group, shared in self._groups:
            room = float("inf") if most is None else most - self._area(chosen) - shared
            count, total = self._limits.max_instructions - len(chosen), 0.0
            savings = (sum(s for at, s in own.savings.items() if at not in held) for own in group)
            sized = zip(savings, (self._rival_areas[id(own)] for own in group), strict=True)
            for saving, size in sorted(sized, reverse=True):
                if count and size <= room:
                    count, room, total = count - 1, room - size, total + saving
            best = max(best, total)
        return best

    def _cost(self, chosen: Chosen) -> float:
        saved = sum(self._scales[at] * offer.saving for at, offer in self.taken(chosen))
        left = 1 - saved - self.rivals_save(chosen)
        charges = _CHARGE * len(chosen) + _AREA_CHARGE * self._area(chosen)
        return left + max(left, _LEAST_SHARE_LEFT) * charges

    def _fits(self, chosen: Chosen) -> bool:
        most = self._limits.max_area
        has_room = len(chosen) <= self._limits.max_instructions
        return has_room and (most is None or self._area(chosen) <= most)

    def _undominated(self) -> Iterator[int]:
        """Those for which no smaller instruction does as well on each of their loops."""
        kept: list[dict[HotLoop, float]] = []
        for number in sorted(range(len(self.instructions)), key=lambda at: self._area((at,))):
            own = {offer.hot: offer.saving for offer in self._offers[number]}
            if not any(all(other.get(hot, 0) >= own[hot] for hot in own) for other in kept):
                kept.append(own)
                yield number

    def _shared_by(self, rivals: Sequence[Rival]) -> int:
        instructions = [rival.instruction for rival in rivals]
        own = sum(area.own_area(member, self._host) for member in instructions)
        return area.bound(instructions, self._host) - own
