"""The energy model."""

from collections.abc import Mapping, Sequence

from autoise.hardware.netlist import modelled_set_area
from autoise.hardware.state import state_area
from autoise.model.bindings import in_registers, on_the_bus
from autoise.model.core import Energy
from autoise.model.instruction import Instruction


def added_area(instructions: Sequence[Instruction]) -> int:
    """Accelerators share no logic."""
    separate = sum(accelerator.area for accelerator in on_the_bus(instructions))
    return modelled_set_area(in_registers(instructions)) + state_area(instructions) + separate


def picojoules(
    model: Energy, cycles: int, mix: Mapping[str, int], area: int, gates_used: int
) -> float:
    """`gates_used` sums each new instruction's or accelerator's area over its executions."""
    issuing: float = sum(count * getattr(model, kind) for kind, count in mix.items())
    return issuing + gates_used * model.gate_use + cycles * (model.cycle + area * model.gate_cycle)
