"""Reads a group's words from aligned addresses, through a funnel shift if it is not aligned."""

from typing import Literal

from autoise import ir
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.passes.lanes.copies import Copier
from autoise.passes.lanes.fields import opaque, word_type
from autoise.passes.lanes.plan import LanePlan, StreamGroup
from autoise.passes.streams import Linear

Alignment = Literal["aligned", "misaligned", "unknown"]


class WordStream:
    """A group's words, counted from its edge in the step at hand.

    Word n of a shifted stream is made from the aligned word that holds its last byte, and the one
    before. So no word is read that lies wholly beyond it, even if the shift turns out to be 0.
    """

    def __init__(
        self, copier: Copier, plan: LanePlan, group: StreamGroup, alignment: Alignment
    ) -> None:
        """Its alignment must stay the same from here on, so the index moves only by steps."""
        self._copier, self._flow, self.group = copier, copier.flow, group
        self._alignment, self.is_shifted = alignment, alignment != "aligned"
        self._rises, self._lanes = group.edge.stride > 0, plan.lanes
        self._advance, self._count = group.advance(plan.lanes), group.words(plan.lanes)
        self._carries = not plan.shape.departures and not group.stores
        self._size, self._type = group.word_size, word_type(group.word_size)
        self._pointer = plan.shape.function.pointer_type
        self.words: dict[int, ir.Operand] = {}
        self._previous: ir.Operand = 0
        self._behind: ir.Operand = 0
        """How far the edge is above a word's boundary."""
        self._short: ir.Operand = 0
        """How far it is below one."""
        if alignment == "misaligned" and group.alignment == self._size // 2:
            self._behind = self._short = build.constant(self._type, group.alignment)
        elif self.is_shifted:
            edge = copier.at(group.edge, self._type)
            self._behind = self._flow.add(op("and", edge, self._size - 1))
            self._short = self._flow.add(op("and", op("sub", 0, edge), self._size - 1))
        self._is_exact = group.is_dense and not self.is_shifted and not plan.shape.departures
        self._edge = self._rounded(up=self._rises)
        self._first = self._rounded(up=not self._rises) if alignment == "unknown" else None

    def address(self, number: int) -> ir.Operand:
        """Of the aligned word that holds that word's last byte."""
        return self._copier.at(self._edge + self._offset(number), self._pointer)

    def prime(self) -> None:
        """Reads what the first step takes over from the step before."""
        if self._carries:
            self._previous = self._first_word() if self.is_shifted else 0
            self.words = {}
            for number in range(self._count - self._advance):
                self.load(number, False, None)
            self._hand_on(0)

    def begin_step(self) -> None:
        flow, kept = self._flow, range(self._count - self._advance) if self._carries else ()
        self.words = {number: flow.get((self, number), self._type) for number in kept}
        self._previous = flow.get(self, self._type) if self._carries and self.is_shifted else 0

    def end_step(self) -> None:
        if self._carries:
            self.load(self._count - 1, False, None)
            self._hand_on(self._advance)

    def load(self, last: int, is_probe: bool, location: ir.Location | None) -> None:
        """That word, and all before it if the loop is sure to need them.

        A probe reads one aligned word, and leaves the later lanes empty.
        """
        for number in range(len(self.words) if self._carries else last, last + 1):
            if self.is_shifted and not self._carries:
                self._previous = self._first_word()
            if self.is_shifted and is_probe:
                name, by = ("lshr", self._behind) if self._rises else ("shl", self._short)
                word: ir.Operand = opaque(op(name, self._previous, op("shl", by, 3)))
            else:
                read = build.load(self._type, self.address(number), self._size)
                read.location = location
                word = self._funnel(read) if self.is_shifted else read
                self._previous = self._flow.add(read)
            self.words[number] = self._flow.add(word)

    def iterations_in_first_word(self) -> ir.Operand:
        outside = self._behind if self._rises else self._short
        return cast(op("udiv", op("sub", self._size, outside), self.group.step), ir.I32)

    def _hand_on(self, advance: int) -> None:
        self._flow.set(self, self._previous)
        for number in range(self._count - self._advance):
            self._flow.set((self, number), self.words[number + advance])

    def _first_word(self) -> ir.Operand:
        """The aligned word that holds the byte at the edge."""
        linear = self._first + self._offset(0) if self._first else self._edge + self._offset(-1)
        return self._flow.add(
            build.load(self._type, self._copier.at(linear, self._pointer), self._size)
        )

    def _funnel(self, read: ir.Operand) -> ir.Operand:
        high, low = (read, self._previous) if self._rises else (self._previous, read)
        if self._rises or self._alignment == "misaligned":
            return opaque(op("fshl", high, low, op("shl", self._short, 3)))
        return opaque(op("fshr", high, low, op("shl", self._behind, 3)))

    def _offset(self, number: int) -> int:
        return self._size * (number if self._rises else -number - 1)

    def _rounded(self, up: bool) -> Linear:
        """The edge, moved to a word's boundary."""
        edge = self.group.edge
        if self._is_exact or self.group.stores:
            return edge
        start = edge.address()
        if self.is_shifted:
            start = build.element(start, self._short if up else op("sub", 0, self._behind), 1)
        return Linear.of(self._flow.add(opaque(start)), 0, edge.stride)
