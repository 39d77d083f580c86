"""A datapath as the model arranges it in hardware, and that arrangement's figures."""

import math
from functools import lru_cache
from typing import NamedTuple

from autoise import _native
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS, WORD_MASK
from autoise.model.instruction import Datapath
from autoise.model.record import Record

# In gate equivalents: a bit's flip-flop, the multiplexer that holds it, and a further leg of that.
FLIP_FLOP = 4
HOLDING = OPERATIONS["select"].area / 32
LEG = HOLDING / 2


class Factor(NamedTuple):
    """The low `bits` of a word, extended with zeros or with their sign."""

    operand: Operand
    bits: int
    signed: bool


class Summand(NamedTuple):
    """One term of a sum: a factor or the product of two, shifted left."""

    factors: tuple[Factor, ...]
    shift: int
    negative: bool


class NetlistNode(Record):
    """One block of logic, with its modelled area and the pipeline stage in which it ends."""

    op: str
    """An operation, a `sum` of terms, a `product` with its addends on the shared multiplier, or the
    `word` of either that its arguments name."""
    args: tuple[Operand, ...]
    terms: tuple[Summand, ...]
    bits: int
    area: float
    delay: float
    first_stage: int
    """In which it reads its operands."""
    stage: int
    cuts: tuple[int, ...]
    """Of a sum that spans stages: the levels of its tree before each rank of registers."""
    cut_bits: int = 0
    """How many flip-flops those ranks have."""
    tail: float = 0
    """The delay after the last of them."""
    live: int = WORD_MASK
    """The bits of its value that can be 1 and are needed."""
    signed_bits: int = 32
    """Its value is the sign extension of this many low bits."""

    @property
    def operands(self) -> list[Operand]:
        return [*self.args, *(factor.operand for term in self.terms for factor in term.factors)]


class Netlist(Record):
    """A datapath as blocks of logic, each of which reads only earlier ones."""

    nodes: tuple[NetlistNode, ...]
    outputs: tuple[Operand, ...]
    delay: float
    register_area: float
    multiplier_words: int


@lru_cache(maxsize=256)
def netlist(
    datapath: Datapath, latency: int = 1, clock: float = math.inf, shares_multiplier: bool = False
) -> Netlist:
    """With its nodes spread over `latency` stages as evenly as they allow."""
    return Netlist.model_validate(_native.netlist(datapath, latency, clock, shares_multiplier))


def multiplier_netlist(words: int, clock: float) -> tuple[Netlist, int]:
    """With its latency. Its inputs are two factors, a carry, and then the words of an addend."""
    logic, latency = _native.multiplier(words, clock)
    return Netlist.model_validate(logic), latency


def modelled_delay(datapath: Datapath) -> float:
    """The longest path without registers, in delays of a 32-bit adder."""
    return netlist(datapath).delay
