"""Whether new instructions explain what a build with them saves."""

from collections.abc import Sequence

from autoise.model.core import Core
from autoise.model.instruction import Instruction
from autoise.simulator.builtin import Execution
from autoise.targets.target import target_of

# Beyond the operations that they replace, instructions save spills and the overhead of loops that
# are now small enough to unroll.
_SIDE_EFFECTS = 1.5


def explains(
    execution: Execution, instructions: Sequence[Instruction], software: Sequence[Execution]
) -> bool:
    """Whether it still does about as much as a build in `software` does.

    Instructions are counted, not cycles, since caches and stalls do not follow the work.
    """
    work = execution.retired + replaced_cycles(execution, instructions)
    return _SIDE_EFFECTS * work >= min(each.retired for each in software)


def replaced_cycles(execution: Execution, instructions: Sequence[Instruction]) -> float:
    """Modelled: what software would take for the new instructions that were executed."""
    uses, core = execution.uses(instructions), execution.setup.core
    return sum(n * _in_software(each, core) for n, each in zip(uses, instructions, strict=True))


def _in_software(instruction: Instruction, core: Core) -> float:
    target = target_of(core)
    return sum(
        target.software_cycles(op, args, core)
        + sum(
            target.constant_cycles(op, place, arg, core)
            for place, arg in enumerate(args)
            if isinstance(arg, int)
        )
        for op, args in instruction.datapath.steps
    )
