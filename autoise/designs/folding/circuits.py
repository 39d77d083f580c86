"""Wires up a schedule: operand multiplexers, pipelines, registers and their control."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from autoise.designs.design import Obstacle
from autoise.designs.folding.logic import (
    DELAY,
    LEAF,
    Logic,
    Signal,
    Wire,
    arrivals,
    as_datapath,
    cone,
    ones,
)
from autoise.designs.folding.plans import Plan
from autoise.designs.folding.schedule import Copy, Timetable
from autoise.designs.folding.staging import Stages
from autoise.designs.folding.units import Unit
from autoise.model.datapath import MAX_WORDS, Circuit

_Legs = dict[Signal, set[int]]
"""Signals, each with the cycles in which it is a term of some XOR."""


class Wiring:
    """All that surrounds the units. The cycle's number goes down each pipeline with the operands,
    and says at its end where the results go, so no register of a pipeline needs an enable."""

    def __init__(self, logic: Logic, plan: Plan, schedule: Timetable) -> None:
        self._logic, self._plan, self._schedule = logic, plan, schedule
        self._cycle = logic.leaf(2 ** schedule.last.bit_length() - 1)
        self._registers = {logic.leaf(ones(*own)): own for own in schedule.registers}
        places = {value: register for register, own in self._registers.items() for value in own}
        parts = [part for own in plan.operands for port in own for part in port]
        glue = logic.driven([*parts, *plan.outputs], places)
        self._outputs, wired = glue[len(parts) :], dict(zip(parts, glue, strict=False))
        legs: dict[Copy, list[_Legs]] = {}
        busy: dict[Copy, set[int]] = defaultdict(set)
        for copy, cycle, operands in zip(
            schedule.copies, schedule.cycles, plan.operands, strict=True
        ):
            busy[copy].add(cycle)
            ports = legs.setdefault(copy, [defaultdict(set) for _ in operands])
            for port, own in zip(ports, operands, strict=True):
                for part in own:
                    port[wired[part]].add(cycle)
        self._operands = {
            copy: [self._gathered(port, self._cycle, busy[copy]) for port in ports]
            for copy, ports in legs.items()
        }

    def margins(self, unit: Unit) -> tuple[float, float]:
        """The time that its operands take to reach a unit, and its results to reach a register."""
        copies = [copy for copy in self._operands if copy.unit is unit]
        before = arrivals([operand for copy in copies for operand in self._operands[copy]])
        results = {c: [self._logic.leaf(ones(result)) for result in unit.results] for c in copies}
        times: dict[Wire, float] = {leaf: 0 for own in results.values() for leaf in own}
        updates = self._updates(unit, results, self._cycle)
        whole = arrivals(list(updates.values()))
        for wire in cone(updates.values()):
            if late := [times[operand] for operand in wire.operands if operand in times]:
                times[wire] = max(late) + whole[wire] - max(map(whole.__getitem__, wire.operands))
        operands = (before.get(operand, 0) for copy in copies for operand in self._operands[copy])
        return max(operands, default=0), max(times.values())

    def circuit(self, pipelines: Mapping[Unit, Stages]) -> Circuit:
        updates: dict[Wire, Signal] = {}
        for unit, stages in pipelines.items():
            results = {c: self._results(c, stages) for c in self._operands if c.unit is unit}
            cycle = self._logic.delayed(self._cycle, stages.depth - 1)
            updates |= self._updates(unit, results, cycle)
        delays = (wire for wire in cone([*self._outputs, *updates.values()]) if wire.op == DELAY)
        updates |= {wire: wire.args[0] for wire in delays}
        inputs = [*self._plan.inputs, self._cycle, *updates]
        if max(len(inputs), len(self._outputs) + len(updates)) > MAX_WORDS:
            raise Obstacle("needs more registers than a circuit may have")
        return Circuit(
            logic=as_datapath(inputs, [*self._outputs, *updates.values()]),
            registers=tuple(register.ones for register in updates),
            head_start=self._schedule.head_start,
        )

    def _results(self, copy: Copy, stages: Stages) -> list[Signal]:
        logic, unit = self._logic, copy.unit
        made: dict[Signal, Signal] = dict(zip(unit.ports, self._operands[copy], strict=True))

        def read(signal: Signal, stage: int) -> Signal:
            if isinstance(signal, int) or made[signal] in self._plan.inputs:
                return made.get(signal, signal)
            return logic.delayed(made[signal], stage - stages.of[signal])

        for wire, stage in stages.of.items():
            if wire.op != LEAF:
                made[wire] = logic.like(wire, [read(arg, stage) for arg in wire.args])
        return [read(result, stages.depth - 1) for result in unit.results]

    def _updates(
        self, unit: Unit, results: Mapping[Copy, Sequence[Signal]], cycle: Signal
    ) -> dict[Wire, Signal]:
        """The next value of each of the unit's registers. A value's first term clears the last."""
        plan, schedule, updates = self._plan, self._schedule, {}
        every = set(range(schedule.last + 1))
        for register, values in self._registers.items():
            if plan.units[plan.held[values[0]][0].invocation] is not unit:
                continue
            legs: _Legs = defaultdict(set, {register: set(every)})
            for value in values:
                legs[register].discard(min(schedule.cycles[at] for at, _ in plan.held[value]))
                for at, result in plan.held[value]:
                    legs[results[schedule.copies[at]][result]] ^= {schedule.cycles[at]}
            updates[register] = self._gathered(legs, cycle, every)
        return updates

    def _gathered(self, legs: _Legs, cycle: Signal, cares: set[int]) -> Signal:
        """Their XOR. Legs that are never terms together are joined by OR, which is smaller."""
        logic, constants = self._logic, [0] * (max(cares) + 1)
        groups: list[tuple[set[int], _Legs]] = []
        for leg, cycles in legs.items():
            for at in cycles if isinstance(leg, int) else ():
                constants[at] ^= ones(leg)
        legs = {leg: cycles for leg, cycles in legs.items() if isinstance(leg, Wire)}
        if given := {at for at in cares if constants[at]}:
            is_fixed = len({constants[at] for at in cares}) == 1
            table = logic.make("lookup", max(cares) if is_fixed else cycle, table=(*constants,))
            groups.append((given, {table: cares}))
        for leg, cycles in legs.items():
            group = next((own for own in groups if own[0].isdisjoint(cycles)), None)
            if not group:
                groups.append(group := (set(), {}))
            group[0].update(cycles)
            group[1][leg] = cycles

        def during(cycles: Collection[int], signal: Signal, otherwise: Signal = 0) -> Signal:
            if len(cycles) == len(cares):
                return signal
            table = tuple(int(at in cycles) for at in range(max(cycles, default=0) + 1))
            return logic.make("select", logic.make("lookup", cycle, table=table), signal, otherwise)

        def chosen(group: _Legs) -> Signal:
            if len(group) == 2 and sum(map(len, group.values())) == len(cares):
                (other, _), (leg, cycles) = group.items()
                return during(cycles, leg, other)
            return logic.joined("or", (during(cycles, leg) for leg, cycles in group.items()))

        return logic.joined("xor", (chosen(group) for _, group in groups))
