"""The instruction set as a page for people."""

import itertools
from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from autoise.exporters import cores
from autoise.exporters.header import context_names
from autoise.exporters.words import DecodedWord, Run, context_of, runs_of
from autoise.hardware.c_source import c_of
from autoise.hardware.state import input_register_area, state_area
from autoise.ir.operations import OPERATIONS
from autoise.markup import markdown
from autoise.model.instruction import (
    ACCELERATOR_OUTPUTS,
    Accelerator,
    Instruction,
    InstructionSet,
    accelerator_address,
)
from autoise.targets import riscv
from autoise.targets.context import Register, staging_of, state_of

_FIELDS = ("funct7", "rs2", "rs1", "funct3", "rd", "opcode")

_READING = """\
Every word is R-type, in one of RISC-V's custom opcodes. An instruction with more than two inputs or
one output is a run of words, which must execute in order: the first ones hand over inputs, one
computes, and the rest fetch outputs. Every input is read before any output is written.

Latency is the cycles that the computation takes; a core that executes one word at a time also pays
for the other words. Area is in gate equivalents. Both are modelled, not synthesised."""


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises)
    core, ports, recipe = map(markdown.text, (ises.core, ises.ports, ises.recipe))
    parts = ["# New instructions", f"For core {core}, ports {ports} and recipe {recipe}."]
    if runs:
        parts += [_summary(runs), _READING, *_encodings(ises), *_registers(ises, runs)]
        parts += [part for run in runs for part in _section(run)]
    else:
        parts.append("This set has no instructions.")
    for number, accelerator in enumerate(ises.accelerators):
        parts += _accelerator(accelerator, accelerator_address(number))
    return {"instructions.md": "\n\n".join(parts) + "\n"}


def _accelerator(accelerator: Accelerator, address: int) -> Iterator[str]:
    inputs, outputs = accelerator.ports
    places = [(address + 4 * at, f"write x{at}") for at in range(inputs)]
    places += [(address + ACCELERATOR_OUTPUTS + 4 * at, f"read y{at}") for at in range(outputs)]
    yield f"## The accelerator {markdown.text(accelerator.name)}"
    yield (
        f"Writing the last input starts it, and holds the core for its latency of "
        f"{accelerator.latency}. Its area is {accelerator.area:,}. Only the Verilog export has it."
    )
    yield _table(
        [
            {"Address": f"{at:#x}", "Access": access, "Word": word}
            for (at, access), word in zip(places, accelerator.words, strict=True)
        ]
    )


def _summary(runs: Sequence[Run]) -> str:
    return _table(
        [
            {
                "Instruction": instruction.name,
                "Inputs": instruction.ports.inputs,
                "Outputs": instruction.ports.outputs,
                "Immediate bits": instruction.datapath.immediate_bits,
                "Words": len(words),
                "Latency": instruction.latency,
                "Area": f"{instruction.area:,}",
            }
            for instruction, words in runs
        ]
    )


def _encodings(ises: InstructionSet) -> Iterator[str]:
    yield "## Encodings and cores"
    yield (
        "A word's function number is 1,024 × *n* for the opcode custom-*n*, plus 8 × funct7, plus "
        "funct3. The unit takes only the numbers on this page. PCPI and Spike leave any other word "
        "to another unit, or trap. VexRiscv's CFU port cannot refuse a word, so there any other "
        "word of custom-0 gives zero and changes nothing."
    )
    if ises.reserved:
        yield "These are kept clear, because the program or its core already uses them:"
        yield _table([_kept_clear(span) for span in _spans(ises.reserved)])
    if not cores.fits_cfu(ises):
        yield (
            "**This set cannot run on VexRiscv**, whose CFU port takes only custom-0. There is no "
            "`Cfu.v` for it."
        )
    elif not cores.context_fits_cfu(ises):
        yield (
            "**The context cannot be saved on VexRiscv.** Some of the words that save and restore "
            "it lie beyond custom-0, and trap there. One instruction or immediate bit fewer makes "
            "room."
        )
    if cores.meets_picorv32_interrupts(ises):
        yield (
            "**On PicoRV32, leave `ENABLE_IRQ` off.** Its interrupt instructions take function "
            "numbers 0 to 47, and this set has some of them. To move the set, add those numbers to "
            "`reserved` in its file and export it again."
        )


def _spans(functions: Collection[int]) -> Iterator[range]:
    """Consecutive numbers within one opcode."""
    for _, group in itertools.groupby(
        enumerate(sorted(set(functions))),
        key=lambda pair: (pair[1] - pair[0], riscv.fields(pair[1]).opcode),
    ):
        numbers = [function for _, function in group]
        yield range(numbers[0], numbers[-1] + 1)


