"""Instructions as data. One gets its encoding when its set is saved, and then keeps it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from autoise.ir.operations import OPERATIONS, at_width, mask_of
from autoise.model.datapath import MAX_WORDS, Circuit, Datapath, Step
from autoise.model.encodings import Encoding
from autoise.model.memory import MAX_ACCESSES, Access, AccessPorts, Kind, Repetition
from autoise.model.ports import Ports, PortWidths
from autoise.model.record import Record

MAX_STATE_REGISTERS = 8
"""Of `--state`."""
MAX_LOOP_REGISTERS = 16
"""Further state, which instructions bring for their pointers, counters and live values."""
ACCELERATOR_OUTPUTS = 4 * MAX_WORDS
"""How far its outputs are from its inputs, in bytes."""
ACCELERATOR_ADDRESSES = range(0x80000000, 0x80100000, 2 * ACCELERATOR_OUTPUTS)


class StateRegister(NamedTuple):
    """A new register inside the processor. A write keeps the low `bits` of the word."""

    number: Annotated[int, Field(ge=0, lt=MAX_STATE_REGISTERS + MAX_LOOP_REGISTERS)]
    bits: Annotated[int, Field(ge=1, le=64)] = 32

    @property
    def mask(self) -> int:
        return mask_of(self.bits)


class Instruction(Record):
    """A datapath with its cost, and what each of its ports is bound to.

    Its inputs are general registers, then state, then what its loads give. Its outputs are general
    registers, then state, then each access's address, condition and any value to store.
    """

    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
    encoding: tuple[Encoding, ...] = ()
    """Of each of its machine words. Without it, it takes the first that are free."""
    latency: Annotated[int, Field(ge=1, le=1_000_000)]
    """Modelled, in cycles. Of a loop, the most that one issue takes."""
    area: Annotated[int, Field(ge=0, le=10**15)]
    """Modelled, in gate equivalents: its logic, without what it shares or its registers."""
    datapath: Datapath
    state_reads: tuple[StateRegister, ...] = ()
    state_writes: tuple[StateRegister, ...] = ()
    accesses: Annotated[tuple[Access, ...], Field(max_length=MAX_ACCESSES)] = ()
    """In the program's order. One may depend on the loads before it, and on no other."""
    repetition: Repetition | None = None
    shares_multiplier: bool = False
    """Whether its products take turns on the one multiplier of the set, or of the core."""
    circuit: Circuit | None = None
    """How it is built, if not as a pipeline of its datapath."""

    @model_validator(mode="after")
    def _circuit_fits_the_datapath(self) -> Self:
        if not self.circuit:
            return self
        logic, own, count = self.circuit.logic, self.datapath, len(self.circuit.registers)
        ports = (logic.inputs - count - 1, len(logic.outputs) - count, logic.immediate_bits)
        is_as_wide = logic.output_widths[: len(own.outputs)] == own.output_widths
        if ports != (own.inputs, len(own.outputs), own.immediate_bits) or not is_as_wide:
            raise ValueError(f"the circuit of {self.name} does not have the ports of its datapath")
        if self.shares_multiplier or self.is_sequenced or self.latency < 2:
            raise ValueError(
                f"{self.name} has a circuit, so it takes several cycles and shares nothing"
            )
        if self.circuit.head_start > self._most_head_start:
            raise ValueError(f"the circuit of {self.name} starts before it has any input")
        return self

    @property
    def _most_head_start(self) -> int:
        return 0

    @model_validator(mode="after")
    def _state_fits_the_datapath(self) -> Self:
        if min(self.ports) < 0:
            raise ValueError(f"{self.name} has more state registers than its datapath has ports")
        if len({register.number for register in self.state_writes}) < len(self.state_writes):
            raise ValueError(f"{self.name} writes one state register twice")
        return self

    @model_validator(mode="after")
    def _accesses_are_in_order(self) -> Self:
        path, waiting = self.datapath, self.loads
        for number, (access, *ports) in enumerate(self.access_ports):
            steps = [path.outputs[port] for port in ports[: 2 + access.stores]]
            read = {arg for step in path.cone({}, steps).steps for arg in step.args}
            if any(f"x{index}" in read for index in range(path.inputs - waiting, path.inputs)):
                raise ValueError(f"access {number} of {self.name} depends on a later load")
            waiting -= not access.stores
        return self

    @model_validator(mode="after")
    def _can_repeat(self) -> Self:
        if self.repetition and (self.ports.outputs != 1 or self.depth < 1):
            raise ValueError(f"the loop {self.name} needs one result, and time for its iterations")
        pairs = self.repetition.disjoint if self.repetition else ()
        if any(number not in range(len(self.accesses)) for pair in pairs for number in pair):
            raise ValueError(f"{self.name} calls an access disjoint that it does not have")
        return self

    @property
    def depth(self) -> int:
        """The cycles of one iteration. Each further one adds the loop's interval."""
        loop = self.repetition
        return self.latency - (loop.interval * (loop.iterations - 1) if loop else 0)

    @property
    def is_sequenced(self) -> bool:
        """Whether it accesses memory or repeats, and so has a schedule and control of its own."""
        return bool(self.accesses or self.repetition)

    @property
    def late_result(self) -> int | None:
        """The number of the result that is just its last load, extended, if nothing else reads it.

        Its last cycle then only waits for that word. A pipelined core goes on a cycle earlier, and
        has the load-use stall, as after a load of its own. A co-processor port waits.
        """
        if self.repetition or not self.accesses or self.accesses[-1].stores:
            return None
        path, bits = self.datapath, 8 * self.accesses[-1].size
        loaded = f"x{path.inputs - 1}"
        cones = (path.cone({}, [output]).steps for output in path.outputs)
        readers = [(n, c) for n, c in enumerate(cones) if any(loaded in step.args for step in c)]
        extensions = [*_extensions(loaded, bits, 32), *_extensions(loaded, bits, 64)]
        match readers:
            case [(number, steps)] if number < self.ports.outputs and steps in extensions:
                return number
        return None

    @property
    def loads(self) -> int:
        return sum(not access.stores for access in self.accesses)

    @property
    def stores(self) -> int:
        return len(self.accesses) - self.loads

    @property
    def access_ports(self) -> list[AccessPorts]:
        loaded, output = (
            self.datapath.inputs - self.loads,
            self.ports.outputs + len(self.state_writes),
        )
        found = []
        for access in self.accesses:
            data = output + 2 if access.stores else loaded
            found.append(AccessPorts(access, output, output + 1, data))
            loaded, output = loaded + (not access.stores), output + 2 + access.stores
        return found

    @property
    def kinds(self) -> set[Kind]:
        """What a core must host to have it."""
        has: dict[Kind, object] = {"memory": self.accesses, "loops": self.repetition}
        return {kind for kind, part in has.items() if part}

    def in_order(self) -> Iterator[int | AccessPorts]:
        """The numbers of its steps, and its accesses, each after all that it needs."""
        path = self.datapath
        stage_of: dict[int | str, int] = {
            f"x{path.inputs - self.loads + load}": load + 1 for load in range(self.loads)
        }
        stages: list[list[int]] = [[] for _ in range(self.loads + 1)]
        for index, step in enumerate(path.steps):
            stage_of[f"t{index}"] = max(stage_of.get(arg, 0) for arg in step.args)
            stages[stage_of[f"t{index}"]].append(index)
        yield from stages.pop(0)
        for ports in self.access_ports:
            yield ports
            yield from () if ports.access.stores else stages.pop(0)

    def is_conditional(self, ports: AccessPorts) -> bool:
        step = self.datapath.steps[self.datapath.outputs[ports.condition]]
        return step.family != "const" or isinstance(step.args[0], str) or not step.args[0]

    @property
    def trailing_load(self) -> int | None:
        """The result that is the last access's data, at most extended, if nothing else needs that.

        The last cycle then only waits for memory, and a core may go on as it does after a load.
        """
        if self.repetition or self.latency < 2 or not self.accesses or self.accesses[-1].stores:
            return None
        path = self.datapath
        loaded = {f"x{path.inputs - 1}"}
        for index, (op, args) in enumerate(path.steps):
            if not loaded.isdisjoint(args):
                extends = OPERATIONS[op].family in ("const", "shl", "ashr", "zext", "sext")
                if not extends or any(isinstance(arg, str) for arg in args[1:]):
                    return None
                loaded.add(f"t{index}")
        late = [port for port, step in enumerate(path.outputs) if f"t{step}" in loaded]
        return late[0] if len(late) == 1 and late[0] < self.ports.outputs else None

    @property
    def width(self) -> int:
        """64 if any of its steps, state registers or accesses has more than 32 bits, or else 32."""
        bits = [register.bits for register in self.state] + [8 * a.size for a in self.accesses]
        return 64 if max(bits, default=0) > 32 else self.datapath.width

    def misfit(self, word_bits: int) -> str | None:
        """Why it cannot be on a core whose registers and addresses are this wide, if it cannot."""
        if self.width > word_bits:
            return f"it works on {self.width}-bit words, and the core's have {word_bits} bits"
        widths = self.datapath.output_widths
        if any(widths[ports.address] != word_bits for ports in self.access_ports):
            return f"it computes 32-bit addresses, and the core's have {word_bits} bits"
        return None

    @property
    def state(self) -> set[StateRegister]:
        return {*self.state_reads, *self.state_writes}

    @property
    def ports(self) -> Ports:
        """The general registers that it reads and writes."""
        return Ports(
            self.datapath.inputs - len(self.state_reads) - self.loads,
            len(self.datapath.outputs)
            - len(self.state_writes)
            - 3 * len(self.accesses)
            + self.loads,
        )

    @property
    def port_widths(self) -> PortWidths:
        path, (inputs, outputs) = self.datapath, self.ports
        return PortWidths(path.input_widths[:inputs], path.output_widths[:outputs])


