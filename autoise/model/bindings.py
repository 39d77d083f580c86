"""How an instruction's operands reach it: in registers, or over the bus to an accelerator.

The stages treat both alike, and ask here where they differ. `passes/bindings.py` writes the code.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from autoise.model.datapath import MAX_WORDS
from autoise.model.instruction import ACCELERATOR_ADDRESSES, Accelerator, Instruction
from autoise.model.instruction_set import InstructionSet
from autoise.model.ports import MAX_PORTS, Ports


class Binding(NamedTuple):
    """One way to pass operands, and what it asks of a C function that is to become hardware."""

    noun: str
    kind: type[Instruction]
    max_ports: Ports
    copies_memory: bool
    """Whether it passes whole arguments, arrays and globals, word by word, into registers of its
    own. Otherwise it passes just the words that the datapath computes with."""

    def word_bits(self, register_bits: int) -> int:
        """The width of the words that it passes. The bus has 32 bits on any core."""
        return 32 if self.copies_memory else register_bits

    def instruction(self, fields: Mapping[str, Any]) -> Instruction:
        """Of those `fields` that it has."""
        return self.kind(**{key: fields[key] for key in fields.keys() & self.kind.model_fields})


REGISTERS = Binding("an instruction", Instruction, MAX_PORTS, copies_memory=False)
BUS = Binding("an accelerator", Accelerator, Ports(MAX_WORDS, MAX_WORDS), copies_memory=True)


def binding_at(address: int | None) -> Binding:
    """That of an instruction which a result lists with this address."""
    return REGISTERS if address is None else BUS


def in_registers(instructions: Iterable[Instruction]) -> tuple[Instruction, ...]:
    """Those that the core issues, and that so need encodings."""
    return tuple(member for member in instructions if not isinstance(member, Accelerator))


def on_the_bus(instructions: Iterable[Instruction]) -> tuple[Accelerator, ...]:
    return tuple(member for member in instructions if isinstance(member, Accelerator))


def bus_addresses(instructions: Iterable[Instruction]) -> dict[str, int]:
    """By name, for those that have one."""
    mapped = on_the_bus(instructions)
    first, step = ACCELERATOR_ADDRESSES.start, ACCELERATOR_ADDRESSES.step
    after = max((member.address + step for member in mapped if member.address), default=first)
    free = itertools.count(after, step)
    return {member.name: member.address or next(free) for member in mapped}


def described(instruction: Instruction) -> dict[str, Any]:
    """The fields in which a result says how an instruction is bound."""
    if not isinstance(instruction, Accelerator):
        return {"encoding": instruction.encoding}
    return {"address": instruction.address, "words": instruction.words}


def members_of(saved: InstructionSet) -> tuple[Instruction, ...]:
    return (*saved.instructions, *saved.accelerators)


def as_saved(instructions: Sequence[Instruction]) -> dict[str, Any]:
    """The fields in which an `InstructionSet` lists them."""
    return {"instructions": in_registers(instructions), "accelerators": on_the_bus(instructions)}
