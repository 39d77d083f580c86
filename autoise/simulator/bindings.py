"""How the simulator hosts an instruction, by its binding: in the decoder, or on the bus."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autoise.model.bindings import bus_addresses, in_registers, on_the_bus
from autoise.model.core import Core
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import ACCELERATOR_ADDRESSES, Instruction
from autoise.targets.context import accesses
from autoise.targets.encoding import encode
from autoise.targets.space import space_of
from autoise.targets.target import target_of

if TYPE_CHECKING:
    from autoise.simulator.builtin import Setup, Tally

# Where an accelerator was dropped. It has no input, so a write to it faults.
_VACANT = Instruction(
    name="vacant",
    latency=1,
    area=0,
    datapath=Datapath(inputs=0, steps=(Step("const", (0,)),), outputs=(0,)),
)


def attached(instructions: Sequence[Instruction], core: Core) -> dict[str, Any]:
    """The fields of a `Setup`. The words that save and restore the unit are among them."""
    issued, space = in_registers(instructions), space_of(core)
    encoded = [*zip(issued, encode(issued, space), strict=True)]
    encoded += [(copy, (word,)) for _, word, copy in accesses(issued, space)]
    extensions = [(member, [word.function for word in words]) for member, words in encoded]
    return {"extensions": extensions, "accelerators": _by_address(instructions)}


def _by_address(instructions: Sequence[Instruction]) -> list[Instruction]:
    mapped = dict(zip(bus_addresses(instructions).values(), on_the_bus(instructions), strict=True))
    first, step = ACCELERATOR_ADDRESSES.start, ACCELERATOR_ADDRESSES.step
    return [mapped.get(at, _VACANT) for at in range(first, max(mapped, default=0) + 1, step)]


def executions(setup: "Setup", tallies: Sequence["Tally"]) -> Counter[str]:
    """Of each instruction, by its name."""
    issued, waited = Counter[int](), Counter[int]()
    for tally in tallies:
        if tally.category == "custom":
            issued[target_of(setup.core).function_number(tally.word)] += tally.executions
        elif tally.category == "accelerator":
            waited[tally.word] += tally.cycles
    mapped = ((n, on) for n, on in enumerate(setup.accelerators) if waited[n])
    uses = Counter({on.name: waited[n] // on.latency for n, on in mapped})
    for instruction, (first, *_) in setup.extensions:
        immediates = range(2**instruction.datapath.immediate_bits)
        uses[instruction.name] += sum(issued[first + value] for value in immediates)
    return uses
