"""An extension for Spike, the RISC-V reference simulator."""

from autoise.exporters.rendering import origin, render
from autoise.exporters.words import DecodedWord, Place, context_words, runs_of
from autoise.hardware.c_source import c_function
from autoise.model.instruction import InstructionSet
from autoise.targets.context import Register, staging_of, state_of

SOURCE = "autoise_extension.cc"


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises)
    source = render(
        SOURCE,
        origin=origin(ises),
        runs=runs,
        state=state_of(ises.instructions),
        staging=staging_of(ises.instructions),
        context_words=context_words(ises),
        c_function=c_function,
        statements=_statements,
    )
    return {SOURCE: source, "Makefile": render("spike.mk")}


def _statements(word: DecodedWord, function: str) -> list[str]:
    """The body of the function that executes a word."""
    lines = []
    if any(isinstance(place, Register) for place in word.reads + word.writes):
        lines.append("Registers &registers = registers_of(hart);")
    values = [_read(place, word) for place in word.reads]
    if word.word.computes and len(word.writes) == 1:
        values = [f"{function}({', '.join(values)})"]
    elif word.word.computes:
        results = [f"y{index}" for index in range(len(word.writes))]
        arguments = values + [f"&{result}" for result in results]
        lines += [f"uint32_t {', '.join(results)};", f"{function}({', '.join(arguments)});"]
        values = results
    return lines + [_write(place, value) for place, value in zip(word.writes, values, strict=True)]


def _read(place: Place, word: DecodedWord) -> str:
    if isinstance(place, Register):
        return f"registers.{place.name}"
    if place == "imm":
        return f"immediate(insn, {word.word.immediate_bits})"
    return f"{place}(hart, insn)"


def _write(place: Place, value: str) -> str:
    if not isinstance(place, Register):
        return f"write_rd<logged>(hart, insn, {value});"
    mask = f" & {2**place.bits - 1:#x}u" if place.bits < 32 else ""
    return f"registers.{place.name} = {value}{mask};"
