"""One iteration of an instruction that accesses memory or repeats, as a problem to schedule."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from autoise.hardware.modulo import Lag, Lifetime, Task, TaskGraph
from autoise.hardware.netlist import NetlistNode, netlist
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPPOSITE_COMPARISON, at_width, mask_of
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction
from autoise.model.memory import LOAD_LATENCY

# In delays of an adder: choosing among the accesses, and stopping the later iterations.
_PORT_DELAY, _EXIT_DELAY = 0.3, 0.3
_ANY_LATENCY = 1 << 20
# A loaded word comes at the end of its cycle, so even a set that names no clock needs one.
_ANY_CLOCK = 1000


class RegisterForm(NamedTuple):
    """A register keeps a word's low `width` bits, of which `bits` can vary and are read."""

    width: int
    bits: int
    is_signed: bool = False

    @classmethod
    def of(cls, node: NetlistNode) -> "RegisterForm":
        width = max(node.live.bit_length(), 1)
        if node.signed_bits >= width:
            return cls(width, node.live.bit_count())
        below = node.live % 2 ** (node.signed_bits - 1)
        return cls(node.signed_bits, below.bit_count() + 1, is_signed=True)


class Iteration:
    """The tasks of an instruction: its netlist's nodes, accesses, state writes and exit test."""

    def __init__(self, instruction: Instruction, clock: float) -> None:
        self._instruction, self._clock = instruction, min(clock, _ANY_CLOCK)
        wired = _as_wired(instruction)
        self.logic = netlist(wired, _ANY_LATENCY, clock, instruction.shares_multiplier)
        """Its outputs are the datapath's, and then a loop's exit test."""
        self._tasks: list[Task] = []
        self._lags: list[Lag] = []
        self._readers = defaultdict[Operand, list[int]](list)
        self._fan_out: dict[Operand, float] = {}
        """The delay of wiring, which those that read it pay."""
        self.task_of: dict[Operand, int] = {}
        """By the name of its result. Wiring of inputs that never change has none."""
        self.forms: dict[Operand, RegisterForm] = {}
        """Of each value that changes."""
        self.requests: list[int] = []

        written = {register.number for register in instruction.state_writes}
        carried = {
            f"x{index}": register
            for index, register in enumerate(instruction.state_reads, instruction.ports.inputs)
            if register.number in written
        }
        for name, register in carried.items():
            self._add_input(name, register.bits)
        for number in range(len(instruction.accesses)):
            self._add_access(number)
        results, outputs = instruction.ports.outputs, self.logic.outputs
        self.writes = [self._add([v]) for v in outputs[results:][: len(instruction.state_writes)]]
        self.exit = self._add([outputs[-1]], _EXIT_DELAY) if instruction.repetition else None
        self._add_end()
        self.origin_of = dict(self.task_of)
        """The task after which a value needs a register. A state register holds until its write."""
        for name, register in carried.items():
            write = self.origin_of[name] = self.writes[instruction.state_writes.index(register)]
            self._lags += [Lag(write, reader, 1, distance=1) for reader in self._readers[name]]
        if self.exit is not None:
            effects = (*self.requests, *self.writes)
            self._lags += [Lag(self.exit, effect, distance=1) for effect in effects]
        self._exclusive = set(_exclusive_accesses(instruction))

    @property
    def meets_the_clock(self) -> bool:
        nodes = (node for node in self.logic.nodes if node.op != "product" and not node.cuts)
        return all(node.delay <= self._clock for node in nodes)

    def problem(self, disjoint: tuple[tuple[int, int], ...], reach: int) -> TaskGraph:
        """The `disjoint` pairs may change places within `reach` iterations."""
        lags, accesses, requests = list(self._lags), self._instruction.accesses, self.requests
        for first, second in itertools.combinations(range(len(accesses)), 2):
            if accesses[first].stores or accesses[second].stores:
                if (first, second) not in self._exclusive:
                    lags.append(Lag(requests[first], requests[second], 1))
                for a, b in ((first, second), (second, first)):
                    distance = 1 + reach * ((a, b) in disjoint)
                    lags.append(Lag(requests[a], requests[b], 1, distance))
        lifetimes = [
            Lifetime(origin, self.forms[name].bits, tuple(self._readers[name]))
            for name, origin in self.origin_of.items()
            if self._readers[name]
        ]
        exclusive = {(requests[a], requests[b]) for a, b in self._exclusive}
        return TaskGraph(self._tasks, lags, lifetimes, exclusive, self._clock)

    def _add_access(self, number: int) -> None:
        access, address, condition, data = self._instruction.access_ports[number]
        ports = (address, condition, data)[: 2 + access.stores]
        span = 0 if access.stores else LOAD_LATENCY - 1
        operands = [self.logic.outputs[port] for port in ports]
        self.requests.append(self._add(operands, _PORT_DELAY, span, self._clock, "memory"))
        if not access.stores:
            self.task_of[f"x{data}"] = self.requests[-1]
            self._add_input(f"x{data}", 8 * access.size)

    def _add_input(self, name: str, bits: int) -> None:
        """One that changes, and has so many bits."""
        bits = min(bits, self._instruction.datapath.input_widths[int(name[1:])])
        self.forms[name] = RegisterForm(bits, bits)

    def _add_end(self) -> None:
        results = self.logic.outputs[: self._instruction.ports.outputs]
        if (late := self._instruction.late_result) is not None:
            early = self._add([value for n, value in enumerate(results) if n != late])
            *others, last = self.requests
            self._lags += [Lag(task, last) for task in (early, *others, *self.writes)]
        end = self._add([*results])
        self._lags += [Lag(at, end, task.span) for at, task in enumerate(self._tasks[:end])]

    def _add(
        self, reads: list[Operand], delay: float = 0, span: int = 0, tail: float = 0, unit: str = ""
    ) -> int:
        """Adds a task, after the nodes that it reads."""
        for name in self._cone(reads):
            self._add_node(name, self.logic.nodes[int(name[1:])])
        return self._append(reads, Task((), delay, span, tail, unit))

    def _cone(self, reads: list[Operand]) -> list[str]:
        """The nodes that have no task yet, in order."""
        needed, cone = set(reads), []
        for index, node in reversed([*enumerate(self.logic.nodes)]):
            if (name := f"t{index}") in needed and name not in self._fan_out:
                needed.update(node.operands)
                cone.append(name)
        return cone[::-1]

    def _add_node(self, name: str, node: NetlistNode) -> None:
        is_wiring = not node.area and node.op != "product"
        before = max((self._fan_out.get(operand, 0) for operand in node.operands), default=0)
        self._fan_out[name] = before + node.delay if is_wiring else 0
        if is_wiring and not any(operand in self.forms for operand in node.operands):
            return
        span = node.stage - node.first_stage
        if node.op == "product":
            task = Task((), self._clock, span, self._clock, "multiplier")
        elif node.cuts:
            task = Task((), self._clock, span, node.tail)
        else:
            task = Task((), 0 if is_wiring else node.delay)
        self.task_of[name] = self._append(node.operands, task)
        self.forms[name] = RegisterForm.of(node)
        if node.op == "word":  # No register holds a sum of several words.
            whole = self.task_of[node.args[0]]
            self._lags.append(Lag(self.task_of[name], whole, -self._tasks[whole].span))

    def _append(self, reads: list[Operand], task: Task) -> int:
        changing = [name for name in dict.fromkeys(reads) if name in self.forms]
        for name in changing:
            self._readers[name].append(len(self._tasks))
        wiring = max((self._fan_out.get(name, 0) for name in reads), default=0)
        sources = tuple(self.task_of[name] for name in changing if name in self.task_of)
        delay = task.delay and min(task.delay + wiring, self._clock)
        self._tasks.append(task._replace(sources=sources, delay=delay))
        return len(self._tasks) - 1


