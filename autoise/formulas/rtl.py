"""A program as a VHDL ROM, and with its execution unit as Verilog."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from autoise.errors import VerificationError
from autoise.formulas.assembler import Code
from autoise.formulas.machine import DIGIT_BITS
from autoise.formulas.rendering import render
from autoise.formulas.scalar import Run, ScalarMultiplication
from autoise.simulator import tools, verilator

_VERILOG = ("execution_unit.v", "orup_multiplier.v", "program_rom.v", "testbench.v")
_FLAGS = ("--binary", "-MAKEFLAGS", "OPT_GLOBAL=-O0")


def vhdl_rom(code: Code) -> str:
    return render("rom.vhd", **_about(code))


def verilog(program: ScalarMultiplication, run: Run) -> dict[str, str]:
    """The testbench repeats `run`."""
    values = _about(program.code) | {
        "program": program,
        "run": run,
        "multipliers": program.multipliers,
        "width": DIGIT_BITS * run.field.digits,
        "f": program.code.field_bits,
    }
    return {name: render(name, **values) for name in _VERILOG}


def simulate(files: Mapping[str, str]) -> tuple[int, list[int]]:
    """Under Verilator: the cycles, and the results as they lie in memory."""
    verilator.check_installed()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        printed = tools.run([verilator.build(files, "testbench", _FLAGS, folder)], folder)
    if not (passed := re.search(r"PASS: (\d+)", printed)):
        raise VerificationError("the RTL's results differ from the simulator's")
    return int(passed[1]), [int(it, 16) for it in re.findall(r"result (\w+)", printed)]


def _about(code: Code) -> dict[str, object]:
    return {
        "code": code,
        "address_bits": len(code.words).bit_length(),
        "binary": lambda word: f"{word:0{code.word_bits}b}",
    }
