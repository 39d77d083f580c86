"""One iteration of a loop instruction while it is put together, and its lowering to a datapath."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import (
    MAX_LOOP_REGISTERS,
    MAX_STATE_REGISTERS,
    Instruction,
    StateRegister,
)
from autoise.model.memory import MAX_ACCESSES, Access, Repetition
from autoise.passes.whole_loops.overlap import Footprint
from autoise.passes.words import lower
from autoise.passes.words.bits import width_of
from autoise.passes.words.datapaths import cone_of, datapath_between

ALWAYS = ir.Integer(ir.I1, 1)
# On a 64-bit core, the others can hold pointers.
_NARROW_REGISTERS = 6


@dataclass(eq=False)
class LoopSlot:
    """A word that an iteration gets or leaves: an invariant, a carried value, or a result."""

    word: ir.Parameter
    """Its value as the iteration starts."""
    start: ir.Operand | None
    """What the program computes for it before the loop, if anything."""
    next: ir.Operand | None = None

    @property
    def width(self) -> int:
        return self.word.type.width


class _Access(NamedTuple):
    footprint: Footprint
    size: int
    address: ir.Operand
    condition: ir.Operand
    data: ir.Operand
    """A load's is a parameter."""


class LoweredBody(NamedTuple):
    """An instruction that has no schedule yet, and how the program must feed it."""

    instruction: Instruction
    operands: list[LoopSlot]
    registers: dict[LoopSlot, StateRegister]
    footprints: list[Footprint]
    """Of its accesses, with an iteration of the instruction as the unit."""