def _kept_clear(span: range) -> dict[str, object]:
    ends = dict.fromkeys((span[0], span[-1]))
    return {
        "Function numbers": " to ".join(map(str, ends)),
        "opcode": f"{riscv.fields(span[0]).opcode:#04x}",
        "(funct7, funct3)": " to ".join(
            f"({fields.funct7}, {fields.funct3})" for fields in map(riscv.fields, ends)
        ),
    }


def _registers(ises: InstructionSet, runs: Sequence[Run]) -> Iterator[str]:
    state, staging = state_of(ises.instructions), staging_of(ises.instructions)
    yield "## Registers and context switches"
    if not state and not staging:
        yield "The set adds no registers, so a context switch has nothing more to save."
        return
    if state:
        yield "State registers start as zero, and keep their values between instructions:"
        yield _state_table(state, runs)
    if staging:
        yield (
            "Staging registers carry values between the words of one run, and all instructions "
            f"share them: {', '.join(f'`{register.name}`' for register in staging)}. They have no "
            "reset, and an interrupt can come between any two words."
        )
    names = context_names(ises.instructions)
    yield (
        "An interrupt handler that uses the instructions must save all of these registers first, "
        "and restore them last. So must a switch between threads. In the header, "
        f"`{names.save}` and `{names.restore}` do that with an `{names.context}`. Each word below "
        "takes one cycle and touches only its own register, so the order is free and a handler "
        "may itself be interrupted. A narrow register is saved with zeros in its high bits."
    )
    yield _table(
        [
            {
                "Register": register.name,
                "Bits": register.bits,
                "Save": _insn(save),
                "Restore": _insn(restore),
            }
            for register, save, restore in context_of(ises)
        ]
    )
    yield (
        "The registers add to the instructions' areas. Saving and restoring is modelled as one "
        "multiplexer for each bit."
    )
    yield _added_area(ises.instructions)


def _added_area(instructions: Sequence[Instruction]) -> str:
    state, staging = (
        sum(register.bits for register in registers) / 32
        for registers in (state_of(instructions), staging_of(instructions))
    )
    areas = {
        "State": state_area(instructions),
        "Staging": round(staging * input_register_area(1)),
        "Saving and restoring": round((state + staging) * OPERATIONS["select"].area),
    }
    return _table(
        [
            {
                "Part": part,
                "Area": f"{area:,}",
                "In a report's area": "yes" if part == "State" else "no",
            }
            for part, area in areas.items()
            if area
        ]
    )


def _state_table(registers: Sequence[Register], runs: Sequence[Run]) -> str:
    words = [word for run in runs for word in run.words]
    return _table(
        [
            {
                "Register": register.name,
                "Bits": register.bits,
                "Read by": _owners([word for word in words if register in word.reads]),
                "Written by": _owners([word for word in words if register in word.writes]),
            }
            for register in registers
        ]
    )


def _owners(words: Sequence[DecodedWord]) -> str:
    return ", ".join(dict.fromkeys(word.instruction.name for word in words)) or "none"


def _section(run: Run) -> Iterator[str]:
    instruction = run.instruction
    cycles = "cycle" if instruction.latency == 1 else "cycles"
    yield f"## {markdown.text(instruction.name)}"
    yield f"Latency {instruction.latency:,} {cycles}, area {instruction.area:,} gate equivalents."
    yield f"```c\n{c_of(instruction.model_copy(update={'name': run.name}))}\n```"
    yield _table([_encoding(word) for word in run.words])
    listing = "\n".join(f"{_insn(word):<52}# {_effect(word)}" for word in run.words)
    yield f"```asm\n{listing}\n```"


def _encoding(word: DecodedWord) -> dict[str, object]:
    fields = [" ".join(parts).replace("[4:0]", "") for parts in word.layout]
    assembly = f"{word.mnemonic} {', '.join(word.operands)}"
    return {"Assembly": assembly, **dict(zip(_FIELDS, fields, strict=True))}


def _insn(word: DecodedWord) -> str:
    """What a stock assembler takes."""
    opcode, funct3, funct7 = word.fields
    bits = word.word.immediate_bits
    low = f"{funct3} + imm" if bits <= 3 else "imm % 8"
    high = f"{funct7} + imm / 8" if bits > 3 else funct7
    registers = [field if field in word.operands else "zero" for field in ("rd", "rs1", "rs2")]
    return f".insn r {opcode:#04x}, {low if bits else funct3}, {high}, {', '.join(registers)}"


def _effect(word: DecodedWord) -> str:
    """In the terms of the instruction's C."""
    effects = [f"x{index} = rs{place}" for place, index in enumerate(word.word.inputs, 1)]
    effects += ["compute"] if word.word.computes else []
    if word.word.output is not None:
        several = word.instruction.ports.outputs > 1
        effects.append(f"rd = y{word.word.output}" if several else "rd = the result")
    return "; ".join(effects)


def _table(rows: Sequence[dict[str, object]]) -> str:
    return markdown.table(pd.DataFrame(rows).map(str))
