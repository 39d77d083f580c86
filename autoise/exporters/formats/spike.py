"""An extension for Spike, the RISC-V reference simulator."""

from autoise.exporters.unit import DecodedWord, FunctionalUnit, Location
from autoise.hardware.c_source import c_function
from autoise.model.instruction import InstructionSet
from autoise.targets.context import UnitRegister

SOURCE = "autoise_extension.cc"


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    source = unit.render(SOURCE, c_function=c_function, statements=_statements)
    return {SOURCE: source, "Makefile": unit.render("spike.mk")}


def _statements(word: DecodedWord, function: str) -> list[str]:
    """The body of the function that executes a word."""
    lines = []
    if any(isinstance(location, UnitRegister) for location in word.reads + word.writes):
        lines.append("Registers &registers = registers_of(hart);")
    values = [_read(location, word) for location in word.reads]
    if word.computes and len(word.writes) == 1:
        values = [f"{function}({', '.join(values)})"]
    elif word.computes:
        results = [f"y{index}" for index in range(len(word.writes))]
        arguments = values + [f"&{result}" for result in results]
        lines += [f"uint32_t {', '.join(results)};", f"{function}({', '.join(arguments)});"]
        values = results
    return [*lines, *map(_write, word.writes, values)]


def _read(location: Location, word: DecodedWord) -> str:
    if isinstance(location, UnitRegister):
        return f"registers.{location.name}"
    if location == "imm":
        return f"immediate(insn, {word.immediate_bits})"
    return f"{location}(hart, insn)"


def _write(location: Location, value: str) -> str:
    if not isinstance(location, UnitRegister):
        return f"write_rd<logged>(hart, insn, {value});"
    mask = f" & {2**location.bits - 1:#x}u" if location.bits < 32 else ""
    return f"registers.{location.name} = {value}{mask};"
