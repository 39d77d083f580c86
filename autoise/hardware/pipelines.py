"""The hardware of an instruction that accesses memory or repeats: a pipeline of its netlist.

A token passes down the stages with each iteration. It enables the registers, the accesses and the
state writes of its stage.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from autoise.errors import AutoiseError
from autoise.hardware import modulo
from autoise.hardware.iteration import Iteration, RegisterForm, is_conditional
from autoise.hardware.netlist import FLIP_FLOP, HOLDING, LEG, Netlist
from autoise.hardware.primitives import Operand
from autoise.model.instruction import Instruction

_MAX_DEPTH = 1000
# In gate equivalents: the control of each stage, of each access, and of a loop.
_STAGE, _ACCESS, _LOOP = 6, 8, 25
_GATE = 1.3
# Fitted to synthesis: most of a loop's logic has time to spare, and gets smaller gates.
_WITH_SLACK = 0.85


class Pipeline(NamedTuple):
    """The stage of everything that one iteration does."""

    logic: Netlist
    """Its outputs are the datapath's, and then a loop's exit test."""
    interval: int
    depth: int
    requests: tuple[int, ...]
    """The stage of each access."""
    writes: tuple[int, ...]
    """That at whose end each state register is written."""
    exit: int
    """That in which an iteration stops all later ones."""
    changing: dict[Operand, tuple[int, RegisterForm]]
    """For each value that is not held, the last stage in which it needs no register, and those."""
    area: int
    """With its control and multiplexers, and without its flip-flops."""

    @property
    def whole_area(self) -> float:
        return self.area + self.logic.register_area

    def overtaken(self, first: int, second: int) -> int:
        """How many iterations have yet to make the first access when a later makes the second."""
        return max(0, (self.requests[first] - self.requests[second] - 1) // self.interval)


def pipeline_of(instruction: Instruction, clock: float) -> Pipeline:
    """At its interval and depth. If those cannot be met, it is slower than it claims."""
    loop = instruction.repetition
    for interval in range(loop.interval if loop else _MAX_DEPTH, _MAX_DEPTH + 1):
        if found := pipeline_at(instruction, clock, interval):
            depth = max(found.depth, instruction.depth)
            return found._replace(depth=depth, interval=interval if loop else depth)
    raise AutoiseError(f"{instruction.name} needs more than {_MAX_DEPTH} cycles for an iteration")


def pipeline_at(
    instruction: Instruction, clock: float, interval: int = _MAX_DEPTH
) -> Pipeline | None:
    """The shortest that is found. Only the claims of `disjoint` and `reach` are read."""
    loop = instruction.repetition
    order = (loop.disjoint, loop.reach) if loop else ((), 0)
    return _pipeline(_unpriced(instruction), clock, interval, *order)


def iteration_of(instruction: Instruction, clock: float) -> Iteration:
    return _iteration(_unpriced(instruction), clock)


def switched_area(instruction: Instruction) -> int:
    """The logic that one iteration uses, with each product counted as a multiplier of its own."""
    unshared = instruction.model_copy(update={"shares_multiplier": False})
    return round(_logic_area(iteration_of(unshared, math.inf).logic) + _binding_area(instruction))


def _unpriced(instruction: Instruction) -> Instruction:
    """So that all points of an instruction find the same entries in the caches."""
    changes = {"interval": 1, "iterations": 1, "disjoint": (), "reach": 0}
    loop = instruction.repetition and instruction.repetition.model_copy(update=changes)
    return instruction.model_copy(update={"name": "_", "latency": 1, "area": 0, "repetition": loop})


_iteration = lru_cache(maxsize=256)(Iteration)


@lru_cache(maxsize=4096)
def _pipeline(
    instruction: Instruction,
    clock: float,
    interval: int,
    disjoint: tuple[tuple[int, int], ...],
    reach: int,
) -> Pipeline | None:
    iteration, max_depth = _iteration(instruction, clock), _MAX_DEPTH
    problem = iteration.problem(disjoint, reach)
    if interval < modulo.least_interval(problem):
        return None
    if interval < _MAX_DEPTH:
        if not (alone := _pipeline(instruction, clock, _MAX_DEPTH, (), 0)):
            return None
        max_depth = 2 * (alone.depth + interval)
    if not (starts := modulo.schedule(problem, interval, max_depth)):
        return None

    def last_stage(task: int) -> int:
        return starts[task] + problem.tasks[task].span

    nodes = []
    for index, node in enumerate(iteration.logic.nodes):
        task = iteration.task_of.get(f"t{index}")
        first, last = (0, 0) if task is None else (starts[task], last_stage(task))
        nodes.append(node.model_copy(update={"first_stage": first, "stage": last}))
    depth, exit_stage = starts[-1] + 1, 0
    if iteration.exit is not None and interval < _MAX_DEPTH:
        depth, exit_stage = max(depth, interval), max(starts[iteration.exit], interval - 1)
    bits = modulo.register_bits(problem, starts, interval) + sum(node.cut_bits for node in nodes)
    registers = FLIP_FLOP * (bits + depth)
    return Pipeline(
        iteration.logic.model_copy(update={"nodes": tuple(nodes), "register_area": registers}),
        interval,
        depth,
        requests=tuple(starts[task] for task in iteration.requests),
        writes=tuple(starts[task] for task in iteration.writes),
        exit=exit_stage,
        changing={n: (last_stage(at), iteration.forms[n]) for n, at in iteration.origin_of.items()},
        area=round(
            _logic_area(iteration.logic)
            + HOLDING * bits
            + _STAGE * depth
            + _binding_area(instruction)
        ),
    )


def _logic_area(logic: Netlist) -> float:
    return sum(
        node.area * (1 if any(len(term.factors) > 1 for term in node.terms) else _WITH_SLACK)
        for node in logic.nodes
    )


def _binding_area(instruction: Instruction) -> float:
    """The multiplexer legs that take its outputs to registers and to the memory port."""
    written = sum(instruction.port_widths.outputs)
    written += sum(kept.bits for kept in instruction.state_writes)
    area = HOLDING * written + _LOOP * bool(instruction.repetition)
    widths = instruction.datapath.output_widths
    for number, ((stores, size), address, *_) in enumerate(instruction.access_ports):
        area += _ACCESS + LEG * (widths[address] + 8 * size * stores)
        if not stores and is_conditional(instruction, number):
            area += FLIP_FLOP + HOLDING + _GATE * 8 * size
    return area
