"""Register-port limits."""

import re
from typing import NamedTuple, Self


class Ports(NamedTuple):
    """How many registers one instruction may read and write."""

    inputs: int
    outputs: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
        if not match or not int(match[1]) or not int(match[2]):
            raise ValueError(f"ports are inputs/outputs, each at least 1, like 3/2; not {text!r}")
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def parse_searchable(cls, text: str) -> Self:
        ports = cls.parse(text)
        if not ports.fits(MAX_PORTS):
            raise ValueError(f"an instruction can have at most {MAX_PORTS} ports, not {ports}")
        return ports

    def fits(self, limit: "Ports") -> bool:
        return self.inputs <= limit.inputs and self.outputs <= limit.outputs

    def __str__(self) -> str:
        return f"{self.inputs}/{self.outputs}"


class PortWidths(NamedTuple):
    """The bits of each register that an instruction reads and writes: 32 or 64."""

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @property
    def ports(self) -> Ports:
        return Ports(len(self.inputs), len(self.outputs))


MAX_PORTS = Ports(12, 6)
