"""Proves that an iteration of a loop's instruction does what the loop does, from any state.

After k iterations, a counter on either side is its first value plus k steps, and each value that
the loop carries is in its registers. The code before the instruction must make that true, and an
iteration must keep it so, make the same accesses, and go on just when the loop does. When it does
not, the code after it must leave by the same exit with the same values.

An instruction with lanes does several iterations at once. It is proved for each number of them that
can be left, and for the iteration that it starts with, in which no lane is active.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from autoise import ir
from autoise.check.claims import Claims
from autoise.check.iterations import BeforeLoop, LoopTrip, MemoryTrace, leads_to, stepped
from autoise.check.symbolic import SymbolicRun
from autoise.ir.operations import mask_of
from autoise.model.instruction import Instruction
from autoise.passes.whole_loops.bodies import LoopSlot
from autoise.passes.whole_loops.conversion import Converted, LaneCount
from autoise.passes.whole_loops.detours import label_beside
from autoise.passes.whole_loops.inner_loops import incoming
from autoise.passes.whole_loops.progressions import Progressions
from autoise.proof.primitives import Bits
from autoise.targets.context import move_names

DIFFERS = "a loop instruction differs from the IR that it replaces"

_Values = Mapping[ir.Node, Bits]
_Slots = dict[LoopSlot, Bits]


def is_step_proved(
    made: Converted,
    instruction: Instruction,
    rewritten: ir.Function,
    variables: Mapping[str, ir.Variable],
    place: str,
) -> bool:
    """`rewritten` has the instruction in the loop's place. Raises `VerificationError`."""
    step = _Step(made, instruction, rewritten, variables, place)
    step.claim_the_start()
    if made.lanes:
        step.claim_the_lanes(made.lanes)
    else:
        step.claim_an_iteration()
    return step.claims.decide()[0].is_proved


class _Around(SymbolicRun):
    """For the new code before and after the instruction. `before` has the values that it reads."""

    before: BeforeLoop

    def value(self, operand: ir.Operand) -> Bits:
        if isinstance(operand, ir.Node) and operand not in self.values:
            block = self.before.function.labelled.get(operand.block.label)
            if block and operand.position < block.terminator.position:
                return self.before.value(block.nodes[operand.position])
        return super().value(operand)


