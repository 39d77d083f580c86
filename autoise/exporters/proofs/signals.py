"""The values of wires, bit by bit, so that slicing and joining them again leaves no trace."""

import itertools

from autoise.proof.primitives import Bits
from autoise.proof.terms import TermBuilder

Signal = tuple[int, ...]
"""From the lowest bit. 0 and 1 are constants, and any other number names one bit of one term."""

_STRIDE = 1 << 16


def constant(value: int, width: int) -> Signal:
    return tuple(value >> place & 1 for place in range(width))


def value_of(signal: Signal) -> int | None:
    """If it is a constant."""
    if max(signal, default=0) > 1:
        return None
    return sum(bit << place for place, bit in enumerate(signal))


class Signals:
    """Turns the terms of one builder into signals, and back."""

    def __init__(self) -> None:
        self.make = TermBuilder()
        self._owners: dict[int, Bits] = {}
        self._terms: dict[Signal, Bits] = {}
        self._fresh = itertools.count()

    def unknown(self, name: str, width: int) -> Bits:
        """A new one at each call."""
        return self.make.unknown(f"{name}#{next(self._fresh)}", width)

    def of(self, term: Bits) -> Signal:
        if term.value is not None:
            return constant(term.value, term.width)
        self._owners[term.number + 1] = term
        first = (term.number + 1) * _STRIDE
        return tuple(range(first, first + term.width))

    def term(self, signal: Signal) -> Bits:
        if signal not in self._terms:
            self._terms[signal] = self._assembled(signal)
        return self._terms[signal]

    def _assembled(self, signal: Signal) -> Bits:
        make, top = self.make, signal[-1]
        if (value := value_of(signal)) is not None:
            return make.constant(len(signal), value)
        kept = max((place + 1 for place, bit in enumerate(signal) if bit != top), default=0)
        if (kept := kept + bool(top)) < len(signal):
            return make.resized(self.term(signal[:kept]), len(signal), is_signed=bool(top))
        runs = [
            tuple(bit for _, bit in run)
            for _, run in itertools.groupby(
                enumerate(signal), lambda pair: pair[1] > 1 and pair[1] - pair[0]
            )
        ]
        if len(runs) > 1:
            return make.joined([self.term(run) for run in runs])
        owner, low = divmod(signal[0], _STRIDE)
        return make.part(self._owners[owner], low, len(signal))
