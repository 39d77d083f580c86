"""The fixed fields of machine words, as a set's file has them."""

from typing import Annotated, Literal

from pydantic import Field

from autoise.model.record import Record

CustomOpcode = Literal["custom-0", "custom-1", "custom-2", "custom-3"]
Opcode = Literal[CustomOpcode, "special2"]


class RiscvEncoding(Record):
    """An R-type word. An immediate is added to funct3, and carries into funct7."""

    opcode: CustomOpcode
    funct7: Annotated[int, Field(strict=True, ge=0, lt=128)]
    funct3: Annotated[int, Field(strict=True, ge=0, lt=8)]

    @property
    def function(self) -> int:
        return int(self.opcode[-1]) << 10 | self.funct7 << 3 | self.funct3

    def __str__(self) -> str:
        return f"{self.opcode}:{self.funct7}:{self.funct3}"


class MipsEncoding(Record):
    """A user-defined word. An immediate is added to `udi`, and carries into `sa`."""

    opcode: Literal["special2"]
    sa: Annotated[int, Field(strict=True, ge=0, lt=32)]
    udi: Annotated[int, Field(strict=True, ge=0, lt=16)]
    """The low bits of its function code."""

    @property
    def function(self) -> int:
        return self.sa << 4 | self.udi

    def __str__(self) -> str:
        return f"{self.opcode}:{self.sa}:{self.udi}"


Encoding = Annotated[RiscvEncoding | MipsEncoding, Field(discriminator="opcode")]


class ContextEncoding(Record):
    """The words that save and restore one register of the unit."""

    name: str
    save: Encoding
    restore: Encoding
