"""The functions of the exported header, through which a program calls new instructions itself."""

from collections.abc import Sequence

from autoise import ir
from autoise.designs.design import RETURNED, Design, Part, Place
from autoise.model.instruction import Instruction
from autoise.targets.context import accesses

_RESULT = Place(RETURNED, ir.I32)


def intrinsic(instruction: Instruction) -> Design:
    """It is pinned, as it is in the header, so that the cycles are those that the header gives."""
    (inputs, outputs), has_immediate = instruction.ports, bool(instruction.datapath.immediate_bits)
    pointers = range(inputs + has_immediate, parameter_count(instruction))
    places = [Place(number, ir.I32, 0, 4) for number in pointers] or [_RESULT] * outputs
    return Design(
        f"autoise_{instruction.name}",
        instruction,
        inputs=tuple(Part(Place(number, ir.I32)) for number in range(inputs)),
        outputs=tuple((place, (f"y{number}",)) for number, place in enumerate(places)),
        immediate=inputs if has_immediate else None,
        is_pinned=True,
    )


def parameter_count(instruction: Instruction) -> int:
    """Its inputs, its immediate, and then a pointer for each output if it has several."""
    inputs, outputs = instruction.ports
    return inputs + bool(instruction.datapath.immediate_bits) + outputs * (outputs > 1)


def context_intrinsics(instructions: Sequence[Instruction]) -> list[Design]:
    """Those that save and restore the unit.

    A staging register is read, but saved as zero, as it is by the portable C: no run of words is
    interrupted in a simulation, so it holds only what an earlier one left.
    """
    designs = []
    for access in accesses(instructions):
        word = access.instruction.model_copy(update={"name": access.c_name})
        saved = "y0" if word.state else 0
        outputs = ((_RESULT, (saved,)),) if access.saves else ()
        inputs = () if access.saves else (Part(Place(0, ir.I32)),)
        designs.append(Design(access.c_name, word, inputs, outputs, is_pinned=True))
    return designs
