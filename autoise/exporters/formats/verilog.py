"""The instructions as a hardware unit, with PCPI, CFU and CV-X-IF wrappers and a testbench."""

import json
from functools import partial

from autoise import _native
from autoise.errors import AutoiseError
from autoise.exporters.unit import DecodedWord, FunctionalUnit, Location
from autoise.exporters.vectors import bus_vectors, word_vectors
from autoise.hardware.arrangement import netlist_of
from autoise.hardware.netlist import SharedMultiplier, multiplier_netlist
from autoise.hardware.verilog import (
    cycle_bits,
    multiplier_module,
    resized,
    sign_extended,
)
from autoise.hardware.verilog_pipelines import module_of, registers_written, request_bits
from autoise.inputs.cores import clock_of
from autoise.model.bindings import bus_addresses, members_of
from autoise.model.instruction import ACCELERATOR_OUTPUTS
from autoise.model.instruction_set import InstructionSet
from autoise.summaries.explanation import explained
from autoise.targets.context import UnitRegister

TESTBENCH = "ise_testbench.v"


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    texts = {f"{name}.v": text for name, text in datapath_modules(ises).items()}
    for member in members_of(ises):
        if summary := explained(member).summary:
            file = f"autoise_{member.name}.v"
            texts[file] = f"// {summary}\n{texts[file]}"
    size = unit.multiplier_size
    if size:
        multiplier = multiplier_module("ise_multiplier", size, unit.clock, unit.has_memory_port)
        texts["ise_multiplier.v"] = multiplier
    sharing = multiplier_sharing(unit)
    texts["ise_unit.v"] = unit.render(
        "ise_unit.v",
        connections=partial(_connections, unit),
        assignments=partial(_assignments, unit),
        pattern=_pattern,
        registers_written=registers_written,
        request_bits=request_bits(unit.xlen),
        multiplier=sharing,
    )
    if unit.has_pcpi:
        texts["ise_pcpi.v"] = unit.render("ise_pcpi.v", multiplier=sharing)
    if unit.has_pcpi and unit.has_memory_port:
        texts["ise_arbiter.v"] = unit.render("ise_arbiter.v")
    if unit.has_cfu:
        texts["Cfu.v"] = unit.render("Cfu.v", multiplier=sharing)
    if unit.has_xif:
        texts["ise_xif.v"] = unit.render("ise_xif.v", multiplier=sharing, pattern=_pattern)
    buses = {}
    for accelerator in ises.accelerators:
        module = f"ise_bus_{accelerator.name}"
        buses[module] = list(bus_vectors(accelerator))
        texts[f"{module}.v"] = unit.render(
            "ise_accelerator.v",
            module=module,
            accelerator=accelerator,
            cycle_bits=cycle_bits(accelerator),
            resized=resized,
            address=bus_addresses(ises.accelerators)[accelerator.name],
            outputs_offset=ACCELERATOR_OUTPUTS,
            words=list(map(json.dumps, accelerator.words)),
        )
    vectors = word_vectors(unit)
    texts[TESTBENCH] = unit.render(TESTBENCH, vectors=vectors, buses=buses, multiplier=sharing)
    return texts


def multiplier_sharing(unit: FunctionalUnit) -> dict[str, object]:
    """What the templates know as `multiplier`."""
    size = unit.multiplier_size
    is_clocked = bool(size) and multiplier_netlist(size, unit.clock)[1] > 1
    # On a core that lends its own, the multiplier is outside the unit.
    return {
        "is_outside": bool(size) and unit.ises.borrows_multiplier,
        "is_clocked": is_clocked,
        "waits": is_clocked and unit.has_memory_port,
        "of": lambda member: netlist_of(member, unit.clock).multiplier,
        "widened": partial(_widened, unit.multiplier),
    }


