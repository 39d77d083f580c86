"""Proves an instruction's circuit equal to its datapath, by running it cycle by cycle."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

from autoise import _native
from autoise.check import host
from autoise.check.claims import Claims
from autoise.model.datapath import Circuit, Datapath
from autoise.model.instruction import Instruction
from autoise.proof.datapaths import inputs_of, outputs_of
from autoise.proof.primitives import Bits
from autoise.proof.prover import PROVED, Evidence

Value = TypeVar("Value")

# Steps of logic, over all the cycles. More would take seconds to write down as terms.
_MAX_STEPS = 60_000


def check_circuit(instruction: Instruction, place: str) -> Evidence:
    """Its registers have no reset, so they start with any values."""
    if not (circuit := instruction.circuit):
        return PROVED
    datapath, cycles = instruction.datapath, circuit.head_start + instruction.latency
    claims = Claims(place, f"the circuit of '{instruction.name}' differs from its datapath")
    if cycles * len(circuit.logic.steps) > _MAX_STEPS:
        return _tested(claims, datapath, circuit, cycles)
    make = claims.make
    inputs = inputs_of(make, datapath)
    immediate = make.unknown("imm", datapath.immediate_bits) if datapath.immediate_bits else 0
    expected = outputs_of(make, datapath, inputs, immediate)

    def clocked(operands: Sequence[Bits], cycle: int, held: Sequence[Bits]) -> list[Bits]:
        pairs = zip(held, circuit.registers, strict=True)
        kept = [make("and", value, mask) for value, mask in pairs]
        return outputs_of(make, circuit.logic, [*operands, cycle, *kept], immediate)

    widths = circuit.logic.input_widths
    stale = [make.unknown(f"x{at} before", own.width) for at, own in enumerate(inputs)]
    held = [make.unknown(f"r{at}", width) for at, width in enumerate(widths[len(inputs) + 1 :])]
    actual = _results(circuit, cycles, clocked, inputs, stale, held)
    for number, (theirs, ours) in enumerate(zip(expected, actual, strict=False)):
        width = max(theirs.width, ours.width)
        theirs, ours = (make.resized(side, width, is_signed=True) for side in (theirs, ours))
        claims.add(theirs, ours, f"result {number}")
    return claims.decide()[0]


def _results(
    circuit: Circuit,
    cycles: int,
    clocked: Callable[[Sequence[Value], int, Sequence[Value]], list[Value]],
    inputs: Sequence[Value],
    stale: Sequence[Value],
    held: Sequence[Value],
) -> list[Value]:
    """Its outputs in the last cycle. During a head start, the last inputs are still to come."""
    for cycle in range(cycles):
        written = len(inputs) - max(0, circuit.head_start - cycle)
        outputs = clocked([*inputs[:written], *stale[written:]], cycle, held)
        held = outputs[len(outputs) - len(held) :]
    return outputs


def _tested(claims: Claims, datapath: Datapath, circuit: Circuit, cycles: int) -> Evidence:
    """In native code. A value here has a word for each case."""
    cases = (host.wide_cases if datapath.width == 64 else host.cases)(datapath.inputs)
    noise = random.Random(0)

    def outputs(logic: Datapath, columns: Sequence[Sequence[int]]) -> list[Sequence[int]]:
        steps = _native.evaluate(logic, list(zip(*columns, strict=True)), 0)
        return [[own[at] for own in steps] for at in logic.outputs]

    def clocked(
        operands: Sequence[Sequence[int]], cycle: int, held: Sequence[Sequence[int]]
    ) -> list[Sequence[int]]:
        kept = ([v & mask for v in own] for own, mask in zip(held, circuit.registers, strict=True))
        return outputs(circuit.logic, [*operands, [cycle] * len(cases), *kept])

    inputs: list[Sequence[int]] = list(zip(*cases, strict=True))
    held: list[Sequence[int]] = [[noise.getrandbits(64) for _ in cases] for _ in circuit.registers]
    actual = _results(circuit, cycles, clocked, inputs, [own[::-1] for own in inputs], held)
    for number, sides in enumerate(zip(outputs(datapath, inputs), actual, strict=False)):
        for case, theirs, ours in zip(cases, *sides, strict=True):
            if theirs != ours:
                shown = ", ".join(f"x{at} = {word:#x}" for at, word in enumerate(case))
                raise claims.fault(f"result {number} is {ours:#x}, not {theirs:#x}, for {shown}")
    return Evidence(len(cases))
