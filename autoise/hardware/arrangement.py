"""The netlist that an instruction is built as, and what follows from it."""

from collections.abc import Hashable, Sequence

from autoise.hardware.netlist import Netlist, netlist
from autoise.hardware.pipelines import pipeline_of
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Instruction

# Fitted to synthesis. An operator's own figure is for its fastest form; in a unit, most gates
# have slack and are smaller. A table does not shrink. The legs of one multiplexer merge.
_AREA_IN_A_UNIT = 0.75
_MERGED_LEG = 1 / 3


def netlist_of(instruction: Instruction, clock: float) -> Netlist:
    if instruction.is_sequenced:
        return pipeline_of(instruction, clock).logic
    if instruction.circuit:
        return netlist(instruction.circuit.logic)
    return netlist(instruction.datapath, instruction.latency, clock, instruction.shares_multiplier)


def stage_delay(instruction: Instruction, clock: float) -> float:
    """The longest path between registers in its own logic."""
    ready: dict[Operand, tuple[int, float]] = {}
    longest = 0.0
    for index, node in enumerate(netlist_of(instruction, clock).nodes):
        times = (ready.get(operand, (0, 0)) for operand in node.operands)
        start = max((time for stage, time in times if stage == node.stage), default=0)
        own = 0 if node.op == "product" else node.tail if node.cuts else node.delay
        ready[f"t{index}"] = node.stage, start + own
        longest = max(longest, start + own, min(node.delay, clock) if node.cuts else 0)
    return longest


def saved_by_synthesis(instructions: Sequence[Instruction], clock: float) -> int:
    """How much less area their logic takes together, in one unit, than alone."""
    # A sequenced instruction's logic reads registers of its own, so none of it merges.
    instructions = [member for member in instructions if not member.is_sequenced]
    numbers: dict[Hashable, int] = {}
    shared: dict[int, float] = {}
    alone, results = 0.0, 0
    for instruction in instructions:
        logic = netlist_of(instruction, clock)
        areas = _numbered_logic(instruction, logic, numbers)
        alone += sum(node.area for node in logic.nodes)
        results += logic.legs(len(instruction.datapath.outputs))
        shared |= {number: max(shared.get(number, 0), area) for number, area in areas.items()}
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
        if node.family == "lookup":
            args[1] = datapath.tables[int(node.args[1])]
        elif node.op in OPERATIONS and OPERATIONS[node.op].commutes:
            args.sort(key=str)
        terms = [
            (tuple((wires.get(operand, operand), *form) for operand, *form in factors), *place)
            for factors, *place in node.terms
        ]
        number = numbers.setdefault((node.op, node.word_bits, *args, *terms), len(numbers))
        wires[f"t{index}"] = f"logic{number}"
        areas[number] = node.area * (1 if node.family == "lookup" else _AREA_IN_A_UNIT)
    return areas
