"""The values of terms: for a batch of made-up inputs, or for the one that a solver has found."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoise.ir.operations import mask_of
from autoise.proof.primitives import VALUES, Bits, cone, value_of

Values = NDArray[Any]
"""One for each case. Those of over 64 bits are Python's own numbers."""

CASES = 256
"""In a batch."""

_EDGES = (1, 2, 5, 6, 7, 8, 15, 16, 31, 32, 63)
_CORNERS = np.array(
    [
        0,
        0,
        0,
        1,
        2,
        mask_of(64),
        mask_of(64),
        *((1 << n) - less for n in _EDGES for less in (0, 1)),
    ],
    np.uint64,
)


class Simulation:
    """One batch of cases. An unknown's values follow from its name and its arguments' values."""

    def __init__(self, batch: int = 0) -> None:
        self.values: dict[Bits, Values] = {}
        self._listed: dict[Bits, list[int]] = {}
        self._cases = _mixed(np.arange(batch * CASES, (batch + 1) * CASES, dtype=np.uint64) + 1)
        self._styles = np.arange(CASES) % 4

    def run(self, terms: Iterable[Bits]) -> None:
        """Each must come after its arguments."""
        for term in terms:
            self.values[term] = self._computed(term, [self.values[arg] for arg in term.args])

    def agree(self, first: Bits, second: Bits) -> bool:
        """In every case."""
        for root in (first, second):
            if root not in self._listed:
                terms = cone([root], lambda term: term not in self.values)
                self.run([term for term in terms if term not in self.values])
                self._listed[root] = self.values[root].tolist()
        return self._listed[first] == self._listed[second]

    def _computed(self, term: Bits, args: list[Values]) -> Values:
        kind = object if term.width > 64 else np.uint64
        match term.op:
            case "constant":
                return np.full(CASES, term.detail, kind)
            case "unknown":
                return self._made_up(term, args)
            case "lookup":
                index = np.minimum(args[0], len(term.detail)).astype(np.intp)
                return np.array([*term.detail, 0], kind)[index]
        if term.width > 64:
            args = [arg.astype(object) for arg in args]
        values: Values = VALUES[term.op](term.args[-1].width, *args) & mask_of(term.width)
        return values.astype(kind, copy=False)

    def _made_up(self, term: Bits, args: list[Values]) -> Values:
        noise = _mixed(self._cases + zlib.crc32(term.detail.encode(errors="replace")))
        for arg in args:
            noise = _mixed(noise ^ (arg % (mask_of(64) - 58)).astype(np.uint64))
        word = self._word(noise)
        for low in range(64, term.width, 64):
            noise = _mixed(noise)
            word = word.astype(object) | self._word(noise).astype(object) << low
        return word & mask_of(term.width)

    def _word(self, noise: Values) -> Values:
        """A case draws on two corners, on all of them, on numbers of any size, or on noise."""
        styles = [
            _CORNERS[(self._cases >> (noise >> 40 & 8)) % len(_CORNERS)],
            _CORNERS[noise % len(_CORNERS)],
            noise >> (_mixed(noise) & 63),
            noise,
        ]
        return np.choose(self._styles, styles)


class Assignment:
    """One case: a value for each unknown at each of its arguments' values. Others are 0."""

    def __init__(self, chosen: Mapping[Bits, int]) -> None:
        self._chosen, self._values = chosen, dict[Bits, int]()
        self._unknowns: dict[tuple[object, ...], int] = {}
        self._run(chosen)

    def value(self, term: Bits) -> int:
        self._run([term])
        return self._values[term]

    def _run(self, roots: Iterable[Bits]) -> None:
        values = self._values
        for term in cone(roots, lambda term: term not in values):
            args = [values[arg] for arg in term.args]
            if term.op == "unknown":
                place = (term.detail, term.width, *args)
                values[term] = self._unknowns.setdefault(place, self._chosen.get(term, 0))
            elif term.op == "constant":
                values[term] = term.detail
            else:
                values[term] = value_of(term.op, term.width, term.detail, term.args, args)


def _mixed(words: Values) -> Values:
    """Each bit of the result depends on all of a word's."""
    for _ in range(2):
        words = (words ^ words >> 31) * 0x9E3779B97F4A7C15
    words ^= words >> 32
    return words