def is_conditional(instruction: Instruction, number: int) -> bool:
    """Whether an access may not happen."""
    return instruction.is_conditional(instruction.access_ports[number])


def _as_wired(instruction: Instruction) -> Datapath:
    """With the widths of its ports, so that only their bits are priced, and its tests as bits."""
    path, ports = instruction.datapath, instruction.ports
    steps: list[Step] = []

    def add(op: str, *args: Operand) -> str:
        steps.append(Step(op, args))
        return f"t{len(steps) - 1}"

    def narrowed(name: Operand, width: int, bits: int) -> Operand:
        return add(at_width("and", width), name, mask_of(bits)) if bits < width else name

    def tested(name: Operand) -> Operand:
        match step := steps[int(str(name)[1:])]:
            case ("const" | "const64", (int(value),)):
                return add("const", min(value, 1))
            case (op, _) if op in OPPOSITE_COMPARISON:
                return name
        return add(at_width("ne", step.width), name, 0)

    given = [64] * ports.inputs + [register.bits for register in instruction.state_reads]
    given += [8 * access.size for access in instruction.accesses if not access.stores]
    names: dict[Operand, Operand] = {
        f"x{index}": narrowed(f"x{index}", width, bits)
        for index, (width, bits) in enumerate(zip(path.input_widths, given, strict=True))
    }
    for index, (op, args) in enumerate(path.steps):
        names[f"t{index}"] = add(op, *(names.get(arg, arg) for arg in args))
    outputs, widths = [names[f"t{step}"] for step in path.outputs], path.output_widths
    for index, register in enumerate(instruction.state_writes, ports.outputs):
        outputs[index] = narrowed(outputs[index], widths[index], register.bits)
    for access, _, condition, data in instruction.access_ports:
        outputs[condition] = tested(outputs[condition])
        if access.stores:
            outputs[data] = narrowed(outputs[data], widths[data], 8 * access.size)
    if instruction.repetition:
        outputs.append(tested(outputs[0]))
    numbers = tuple(int(str(name)[1:]) for name in outputs)
    return path.model_copy(update={"steps": tuple(steps), "outputs": numbers})


