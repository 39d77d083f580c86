"""A loop as an instruction that does one of its iterations at a time, and the code around that."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import cast, op, words_of
from autoise.passes.whole_loops.bodies import LoopSlot, LoweredBody
from autoise.passes.whole_loops.inner_loops import InnerLoop, incoming
from autoise.passes.whole_loops.predication import HeldValue, LoopContext, Predicated
from autoise.passes.whole_loops.progressions import Progression
from autoise.passes.whole_loops.sums import AtLeast, Sum

Result = Callable[[Mapping[LoopSlot, ir.Operand]], ir.Operand]
"""Gives the code for a value after the loop, from the words that are moved out."""


class LaneCount(NamedTuple):
    """How many iterations of a loop its instruction does at once."""

    lanes: int
    trips: LoopSlot
    """It has how many there are in all."""


@dataclass(frozen=True)
class Converted:
    """A loop, and all that is needed to put an instruction in its place."""

    loop: InnerLoop
    body: LoweredBody
    moved_out: Sequence[LoopSlot]
    results: Mapping[ir.Node, Result]
    carried: Mapping[ir.Node, HeldValue]
    """The registers of each phi that is no counter."""
    tables: Collection[ir.Node]
    """The loads that its tables serve."""
    way_out: LoopSlot | None = None
    """If the loop leaves to several blocks, this has the number of the one to go to."""
    tests: Sequence[AtLeast] = ()
    """Those that it needs however it is scheduled."""
    earlier_tests: Sequence[AtLeast] = ()
    """Those that the program has passed to come to this version of the loop."""
    lanes: LaneCount | None = None
    streamed: Mapping[ir.MemoryAccess, bool] = field(default_factory=dict)
    """The loads that are cut from whole words, each with whether it goes up through its array."""


class Results:
    """Collects the registers that hold the values which the code after a loop reads."""

    def __init__(self, around: LoopContext, tests_the_count: bool = False) -> None:
        self._around, self._tests_the_count = around, tests_the_count
        self.moved_out: dict[LoopSlot, None] = {}
        self.held: dict[ir.Operand, HeldValue] = {}
        """The registers that end up with a value of the loop's last iteration."""

    def of(self, value: ir.Operand, latest: Callable[[], ir.Operand]) -> Result:
        """`latest` is asked for the value within the instruction, if nothing has it yet."""
        progressions = self._around.progressions
        if not self._around.loop.holds(value):
            return lambda _: value
        if (progression := progressions.of(value)) and (result := self._recounted(progression)):
            return lambda words: cast(result(words), ir.type_of(value))
        if value not in self.held:
            self.held[value] = self.kept(latest())
        return self.read(self.held[value], ir.type_of(value))

    def kept(self, value: ir.Operand) -> HeldValue:
        """In registers that each iteration writes, and none reads."""
        body = self._around.body
        slots = [body.slot(following=word) for word in words_of(value, body.word_bits)]
        return HeldValue(slots, ir.type_of(value).width)

    def read(self, held: HeldValue, type_: ir.Type) -> Result:
        self.moved_out |= dict.fromkeys(held.slots)
        return lambda words: cast(held.value(words), type_)

    def _recounted(self, value: Progression) -> Result | None:
        """From the count of iterations, or from a register that the loop needs anyway."""
        count = self._around.progressions.count
        if count and count.is_exact and (not count.tests or self._tests_the_count):
            return lambda _: op("add", value.at(count.last).code(), 0)
        for held, slot in self._around.counters.values():
            step, own = value.step.constant, held.step.constant
            is_multiple = value.step == held.step or (step and own and step % own == 0)
            if is_multiple and value.width == held.width:
                # It may start from poison, if the loop never comes to the access that it is for.
                if slot not in self.moved_out:
                    slot.start, self.moved_out[slot] = op("freeze", held.first.code()), None
                factor = step // own if step and own else 1
                before = value.first - (Sum.of(slot.start or 0) + held.step) * factor
                return partial(_scaled, slot, factor, before)
        return None


def _scaled(
    slot: LoopSlot, factor: int, base: Sum, words: Mapping[LoopSlot, ir.Operand]
) -> ir.Operand:
    return (base + Sum.of(words[slot]) * factor).code()


def converted(around: LoopContext, operand_count: int) -> Converted | None:
    loop, progressions, results = around.loop, around.progressions, Results(around)
    addresses = {
        access: (around.counted(touched.address), touched)
        for access, touched in around.footprints.items()
        if touched.address
    }
    given = _exit_on_a_pointer(around)
    counters = {phi: own for phi in loop.phis if (own := progressions.of(phi))}
    given |= {phi: around.counted(own) for phi, own in counters.items()}
    carried = {phi: around.carried(phi) for phi in loop.phis if phi not in counters}
    given |= {phi: around.body.define(held.value()) for phi, held in carried.items()}
    iteration = Predicated(around, given, addresses)
    for phi, held in carried.items():
        held.write(iteration.value(loop.next(phi)))
        results.held[loop.next(phi)] = held

    def result(phi: ir.Node) -> Result:
        edges = [edge for edge in loop.exits if edge.target == phi.block.label]
        values = [incoming(phi, edge.source) for edge in edges]
        if len(set(values)) == 1:
            return results.of(values[0], partial(iteration.value, values[0]))
        ways = [(*edge, iteration.value(value)) for edge, value in zip(edges, values, strict=True)]
        return results.read(results.kept(iteration.chosen(ways)), phi.type)

    found, targets, way_out = {phi: result(phi) for phi in loop.results}, targets_of(loop), None
    if targets[1:]:
        numbered = [(*edge, targets.index(edge.target)) for edge in loop.exits]
        (way_out,) = results.kept(iteration.chosen(numbered)).slots
        results.moved_out[way_out] = None
    moved_out, goes_on = list(results.moved_out), iteration.takes(loop.latch, loop.header.label)
    body = around.body.lowered(goes_on, moved_out, operand_count, around.variables)
    return (
        Converted(loop, body, moved_out, found, carried, around.tables, way_out) if body else None
    )


def targets_of(loop: InnerLoop) -> list[str]:
    return list(dict.fromkeys(edge.target for edge in loop.exits))


def _exit_on_a_pointer(around: LoopContext) -> dict[ir.Node, ir.Operand]:
    """The comparison that counts the loop, as one of a pointer, which saves the counter.

    With a step above 1 a pointer comes round sooner than a counter, so the count must be exact.
    """
    count = around.progressions.count
    if not count or count.tests:
        return {}
    certain = (own.address for at, own in around.footprints.items() if around.loop.is_certain(at))
    for address in filter(None, certain):
        if (step := address.step.constant) and (count.is_exact or abs(step) == 1):
            held, slot = around.counter(address)
            end = around.body.slot(held.at(count.last).code()).word
            test = op("ne" if count.stays_if else "eq", slot.word, end)
            return {count.comparison: around.body.define(test)}
    return {}
