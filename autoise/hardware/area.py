"""All that a set adds to a core: datapaths, registers, control and register-file ports.

The selection works with `bound` and the same tables. What synthesis saves comes off afterwards, so
a set that was chosen within a budget is also reported within it.
"""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from autoise import _native
from autoise.hardware.arrangement import netlist_of, saved_by_synthesis
from autoise.hardware.netlist import FLIP_FLOP, HOLDING, LEG, MULTIPLIERS, multiplier_netlist
from autoise.ir.operations import at_width
from autoise.model.bindings import in_registers
from autoise.model.core import Host
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Accelerator, Instruction, state_registers
from autoise.model.ports import MAX_PORTS, Ports
from autoise.model.result import AreaParts
from autoise.targets.encoding import word_count

# In gate equivalents, in the flow of `yosys.py` with the OSU 0.18 µm library.
_DECODED_WORD, _HANDSHAKE, _COUNTER_BIT = 14, 40, 22
# On a file of 31 registers of flip-flops, for each 32 bits of their width.
_READ_PORT, _WRITE_PORT = 2350, 2500
# The unit's byte lanes; and the register and the multiplexer that take its request to the bus.
# They are by the width of the bus, for accesses of up to 4 bytes and then of 8.
_BYTE_LANES = {32: (240,), 64: (360, 520)}
_MEMORY_PORT = {32: (700,), 64: (1030, 1360)}

_MAX_COUNTER_BITS = 20

_Parts = Counter[str]


