"""A datapath as the model arranges it in hardware, and that arrangement's figures."""

import math
from functools import lru_cache
from typing import NamedTuple

from autoise import _native
from autoise.hardware.primitives import Operand
from autoise.ir.operations import OPERATIONS, WORD_MASK
from autoise.model.datapath import Datapath
from autoise.model.record import Record

# In gate equivalents: a bit's flip-flop, the multiplexer that holds it, and a further leg of that.
FLIP_FLOP = 4
HOLDING = OPERATIONS["select"].area / 32
LEG = HOLDING / 2


class SharedMultiplier(NamedTuple):
    """The shape of the multiplier that a set shares, which gives `a * b + addend + carry`."""

    word_bits: int
    words: int
    """Of its addend and its result."""

    @property
    def factor_bits(self) -> int:
        """With a sign, so that it takes signed and unsigned words alike."""
        return self.word_bits + 1

    @property
    def result_bits(self) -> int:
        return self.word_bits * self.words

    @property
    def addend_start(self) -> int:
        """In its operands, which are `{addend, carry, b, a}`."""
        return 2 * self.factor_bits + self.word_bits

    @property
    def operand_bits(self) -> int:
        return self.words and self.addend_start + self.result_bits


MULTIPLIERS = (*(SharedMultiplier(32, words) for words in range(5)), SharedMultiplier(64, 2))
"""By size, as in `native/src/datapath/multiplier.rs`. Each can do the work of those before it."""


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
    word_bits: int
    """The same, but for a sum of several words."""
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
    def family(self) -> str:
        """Its `op`, without an operation's width."""
        return OPERATIONS[self.op].family if self.op in OPERATIONS else self.op

    @property
    def operands(self) -> list[Operand]:
        return [*self.args, *(factor.operand for term in self.terms for factor in term.factors)]


class Netlist(Record):
    """A datapath as blocks of logic, each of which reads only earlier ones."""

    nodes: tuple[NetlistNode, ...]
    outputs: tuple[Operand, ...]
    delay: float
    register_area: float
    multiplier_size: int
    result_bits: tuple[int, ...]
    """For each output, 32 if the rest is zeros or copies of its sign, and otherwise 64."""

    @property
    def multiplier(self) -> SharedMultiplier:
        return MULTIPLIERS[self.multiplier_size]

    def legs(self, results: int) -> int:
        """The 32-bit multiplexer legs that its first outputs need."""
        return sum(self.result_bits[:results]) // 32


@lru_cache(maxsize=256)
def netlist(
    datapath: Datapath, latency: int = 1, clock: float = math.inf, shares_multiplier: bool = False
) -> Netlist:
    """With its nodes spread over `latency` stages as evenly as they allow."""
    return Netlist.model_validate(_native.netlist(datapath, latency, clock, shares_multiplier))


def multiplier_netlist(size: int, clock: float) -> tuple[Netlist, int]:
    """With its latency. Its inputs are two factors, a carry, and then the words of an addend."""
    logic, latency = _native.multiplier(size, clock)
    return Netlist.model_validate(logic), latency


def modelled_delay(datapath: Datapath) -> float:
    """The longest path without registers, in delays of a 32-bit adder."""
    return netlist(datapath).delay
