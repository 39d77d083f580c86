"""Instructions as data. They hold no encoding; each target assigns one."""

from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from autoise.errors import suggestion
from autoise.ir.operations import OPERATIONS, WORD_MASK
from autoise.model.ports import MAX_PORTS, Ports
from autoise.model.record import Record

Word = Annotated[int, Field(ge=0, le=WORD_MASK)]
FunctionNumbers = tuple[Annotated[int, Field(ge=0, lt=4096)], ...]

MAX_STATE_REGISTERS = 8
MAX_WORDS = 512
"""Into or out of an accelerator."""
ACCELERATOR_OUTPUTS = 4 * MAX_WORDS
"""How far its outputs are from its inputs, in bytes."""


class Step(NamedTuple):
    op: str
    args: tuple[Word | str, ...]
    """Constants, or names: `x0` is the first input, `t0` the first step, `imm` the immediate.
    A lookup's second argument is the number of its table."""


class Datapath(Record):
    """What an instruction computes."""

    inputs: Annotated[int, Field(ge=0, le=MAX_WORDS)]
    immediate_bits: Annotated[int, Field(ge=0, le=7)] = 0
    steps: tuple[Step, ...]
    outputs: Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_WORDS)]
    """The steps whose values are its results."""
    tables: tuple[tuple[Word, ...], ...] = ()

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        known = {f"x{index}" for index in range(self.inputs)}
        known |= {"imm"} if self.immediate_bits else set()
        for index, (op, args) in enumerate(self.steps):
            if op not in OPERATIONS:
                hint = suggestion(op, OPERATIONS)
                raise ValueError(f"step {index}: there is no operation {op!r}{hint}")
            if len(args) != (arity := OPERATIONS[op].arity):
                raise ValueError(f"step {index}: {op!r} has {len(args)} arguments, not {arity}")
            for arg in args:
                if isinstance(arg, str) and arg not in known:
                    raise ValueError(f"step {index} reads {arg!r}, which nothing before it defines")
            if op == "lookup" and args[1] not in range(len(self.tables)):
                raise ValueError(f"step {index} reads table {args[1]!r}, which does not exist")
            known.add(f"t{index}")
        if not all(output in range(len(self.steps)) for output in self.outputs):
            raise ValueError("an output is not the number of a step")
        return self


class StateRegister(NamedTuple):
    """A new register inside the processor. A write keeps the low `bits` of the word."""

    number: Annotated[int, Field(ge=0, lt=MAX_STATE_REGISTERS)]
    bits: Annotated[int, Field(ge=1, le=32)] = 32

    @property
    def mask(self) -> int:
        return WORD_MASK >> 32 - self.bits


class Instruction(Record):
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
    latency: Annotated[int, Field(ge=1, le=1_000_000)]
    """Modelled, in cycles."""
    area: Annotated[int, Field(ge=0, le=10**15)]
    """Modelled, in gate equivalents."""
    datapath: Datapath
    state_reads: tuple[StateRegister, ...] = ()
    """These feed the datapath's last inputs."""
    state_writes: tuple[StateRegister, ...] = ()
    """These take its last outputs."""

    @model_validator(mode="after")
    def _state_fits_the_datapath(self) -> Self:
        if min(self.ports) < 0:
            raise ValueError(f"{self.name} has more state registers than its datapath has ports")
        if len({each.number for each in self.state_writes}) < len(self.state_writes):
            raise ValueError(f"{self.name} writes one state register twice")
        return self

    @property
    def state(self) -> set[StateRegister]:
        return {*self.state_reads, *self.state_writes}

    @property
    def ports(self) -> Ports:
        """The general registers that it reads and writes."""
        return Ports(
            self.datapath.inputs - len(self.state_reads),
            len(self.datapath.outputs) - len(self.state_writes),
        )


class Accelerator(Instruction):
    """An instruction whose words travel through memory. Writing its last input starts it."""

    words: tuple[str, ...]
    """What each input and then each output is to the function that it was made from."""

    @model_validator(mode="after")
    def _is_plain(self) -> Self:
        if self.state or self.datapath.immediate_bits or not self.datapath.inputs:
            raise ValueError(f"the accelerator {self.name} must have inputs, and no other operand")
        if len(self.words) != sum(self.ports):
            raise ValueError(f"{self.name} needs one of `words` for each input and output")
        return self


def accelerator_address(number: int) -> int:
    return 0x80000000 + 2 * ACCELERATOR_OUTPUTS * number


def state_registers(instructions: Iterable[Instruction]) -> list[StateRegister]:
    """Those that any of the instructions touches, in order."""
    return sorted({it for each in instructions for it in each.state})


class InstructionSet(Record):
    """What is saved as a run's `ises` file."""

    format: Literal[1] = 1
    isa: str = "rv32im"
    core: str
    """The core whose clock the latencies are for."""
    cycle_delay: float | None = None
    """That clock. If it is not given, it is that of the bundled core of that name."""
    ports: str
    recipe: str
    """How the program was compiled when the set was found."""
    instructions: tuple[Instruction, ...]
    accelerators: tuple[Accelerator, ...] = ()
    reserved: FunctionNumbers = ()
    """The function numbers that the program already uses, which the instructions keep clear of."""

    @model_validator(mode="after")
    def _within_its_ports(self) -> Self:
        limit = Ports.parse_searchable(self.ports)
        for each in self.instructions:
            if not each.ports.fits(limit):
                raise ValueError(f"{each.name} needs more ports than the set's {limit}")
            if not Ports(each.datapath.inputs, len(each.datapath.outputs)).fits(MAX_PORTS):
                raise ValueError(f"{each.name} has more than {MAX_PORTS} operands, state included")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [each.name for each in (*self.instructions, *self.accelerators)]
        if len(set(names)) < len(names):
            raise ValueError("two instructions have the same name")
        state = state_registers(self.instructions)
        if len({register.number for register in state}) < len(state):
            raise ValueError("a state register has two widths")
        return self
