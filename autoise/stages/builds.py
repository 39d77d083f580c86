"""A program as it was compiled one way, and its run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from autoise import ir
from autoise.hardware.area import area_parts
from autoise.hardware.energy import access_picojoules, picojoules, switched_gates
from autoise.llvm.clang import BackEndJob
from autoise.llvm.recipes import Recipe
from autoise.model.instruction import Instruction
from autoise.simulator.builtin import Execution
from autoise.stages.code_size import tallies_without_misses


@dataclass(frozen=True, eq=False)
class Build:
    """An executable that has been run, with all that it was made from."""

    recipe: Recipe
    module: ir.Module
    """It may hold words and new instructions. That of its execution is fit for the back end."""
    size: int
    """In IR instructions, as the optimiser last left it."""
    job: BackEndJob
    execution: Execution
    applied: Sequence[Instruction] = ()
    """Those that `apply` has put into it."""
    wrapped: Sequence[Instruction] = ()
    """Those that its source already executes."""
    first_recipe: Recipe | None = None
    """That which its source had been through already."""
    is_reoptimised: bool = False

    @property
    def cycles(self) -> int:
        return self.execution.cycles

    @cached_property
    def cycles_without_misses(self) -> int:
        return sum(tally.cycles for tally in tallies_without_misses(self.execution))

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        return (*self.applied, *self.wrapped)

    @cached_property
    def area(self) -> int:
        return area_parts(self.instructions, self.execution.setup.core.host).total

    def energy(self, cycles: int | None = None) -> float | None:
        """`cycles` may be another simulator's."""
        execution, model = self.execution, self.execution.setup.core.energy
        if not model:
            return None
        work = execution.work(self.instructions)
        logic = zip(work, self.instructions, strict=True)
        gates = sum(done.iterations * switched_gates(instruction) for done, instruction in logic)
        issued = picojoules(model, cycles or self.cycles, execution.mix, self.area, gates)
        return issued + sum(access_picojoules(model, done) for done in work)
