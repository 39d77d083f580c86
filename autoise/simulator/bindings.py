"""How the simulator hosts an instruction, by its binding: in the decoder, or on the bus."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autoise.model.bindings import in_registers, on_the_bus
from autoise.model.core import Core
from autoise.model.instruction import Instruction
from autoise.targets.context import accesses
from autoise.targets.encoding import encode
from autoise.targets.target import target_of

if TYPE_CHECKING:
    from autoise.simulator.builtin import Setup, Tally


def attached(instructions: Sequence[Instruction], core: Core) -> dict[str, Any]:
    """The fields of a `Setup`. The words that save and restore the unit are among them."""
    issued = in_registers(instructions)
    encoded = [*zip(issued, encode(issued, core.reserved), strict=True)]
    encoded += [(copy, (word,)) for _, word, copy in accesses(issued, core.reserved)]
    extensions = [(member, [word.function for word in words]) for member, words in encoded]
    return {"extensions": extensions, "accelerators": on_the_bus(instructions)}


def executions(setup: "Setup", tallies: Sequence["Tally"]) -> Counter[str]:
    """Of each instruction, by its name."""
    issued, waited = Counter[int](), Counter[int]()
    for tally in tallies:
        if tally.category == "custom":
            issued[target_of(setup.core).function_number(tally.word)] += tally.executions
        elif tally.category == "accelerator":
            waited[tally.word] += tally.cycles
    uses = Counter({on.name: waited[n] // on.latency for n, on in enumerate(setup.accelerators)})
    for instruction, (first, *_) in setup.extensions:
        immediates = range(2**instruction.datapath.immediate_bits)
        uses[instruction.name] += sum(issued[first + value] for value in immediates)
    return uses
