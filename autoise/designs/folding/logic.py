"""Word-level logic as a graph of wires, which is easier to rearrange than a datapath's steps."""

import functools
import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from autoise import _native
from autoise.hardware.netlist import netlist
from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, WORD_MASK
from autoise.model.datapath import Datapath, Step

LEAF, DELAY = "leaf", "delay"
# As in `native/src/datapath/costs.rs`: for each doubling of a load, and for an XOR after logic.
_FAN_OUT_DELAY, _LATER_XOR_DELAY = 0.045, 1.3


@dataclass(eq=False, repr=False)
class Wire:
    """An operation's result, a `LEAF` that is driven from outside, or a `DELAY` of one cycle."""

    number: int
    """Higher than those of its operands."""
    op: str
    args: tuple["Signal", ...]
    ones: int
    """The bits that can be 1."""
    table: tuple[int, ...] = ()

    def __hash__(self) -> int:
        return self.number

    @property
    def operands(self) -> list["Wire"]:
        return [arg for arg in self.args if isinstance(arg, Wire)]


Signal: TypeAlias = Wire | int


def ones(*signals: Signal) -> int:
    """The bits that can be 1 in any of them."""
    bits = 0
    for signal in signals:
        bits |= signal if isinstance(signal, int) else signal.ones
    return bits


def cone(roots: Iterable[Signal]) -> list[Wire]:
    """All that they read, each after its operands."""
    found = {root for root in roots if isinstance(root, Wire)}
    pending = list(found)
    while pending:
        for operand in pending.pop().operands:
            if operand not in found:
                found.add(operand)
                pending.append(operand)
    return sorted(found, key=lambda wire: wire.number)


def uses(roots: Sequence[Signal]) -> Counter[Signal]:
    return Counter([*roots, *(operand for wire in cone(roots) for operand in wire.operands)])


def gate_delay(wire: Wire, loads: int = 1) -> float:
    """As the datapath model has it for the operation alone."""
    driving = _FAN_OUT_DELAY * math.log2(max(loads, 1))
    if wire.op in (LEAF, DELAY):
        return driving
    shape = tuple((isinstance(arg, Wire), ones(arg)) for arg in wire.args)
    return _alone(wire.op, shape, wire.table) + driving


def arrivals(roots: Sequence[Signal]) -> dict[Signal, float]:
    """When each wire has settled, counted from the last register."""
    times, loads = dict[Signal, float](), uses(roots)
    for wire in cone(roots):
        start = max(map(times.__getitem__, wire.operands), default=0) * (wire.op != DELAY)
        times[wire] = start + gate_delay(wire, loads[wire])
    return times


