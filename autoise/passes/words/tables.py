"""Finds the loads that read a constant table, however it is laid out."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from autoise import ir

MAX_TABLE_ENTRIES = 256


class TableRead(NamedTuple):
    """A load from a constant, at `offset` plus each index times its stride."""

    variable: ir.Variable
    offset: int
    terms: list[tuple[ir.Operand, int]]

    @property
    def stride(self) -> int:
        """The step between the places that it can read."""
        return math.gcd(*(stride for _, stride in self.terms))

    def entries(self, start: int, size: int, largest_index: int) -> list[int] | None:
        """Of `size` bytes each, from `start` on; or None if an instruction cannot hold them."""
        places = range(start, self.variable.size - size + 1, self.stride)[: largest_index + 1]
        if not 1 < len(places) <= MAX_TABLE_ENTRIES or not (contents := self.variable.contents):
            return None
        entries = [[b for b in contents[at : at + size] if b is not None] for at in places]
        if any(len(entry) < size for entry in entries):
            return None
        return [int.from_bytes(entry, "little") for entry in entries]


def table_read(load: ir.Node, variables: Mapping[str, ir.Variable]) -> TableRead | None:
    if not isinstance(load, ir.Load) or load.is_volatile:
        return None
    pointer, offset, terms = load.pointer, 0, list[tuple[ir.Operand, int]]()
    while isinstance(pointer, ir.Address):
        terms[:0] = zip(pointer.args[1:], pointer.strides, strict=True)
        offset, pointer = offset + pointer.offset, pointer.args[0]
    if not isinstance(pointer, ir.GlobalAddress) or not (variable := variables.get(pointer.name)):
        return None
    read = TableRead(variable, offset + pointer.offset, terms)
    is_plain = load.type in (ir.I8, ir.I16, ir.I32, ir.I64) and variable.is_constant
    word = ir.integer(ir.type_of(load.pointer).width)
    has_word_indices = all(ir.type_of(index) in (ir.I32, word) for index, _ in terms)
    return read if is_plain and has_word_indices and read.stride else None
