"""A set as a RISC-V core sees it: a unit that executes one machine word at a time."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from autoise.hardware.area import Needs
from autoise.hardware.netlist import MULTIPLIERS
from autoise.inputs.cores import clock_of
from autoise.model.core import Host
from autoise.model.instruction import Instruction
from autoise.model.instruction_set import InstructionSet
from autoise.summaries.explanation import explained
from autoise.targets import context, riscv
from autoise.targets.context import UnitRegister
from autoise.targets.encoding import MachineWord, encode
from autoise.targets.space import space_of
from autoise.templating import templates_of

PICORV32_INTERRUPTS = range(48)
"""With ENABLE_IRQ, PicoRV32 keeps funct7 0 to 5 of custom-0, whatever funct3 is."""

OperandField = Literal["rd", "rs1", "rs2", "imm"]
Location = OperandField | UnitRegister

_SOURCES: tuple[OperandField, ...] = ("rs1", "rs2")
_REGISTER_FIELD_SHIFTS = {"rd": 7, "rs1": 15, "rs2": 20}
_TEMPLATES = templates_of("autoise.exporters")


@dataclass(frozen=True)
class DecodedWord(MachineWord):
    """A machine word, with its R-type encoding and the locations that it reads and writes."""

    instruction: Instruction
    mnemonic: str
    reads: tuple[Location, ...]
    """If the word computes, the datapath's inputs and then its immediate."""
    writes: tuple[Location, ...]
    """If the word computes, the datapath's outputs. If not, each takes a copy of one read."""

    @property
    def operands(self) -> list[OperandField]:
        """In the order of assembly. A register field that is not among them holds zero."""
        order: tuple[OperandField, ...] = ("rd", *_SOURCES, "imm")
        return [field for field in order if field in self.reads + self.writes]

    @property
    def changes_registers(self) -> bool:
        """Whether it writes any register of the unit's own."""
        return any(isinstance(location, UnitRegister) for location in self.writes)

    def bits(self, immediate: int = 0) -> int:
        """With zero in every register field."""
        opcode, funct3, funct7 = riscv.fields(self.function + immediate)
        return funct7 << 25 | funct3 << 12 | opcode

    @property
    def mask(self) -> int:
        """The bits that are fixed."""
        free = (31 << at for field, at in _REGISTER_FIELD_SHIFTS.items() if field in self.operands)
        return 0xFFFFFFFF ^ sum(free) ^ self.bits() ^ self.bits(2**self.immediate_bits - 1)

    @property
    def function_mask(self) -> int:
        """Those of them that the unit decodes: it reads no register field."""
        return self.mask & ~sum(31 << at for at in _REGISTER_FIELD_SHIFTS.values())

    @property
    def layout(self) -> list[list[str]]:
        """The parts of funct7, rs2, rs1, funct3, rd and the opcode: bits, or an operand's slice."""
        opcode, funct3, funct7 = riscv.fields(self.function)
        low = min(self.immediate_bits, 3)

        def function(bits: str, taken: int, lowest: int) -> list[str]:
            immediate = f"imm[{lowest + taken - 1}:{lowest}]" if taken else ""
            return [part for part in (bits[: len(bits) - taken], immediate) if part]

        upper = function(f"{funct7:07b}", self.immediate_bits - low, 3)
        rd, rs1, rs2 = ([text] for text in self._register_fields("{}[4:0]", "00000").values())
        return [upper, rs2, rs1, function(f"{funct3:03b}", low, 0), rd, [f"{opcode:07b}"]]

    def function_fields(self, immediate: str) -> dict[str, str]:
        """Expressions for funct3 and funct7, given one for the immediate."""
        _, funct3, funct7 = riscv.fields(self.function)
        if self.immediate_bits > 3:
            return {"funct3": f"{immediate} % 8", "funct7": f"{funct7} + {immediate} / 8"}
        added = f" + {immediate}" if self.immediate_bits else ""
        return {"funct3": f"{funct3}{added}", "funct7": str(funct7)}

    def insn(self, **fields: str) -> str:
        """What a stock assembler takes. An operand that is not in `fields` goes by its name."""
        fields = self.function_fields("imm") | self._register_fields("{}", "zero") | fields
        return f".insn r {riscv.fields(self.function).opcode:#04x}, {', '.join(fields.values())}"

    def _register_fields(self, used: str, unused: str) -> dict[str, str]:
        names = _REGISTER_FIELD_SHIFTS
        return {name: used.format(name) if name in self.operands else unused for name in names}


