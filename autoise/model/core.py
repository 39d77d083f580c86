"""A processor core, as its profile describes it."""

from typing import Annotated, NamedTuple, Self

from pydantic import Field, StrictBool, ValidationInfo, field_validator, model_validator

from autoise.model.encodings import ContextEncoding, Opcode
from autoise.model.instruction_set import FunctionNumbers, word_bits_of
from autoise.model.memory import Kind
from autoise.model.ports import Ports
from autoise.model.record import Record

Cycles = Annotated[int, Field(strict=True, ge=1, le=1000)]
Stall = Annotated[int, Field(strict=True, ge=0, le=1000)]


class FloatCycles(NamedTuple):
    """What the arithmetic of one floating-point format takes, with nothing left out."""

    add: int
    multiply: int
    fused: int
    divide: int
    sqrt: int
    convert: int
    compare: int
    use_stall: int


class Timing(Record):
    """Cycles for each class of instruction. A None takes the value of its plainer namesake."""

    alu: Cycles
    multiply: Cycles
    multiply_high: Cycles | None = None
    divide: Cycles
    load: Cycles
    store: Cycles
    branch: Cycles
    taken_branch: Cycles
    backward_branch: Cycles | None = None
    taken_backward_branch: Cycles | None = None
    jump: Cycles
    indirect_jump: Cycles | None = None
    custom: Cycles = 1
    """For issuing a new instruction of latency 1, or one word of it."""

    load_use_stall: Stall
    """How long the next instruction would wait for the result; a later one waits less."""
    multiply_use_stall: Stall = 0
    divide_use_stall: Stall = 0
    shift_use_stall: Stall = 0
    custom_use_stall: Stall = 0
    trap_custom_stall: Stall = 0
    """How long a new instruction would wait straight after a load, store, branch or jump."""
    store_load_stall: Stall = 0
    """Added to a load of bytes that were stored in the two cycles before."""

    float_add: Cycles | None = None
    float_multiply: Cycles | None = None
    float_fused: Cycles | None = None
    float_divide: Cycles | None = None
    float_sqrt: Cycles | None = None
    float_convert: Cycles | None = None
    float_compare: Cycles | None = None
    """Of either format, and also for a minimum or a maximum."""
    float_use_stall: Stall = 0
    """For the result of any of those but a comparison."""
    double_add: Cycles | None = None
    double_multiply: Cycles | None = None
    double_fused: Cycles | None = None
    double_divide: Cycles | None = None
    double_sqrt: Cycles | None = None
    double_convert: Cycles | None = None
    double_use_stall: Stall | None = None

    @property
    def floats(self) -> tuple[FloatCycles, FloatCycles]:
        """Of single precision, and of double."""
        add, multiply = self.float_add or self.alu, self.float_multiply or self.multiply
        divide = self.float_divide or self.divide
        single = FloatCycles(
            add=add,
            multiply=multiply,
            fused=self.float_fused or multiply,
            divide=divide,
            sqrt=self.float_sqrt or divide,
            convert=self.float_convert or add,
            compare=self.float_compare or self.alu,
            use_stall=self.float_use_stall,
        )
        stall = self.double_use_stall
        return single, FloatCycles(
            add=self.double_add or single.add,
            multiply=self.double_multiply or single.multiply,
            fused=self.double_fused or self.float_fused or self.double_multiply or multiply,
            divide=self.double_divide or single.divide,
            sqrt=self.double_sqrt or self.float_sqrt or self.double_divide or divide,
            convert=self.double_convert or self.float_convert or self.double_add or add,
            compare=single.compare,
            use_stall=single.use_stall if stall is None else stall,
        )

    @field_validator("taken_branch")
    @classmethod
    def _not_below_branch(cls, cycles: int, info: ValidationInfo) -> int:
        if cycles < info.data.get("branch", 1):
            raise ValueError("a taken branch cannot be quicker than `branch`")
        return cycles


class Cache(Record):
    """An instruction or data cache, and the stall for a miss."""

    size: Annotated[int, Field(strict=True, ge=4, le=1 << 26)]
    """In bytes, as is `line`."""
    line: Annotated[int, Field(strict=True, ge=4, le=4096)]
    ways: Annotated[int, Field(strict=True, ge=1, le=64)] = 1
    miss: Stall

    @field_validator("size", "line", "ways")
    @classmethod
    def _power_of_two(cls, number: int) -> int:
        if number.bit_count() != 1:
            raise ValueError(f"{number} is not a power of two")
        return number

    @model_validator(mode="after")
    def _holds_a_set(self) -> Self:
        if self.size < self.line * self.ways:
            raise ValueError("`size` is less than `line` times `ways`")
        return self


class Multiplier(Record):
    """How the operands change the time that MIPS's multiply/divide unit takes."""

    short_multiply: Cycles | None = None
    """When the second operand fits in 16 bits."""
    divide_byte_saving: Stall = 0
    """For each of the dividend's top three bytes that only extends the rest."""
    signed_divide_stall: Stall = 0


