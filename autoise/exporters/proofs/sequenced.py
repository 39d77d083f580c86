"""One issue of an instruction that accesses memory or repeats, for each number of iterations.

The schedule says in which cycle to look for each access, state write and exit test. It is only a
hint: with a wrong one, a claim fails. Where a value has been compared, a new unknown takes its
place on both sides, so each iteration is proved from any state and with any loaded words.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise.errors import VerificationError
from autoise.exporters.proofs.cycles import Cycle, Drive
from autoise.exporters.proofs.meaning import Meaning, MeantAccess, meaning_of
from autoise.exporters.proofs.unit import UNIT, Context, UnitBench
from autoise.hardware.pipelines import pipeline_of
from autoise.proof.primitives import Bits
from autoise.targets.encoding import state_name


class Ending(NamedTuple):
    """The last iteration's meaning, the cycle with `done`, and the context after it."""

    meant: Meaning
    cycle: Cycle
    context: Context


class SequencedIssue:
    """The word that computes, in instruction `number`, with these inputs held."""

    def __init__(
        self,
        bench: UnitBench,
        number: int,
        operands: Sequence[Bits],
        immediate: Bits | None,
        inputs: Drive,
        context: Context,
    ) -> None:
        self._bench, self._make, self._path = bench, bench.make, f"{UNIT}datapath{number}."
        self._instruction = instruction = bench.unit.sequences[number].instruction
        self._inputs, self._context = inputs, context
        self._schedule, loop = pipeline_of(instruction, bench.unit.clock), instruction.repetition
        self._interval, most = (loop.interval, loop.iterations) if loop else (1, 1)
        self._states = [{name: bench.context[name] for name, _ in bench.unit.state}]
        """Before each iteration, and after the last."""
        self._iterations: list[Meaning] = []
        for turn in range(most):
            times = (turn * self._interval + stage for stage in self._schedule.requests)
            answers = [self._answer(time + 1) for time in times]
            meant = meaning_of(bench, instruction, operands, immediate, self._states[-1], answers)
            written = map(state_name, instruction.state_writes)
            renamed = {name: bench.unknown(name, meant.state[name].width) for name in written}
            self._states.append({**meant.state, **renamed})
            self._iterations.append(meant)

    def longest_run(self) -> Ending:
        """Also makes the claims about every run that a loop's exit test ends."""
        self._require_order()
        if self._instruction.accesses:
            self._require_standstill()
        cycle, time, most = None, 0, len(self._iterations)
        for turn in range(most) if self._instruction.repetition else ():
            while time < turn * self._interval + self._schedule.exit:
                cycle, time = self._cycle(cycle, time, most, stops=False), time + 1
            meant, last, context = self._run(cycle, time, turn + 1, stops=True)
            what = f"a run of {turn + 1} iterations"
            self._bench.require_ports(f"the last cycle of {what}", last, rd=meant.results[0])
            self._bench.require_context(what, meant.state, context)
        return self._run(cycle, time, most, stops=False)

    def _run(self, cycle: Cycle | None, time: int, count: int, stops: bool) -> Ending:
        """From cycle `time` to the end of `count` iterations."""
        for now in range(time, self._length(count)):
            cycle = self._cycle(cycle, now, count, stops)
        assert cycle
        after = cycle.then(self._renamed_state(cycle, self._length(count), count))
        meant = self._iterations[count - 1]._replace(state=self._states[count])
        return Ending(meant, cycle, self._bench.context_after("its last cycle", after))

    def _cycle(self, before: Cycle | None, time: int, count: int, stops: bool) -> Cycle:
        """In a run of `count` iterations, of which the last one `stops` the loop or not."""
        bench, drive = self._bench, dict(self._inputs)

        def driven() -> Cycle:
            return before.then(drive) if before else bench.at_rest(drive, self._context)

        if self._instruction.accesses:
            drive[UNIT + "mem_ready"] = 1
        if before and (loads := [due for due in self._due(time - 1, count) if not due[1].stored]):
            word = bench.unknown("mem_rdata", bench.xlen)
            loaded = before.then({**drive, UNIT + "mem_rdata": word})[UNIT + "loaded"]
            for number, transfer in loads:
                self._require_answer(number, transfer, word, loaded)
            drive[UNIT + "loaded"] = self._answer(time)
        if before:
            drive |= self._renamed_state(before, time, count)
        turn = self._turn(time, self._schedule.exit, count)
        if self._instruction.repetition and turn is not None:
            expected = self._make("eq", self._iterations[turn].results[0], 0)
            bench.require("the loop's exit test", expected, driven()[self._path + "stops"])
            drive[self._path + "stops"] = stops and turn + 1 == count
        cycle, due = driven(), list(self._due(time, count))
        requests = self._make.some([transfer.happens for _, transfer in due])
        is_last = time + 1 == self._length(count)
        bench.require_ports(f"cycle {time}", cycle, known=1, done=is_last, mem_valid=requests)
        for number, transfer in due:
            self._require_request(number, transfer, cycle)
        for pair in itertools.combinations(due, 2):
            self._require_exclusion(*pair)
        return cycle

    def _renamed_state(self, before: Cycle, time: int, count: int) -> Drive:
        """Compares the state that was written in the cycle before, and gives its new unknowns."""
        renamed, after = {}, before.then({})
        for register, stage in zip(
            self._instruction.state_writes, self._schedule.writes, strict=True
        ):
            if (turn := self._turn(time - 1, stage, count)) is not None:
                name = state_name(register)
                expected = self._iterations[turn].state[name]
                self._bench.require(f"the next value of `{name}`", expected, after[UNIT + name])
                renamed[UNIT + name] = self._states[turn + 1][name]
        return renamed

    def _require_request(self, number: int, transfer: MeantAccess, cycle: Cycle) -> None:
        make, size = self._make, self._instruction.accesses[number].size
        lanes, given = self._bench.xlen // 8, self._is_defined(number, transfer)

        def require(port: str, expected: Bits | int, mask: Bits | int = -1) -> None:
            actual = make("and", cycle[UNIT + port], mask)
            self._bench.require(f"`{port}` of access {number}", expected, actual, given)

        require("mem_addr", make("and", transfer.address, -lanes))
        if not transfer.stored:
            require("mem_wstrb", 0)
            return
        require("mem_wstrb", make("shl", 2**size - 1, make.resized(self._offset(transfer), lanes)))
        shift, mask = make("shl", self._offset(transfer), 3), 2 ** (8 * size) - 1
        data = make("shl", make("and", transfer.stored, mask), shift)
        require("mem_wdata", data, make("shl", mask, shift))

    def _require_answer(self, number: int, transfer: MeantAccess, word: Bits, loaded: Bits) -> None:
        make, bits = self._make, 8 * self._instruction.accesses[number].size
        expected = make.resized(make("lshr", word, make("shl", self._offset(transfer), 3)), bits)
        what, given = f"what access {number} loads", self._is_defined(number, transfer)
        self._bench.require(what, expected, make.resized(loaded, bits), given)

    def _require_exclusion(
        self, first: tuple[int, MeantAccess], second: tuple[int, MeantAccess]
    ) -> None:
        both = self._make("and", first[1].happens, second[1].happens)
        self._bench.require(f"whether accesses {first[0]} and {second[0]} collide", 0, both)

    def _require_order(self) -> None:
        """No access is speculative, and only those that may overtake a store do so, or it them."""
        instruction, stages = self._instruction, self._schedule.requests
        loop, transfers = instruction.repetition, self._iterations[0].transfers
        latest_exit = min([instruction.depth - 1, *(stage + self._interval for stage in stages)])
        if loop and self._schedule.exit > latest_exit:
            raise VerificationError("an iteration acts before the one before is known to go on")
        for first, second in itertools.product(range(len(stages)), repeat=2):
            if not (transfers[first].stored or transfers[second].stored):
                continue
            if first < second and stages[first] >= stages[second]:
                self._require_exclusion((first, transfers[first]), (second, transfers[second]))
            overtaken = min(
                (stages[first] - stages[second]) // self._interval, len(self._states) - 2
            )
            if loop and overtaken > loop.reach * ((first, second) in loop.disjoint):
                raise VerificationError(
                    f"access {second} overtakes access {first} of an earlier iteration"
                )

    def _require_standstill(self) -> None:
        """In any of its cycles without `mem_ready`, so any number of those may come between."""
        bench, what = self._bench, "a cycle in which the memory waits"
        paths = (self._path, *("multiplier.", UNIT + "multiplier.") * self._uses_multiplier)
        own = [
            register
            for register in bench.design.registers
            if register.name.startswith(paths) or register.name.startswith(UNIT + "$")
        ]
        others = {cell: value for cell, value in bench.control.items() if cell not in own}
        cycle = bench.start({**self._inputs, UNIT + "mem_ready": 0, **others})
        bench.require_ports(what, cycle, done=0)
        after = cycle.then({})
        for register in (*own, *others):
            name = bench.design.name_of(register)
            bench.require(f"`{name}` after {what}", cycle[register], after[register])

    @property
    def _uses_multiplier(self) -> bool:
        return self._path + "multiplied" in self._bench.design.wires

    def _answer(self, time: int) -> Bits:
        return self._make.unknown(f"loaded#{time}", self._bench.xlen)

    def _offset(self, transfer: MeantAccess) -> Bits:
        return self._make("and", transfer.address, self._bench.xlen // 8 - 1)

    def _is_defined(self, number: int, transfer: MeantAccess) -> Bits:
        """Whether it happens, at an address that is a multiple of its size."""
        low = self._make("and", transfer.address, self._instruction.accesses[number].size - 1)
        return self._make("and", transfer.happens, self._make("eq", low, 0))

    def _due(self, time: int, count: int) -> Iterator[tuple[int, MeantAccess]]:
        """The accesses of this cycle, with their numbers."""
        for number, stage in enumerate(self._schedule.requests):
            if (turn := self._turn(time, stage, count)) is not None:
                yield number, self._iterations[turn].transfers[number]

    def _turn(self, time: int, stage: int, count: int) -> int | None:
        """The iteration that is in a stage in this cycle, if any is."""
        turn, late = divmod(time - stage, self._interval)
        return turn if not late and turn in range(count) else None

    def _length(self, count: int) -> int:
        return self._instruction.depth + (count - 1) * self._interval