class WordSequence(NamedTuple):
    """An instruction, and the words that execute it."""

    instruction: Instruction
    words: list[DecodedWord]

    @property
    def name(self) -> str:
        """Never a keyword, and never a name that an exporter makes up."""
        return f"autoise_{self.instruction.name}"

    @property
    def summary(self) -> str | None:
        return explained(self.instruction).summary


class FunctionalUnit:
    """The hardware that a set adds to a core: its registers, and every word that it decodes."""

    def __init__(self, ises: InstructionSet) -> None:
        instructions, self.ises = ises.instructions, ises
        self.clock = clock_of(ises)
        self.xlen = ises.word_bits
        self.host = Host(self.clock, ises.borrows_multiplier, word_bits=self.xlen)
        self.multiplier_size = Needs.of(instructions, self.host).multiplier_size
        self.multiplier = MULTIPLIERS[self.multiplier_size]
        self.state, self.staging = context.state_of(instructions), context.staging_of(instructions)
        self._staged_immediate = context.staged_immediate(instructions)
        space = space_of(ises)
        self.sequences = list(map(self._decode, instructions, encode(instructions, space)))
        self.accesses = context.accesses(instructions, space)
        self.context_words = list(map(_context_word, self.accesses))
        saves, restores = self.context_words[::2], self.context_words[1::2]
        self.context = list(zip(self.state + self.staging, saves, restores, strict=True))
        own_words = [word for sequence in self.sequences for word in sequence.words]
        self.words = own_words + self.context_words
        self.fits_cfu, self.context_fits_cfu = _fit_cfu(own_words), _fit_cfu(self.context_words)
        self.has_memory_port = any(member.accesses for member in instructions)
        # PicoRV32 and VexRiscv are 32-bit cores.
        self.has_pcpi = self.xlen == 32
        self.has_cfu = self.xlen == 32 and self.fits_cfu and not self.has_memory_port
        self.has_xif = not self.has_memory_port
        self.meets_picorv32 = any(word.function in PICORV32_INTERRUPTS for word in self.words)

    @property
    def origin(self) -> str:
        """A line for a `//` comment. Quoting keeps the user's text from ending or continuing it."""
        core, ports, recipe = map(json.dumps, (self.ises.core, self.ises.ports, self.ises.recipe))
        return f"Written by autoise for core {core}, ports {ports} and recipe {recipe}."

    def render(self, file_name: str, **values: object) -> str:
        """Fills `templates/FILE_NAME.j2`, in which this is `unit`."""
        return _TEMPLATES.get_template(f"{file_name}.j2").render(values, unit=self)

    def _decode(self, instruction: Instruction, words: Sequence[MachineWord]) -> WordSequence:
        decoded = []
        for place, word in enumerate(words):
            mnemonic = f"autoise.{instruction.name}" + (f".{place}" if len(words) > 1 else "")
            reads, writes = map(tuple, self._locations(instruction, word))
            decoded.append(DecodedWord(instruction, mnemonic, reads, writes, **vars(word)))
        return WordSequence(instruction, decoded)

    def _locations(
        self, instruction: Instruction, word: MachineWord
    ) -> tuple[list[Location], list[Location]]:
        """Those that a word reads, and those that it writes."""
        reads: list[Location]
        writes: list[Location]
        staged, pending = (
            partial(at, self.ises.instructions) for at in (context.staged, context.pending)
        )
        if word.computes:
            reads = [*map(staged, range(word.inputs.start)), *_SOURCES[: len(word.inputs)]]
            reads += map(context.state, instruction.state_reads)
            if instruction.datapath.immediate_bits:
                reads.append("imm" if word.immediate_bits else self._staged_immediate)
            writes = [pending(n) if n else "rd" for n in range(instruction.ports.outputs)]
            writes += map(context.state, instruction.state_writes)
        elif word.output is not None:
            reads, writes = [pending(word.output)], ["rd"]
        else:
            reads, writes = [*_SOURCES], [staged(index) for index in word.inputs]
            if word.immediate_bits:
                reads.append("imm")
                writes.append(self._staged_immediate)
        return reads, writes


def _context_word(access: context.ContextAccess) -> DecodedWord:
    register, word, instruction = access
    source: Location = register if access.saves else "rs1"
    destination: Location = "rd" if access.saves else register
    mnemonic = f"autoise.{'save' if access.saves else 'restore'}.{register.name}"
    return DecodedWord(instruction, mnemonic, (source,), (destination,), **vars(word))


def _fit_cfu(words: Sequence[MachineWord]) -> bool:
    """VexRiscv passes only the first custom opcode to its CFU port."""
    return all(word.function < riscv.FUNCTIONS_PER_OPCODE for word in words)
