"""Random operands; and for an instruction that accesses memory, ones that it is defined on."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from autoise.hardware import reference
from autoise.model.instruction import Instruction

_CORNERS = (0, 1, 2, 31, 32, 0xFF, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1)
_WIDE_CORNERS = (*_CORNERS, 63, 64, 2**32, 2**63 - 1, 2**63, 2**64 - 2**31, 2**64 - 1)
_ATTEMPTS = 60
# Any bytes; those of aligned pointers; and small ones, which end searches and meet each other.
_BYTE_MASKS = (0xFF, 0xFF, 0xFC, 0x84, 0x03)


class MemoryWord(NamedTuple):
    """A word that one issue touches."""

    address: int
    written: int
    """A bit for each byte that it may write."""
    before: int
    after: int


class Case(NamedTuple):
    """The inputs of one issue, and what it must do."""

    operands: list[int]
    immediate: int
    state: dict[int, int]
    memory: tuple[MemoryWord, ...]
    outcome: reference.IssueOutcome


def operands(count: int, source: random.Random, share_of_corners: float, width: int) -> list[int]:
    corners = _CORNERS if width == 32 else _WIDE_CORNERS
    return [
        source.choice(corners) if source.random() < share_of_corners else source.getrandbits(width)
        for _ in range(count)
    ]


def defined_case(
    instruction: Instruction, source: random.Random, fixed_state: Mapping[int, int], width: int
) -> Case | None:
    """Changes one input at a time, and keeps each change that misaligns no further access."""
    size, count = width // 8, instruction.ports.inputs
    base = source.getrandbits(width - size.bit_length() + 1) * size

    def value() -> int:
        """Pointers near each other, and small counts, make loops that end."""
        near, small = size * source.randrange(16), source.randrange(12)
        choices = [base + near, base + near, base + small, small, near]
        return source.choice(choices + operands(2, source, 0.5, width)) % (1 << width)

    values = [value() for _ in range(count + len(instruction.state_reads))]
    fewest = len(instruction.accesses)
    for _ in range(_ATTEMPTS):
        trial = list(values)
        if trial:
            trial[source.randrange(len(trial))] = value()
        read = zip(instruction.state_reads, trial[count:], strict=True)
        state = {kept.number: word & kept.mask for kept, word in read} | {**fixed_state}
        immediate = source.getrandbits(instruction.datapath.immediate_bits)
        memory = _Memory(source, size)
        outcome = reference.issue(instruction, trial[:count], state, memory, immediate, width)
        if reference.is_defined(instruction, outcome):
            return Case(trial[:count], immediate, state, memory.touched(outcome), outcome)
        misaligned = {t.number for t in outcome.transfers if t.address % t.access.size}
        if len(misaligned) <= fewest:
            values, fewest = trial, len(misaligned)
    return None


class _Memory(dict[int, int]):
    """It holds what was stored, and elsewhere bytes that are chosen when they are first read."""

    def __init__(self, source: random.Random, word_size: int) -> None:
        self._size = word_size
        self._source, self._mask, self._first = source, source.choice(_BYTE_MASKS), dict[int, int]()

    def __missing__(self, address: int) -> int:
        return self._at_first(address)

    def touched(self, outcome: reference.IssueOutcome) -> tuple[MemoryWord, ...]:
        return tuple(map(self._word, sorted({t.address & -self._size for t in outcome.transfers})))

    def _word(self, address: int) -> MemoryWord:
        places = range(address, address + self._size)
        written = sum(1 << at - address for at in places if at in self)
        before, after = (
            int.from_bytes(map(read, places), "little")
            for read in (self._at_first, self.__getitem__)
        )
        return MemoryWord(address, written, before, after)

    def _at_first(self, address: int) -> int:
        return self._first.setdefault(address, self._source.getrandbits(8) & self._mask)
