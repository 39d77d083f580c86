"""Tells a run that stopped for want of a board from one that crashed."""

import re
from pathlib import PurePath

from autoise import ir
from autoise.llvm import bare_metal, frontend
from autoise.llvm.references import References
from autoise.model.program import Program
from autoise.model.symbols import demangled
from autoise.simulator.builtin import Execution
from autoise.simulator.lines import LineTable

_BAD_ADDRESS = re.compile(r"(invalid (?:read|write) at|jump to invalid) address (0x\w+)")
_LACKED = re.compile(r"which the core does not have|the core has no counters")


def is_bare_metal(program: Program, own: References) -> bool:
    compilations = filter(None, (source.compilation for source in program.sources))
    return (
        any(compilation.is_bare_metal for compilation in compilations)
        or any("-ffreestanding" in source.flags for source in program.sources)
        or bool(program.assembly_labels)
        or bare_metal.has_start_up(own)
        or bare_metal.has_devices(own)
    )


def was_measuring(execution: Execution) -> bool:
    """Whether it stopped in the measured function or one of its callees."""
    address = execution.outcome.last_own_address
    return bool(execution.setup.measured) and any(t.address == address for t in execution.tallies)


def calls(execution: Execution) -> int:
    """Of the measured function."""
    return sum(t.executions for t in execution.tallies if t.address == execution.setup.measured)


def missing_hardware(execution: Execution, program: Program, own: References) -> str | None:
    """The undefined function, device or instruction that stopped it, with its place."""
    fault, line = execution.outcome.fault or "", _last_line(execution)
    place, nodes = line or program.place, _nodes_at(line, execution.module)
    if bad := _BAD_ADDRESS.fullmatch(fault):
        address = int(bad[2], 16)
        for symbol in execution.symbols:
            if symbol.address == address and symbol.name in own.declared:
                name = demangled(symbol.name)
                return undefined(
                    f"{place}: '{name}' is used but no source file defines it", program
                )
        is_volatile = any(isinstance(n, ir.MemoryAccess) and n.is_volatile for n in nodes)
        if bare_metal.names_address(own, address) and (is_volatile or is_bare_metal(program, own)):
            verb = next((v for v in ("read", "write") if v in bad[1]), "call")
            return f"{place}: it {verb}s a device at {address:#x}, which is not simulated"
    has_assembly = any(isinstance(node, ir.Assembly) for node in nodes)
    if _LACKED.search(fault) and frontend.inline_assembly(execution.module).strip():
        return f"{place}: {fault}"
    if fault.startswith("a trap") and has_assembly and is_bare_metal(program, own):
        return f"{place}: it traps to a debugger or a handler, which is not simulated"
    return None


def endless_wait(execution: Execution, program: Program, own: References) -> str | None:
    """Why `main` has not ended, if no limit would be enough."""
    outcome, line = execution.outcome, _last_line(execution)
    if not (outcome.reached_limit or (outcome.fault or "").startswith("it printed more than")):
        return None
    if was_measuring(execution) and calls(execution) <= 1:
        return None
    if bare_metal.never_ends(own):
        return f"{line or program.place}: it never ends"
    if not was_measuring(execution):
        functions = execution.module.functions.values()
        if line and any(_as_in_the_ir(line) in bare_metal.waiting_lines(f) for f in functions):
            return f"{line}: it waits for a device or an interrupt"
        if is_bare_metal(program, own) and 2 * execution.retired < outcome.total_retired:
            spent = f"{outcome.total_retired:,} instructions"
            return f"{line or program.place}: it is still running after {spent} (see --run-limit)"
    return None


def undefined(message: str, program: Program) -> str:
    """Adds to a message about an undefined symbol where its definition may be."""
    if not (named := re.search(r"'([^']*)' is used but no source file defines it$", message)):
        return message
    if place := dict(program.assembly_labels).get(named[1]):
        return f"{message} in C; {place} does, but assembly files are not built"
    return "; left out: ".join([message, *program.left_out])


def _last_line(execution: Execution) -> ir.SourceLine | None:
    address = execution.outcome.last_own_address
    return LineTable(execution.elf).at(address) if address else None


def _nodes_at(line: ir.SourceLine | None, module: ir.Module) -> list[ir.Node]:
    nodes = (node for function in module.functions.values() for node in function.nodes)
    return [node for node in nodes if line and node.source_line == _as_in_the_ir(line)]


def _as_in_the_ir(line: ir.SourceLine) -> ir.SourceLine:
    return line._replace(file=PurePath(line.file).name)
