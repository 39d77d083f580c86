"""Says where and why a program stopped, if that was before it did its work."""

import re

from autoise.errors import AutoiseError
from autoise.model.program import Program
from autoise.model.snapshot import with_file_advice
from autoise.model.symbols import demangled
from autoise.simulator.builtin import Execution
from autoise.simulator.files import never_created
from autoise.simulator.lines import LineTable

_SHOWN_LINES, _SHOWN_BYTES = 5, 1000
_NOTICED_SHARE = 0.01
_UNWINDER = re.compile(r"^(_ZNK?9libunwind|_Unwind_|_*unw(ind)?_|__gxx_|_ZN10__cxxabiv1L)")
_UNCAUGHT = re.compile(
    r"libc\+\+abi: terminating due to uncaught exception of type ([\w$]+)(?s:(: .*))?"
)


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
    warnings = [f"the program {exited}{on}, saying {said!r}"] * bool(outcome.exit_code and said)
    if (unwinding := _unwinding_cycles(execution)) > _NOTICED_SHARE * execution.cycles:
        warnings.append(
            f"at least {unwinding:,} of the measured cycles{on} go to throwing exceptions, with "
            "and without new instructions; the speedup is higher on inputs that throw none"
        )
    return [f"{program.place}: {warning}" for warning in warnings]


def _unwinding_cycles(execution: Execution) -> int:
    own = (symbol for symbol in execution.symbols if _UNWINDER.search(symbol.name))
    code = {at for symbol in own for at in range(symbol.address, symbol.address + symbol.size)}
    return sum(tally.cycles for tally in execution.tallies if tally.address in code)


def describe_fault(execution: Execution, program: Program) -> str:
    outcome, on = execution.outcome, execution.input.mention
    address = outcome.last_own_address
    place = (address and LineTable(execution.elf).at(address)) or program.place
    if outcome.reached_limit:
        return (
            f"{place}: the program is still running{on} after {outcome.total_retired:,} "
            f"instructions; if it is not in an endless loop, raise --run-limit{refused(execution)}"
        )
    if thrown := uncaught_exception(outcome.stderr):
        inputs = "; ".join(program.generated_inputs)
        advice = f". Its generated inputs were: {inputs}. Set them with --arg, or write a 'main'"
        return f"{place}: {thrown}{on}{advice * bool(inputs)}{refused(execution)}"
    if program.generated_inputs:
        return (
            f"{place}: the kernel crashed{on} ({outcome.fault}) on generated inputs: "
            f"{'; '.join(program.generated_inputs)}. Set them with --arg or --setup, "
            f"or write a 'main'{refused(execution)}"
        )
    said = last_lines(outcome.stderr).rpartition("\n")[2]
    cause = f"{outcome.fault} ({said})" if said else outcome.fault
    return f"{place}: the program crashed{on}: {cause}{refused(execution)}"


def uncaught_exception(stderr: bytes) -> str | None:
    """From the C++ library's last words."""
    if not (said := _UNCAUGHT.search(last_lines(stderr))):
        return None
    type_ = demangled(f"_ZTS{said[1]}").removeprefix("typeinfo name for ")
    message = f" ({said[2][2:]!r})" if said[2] else ""
    return f"the program throws an exception of type {type_}{message} that nothing catches"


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
