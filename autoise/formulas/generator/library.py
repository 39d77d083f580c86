"""The choice of a field's C library, and what its operations cost."""

from dataclasses import dataclass
from typing import Literal

from autoise.errors import AutoiseError
from autoise.formulas.generator import folding
from autoise.formulas.generator.fields import Field
from autoise.formulas.generator.lazy import Headroom
from autoise.formulas.simplify import Costs
from autoise.model.core import Timing

Style = Literal["specialised", "generic", "montgomery"]
Reduction = Literal["Solinas", "Barrett", "Montgomery", "sparse", "word-wise"]


@dataclass(frozen=True)
class Library:
    """The C routines for a field's arithmetic, and their method of reduction."""

    field: Field
    is_specialised: bool
    reduction: Reduction
    statements: tuple[str, ...] = ()
    """Of a reduction that is derived from the modulus."""
    may_carry: bool = False
    """Whether those can leave a bit above an element's words."""

    @property
    def limits(self) -> Headroom:
        return Headroom(self.field, self.reduction == "Montgomery")

    def encode(self, element: int) -> int:
        """The number that stands for `element` in memory."""
        scale = self.field.radix if self.reduction == "Montgomery" else 1
        return element * scale % self.field.characteristic


def library_for(field: Field, style: Style) -> Library:
    is_specialised = style == "specialised"
    if style == "montgomery" and field.characteristic == 2:
        raise AutoiseError("--library montgomery needs an odd prime")
    if field.is_binary:
        if lines := is_specialised and folding.sparse(field):
            return Library(field, True, "sparse", tuple(lines))
        return Library(field, is_specialised, "word-wise")
    if found := is_specialised and folding.solinas(field, Headroom(field, False).ceiling):
        return Library(field, True, "Solinas", tuple(found[0]), found[1])
    is_barrett = style == "generic" or field.modulus == 2
    return Library(field, is_specialised, "Barrett" if is_barrett else "Montgomery")


def costs_on(library: Library, timing: Timing) -> Costs:
    """A rough count of each operation's cycles, which is enough to choose addition chains."""
    words, copy = library.field.words, timing.load + timing.store
    wide_multiply = timing.multiply + (timing.multiply_high or timing.multiply)
    if library.field.is_binary:
        add: float = words * (copy + timing.load + timing.alu)
        carryless = 16 * wide_multiply + 50 * timing.alu
        return Costs(add, square=12 * add, multiply=words * (words + 1) / 2 * carryless + 5 * add)
    # The sum, the prime taken off, and the choice between the two.
    add = words * (copy + timing.load + 11 * timing.alu)
    products = words**2 * (wide_multiply + timing.load + 4 * timing.alu)
    reductions = {"Solinas": 2.5 * add, "Montgomery": products, "Barrett": 1.5 * products}
    reduction = reductions[library.reduction]
    return Costs(add, square=0.6 * products + reduction, multiply=products + reduction)
