"""Says where and why an executable stopped, if it did not exit."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from autoise.markup.text import printable
from autoise.model.core import Core
from autoise.model.symbols import shown
from autoise.simulator.builtin import Execution
from autoise.simulator.faults import last_lines, refused
from autoise.simulator.lines import LineTable
from autoise.simulator.linked.symbols import CodeSymbols
from autoise.targets.target import target_of

if TYPE_CHECKING:
    from autoise._native import Ending

_EXCEPTIONS = {2: "an illegal instruction", 3: "a breakpoint"}


def describe_stop(
    execution: Execution, ending: "Ending", symbols: CodeSymbols, ises: str | None
) -> str:
    """`ises` names the set, if there is one."""
    outcome, executable = execution.outcome, symbols.executable
    where = place_of(ending["address"], symbols)
    if outcome.reached_limit:
        text = (
            f"the program is still running after {outcome.total_retired:,} instructions, {where}; "
            "if it is not in an endless loop, raise --run-limit"
        )
    elif ending["is_endless"]:
        text = (
            f"the program is in an endless loop {where}, which no --run-limit would let it leave. "
            "It must exit by a system call, semihosting or HTIF"
        )
        if executable.label("_cstart") and not executable.label("exit"):
            text += "; with picolibc, link with --oslib=semihost --crt0=semihost"
    else:
        text = f"the program stopped {where}: {_cause(execution, ending, symbols, ises)}"
    said = last_lines(outcome.stderr) or last_lines(outcome.stdout)
    notes = [text + refused(execution), *exception_taken(ending, symbols)]
    notes += [f"Its output ends {said!r}"] if said else []
    return printable(f"{executable.place}: {'. '.join(notes)}")


def exception_taken(ending: "Ending", symbols: CodeSymbols) -> Sequence[str]:
    """A handler may have ended the program for it."""
    if not ending["last_exception"]:
        return ()
    cause, address = ending["last_exception"]
    return [f"Its trap handler ran for {_EXCEPTIONS[cause]} {place_of(address, symbols)}"]


def place_of(address: int, symbols: CodeSymbols) -> str:
    if not (label := symbols.at(address)):
        return f"at {address:#x}"
    source = ""
    # Other tools' debug information may be anything, and the message can do without it.
    with suppress(Exception):
        table = LineTable(symbols.executable.elf)
        # A function without lines would get the last one before it.
        if (line := table.at(address)) and line is not table.at(label.address - 1):
            source = f" ({line.file}:{line.line})"
    return f"at {address:#x} in '{shown(label.name)}'{source}"


def _cause(execution: Execution, ending: "Ending", symbols: CodeSymbols, ises: str | None) -> str:
    core, fault, flags = execution.setup.core, execution.outcome.fault, symbols.executable.flags
    word, address = ending["illegal_word"], ending["invalid_address"]
    is_jump = str(fault).startswith("jump")
    if word is not None:
        return _missing_instruction(word, flags, core, ises)
    if address is None:
        return str(fault)
    if is_jump and address % 4 and (why := target_of(core).why_misaligned(flags)):
        return f"{fault}; {why}"
    if is_jump:
        return f"{fault}, where the executable has no code"
    segments = symbols.executable.segments
    if any(address in segment.addresses for segment in segments if not segment.is_writable):
        return f"{fault}, which is read-only"
    return f"{fault}, where there is no memory, and no device that takes this access"


def _missing_instruction(word: int, flags: int, core: Core, ises: str | None) -> str:
    target = target_of(core)
    if not target.functions_taken(word, ""):
        lacking = f"illegal instruction {word:#010x}, which the core {core.name} does not have"
        return "; ".join(filter(None, [lacking, target.why_illegal(word, flags)]))
    custom = f"the custom instruction {word:#010x} (function number {target.function_number(word)})"
    if ises:
        return f"{custom} is not in {ises}, or lacks its other words; was it built for another set?"
    return f"{custom} needs its instruction set; give that with --ises"
