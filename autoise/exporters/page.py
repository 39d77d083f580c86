"""The instruction set as a page for people."""

from collections.abc import Iterator, Sequence

import pandas as pd

from autoise.exporters.words import (
    MachineWord,
    Register,
    Run,
    runs_of,
    staging_of,
    state_of,
)
from autoise.hardware.c_source import c_of
from autoise.markup import markdown
from autoise.model.instruction import (
    ACCELERATOR_OUTPUTS,
    Accelerator,
    InstructionSet,
    accelerator_address,
)

_FIELDS = ("funct7", "rs2", "rs1", "funct3", "rd", "opcode")

_READING = """\
Every word is R-type, in one of RISC-V's custom opcodes. An instruction with more than two inputs or
one output is a run of words, which must execute in order: the first ones hand over inputs, one
computes, and the rest fetch outputs. Every input is read before any output is written.

Latency is the cycles that the computation takes; a core that executes one word at a time also pays
for the other words. Area is in gate equivalents. Both are modelled, not synthesised."""


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises.instructions)
    core, ports, recipe = map(markdown.text, (ises.core, ises.ports, ises.recipe))
    parts = ["# New instructions", f"For core {core}, ports {ports} and recipe {recipe}."]
    if runs:
        parts += [_summary(runs), _READING, *_registers(runs)]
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


def _registers(runs: Sequence[Run]) -> Iterator[str]:
    state, staging = state_of(runs), staging_of(runs)
    yield "## Registers and context switches"
    if not state and not staging:
        yield "The set adds no registers, so a context switch has nothing more to save."
        return
    if state:
        yield (
            "State registers start as zero, and keep their values from one instruction to the "
            "next. A context switch must save and restore all of them:"
        )
        yield _state_table(state, runs)
    if staging:
        yield (
            "Staging registers carry values between the words of one run, and all instructions "
            "share them. If a run can be interrupted between its words, and the handler or another "
            "thread also executes a run, these must be saved and restored: "
            f"{', '.join(f'`{register.name}`' for register in staging)}. Keeping interrupts off "
            "during each run avoids that."
        )
    yield (
        "autoise adds no instructions for saving and restoring registers. Unless you add a way, "
        "keep the instructions that use them to one thread, and out of interrupt handlers."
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


def _owners(words: Sequence[MachineWord]) -> str:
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


def _encoding(word: MachineWord) -> dict[str, object]:
    fields = [" ".join(parts).replace("[4:0]", "") for parts in word.layout]
    assembly = f"{word.mnemonic} {', '.join(word.operands)}"
    return {"Assembly": assembly, **dict(zip(_FIELDS, fields, strict=True))}


def _insn(word: MachineWord) -> str:
    """What a stock assembler takes."""
    opcode, funct3, funct7 = word.fields
    bits = word.word.immediate_bits
    low = f"{funct3} + imm" if bits <= 3 else "imm % 8"
    high = f"{funct7} + imm / 8" if bits > 3 else funct7
    registers = [field if field in word.operands else "zero" for field in ("rd", "rs1", "rs2")]
    return f".insn r {opcode:#04x}, {low if bits else funct3}, {high}, {', '.join(registers)}"


def _effect(word: MachineWord) -> str:
    """In the terms of the instruction's C."""
    effects = [f"x{index} = rs{place}" for place, index in enumerate(word.word.inputs, 1)]
    effects += ["compute"] if word.word.computes else []
    if word.word.output is not None:
        several = word.instruction.ports.outputs > 1
        effects.append(f"rd = y{word.word.output}" if several else "rd = the result")
    return "; ".join(effects)


def _table(rows: Sequence[dict[str, object]]) -> str:
    return markdown.table(pd.DataFrame(rows).map(str))
