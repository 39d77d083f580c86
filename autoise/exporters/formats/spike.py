"""An extension for Spike, the RISC-V reference simulator."""

from functools import partial

from autoise.exporters.unit import DecodedWord, FunctionalUnit, Location
from autoise.hardware.c_source import Environment, c_declaration, c_definition, c_type, written
from autoise.model.instruction_set import InstructionSet
from autoise.targets.context import UnitRegister, state_of

SOURCE = "autoise_extension.cc"

_IN_SPIKE = Environment(
    state_prefix="registers_of(hart).",
    load="hart->get_mmu()->load<{type}>({address})",
    store="hart->get_mmu()->store<{type}>({address}, {value})",
    parameters=("[[maybe_unused]] processor_t *hart",),
)


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    definition = partial(c_definition, around=_IN_SPIKE)
    source = unit.render(SOURCE, c_definition=definition, c_type=c_type, statements=_statements)
    return {SOURCE: source, "Makefile": unit.render("spike.mk")}


def _statements(word: DecodedWord, function: str) -> list[str]:
    """The body of the function that executes a word."""
    lines = []
    # An instruction's function reads and writes its state itself.
    state = state_of([word.instruction]) if word.computes else []
    reads, writes = ([at for at in side if at not in state] for side in (word.reads, word.writes))
    if any(isinstance(location, UnitRegister) for location in reads + writes):
        lines.append("Registers &registers = registers_of(hart);")
    values = [_read(location, word) for location in reads]
    # What is only copied keeps its bits.
    widths = word.instruction.port_widths.outputs if word.computes else (64,) * len(writes)
    if word.computes and len(writes) == 1:
        values = [f"{function}({', '.join(['hart', *values])})"]
    elif word.computes:
        results = [f"y{index}" for index in range(len(writes))]
        arguments = ["hart", *values, *(f"&{result}" for result in results)]
        lines += [c_declaration("y", widths)] if results else []
        lines.append(f"{function}({', '.join(arguments)});")
        values = results
    return [*lines, *map(_write, writes, values, widths)]


def _read(location: Location, word: DecodedWord) -> str:
    if isinstance(location, UnitRegister):
        return f"registers.{location.name}"
    if location == "imm":
        return f"immediate(insn, {word.immediate_bits})"
    return f"{location}(hart, insn)"


def _write(location: Location, value: str, width: int) -> str:
    if not isinstance(location, UnitRegister):
        return f"write_rd<logged>(hart, insn, {value});"
    return f"registers.{location.name} = {written(value, width, location.bits)};"
