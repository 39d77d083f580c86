"""A coprocessor's profile, and a schedule on it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from autoise.formulas.graph import Formula
from autoise.inputs.files import BUNDLED, bundled_or_own
from autoise.inputs.records import read_toml
from autoise.model.record import Record, legible

_Count = Annotated[int, Field(strict=True, ge=1, le=100_000)]


class Coprocessor(Record):
    """The timings and areas of a field coprocessor with one adder and several multipliers."""

    name: str
    description: str = ""
    bits: Annotated[int, Field(strict=True, ge=256, le=4096)]
    multiply: _Count
    transfer: Annotated[int, Field(strict=True, ge=0, le=100_000)]
    """Cycles to read and write one product's operands."""
    add: _Count
    fixed_area: Annotated[int, Field(strict=True, ge=0)]
    multiplier_area: _Count

    def cycles(self, products: int, sums: int) -> int:
        """Of one batch."""
        return max(self.multiply + self.transfer * products if products else 0, self.add * sums)

    def area(self, multipliers: int) -> int:
        return self.fixed_area + multipliers * self.multiplier_area


def load_coprocessor(name_or_path: str | Path) -> Coprocessor:
    bundled = {file.stem: file for file in sorted(BUNDLED.glob("profiles/coprocessors/*.toml"))}
    path = bundled_or_own(name_or_path, bundled, "coprocessor")
    return read_toml(path, Coprocessor, name=legible(path.stem))


class Batch(NamedTuple):
    """Operations that issue together.

    Products read at its start and write at its end. Sums go in order, and see no product.
    """

    products: list[int]
    sums: list[int]


@dataclass(frozen=True)
class Schedule:
    """A formula's operations, in batches for a number of multipliers."""

    formula: Formula
    """In basic operations."""
    coprocessor: Coprocessor
    multipliers: int
    batches: list[Batch]
    fewest_cycles: bool = False
    fewest_locations: bool = False
    """Both say what was proven."""

    @property
    def cycles(self) -> int:
        return sum(self.coprocessor.cycles(*map(len, batch)) for batch in self.batches)
