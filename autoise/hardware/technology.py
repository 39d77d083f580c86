"""The figures that the datapath model in `native/src/datapath/` works from."""

from dataclasses import dataclass

from autoise.ir.operations import OPERATIONS


@dataclass(frozen=True)
class Technology:
    cycle_delay: float
    """The clock period, in delays of a 32-bit adder."""
    operators: tuple[tuple[str, float, float], ...] = tuple(
        (operation.name, operation.area, operation.delay) for operation in OPERATIONS.values()
    )