def _extensions(loaded: str, bits: int, width: int) -> Iterator[tuple[Step, ...]]:
    """The ways to extend a load of so many bits to a word."""
    const, mask, left, right = (at_width(op, width) for op in ("const", "and", "shl", "ashr"))
    yield (Step(const, (loaded,)),)
    yield (Step(mask, (loaded, mask_of(bits))),)
    yield Step(left, (loaded, width - bits)), Step(right, ("t0", width - bits))
    if width == 64:
        for extension in ("zext64", "sext64"):
            yield (Step(extension, (loaded,)),)
            for narrow in _extensions(loaded, bits, 32):
                yield *narrow, Step(extension, (f"t{len(narrow) - 1}",))


class BusWord(NamedTuple):
    """The 32 bits from `low` of an accelerator's input or output, which has `bits` in all."""

    port: int
    low: int
    bits: int

    @property
    def part(self) -> str:
        """As Verilog selects it; nothing if it is the whole."""
        return f"[{self.low + 31}:{self.low}]" if self.bits > 32 else ""


class Accelerator(Instruction):
    """An instruction whose words travel through memory. Writing its last input starts it."""

    words: tuple[str, ...]
    """What each input and then each output is to the function that it was made from."""
    address: int | None = None
    """Where it is mapped. Without it, it comes after the others of its set."""

    @model_validator(mode="after")
    def _is_plain(self) -> Self:
        if (
            self.state
            or self.accesses
            or self.repetition
            or self.shares_multiplier
            or self.datapath.immediate_bits
            or not self.datapath.inputs
        ):
            raise ValueError(f"the accelerator {self.name} must have inputs, and no other operand")
        if max(len(self.input_words), len(self.output_words)) > MAX_WORDS:
            raise ValueError(f"{self.name} has more than {MAX_WORDS} words in or out")
        if len(self.words) != sum(self.ports):
            raise ValueError(f"{self.name} needs one of `words` for each input and output")
        if self.encoding:
            raise ValueError(f"the accelerator {self.name} has an `address`, and no `encoding`")
        if self.address is not None and self.address not in (allowed := ACCELERATOR_ADDRESSES):
            raise ValueError(
                f"the address of {self.name} must be a multiple of {allowed.step:#x} from "
                f"{allowed[0]:#x} to {allowed[-1]:#x}"
            )
        return self

    @property
    def input_words(self) -> list[BusWord]:
        """In the order of their addresses."""
        return _bus_words(self.datapath.input_widths)

    @property
    def output_words(self) -> list[BusWord]:
        return _bus_words(self.datapath.output_widths)

    @property
    def _most_head_start(self) -> int:
        return len(self.input_words) - 1


def _bus_words(widths: Sequence[int]) -> list[BusWord]:
    return [
        BusWord(port, low, bits) for port, bits in enumerate(widths) for low in range(0, bits, 32)
    ]


def loops_among(instructions: Iterable[Instruction]) -> list[Instruction]:
    return [member for member in instructions if member.repetition]


def state_registers(instructions: Iterable[Instruction]) -> list[StateRegister]:
    """Those that any of the instructions touches, in order."""
    return sorted({register for member in instructions for register in member.state})
