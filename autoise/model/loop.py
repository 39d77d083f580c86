"""Loops that an instruction may hold."""

from typing import NamedTuple

from autoise.model.datapath import Datapath


class RolledLoop(NamedTuple):
    """A loop over words, with a fixed number of iterations.

    Its operands are the first values of the carried words, and then its invariants.
    """

    body: Datapath
    """One iteration. Its inputs are the carried words, the invariants and the `known` words. Its
    outputs are the next carried words, and then the results if this iteration is the last."""
    carried: int
    known: tuple[tuple[int, ...], ...]
    """For each word that depends on no data, such as a counter, its value in each iteration."""
    trips: int
