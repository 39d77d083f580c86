"""The functions of the exported header, through which a program calls new instructions itself."""

from collections.abc import Sequence

from autoise import ir
from autoise.designs.design import RETURNED, Design, Part, Place
from autoise.model.instruction import Instruction
from autoise.model.ports import PortWidths
from autoise.targets.context import accesses


def intrinsic(instruction: Instruction) -> Design:
    """It is pinned, as it is in the header, so that the cycles are those that the header gives."""
    widths, has_immediate = instruction.port_widths, bool(instruction.datapath.immediate_bits)
    inputs = len(widths.inputs)
    places = [Place(RETURNED, ir.integer(width)) for width in widths.outputs]
    if len(places) > 1:
        pointers = enumerate(widths.outputs, inputs + has_immediate)
        places = [Place(number, ir.integer(width), 0, width // 8) for number, width in pointers]
    return Design(
        f"autoise_{instruction.name}",
        instruction,
        inputs=_parameters(widths),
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
        widths = access.port_widths
        outputs = tuple((Place(RETURNED, ir.integer(width)), (saved,)) for width in widths.outputs)
        designs.append(Design(access.c_name, word, _parameters(widths), outputs, is_pinned=True))
    return designs


def _parameters(widths: PortWidths) -> tuple[Part, ...]:
    types = enumerate(map(ir.integer, widths.inputs))
    return tuple(Part(Place(number, type_), type=type_) for number, type_ in types)
