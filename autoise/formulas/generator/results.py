"""What `generate` made. It is saved as `generated.json`."""

from typing import Literal

from autoise.formulas.results import Attached, Files
from autoise.model.record import Record


class Kernel(Record):
    """The figures of one generated C kernel."""

    source: str
    """The C file, relative to the output folder."""
    operations: int
    temporaries: int
    """Without the parameters, the results, and the one buffer that reductions read."""
    reductions: int
    locality_cost: int
    reduction: str
    """The library's method."""
    fewest_reductions: bool
    best_order: bool
    """Both say what was proven."""


class Generated(Kernel):
    """The kernels that were made from a formula. Its own figures are those of the first."""

    format: Literal[1] = 1
    formula: str
    field: str
    parameters: tuple[str, ...]
    results: tuple[str, ...]
    variants: dict[str, Kernel]
    files: Attached = Files()
