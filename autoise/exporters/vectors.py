"""Test vectors for a testbench, with the results that the built-in simulator gives."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from autoise import _native
from autoise.exporters.unit import FunctionalUnit, WordSequence
from autoise.model.instruction import ACCELERATOR_OUTPUTS, Accelerator, Datapath
from autoise.targets.context import UnitRegister, state

_ROUNDS = 48
_ACCELERATOR_ROUNDS = 12
_CORNERS = (0, 1, 2, 31, 32, 0xFF, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1)

_Context = dict[UnitRegister, int]


class WordVector(NamedTuple):
    """One machine word with its operands, and what the unit must answer."""

    mnemonic: str
    bits: int
    rs1: int = 0
    rs2: int = 0
    rd: int = 0
    """Zero if the word writes no register."""
    cycles: int = 1


class BusVector(NamedTuple):
    """One read or write of an accelerator, and how long it must take."""

    is_write: bool
    word: int
    data: int
    cycles: int


def bus_vectors(accelerator: Accelerator) -> Iterator[BusVector]:
    source, datapath = random.Random(0), accelerator.datapath
    for number in range(_ACCELERATOR_ROUNDS):
        inputs = _operands(datapath.inputs, source, share_of_corners=number % 3 / 2)
        for word, data in enumerate(inputs):
            yield BusVector(True, word, data, 1 + accelerator.latency * (word + 1 == len(inputs)))
        for word, data in enumerate(_results(datapath, inputs), ACCELERATOR_OUTPUTS // 4):
            yield BusVector(False, word, data, 1)


def word_vectors(unit: FunctionalUnit) -> list[WordVector]:
    """Every instruction once in each round. The results hold in this order, from reset."""
    source, held = random.Random(0), defaultdict[UnitRegister, int](int)
    # Both wrappers take the same words.
    can_switch = unit.context and (unit.context_fits_cfu or not unit.fits_cfu)
    vectors: list[WordVector] = []
    for number in range(_ROUNDS):
        # Staging registers have no reset, and the first round gives each a value.
        interrupted = source.choice(unit.sequences) if can_switch and number % 4 == 1 else None
        for sequence in source.sample(unit.sequences, len(unit.sequences)):
            gap = source.randrange(len(sequence.words)) if sequence is interrupted else None
            for place, vector in enumerate(_execute(sequence, held, source, number % 3 / 2)):
                vectors.append(vector)
                if place == gap:
                    vectors += _interrupt(unit, held, source)
    return vectors


def _interrupt(unit: FunctionalUnit, held: _Context, source: random.Random) -> Iterator[WordVector]:
    """A handler that executes one instruction on its own context, which has stray high bits."""
    sequence = source.choice(unit.sequences)
    own = {register: source.getrandbits(32) for register, *_ in unit.context}
    kept = {register: value % 2**register.bits for register, value in own.items()}
    yield from _switch(unit, held, own)
    yield from _execute(sequence, kept, source, share_of_corners=0)
    yield from _switch(unit, kept, held)


def _switch(unit: FunctionalUnit, old: _Context, new: _Context) -> Iterator[WordVector]:
    for register, save, restore in unit.context:
        yield WordVector(save.mnemonic, save.bits(), rd=old[register])
        yield WordVector(restore.mnemonic, restore.bits(), rs1=new[register])


def _operands(count: int, source: random.Random, share_of_corners: float) -> list[int]:
    return [
        source.choice(_CORNERS) if source.random() < share_of_corners else source.getrandbits(32)
        for _ in range(count)
    ]


def _results(datapath: Datapath, inputs: list[int], immediate: int = 0) -> list[int]:
    (steps,) = _native.evaluate(datapath, [inputs], immediate)
    return [steps[output] for output in datapath.outputs]


def _execute(
    sequence: WordSequence, held: _Context, source: random.Random, share_of_corners: float
) -> Iterator[WordVector]:
    """After each word, `held` is what the unit's registers then hold."""
    instruction = sequence.instruction
    inputs = _operands(instruction.ports.inputs, source, share_of_corners)
    immediate = source.getrandbits(instruction.datapath.immediate_bits)
    kept = [held[state(register)] for register in instruction.state_reads]
    results = _results(instruction.datapath, inputs + kept, immediate)
    for word in sequence.words:
        rs1, rs2, *_ = *(inputs[index] for index in word.inputs), 0, 0
        field = immediate if word.immediate_bits else 0
        values = results if word.computes else [rs1, rs2, field]
        for location, value in zip(word.writes, values, strict=False):
            if isinstance(location, UnitRegister):
                held[location] = value % 2**location.bits
        rd = 0 if word.output is None else results[word.output]
        cycles = instruction.latency if word.computes else 1
        yield WordVector(word.mnemonic, word.bits(field), rs1, rs2, rd, cycles)
