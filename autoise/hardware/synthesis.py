"""Synthesised area and delay, in the units that the datapath model uses."""

import math
from pathlib import Path
from typing import NamedTuple

from autoise.errors import AutoiseError
from autoise.hardware import yosys
from autoise.hardware.arrangement import netlist_of
from autoise.hardware.liberty import read_liberty
from autoise.hardware.netlist import FLIP_FLOP
from autoise.hardware.verilog_pipelines import module_of, registers_written
from autoise.model.instruction import Instruction

_ADDER = """
module top(input wire [31:0] a, b, output wire [31:0] y);
    assign y = a + b;
endmodule
"""

_MULTIPLEXER_LEG = """
module top(input wire chosen, input wire [31:0] result, other, output wire [31:0] y);
    assign y = chosen ? result : other;
endmodule
"""


class Synthesised(NamedTuple):
    """The area and delay of one datapath after synthesis."""

    area: int
    """In the library's smallest NAND2, with a multiplexer leg for each result, as in the model."""
    delay: float
    """In delays of a 32-bit adder, without that multiplexer."""


class Synthesiser:
    """Yosys with one cell library, by default OSU's for 0.18 µm."""

    def __init__(self, liberty: Path | None = None) -> None:
        version = yosys.version()
        self._liberty = read_liberty(liberty)
        self.description = f"Yosys {version} with {self._liberty.name}"
        self._adder = self._cells(_ADDER)
        if not self._adder.picoseconds:
            raise AutoiseError(f"{self._liberty.path} gives its cells no delays")
        self._leg = self._cells(_MULTIPLEXER_LEG)

    def instruction(self, instruction: Instruction, clock: float = math.inf) -> Synthesised:
        """Its own logic as it is exported, without registers. The delay is its slowest stage's."""
        cells = self._cells(module_of("top", instruction, clock))
        legs = netlist_of(instruction, clock).legs(registers_written(instruction))
        area = cells.area + legs * self._leg.area
        return Synthesised(self._gates(area), cells.picoseconds / self._adder.picoseconds)

    def whole(self, verilog: str, top: str) -> Synthesised:
        """A module with all that is inside it. Each flip-flop counts as in the model."""
        cells = yosys.synthesise(verilog, self._liberty, top)
        area = self._gates(cells.area) + FLIP_FLOP * cells.flip_flops
        return Synthesised(area, cells.picoseconds / self._adder.picoseconds)

    def _cells(self, verilog: str) -> yosys.Cells:
        return yosys.synthesise(verilog, self._liberty)

    def _gates(self, area: float) -> int:
        return round(area / self._liberty.nand2_area)
