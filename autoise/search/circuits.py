"""Builds the sequential hardware of a datapath that holds a loop.

The carried words are registers, and one *round* chains some iterations. Logic that is longer than
the clock is cut into stages, and then a round takes several cycles. The instruction's inputs are
held, and so are the carried words throughout a round, so the registers at the cuts need no control.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

from autoise import _native, ir
from autoise.hardware.netlist import FLIP_FLOP, netlist
from autoise.ir import Word, build
from autoise.ir.operations import OPERATIONS, at_width, mask_of
from autoise.model.datapath import Circuit, Datapath
from autoise.model.loop import RolledLoop
from autoise.passes.words import bits
from autoise.passes.words.builder import Builder, MadeCode
from autoise.passes.words.datapaths import cone_of, datapath_between

_CHAIN_LENGTHS = (1, 2, 3, 4, 6, 8, 11, 16)
# Cutting a chain asks for the delay of each step's cone.
_MAX_STEPS_TO_CUT = 150
# Cuts are placed by the delays of cones, which miss some fan-out.
_MARGINS = (1, 0.9, 0.75)


class LoopInDatapath(NamedTuple):
    """A datapath, and the names that it has for the operands and the results of a loop in it."""

    datapath: Datapath
    loop: RolledLoop
    operands: tuple[int | str, ...]
    results: tuple[str | None, ...]
    """None for one that it does not compute."""


class CircuitPoint(NamedTuple):
    """One point of an instruction's area-latency curve."""

    latency: int
    logic_area: int
    circuit: Circuit

    @property
    def register_area(self) -> int:
        return FLIP_FLOP * sum(map(int.bit_count, self.circuit.registers))

    @property
    def area(self) -> int:
        return self.logic_area + self.register_area


@lru_cache(maxsize=256)
def circuit_points(held: LoopInDatapath, clock: float) -> list[CircuitPoint]:
    """The fastest first, and each smaller than the one before."""
    points = []
    for chained in (length for length in _CHAIN_LENGTHS if length < held.loop.trips):
        may_cut = chained == 1 or chained * len(held.loop.body.steps) <= _MAX_STEPS_TO_CUT
        if not (found := list(_points(held, clock, chained, may_cut))):
            break
        points += found
        # Once a round takes several cycles, a longer chain only wastes less of the last.
        if chained > 1 and min(p.latency for p in found) > 2 * math.ceil(held.loop.trips / chained):
            break
    front: list[CircuitPoint] = []
    for point in sorted(points, key=lambda point: (point.latency, point.area)):
        if not front or point.area < front[-1].area:
            front.append(point)
    return front


class _Schedule(NamedTuple):
    """The cycles of each round, and those after the last."""

    round: int = 1
    after: int = 0

    @property
    def holds(self) -> bool:
        """Whether the carried words must wait. In one last cycle, only registers are read."""
        return self.round > 1 or self.after > 1


def _points(
    held: LoopInDatapath, clock: float, chained: int, may_cut: bool
) -> Iterator[CircuitPoint]:
    """Starting at once; and if that needs a cut, also with the registers loaded first."""
    for loads in (False, True):
        ways = (_fitted(held, clock * margin, chained, loads, may_cut) for margin in _MARGINS)
        if made := next((way for way in ways if way and way.delay() <= clock), None):
            yield made.point()
            if made.schedule == _Schedule():
                return


def _fitted(
    held: LoopInDatapath, period: float, chained: int, loads: bool, may_cut: bool
) -> "_Machine | None":
    """The control depends on the schedule, and the schedule on the control's delay."""
    machine = _Machine(held, period, chained, loads, _Schedule())
    if machine.delay() <= period:
        return machine
    while may_cut or machine.round_delay() <= period:
        needed = machine.cut()
        if machine.stages.is_too_slow:
            return None
        if needed == machine.schedule:
            return machine
        machine = _Machine(held, period, chained, loads, needed)
    return None


