"""A set of instructions as it is saved, with where it was found and its encodings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from autoise.model.encodings import ContextEncoding, Opcode
from autoise.model.instruction import Accelerator, Instruction, state_registers
from autoise.model.ports import MAX_PORTS, Ports
from autoise.model.record import Record

FunctionNumbers = tuple[Annotated[int, Field(ge=0, lt=4096)], ...]


def word_bits_of(isa: str) -> int:
    return 64 if isa.startswith("rv64") else 32


class Finding(Record):
    """A function in which a set was used when it was found, and how that was compiled."""

    function: str
    recipe: str
    second_pass: bool = True
    tuning: Annotated[str, Field(pattern=r"^[\w.-]*$")] = ""
    """The processor that LLVM scheduled it for."""
    trips: tuple[Annotated[float, Field(ge=0, le=1e12)], ...] = ()
    """The mean of each of its loops, in the source's order, if the recipe unrolled them by that."""
    unused_parts: tuple[tuple[str, ...], ...] = ()
    """For each of those loops, the versions of its lanes that never ran, and were left out."""
    routines: tuple[str, ...] = ()
    """Those of the library that it was compiled with, if a copy can stand in for any library's."""


class InstructionSet(Record):
    """What is saved as a run's `ises` file."""

    format: Literal[1] = 1
    isa: str = "rv32im"
    core: str
    """The core whose clock the latencies are for."""
    cycle_delay: float | None = None
    """That clock. If it is not given, it is that of the bundled core of that name."""
    borrows_multiplier: bool = False
    """Whether the multiplier that its instructions share is that core's own."""
    ports: str
    recipe: str
    """How the program was compiled when the set was found."""
    found_in: tuple[Finding, ...] = ()
    """`autoise cc` compiles functions of these names in the same way."""
    instructions: tuple[Instruction, ...]
    accelerators: tuple[Accelerator, ...] = ()
    reserved: FunctionNumbers = ()
    """The function numbers that others use or have used, which the instructions keep clear of."""
    opcodes: tuple[Opcode, ...] = ()
    """Those in which further words are placed, if not in any."""
    context: tuple[ContextEncoding, ...] = ()
    """For each register of the unit. One that is not listed takes the first words that are free."""

    @property
    def word_bits(self) -> int:
        """The width of its ISA's registers."""
        return word_bits_of(self.isa)

    @model_validator(mode="after")
    def _fits_its_isa(self) -> Self:
        for member in (*self.instructions, *self.accelerators):
            if reason := member.misfit(self.word_bits):
                raise ValueError(f"{member.name} is not for {self.isa}: {reason}")
        return self

    @model_validator(mode="after")
    def _within_its_ports(self) -> Self:
        limit = Ports.parse_searchable(self.ports)
        for member in self.instructions:
            if not member.ports.fits(limit):
                raise ValueError(f"{member.name} needs more ports than the set's {limit}")
            operands = Ports(member.datapath.inputs, len(member.datapath.outputs))
            if not (operands.fits(MAX_PORTS) or member.accesses or member.repetition):
                raise ValueError(
                    f"{member.name} has more than {MAX_PORTS} operands, state included"
                )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [member.name for member in (*self.instructions, *self.accelerators)]
        if len(set(names)) < len(names):
            raise ValueError("two instructions have the same name")
        state = state_registers(self.instructions)
        if len({register.number for register in state}) < len(state):
            raise ValueError("a state register has two widths")
        addresses = [member.address for member in self.accelerators if member.address]
        if len(set(addresses)) < len(addresses):
            raise ValueError("two accelerators have the same address")
        if len({register.name for register in self.context}) < len(self.context):
            raise ValueError("`context` lists a register twice")
        return self
