"""Verilog as Yosys reads it: one flat module of word-level cells and registers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from autoise.errors import VerificationError
from autoise.hardware import yosys

Nets = tuple[int, ...]
"""A wire's bits, from the lowest. 0 and 1 are constants, and any other number is a net."""

UNDEFINED = -1
_CONSTANTS = {"0": 0, "1": 1, "x": UNDEFINED, "z": UNDEFINED}
_OUTPUTS = ("Y", "Q", "RD_DATA")


@dataclass(frozen=True, eq=False)
class Cell:
    """One of Yosys's operators, or a register."""

    name: str
    """It starts with the path of its instance, as `unit.datapath0.` would."""
    kind: str
    parameters: Mapping[str, str]
    inputs: Mapping[str, Nets]
    output: Nets

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0"), 2)


class FlatModule:
    """A module whose registers all change on the rising edge of its `clk`."""

    def __init__(self, files: Mapping[str, str], top: str) -> None:
        module = yosys.elaborate(files, top)
        wires = {name: own for name, own in module["netnames"].items() if not own["hide_name"]}
        self.wires = {name: _nets(own["bits"]) for name, own in wires.items()}
        self.drivers: dict[int, Cell] = {}
        cells = [_cell(name, own) for name, own in module["cells"].items()]
        for cell in cells:
            for net in cell.output:
                if net < 2 or self.drivers.setdefault(net, cell) is not cell:
                    raise VerificationError(f"{self.name_of(cell)} has two drivers")
        self.registers = [cell for cell in cells if cell.kind == "$dff"]
        for cell in self.registers:
            if cell.inputs["CLK"] != self.wires["clk"] or not cell.number("CLK_POLARITY"):
                raise VerificationError(f"{self.name_of(cell)} is not on the clock's rising edge")

    def name_of(self, cell: Cell) -> str:
        """That of the outermost wire that it drives."""
        names = (name for name, nets in self.wires.items() if nets == cell.output)
        return min(names, key=lambda name: name.count("."), default=cell.name)


def _cell(name: str, entry: Any) -> Cell:
    ports = {port: _nets(bits) for port, bits in entry["connections"].items()}
    output = sum((ports.pop(port, ()) for port in _OUTPUTS), ())
    path = name.removeprefix("$flatten").replace("\\", "")
    return Cell(path, entry["type"], entry["parameters"], ports, output)


def _nets(bits: Iterable[int | str]) -> Nets:
    return tuple(_CONSTANTS[bit] if isinstance(bit, str) else bit for bit in bits)
