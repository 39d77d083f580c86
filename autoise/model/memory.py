"""What an instruction does besides computing: its memory accesses, and its repetition."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from autoise.markup.text import count_of
from autoise.model.record import Record

Kind = Literal["memory", "loops"]
"""Of instruction, beyond those on registers. `--allow` names them."""

MAX_ACCESSES = 16
LOAD_LATENCY = 2
"""A word that is asked for in one cycle arrives during the next, and logic reads it after that."""
DEFAULT_LOOP_LATENCY = 64
"""The most cycles for which a loop keeps the core, unless `--max-latency` says otherwise."""


class Access(NamedTuple):
    """A load or a store, which happens only if its condition is not zero.

    Its address must be a multiple of its size. A load gives its bytes extended with zeros, or 0 if
    it does not happen.
    """

    stores: bool
    size: Literal[1, 2, 4, 8]


class AccessPorts(NamedTuple):
    """Where an access meets the datapath."""

    access: Access
    address: int
    """The number of an output, as is `condition`."""
    condition: int
    data: int
    """The number of the output that is stored, or of the input that is loaded."""


class Work(NamedTuple):
    """What an instruction did in a run. One that is no loop has an iteration for each use."""

    iterations: int
    loads: int = 0
    stores: int = 0


class Repetition(Record):
    """Makes the datapath one iteration of a loop, whose carried values are in state.

    One issue runs iterations until the first result is 0, or `iterations` have run. It gives the
    last one's result, so the program issues it again while that is not 0. Register operands are the
    same in all iterations.
    """

    interval: Annotated[int, Field(ge=1)]
    """The cycles from the start of one iteration to that of the next."""
    iterations: Annotated[int, Field(ge=1)]
    disjoint: tuple[tuple[int, int], ...] = ()
    """Pairs of accesses, by their numbers. The second may overtake the first of an earlier
    iteration, so the program must know that within `reach` iterations they then share no byte."""
    reach: Annotated[int, Field(ge=0)] = 0


def loads_and_stores(loads: int, stores: int) -> str:
    """In words, such as `2 loads and 1 store`."""
    counts = {"load": loads, "store": stores}
    return " and ".join(count_of(count, noun) for noun, count in counts.items() if count)
