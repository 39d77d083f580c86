"""A datapath as the model arranges it in hardware, and that arrangement's figures."""

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from autoise import _native
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Datapath, Instruction
from autoise.model.record import Record

# Fitted to synthesis. An operator's own figure is for its fastest form; in a unit, most gates
# have slack and are smaller. A table does not shrink. The legs of one multiplexer merge.
_AREA_IN_A_UNIT = 0.75
_MERGED_LEG = 1 / 3


class Factor(NamedTuple):
    """The low `bits` of a word, extended with zeros or with their sign."""

    operand: Operand
    bits: int
    signed: bool


class Summand(NamedTuple):
    """One term of a sum: a factor or the product of two, shifted left."""

    factors: tuple[Factor, ...]
    shift: int
    negative: bool


class NetlistNode(Record):
    """One block of logic, with its modelled area and the pipeline stage in which it ends."""

    op: str
    """An operation, a `sum` of terms, a `product` with its addends on the shared multiplier, or the
    `word` of either that its arguments name."""
    args: tuple[Operand, ...]
    terms: tuple[Summand, ...]
    bits: int
    area: float
    delay: float
    first_stage: int
    """In which it reads its operands."""
    stage: int
    cuts: tuple[int, ...]
    """Of a sum that spans stages: the levels of its tree before each rank of registers."""


class Netlist(Record):
    """A datapath as blocks of logic, each of which reads only earlier ones."""

    nodes: tuple[NetlistNode, ...]
    outputs: tuple[Operand, ...]
    delay: float
    register_area: float
    multiplier_words: int


@lru_cache(maxsize=256)
def netlist(
    datapath: Datapath, latency: int = 1, clock: float = math.inf, shares_multiplier: bool = False
) -> Netlist:
    """With its nodes spread over `latency` stages as evenly as they allow."""
    return Netlist.model_validate(_native.netlist(datapath, latency, clock, shares_multiplier))


def netlist_of(instruction: Instruction, clock: float) -> Netlist:
    if instruction.circuit:
        return netlist(instruction.circuit.logic)
    return netlist(instruction.datapath, instruction.latency, clock, instruction.shares_multiplier)


def multiplier_netlist(words: int, clock: float) -> tuple[Netlist, int]:
    """With its latency. Its inputs are two factors, a carry, and then the words of an addend."""
    logic, latency = _native.multiplier(words, clock)
    return Netlist.model_validate(logic), latency


def modelled_delay(datapath: Datapath) -> float:
    """The longest path without registers, in delays of a 32-bit adder."""
    return netlist(datapath).delay


def stage_delay(instruction: Instruction, clock: float) -> float:
    """The longest path between registers in its own logic."""
    ready: dict[Operand, tuple[int, float]] = {}
    for index, node in enumerate(netlist_of(instruction, clock).nodes):
        operands = (*node.args, *(factor.operand for term in node.terms for factor in term.factors))
        times = (ready.get(operand, (0, 0)) for operand in operands)
        start = max((time for stage, time in times if stage == node.stage), default=0)
        own = 0 if node.op == "product" else min(node.delay, clock) if node.cuts else node.delay
        ready[f"t{index}"] = node.stage, start + own
    return max((time for _, time in ready.values()), default=0)


def saved_by_synthesis(instructions: Sequence[Instruction], clock: float) -> int:
    """How much less area their logic takes together, in one unit, than alone."""
    numbers: dict[Hashable, int] = {}
    shared: dict[int, float] = {}
    alone = 0.0
    for instruction in instructions:
        logic = netlist_of(instruction, clock)
        areas = _numbered_logic(instruction, logic, numbers)
        alone += sum(node.area for node in logic.nodes)
        shared |= {number: max(shared.get(number, 0), area) for number, area in areas.items()}
    results = sum(len(instruction.datapath.outputs) for instruction in instructions)
    saved = alone - sum(shared.values()) + results * (1 - _MERGED_LEG) * OPERATIONS["select"].area
    return min(round(saved), sum(instruction.area for instruction in instructions))


def _numbered_logic(
    instruction: Instruction, logic: Netlist, numbers: dict[Hashable, int]
) -> dict[int, float]:
    """Each node's area in a unit, by a number that it shares with all that compute the same."""
    datapath = instruction.circuit.logic if instruction.circuit else instruction.datapath
    wires: dict[Operand, Operand] = {"imm": f"imm{datapath.immediate_bits}"}
    for index, register in enumerate(instruction.state_reads, instruction.ports.inputs):
        wires[f"x{index}"] = f"state{register.number}"
    for index in range(instruction.datapath.inputs, datapath.inputs):
        wires[f"x{index}"] = f"{instruction.name}.{index}"
    areas = {}
    for index, node in enumerate(logic.nodes):
        args: list[Hashable] = [wires.get(arg, arg) for arg in node.args]
        if node.op == "lookup":
            args[1] = datapath.tables[int(node.args[1])]
        elif node.op in OPERATIONS and OPERATIONS[node.op].commutes:
            args.sort(key=str)
        terms = [
            (tuple((wires.get(operand, operand), *form) for operand, *form in factors), *place)
            for factors, *place in node.terms
        ]
        number = numbers.setdefault((node.op, *args, *terms), len(numbers))
        wires[f"t{index}"] = f"logic{number}"
        areas[number] = node.area * (1 if node.op == "lookup" else _AREA_IN_A_UNIT)
    return areas