class _Logic:
    """Makes word operations in their simplest form, and registers."""

    def __init__(self) -> None:
        self.make = Builder(MadeCode(build.ret()))
        self.registers: list[ir.WordPhi] = []
        """The one argument of each is its next value."""
        self._lookups: dict[tuple[Word, tuple[int, ...], int], Word] = {}

    def apply(self, op: str, args: list[Word], table: tuple[int, ...]) -> Word:
        family, make = OPERATIONS[op].family, self.make.of_width(OPERATIONS[op].width)
        if family in ("zext", "sext"):
            return make.widened(args[0], family == "sext")
        args = [self.at_least(make.width, arg) for arg in args]
        if family == "lookup":
            return self.lookup(make.low_word(args[0]), table, make.width)
        if family == "select":
            args = [make("ne", args[0], 0), *args[1:]]
        return make(family, *args)

    def at_least(self, width: int, word: Word) -> Word:
        """A narrower word is extended with zeros."""
        is_narrower = isinstance(word, ir.Node) and word.type.width < width
        return self.make.of_width(width).widened(word) if is_narrower else word

    def chosen(self, width: int, condition: Word, chosen: Word, other: Word) -> Word:
        """Unlike the builder's, it adds no logic to the condition."""
        args = [self.at_least(width, condition), chosen, other]
        return ir.WordOp(ir.integer(width), args, at_width("select", width))

    def lookup(self, index: Word, table: Sequence[int], width: int) -> Word:
        if isinstance(index, int):
            return table[index] if index < len(table) else 0
        index, entries, op = self.at_least(width, index), tuple(table), at_width("lookup", width)
        made = ir.Lookup(ir.integer(width), [index], op, table=entries, ones=reduce(or_, table))
        return self._lookups.setdefault((index, entries, width), made)

    def tabulated(self, index: Word, values: Sequence[int]) -> Word:
        """The least logic that gives these values for the first values of `index`."""
        make, numbers = self.make.of_width(bits.width_of(max(values))), range(len(values))
        index = self.at_least(make.width, index)
        for down in range(len(values).bit_length()):
            step = values[1 << down] - values[0] if 1 << down < len(values) else 0
            if all(values[n] == values[0] + step * (n >> down) for n in numbers):
                if not step:
                    return values[0]
                if step > 0 and step.bit_count() == 1 and values[0] < step:
                    return make("or", make("mul", make("lshr", index, down), step), values[0])
        if set(values) == {0, 1} and sum(values) == 1:
            return make("eq", index, values.index(1))
        return self.lookup(index, values, make.width)

    def register(self, ones: int, *following: Word, width: int = 32) -> ir.WordPhi:
        width = max([width, *map(bits.width_of, following)])
        self.registers.append(ir.WordPhi(ir.integer(width), list(following), ones=ones))
        return self.registers[-1]


class _Stages:
    """Cuts logic with registers, so that no path is longer than the period."""

    def __init__(self, logic: _Logic, period: float) -> None:
        self._logic, self.period = logic, period
        self._stage: dict[Word, int] = {}
        self._later: dict[Word, Word] = {}
        self.changing: set[Word] = set()
        """The inputs of the logic that have other values in later stages."""
        self.is_too_slow = False
        """Whether one operation alone is longer than the period."""

    def cut(self, outputs: Sequence[Word]) -> int:
        """Changes their cones in place, and returns their last stage."""
        for word in cone_of(outputs, self._stage):
            args = word.args
            stage = max(self._stage.get(arg, 0) for arg in args)
            word.args = [a if self._stage.get(a, 0) == stage else self.later(a) for a in args]
            if not _is_wiring(word) and _delay([word]) > self.period:
                stage, word.args = stage + 1, [self.later(arg) for arg in args]
                self.is_too_slow |= _delay([word]) > self.period
            self._stage[word] = stage
        return max((self._stage.get(output, 0) for output in outputs), default=0)

    def reuse(self, register: ir.WordPhi, word: Word) -> None:
        """Makes a register that takes the word anyway serve at the cut after it."""
        if isinstance(word, ir.WordOp) and word.type == register.type:
            register.ones |= word.ones
            self._later[word] = register

    def later(self, word: Word) -> Word:
        """The word in any later stage. Wiring is repeated there, so that registers are shared."""
        if isinstance(word, int) or not (isinstance(word, ir.WordOp) or word in self.changing):
            return word
        if word not in self._later:
            if isinstance(word, ir.WordOp) and _is_wiring(word):
                self._later[word] = word.copy(args=[self.later(arg) for arg in word.args])
            else:
                self._later[word] = self._logic.register(word.ones, word)
        return self._later[word]


