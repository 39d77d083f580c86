"""Gives each invocation a cycle and a copy of its unit, and each held value a register."""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from autoise.designs.folding.logic import Wire
from autoise.designs.folding.plans import Plan
from autoise.designs.folding.units import Unit


class Copy(NamedTuple):
    """One of the pipelines that are built for a unit."""

    unit: Unit
    number: int


class Timetable:
    """A list schedule, longest path first, which starts while the inputs still arrive.

    During the head start any time may pass between two cycles, while the pipelines run on. So no
    result is passed on except through a register, and nothing counts on a result's being late.
    """

    def __init__(self, plan: Plan, copies: Mapping[Unit, int], depths: Mapping[Unit, int]) -> None:
        self._plan, self._depths = plan, depths
        self._feeds: dict[int, list[tuple[int, Wire]]] = defaultdict(list)
        for leaf, terms in plan.held.items():
            for invocation, result in terms:
                self._feeds[invocation].append((result, leaf))
        *issues, end = self._cycles(copies)
        first = min(*issues, len(plan.inputs) - 1)
        self.head_start = len(plan.inputs) - 1 - first
        self.cycles = [cycle - first for cycle in issues]
        """In which each invocation reads its operands."""
        ends = (cycle + depths[unit] for cycle, unit in zip(self.cycles, plan.units, strict=True))
        self.last = max(end - first, self.head_start + 1, *ends)
        """In which nothing starts, and the outputs are read."""
        self.copies = self._bound(copies)
        self.registers = self._allocated()
        """Each with the values that it holds in turn."""

    def _cycles(self, copies: Mapping[Unit, int]) -> list[int]:
        """Of each invocation and then of the outputs, if one input arrives in each from 0."""
        arrival = {leaf: at for at, leaf in enumerate(self._plan.inputs)}
        plan, count = self._plan, len(self._plan.units)
        earliest, waits = [0] * (count + 1), [0] * (count + 1)
        followers: list[dict[int, int]] = [{} for _ in plan.reads]
        for reader, reads in enumerate(plan.reads):
            for leaf, through in reads.items():
                if leaf in arrival:
                    earliest[reader] = max(earliest[reader], arrival[leaf] + through)
                for source, _ in plan.held.get(leaf, ()):
                    waits[reader] += reader not in followers[source]
                    distance = self._depths[plan.units[source]] + through
                    followers[source][reader] = max(followers[source].get(reader, 0), distance)
        height = [0] * (count + 1)
        for source in reversed(range(count)):
            height[source] = max(
                (by + height[to] for to, by in followers[source].items()), default=0
            )
        pending = [(earliest[at], at) for at in range(count) if not waits[at]]
        heapq.heapify(pending)
        ready: dict[Unit, list[tuple[int, int]]] = {unit: [] for unit in copies}
        cycle = 0
        while pending or any(ready.values()):
            while pending and pending[0][0] <= cycle:
                _, at = heapq.heappop(pending)
                heapq.heappush(ready[plan.units[at]], (-height[at], at))
            for unit, queue in ready.items():
                for _ in range(min(copies[unit], len(queue))):
                    _, at = heapq.heappop(queue)
                    earliest[at] = cycle
                    for follower, distance in followers[at].items():
                        earliest[follower] = max(earliest[follower], cycle + distance)
                        waits[follower] -= 1
                        if not waits[follower] and follower < count:
                            heapq.heappush(pending, (earliest[follower], follower))
            cycle += 1
        return earliest

    def _bound(self, copies: Mapping[Unit, int]) -> list[Copy]:
        """Each takes the free copy that has most of its connections already."""
        plan, bound = self._plan, dict[int, Copy]()
        wired: dict[Copy, set[Hashable]] = defaultdict(set)
        busy: set[tuple[int, Copy]] = set()
        for at in sorted(range(len(plan.units)), key=self.cycles.__getitem__):
            operands = enumerate(plan.operands[at])
            needs = {("in", port, part) for port, parts in operands for part in parts}
            needs |= {("out", result, leaf) for result, leaf in self._feeds[at]}
            all_ = (Copy(plan.units[at], number) for number in range(copies[plan.units[at]]))
            free = [copy for copy in all_ if (self.cycles[at], copy) not in busy]
            bound[at] = max(free, key=lambda copy: len(needs & wired[copy]))
            wired[bound[at]] |= needs
            busy.add((self.cycles[at], bound[at]))
        return [bound[at] for at in range(len(plan.units))]

    def _allocated(self) -> list[list[Wire]]:
        """From left to right, each into the free register that has most of its connections."""
        plan, last_read = self._plan, defaultdict[Wire, float](int)
        needs: dict[Wire, set[Hashable]] = {
            leaf: {(self.copies[at], result) for at, result in terms}
            for leaf, terms in plan.held.items()
        }
        for reads, cycle in zip(plan.reads, [*self.cycles, math.inf], strict=True):
            for leaf in reads:
                last_read[leaf] = max(last_read[leaf], cycle)
        for copy, operands in zip(self.copies, plan.operands, strict=True):
            for port, parts in enumerate(operands):
                for leaf in (part for part in parts if isinstance(part, Wire) and part in needs):
                    needs[leaf].add((copy, port, "in"))
        registers: list[list[Wire]] = []
        wired: list[set[Hashable]] = []
        first = {leaf: min(self.cycles[at] for at, _ in terms) for leaf, terms in plan.held.items()}
        unit = {leaf: plan.units[terms[0].invocation] for leaf, terms in plan.held.items()}
        for leaf in sorted(plan.held, key=first.__getitem__):
            written = first[leaf] + (self._depths[unit[leaf]] - 1) * (
                first[leaf] >= self.head_start
            )
            # One with none of them is left for a value that fits it better.
            free = [
                number
                for number, (*_, held) in enumerate(registers)
                if unit[held] is unit[leaf]
                and last_read[held] <= written
                and needs[leaf] & wired[number]
            ]
            number = max(free, key=lambda at: len(needs[leaf] & wired[at]), default=len(registers))
            if number == len(registers):
                registers.append([])
                wired.append(set())
            registers[number].append(leaf)
            wired[number] |= needs[leaf]
        return registers
