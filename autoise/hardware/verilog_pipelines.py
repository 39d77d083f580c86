"""An instruction that accesses memory or repeats, as a Verilog-2001 module with its own control."""

from autoise.errors import AutoiseError
from autoise.hardware.iteration import RegisterForm, is_conditional
from autoise.hardware.pipelines import Pipeline, iteration_of, pipeline_of
from autoise.hardware.verilog import (
    ModuleWriter,
    cycle_bits,
    instruction_module,
    module_text,
    resized,
    word_ports,
    wrapped,
)
from autoise.model.instruction import Instruction

_SIZE_CODES = {1: 1, 2: 2, 4: 0, 8: 3}


def request_bits(word_bits: int) -> int:
    """Of `request`, which is `{happens, stores, size, address, data}`, and zero when idle."""
    return 4 + 2 * word_bits


def module_of(name: str, instruction: Instruction, clock: float) -> str:
    write = _sequenced_module if instruction.is_sequenced else instruction_module
    return write(name, instruction, clock)


def registers_written(instruction: Instruction) -> int:
    """How many outputs `y0`.. its module has: results, and then state."""
    return instruction.ports.outputs + len(instruction.state_writes)


def _sequenced_module(name: str, instruction: Instruction, clock: float) -> str:
    """It runs while `active`, with its operands held and `cycle` counting from 0.

    Each bit of `writes` says when a state register takes its output, and `ends` when the results
    are ready. Nothing moves without `advance`.
    """
    if not iteration_of(instruction, clock).meets_the_clock:
        raise AutoiseError(f"{instruction.name} has an operation that is longer than the clock")
    pipeline, loop = pipeline_of(instruction, clock), instruction.repetition
    if pipeline.depth != instruction.depth or (loop and pipeline.interval != loop.interval):
        rate = f" and an interval of {pipeline.interval}" if loop else ""
        raise AutoiseError(
            f"{instruction.name} cannot be built as fast as it claims: at a clock of {clock} it "
            f"needs a depth of {pipeline.depth}{rate}"
        )
    path, multiplier, bus = instruction.datapath, pipeline.logic.multiplier, _bus_bits(instruction)
    inputs = word_ports("x", path.input_widths[: path.inputs - instruction.loads])
    inputs |= {"imm": path.immediate_bits, "cycle": cycle_bits(instruction), "active": 1}
    inputs |= {"advance": int(bool(instruction.accesses)), "loaded": bus * bool(instruction.loads)}
    inputs["multiplied"] = multiplier.result_bits
    outputs = word_ports("y", path.output_widths[: registers_written(instruction)])
    outputs |= {"writes": len(instruction.state_writes), "ends": 1}
    outputs["request"] = request_bits(bus) * bool(instruction.accesses)
    outputs["to_multiply"] = multiplier.operand_bits
    writer = _PipelineWriter(inputs, instruction, pipeline)
    return module_text(name, inputs, outputs, writer, True, path.tables)


def _bus_bits(instruction: Instruction) -> int:
    """The memory port is as wide as an address."""
    widths = instruction.datapath.output_widths
    return max((widths[ports.address] for ports in instruction.access_ports), default=0)