class _Step:
    def __init__(
        self,
        made: Converted,
        instruction: Instruction,
        rewritten: ir.Function,
        variables: Mapping[str, ir.Variable],
        place: str,
    ) -> None:
        self.claims = Claims(place, DIFFERS)
        self._made, self._instruction, self._rewritten = made, instruction, rewritten
        self._make, self._loop = make, loop = self.claims.make, made.loop
        self._before = BeforeLoop(make, loop.function, variables)
        self._line, self._width = loop.latch.terminator.source_line, rewritten.word_bits
        self._firsts = {phi: self._before.value(loop.first(phi)) for phi in loop.phis}
        self._progressions = Progressions(loop)
        slots = {register: slot for slot, register in made.body.registers.items()}
        self._read = [*made.body.operands, *(slots[own] for own in instruction.state_reads)]
        self._written = [slots[register] for register in instruction.state_writes]
        self._holders = {slot for held in made.carried.values() for slot in held.slots}
        self._starts = self._as_set()

    def claim_the_start(self) -> None:
        for slot, value in self._holding(self._firsts).items():
            self._claim(value, self._starts[slot], "a register's first value")

    def claim_an_iteration(self) -> None:
        make, number = self._make, self._make.unknown("the iteration", self._width)
        carried, theirs, ours = self._any_carried(""), MemoryTrace(make), MemoryTrace(make)
        iteration = self._iteration(number, carried, theirs)
        goes_on, after = self._stepped(self._slots_at(number, carried), ours)
        defined = make.every(iteration.disjoint)
        self._claim_accesses(theirs, ours, defined)
        counted = self._claim_counters(number, iteration)
        self._claim(iteration.goes_on, goes_on, "whether it goes on", counted)
        expected = self._slots_at(make("add", number, 1), self._carried_after(iteration))
        self._claim_slots(expected, after, make("and", defined, iteration.goes_on))
        self._claim_exits(iteration, after, counted)

    def claim_the_lanes(self, grid: LaneCount) -> None:
        make, width, (lanes, limit) = self._make, self._width, grid
        number = make.unknown("the iteration", width)
        alone = self._iteration(number, self._any_carried(""), MemoryTrace(make))
        is_last = make("eq", make("add", number, 1), self._starts[limit])
        counted = self._claim_counters(number, alone)
        self._claim(alone.goes_on, make("not", is_last), "whether it goes on", counted)
        # These bounds keep the counts from wrapping.
        group = make.resized(make.unknown("the group", width - 1 - lanes.bit_length()), width)
        more = make.resized(make.unknown("further iterations", width - 2), width)
        done = make("mul", group, lanes)
        claim = partial(self._claim_a_group, grid)
        claim(make.constant(width, -1), 0, make("add", more, 1), is_last=False)
        claim(group, lanes, make("add", make("add", done, more), lanes + 1), False)
        for active in range(1, lanes + 1):
            claim(group, active, make("add", done, active), is_last=True)

    def _claim_a_group(
        self, grid: LaneCount, group: Bits, active: int, trips: Bits, is_last: bool
    ) -> None:
        make, (lanes, limit) = self._make, grid
        first, theirs, ours = self._any_carried(""), MemoryTrace(make), MemoryTrace(make)
        numbers = [make("add", make("mul", group, lanes), lane) for lane in range(lanes + 1)]
        carried, iterations = first, []
        for lane in range(lanes):
            iterations.append(self._iteration(numbers[lane], carried, theirs, lane < active))
            carried = self._carried_after(iterations[-1]) if lane < active else carried
        following = MemoryTrace(make)
        self._iteration(numbers[-1], carried, following, not is_last)

        def slots_at(offset: int, values: _Values) -> _Slots:
            return self._slots_at(make("add", group, offset), values, ahead=1) | {limit: trips}

        # The words that it keeps are those that it has loaded in the iteration before.
        _, earlier = self._stepped(slots_at(-1, self._any_carried("before")), MemoryTrace(make))
        kept = {s: earlier[s] for s in self._read if s not in self._starts and active}
        goes_on, after = self._stepped(slots_at(0, first) | kept, ours)
        defined = make.every([own for iteration in iterations for own in iteration.disjoint])
        self._claim_accesses(theirs, ours, defined)
        for happens, address, *_ in ours.words:
            alike = (
                make("and", own.happens, make("eq", own.address, address))
                for own in (*theirs.words, *following.words)
            )
            is_needed = make.implies(happens, make.some(list(alike)))
            self._claim(make.constant(1, 1), is_needed, "whether the loop reads a word", defined)
        self._claim(make.constant(1, not is_last), goes_on, "whether it goes on")
        if is_last:
            given = make.every([defined, make("eq", self._starts[limit], trips), self._tests])
            last = numbers[active - 1]
            self._claim_exits(iterations[active - 1], after, make("and", given, self._bound(last)))
        else:
            self._claim_slots(slots_at(1, carried), after, defined)

    def _claim(self, expected: Bits, actual: Bits, what: str, given: Bits | None = None) -> None:
        self.claims.add(expected, actual, what, self._line, given=given)

    def _claim_slots(self, expected: _Slots, after: _Slots, given: Bits) -> None:
        for slot in (slot for slot in self._written if slot in self._starts):
            self._claim(expected[slot], after[slot], "a register's next value", given)

    def _claim_accesses(self, theirs: MemoryTrace, ours: MemoryTrace, given: Bits) -> None:
        kinds = ([(own.size, bool(own.stored)) for own in side.accesses] for side in (theirs, ours))
        if next(kinds) != next(kinds):
            raise self.claims.fault("its accesses are of other kinds", self._line)
        for old, new in zip(theirs.accesses, ours.accesses, strict=True):
            add, line = self.claims.add, old.line or self._line
            add(old.happens, new.happens, "whether an access happens", line, given=given)
            if (happens := self._make("and", given, old.happens)).value != 0:
                add(old.address, new.address, "an address", line, given=happens)
                if old.stored and new.stored:
                    add(old.stored, new.stored, "a stored value", line, given=happens)

    def _claim_counters(self, number: Bits, iteration: LoopTrip) -> Bits:
        """That the loop's own keep to their steps and its count. Returns what may be assumed."""
        make, following = self._make, self._make("add", number, 1)
        defined = make.every(iteration.disjoint)
        for phi, value in self._counters_at(following).items():
            given = make("and", defined, iteration.goes_on)
            self._claim(iteration.value(self._loop.next(phi)), value, "a counter", given)
        given = make.every([defined, self._tests, self._ends_in_time, self._bound(number)])
        is_bounded = make.implies(iteration.goes_on, self._bound(following))
        self._claim(make.constant(1, 1), is_bounded, "whether it keeps to its count", given)
        return given

    def _claim_exits(self, iteration: LoopTrip, after: _Slots, given: Bits) -> None:
        make, run, leaving = self._make, self._around(), self._block("leaving")
        saved = {move_names(self._made.body.registers[s]).save: own for s, own in after.items()}
        for node in (node for node in leaving.nodes if isinstance(node, ir.Custom)):
            run.values[node] = make.resized(saved[node.op], node.type.width, is_signed=True)
        for source, label in self._loop.exits:
            taken = make("and", given, iteration.takes(source, label))
            is_same = leads_to(run, leaving.terminator, label)
            self._claim(make.constant(1, 1), is_same, "whether it takes the same exit", taken)
            for phi in (phi for phi in self._loop.results if phi.block.label == label):
                new = self._rewritten.labelled[label].nodes[phi.position]
                expected = iteration.value(incoming(phi, source))
                self._claim(expected, run.value(incoming(new, leaving)), "a result", taken)

    def _block(self, role: str) -> ir.Block:
        return self._rewritten.labelled[label_beside(self._loop, role)]

    def _around(self) -> _Around:
        run = _Around(self._make, self._rewritten, self._before.variables)
        run.before = self._before
        return run

    def _as_set(self) -> _Slots:
        """By the code before the instruction."""
        run, body = self._around(), self._made.body
        restored = {move_names(own).restore: slot for slot, own in body.registers.items()}
        moves = (node for node in self._block("setting").nodes if isinstance(node, ir.Custom))
        words = {restored[move.op]: move.args[0] for move in moves}
        issue = next(node for node in self._block("issuing").nodes if isinstance(node, ir.Custom))
        words |= zip(body.operands, issue.args, strict=True)
        return {slot: run.word(word, slot.width, is_signed=True) for slot, word in words.items()}

    def _any_carried(self, name: str) -> _Values:
        return {
            phi: self._make.unknown(f"a variable#{name} {phi.position}", self._firsts[phi].width)
            for phi in self._made.carried
        }

    def _carried_after(self, iteration: LoopTrip) -> _Values:
        return {phi: iteration.value(self._loop.next(phi)) for phi in self._made.carried}

    def _iteration(
        self, number: Bits, carried: _Values, memory: MemoryTrace, active: bool = True
    ) -> LoopTrip:
        phis = {**self._counters_at(number), **carried}
        return LoopTrip(self._before, self._made, phis, memory, active)

    def _stepped(self, slots: _Slots, memory: MemoryTrace) -> tuple[Bits, _Slots]:
        """Whether it goes on, and what it writes. A slot that is not given holds anything."""
        make, inputs = self._make, list[Bits]()
        for slot, width in zip(self._read, self._instruction.datapath.input_widths, strict=False):
            noise = make.unknown(f"unused bits#{len(inputs)}", width)
            own = slots.get(slot, noise)
            is_whole = own.width >= width
            inputs.append(own if is_whole else make.joined([own, make.resized(noise, own.width)]))
        outputs = stepped(make, self._instruction, inputs, memory, self._word_loads)
        written = zip(self._written, outputs[1:], strict=False)
        after = {slot: make.resized(value, slot.width, is_signed=True) for slot, value in written}
        return make("ne", outputs[0], 0), after

    @cached_property
    def _word_loads(self) -> int:
        """Those of the instruction's that stand for no single one of the loop's."""
        if not self._made.lanes:
            return 0
        self._iteration(self._make.constant(1, 0), self._firsts, memory := MemoryTrace(self._make))
        return len(self._instruction.accesses) - self._made.lanes.lanes * len(memory.accesses)

    def _advanced(self, first: Bits, step: Bits, number: Bits) -> Bits:
        make = self._make
        return make("add", first, make("mul", make.resized(number, step.width), step))

    def _counters_at(self, number: Bits) -> _Values:
        return {p: self._advanced(self._firsts[p], s, number) for p, s in self._phi_steps.items()}

    def _slots_at(self, number: Bits, carried: _Values, ahead: int = 0) -> _Slots:
        """After so many iterations of the instruction, and `ahead` more."""
        make, slots = self._make, self._starts | self._holding(carried)
        for slot, step in self._slot_steps.items():
            first = make("add", self._starts[slot], make("mul", step, ahead))
            slots[slot] = self._advanced(first, step, number)
        return slots

    def _holding(self, carried: _Values) -> _Slots:
        make, slots = self._make, _Slots()
        for phi, held in self._made.carried.items():
            for at, slot in enumerate(held.slots):
                part = make("shl", make.part(carried[phi], at * slot.width, slot.width), held.shift)
                slots |= (
                    {slot: make("or", slots.get(slot, 0), part)} if slot in self._starts else {}
                )
        return slots

    # A step is guessed as the value after 0, in a world of its own. If it depended on anything
    # that changes, the claims about it would fail.

    @cached_property
    def _phi_steps(self) -> _Values:
        make, loop, carried = self._make, self._loop, self._any_carried("guess")
        zeros = {p: make.constant(v.width, 0) for p, v in self._firsts.items() if p not in carried}
        run = LoopTrip(self._before, self._made, {**zeros, **carried}, MemoryTrace(make, "guess"))
        return {phi: run.value(loop.next(phi)) for phi in zeros}

    @cached_property
    def _slot_steps(self) -> _Slots:
        counters = [s for s in self._written if s in self._starts and s not in self._holders]
        slots = self._starts | {slot: self._make.constant(slot.width, 0) for slot in counters}
        _, after = self._stepped(slots, MemoryTrace(self._make, "guess"))
        return {slot: after[slot] for slot in counters}

    @cached_property
    def _tests(self) -> Bits:
        """That those which lead to the instruction have passed."""
        return self._make.every([self._before.value(test.code()) for test in self._made.tests])

    def _bound(self, number: Bits) -> Bits:
        """That the loop's count allows this iteration, if it has one that is known to hold."""
        count = self._progressions.count
        if not count or not set(count.tests).issubset(self._made.tests):
            return self._make.constant(1, 1)
        return self._make("ule", number, self._before.word(count.last.code(), self._width))

    @cached_property
    def _ends_in_time(self) -> Bits:
        """A loop that steps through memory and ends on its count alone does so before a wrap."""
        make, loop, progressions = self._make, self._loop, self._progressions
        pointers = [access.pointer for access in loop.accesses if loop.is_certain(access)]
        if not (count := progressions.count) or not count.is_exact or not self._laps(pointers):
            return make.constant(1, 1)
        last = make.unknown("the last iteration", self._width)
        then = self._iteration(last, self._any_carried("last"), MemoryTrace(make, "last"))
        most = min(self._laps([*pointers, *count.comparison.args]))
        return make("and", make("not", then.goes_on), make("ult", last, most))

    def _laps(self, values: Sequence[ir.Operand]) -> list[int]:
        """For those that take constant steps, how many of them fit in their range."""
        steps = (own.step for own in map(self._progressions.of, values) if own)
        return [mask_of(step.width) // abs(step.constant) for step in steps if step.constant]
