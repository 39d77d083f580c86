"""A counted loop as an instruction that does several iterations at once, and loads whole words.

Each iteration of the loop is a lane, which is active while the count lasts. An array may start
anywhere in a word, so each group of elements is cut from two words, of which the earlier is kept
in a register. The instruction's first iteration has no active lane, and only fills those.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import cast, constant, op
from autoise.passes.whole_loops.conversion import Converted, LaneCount, Results
from autoise.passes.whole_loops.inner_loops import InnerLoop, incoming
from autoise.passes.whole_loops.overlap import Footprint, separation
from autoise.passes.whole_loops.predication import LoopContext, Predicated
from autoise.passes.whole_loops.progressions import Progression
from autoise.passes.whole_loops.sums import AtLeast, Sum

LANE_COUNTS = (1, 2, 4)
# A larger datapath is slow to schedule, and is held back by its logic, not by its accesses.
_MAX_STEPS = 250


class _Stream(NamedTuple):
    """Loads of one size that go through one array together, and pass over no whole word."""

    edge: Sum
    """The first byte that they meet: the lowest, or the highest if they go down."""
    step: int
    size: int
    depths: dict[ir.MemoryAccess, int]
    """How many bytes past the edge each load begins, in the direction of travel."""
    tests: list[AtLeast]
    """That no store changes an element between its word's load and its own iteration."""

    @property
    def span(self) -> int:
        return max(self.depths.values()) + self.size


def unrolled(around: LoopContext, lanes: int, operand_count: int) -> Converted | None:
    """None unless it saves accesses."""
    count, loop = around.progressions.count, around.loop
    if not count or not count.is_exact or not (streams := list(_streams(around, lanes))):
        return None
    grid, results = _Grid(around, lanes, count.last + 1), Results(around, tests_the_count=True)
    elements = [grid.elements(stream) for stream in streams]
    counters = {phi: own for phi in loop.phis if (own := around.progressions.of(phi))}
    carried = {phi: around.carried(phi) for phi in loop.phis if phi not in counters}
    values = {phi: around.body.define(held.value()) for phi, held in carried.items()}
    sums = {phi: addends for phi in carried if (addends := _addends(loop, phi))}
    leaving = [incoming(phi, loop.latch) for phi in loop.results]
    following = {loop.next(phi) for phi in carried}
    if any(loop.holds(v) and v not in following and not around.progressions.of(v) for v in leaving):
        return None

    totals: dict[ir.Node, ir.Operand] = {}
    for lane, active in enumerate(grid.active[:lanes]):
        given = {phi: grid.counted(own, lane) for phi, own in counters.items()} | values
        given |= {load: value for stream in elements for load, value in stream[lane].items()}
        addresses = {a: grid.address(own, lane) for a, own in around.footprints.items()}
        iteration = Predicated(around, given, {a: at for a, at in addresses.items() if at}, active)
        for phi, value in values.items():
            for sign, addend in sums.get(phi, ()):
                total = totals.get(phi) or op("and", value, 0)
                totals[phi] = op(sign, total, _masked(iteration.value(addend), active))
            if phi not in sums:
                latest = op("select", active, iteration.value(loop.next(phi)), value)
                values[phi] = around.body.define(latest)
    for phi, held in carried.items():
        held.write(op("add", values[phi], totals[phi]) if phi in sums else values[phi])
        results.held[loop.next(phi)] = held

    found = {
        p: results.of(value, lambda: 0) for p, value in zip(loop.results, leaving, strict=True)
    }
    moved_out = list(results.moved_out)
    body = around.body.lowered(grid.active[lanes], moved_out, operand_count, around.variables)
    tests = [*count.tests, *(test for stream in streams for test in stream.tests)]
    if not body or len(body.instruction.datapath.steps) > _MAX_STEPS:
        return None
    made = Converted(loop, body, moved_out, found, carried, around.tables, tests=tests)
    rising = {load: stream.step > 0 for stream in streams for load in stream.depths}
    return replace(made, lanes=LaneCount(lanes, grid.limit), streamed=rising)


