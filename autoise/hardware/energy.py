"""The energy model."""

import math
from collections.abc import Mapping

from autoise import _native
from autoise.hardware.pipelines import switched_area
from autoise.model.core import Energy
from autoise.model.instruction import Instruction
from autoise.model.memory import Work


def switched_gates(instruction: Instruction) -> int:
    """In one execution or iteration. Logic that is shared, or used again, counts each time."""
    if instruction.is_sequenced and instruction.shares_multiplier:
        return switched_area(instruction)
    if instruction.circuit or instruction.shares_multiplier:
        return _native.price(instruction.datapath, math.inf)[1]
    return instruction.area


def access_picojoules(model: Energy, work: Work) -> float:
    """An instruction's access costs what the core's does, without the fetch and the addition."""
    load, store = (max(whole - model.alu, 0) for whole in (model.load, model.store))
    return work.loads * load + work.stores * store


def picojoules(
    model: Energy, cycles: int, mix: Mapping[str, int], area: int, gates_used: int
) -> float:
    """`gates_used` sums `switched_gates` over all executions."""
    issuing = sum(count * model.of_kind(kind) for kind, count in mix.items())
    return issuing + gates_used * model.gate_use + cycles * (model.cycle + area * model.gate_cycle)
