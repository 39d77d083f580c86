"""Whether a set's function numbers suit the two cores that the unit has a wrapper for."""

from autoise.model.instruction import InstructionSet
from autoise.targets import riscv
from autoise.targets.context import accesses
from autoise.targets.encoding import MachineWord, encode, functions_needed

PICORV32_INTERRUPTS = range(48)
"""With ENABLE_IRQ, PicoRV32 keeps funct7 0 to 5 of custom-0, whatever funct3 is."""


def fits_cfu(ises: InstructionSet) -> bool:
    """VexRiscv passes only the first custom opcode to its CFU port."""
    return functions_needed(encode(ises.instructions, ises.reserved)) <= riscv.FUNCTIONS_PER_OPCODE


def context_fits_cfu(ises: InstructionSet) -> bool:
    return functions_needed([_context(ises)]) <= riscv.FUNCTIONS_PER_OPCODE


def meets_picorv32_interrupts(ises: InstructionSet) -> bool:
    encoded = [*encode(ises.instructions, ises.reserved), _context(ises)]
    return any(word.function in PICORV32_INTERRUPTS for words in encoded for word in words)


def _context(ises: InstructionSet) -> list[MachineWord]:
    return [access.word for access in accesses(ises.instructions, ises.reserved)]
