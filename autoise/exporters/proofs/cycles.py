"""Runs a design cycle by cycle on terms in place of numbers. Only what is read gets computed."""

from collections.abc import Generator, Mapping
from typing import Any

from autoise.errors import VerificationError
from autoise.exporters.proofs import cells
from autoise.exporters.proofs.netlist import UNDEFINED, Cell, FlatModule, Nets
from autoise.exporters.proofs.signals import Signal, Signals, constant, value_of
from autoise.proof.primitives import Bits

Drive = Mapping[Any, Bits | Signal | int]
"""Values for wires, by their names, and for registers. A short value gives only the low bits."""

_Work = Generator[Any, Signal, Signal]
"""Yields the work whose result it needs. A chain of those is far deeper than Python's stack."""


class Cycle:
    """All wires during one cycle.

    What is driven takes the given value, whatever the design makes of it. Without a cycle before,
    the other registers hold anything. So does any net that has no driver or is undefined.
    """

    def __init__(
        self, design: FlatModule, signals: Signals, drive: Drive, before: "Cycle | None" = None
    ) -> None:
        self._design, self._signals, self._before = design, signals, before
        self._bits, self._begun = {0: 0, 1: 1}, set[Cell]()
        for place, value in drive.items():
            nets = self._nets(place)
            if isinstance(value, int):
                value = constant(value, len(nets))
            bits = signals.of(value) if isinstance(value, Bits) else value
            for net, bit in zip(nets, bits, strict=False):
                self._bits.setdefault(net, bit)

    def then(self, drive: Drive) -> "Cycle":
        """The next cycle. One cycle may be followed by several others."""
        return Cycle(self._design, self._signals, drive, self)

    def __getitem__(self, place: str | Cell) -> Bits:
        return self._signals.term(self.signal(place))

    def signal(self, place: str | Cell) -> Signal:
        stack, result = [self._read(self._nets(place))], None
        while stack:
            try:
                stack.append(stack[-1].send(result))  # type: ignore[arg-type]
                result = None
            except StopIteration as end:
                stack.pop()
                result = end.value
        return result or ()

    def _nets(self, place: str | Cell) -> Nets:
        if isinstance(place, Cell):
            return place.output
        if place not in self._design.wires:
            raise VerificationError(f"there is no wire {place}")
        return self._design.wires[place]

    def _read(self, nets: Nets) -> _Work:
        bits = self._bits
        for net in nets:
            if net not in bits and net != UNDEFINED:
                if cell := self._design.drivers.get(net):
                    if cell in self._begun:
                        raise VerificationError(f"{self._design.name_of(cell)} depends on itself")
                    self._begun.add(cell)
                    output = yield self._output(cell)
                    for own, bit in zip(cell.output, output, strict=True):
                        bits.setdefault(own, bit)
                else:
                    (bits[net],) = self._anything("an undriven bit", 1)
        if UNDEFINED not in nets:
            return tuple(map(bits.__getitem__, nets))
        noise = self._anything("an undefined value", len(nets))
        return tuple(map(bits.get, nets, noise))

    def _output(self, cell: Cell) -> _Work:
        if cell.kind == "$dff" and self._before:
            return (yield self._before._read(cell.inputs["D"]))
        if cell.kind == "$dff":
            return self._anything(self._design.name_of(cell), len(cell.output))
        if cell.kind in ("$mux", "$pmux"):
            return (yield self._chosen(cell))
        operands = {}
        for port in ("A", "B", "RD_ADDR"):
            if port in cell.inputs:
                operands[port] = yield self._read(cell.inputs[port])
                if settled := cells.settled_by(cell, operands[port]):
                    return settled
        return cells.output_of(self._signals, cell, operands)

    def _chosen(self, cell: Cell) -> _Work:
        """Yosys makes a multiplexer of several legs only where no two can be chosen at once."""
        signals, width = self._signals, len(cell.output)
        legs, default = [], cell.inputs["A"]
        for place, net in enumerate(cell.inputs["S"]):
            test, leg = (yield self._read((net,))), cell.inputs["B"][place * width :][:width]
            if value_of(test) == 1:
                default = leg
                break
            if value_of(test) is None:
                legs.append((test, (yield self._read(leg))))
        result = yield self._read(default)
        for test, value in reversed(legs):
            result = signals.of(signals.make("select", *map(signals.term, (test, value, result))))
        return result

    def _anything(self, name: str, width: int) -> Signal:
        return self._signals.of(self._signals.unknown(name, width))
