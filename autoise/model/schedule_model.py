"""What a dataflow graph's nodes ask of a multi-issue core, so that its blocks can be scheduled."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from autoise.model.core import Issue


class Stage(NamedTuple):
    """Machine instructions of one kind that do not depend on each other."""

    unit: Literal["alu", "multiplier", "memory", "custom"]
    cycles: int
    """How long each holds its slot and its unit."""
    latency: int
    copies: int = 1


class Expansion(NamedTuple):
    """The machine instructions for one node in software."""

    stages: tuple[Stage, ...] = ()
    """Each waits for the one before."""
    branch: int = 0
    """The cycles of a branch or call after them, which ends a block of machine code."""
    extra: float = 0
    """The branch's further cycles, on average."""
    selects: bool = False
    """Whether it branches on its first operand. A run of selects on one value shares a branch."""
    calls: str | None = None
    """The stateful instruction that it executes."""


@dataclass
class ScheduleModel:
    """A graph's machine instructions, and the core that is to issue them."""

    issue: Issue
    custom: Stage
    """A new instruction of latency 1."""
    works: list[Expansion] = field(default_factory=list)
    work_of: list[int] = field(default_factory=list)
    """For each node, its place in `works`."""
    waits: list[list[int]] = field(default_factory=list)
    """For each node, the earlier ones whose results it needs."""
    block_ends: list[int] = field(default_factory=list)
    """For each block, the node after its last."""
    cycle_costs: list[int] = field(default_factory=list)
    """The cost of one cycle in each block, over the whole run."""

    def number(self, work: Expansion) -> int:
        if work not in self.works:
            self.works.append(work)
        return self.works.index(work)

    def cost(self, block_cycles: list[float]) -> float:
        return sum(
            cycles * cost for cycles, cost in zip(block_cycles, self.cycle_costs, strict=True)
        )