class _Grid:
    """The lanes of one instruction, and the one counter from which their addresses follow."""

    def __init__(self, around: LoopContext, lanes: int, trips: Sum) -> None:
        self._around, self._body, self._lanes = around, around.body, lanes
        counter = around.body.slot(constant(around.loop.function.word_type, -lanes))
        self.limit = around.body.slot(trips.code())
        self._done = self._body.define(op("and", counter.word, -lanes))
        counter.next = op("add", self._done, lanes)
        numbers = [*(op("or", self._done, lane) for lane in range(lanes)), counter.next]
        self.active = [self._body.define(op("ult", number, self.limit.word)) for number in numbers]
        """Of each lane, and then of the next iteration's first."""
        self._origins: dict[tuple[Sum, int, int], tuple[Sum, ir.Operand]] = {}

    def counted(self, progression: Progression, lane: int) -> ir.Operand:
        first, step = progression.at(lane), progression.step.constant
        if not step:
            wide = progression.step * self._lanes
            start = self._around.counted(Progression(progression.first - wide, wide))
            return op("add", start, op("mul", self._around.word(progression.step), lane))
        if (key := (first.variable, step, first.width)) not in self._origins:
            done = cast(self._done, ir.integer(first.width))
            origin = op("add", self._around.word(first), op("mul", done, step))
            self._origins[key] = first, self._body.define(origin)
        known, value = self._origins[key]
        return op("add", value, (first - known).offset)

    def address(self, touched: Footprint, lane: int) -> tuple[ir.Operand, Footprint] | None:
        if not (own := touched.address):
            return None
        wide = Progression(own.at(lane), own.step * self._lanes)
        return self.counted(own, lane), touched._replace(address=wide)

    def elements(self, stream: _Stream) -> list[dict[ir.Node, ir.Operand]]:
        """What its loads give in each lane."""
        words, stride, found = self._aligned_words(stream), abs(stream.step), []
        for lane in range(self._lanes):
            own: dict[ir.Node, ir.Operand] = {}
            for load, depth in stream.depths.items():
                number, byte = divmod(lane * stride + depth, 4)
                byte = byte if stream.step > 0 else 4 - stream.size - byte
                own[load] = self._body.define(cast(op("lshr", words[number], 8 * byte), load.type))
            found.append(own)
        return found

    def _aligned_words(self, stream: _Stream) -> list[ir.Operand]:
        """The bytes of this iteration, as if the stream's edge were that of a word."""
        rises, stride, body = stream.step > 0, abs(stream.step), self._body
        edge = body.slot(stream.edge.code()).word
        # How many of those bytes are in the word that came before.
        early = op("and", op("sub", 0, edge) if rises else op("add", edge, 1), 4 - stream.size)
        cases = {bytes_: op("eq", early, bytes_) for bytes_ in range(stream.size, 4, stream.size)}
        kept, count, words = body.slot(), stride * self._lanes // 4, list[ir.Operand]()
        before: ir.Operand = kept.word
        for number in range(count):
            # A word is loaded only if the loop touches it: in the first lane that would.
            owner = [(own + 4 * number + stride - stream.span) // stride for own in range(4)]
            condition = self.active[owner[0]]
            for bytes_, is_so in cases.items():
                needed = self.active[owner[bytes_]]
                needed = op("or", needed, self.active[-1]) if number == count - 1 else needed
                condition = op("select", is_so, needed, condition)
            offset = (3 + 4 * number) * (1 if rises else -1)
            within = op("add", op("add", edge, op("mul", self._done, stream.step)), offset)
            touched = self._word_footprint(stream, offset)
            word = aligned = body.load(touched, 4, op("and", within, -4), condition)
            for bytes_, is_so in cases.items():
                pair = (word, before, 8 * bytes_) if rises else (before, word, 32 - 8 * bytes_)
                aligned = op("select", is_so, op("fshl", *pair), aligned)
            words.append(body.define(aligned))
            before = kept.next = word
        return words

    def _word_footprint(self, stream: _Stream, offset: int) -> Footprint:
        """A word may reach into the variable beside the array."""
        outermost = [min(stream.depths, key=stream.depths.__getitem__)]
        touched = self._around.footprints[outermost[0]]
        address = Progression(stream.edge + offset - 3, Sum.of(stream.step * self._lanes))
        extent, rest = touched.extent, stream.span - stream.size
        if extent:
            start = extent.start - (0 if stream.step > 0 else rest)
            extent = extent._replace(start=start, length=extent.length + rest).in_whole_words()
        return touched._replace(size=7, address=address, extent=extent, objects=None)


def _streams(around: LoopContext, lanes: int) -> Iterator[_Stream]:
    groups: dict[tuple[Sum, int, int], dict[ir.MemoryAccess, int]] = {}
    for access, touched in around.footprints.items():
        step = touched.address and touched.address.step.constant
        is_narrow_load = not touched.stores and touched.size < 4 and around.loop.is_certain(access)
        if (
            touched.address
            and step
            and is_narrow_load
            and step * lanes % 4 == step % touched.size == 0
        ):
            first = touched.address.first
            groups.setdefault((first.variable, step, touched.size), {})[access] = first.offset
    for (base, step, size), offsets in groups.items():
        edge = min(offsets.values()) if step > 0 else max(offsets.values()) + size - 1
        depths = {a: at - edge if step > 0 else edge - at - size + 1 for a, at in offsets.items()}
        starts = [*sorted(depths.values()), abs(step)]
        gaps = [after - before - size for before, after in pairwise(starts)]
        is_dense = gaps[-1] >= 0 and max(gaps) < 4 and not any(at % size for at in starts)
        tests = _unchanged(around, depths, lanes)
        if is_dense and abs(step) < 4 * len(depths) and tests is not None:
            yield _Stream(base + edge, step, size, depths, tests)


def _unchanged(
    around: LoopContext, loads: Mapping[ir.MemoryAccess, int], lanes: int
) -> list[AtLeast] | None:
    place, prints, tests = around.loop.accesses.index, around.footprints, []
    for store in (access for access, touched in prints.items() if touched.stores):
        for load in loads:
            ahead = range(place(store) > place(load), lanes + 4)
            if (own := separation(prints[store], prints[load], ahead)) is None:
                return None
            tests += own
    return tests


def _addends(loop: InnerLoop, phi: ir.Node) -> Sequence[tuple[str, ir.Operand]]:
    """If the loop only adds to the phi and subtracts from it, what. Lanes can then sum theirs."""
    found, value = [], phi
    while value is not loop.next(phi):
        match loop.function.users[value]:
            case [ir.Arithmetic(op="add" | "sub") as user] if loop.holds(user):
                if user.op == "sub" and user.args[0] is not value:
                    return ()
                found.append((user.op, user.args[user.args[0] is value]))
                value = user
            case _:
                return ()
    is_private = all(user is phi or not loop.holds(user) for user in loop.function.users[value])
    return found if is_private else ()


def _masked(value: ir.Operand, active: ir.Operand) -> ir.Operand:
    """0 unless the lane is active. It clears a narrow factor, so that products still sum as one."""
    match value:
        case ir.Cast(args=[narrow], op="zext" | "sext"):
            return value.copy(args=[_masked(narrow, active)])
        case ir.Arithmetic(args=[first, second], op="mul"):
            is_second = isinstance(second, ir.Cast) and not isinstance(first, ir.Cast)
            masked, other = (second, first) if is_second else (first, second)
            return op("mul", _masked(masked, active), other)
    return op("select", active, value, 0)
