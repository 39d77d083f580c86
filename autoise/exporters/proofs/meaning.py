"""What an instruction means, as terms. It comes from the operation table, and from no netlist."""

from collections.abc import Sequence
from typing import NamedTuple

from autoise.exporters.proofs.unit import Context, UnitBench
from autoise.model.instruction import Instruction
from autoise.proof.datapaths import outputs_of
from autoise.proof.primitives import Bits
from autoise.targets.encoding import state_name


class MeantAccess(NamedTuple):
    """One access. Its address, and any value to store, are as wide as a general register."""

    happens: Bits
    address: Bits
    stored: Bits | None


class Meaning(NamedTuple):
    """All that an instruction does; or, if it is a loop, one iteration."""

    results: list[Bits]
    state: Context
    """Every state register afterwards."""
    transfers: list[MeantAccess]


def meaning_of(
    bench: UnitBench,
    instruction: Instruction,
    operands: Sequence[Bits],
    immediate: Bits | None,
    state: Context,
    answers: Sequence[Bits] = (),
) -> Meaning:
    """For each access, `answers` has what the memory gives, in its low bytes, if that is a load."""
    make, count = bench.make, instruction.ports.outputs
    inputs: list[Bits | int] = [*operands, *(state[state_name(r)] for r in instruction.state_reads)]
    inputs += [0] * instruction.loads

    def evaluated() -> list[Bits]:
        return outputs_of(make, instruction.datapath, inputs, immediate or 0)

    outputs, transfers = evaluated(), []
    for (access, address, test, data), answer in zip(
        instruction.access_ports, answers, strict=True
    ):
        happens = make("ne", outputs[test], 0)
        stored = bench.as_register(outputs[data]) if access.stores else None
        transfers.append(MeantAccess(happens, bench.as_register(outputs[address]), stored))
        if not access.stores:
            inputs[data] = make("select", happens, make.resized(answer, 8 * access.size), 0)
            outputs = evaluated()
    written = {
        state_name(register): make.resized(bench.as_register(value), register.bits)
        for register, value in zip(instruction.state_writes, outputs[count:], strict=False)
    }
    return Meaning([*map(bench.as_register, outputs[:count])], {**state, **written}, transfers)
