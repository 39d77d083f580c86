"""The little that autoise needs to know of a Liberty cell library. Yosys reads the rest."""

from dataclasses import dataclass
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.hardware.liberty_syntax import LibertyGroup, parse_library, with_plain_functions

DEFAULT_LIBERTY = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")

# Truth tables, with a bit for each combination of the inputs.
_BUFFER, _NAND2 = (1, 0b10), (2, 0b0111)
_FEMTOFARADS = {"ff": 1, "pf": 1000}


@dataclass(frozen=True)
class Liberty:
    """A cell library, with the two cells by which synthesis is set up and measured."""

    path: Path
    text: str
    """As Yosys gets it."""
    name: str
    buffer: str
    """The smallest one's name."""
    nand2_area: float
    """Of the smallest two-input NAND cell."""
    nand2_load: float
    """Of its first input by name, in femtofarads."""


def read_liberty(path: Path | None) -> Liberty:
    if path is None and not DEFAULT_LIBERTY.exists():
        raise AutoiseError(
            "synthesis needs a cell library; name a Liberty file, "
            "or install the Debian package qflow-tech-osu018"
        )
    path = path or DEFAULT_LIBERTY
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise AutoiseError(f"cannot read the Liberty file {path}: {error.strerror}") from None
    library = parse_library(text, path)
    cells = sorted(
        (cell for cell in library.groups("cell") if _is_usable(cell)),
        key=lambda cell: (cell.number("area"), cell.name),
    )
    logic = [(cell, *found) for cell in cells if (found := _logic(cell))]
    buffers = [cell for cell, inputs, table in logic if (len(inputs), table) == _BUFFER]
    nands = [(cell, inputs) for cell, inputs, table in logic if (len(inputs), table) == _NAND2]
    if not nands or not buffers:
        raise AutoiseError(f"{path} needs a two-input NAND cell and a buffer, each with an area")
    nand, (pin, _) = nands[0]
    edges = max(pin.number("rise_capacitance"), pin.number("fall_capacitance"))
    load = pin.number("capacitance", edges or library.number("default_input_pin_cap"))
    load *= _load_unit(library)
    text = with_plain_functions(text, library)
    return Liberty(path, text, library.name, buffers[0].name, nand.number("area"), load)


def _is_usable(cell: LibertyGroup) -> bool:
    is_excluded = cell.text("dont_use").lower() == "true"
    return not is_excluded and cell.number("area") > 0


def _logic(cell: LibertyGroup) -> tuple[list[LibertyGroup], int] | None:
    """The input pins and the truth table, if one output always follows at most two inputs."""
    pins = {name: pin for pin in cell.groups("pin") for name in pin.arguments}
    outputs = [
        pin for pin in pins.values() if pin.text("function") and pin.text("direction") != "internal"
    ]
    if len(outputs) != 1 or outputs[0].text("three_state"):
        return None
    function = outputs[0].function()
    # A flip-flop's or a latch's function names its state, which is no pin.
    inputs = [
        pins[name]
        for name in function.names
        if name in pins and pins[name].text("direction") in ("input", "")
    ]
    if not len(inputs) == len(function.names) <= 2:
        return None
    return inputs, function.truth_table()


def _load_unit(library: LibertyGroup) -> float:
    """In femtofarads."""
    match library.text("capacitive_load_unit").lower().replace(",", " ").split():
        case []:
            return _FEMTOFARADS["pf"]
        case [size, unit] if unit in _FEMTOFARADS:
            return library.as_number("capacitive_load_unit", size) * _FEMTOFARADS[unit]
    raise library.fault("capacitive_load_unit", "is a number and ff or pf")
