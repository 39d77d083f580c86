"""One build's runs on all of a program's inputs, as their weighted sum."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from autoise import ir
from autoise.model.core import Core
from autoise.model.instruction import Instruction
from autoise.model.memory import Work
from autoise.model.program import Program, weighted_sums
from autoise.simulator.builtin import Execution, Tally, execute


@dataclass(frozen=True, kw_only=True)
class WeightedExecution(Execution):
    """Counts as if the build had run on each input as often as its weight says.

    `input`, `setup` and `outcome` are those of the first run that crashed, or else of the first.
    """

    runs: tuple[Execution, ...]

    @property
    def by_input(self) -> tuple[Execution, ...]:
        return self.runs

    def work(self, instructions: Sequence[Instruction]) -> list[Work]:
        inputs = [run.input for run in self.runs]
        each = zip(*(run.work(instructions) for run in self.runs), strict=True)
        return [Work(*weighted_sums(inputs, done)) for done in each]


def execute_all(
    elf: bytes,
    module: ir.Module,
    program: Program,
    core: Core,
    instruction_limit: int,
    instructions: Sequence[Instruction] = (),
) -> Execution:
    """The limit is for each input."""
    runs = tuple(
        execute(elf, module, program.on(given), core, instruction_limit, instructions)
        for given in program.inputs
    )
    if len(runs) == 1:
        return runs[0]
    shown = next((run for run in runs if run.outcome.fault), runs[0])
    tallies = summed((run.input.weight, run.tallies) for run in runs)
    cycles, retired = weighted_sums(program.inputs, [(run.cycles, run.retired) for run in runs])
    own = {field.name: getattr(shown, field.name) for field in fields(Execution)}
    own.update(tallies=tallies, cycles=cycles, retired=retired)
    return WeightedExecution(**own, runs=runs)


def summed(runs: Iterable[tuple[int, Sequence[Tally]]]) -> list[Tally]:
    """Of one executable's runs, each with its weight."""
    executions, cycles = Counter[tuple[int, int, str]](), Counter[tuple[int, int, str]]()
    for weight, tallies in runs:
        for tally in tallies:
            executions[tally[:3]] += weight * tally.executions
            cycles[tally[:3]] += weight * tally.cycles
    return [Tally(*key, executions[key], cycles[key]) for key in sorted(cycles)]
