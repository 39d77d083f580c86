"""New instructions as runs of machine words, each of which reads two registers and writes one.

A word is known by its function number, which each target places in its own opcode space.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from autoise.model.encodings import ContextEncoding
from autoise.model.instruction import Instruction, StateRegister, loops_among, state_registers
from autoise.model.ports import Ports


@dataclass(frozen=True, kw_only=True)
class MachineWord:
    """One word of a new instruction: its function number, and the operands that it carries."""

    function: int
    immediate_bits: int = 0
    """The function number's low bits, zero here, that hold the immediate. First words only."""
    inputs: range
    """The register inputs that its first and second source carry."""
    output: int | None
    """The register output that it writes. If none, its destination is register zero."""
    computes: bool = False
    """Words before this one only hand over inputs, and words after it only fetch outputs."""

    @property
    def functions(self) -> range:
        """Its function numbers, one for each value of the immediate."""
        return range(self.function, self.function + 2**self.immediate_bits)


class OpcodeSpace(NamedTuple):
    """What is settled before any further word is placed."""

    taken: frozenset[int] = frozenset()
    context: Mapping[str, ContextEncoding] = MappingProxyType({})
    """By the name of its register. These are among `taken`."""


ALL_FREE = OpcodeSpace()


def state_name(register: StateRegister) -> str:
    return f"state{register.number}"


def word_count(ports: Ports) -> int:
    return _reading_words(ports) + max(ports.outputs - 1, 0)


def encode(
    instructions: Sequence[Instruction], space: OpcodeSpace = ALL_FREE
) -> list[tuple[MachineWord, ...]]:
    """Each instruction's words: those of its `encoding`, or else the first that are free.

    No register is written before all are read. Loops are put into a program before the search for
    the rest, so their numbers, and those that move their registers, do not depend on the rest.
    """
    stored = [_words(m, [word.function for word in m.encoding]) for m in instructions if m.encoding]
    unplaced = [member for member in instructions if not member.encoding]
    taken = _with(space.taken, stored)
    loops = _numbered(loops_among(unplaced), taken)
    taken = _with(taken, loops)
    registers = map(state_name, state_registers(loops_among(instructions)))
    moves = 2 * sum(name not in space.context for name in registers)
    taken |= set(itertools.islice(_free(taken), moves))
    others = _numbered([member for member in unplaced if not member.repetition], taken)
    groups = (stored if m.encoding else loops if m.repetition else others for m in instructions)
    return [group.pop(0) for group in groups]


def free_functions(instructions: Sequence[Instruction], space: OpcodeSpace) -> Iterator[int]:
    """The function numbers that the instructions leave, lowest first."""
    return _free(_with(space.taken, encode(instructions, space)))


def _numbered(
    instructions: Sequence[Instruction], reserved: Collection[int]
) -> list[tuple[MachineWord, ...]]:
    # A set that stores no encodings was exported with these numbers, so the rule must not change.
    firsts, taken = {}, set(reserved)
    # The widest immediates come first, so that each range is aligned and none is wasted.
    widths = [instruction.datapath.immediate_bits for instruction in instructions]
    for index in sorted(range(len(widths)), key=lambda index: -widths[index]):
        size = 2 ** widths[index]
        ranges = (range(start, start + size) for start in itertools.count(0, size))
        free = next(filter(taken.isdisjoint, ranges))
        firsts[index] = free.start
        taken.update(free)
    later = _free(taken)
    return [
        _words(member, [firsts[index], *itertools.islice(later, word_count(member.ports) - 1)])
        for index, member in enumerate(instructions)
    ]


def _words(instruction: Instruction, functions: Sequence[int]) -> tuple[MachineWord, ...]:
    ports = instruction.ports

    def word(place: int, function: int) -> MachineWord:
        output = place + 1 - _reading_words(ports)
        return MachineWord(
            function=function,
            immediate_bits=0 if place else instruction.datapath.immediate_bits,
            inputs=range(ports.inputs)[2 * place : 2 * place + 2],
            output=output if output in range(ports.outputs) else None,
            computes=output == 0,
        )

    return tuple(itertools.starmap(word, enumerate(functions)))


def _with(taken: Collection[int], encoded: Sequence[Sequence[MachineWord]]) -> set[int]:
    return set(taken).union(*(word.functions for words in encoded for word in words))


def _free(taken: Collection[int]) -> Iterator[int]:
    return (function for function in itertools.count() if function not in taken)


def _reading_words(ports: Ports) -> int:
    return max(1, (ports.inputs + 1) // 2)
