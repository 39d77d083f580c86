"""How an instruction's operands reach it: in registers, or over the bus to an accelerator.

The stages treat both alike, and ask here where they differ. `passes/bindings.py` writes the code.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from autoise.model.instruction import (
    MAX_WORDS,
    Accelerator,
    Instruction,
    InstructionSet,
    accelerator_address,
)
from autoise.model.ports import MAX_PORTS, Ports


class Binding(NamedTuple):
    """One way to pass operands, and what it asks of a C function that is to become hardware."""

    noun: str
    kind: type[Instruction]
    max_ports: Ports
    copies_memory: bool
    """Whether it passes whole arguments, arrays and globals, word by word, into registers of its
    own. Otherwise it passes just the words that the datapath computes with."""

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
    mapped = enumerate(on_the_bus(instructions))
    return {member.name: accelerator_address(number) for number, member in mapped}


def described(instruction: Instruction, members: Iterable[Instruction]) -> dict[str, Any]:
    """The fields in which a result says how one of a set's members is bound."""
    if not isinstance(instruction, Accelerator):
        return {}
    return {"address": bus_addresses(members)[instruction.name], "words": instruction.words}


def members_of(saved: InstructionSet) -> tuple[Instruction, ...]:
    return (*saved.instructions, *saved.accelerators)


def as_saved(instructions: Sequence[Instruction]) -> dict[str, Any]:
    """The fields in which an `InstructionSet` lists them."""
    return {"instructions": in_registers(instructions), "accelerators": on_the_bus(instructions)}
