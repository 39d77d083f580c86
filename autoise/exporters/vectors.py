"""Machine words for a testbench, with the results that the built-in simulator gives."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise import _native
from autoise.exporters.words import Run, Saved
from autoise.model.instruction import ACCELERATOR_OUTPUTS, Accelerator
from autoise.targets.context import Register, state

_ROUNDS = 48
_ACCELERATOR_ROUNDS = 12
_CORNERS = (0, 1, 2, 31, 32, 0xFF, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1)


class Vector(NamedTuple):
    mnemonic: str
    bits: int
    rs1: int
    rs2: int
    rd: int
    """Zero if the word writes no register."""
    cycles: int


class Transfer(NamedTuple):
    is_write: bool
    word: int
    data: int
    cycles: int


def transfers(accelerator: Accelerator) -> Iterator[Transfer]:
    source, datapath = random.Random(0), accelerator.datapath
    for number in range(_ACCELERATOR_ROUNDS):
        inputs = _operands(datapath.inputs, source, share_of_corners=number % 3 / 2)
        for word, data in enumerate(inputs):
            yield Transfer(True, word, data, 1 + accelerator.latency * (word + 1 == len(inputs)))
        (steps,) = _native.evaluate(datapath, [inputs], 0)
        for word, step in enumerate(datapath.outputs, ACCELERATOR_OUTPUTS // 4):
            yield Transfer(False, word, steps[step], 1)


def vectors(runs: Sequence[Run], context: Sequence[Saved]) -> list[Vector]:
    """Every instruction once in each round. The results hold in this order, from reset."""
    source, held = random.Random(0), defaultdict[Register, int](int)
    made: list[Vector] = []
    for number in range(_ROUNDS):
        # Staging registers have no reset, and the first round gives each a value.
        interrupted = source.choice(runs) if context and number % 4 == 1 else None
        for run in source.sample(runs, len(runs)):
            gap = source.randrange(len(run.words)) if run is interrupted else None
            for place, vector in enumerate(_execute(run, held, source, number % 3 / 2)):
                made.append(vector)
                if place == gap:
                    made += _interruption(source.choice(runs), context, held, source)
    return made


def _interruption(
    run: Run, context: Sequence[Saved], held: dict[Register, int], source: random.Random
) -> Iterator[Vector]:
    """A handler that executes `run` on a context of its own, whose words have stray high bits."""
    own = {saved.register: source.getrandbits(32) for saved in context}
    kept = {register: _cut(value, register) for register, value in own.items()}
    yield from _switch(context, held, own)
    yield from _execute(run, kept, source, share_of_corners=0)
    yield from _switch(context, kept, held)


def _switch(
    context: Sequence[Saved], old: dict[Register, int], new: dict[Register, int]
) -> Iterator[Vector]:
    for register, save, restore in context:
        yield Vector(save.mnemonic, save.match, rs1=0, rs2=0, rd=old[register], cycles=1)
        yield Vector(restore.mnemonic, restore.match, rs1=new[register], rs2=0, rd=0, cycles=1)


def _cut(value: int, register: Register) -> int:
    return value % (1 << register.bits)


def _operands(count: int, source: random.Random, share_of_corners: float) -> list[int]:
    return [
        source.choice(_CORNERS) if source.random() < share_of_corners else source.getrandbits(32)
        for _ in range(count)
    ]


def _execute(
    run: Run, held: dict[Register, int], source: random.Random, share_of_corners: float
) -> Iterator[Vector]:
    """After each word, `held` is what the unit's registers then hold."""
    instruction, datapath = run.instruction, run.instruction.datapath
    inputs = _operands(instruction.ports.inputs, source, share_of_corners)
    immediate = source.getrandbits(datapath.immediate_bits)
    kept = [held[state(register)] for register in instruction.state_reads]
    (steps,) = _native.evaluate(datapath, [inputs + kept], immediate)
    results = [steps[output] for output in datapath.outputs]
    for each in run.words:
        word = each.word
        rs1, rs2, *_ = *(inputs[index] for index in word.inputs), 0, 0
        field = immediate if word.immediate_bits else 0
        values = results if word.computes else [rs1, rs2, field]
        for place, value in zip(each.writes, values, strict=False):
            if isinstance(place, Register):
                held[place] = _cut(value, place)
        yield Vector(
            mnemonic=each.mnemonic,
            bits=each.match | field >> 3 << 25 | (field & 7) << 12,
            rs1=rs1,
            rs2=rs2,
            rd=0 if word.output is None else results[word.output],
            cycles=instruction.latency if word.computes else 1,
        )
