"""Types, source locations, and the operands that no node computes."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple


class Type(NamedTuple):
    """What a value is. Vectors and aggregates are of the kind `other`, and only pass through."""

    kind: Literal["integer", "float", "pointer", "words", "void", "other"]
    width: int
    """In bits, or 0 if that is not known."""
    name: str

    @property
    def word_count(self) -> int:
        return max(1, -(-self.width // 32))

    @property
    def fits_words(self) -> bool:
        """Whether it is an integer that is 64 bits wide or fits a word."""
        return self.kind == "integer" and (self.width <= 32 or self.width == 64)


def integer(width: int) -> Type:
    return Type("integer", width, f"i{width}")


def words(count: int) -> Type:
    """That of an instruction's results."""
    return {0: VOID, 1: I32}.get(count) or Type("words", 32 * count, f"{count}xi32")


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))
POINTER = Type("pointer", 32, "ptr")
FLOAT, DOUBLE = Type("float", 32, "float"), Type("float", 64, "double")
VOID, UNKNOWN = Type("void", 0, "void"), Type("other", 0, "unknown")
NAMED_TYPES = {type_.name: type_ for type_ in (POINTER, FLOAT, DOUBLE, VOID, UNKNOWN)}


@dataclass(frozen=True)
class Parameter:
    """A value that a function is called with."""

    type: Type
    index: int
    extension: Literal["", "signed", "unsigned"] = ""
    """How the caller fills the rest of a narrow one's register."""
    is_defined: bool = False
    """Whether the caller promises that it is not poison."""


@dataclass(frozen=True)
class Integer:
    """An unsigned constant of any width but 32. One of 32 bits is a plain `int`."""

    type: Type
    value: int


@dataclass(frozen=True)
class GlobalAddress:
    """The address of a function, or of a byte of a variable."""

    name: str
    offset: int = 0
    type: Type = POINTER


@dataclass(frozen=True)
class Undefined:
    """A constant for which any value will do."""

    type: Type
    is_poison: bool = True


@dataclass(frozen=True)
class Verbatim:
    """A constant that no pass looks into, such as a floating-point number."""

    type: Type
    spelling: str


NULL = Verbatim(POINTER, "null")


class SourceLine(NamedTuple):
    """A line of a user's file."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Origin(NamedTuple):
    """One operation of the source. Its copies, after inlining and unrolling, all have it."""

    path: str
    line: int
    column: int
    discriminator: int
    """Tells apart the operations at one place; see `passes/origins.py`."""

    @property
    def is_decision(self) -> bool:
        """Whether the source has an `if`, a `?:` or a loop's test here."""
        return bool(self.discriminator & 1)

    @property
    def source_line(self) -> SourceLine | None:
        return SourceLine(PurePath(self.path).name, self.line) if self.line else None


class Location(NamedTuple):
    """Where a node comes from."""

    origin: Origin | None
    """None where the optimiser has merged several."""
    record: str
    """What `llvm/` needs to write it back."""
    is_left_alone: bool = False
    """Whether the user has excluded its function, or one that it is inlined into."""
    instruction_name: str = ""
    """What the innermost of those functions that gives a name calls its instructions."""