def datapath_modules(ises: InstructionSet) -> dict[str, str]:
    """The module of each instruction and accelerator, by its name."""
    members = {f"autoise_{new.name}": new for new in (*ises.instructions, *ises.accelerators)}
    for new in (new for new in members.values() if new.shares_multiplier and not new.is_sequenced):
        if new.latency < (needed := _native.price(new.datapath, clock_of(ises), True)[0]):
            raise AutoiseError(
                f"'{new.name}' needs {needed} cycles on the shared multiplier, but its `latency` "
                f"is {new.latency}"
            )
    return {name: module_of(name, new, clock_of(ises)) for name, new in members.items()}


def _connections(unit: FunctionalUnit, word: DecodedWord, number: int) -> list[str]:
    """Of the datapath that `word` starts."""
    instruction, datapath = word.instruction, word.instruction.datapath
    ports = [".clk(clk)"] if instruction.latency > 1 or instruction.is_sequenced else []
    for index, width in enumerate(datapath.input_widths[: datapath.inputs - instruction.loads]):
        ports.append(f".x{index}({_read(unit, word.reads[index], word, width)})")
    if bits := datapath.immediate_bits:
        ports.append(f".imm({_read(unit, word.reads[-1], word, bits)})")
    if bits := cycle_bits(word.instruction):
        ports.append(f".cycle(waited[{bits - 1}:0])")
    if bits := netlist_of(word.instruction, unit.clock).multiplier.result_bits:
        ports.append(f".multiplied(multiplied[{bits - 1}:0])")
        ports.append(f".to_multiply(to_multiply{number})")
    if instruction.is_sequenced:
        ports += [f".active(valid && !reset && {_is_word(word)})", f".ends(ends{number})"]
        ports += [f".writes(writes{number})"] * bool(instruction.state_writes)
    if instruction.accesses:
        ports += [".advance(mem_ready)", f".request(request{number})"]
        ports += [".loaded(loaded)"] * bool(instruction.loads)
    return ports + [f".y{n}(y{number}_{n})" for n in range(registers_written(instruction))]


def _is_word(word: DecodedWord) -> str:
    low = word.immediate_bits
    return f"func[11:{low}] == {12 - low}'d{word.function >> low}"


def _widened(shared: SharedMultiplier, own: SharedMultiplier, wire: str) -> str:
    """An instruction's operands for a multiplier of its own shape, as the set's one takes them."""
    if own.word_bits == shared.word_bits:
        return resized(wire, own.operand_bits, shared.operand_bits)
    spare, factor = shared.word_bits - own.word_bits, own.factor_bits
    addend = f"{wire}[{own.operand_bits - 1}:{own.addend_start}]"
    fields = [resized(addend, own.result_bits, shared.result_bits)]
    fields.append(f"{spare}'d0, {wire}[{own.addend_start - 1}:{2 * factor}]")
    for top in (2 * factor - 1, factor - 1):
        fields.append(f"{{{spare}{{{wire}[{top}]}}}}, {wire}[{top}:{top + 1 - factor}]")
    return f"{{{', '.join(fields)}}}"


def _assignments(
    unit: FunctionalUnit, word: DecodedWord, number: int | None = None
) -> dict[str, str]:
    """The value for each location that a word writes. One that computes uses datapath `number`."""
    values, widths = {}, word.instruction.datapath.output_widths
    for index, location in enumerate(word.writes):
        name, bits = _wire(unit, location)
        if word.computes:
            values[name] = sign_extended(f"y{number}_{index}", widths[index], bits)
        elif isinstance(source := word.reads[index], UnitRegister) and source.bits == 32:
            values[name] = sign_extended(*source, bits)
        else:
            values[name] = _read(unit, source, word, bits)
    return values


def _wire(unit: FunctionalUnit, location: Location) -> tuple[str, int]:
    return location if isinstance(location, UnitRegister) else (location, unit.xlen)


def _read(unit: FunctionalUnit, location: Location, word: DecodedWord, width: int) -> str:
    if location == "imm":
        return resized(f"func[{word.immediate_bits - 1}:0]", word.immediate_bits, width)
    return resized(*_wire(unit, location), width)


def _pattern(word: DecodedWord) -> str:
    bits = f"{word.function:012b}"[: 12 - word.immediate_bits].ljust(12, "?")
    return f"12'b{bits[:2]}_{bits[2:9]}_{bits[9:]}"
