"""Whether new instructions explain what a build with them saves."""

from collections.abc import Sequence

from autoise.model.instruction import Instruction
from autoise.model.prices import Prices
from autoise.simulator.builtin import Execution
from autoise.targets.target import target_of

# Beyond the operations that they replace, instructions save spills and the overhead of loops that
# are now small enough to unroll.
_SIDE_EFFECTS = 1.5


def explains(
    execution: Execution, instructions: Sequence[Instruction], software: Sequence[Execution]
) -> bool:
    """Whether it still does about as much as a build in `software` does, on every input.

    Instructions are counted, not cycles, since caches and stalls do not follow the work.
    """
    return all(
        _SIDE_EFFECTS * (run.retired + replaced_cycles(run, instructions))
        >= min(other.retired for other in others)
        for run, *others in zip(*(b.by_input for b in (execution, *software)), strict=True)
    )


def replaced_cycles(execution: Execution, instructions: Sequence[Instruction]) -> float:
    """Modelled: what software would take for the new instructions that were executed."""
    prices, total = Prices.in_cycles(execution.setup.core), 0.0
    for work, instruction in zip(execution.work(instructions), instructions, strict=True):
        closing = prices.cycles.branch if instruction.repetition else 0
        total += work.iterations * (_in_software(instruction, prices) + closing)
        total += work.loads * prices.cycles.load + work.stores * prices.cycles.store
    return total


def _in_software(instruction: Instruction, prices: Prices) -> float:
    target = target_of(prices)
    return sum(
        target.software_cycles(op, args, prices)
        + sum(
            target.constant_cycles(op, place, arg, prices)
            for place, arg in enumerate(args)
            if isinstance(arg, int)
        )
        for op, args in instruction.datapath.steps
        if op != "const" or not (instruction.accesses or instruction.repetition)
    )