class Logic:
    """Makes wires. It folds constants, and makes no wire twice."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._made: dict[object, Wire] = {}

    def leaf(self, bits: int = WORD_MASK) -> Wire:
        return Wire(next(self._numbers), LEAF, (), bits)

    def make(self, op: str, *args: Signal, table: tuple[int, ...] = ()) -> Signal:
        if op != DELAY and OPERATIONS[op].commutes:
            args = tuple(sorted(args, key=lambda a: math.inf if isinstance(a, int) else a.number))
        if (simpler := _simplified(op, args, table)) is not None:
            return simpler
        if not (bits := _ones(op, args, table)):
            return 0
        if (key := (op, args, table)) not in self._made:
            self._made[key] = Wire(next(self._numbers), op, args, bits, table)
        return self._made[key]

    def like(self, wire: Wire, args: Sequence[Signal]) -> Signal:
        return wire if wire.op == LEAF else self.make(wire.op, *args, table=wire.table)

    def delayed(self, signal: Signal, cycles: int) -> Signal:
        for _ in range(cycles):
            signal = self.make(DELAY, signal)
        return signal

    def tree(self, op: str, terms: Iterable[tuple[float, Signal]]) -> tuple[float, Signal]:
        """Of terms with their arrival times, the latest nearest the root, as in the model."""
        order = itertools.count()
        heap = sorted((time, next(order), term) for time, term in terms)
        while len(heap) > 1:
            (_, _, first), (time, _, second) = heapq.heappop(heap), heapq.heappop(heap)
            joined = self.make(op, first, second)
            time += gate_delay(joined) if isinstance(joined, Wire) else 0
            heapq.heappush(heap, (time, next(order), joined))
        return (heap[0][0], heap[0][2]) if heap else (0, 0)

    def joined(self, op: str, terms: Iterable[Signal]) -> Signal:
        return self.tree(op, ((0, term) for term in terms))[1]

    def rewritten(
        self, roots: Sequence[Signal], rule: Callable[[Wire, list[Signal]], Signal]
    ) -> list[Signal]:
        """`rule` gets each wire of their cone, and what its arguments have become."""
        new: dict[Signal, Signal] = {}
        for wire in cone(roots):
            new[wire] = rule(wire, [new.get(arg, arg) for arg in wire.args])
        return [new.get(root, root) for root in roots]

    def driven(self, roots: Sequence[Signal], leaves: Mapping[Wire, Signal]) -> list[Signal]:
        """With these in place of some leaves."""
        return self.rewritten(
            roots, lambda wire, args: leaves[wire] if wire in leaves else self.like(wire, args)
        )


def as_datapath(inputs: Sequence[Wire], outputs: Sequence[Signal]) -> Datapath:
    """The leaves and delays that the outputs read must be among the inputs."""
    steps, tables, names = list[Step](), dict[tuple[int, ...], int](), dict[Signal, int | str]()

    def step(op: str, *args: int | str) -> str:
        steps.append(Step(op, args))
        return f"t{len(steps) - 1}"

    for index, wire in enumerate(inputs):
        # The mask tells the model how narrow it is.
        is_whole = wire.ones == WORD_MASK
        names[wire] = f"x{index}" if is_whole else step("and", f"x{index}", wire.ones)
    for wire in cone(outputs):
        if wire not in names:
            args = [arg if isinstance(arg, int) else names[arg] for arg in wire.args]
            args += [tables.setdefault(wire.table, len(tables))] if wire.op == "lookup" else []
            names[wire] = step(wire.op, *args)
    named = (output if isinstance(output, int) else names[output] for output in outputs)
    results = [name if str(name).startswith("t") else step("const", name) for name in named]
    numbers = tuple(int(str(name)[1:]) for name in results)
    return Datapath(inputs=len(inputs), steps=(*steps,), outputs=numbers, tables=(*tables,))


def _simplified(op: str, args: Sequence[Signal], table: Sequence[int]) -> Signal | None:
    constants = [arg for arg in args if isinstance(arg, int)]
    first, last = args[0], args[-1]
    if op == "lookup" and isinstance(first, int):
        return table[first] if first < len(table) else 0
    if op == "const" or (op == DELAY and constants):
        return first
    if len(constants) == len(args):
        return _native.apply(op, constants)
    if op in ("xor", "or", "add", "sub", "shl", "lshr", "ashr") and last == 0:
        return first
    if op == "and" and isinstance(last, int) and not ones(first) & ~last:
        return first
    if op == "xor" and first is last:
        return 0
    if op == "select" and (isinstance(first, int) or args[1] == last):
        return args[1] if first else last
    return None


def _ones(op: str, args: Sequence[Signal], table: Sequence[int]) -> int:
    masks = list(map(ones, args))
    if op in ("xor", "or", "select", "lookup", DELAY):
        return ones(*table or masks[op == "select" :])
    if op in ("and", "bswap", "bitreverse"):
        return _native.apply(op, masks)
    if OPERATIONS[op].shift_operand is not None and isinstance(args[-1], int):
        return _native.apply(op, masks)
    if op == "mulhu":
        return (1 << (math.prod(masks) >> 32).bit_length()) - 1
    if op in ("add", "mul"):
        most = sum(masks) if op == "add" else math.prod(masks)
        return (1 << most.bit_length()) - 1 & WORD_MASK
    return 1 if op in OPPOSITE_COMPARISON else WORD_MASK


@functools.lru_cache(maxsize=4096)
def _alone(op: str, shape: tuple[tuple[bool, int], ...], table: tuple[int, ...]) -> float:
    """`shape` says of each argument whether it varies, and gives its bits."""
    args = tuple(
        Wire(number, LEAF, (), bits) if varies else bits
        for number, (varies, bits) in enumerate(shape)
    )
    wire = Wire(len(args), op, args, WORD_MASK, table)
    delay = netlist.__wrapped__(as_datapath(wire.operands, [wire])).delay
    return delay * _LATER_XOR_DELAY if op == "xor" else delay
