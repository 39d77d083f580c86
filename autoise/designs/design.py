"""How the operands of an instruction relate to the C function that stands for it."""

from dataclasses import dataclass
from typing import NamedTuple

from autoise import ir
from autoise.model.instruction import Instruction
from autoise.proof.prover import Evidence

RETURNED = -1


class Place(NamedTuple):
    """A value that a function takes from its caller, or gives to it."""

    base: int | str
    """A parameter's number, `RETURNED`, or a global's name."""
    type: ir.Type
    offset: int | None = None
    """In bytes, if it is in the memory that `base` points at."""
    alignment: int = 1
    field: int | None = None
    """If it is in a small struct that is passed by value."""
    stride: int = 0
    """If it is written at an index that depends on data. The output before it is that index."""
    is_volatile: bool = False


INDEX = Place("", ir.I32)


class Part(NamedTuple):
    """One word of a place, as a `Split` with this `op` takes it."""

    place: Place
    op: str = "unsigned"
    type: ir.Type = ir.I32


OutputWord = int | str | Part
"""A constant, one of the instruction's results such as `y0`, or an input that passes through."""


@dataclass(frozen=True)
class Design:
    """An instruction, with what each of its operands is to a function."""

    function: str
    instruction: Instruction
    inputs: tuple[Part, ...]
    outputs: tuple[tuple[Place, tuple[OutputWord, ...]], ...]
    """In the order in which they are written."""
    constant_fields: ir.Operand | None = None
    """A struct that is returned, before the outputs are put into it."""
    immediate: int | None = None
    """The parameter that gives it, if the instruction has one."""
    is_pinned: bool = False
    reads_after_writing: bool = False
    """Whether the function's result would differ if its arrays overlapped."""
    software_cycles: float = 0
    """Modelled, for one call."""
    lines: tuple[ir.SourceLine, ...] = ()
    evidence: Evidence | None = None
    """That the instruction computes the function, if it was made from that."""
    symbol: str = ""
    """The linker's name for the function, if that has been looked up."""


class Obstacle(Exception):
    """Why a function cannot become hardware. The cause completes "it ..."."""

    def __init__(self, cause: str, node: ir.Node | None = None) -> None:
        super().__init__(cause)
        self.line = node.source_line if node else None
