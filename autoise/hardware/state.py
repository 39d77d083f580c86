"""What state and input registers add to a set's area."""

from collections.abc import Iterable

from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Instruction, state_registers

# A flip-flop in the OSU 0.18 µm library. What selects its input is among each writer's results.
_GATES_PER_BIT = 4


def state_area(instructions: Iterable[Instruction]) -> int:
    return _GATES_PER_BIT * sum(register.bits for register in state_registers(instructions))


def input_register_area(words: int) -> int:
    """An accelerator's, each with a multiplexer that holds its value."""
    return round(words * (32 * _GATES_PER_BIT + OPERATIONS["select"].area))
