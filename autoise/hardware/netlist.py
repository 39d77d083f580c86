"""A datapath as the model arranges it in hardware, and that arrangement's figures."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from autoise import _native
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Datapath, Instruction
from autoise.model.record import Record

# Fitted to synthesis: logic well off a set's longest path gets smaller gates, and the legs of one
# multiplexer merge.
_CRITICAL = 0.9
_AREA_WITH_SLACK = 0.75
_FURTHER_LEG = 0.5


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
    """An operation, a `sum` of terms, or the `word` of a sum that its arguments name."""
    args: tuple[Operand, ...]
    terms: tuple[Summand, ...]
    bits: int
    area: float
    stage: int


class Netlist(Record):
    """A datapath as blocks of logic, each of which reads only earlier ones."""

    nodes: tuple[NetlistNode, ...]
    outputs: tuple[Operand, ...]
    delay: float


def netlist(datapath: Datapath, latency: int = 1) -> Netlist:
    """With its nodes spread over `latency` stages as evenly as they allow, whatever the clock."""
    return Netlist.model_validate(_native.netlist(datapath, latency))


def modelled_delay(datapath: Datapath) -> float:
    """The longest path without registers, in delays of a 32-bit adder."""
    return netlist(datapath).delay


def modelled_set_area(instructions: Sequence[Instruction]) -> int:
    """The instructions' areas, less what synthesising them together saves."""
    if not instructions:
        return 0
    netlists = [netlist(instruction.datapath) for instruction in instructions]
    slowest = max(logic.delay for logic in netlists)
    numbers: dict[Hashable, int] = {}
    shared: dict[int, float] = {}
    saved = 0.0
    for instruction, logic in zip(instructions, netlists, strict=True):
        size = _AREA_WITH_SLACK if logic.delay < _CRITICAL * slowest else 1
        for number, area in _numbered_logic(instruction, logic, numbers).items():
            shared[number] = max(shared.get(number, 0), size * area)
            saved += area
    saved -= sum(shared.values())
    results = [len(logic.outputs) for logic in netlists]
    saved += (sum(results) - max(results)) * (1 - _FURTHER_LEG) * OPERATIONS["select"].area
    separate = [instruction.area for instruction in instructions]
    return max(round(sum(separate) - saved), min(separate))


def _numbered_logic(
    instruction: Instruction, logic: Netlist, numbers: dict[Hashable, int]
) -> dict[int, float]:
    """The area of each node, by a number that it has in common with all that compute the same."""
    datapath = instruction.datapath
    wires: dict[Operand, Operand] = {"imm": f"imm{datapath.immediate_bits}"}
    for index, register in enumerate(instruction.state_reads, instruction.ports.inputs):
        wires[f"x{index}"] = f"state{register.number}"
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
        wires[f"t{index}"], areas[number] = f"logic{number}", node.area
    return areas
