"""The netlist that an instruction is built as, and what follows from it."""

from collections.abc import Hashable, Sequence

from autoise.hardware.netlist import Netlist, netlist
from autoise.hardware.pipelines import pipeline_of
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Instruction

# Fitted to synthesis: logic well off a set's longest path gets smaller gates, and the legs of one
# multiplexer merge.
_CRITICAL = 0.9
_AREA_WITH_SLACK = 0.75
_FURTHER_LEG = 0.5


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
    """How much less area their logic takes together than alone."""
    # A sequenced instruction's logic reads registers of its own, so none of it merges.
    instructions = [member for member in instructions if not member.is_sequenced]
    if not instructions:
        return 0
    netlists = [netlist_of(instruction, clock) for instruction in instructions]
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
    results = [len(instruction.datapath.outputs) for instruction in instructions]
    saved += (sum(results) - max(results)) * (1 - _FURTHER_LEG) * OPERATIONS["select"].area
    separate = [instruction.area for instruction in instructions]
    return min(round(saved), sum(separate) - min(separate))


def _numbered_logic(
    instruction: Instruction, logic: Netlist, numbers: dict[Hashable, int]
) -> dict[int, float]:
    """The area of each node, by a number that it has in common with all that compute the same."""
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
        wires[f"t{index}"], areas[number] = f"logic{number}", node.area
    return areas
