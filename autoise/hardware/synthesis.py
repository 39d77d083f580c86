"""Synthesised area and delay, in the units that the datapath model uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from autoise.errors import AutoiseError
from autoise.hardware import yosys
from autoise.hardware.liberty import read_liberty
from autoise.hardware.verilog import datapath_module
from autoise.model.instruction import Datapath, Step

_ADDER = Datapath(inputs=2, steps=(Step("add", ("x0", "x1")),), outputs=(0,))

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
        self._adder = self._cells(datapath_module("top", _ADDER, 1))
        if not self._adder.picoseconds:
            raise AutoiseError(f"{self._liberty.path} gives its cells no delays")
        self._leg = self._cells(_MULTIPLEXER_LEG)

    def instruction(self, datapath: Datapath, latency: int = 1) -> Synthesised:
        """Its logic, without registers. With a latency, the delay is the slowest stage's."""
        cells = self._cells(datapath_module("top", datapath, latency))
        area = cells.area + len(datapath.outputs) * self._leg.area
        return Synthesised(self._gates(area), cells.picoseconds / self._adder.picoseconds)

    def set_area(self, datapaths: Sequence[Datapath]) -> int:
        """All of them on the same operand wires, with the multiplexers that pick the results."""
        return self._gates(self._cells(_set_module(datapaths)).area) if datapaths else 0

    def _cells(self, verilog: str) -> yosys.Cells:
        return yosys.synthesise(verilog, self._liberty)

    def _gates(self, area: float) -> int:
        return round(area / self._liberty.nand2_area)


def _set_module(datapaths: Sequence[Datapath]) -> str:
    """Each result passes through one leg for each instruction that has it, as the model assumes."""
    most_outputs = max(len(datapath.outputs) for datapath in datapaths)
    results = [f"other{index}" for index in range(most_outputs)]
    inputs = [f"x{index}" for index in range(max(datapath.inputs for datapath in datapaths))]
    ports = [f"input wire [31:0] {name}" for name in [*inputs, *results, "imm"]]
    ports += [f"output wire [31:0] y{index}" for index in range(len(results))]
    ports.append(f"input wire [{len(datapaths) - 1}:0] chosen")
    modules, body = [], []
    for number, datapath in enumerate(datapaths):
        name = f"ise{number}"
        modules.append(datapath_module(name, datapath, 1))
        wires = inputs[: datapath.inputs]
        wires += [f"imm[{datapath.immediate_bits - 1}:0]"] if datapath.immediate_bits else []
        for index in range(len(datapath.outputs)):
            wires.append(f"{name}_y{index}")
            body.append(f"wire [31:0] {wires[-1]};")
            results[index] = f"chosen[{number}] ? {wires[-1]} : {results[index]}"
        body.append(f"{name} {name}_logic({', '.join(wires)});")
    body += [f"assign y{index} = {result};" for index, result in enumerate(results)]
    return "\n".join([*modules, f"module top({', '.join(ports)});", *body, "endmodule\n"])