class Needs(NamedTuple):
    """How much a set has of each thing that its instructions share, which is the most of any."""

    inputs: int = 0
    """One more than the registers that it reads, so that 0 is no instruction at all."""
    outputs: int = 0
    multiplier_size: int = 0
    counter_bits: int = 0
    memory_words: int = 0
    """The 32-bit words that its widest access takes, if it has one."""
    wide_inputs: int = 0
    """As `inputs`, of an instruction that reads all 64 bits of a register."""
    wide_outputs: int = 0

    @classmethod
    def of(cls, instructions: Sequence[Instruction], host: Host) -> "Needs":
        wanted = (
            (
                member.ports.inputs + 1,
                member.ports.outputs,
                netlist_of(member, host.cycle_delay).multiplier_size,
                (member.latency - 1).bit_length(),
                max(((access.size + 3) // 4 for access in member.accesses), default=0),
                (member.ports.inputs + 1) * (64 in member.port_widths.inputs),
                member.ports.outputs * (64 in member.port_widths.outputs),
            )
            for member in in_registers(instructions)
        )
        return cls(*map(max, zip(cls(), *wanted, strict=True)))


class Overheads(NamedTuple):
    """As in `native/src/search/pricing.rs`."""

    cycle_delay: float
    charges: tuple[tuple[int, ...], ...]
    decoding: tuple[tuple[int, ...], ...]


@cache
def overheads(host: Host, installed: Needs | None = None) -> Overheads:
    """For instructions that join a set which already has what is `installed`."""
    installed = installed or Needs()
    charges = [
        tuple(max(0, level.total() - levels[paid].total()) for level in levels)
        for levels, paid in zip(_shared(host), installed, strict=False)
    ]
    # The two needs have a cost together, which the later of them must be ready to pay.
    multiplier, port = map(Needs._fields.index, ("multiplier_size", "memory_words"))
    held = [_product_held(size, host) for size in range(len(_multipliers(host)))]
    if installed.memory_words:
        more = (max(0, area - held[installed.multiplier_size]) for area in held)
        charges[multiplier] = tuple(map(operator.add, charges[multiplier], more))
    else:
        charges[port] = (0, *(area + max(held) for area in charges[port][1:]))
    decoding = (
        tuple(_DECODED_WORD * word_count(Ports(ins, outs)) for outs in range(MAX_PORTS.outputs + 1))
        for ins in range(MAX_PORTS.inputs + 1)
    )
    return Overheads(host.cycle_delay, tuple(charges), tuple(decoding))


def own_area(instruction: Instruction, host: Host) -> int:
    """With its registers and its decoding, but without what a set shares."""
    return _own(instruction, host.cycle_delay).total()


def has_multiplier_of(size: int, host: Host) -> bool:
    """Whether the shared multiplier can be so wide."""
    return 0 < size < len(_multipliers(host))


def bound(instructions: Sequence[Instruction], host: Host) -> int:
    """The set's area if synthesis merged nothing."""
    return _parts(instructions, host).total()


def area_parts(instructions: Sequence[Instruction], host: Host) -> AreaParts:
    parts = _parts(instructions, host)
    parts["datapaths"] -= saved_by_synthesis(in_registers(instructions), host.cycle_delay)
    return AreaParts(**parts)


def inside_the_core(instructions: Sequence[Instruction], host: Host) -> int:
    """What is no part of the exported unit: ports, and the addends of a borrowed multiplier."""
    *_, multiplier = _multipliers(host)[: Needs.of(instructions, host).multiplier_size + 1]
    return _parts(instructions, host)["ports"] + multiplier.total() * host.lends_multiplier


def input_register_area(words: int) -> int:
    """An accelerator's, for so many bus words, with their multiplexers. Its `area` has them."""
    return round(32 * words * (FLIP_FLOP + HOLDING))


def _parts(instructions: Sequence[Instruction], host: Host) -> _Parts:
    parts = sum((_own(member, host.cycle_delay) for member in instructions), _Parts())
    for levels, level in zip(_shared(host), Needs.of(instructions, host), strict=False):
        parts += levels[min(level, len(levels) - 1)]
    for register in state_registers(instructions):
        # Each writer's result has paid for the multiplexer that holds it. A reset is half a leg.
        parts += _saved_register(register.bits, legs=2.5)
    if any(member.accesses for member in instructions):
        parts["registers"] += _product_held(Needs.of(instructions, host).multiplier_size, host)
    return parts


def _product_held(size: int, host: Host) -> int:
    """While the memory waits, so must a product that is under way."""
    if not size or host.lends_multiplier:
        return 0
    return round(HOLDING * multiplier_netlist(size, host.cycle_delay)[0].register_area / FLIP_FLOP)


@lru_cache(maxsize=1024)
def _own(instruction: Instruction, cycle_delay: float) -> _Parts:
    parts = _Parts(datapaths=instruction.area)
    parts["registers"] = round(netlist_of(instruction, cycle_delay).register_area)
    if instruction.circuit:
        parts["registers"] += FLIP_FLOP * sum(map(int.bit_count, instruction.circuit.registers))
    if not isinstance(instruction, Accelerator):
        return parts + _Parts(control=_DECODED_WORD * word_count(instruction.ports))
    words = len(instruction.input_words)
    parts["datapaths"] -= input_register_area(words)
    parts["registers"] += input_register_area(words)
    counting = _COUNTER_BIT * instruction.latency.bit_length()
    parts["control"] = (
        _HANDSHAKE + counting + _DECODED_WORD * (words + len(instruction.output_words)) // 2
    )
    return parts


def _register(bits: int, legs: float) -> _Parts:
    """With so many legs on its input and output."""
    return _Parts(registers=FLIP_FLOP * bits, control=round(legs * LEG * bits))


def _saved_register(bits: int, legs: float) -> _Parts:
    """With the two words that save and restore it."""
    return _register(bits, legs) + _Parts(control=2 * _DECODED_WORD)


@cache
def _shared(host: Host) -> tuple[list[_Parts], ...]:
    """For each of the `Needs`, the parts at each level. A 32-bit core has no wide ones."""
    reading, writing = _ports(host, _saved_register)
    # Any instruction needs the handshake, and a word that stages inputs stages the immediate too.
    reading[1:] = (parts + _Parts(control=_HANDSHAKE) for parts in reading[1:])
    reading[4:] = (parts + _saved_register(7, legs=3) for parts in reading[4:])
    counting = [_Parts(control=_COUNTER_BIT * bits) for bits in range(_MAX_COUNTER_BITS + 1)]
    port = zip(_BYTE_LANES[host.word_bits], _MEMORY_PORT[host.word_bits], strict=True)
    accessing = [_Parts(), *(_Parts(control=lanes, ports=request) for lanes, request in port)]
    upper_halves = _ports(host, _register) if host.word_bits == 64 else ()
    return reading, writing, _multipliers(host), counting, accessing, *upper_halves


def _ports(
    host: Host, register: Callable[[int, float], _Parts]
) -> tuple[list[_Parts], list[_Parts]]:
    """32 bits of the ports beyond 2/1 and of their staging registers, by inputs and by outputs."""
    staged, pending = register(32, 3.5), register(32, 3)
    reading, writing = [_Parts()] * 4, [_Parts()] * 2
    for inputs in range(3, MAX_PORTS.inputs + 1):
        # A word stages two inputs.
        staging = staged + staged if inputs % 2 else _Parts()
        reading.append(reading[-1] + staging + _Parts(ports=_READ_PORT * host.adds_ports))
    for _ in range(2, MAX_PORTS.outputs + 1):
        writing.append(writing[-1] + pending + _Parts(ports=_WRITE_PORT * host.adds_ports))
    return reading, writing


@cache
def _multipliers(host: Host) -> list[_Parts]:
    """Of each size that takes no more cycles than size 2 does. The core's own part is free."""
    levels, (_, cycles) = [_Parts()], multiplier_netlist(2, host.cycle_delay)
    for size, (word_bits, words) in enumerate(MULTIPLIERS[1:], 1):
        logic, latency = multiplier_netlist(size, host.cycle_delay)
        if latency > cycles or word_bits > host.word_bits:
            break
        area = sum(node.area for node in logic.nodes)
        if host.lends_multiplier:
            products = (at_width(family, word_bits) for family in ("mul", "mulhu")[:words])
            steps = tuple(Step(op, ("x0", "x1")) for op in products)
            plain = Datapath(inputs=2, steps=steps, outputs=tuple(range(len(steps))))
            area -= _native.price(plain, host.cycle_delay)[1] - word_bits * HOLDING * len(steps)
        levels.append(_Parts(datapaths=round(area), registers=round(logic.register_area)))
    return levels
