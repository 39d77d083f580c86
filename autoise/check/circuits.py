"""Tests an instruction's circuit against its datapath, by running it cycle by cycle."""

import random

from autoise import _native
from autoise.check import host
from autoise.errors import VerificationError
from autoise.model.instruction import Instruction


def check_circuit(instruction: Instruction, place: str) -> None:
    """Its registers have no reset, so they start with noise."""
    if not (circuit := instruction.circuit):
        return
    datapath, logic, noise = instruction.datapath, circuit.logic, random.Random(0)
    cases = (host.wide_cases if datapath.width == 64 else host.cases)(datapath.inputs)
    count = len(datapath.outputs)
    held = [[noise.getrandbits(64) & mask for mask in circuit.registers] for _ in cases]
    for cycle in range(instruction.latency):
        inputs = [(*case, cycle, *own) for case, own in zip(cases, held, strict=True)]
        values = _native.evaluate(logic, inputs, 0)
        following = list(zip(logic.outputs[count:], circuit.registers, strict=True))
        held = [[steps[at] & mask for at, mask in following] for steps in values]
    for case, steps, flat in zip(cases, values, _native.evaluate(datapath, cases, 0), strict=True):
        for ours, wanted in zip(logic.outputs, datapath.outputs, strict=False):
            if steps[ours] != flat[wanted]:
                raise VerificationError(
                    f"{place}: the circuit of '{instruction.name}' differs from its datapath: for "
                    f"{', '.join(map(hex, case))} it gives {steps[ours]:#x}, not "
                    f"{flat[wanted]:#x}; this is a fault in autoise"
                )
