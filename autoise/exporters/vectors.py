"""Test vectors for a testbench, with the results that the built-in simulator gives."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from autoise import _native
from autoise.exporters.cases import MemoryWord, defined_case, operands
from autoise.exporters.unit import FunctionalUnit, WordSequence
from autoise.ir.operations import WORD_MASK, mask_of, signed
from autoise.model.datapath import Datapath
from autoise.model.instruction import ACCELERATOR_OUTPUTS, Accelerator
from autoise.targets.context import UnitRegister, state

_ROUNDS = 48
_ACCELERATOR_ROUNDS = 12
_SEQUENCED_EVERY = 3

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
    """Without those in which the memory waits."""
    memory: tuple[MemoryWord, ...] | None = None
    """All that it touches, if it is a word that accesses memory."""


class BusVector(NamedTuple):
    """One read or write of an accelerator, and how long it must take."""

    is_write: bool
    word: int
    data: int
    cycles: int


def bus_vectors(accelerator: Accelerator) -> Iterator[BusVector]:
    source, datapath = random.Random(0), accelerator.datapath
    for number in range(_ACCELERATOR_ROUNDS):
        inputs = [operands(1, source, number % 3 / 2, bits)[0] for bits in datapath.input_widths]
        results, written = _results(datapath, inputs, 0, 64), accelerator.input_words
        for word, (port, low, _) in enumerate(written):
            cycles = 1 + accelerator.latency * (word + 1 == len(written))
            yield BusVector(True, word, inputs[port] >> low & WORD_MASK, cycles)
        for word, (port, low, _) in enumerate(accelerator.output_words, ACCELERATOR_OUTPUTS // 4):
            yield BusVector(False, word, results[port] >> low & WORD_MASK, 1)


def word_vectors(unit: FunctionalUnit) -> list[WordVector]:
    """Every instruction once in each round. The results hold in this order, from reset."""
    source, held = random.Random(0), defaultdict[UnitRegister, int](int)
    can_switch = _can_switch(unit)
    vectors: list[WordVector] = []
    for number in range(_ROUNDS):
        # Staging registers have no reset, and the first round gives each a value.
        interrupted = source.choice(unit.sequences) if can_switch and number % 4 == 1 else None
        for sequence in source.sample(unit.sequences, len(unit.sequences)):
            if sequence.instruction.is_sequenced and number % _SEQUENCED_EVERY:
                continue
            gap = source.randrange(len(sequence.words)) if sequence is interrupted else None
            for place, vector in enumerate(_execute(unit, sequence, held, source, number % 3 / 2)):
                vectors.append(vector)
                if place == gap:
                    vectors += _interrupt(unit, held, source)
    return vectors


def _can_switch(unit: FunctionalUnit) -> bool:
    """Both wrappers take the same words."""
    return bool(unit.context) and (unit.context_fits_cfu or not unit.has_cfu)


def _interrupt(unit: FunctionalUnit, held: _Context, source: random.Random) -> Iterator[WordVector]:
    """A handler that executes one instruction on its own context, which has stray high bits."""
    sequence = source.choice(unit.sequences)
    own = {register: source.getrandbits(unit.xlen) for register, *_ in unit.context}
    kept = {register: value % 2**register.bits for register, value in own.items()}
    yield from _switch(unit, held, own)
    yield from _execute(unit, sequence, kept, source, share_of_corners=0)
    yield from _switch(unit, kept, held)


def _switch(unit: FunctionalUnit, old: _Context, new: _Context) -> Iterator[WordVector]:
    for register, save, restore in unit.context:
        yield WordVector(save.mnemonic, save.bits(), rd=_saved(unit, register, old))
        yield WordVector(restore.mnemonic, restore.bits(), rs1=new[register])


def _saved(unit: FunctionalUnit, register: UnitRegister, held: _Context) -> int:
    return signed(held[register], register.width) & mask_of(unit.xlen)


def _results(datapath: Datapath, inputs: list[int], immediate: int, word_bits: int) -> list[int]:
    (steps,) = _native.evaluate(datapath, [inputs], immediate)
    return datapath.written(steps, word_bits)


def _execute(
    unit: FunctionalUnit,
    sequence: WordSequence,
    held: _Context,
    source: random.Random,
    share_of_corners: float,
) -> Iterator[WordVector]:
    """After each word, `held` is what the unit's registers then hold."""
    instruction = sequence.instruction
    if instruction.is_sequenced:
        yield from _execute_sequenced(unit, sequence, held, source)
        return
    inputs = operands(instruction.ports.inputs, source, share_of_corners, unit.xlen)
    immediate = source.getrandbits(instruction.datapath.immediate_bits)
    kept = [held[state(register)] for register in instruction.state_reads]
    results = _results(instruction.datapath, inputs + kept, immediate, unit.xlen)
    yield from _words(sequence, held, inputs, immediate, results, instruction.latency)


def _execute_sequenced(
    unit: FunctionalUnit, sequence: WordSequence, held: _Context, source: random.Random
) -> Iterator[WordVector]:
    """Sets its state first, so that its addresses are aligned, and reads that back afterwards."""
    instruction = sequence.instruction
    moves = {register: words for register, *words in unit.context if _can_switch(unit)}
    fixed = {} if moves else {kept.number: held[state(kept)] for kept in instruction.state_reads}
    if not (case := defined_case(instruction, source, fixed, unit.xlen)):
        return
    for kept in instruction.state_reads if moves else ():
        (_, restore), held[state(kept)] = moves[state(kept)], case.state[kept.number]
        yield WordVector(restore.mnemonic, restore.bits(), rs1=case.state[kept.number])
    outcome = case.outcome
    results = outcome.results + [outcome.state[kept.number] for kept in instruction.state_writes]
    vectors = _words(sequence, held, case.operands, case.immediate, results, outcome.cycles)
    for word, vector in zip(sequence.words, vectors, strict=True):
        accesses = word.computes and instruction.accesses
        yield vector._replace(memory=case.memory) if accesses else vector
    for kept in instruction.state_writes if moves else ():
        save, _ = moves[state(kept)]
        yield WordVector(save.mnemonic, save.bits(), rd=_saved(unit, state(kept), held))


def _words(
    sequence: WordSequence,
    held: _Context,
    inputs: list[int],
    immediate: int,
    results: list[int],
    cycles: int,
) -> Iterator[WordVector]:
    for word in sequence.words:
        rs1, rs2, *_ = *(inputs[index] for index in word.inputs), 0, 0
        field = immediate if word.immediate_bits else 0
        values = results if word.computes else [rs1, rs2, field]
        for location, value in zip(word.writes, values, strict=False):
            if isinstance(location, UnitRegister):
                held[location] = value % 2**location.bits
        rd = 0 if word.output is None else results[word.output]
        yield WordVector(
            word.mnemonic, word.bits(field), rs1, rs2, rd, cycles if word.computes else 1
        )
