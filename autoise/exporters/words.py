"""What each machine word does on a core that executes an instruction's words one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from autoise.model.instruction import Instruction, InstructionSet
from autoise.targets import context, riscv
from autoise.targets.context import Register
from autoise.targets.encoding import MachineWord, encode

Field = Literal["rd", "rs1", "rs2", "imm"]
Place = Field | Register

_SOURCES: tuple[Field, ...] = ("rs1", "rs2")
_REGISTER_FIELD_SHIFTS = {"rd": 7, "rs1": 15, "rs2": 20}


@dataclass(frozen=True)
class DecodedWord:
    instruction: Instruction
    word: MachineWord
    mnemonic: str
    reads: tuple[Place, ...]
    """If the word computes, the datapath's inputs and then its immediate."""
    writes: tuple[Place, ...]
    """If the word computes, the datapath's outputs. If not, each takes a copy of one read."""

    @property
    def fields(self) -> riscv.Fields:
        """With an immediate of zero."""
        return riscv.fields(self.word.function)

    @property
    def operands(self) -> list[Field]:
        """In the order of assembly. A register field that is not among them holds zero."""
        order: tuple[Field, ...] = ("rd", *_SOURCES, "imm")
        return [field for field in order if field in self.reads + self.writes]

    @property
    def match(self) -> int:
        return _function_bits(self.word.function) | self.fields.opcode

    @property
    def mask(self) -> int:
        """The bits that are fixed."""
        free = _function_bits(2**self.word.immediate_bits - 1)
        for field in self.operands:
            free |= 31 << _REGISTER_FIELD_SHIFTS[field] if field != "imm" else 0
        return 0xFFFFFFFF ^ free

    @property
    def layout(self) -> list[list[str]]:
        """The parts of funct7, rs2, rs1, funct3, rd and the opcode: bits, or an operand's slice."""
        opcode, funct3, funct7 = self.fields
        low = min(self.word.immediate_bits, 3)
        high = self.word.immediate_bits - low

        def register(field: Field) -> list[str]:
            return [f"{field}[4:0]" if field in self.operands else "00000"]

        def function(bits: str, taken: int, lowest: int) -> list[str]:
            immediate = f"imm[{lowest + taken - 1}:{lowest}]" if taken else ""
            return [part for part in (bits[: len(bits) - taken], immediate) if part]

        return [
            function(f"{funct7:07b}", high, 3),
            register("rs2"),
            register("rs1"),
            function(f"{funct3:03b}", low, 0),
            register("rd"),
            [f"{opcode:07b}"],
        ]


class Run(NamedTuple):
    instruction: Instruction
    words: list[DecodedWord]

    @property
    def name(self) -> str:
        """Never a keyword, and never a name that an exporter makes up."""
        return f"autoise_{self.instruction.name}"


class Saved(NamedTuple):
    """One register of the unit's context, and the words that copy it."""

    register: Register
    save: DecodedWord
    restore: DecodedWord


def runs_of(ises: InstructionSet) -> list[Run]:
    immediate = context.staged_immediate(ises.instructions)
    encoded = encode(ises.instructions, ises.reserved)
    return [
        Run(each, [_machine_word(each, words, place, immediate) for place in range(len(words))])
        for each, words in zip(ises.instructions, encoded, strict=True)
    ]


def context_of(ises: InstructionSet) -> list[Saved]:
    accesses = context.accesses(ises.instructions, ises.reserved)
    return [
        Saved(save.register, _context_word(save), _context_word(restore))
        for save, restore in zip(accesses[::2], accesses[1::2], strict=True)
    ]


def context_words(ises: InstructionSet) -> list[DecodedWord]:
    return [_context_word(each) for each in context.accesses(ises.instructions, ises.reserved)]


def _context_word(access: context.Access) -> DecodedWord:
    register = access.register
    source: Place = register if access.saves else "rs1"
    destination: Place = "rd" if access.saves else register
    mnemonic = f"autoise.{'save' if access.saves else 'restore'}.{register.name}"
    return DecodedWord(access.instruction, access.word, mnemonic, (source,), (destination,))


def _machine_word(
    instruction: Instruction, words: Sequence[MachineWord], place: int, staged_immediate: Register
) -> DecodedWord:
    word = words[place]
    reads: list[Place]
    writes: list[Place]
    if word.computes:
        reads = [context.staged(index) for earlier in words[:place] for index in earlier.inputs]
        reads += [*_SOURCES[: len(word.inputs)], *map(context.state, instruction.state_reads)]
        if instruction.datapath.immediate_bits:
            reads.append("imm" if word.immediate_bits else staged_immediate)
        writes = [context.pending(at) if at else "rd" for at in range(instruction.ports.outputs)]
        writes += map(context.state, instruction.state_writes)
    elif word.output is not None:
        reads, writes = [context.pending(word.output)], ["rd"]
    else:
        reads, writes = [*_SOURCES], [context.staged(index) for index in word.inputs]
        if word.immediate_bits:
            reads.append("imm")
            writes.append(staged_immediate)
    mnemonic = f"autoise.{instruction.name}" + (f".{place}" if len(words) > 1 else "")
    return DecodedWord(instruction, word, mnemonic, tuple(reads), tuple(writes))


def _function_bits(function: int) -> int:
    _, funct3, funct7 = riscv.fields(function)
    return funct7 << 25 | funct3 << 12