Units = Annotated[int, Field(strict=True, ge=1, le=64)]


class Issue(Record):
    """How many instructions may be under way in one cycle: in all, and of each scarcer kind."""

    width: Units
    multipliers: Units = 1
    """They divide too."""
    memory_ports: Units = 1
    custom: Units = 1
    """The area of a set of new instructions is that of one unit."""

    @model_validator(mode="after")
    def _units_have_slots(self) -> Self:
        for key in ("multipliers", "memory_ports", "custom"):
            if getattr(self, key) > self.width:
                raise ValueError(f"`{key}` is more than `width`")
        return self


KINDS = ("alu", "multiply", "divide", "load", "store", "branch", "custom")
"""Of instruction, in a mix. Jumps count as branches. `float` is added if any ran."""

Picojoules = Annotated[float, Field(ge=0, le=1e9)]


class Energy(Record):
    """The energy model: so much for each cycle, each kind of instruction, and added logic."""

    source: str
    cycle: Picojoules
    alu: Picojoules
    multiply: Picojoules
    divide: Picojoules
    float: Picojoules | None = None
    """For any floating-point instruction but a load or a store. Without it, `multiply`."""
    load: Picojoules
    store: Picojoules
    branch: Picojoules
    custom: Picojoules
    """Issuing a new instruction, without its logic."""
    gate_use: Picojoules
    """For each gate equivalent of an instruction or accelerator, each time that it runs."""
    gate_cycle: Picojoules
    """For each added gate equivalent in every cycle: clock and leakage."""

    def of_kind(self, kind: str) -> Picojoules:
        stated: Picojoules | None = getattr(self, kind)
        return self.multiply if stated is None else stated


class Host(NamedTuple):
    """What the hardware of new instructions needs to know of their core."""

    cycle_delay: float
    lends_multiplier: bool = False
    adds_ports: bool = False
    """Whether its register file gets the ports that an instruction has beyond 2/1."""
    word_bits: int = 32
    """The width of its registers."""


class Core(Record):
    """A processor profile: its ISA, timing, caches and energy."""

    name: str
    description: str = ""
    isa: str
    """`mips32`, or a variant of RISC-V such as `rv32imc`."""
    ports: str
    """The port limit to use when none is asked for."""
    fixed_ports: StrictBool = False
    """Whether the core has just 2/1, and so issues a wider instruction word by word."""
    lends_multiplier: StrictBool = False
    """Whether a new instruction may use the core's multiplier, and add into its tree."""
    hosts: tuple[Kind, ...] = ()
    """The further kinds of instruction that it can have. `memory` shares its one memory port."""
    traps_misaligned: StrictBool = False
    """Whether a load or store traps unless its address is a multiple of its size."""
    traps_fence_i: StrictBool = False
    """Whether the core lacks RISC-V's `fence.i`."""
    reserved: FunctionNumbers = ()
    """Function numbers of the custom opcodes that are taken, which new instructions avoid."""
    cycle_delay: Annotated[float, Field(strict=True, ge=0.1, le=1000)]
    """The clock period, in delays of a 32-bit adder."""
    area: Annotated[int, Field(strict=True, ge=1)] | None = None
    """Without new instructions, in gate equivalents. It is also their default budget."""
    cycles: Timing
    energy: Energy | None = None
    instruction_cache: Cache | None = None
    data_cache: Cache | None = None
    multiplier: Multiplier | None = None
    issue: Issue | None = None
    """With it, cycles come from a schedule of each basic block."""

    @property
    def host(self) -> Host:
        word_bits = word_bits_of(self.isa)
        return Host(self.cycle_delay, self.lends_multiplier, not self.fixed_ports, word_bits)

    @model_validator(mode="after")
    def _can_be_scheduled(self) -> Self:
        unscheduled = {
            "`instruction_cache`": self.instruction_cache,
            "`data_cache`": self.data_cache,
            "`hosts`": self.hosts,
            "`fixed_ports`": self.fixed_ports,
            "`trap_custom_stall`": self.cycles.trap_custom_stall,
            "`store_load_stall`": self.cycles.store_load_stall,
        }
        for name, is_present in unscheduled.items():
            if self.issue and is_present:
                raise ValueError(f"`issue` cannot go with {name}, which schedules do not model")
        return self

    @field_validator("ports")
    @classmethod
    def _valid_ports(cls, text: str) -> str:
        return str(Ports.parse_searchable(text))


class ExtendedCore(Core):
    """A core with all that decides the encodings of its new instructions."""

    opcodes: tuple[Opcode, ...] = ()
    """As in an `InstructionSet`, and so is `context`."""
    context: tuple[ContextEncoding, ...] = ()
    installed: FunctionNumbers = ()
    """Those of the saved set that it has, whether or not a build uses them."""
