"""Prints the area-latency curves of some accelerators, with Yosys's figures for the small end."""

from pathlib import Path

import pandas as pd

from autoise import Options
from autoise.designs.compiler import compile_design
from autoise.designs.folding.curve import curve
from autoise.exporters.formats import verilog
from autoise.hardware.area import bound
from autoise.hardware.synthesis import Synthesiser
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.model.bindings import BUS
from autoise.model.instruction_set import InstructionSet

KERNELS = Path(__file__).parent.parent / "kernels"
CASES = [
    ("gf2m/word_level", "field_mul", "picorv32"),
    ("gfp/comba", "field_mul", "rv32im"),
    ("chacha20/quarter_rounds", "chacha20_block", "vliw4"),
    ("ascon/words64", "ascon_permute", "rv32im"),
    ("aes/one_table", "aes_encrypt", "rv32im"),
    ("sha256/rolling_schedule", "sha256_compress", "rv32im"),
]
SYNTHESISED_POINTS = 1


def synthesised(point, core, synthesiser):
    """With its bus interface, which lengthens the paths to its outputs."""
    facts = {"core": core.name, "cycle_delay": core.cycle_delay, "ports": core.ports}
    files = verilog.files(
        InstructionSet(**facts, recipe="", instructions=(), accelerators=(point,))
    )
    text = "\n".join(text for name, text in files.items() if name != verilog.TESTBENCH)
    return synthesiser.whole(text, f"ise_bus_{point.name}")


def rows(kernel, function, core, synthesiser):
    program = load_program([KERNELS / f"{kernel}.c"], Options())
    design = compile_design(program, core, function, BUS)
    points = curve(program, core, design)
    shown = ", ".join(f"{bound([p], core.host):,} ({p.latency})" for p in points)
    pipeline = f"{bound([design.instruction], core.host):,} ({design.instruction.latency})"
    print(f"{kernel} on {core.name}: {shown}; as a pipeline {pipeline}", flush=True)
    for point in [point for point in points if point.circuit][:SYNTHESISED_POINTS]:
        area, delay = synthesised(point, core, synthesiser)
        modelled = bound([point], core.host)
        yield {
            "kernel": kernel,
            "latency": point.latency,
            "modelled": modelled,
            "Yosys": area,
            "error": round(modelled / area - 1, 3),
            "delay / clock": round(delay / core.cycle_delay, 2),
        }


def main():
    synthesiser = Synthesiser()
    table = pd.DataFrame(
        row
        for kernel, function, core in CASES
        for row in rows(kernel, function, load_core(core), synthesiser)
    )
    print(table.to_markdown(index=False))
    errors = table.error.abs()
    print(f"Area error: median {errors.median():.0%}, largest {errors.max():.0%}")


if __name__ == "__main__":
    main()
