"""Puts a quicker loop ahead of the original, which stays for the tail and as the fallback.

entry ─► overlap tests ─► head ─► a version for each alignment ─► original loop or exit
                           ▲                  │
                           └── one iteration ◄┘  if a lane leaves the path
"""

from collections.abc import Callable, Collection, Sequence

from autoise import ir
from autoise.ir import build
from autoise.ir.build import op
from autoise.ir.flow import joined_label
from autoise.passes.conditions import all_of
from autoise.passes.lanes.copies import Copier, keep_rolled
from autoise.passes.lanes.plan import LanePlan, StreamGroup
from autoise.passes.lanes.reloads import stay_steady
from autoise.passes.lanes.shape import LoopShape
from autoise.passes.lanes.steps import StepWriter, can_skip, packed_invariants
from autoise.passes.lanes.words import Alignment, WordStream

MAX_UNROLLING = 8
_MAX_UNROLLED_SIZE = 320
"""Of the main loop, in IR instructions."""
_STEPS_WORTH_A_HEAD = 24
"""A head costs some iterations of the original, and saves a funnel shift in each step."""
_MAX_PHASES_TOLD_APART = 2
_ROUNDS_WORTH_A_ROLLED_REMAINDER = 4


def unrolled(shape: LoopShape) -> ir.Function:
    """Its iterations as they are, with one test of the bound for several of them."""
    writer = _Writer(shape, 1, MAX_UNROLLING)
    writer.repeat(writer.copier.iteration, spare=0)
    return writer.finished()


def laned(plan: LanePlan, max_unrolling: int, unused: Collection[str]) -> ir.Function:
    """The original loop stands in for a head or a version whose label is `unused`."""
    return _LaneWriter(plan, max_unrolling, unused).written()


def part_label(header: str, part: str) -> str:
    """Of the `head`, or of a version: for each stream, `a` if aligned or `s` if shifted."""
    return joined_label("lanes", header, "part", part)


def has_long_runs(shape: LoopShape) -> bool:
    """Whether it hardly matters how the iterations are done that unrolling leaves over."""
    return shape.trips >= _ROUNDS_WORTH_A_ROLLED_REMAINDER * MAX_UNROLLING


class _Writer:
    """Repeats a step of some iterations for as long as the bound is sure to hold."""

    def __init__(self, shape: LoopShape, lanes: int, max_unrolling: int) -> None:
        self.copier = copier = Copier(shape)
        self._shape, self._flow, self._lanes = shape, copier.flow, lanes
        self._steps = (shape.run if lanes > 1 else shape.trips) / lanes
        # What is hoisted takes no room, such as the reloads of a `std::vector`'s own pointers.
        size = sum(node not in shape.streams.steady for node in shape.nodes)
        most = min(max_unrolling, self._steps, _MAX_UNROLLED_SIZE / (lanes * size))
        self._unrolling = 1 << max(1, int(most)).bit_length() - 1
        self._done = self._flow.label("done")
        self._trips: ir.Operand | None = None
        """How many iterations may be done without a test of the bound."""
        if bound := shape.bound:
            passes = build.as_word(bound.passes(), shape.function.word_type)
            trips = op("add", passes, int(bool(shape.last_test)))
            self._trips = self._flow.add(op("freeze", trips) if shape.departures else trips)
            self._require(bound.valid())
            self._require_left(lanes)
            if is_steady := stay_steady(shape.streams, shape.nodes, self._trips):
                self._require(is_steady)

    def repeat(self, step: Callable[[], None], spare: int) -> None:
        """A main loop of several steps, and then the steps that are left, by halves."""
        flow, lanes = self._flow, self._lanes
        count = self._unrolling
        if self._trips is None:
            return self._loop(step, count, None)
        left = flow.add(op("sub", self._left(), spare))
        self._loop(step, count, op("and", left, -count * lanes))
        if count > 2:
            flow.leave_if(op("eq", op("and", left, (count - 1) * lanes), 0), self._done)
        if count > 2 and self._steps >= _ROUNDS_WORTH_A_ROLLED_REMAINDER * count:
            self._loop(step, 1, op("and", left, (count - 1) * lanes))
        else:
            while count := count // 2:
                self._repeat_if(op("and", left, count * lanes), step, count)
        return flow.jump(self._done)

    def finished(self) -> ir.Function:
        self._flow.start(self._done)
        self.copier.finish()
        return self.copier.finished()

    def _loop(self, step: Callable[[], None], count: int, iterations: ir.Operand | None) -> None:
        flow, copier = self._flow, self.copier
        header, after = flow.label("main"), flow.label("after")
        if iterations is None:
            flow.jump(header)
        else:
            end = flow.add(op("add", copier.index, iterations))
            flow.add(build.branch(op("ne", iterations, 0), header, after))
        flow.start(header)
        for _ in range(count):
            step()
        copier.catch_up()
        latch: ir.Node = build.jump(header)
        if iterations is not None:
            latch = build.branch(op("ne", copier.index, end), header, after)
        # With instructions in place, a second pass may find room to unroll a fixed loop whole.
        if count == 1 or not self._shape.has_fixed_trips:
            keep_rolled(latch, header)
        flow.add(latch)
        if iterations is not None:
            # So that the loop need not keep a counter beside its pointers.
            flow.start(after)
            copier.move_to(end)

    def _repeat_if(self, word: ir.Operand, step: Callable[[], None], count: int) -> None:
        """If the word is not 0."""
        flow, after = self._flow, self._flow.label("after")
        flow.leave_if(op("eq", word, 0), after)
        for _ in range(count):
            step()
        self.copier.catch_up()
        flow.jump(after)
        flow.start(after)

    def _left(self) -> ir.Operand:
        assert self._trips is not None
        return op("sub", self._trips, self.copier.index)

    def _require(self, condition: ir.Operand) -> None:
        if condition != ir.Integer(ir.I1, 1):
            self._flow.leave_if(op("xor", condition, 1), self.copier.original)

    def _require_left(self, iterations: int) -> None:
        if self._trips is not None:
            self._require(op("uge", self._left(), iterations))


