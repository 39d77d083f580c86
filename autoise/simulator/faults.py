"""Says where and why a program stopped, if that was before it did its work."""

from autoise.errors import AutoiseError
from autoise.model.program import Program
from autoise.model.snapshot import with_file_advice
from autoise.simulator.builtin import Execution
from autoise.simulator.files import never_created
from autoise.simulator.lines import LineTable

_SHOWN_LINES, _SHOWN_BYTES = 5, 1000


def check_first_run(execution: Execution, program: Program) -> list[str]:
    """Refuses a run that gives nothing to measure, and returns the warnings about any other."""
    return [warning for run in execution.by_input for warning in _check(run, program)]


def _check(execution: Execution, program: Program) -> list[str]:
    outcome, on = execution.outcome, execution.input.mention
    if outcome.fault:
        raise AutoiseError(describe_fault(execution, program))
    exited, said = f"exited with status {outcome.exit_code}", last_lines(outcome.stderr)
    if program.function and not (execution.setup.measured and execution.cycles):
        said = said or last_lines(outcome.stdout)
        raise AutoiseError(
            f"{program.place}: the program never calls '{program.function}'{on}; it {exited}"
            f"{said and f', saying {said!r}'}{refused(execution)}"
        )
    if outcome.exit_code and said:
        return [f"{program.place}: the program {exited}{on}, saying {said!r}"]
    return []


def describe_fault(execution: Execution, program: Program) -> str:
    outcome, on = execution.outcome, execution.input.mention
    address = outcome.last_own_address
    place = (address and LineTable(execution.elf).at(address)) or program.place
    if outcome.reached_limit:
        return (
            f"{place}: the program is still running{on} after {outcome.total_retired:,} "
            f"instructions; if it is not in an endless loop, raise --run-limit{refused(execution)}"
        )
    if program.generated_inputs:
        return (
            f"{place}: the kernel crashed{on} ({outcome.fault}) on generated inputs: "
            f"{'; '.join(program.generated_inputs)}. Set them with --arg or --setup, "
            f"or write a 'main'{refused(execution)}"
        )
    said = last_lines(outcome.stderr).rpartition("\n")[2]
    cause = f"{outcome.fault} ({said})" if said else outcome.fault
    return f"{place}: the program crashed{on}: {cause}{refused(execution)}"


def last_lines(printed: bytes) -> str:
    lines = printed.strip()[-_SHOWN_BYTES:].decode(errors="replace").splitlines()
    return "\n".join(lines[-_SHOWN_LINES:])


def refused(execution: Execution) -> str:
    """The end of a message about a run that went wrong, if it lacked something."""
    notes = [f". '{name}', given with --file, does not exist" for name in never_created(execution)]
    if refusals := execution.outcome.refusals:
        notes.append(
            with_file_advice(f". The simulator refused it {', '.join(refusals)}", refusals)
        )
    return "".join(notes)