class _Machine:
    """The logic and the registers for one schedule.

    If it `loads`, the cycles before the first round put the initial values into the registers, and
    what depends on no data is made a cycle ahead. That takes the control off the rounds' paths.
    """

    def __init__(
        self, held: LoopInDatapath, period: float, chained: int, loads: bool, schedule: _Schedule
    ) -> None:
        self._held, self._logic, self.schedule = held, _Logic(), schedule
        self.stages = stages = _Stages(self._logic, period)
        self._inputs = [ir.WordNode(ir.integer(width), []) for width in held.datapath.input_widths]
        self._words: dict[int | str, Word] = {f"x{n}": word for n, word in enumerate(self._inputs)}
        operands, count = [self._word(name) for name in held.operands], held.loop.carried
        self._loading = stages.cut(operands) + 1 if loads else 0
        if loads:
            operands[count:] = map(stages.later, operands[count:])
            self._words = {name: stages.later(word) for name, word in self._words.items()}
        self._rounds = math.ceil(held.loop.trips / chained)
        self.latency = self._loading + self._rounds * schedule.round + schedule.after
        self._cycle = ir.WordNode(ir.I32, [], ones=bits.low_bits((self.latency - 1).bit_length()))
        self._following: dict[ir.WordPhi, Word] = {}
        """What each carried register takes, once it is loaded."""
        stable = len(self._logic.registers)
        results = self._chain(operands, chained)
        self._changing: set[Word] = {self._cycle, *self._logic.registers[stable:]}
        self._results = [word for name, word in zip(held.results, results, strict=True) if name]
        self._words.update(zip(filter(None, held.results), self._results, strict=True))
        outputs = (self._word(f"t{step}") for step in held.datapath.outputs)
        self._outputs = [*map(self._logic.at_least, held.datapath.output_widths, outputs)]

    def delay(self) -> float:
        return _delay_of(self._circuit().logic)

    def round_delay(self) -> float:
        return _delay(self._round_outputs())

    def cut(self) -> _Schedule:
        """The schedule that the stages need, which is no shorter than its own."""
        (cycles, after), stages = self.schedule, self.stages
        needed = stages.cut(self._round_outputs()) + 1
        if needed > cycles:
            return _Schedule(needed)
        runs_on = after and not self.schedule.holds
        if runs_on:
            stages.changing = self._changing
            for register, word in self._following.items():
                stages.reuse(register, word)
        needed = stages.cut(self._outputs) + 1 - cycles
        if runs_on:
            self._outputs = [w if stages.cut([w]) else stages.later(w) for w in self._outputs]
        return _Schedule(cycles, max(after, needed))

    def point(self) -> CircuitPoint:
        circuit = self._circuit()
        # The price has a leg of the result multiplexer for each output, but a register needs none.
        logic, results = netlist(circuit.logic), len(self._outputs)
        legs = (logic.legs(len(circuit.logic.outputs)) - logic.legs(results)) * OPERATIONS[
            "select"
        ].area
        area = round(_native.price(circuit.logic, math.inf)[1] - legs)
        return CircuitPoint(self.latency, area, circuit)

    def _word(self, name: int | str) -> Word:
        """What the datapath computes outside the loop."""
        if isinstance(name, str) and name not in self._words:
            datapath = self._held.datapath
            op, args = datapath.steps[int(name[1:])]
            table = datapath.tables[int(args[1])] if OPERATIONS[op].family == "lookup" else ()
            self._words[name] = self._logic.apply(op, [*map(self._word, args)], table)
        return name if isinstance(name, int) else self._words[name]

    def _chain(self, operands: list[Word], chained: int) -> list[Word]:
        """Makes one round. Returns the loop's results, as they are in the last."""
        logic, loop, results = self._logic, self._held.loop, list[Word]()
        widths, invariants = loop.body.output_widths[: loop.carried], operands[loop.carried :]
        initial = [*map(logic.at_least, widths, operands)]
        masks = zip(_carried_bits(loop, operands, chained), initial, widths, strict=True)
        registers = [
            logic.register(later | bits.ones(first) * bool(self._loading), width=width)
            for later, first, width in masks
        ]
        starts = logic.make("ult", self._cycle, self._loading or self.schedule.round)
        carried: list[Word] = [
            register
            if self._loading
            else logic.make.of_width(width)(
                "select", logic.at_least(width, starts), first, register
            )
            for first, register, width in zip(initial, registers, widths, strict=True)
        ]
        for place in range(chained):
            known = [self._known(values[place::chained]) for values in loop.known]
            outputs = loop.body.interpret([*carried, *invariants, *known], 0, logic.apply)
            carried = outputs[: loop.carried]
            if place == (loop.trips - 1) % chained:
                results = outputs[loop.carried :]
        advances = self._advances()
        for register, first, word in zip(registers, initial, carried, strict=True):
            width = register.type.width
            word = logic.at_least(width, word)
            word = logic.chosen(width, advances, word, register) if self.schedule.holds else word
            self._following[register] = word
            register.args = [logic.chosen(width, starts, first, word) if self._loading else word]
        return results

    @property
    def _times(self) -> range:
        """Of the cycles in which the control matters, from the start of the first round."""
        cycles, after = self.schedule
        return range(-self._loading, self._rounds * cycles + after * self.schedule.holds)

    def _known(self, values: Sequence[int]) -> Word:
        """A word that has one of these values in each round."""
        logic, times = self._logic, self._times[bool(self._loading) :]
        rounds = [min(max(time // self.schedule.round, 0), self._rounds - 1) for time in times]
        word = logic.tabulated(logic.tabulated(self._cycle, rounds), values)
        is_early = self._loading and isinstance(word, ir.Node)
        return logic.register(bits.ones(word), word) if is_early else word

    def _advances(self) -> Word:
        """1 in the last cycle of each round but the last."""
        logic, cycles = self._logic, self.schedule.round
        last = (self._rounds - 1) * cycles
        ends = [int(0 <= time < last and time % cycles == cycles - 1) for time in self._times]
        if cycles == 1:
            return logic.tabulated(self._cycle, ends)
        # It changes within a round, so it must pass no cut.
        return logic.register(1, logic.tabulated(self._cycle, ends[1:]))

    def _wanted(self) -> dict[ir.Node, int]:
        return bits.wanted_bits([build.ret(*self._outputs)])

    def _round_outputs(self) -> list[Word]:
        wanted = self._wanted()
        return [
            *(w for register, w in self._following.items() if register in wanted),
            *self._results,
        ]

    def _circuit(self) -> Circuit:
        wanted = self._wanted()
        used = [register for register in self._logic.registers if register in wanted]
        masks = [register.ones & wanted[register] for register in used]
        following = [_masked(r.args[0], mask, r.type) for r, mask in zip(used, masks, strict=True)]
        widths = [*self._held.datapath.output_widths, *(r.type.width for r in used)]
        inputs = [*self._inputs, self._cycle, *used]
        logic = _datapath(inputs, [*self._outputs, *following], widths)
        return Circuit.model_construct(logic=logic, registers=tuple(masks))


def _carried_bits(loop: RolledLoop, operands: Sequence[Word], chained: int) -> list[int]:
    """Those that can be 1 in each carried word, between two rounds."""

    def apply(op: str, args: list[Word], table: tuple[int, ...]) -> Word:
        ones = reduce(or_, table) if table else bits.possible_ones(op, args)
        return ir.WordNode(ir.I64, [], ones=ones)

    known = [ir.WordNode(ir.I64, [], ones=reduce(or_, values)) for values in loop.known]
    carried, ever = operands[: loop.carried], [0] * loop.carried
    for trip in range(1, loop.trips):
        before = [*map(bits.ones, carried)]
        inputs = [*carried, *operands[loop.carried :], *known]
        carried = loop.body.interpret(inputs, 0, apply)[: loop.carried]
        is_settled = before == [*map(bits.ones, carried)]
        if is_settled or trip % chained == 0:
            ever = [ones | bits.ones(word) for ones, word in zip(ever, carried, strict=True)]
        if is_settled:
            break
    return ever


def _is_wiring(word: ir.WordOp) -> bool:
    is_fixed = word.family in ("shl", "lshr", "ashr", "and", "or") and isinstance(word.args[1], int)
    is_rotation = (
        word.family == "funnel" and isinstance(word.args[2], int) and len(set(word.args)) == 2
    )
    return is_fixed or is_rotation or word.family in ("bswap", "bitreverse", "zext", "sext")


def _masked(word: Word, mask: int, type_: ir.Type) -> Word:
    is_whole = mask == mask_of(type_.width)
    return word if is_whole else ir.WordOp(type_, [word, mask], at_width("and", type_.width))


def _datapath(
    inputs: Sequence[ir.WordNode], outputs: Sequence[Word], widths: Sequence[int] = ()
) -> Datapath:
    """Each narrow input is masked, so that the model prices only the bits that it has."""
    cone = cone_of(outputs)
    copies: dict[Word, Word] = {word: _masked(word, word.ones, word.type) for word in inputs}
    for word in cone:
        copies[word] = word.copy(args=[copies.get(arg, arg) for arg in word.args])
    datapath = datapath_between(inputs, [copies.get(word, word) for word in outputs], widths)
    assert datapath, "these are all its inputs"
    return datapath


def _delay(outputs: Sequence[Word]) -> float:
    read = itertools.chain(outputs, *(word.args for word in cone_of(outputs)))
    leaves = (w for w in read if isinstance(w, ir.WordNode) and not isinstance(w, ir.WordOp))
    return _delay_of(_datapath(list(dict.fromkeys(leaves)), outputs))


def _delay_of(datapath: Datapath) -> float:
    """As `modelled_delay`, without the records that it makes."""
    delay = _native.netlist(datapath, 1, math.inf, False)["delay"]
    assert isinstance(delay, float)
    return delay
