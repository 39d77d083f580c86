"""What there is to analyse."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    """One translation unit."""

    path: Path
    flags: tuple[str, ...] = ()
    """For the C front end."""
    text: bytes | None = None
    """Preprocessed C, or bitcode. Once a source has it, no file is read for it again."""


@dataclass(frozen=True)
class Program:
    """Sources to link together, the input to run them on, and the part to measure."""

    name: str
    sources: tuple[Source, ...]
    function: str | None = None
    """The function to measure, with its callees; otherwise the whole program."""
    arguments: tuple[str, ...] = ()
    stdin: bytes = b""
    generated_inputs: tuple[str, ...] = ()
    """What a generated `main` passes to the function, in words."""

    @property
    def place(self) -> str:
        """How messages refer to it."""
        return str(self.sources[0].path)
