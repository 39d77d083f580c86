"""The built-in simulator's front."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autoise import _native
from autoise.compiler import ir
from autoise.errors import AutoiseError
from autoise.llvm.frontend import MEASURED
from autoise.model.core import KINDS, Core
from autoise.model.instruction import Instruction
from autoise.model.program import Program
from autoise.targets.context import accesses
from autoise.targets.encoding import encode
from autoise.targets.target import target_of


@dataclass(frozen=True)
class Setup:
    core: Core
    extensions: Sequence[tuple[Instruction, Sequence[int]]] = ()
    """Each new instruction, and its words' function numbers."""
    accelerators: Sequence[Instruction] = ()
    arguments: Sequence[bytes] = (b"program",)
    stdin: bytes = b""
    measured: int | None = None
    own_code: tuple[int, int] = (0, 0)
    own_functions: Sequence[tuple[int, int]] = ()
    instruction_limit: int = 2**63
    keeps_journal: bool = False


class Symbol(NamedTuple):
    name: str
    address: int
    size: int


class Tally(NamedTuple):
    """What one machine instruction contributed to the measurement."""

    address: int
    word: int
    category: str
    executions: int
    cycles: int


@dataclass(frozen=True)
class Execution:
    """One run of one build."""

    elf: bytes
    module: ir.Module
    setup: Setup
    symbols: list[Symbol]
    own_symbols: dict[str, Symbol]
    """The program's own functions and globals, by their names in the IR."""
    own_code: range
    outcome: _native.Outcome
    tallies: list[Tally]
    cycles: int
    """Of the measured function, or else of the whole program; so is `retired`."""
    retired: int

    @property
    def code_size(self) -> int:
        """Of the program's own functions, in bytes."""
        return sum(
            self.own_symbols[name].size for name in self.module.functions.keys() & self.own_symbols
        )

    def uses(self, instructions: Sequence[Instruction]) -> list[int]:
        """How often each of the build's new instructions ran while measuring."""
        counts: Counter[int] = Counter()
        for tally in self.tallies:
            if tally.category == "custom":
                counts[target_of(self.setup.core).function_number(tally.word)] += tally.executions
        return [
            sum(counts[first.function + value] for value in range(2**first.immediate_bits))
            for first, *_ in encode(instructions, self.setup.core.reserved)
        ]

    @property
    def accelerations(self) -> list[int]:
        """How often each accelerator ran while measuring. Its tallies are the core's waits."""
        waits = [it for it in self.tallies if it.category == "accelerator"]
        return [
            sum(it.cycles for it in waits if it.word == number) // accelerator.latency
            for number, accelerator in enumerate(self.setup.accelerators)
        ]

    @property
    def mix(self) -> dict[str, int]:
        """Executions while measuring, by kind of instruction."""
        mix = dict.fromkeys(KINDS, 0)
        for tally in self.tallies:
            if tally.executions:
                mix["branch" if tally.category == "jump" else tally.category] += tally.executions
        return mix

    @property
    def library_cycles(self) -> int:
        return sum(tally.cycles for tally in self.tallies if tally.address not in self.own_code)


def execute(
    elf: bytes,
    module: ir.Module,
    program: Program,
    core: Core,
    instruction_limit: int,
    instructions: Sequence[Instruction] = (),
    accelerators: Sequence[Instruction] = (),
) -> Execution:
    try:
        executable = _native.Program(elf)
    except ValueError as error:
        raise AutoiseError(f"{program.place}: cannot run the program: {error}") from None
    listed = executable.symbols()
    own = _own_symbols(listed, module)
    code = [own[name] for name in module.functions if name in own]
    setup = Setup(
        core=core,
        extensions=_extensions(instructions, core),
        accelerators=accelerators,
        arguments=[os.fsencode(argument) for argument in ("program", *program.arguments)],
        stdin=program.stdin,
        measured=own[MEASURED].address if MEASURED in own else None,
        own_code=(min(f.address for f in code), max(f.address + f.size for f in code)),
        own_functions=[(f.address, f.address + f.size) for f in code],
        instruction_limit=instruction_limit,
    )
    outcome = executable.run(setup)
    tallies = [Tally(*tally) for tally in outcome.tallies()]
    return Execution(
        elf=elf,
        module=module,
        setup=setup,
        symbols=[
            Symbol(name, address, size)
            for name, _, address, size in listed
            if not name.startswith(".L")
        ],
        own_symbols=own,
        own_code=range(*setup.own_code),
        outcome=outcome,
        tallies=tallies,
        cycles=sum(tally.cycles for tally in tallies),
        retired=sum(tally.executions for tally in tallies),
    )


def _extensions(
    instructions: Sequence[Instruction], core: Core
) -> list[tuple[Instruction, list[int]]]:
    """With the words that save and restore the unit."""
    encoded = zip(instructions, encode(instructions, core.reserved), strict=True)
    context = [(each.instruction, (each.word,)) for each in accesses(instructions, core.reserved)]
    return [(each, [word.function for word in words]) for each, words in (*encoded, *context)]


def _own_symbols(listed: list[tuple[str, bool, int, int]], module: ir.Module) -> dict[str, Symbol]:
    # libc has static names of its own, but it comes later in the link.
    first = {(name, local): Symbol(name, at, size) for name, local, at, size in reversed(listed)}
    variables = [variable for variable in module.globals.values() if variable.is_defined]
    owned: list[ir.Function | ir.Global] = [*module.functions.values(), *variables]
    keys = {each.name: (ir.symbol(each.name), each.is_local) for each in owned}
    return {name: first[key] for name, key in keys.items() if key in first}