def _exclusive_accesses(instruction: Instruction) -> Iterator[tuple[int, int]]:
    """Pairs of which one needs a test to hold, and the other needs it to fail."""
    path = instruction.datapath
    widths: dict[Operand, int] = {f"x{n}": width for n, width in enumerate(path.input_widths)}

    def step_of(name: Operand) -> Step:
        if isinstance(name, str) and name.startswith("t"):
            return path.steps[int(name[1:])]
        return Step(at_width("const", widths.get(name, 32)), (name,))

    def is_bit(name: Operand) -> bool:
        step = step_of(name)
        if step.family in ("and", "or", "xor", "zext"):
            return (any if step.family == "and" else all)(map(is_bit, step.args))
        return step.op in OPPOSITE_COMPARISON or name in (0, 1)

    def implied(name: Operand, holds: bool) -> Iterator[tuple[Step, bool]]:
        """Whether other values are not zero, given whether this one is."""
        step = step_of(name)
        family, args = step.family, step.args
        yield step, holds
        if step.op in OPPOSITE_COMPARISON:
            yield Step(OPPOSITE_COMPARISON[step.op], args), not holds
        # That the low half of a value is zero says nothing of the whole.
        read = step.operation.operand_width
        if any(step_of(arg).width > read and not is_bit(arg) for arg in args):
            return
        if family in ("and" if holds else "or", "zext", "sext"):
            for arg in args:
                yield from implied(arg, holds)
        elif (family in ("eq", "ne") and args[1] == 0) or (
            family == "xor" and args[1] == 1 and is_bit(name)
        ):
            yield from implied(args[0], holds == (family == "ne"))

    conditions = (f"t{path.outputs[ports.condition]}" for ports in instruction.access_ports)
    facts = [set(implied(condition, True)) for condition in conditions]
    for first, second in itertools.combinations(range(len(facts)), 2):
        if any((step, not holds) in facts[second] for step, holds in facts[first]):
            yield first, second
