"""The values of a lowered function."""

import enum
import re
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from autoise.compiler import ir
from autoise.ir.operations import WORD_MASK


class Effect(enum.Enum):
    """What pins a value's place in its block."""

    NONE = enum.auto()
    PHI = enum.auto()
    READS = enum.auto()
    WRITES = enum.auto()


class Typed(NamedTuple):
    """A value of the original IR."""

    type: str
    name: str


@dataclass(eq=False, slots=True)
class Value:
    """A word operation; or, with no `op`, IR that cannot join an instruction."""

    number: int
    op: str | None
    args: list["Word"]
    block: ir.Block
    position: int
    """That of the IR instruction it came from, within the block."""
    location: str | None
    template: str = ""
    """Its IR, unless the operation table has it: `{r}` is its name and `{0}` its first argument."""
    original: ir.Instruction | None = None
    """The instruction that it is, left exactly as it was."""
    effect: Effect = Effect.NONE
    after: list["Value"] = field(default_factory=list)
    """The memory accesses that it must follow."""
    ones: int = WORD_MASK
    """The bits that can be 1."""
    sign_copies: int = 0
    """How many top bits are known to repeat the one below them."""
    table: tuple[int, ...] = ()
    """What a lookup reads."""
    imports: Typed | None = None
    """The kept value, parameter or global that it is a word of."""
    exports: Typed | None = None
    """The value that it puts together again from words, for kept IR."""
    reads: int = WORD_MASK
    """For kept IR, the bits of its arguments that matter."""
    labels: tuple[str, ...] = ()
    """For a phi of words, the block that each argument comes from."""
    calls: tuple[str, int] | None = None
    """The name of the new instruction that it executes, and its immediate."""

    @property
    def operands(self) -> list["Value"]:
        return [arg for arg in self.args if isinstance(arg, Value)]


Word: TypeAlias = Value | int


def ones(word: Word) -> int:
    return word if isinstance(word, int) else word.ones


def sign_copies(word: Word) -> int:
    if isinstance(word, int):
        return 31 - (word ^ WORD_MASK if word >> 31 else word).bit_length()
    return max(word.sign_copies, 31 - word.ones.bit_length())


def low_bits(count: int) -> int:
    return (1 << min(count, 32)) - 1


def args_of(word: Word, op: str) -> list[Word] | None:
    """The arguments of `word`, if `op` computes it."""
    return word.args if isinstance(word, Value) and word.op == op else None


def escaped(text: str) -> str:
    """For a template."""
    return text.replace("{", "{{").replace("}", "}}")


def lines_of(template: str) -> list[str]:
    """A quoted name may hold the separator."""
    return [line.lstrip() for line in re.findall(r'(?:[^;"]+|"[^"]*")+', template)]
