"""Orders a block's instructions for the core's own stalls, and fills its delay slot."""

import re
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from autoise.model.core import Timing
from autoise.targets.mips import assembly
from autoise.targets.mips.assembly import DIVIDES, HI, LO, MULTIPLIES, SP, MachineOp

# Comparing the accesses takes quadratic time, so a long block is ordered in pieces.
_PIECE = 160
_FILLERS_TRIED = 3


class _MemoryOp(NamedTuple):
    position: int
    stores: bool
    is_spill: bool
    base: tuple[int, int | None]
    """The register, and the operation that wrote it."""
    offsets: range | None

    def conflicts(self, other: "_MemoryOp", is_volatile: bool) -> bool:
        if is_volatile and not self.is_spill and not other.is_spill:
            return True
        if not self.stores and not other.stores:
            return False
        if self.base == other.base and self.offsets and other.offsets:
            return self.offsets[0] < other.offsets.stop and other.offsets[0] < self.offsets.stop
        return self.is_spill == other.is_spill


def reorder(block: assembly.MachineBlock, timing: Timing, is_volatile: bool) -> None:
    """With `is_volatile`, the program's own loads and stores keep their order."""
    operations, block.operations = block.operations, []
    pieces = [operations[at : at + _PIECE] for at in range(0, len(operations), _PIECE)]
    for piece in pieces:
        transfer = block.transfer if piece is pieces[-1] else None
        graph = _Dependences([*piece, transfer] if transfer else piece, timing, is_volatile)
        members = list(range(len(piece)))
        fillers: list[int | None] = [at for at in members if transfer and graph.can_fill(at)]
        options = []
        for filler in fillers[-_FILLERS_TRIED:] or [None]:
            rest = [at for at in members if at != filler]
            ending = [len(piece)] * bool(transfer) + ([] if filler is None else [filler])
            for order in (rest, graph.list_schedule(rest)):
                options.append((graph.cycles(order + ending), order, filler))
        _, order, filler = min(options, key=lambda option: option[0])
        block.operations += [piece[at] for at in order]
        block.slot = None if filler is None else piece[filler]


class _Dependences:
    """A block's dependence graph, with the latency of each edge."""

    def __init__(self, operations: Sequence[MachineOp], timing: Timing, is_volatile: bool) -> None:
        self._operations, self._timing = operations, timing
        self._successors: list[dict[int, int]] = [{} for _ in operations]
        """For each operation, those that must follow it, and by how many cycles."""
        writer: dict[int, int] = {}
        readers: dict[int, list[int]] = {}
        accesses: list[_MemoryOp] = []
        for index, operation in enumerate(operations):
            is_access = operation.mnemonic in assembly.ACCESSES
            if is_access:
                access = _access(index, operation, writer)
                for other in accesses:
                    if access.conflicts(other, is_volatile):
                        self._add_edge(other.position, index)
                accesses.append(access)
            # Any access may be to the frame, and a write to half of the product spoils the rest.
            for register in filter(None, [*operation.reads, SP * is_access]):
                if register in writer:
                    self._add_edge(writer[register], index, register)
                readers.setdefault(register, []).append(index)
            writes = [HI, LO] if operation.mnemonic in ("mthi", "mtlo") else operation.writes
            for register in filter(None, writes):
                if register in writer:
                    self._add_edge(writer[register], index, register if register >= HI else None)
                for reader in readers.pop(register, ()):
                    if reader != index:
                        self._add_edge(reader, index)
                writer[register] = index
        self._heights = [0] * len(operations)
        for index in reversed(range(len(operations))):
            paths = (cycles + self._heights[to] for to, cycles in self._successors[index].items())
            self._heights[index] = max(paths, default=self._latency(operations[index], 1))

    def can_fill(self, index: int) -> bool:
        """Whether it can run after the transfer, which is the last operation."""
        return not self._successors[index] and self._operations[index].is_one_word

    def list_schedule(self, members: Sequence[int]) -> list[int]:
        """At each cycle, whatever can issue and is highest on the critical path."""
        graph, inside = TopologicalSorter[int](dict.fromkeys(members, ())), set(members)
        for index in members:
            for later in inside.intersection(self._successors[index]):
                graph.add(later, index)
        graph.prepare()
        earliest, now, order, ready = [0] * len(self._operations), 0, [], set[int]()
        while ready := ready.union(graph.get_ready()):
            index = min(ready, key=lambda at: (max(earliest[at], now), -self._heights[at], at))
            ready.remove(index)
            graph.done(index)
            order.append(index)
            now = self._issue(index, now, earliest)
        return order

    def cycles(self, order: Sequence[int]) -> float:
        """The next block may well want the last result at once."""
        earliest, now = [0] * len(self._operations), 0
        for index in order:
            now = self._issue(index, now, earliest)
        last = self._operations[order[-1]]
        return now + (self._latency(last, 1) - 1) / 2

    def _issue(self, index: int, now: int, earliest: list[int]) -> int:
        start = max(now, earliest[index])
        for other, cycles in self._successors[index].items():
            earliest[other] = max(earliest[other], start + cycles)
        return start + 1

    def _add_edge(self, first: int, second: int, register: int | None = None) -> None:
        operation = self._operations[first]
        cycles = self._latency(operation, register) if register else 1
        self._successors[first][second] = max(cycles, self._successors[first].get(second, 0))

    def _latency(self, operation: MachineOp, register: int) -> int:
        timing, mnemonic = self._timing, operation.mnemonic
        if register in (HI, LO) and mnemonic in MULTIPLIES + DIVIDES:
            return timing.divide if mnemonic in DIVIDES else timing.multiply
        if register < HI and mnemonic in ("mul", "mfhi", "mflo"):
            return 1 + timing.multiply_use_stall
        if register < HI and mnemonic == "udi":
            return 1 + timing.custom_use_stall
        return 1 + timing.load_use_stall * (mnemonic in assembly.LOADS)


def _access(index: int, operation: MachineOp, writer: dict[int, int]) -> _MemoryOp:
    stores = operation.mnemonic in assembly.STORES
    base = operation.reads[stores]
    offset = re.search(r", (-?\d+)\(", operation.template)
    # `lwl` and its kin reach up to three bytes to one side.
    size = {"b": 1, "h": 2, "w": 4}[operation.mnemonic[1]]
    below = 3 * operation.mnemonic.endswith("l")
    offsets = range(int(offset[1]) - below, int(offset[1]) - below + size) if offset else None
    is_spill = bool(re.search(r"# \d+-byte (Folded )?(Spill|Reload)", operation.template))
    return _MemoryOp(index, stores, is_spill, (base, writer.get(base)), offsets)