class _LaneWriter(_Writer):
    def __init__(self, plan: LanePlan, max_unrolling: int, unused: Collection[str]) -> None:
        super().__init__(plan.shape, plan.lanes, max_unrolling)
        self._plan, self._unused = plan, unused
        tests = [plan.test(hazard, self._trips) for hazard in plan.hazards]
        assert None not in tests, "the plan has only hazards that can be tested"
        self._require(all_of([t for t in tests if t is not None and t != ir.Integer(ir.I1, 1)]))
        self._invariants = packed_invariants(self.copier, plan)
        has_detours = plan.shape.has_detours
        self._departure = self._flow.label("detour") if has_detours else self.copier.original

    def written(self) -> ir.Function:
        flow, plan, head = self._flow, self._plan, self._flow.label("head")
        flow.jump(head)
        flow.start(head)
        aligned = {group.phase: group for group in plan.groups if group.stores}
        shifted = {group.phase: group for group in plan.groups if group.phase not in aligned}
        size = plan.word_size
        anchor = min((aligned or shifted).values(), key=lambda group: group.step % size or size)
        known = set()
        if self._can_probe() and len(plan.groups) == 1 and can_skip(plan):
            self._probed_head(anchor)
            known.add(anchor.phase)
        elif aligned or self._shape.departures or self._wants_head(anchor):
            self._peeled_head(anchor)
            known |= {anchor.phase} if self._can_reach_alignment(anchor) else set()
            aligned[anchor.phase] = anchor
        shifted = {p: g for p, g in shifted.items() if p not in aligned and p not in known}
        if self._shape.departures and not (self._can_probe() and len(shifted) == 1):
            aligned, shifted = aligned | shifted, {}
        if untested := [group for phase, group in aligned.items() if phase not in known]:
            self._require(self._are_aligned(untested))
        self._versions([*shifted.values()], {})
        if self._shape.has_detours:
            flow.start(self._departure)
            self.copier.iteration()
            self.copier.catch_up()
            if self._trips is not None:
                flow.leave_if(op("ult", self._left(), plan.lanes), self._done)
            flow.jump(head)
        return self.finished()

    def _begins(self, part: str) -> bool:
        """Unless it is unused. Its label is the same in each run of the pass."""
        label = part_label(self._shape.loop.header.label, part)
        self._flow.jump(self.copier.original if label in self._unused else label)
        if label not in self._unused:
            self._flow.start(label)
        return label not in self._unused

    def _can_probe(self) -> bool:
        """Whether each step reads one word of each group, with whole elements in the first."""
        plan = self._plan
        loads = [group for group in plan.groups if not group.stores]
        return (
            bool(self._shape.departures)
            and len({group.phase for group in loads}) == len(loads)
            and all(group.step * plan.lanes == plan.word_size for group in loads)
            and all(n.size == g.step == g.alignment for g in loads for n in g.places)
        )

    def _can_reach_alignment(self, group: StreamGroup) -> bool:
        return group.grain < group.word_size and group.alignment >= group.grain

    def _wants_head(self, anchor: StreamGroup) -> bool:
        return self._steps >= _STEPS_WORTH_A_HEAD and self._can_reach_alignment(anchor)

    def _peeled_head(self, anchor: StreamGroup) -> None:
        flow, copier, after = self._flow, self.copier, self._flow.label("aligned")
        # So many iterations turn that bit of the address over, and leave those below it.
        counts = {
            bit: bit // anchor.grain for bit in (1, 2, 4) if anchor.grain <= bit < anchor.word_size
        }
        flow.leave_if(self._are_aligned([anchor]), after)
        if self._begins("head"):
            self._require_left(self._lanes + sum(counts.values()))
            self._require_even([anchor])
            for bit, count in counts.items():
                bits = op("and", copier.at(anchor.edge, ir.I32), bit)
                self._repeat_if(bits, copier.iteration, count)
            flow.jump(after)
        flow.start(after)

    def _probed_head(self, group: StreamGroup) -> None:
        """A search needs no single iterations to get aligned: it tests its first word's lanes."""
        self._require_left(2 * self._lanes)
        self._require_even([group])
        count = self._step_writer({group.phase: "unknown"})[0].probe(reads_on=False)
        self.copier.move_to(self.copier.advanced(self.copier.index, count))

    def _are_aligned(self, groups: Sequence[StreamGroup], unit: int = 0) -> ir.Operand:
        """To a word, unless a unit is given."""
        bits = self.copier.at(groups[0].edge, ir.I32)
        for group in groups[1:]:
            bits = op("or", bits, self.copier.at(group.edge, ir.I32))
        return op("eq", op("and", bits, (unit or self._plan.word_size) - 1), 0)

    def _require_even(self, groups: Sequence[StreamGroup]) -> None:
        """C promises it of half words, but a core that forgives an odd address may be given one."""
        for unit in (2, 4):
            if own := [g for g in groups if min(g.alignment, g.word_size // 2) == unit]:
                self._require(self._are_aligned(own, unit))

    def _versions(self, open_: Sequence[StreamGroup], alignments: dict[object, Alignment]) -> None:
        """Tests the groups whose alignment is open, and writes the loop for each outcome."""
        if not open_:
            return self._version(alignments)
        tested = open_[:1] if len(open_) <= _MAX_PHASES_TOLD_APART else open_
        other = self._flow.label("shifted")
        self._flow.leave_if(op("xor", self._are_aligned(tested), 1), other)
        self._versions(open_[len(tested) :], alignments)
        self._flow.start(other)
        outcome: Alignment = "misaligned" if len(tested) == 1 else "unknown"
        return self._versions(open_[len(tested) :], alignments | {g.phase: outcome for g in tested})

    def _version(self, alignments: dict[object, Alignment]) -> None:
        shifted = [group for group in self._plan.groups if group.phase in alignments]
        if not self._begins("".join("as"[group in shifted] for group in self._plan.groups)):
            return
        self._require_even(shifted)
        spare = max((group.spare(self._lanes) for group in shifted), default=0)
        if spare:
            self._require_left(self._lanes + spare)
        writer, streams = self._step_writer(alignments)
        for stream in streams:
            stream.prime()
        self.repeat(writer.step, spare)

    def _step_writer(
        self, alignments: dict[object, Alignment]
    ) -> tuple[StepWriter, list[WordStream]]:
        copier, plan = self.copier, self._plan
        streams = [
            WordStream(copier, plan, group, alignments.get(group.phase, "aligned"))
            for group in plan.groups
        ]
        return StepWriter(copier, plan, streams, self._invariants, self._departure), streams
