"""New instructions as runs of machine words, each of which reads two registers and writes one.

A word is known by its function number, which each target places in its own opcode space.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from autoise.model.instruction import Instruction, loops_among, state_registers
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


def word_count(ports: Ports) -> int:
    return _reading_words(ports) + max(ports.outputs - 1, 0)


def encode(
    instructions: Sequence[Instruction], reserved: Collection[int] = ()
) -> list[tuple[MachineWord, ...]]:
    """Each instruction's words, clear of the `reserved` function numbers.

    No register is written before all are read. Loops are put into a program before the search for
    the rest, so their numbers, and those that move their registers, do not depend on the rest.
    """
    loops = loops_among(instructions)
    first = _numbered(loops, reserved)
    moves = itertools.islice(_left_free(first, reserved), 2 * len(state_registers(loops)))
    taken = {*reserved, *moves, *(n for words in first for word in words for n in word.functions)}
    others = _numbered([member for member in instructions if not member.repetition], taken)
    return [(first if member.repetition else others).pop(0) for member in instructions]


def _numbered(
    instructions: Sequence[Instruction], reserved: Collection[int]
) -> list[tuple[MachineWord, ...]]:
    firsts, taken = {}, set(reserved)
    # The widest immediates come first, so that each range is aligned and none is wasted.
    widths = [instruction.datapath.immediate_bits for instruction in instructions]
    for index in sorted(range(len(widths)), key=lambda index: -widths[index]):
        size = 2 ** widths[index]
        ranges = (range(start, start + size) for start in itertools.count(0, size))
        free = next(filter(taken.isdisjoint, ranges))
        firsts[index] = free.start
        taken.update(free)
    later = (function for function in itertools.count() if function not in taken)

    def word(index: int, place: int) -> MachineWord:
        ports = instructions[index].ports
        output = place + 1 - _reading_words(ports)
        return MachineWord(
            function=next(later) if place else firsts[index],
            immediate_bits=0 if place else widths[index],
            inputs=range(ports.inputs)[2 * place : 2 * place + 2],
            output=output if output in range(ports.outputs) else None,
            computes=output == 0,
        )

    return [
        tuple(word(index, place) for place in range(word_count(instruction.ports)))
        for index, instruction in enumerate(instructions)
    ]


def free_functions(instructions: Sequence[Instruction], reserved: Collection[int]) -> Iterator[int]:
    """The function numbers that neither the instructions nor the program use, lowest first."""
    return _left_free(encode(instructions, reserved), reserved)


def _left_free(
    encoded: Sequence[Sequence[MachineWord]], reserved: Collection[int]
) -> Iterator[int]:
    words = itertools.chain.from_iterable(encoded)
    taken = set(reserved).union(*(word.functions for word in words))
    return (function for function in itertools.count() if function not in taken)


def _reading_words(ports: Ports) -> int:
    return max(1, (ports.inputs + 1) // 2)
