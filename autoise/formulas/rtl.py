"""A program as a VHDL ROM, and with its execution unit as Verilog."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from autoise.errors import VerificationError
from autoise.formulas.assembler import Rom
from autoise.formulas.machine import DIGIT_BITS
from autoise.formulas.scalar import ScalarMultiplication, ScalarRun
from autoise.simulator import tools, verilator
from autoise.templating import render

_VERILOG = ("execution_unit.v", "orup_multiplier.v", "program_rom.v", "testbench.v")
_FLAGS = ("--binary", "-MAKEFLAGS", "OPT_GLOBAL=-O0")


def vhdl_rom(code: Rom) -> str:
    return render("formulas/rom.vhd", code=code)


def verilog(program: ScalarMultiplication, run: ScalarRun) -> dict[str, str]:
    """The execution unit's files, with a testbench that repeats `run`."""
    values = {"program": program, "code": program.code, "run": run}
    values |= {"width": DIGIT_BITS * run.field.digits, "f": program.code.field_bits}
    return {name: render(f"formulas/{name}", **values) for name in _VERILOG}


def simulate(files: Mapping[str, str]) -> tuple[int, list[int]]:
    """Under Verilator: the cycles, and the results as they lie in memory."""
    verilator.check_installed()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        printed = tools.run([verilator.build(files, "testbench", _FLAGS, folder)], folder)
    if not (passed := re.search(r"PASS: (\d+)", printed)):
        raise VerificationError("the RTL's results differ from the simulator's")
    return int(passed[1]), [int(digits, 16) for digits in re.findall(r"result (\w+)", printed)]
