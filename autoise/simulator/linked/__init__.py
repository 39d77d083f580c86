"""Runs an executable that was linked elsewhere, on the built-in simulator."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from autoise import _native, ir
from autoise.errors import AutoiseError
from autoise.inputs.snapshots import SnapshotTaker
from autoise.markup.text import and_list, printable
from autoise.model.bindings import bus_addresses, in_registers
from autoise.model.core import Core
from autoise.model.executable import Executable, SymbolProfile
from autoise.model.instruction import ACCELERATOR_ADDRESSES, Instruction
from autoise.model.symbols import shown
from autoise.options import Options
from autoise.simulator.bindings import attached
from autoise.simulator.builtin import Execution, Setup, Tally
from autoise.simulator.faults import last_lines, refused
from autoise.simulator.files import check_given_names
from autoise.simulator.linked.board import board_for
from autoise.simulator.linked.stops import describe_stop, exception_taken
from autoise.simulator.linked.symbols import IF_INLINED, CodeSymbols


@dataclass(frozen=True)
class LinkedExecution:
    """A run that ended with the program's exit."""

    execution: Execution
    profile: SymbolProfile
    calls: int
    interrupts: int
    warnings: list[str]


def run_executable(
    executable: Executable,
    core: Core,
    instructions: Sequence[Instruction],
    ises: str | None,
    options: Options,
) -> LinkedExecution:
    """`ises` is how messages refer to the set that has the `instructions`."""
    symbols, function, notes = CodeSymbols(executable), options.function, []
    entries = symbols.entries(function) if function else []
    if entries[1:]:
        named = and_list(f"'{shown(label.name)}' at {label.address:#x}" for label in entries)
        notes.append(f"'{function}' has several symbols, and all are measured: {named}")
    if [label.name for label in entries] == [ir.MEASURED] != [function]:
        notes.append(f"'{function}' is taken to be the function that it was analysed for")
    board = board_for(executable, options.argv, [label.address for label in entries])
    addresses = sorted(bus_addresses(instructions).values())
    bus = (addresses[0], addresses[-1] + ACCELERATOR_ADDRESSES.step) if addresses else None
    collisions = []
    if bus and board.has_memory_in(bus):
        instructions = in_registers(instructions)
        collisions.append(
            f"the set's accelerators are left out, because the program's own memory is at their "
            f"address, {bus[0]:#x}; link it elsewhere to use them"
        )
    setup = Setup(
        core=core,
        **attached(instructions, core),
        arguments=[os.fsencode(argument) for argument in ("program", *options.argv)],
        stdin=options.stdin,
        files=SnapshotTaker().snapshot(options.files),
        instruction_limit=options.run_limit,
    )
    outcome, ending = _native.run_on_board(board, setup)
    tallies = [Tally(*tally) for tally in outcome.tallies()]
    execution = Execution(
        elf=executable.elf,
        module=ir.Module({}),
        setup=setup,
        symbols=[],
        own_symbols={},
        own_code=range(0),
        outcome=outcome,
        tallies=tallies,
        cycles=sum(tally.cycles for tally in tallies),
        retired=sum(tally.executions for tally in tallies),
    )
    if outcome.fault:
        stop = describe_stop(execution, ending, symbols, ises)
        raise AutoiseError(". Note that ".join([stop, *collisions]))
    check_given_names([execution])
    said = last_lines(outcome.stderr)
    exited = f"exited with status {outcome.exit_code}{said and f', saying {said!r}'}"
    exception = exception_taken(ending, symbols) if outcome.exit_code else ()
    exited = printable(". ".join([exited + refused(execution), *exception]))
    if function and not ending["calls"]:
        raise AutoiseError(
            f"{executable.place}: the program never calls '{function}' ({IF_INLINED}); it {exited}"
        )
    notes += collisions + [f"the program {exited}"] * bool(
        outcome.exit_code and (said or exception)
    )
    warnings = [printable(f"{executable.place}: {note}") for note in notes]
    profile = symbols.profile(tallies)
    return LinkedExecution(execution, profile, ending["calls"], ending["interrupts"], warnings)
