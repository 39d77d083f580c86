"""What one issue of an instruction means: whole iterations, and their accesses, one by one."""

from collections.abc import Mapping, MutableMapping, Sequence
from typing import NamedTuple

from autoise import _native
from autoise.model.instruction import Instruction
from autoise.model.memory import Access


class MadeAccess(NamedTuple):
    """An access that happened."""

    iteration: int
    number: int
    """Among the instruction's accesses."""
    access: Access
    address: int

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + self.access.size)


class IssueOutcome(NamedTuple):
    """What one issue did."""

    results: list[int]
    state: dict[int, int]
    """Every state register that was given or written, by its number."""
    iterations: int
    cycles: int
    """If the memory never waits."""
    transfers: list[MadeAccess]


def issue(
    instruction: Instruction,
    operands: Sequence[int],
    state: Mapping[int, int],
    memory: MutableMapping[int, int],
    immediate: int = 0,
    word_bits: int = 32,
) -> IssueOutcome:
    """`memory` has a byte at each address, little-endian, and is changed in place."""
    path, loop, count = instruction.datapath, instruction.repetition, instruction.ports.outputs
    held, transfers = dict(state), list[MadeAccess]()

    def outputs_from(inputs: list[int]) -> list[int]:
        (steps,) = _native.evaluate(path, [inputs], immediate)
        return path.written(steps, word_bits)

    for iteration in range(loop.iterations if loop else 1):
        inputs = [*operands, *(held[register.number] for register in instruction.state_reads)]
        inputs += [0] * instruction.loads
        outputs = outputs_from(inputs)
        for number, (access, address, condition, data) in enumerate(instruction.access_ports):
            if not outputs[condition]:
                continue
            transfers.append(MadeAccess(iteration, number, access, outputs[address]))
            places = transfers[-1].addresses
            if access.stores:
                memory.update(zip(places, outputs[data].to_bytes(8, "little"), strict=False))
            else:
                inputs[data] = int.from_bytes([memory[at] for at in places], "little")
                outputs = outputs_from(inputs)
        for register, value in zip(instruction.state_writes, outputs[count:], strict=False):
            held[register.number] = value & register.mask
        if loop and not outputs[0]:
            break
    cycles = instruction.depth + iteration * (loop.interval if loop else 0)
    return IssueOutcome(outputs[:count], held, iteration + 1, cycles, transfers)


def is_defined(instruction: Instruction, outcome: IssueOutcome) -> bool:
    """Whether every access was aligned, and those that are called disjoint were so."""
    if any(transfer.address % transfer.access.size for transfer in outcome.transfers):
        return False
    loop = instruction.repetition
    if not loop or not loop.disjoint:
        return True
    latest: dict[tuple[int, int], int] = {}
    """By an access and a byte, the last iteration in which it touched that."""
    for iteration in range(outcome.iterations):
        own = [
            (t.number, at)
            for t in outcome.transfers
            if t.iteration == iteration
            for at in t.addresses
        ]
        for number, at in own:
            rivals = (latest.get((a, at)) for a, b in loop.disjoint if b == number)
            if any(then is not None and iteration - then <= loop.reach for then in rivals):
                return False
        latest |= dict.fromkeys(own, iteration)
    return True
