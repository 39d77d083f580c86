"""The instructions as a hardware unit, with wrappers for two cores and a testbench."""

import json

from autoise.exporters.unit import DecodedWord, FunctionalUnit, Location
from autoise.exporters.vectors import bus_vectors, word_vectors
from autoise.hardware.verilog import datapath_module, resized
from autoise.model.instruction import ACCELERATOR_OUTPUTS, InstructionSet, accelerator_address
from autoise.targets.context import UnitRegister

TESTBENCH = "ise_testbench.v"


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    texts = {f"{name}.v": text for name, text in datapath_modules(ises).items()}
    texts["ise_unit.v"] = unit.render(
        "ise_unit.v", connections=_connections, assignments=_assignments, pattern=_pattern
    )
    texts["ise_pcpi.v"] = unit.render("ise_pcpi.v")
    if unit.fits_cfu:
        texts["Cfu.v"] = unit.render("Cfu.v")
    buses = {}
    for number, accelerator in enumerate(ises.accelerators):
        module = f"ise_bus_{accelerator.name}"
        buses[module] = list(bus_vectors(accelerator))
        texts[f"{module}.v"] = unit.render(
            "ise_accelerator.v",
            module=module,
            accelerator=accelerator,
            address=accelerator_address(number),
            outputs_offset=ACCELERATOR_OUTPUTS,
            words=list(map(json.dumps, accelerator.words)),
        )
    texts[TESTBENCH] = unit.render(TESTBENCH, vectors=word_vectors(unit), buses=buses)
    return texts


def datapath_modules(ises: InstructionSet) -> dict[str, str]:
    """The module of each instruction and accelerator, by its name."""
    members = {f"autoise_{new.name}": new for new in (*ises.instructions, *ises.accelerators)}
    return {name: datapath_module(name, new.datapath, new.latency) for name, new in members.items()}


def _connections(word: DecodedWord, number: int) -> list[str]:
    """Of the datapath that `word` starts."""
    datapath = word.instruction.datapath
    ports = [".clk(clk)"] if word.instruction.latency > 1 else []
    ports += [f".x{index}({_read(word.reads[index], word)})" for index in range(datapath.inputs)]
    if bits := datapath.immediate_bits:
        ports.append(f".imm({_read(word.reads[-1], word, bits)})")
    return ports + [f".y{index}(y{number}_{index})" for index in range(len(datapath.outputs))]


def _assignments(word: DecodedWord, number: int | None = None) -> dict[str, str]:
    """The value for each location that a word writes. One that computes uses datapath `number`."""
    values = {}
    for index, (name, bits) in enumerate(map(_wire, word.writes)):
        result = resized(f"y{number}_{index}", 32, bits)
        values[name] = result if word.computes else _read(word.reads[index], word, bits)
    return values


def _wire(location: Location) -> tuple[str, int]:
    return location if isinstance(location, UnitRegister) else (location, 32)


def _read(location: Location, word: DecodedWord, width: int = 32) -> str:
    if location == "imm":
        return resized(f"func[{word.immediate_bits - 1}:0]", word.immediate_bits, width)
    return resized(*_wire(location), width)


def _pattern(word: DecodedWord) -> str:
    bits = f"{word.function:012b}"[: 12 - word.immediate_bits].ljust(12, "?")
    return f"12'b{bits[:2]}_{bits[2:9]}_{bits[9:]}"
