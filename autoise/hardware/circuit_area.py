"""The area of a sequential circuit's logic, most of which is off its longest path."""

from collections import defaultdict

from autoise.hardware.netlist import netlist
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS
from autoise.model.datapath import Circuit

# The datapath model prices gates as mapping for delay sizes them in one short instruction. These
# are fitted to the synthesis of whole accelerators: how near the longest path a node counts as
# being on it, and the share of its price that it then has, and has otherwise.
_CRITICAL, _ON_THE_PATH, _OFF_THE_PATH = 0.9, 1.1, 0.45
# Multiplexers and masks merge into compound gates wherever they are.
_MERGING = ("and", "or", "select")


def logic_area(circuit: Circuit) -> int:
    """In gate equivalents, with a multiplexer leg for each result, and without its registers."""
    logic = netlist(circuit.logic)
    nodes = {f"t{index}": node for index, node in enumerate(logic.nodes)}
    until, after = defaultdict[Operand, float](float), defaultdict[Operand, float](float)
    for name, node in nodes.items():
        until[name] = max((until[operand] for operand in node.operands), default=0) + node.delay
    area = OPERATIONS["select"].area * logic.legs(len(logic.outputs) - len(circuit.registers))
    for name, node in reversed(nodes.items()):
        for operand in node.operands:
            after[operand] = max(after[operand], after[name] + node.delay)
        is_critical = until[name] + after[name] > _CRITICAL * logic.delay
        area += node.area * (
            _ON_THE_PATH if is_critical and node.family not in _MERGING else _OFF_THE_PATH
        )
    return round(area)
