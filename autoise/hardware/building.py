"""Chooses how an instruction is built, where no selection does: its point on its curve."""

from collections.abc import Sequence

from autoise import _native
from autoise.errors import AutoiseError
from autoise.hardware import area
from autoise.hardware.accesses import schedules
from autoise.hardware.arrangement import netlist_of
from autoise.hardware.netlist import modelled_delay
from autoise.model.bindings import on_the_bus
from autoise.model.core import Host
from autoise.model.instruction import Instruction


def built(instruction: Instruction, host: Host, shares_multiplier: bool) -> Instruction:
    """Priced from its datapath. It shares the multiplier only if that can serve it."""
    latency, logic = _native.price(instruction.datapath, host.cycle_delay, shares_multiplier)
    changes = {"latency": latency, "area": logic, "shares_multiplier": shares_multiplier}
    made = instruction.model_copy(update=changes | {"circuit": None})
    if not shares_multiplier:
        return made
    size = netlist_of(made, host.cycle_delay).multiplier_size
    return (
        made
        if area.has_multiplier_of(size, host)
        else built(instruction, host, shares_multiplier=False)
    )


def smallest_of_the_fastest(instructions: Sequence[Instruction], host: Host) -> list[Instruction]:
    """No slower than they are. The multiplier is shared by all that can, or by those that must."""
    ways = (no_slower(instructions, host, shares) for shares in (False, True))
    return min([list(instructions), *ways], key=lambda way: area.bound(way, host))


def no_slower(
    instructions: Sequence[Instruction], host: Host, shares_multiplier: bool
) -> list[Instruction]:
    """Each with or without the shared multiplier, unless that would take it more cycles."""

    def rebuilt(member: Instruction) -> Instruction:
        if member.circuit or member.is_sequenced or on_the_bus([member]):
            return member
        if member.encoding:
            # It is from a saved set, and may be silicon already.
            return member
        other = built(member, host, shares_multiplier)
        is_new = other.shares_multiplier != member.shares_multiplier
        return other if is_new and other.latency <= member.latency else member

    return list(map(rebuilt, instructions))


def for_another_core(instruction: Instruction, host: Host) -> Instruction:
    """A circuit stays if it meets the clock. The area of logic that stays is not modelled again."""
    if instruction.is_sequenced:
        return _scheduled_again(instruction, host)
    circuit = instruction.circuit
    if circuit and modelled_delay(circuit.logic) <= host.cycle_delay:
        return instruction
    made = built(instruction, host, instruction.shares_multiplier)
    if not circuit and made.shares_multiplier == instruction.shares_multiplier:
        return instruction.model_copy(update={"latency": made.latency})
    registers = sum(area.input_register_area(len(own.input_words)) for own in on_the_bus([made]))
    return made.model_copy(update={"area": made.area + registers})


def _scheduled_again(instruction: Instruction, host: Host) -> Instruction:
    """It reorders no more than it did, and a loop keeps the core no longer than it did."""
    loop = instruction.repetition
    if loop and not loop.reach:
        changes = {"repetition": loop.model_copy(update={"disjoint": ()})}
        instruction = instruction.model_copy(update=changes)
    if not (points := schedules(instruction, host, instruction.latency if loop else None)):
        raise AutoiseError(f"{instruction.name} cannot be built at a clock of {host.cycle_delay}")
    return min(points, key=lambda point: point.shares_multiplier != instruction.shares_multiplier)