class Body:
    """Code without branches on integers. What nothing needs is dropped at the end."""

    def __init__(self, word_bits: int) -> None:
        self.word_bits = word_bits
        self._nodes: dict[ir.Node, None] = {}
        self._slots: list[LoopSlot] = []
        self._accesses: list[_Access] = []
        self._parameters: list[ir.Parameter] = []

    def define(self, value: ir.Operand) -> ir.Operand:
        """Computes it here, so that expressions that read it stay shallow."""
        if isinstance(value, ir.Node) and value not in self._nodes:
            for operand in value.operands:
                self.define(operand)
            self._nodes[value] = None
        return value

    def slot(
        self, start: ir.Operand | None = None, following: ir.Operand | None = None
    ) -> LoopSlot:
        """It is as wide as these."""
        width = width_of((following if start is None else start) or 0)
        self._slots.append(LoopSlot(self._parameter(width), start, following))
        return self._slots[-1]

    def load(
        self, footprint: Footprint, size: int, address: ir.Operand, condition: ir.Operand
    ) -> ir.Operand:
        data = self._parameter(max(32, 8 * size))
        self._accesses.append(_Access(footprint, size, address, condition, data))
        return self.define(build.cast(data, ir.integer(8 * size)))

    def store(
        self, footprint: Footprint, address: ir.Operand, condition: ir.Operand, data: ir.Operand
    ) -> None:
        size = ir.type_of(data).width // 8
        self._accesses.append(_Access(footprint, size, address, condition, data))

    def lowered(
        self,
        goes_on: ir.Operand,
        results: Sequence[LoopSlot],
        operand_count: int,
        variables: Mapping[str, ir.Variable],
    ) -> LoweredBody | None:
        """None if it is too large, or if some of it is no operation on words.

        Its ports are in the order of their use, so that equal loops give equal instructions.
        """
        if len(self._accesses) > MAX_ACCESSES:
            return None
        ports = [
            port
            for footprint, _, address, condition, data in self._accesses
            for port in (address, condition, data)[: 2 + footprint.stores]
        ]
        written = [slot for slot in self._slots if slot.next is not None]
        splits, words = self._words([goes_on, *ports, *(s.next or 0 for s in written)], variables)
        fixed, nexts = (
            words[: 1 + len(ports)],
            dict(zip(written, words[1 + len(ports) :], strict=True)),
        )
        loaded = [splits.get(own.data) for own in self._accesses if not own.footprint.stores]
        _sort_operands(words, loaded)
        slots = {splits[slot.word]: slot for slot in self._slots if slot.word in splits}
        read, kept = dict[LoopSlot, None](), dict.fromkeys(results)
        pending = [*fixed[1:], fixed[0], *(nexts[slot] for slot in results)]
        for root in pending:
            for word in (root, *(arg for step in cone_of([root]) for arg in step.args)):
                if (slot := slots.get(word)) and slot not in read:
                    read[slot] = None
                    if slot in nexts:
                        pending.append(nexts[slot])
                        kept[slot] = None
        operands = [slot for slot in read if slot not in nexts][:operand_count]
        held = [slot for slot in {**read, **kept} if slot not in operands]
        if (registers := _registers_for(held, self.word_bits)) is None:
            return None
        reads, writes = ([slot for slot in held if slot in side] for side in (read, kept))
        datapath = datapath_between(
            [*(splits[slot.word] for slot in (*operands, *reads)), *loaded],
            [fixed[0], *(nexts[slot] for slot in writes), *fixed[1:]],
            [32, *(slot.width for slot in writes), *map(width_of, ports)],
        )
        if not datapath:
            return None
        instruction = Instruction(
            name="loop",
            latency=1,
            area=0,
            datapath=datapath,
            state_reads=tuple(map(registers.__getitem__, reads)),
            state_writes=tuple(map(registers.__getitem__, writes)),
            accesses=tuple(Access(own.footprint.stores, own.size) for own in self._accesses),  # type: ignore[arg-type]
            repetition=Repetition(interval=1, iterations=1),
        )
        return LoweredBody(instruction, operands, registers, [a.footprint for a in self._accesses])

    def _parameter(self, width: int) -> ir.Parameter:
        self._parameters.append(ir.Parameter(ir.integer(width), len(self._parameters)))
        return self._parameters[-1]

    def _words(
        self, outputs: Sequence[ir.Operand], variables: Mapping[str, ir.Variable]
    ) -> tuple[dict[ir.Operand, ir.Word], list[ir.Word]]:
        """The word of each parameter that is read, and of each output."""
        sink = ir.Parameter(ir.POINTER, -1)
        # As operations, so that even a constant is lowered to a word.
        whole = (build.cast(value, ir.integer(width_of(value))) for value in outputs)
        stores = [build.store(build.op("or", word, 0), sink) for word in whole]
        block = ir.Block("start", [*self._nodes, *stores, build.ret()])
        function = ir.Function("", [], [block], word_bits=self.word_bits)
        lowered = lower(ir.completed(function), variables)
        assert lowered, "it is one block"
        joins = (node.args[0] for node in lowered.nodes if isinstance(node, ir.Store))
        return (
            {node.args[0]: node for node in lowered.nodes if isinstance(node, ir.Split)},
            [join.args[0] for join in joins if isinstance(join, ir.Join)],
        )


def _registers_for(
    slots: Sequence[LoopSlot], word_bits: int
) -> dict[LoopSlot, StateRegister] | None:
    """None if there are too few. The loops of a set share them, so each has a fixed width."""
    free = [
        StateRegister(MAX_STATE_REGISTERS + at, 32 if at < _NARROW_REGISTERS else word_bits)
        for at in range(MAX_LOOP_REGISTERS)
    ]
    registers = {}
    for slot in slots:
        if not (fitting := [register for register in free if register.bits >= slot.width]):
            return None
        registers[slot] = fitting[0]
        free.remove(fitting[0])
    return registers


def _sort_operands(outputs: Sequence[ir.Word], loaded: Sequence[ir.Word | None]) -> None:
    """Where they commute, by their shapes. LLVM orders them by the code around the loop."""
    ranks: dict[ir.Word | None, tuple[int, ...]] = {w: (1, at) for at, w in enumerate(loaded)}
    names = list(OPERATIONS)

    def rank(word: ir.Word) -> tuple[int, ...]:
        return (3, word) if isinstance(word, int) else ranks.get(word, (0,))

    for word in cone_of(outputs):
        if OPERATIONS[word.op].commutes:
            word.args.sort(key=rank)
        ranks[word] = (2, hash((names.index(word.op), *map(rank, word.args))))
