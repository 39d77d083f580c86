"""An executable that was linked elsewhere, and what running one gives."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from autoise.model.record import Message, Record
from autoise.model.snapshot import WrittenFile


class Segment(NamedTuple):
    """A part of an executable that is loaded into memory."""

    addresses: range
    """Where it is while the program runs."""
    load_address: int
    """Where its bytes are at reset. Start-up code copies them, if that is elsewhere."""
    data: bytes
    is_writable: bool


class Label(NamedTuple):
    """A defined entry of a symbol table."""

    name: str
    address: int
    size: int
    kind: Literal["function", "object", "other"]
    is_local: bool
    file: str
    """The name of a local one's source file, without its folder."""


@dataclass(frozen=True)
class Executable:
    """A static ELF executable."""

    place: str
    """How messages refer to it."""
    elf: bytes
    machine: int
    """Its ISA, as ELF numbers them."""
    word_bits: int
    flags: int
    extensions: frozenset[str]
    """Those of RISC-V's that its flags say it needs."""
    entry: int
    segments: tuple[Segment, ...]
    code: tuple[range, ...]
    """In order. No two parts touch."""
    headers: tuple[int, int]
    """The address of its program headers, and their number."""
    labels: tuple[Label, ...]

    def has_code_at(self, address: int) -> bool:
        return any(address in part for part in self.code)

    def label(self, name: str) -> Label | None:
        """A global one comes before a local namesake."""
        named = (label for label in self.labels if label.name == name)
        return min(named, key=lambda label: label.is_local, default=None)


class SymbolCycles(Record):
    """The time spent in one symbol's own code."""

    name: Message
    cycles: int
    retired: int
    new_instructions: int
    """Those of `retired` that are words of the set."""


class SymbolProfile(Record):
    """Where the measured cycles go."""

    functions: tuple[SymbolCycles, ...]
    """Every symbol that ran, the hottest first."""
    categories: dict[str, int]
    """Cycles in `arithmetic`, `loads`, `stores` and `branches`."""


class InstructionCount(Record):
    """A member of the set, and how much it ran while measuring."""

    name: str
    inputs: int
    outputs: int
    latency: int
    """Modelled, in cycles."""
    uses: int
    iterations: int | None = None
    """Over all the uses of a loop."""
    loads: int = 0
    stores: int = 0


class ExecutableRun(Record):
    """One run of an executable. It has no baseline, and so no speedup."""

    variant: str
    function: Message | None
    calls: int | None
    """Of the function, not counting recursive ones."""
    core: str
    isa: str
    timing: Literal["simulated", "scheduled"]
    measured_cycles: int
    """Of the function and its callees, or else of the whole program; so is `measured_retired`."""
    measured_retired: int
    program_cycles: int
    program_retired: int
    stdout: str
    """What the program printed, up to 64 KiB; so is `stderr`."""
    stdout_size: int
    stdout_sha256: str
    stderr: str
    exit_code: int
    files: tuple[Message, ...] = ()
    """Those of `--file`."""
    written_files: tuple[WrittenFile, ...] = ()
    interrupts: int
    """Taken in the whole run."""
    instructions: tuple[InstructionCount, ...]
    mix: dict[str, int]
    """Measured executions, by kind of instruction."""
    profile: SymbolProfile
    refused_calls: tuple[Message, ...]
    """What the program asked of the system, and the simulator could not serve."""


class ExecutableResult(Record):
    """What `simulate` gives for an executable. It is saved as `result.json`."""

    format: Literal[1] = 1
    name: str
    executable_sha256: str
    warnings: tuple[Message, ...]
    runs: tuple[ExecutableRun, ...]
