"""Says where and why a program stopped without exiting."""

from autoise.errors import AutoiseError
from autoise.model.program import Program
from autoise.simulator.builtin import Execution, never_called
from autoise.simulator.lines import LineTable


def check_first_run(execution: Execution, program: Program) -> list[str]:
    """Refuses a run that gives nothing to measure, and returns the warnings about any other."""
    outcome = execution.outcome
    if outcome.fault:
        raise AutoiseError(describe_fault(execution, program))
    if not execution.cycles:
        raise never_called(program)
    if outcome.exit_code and (said := outcome.stderr.decode(errors="replace").strip()):
        return [
            f"{program.place}: the program exited with status {outcome.exit_code}, "
            f"saying {said.splitlines()[-1][:200]!r}"
        ]
    return []


def describe_fault(execution: Execution, program: Program) -> str:
    outcome = execution.outcome
    address = outcome.last_own_address
    place = (address and LineTable(execution.elf).at(address)) or program.place
    if outcome.reached_limit:
        return (
            f"{place}: the program is still running after {outcome.total_retired:,} instructions; "
            "if it is not in an endless loop, raise --run-limit"
        )
    if program.generated_inputs:
        return (
            f"{place}: the kernel crashed ({outcome.fault}) on generated inputs: "
            f"{'; '.join(program.generated_inputs)}. Set them with --arg, or write a 'main'"
        )
    said = outcome.stderr.decode(errors="replace").strip().splitlines()
    return f"{place}: the program crashed: {outcome.fault}" + (f" ({said[-1]})" if said else "")