class _PipelineWriter(ModuleWriter):
    """Bit *n* of `in_stage` says that an iteration is in stage *n*."""

    def __init__(self, inputs: dict[str, int], instruction: Instruction, made: Pipeline) -> None:
        super().__init__(inputs, made.depth, is_held=True)
        self._instruction, self._pipeline = instruction, made
        self._advancing = " && advance" if instruction.accesses else ""
        for name in ("cycle", "active", "advance"):
            self._unread.pop(name, None)
        first, top = f"(active && cycle == {inputs['cycle']}'d0)", made.depth - 1
        self._wires[0][:0] = [
            f"reg [{top}:0] tokens;",
            f"wire [{top}:0] in_stage = tokens | {resized(first, 1, made.depth)};",
        ]
        self._define_loads()
        self._write_nodes(made.logic)
        self._write_tokens()
        self._write_requests()
        self._write_results()
        self._assign_passes()

    def _define_loads(self) -> None:
        for number, (access, *_, data) in enumerate(self._instruction.access_ports):
            if not access.stores:
                width = self._instruction.datapath.input_widths[data]
                stage, bits = self._pipeline.requests[number] + 1, min(8 * access.size, width)
                value = self._read("loaded", stage, bits)
                if is_conditional(self._instruction, number):
                    self._wires[stage].append(f"reg happened{number};")
                    value += f" & {{{bits}{{happened{number}}}}}"
                self._define(f"x{data}", stage, resized(value, bits, width), width)

    def _write_tokens(self) -> None:
        made, loop = self._pipeline, self._instruction.repetition
        depth, interval = made.depth, made.interval
        moved, again, ends = "in_stage", "1'b0", f"in_stage[{depth - 1}]"
        if loop:
            goes_on = self._read(made.logic.outputs[-1], made.exit, 1)
            last = f"{self._width_of['cycle']}'d{loop.iterations * interval - 1}"
            self._ending += [
                f"wire stops = in_stage[{made.exit}] && !{goes_on};",
                f"wire again = in_stage[{interval - 1}] && !stops && cycle != {last};",
            ]
            moved, again = f"(stops ? in_stage >> {made.exit} << {made.exit} : in_stage)", "again"
            ends += f" && !{self._is_real(depth - 1 - interval) if interval < depth else again}"
        self._ending += [
            "always @(posedge clk)",
            f"    if (!active) tokens <= {depth}'d0;",
            f"    else {'if (advance) ' * bool(self._advancing)}"
            f"tokens <= {moved} << 1 | {resized(again, 1, depth)};",
            f"assign ends = {ends};",
        ]

    def _write_requests(self) -> None:
        outputs, stages, legs = self._pipeline.logic.outputs, self._pipeline.requests, []
        happening, bus = [], _bus_bits(self._instruction)
        top, widths = request_bits(bus) - 1, self._instruction.datapath.output_widths
        for number, (access, address, condition, data) in enumerate(self._instruction.access_ports):
            stage, bits = stages[number], 8 * access.size
            happens, chosen = self._is_real(stage), self._is_cycle(stage)
            if is_conditional(self._instruction, number):
                test = self._read(outputs[condition], stage, 1)
                happens += f" && {test}"
                chosen += f" && {test}" * (stages.count(stage) > 1)
                if not access.stores:
                    self._ending.append(
                        f"always @(posedge clk) if (advance) happened{number} <= {test};"
                    )
            stored = f"{bits}'d0"
            if access.stores:
                stored = self._converted(outputs[data], stage, widths[data], bits, signed=True)
            fields = f"1'b{access.stores:d}, 2'd{_SIZE_CODES[access.size]}, "
            fields += f"{self._read(outputs[address], stage, bus)}, {resized(stored, bits, bus)}"
            legs.append(f"{{{top}{{{chosen}}}}} & {{{fields}}}")
            happening.append(happens)
        if legs:
            self._ending.append(wrapped(f"assign request[{top}] = {' || '.join(happening)};"))
            self._ending.append(
                f"assign request[{top - 1}:0] =\n    " + "\n    | ".join(legs) + ";"
            )

    def _write_results(self) -> None:
        made, count = self._pipeline, self._instruction.ports.outputs
        self._assign(made.logic, count)
        for number, stage in enumerate(made.writes):
            value = self._whole(made.logic.outputs[count + number], stage)
            self._ending += [
                f"assign y{count + number} = {value};",
                f"assign writes[{number}] = {self._is_real(stage)}{self._advancing};",
            ]

    def _is_real(self, stage: int) -> str:
        """Whether a stage has an iteration that the one before does not stop in this very cycle."""
        made = self._pipeline
        may_be_stopped = self._instruction.repetition and stage == made.exit - made.interval
        return f"(in_stage[{stage}] && !stops)" if may_be_stopped else self._is_cycle(stage)

    def _is_cycle(self, cycle: int) -> str:
        return f"in_stage[{cycle}]"

    def _enable(self, stage: int) -> str:
        return self._is_cycle(stage) + self._advancing

    def _carried(self, name: str, stage: int) -> str:
        """Each register keeps a value for an interval, and then the next one takes it."""
        if name in self._pipeline.changing:
            made, (width, _, is_signed) = self._pipeline.changing[name]
        elif name.rpartition("_")[2].startswith("row"):
            made, (width, _, is_signed) = (
                self._stage_of[name],
                RegisterForm(self._width_of[name], 0),
            )
        else:
            return name
        current, source = name, resized(name, self._width_of[name], width)
        for rank in range(made + 1, stage + 1, self._pipeline.interval):
            register, current = f"{name}_r{rank}", f"{name}_c{rank}"
            if register not in self._registers[rank]:
                self._registers[rank][register], self._width_of[register] = source, width
                whole = self._converted(register, rank, width, self._width_of[name], is_signed)
                self._wires[rank].insert(
                    0, f"wire [{self._width_of[name] - 1}:0] {current} = {whole};"
                )
                self._unread[current] = None
            source = register
        return current
