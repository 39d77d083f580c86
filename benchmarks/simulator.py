"""The simulator's speed on each core named, in millions of instructions a second of CPU time.

Each figure is the best of five runs.
"""

import statistics
import sys
import tempfile
import time
import timeit
from pathlib import Path

from autoise import Options, _native
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.simulator.builtin import Setup
from autoise.stages.harness import Harness

CORES = ("rv32im", "rv32imc", "rv32imfc", "rv64gc")
KERNELS = Path(__file__).parent / "kernels"
INSTRUCTIONS = 30_000_000
REPEATED = """
#define main once
#include "{}"
#undef main
int main(int argc, char **argv) {{ do once(); while (argc > 1); }}
"""


def build(kernel, core):
    """It runs the kernel's program once, or for ever if it has an argument."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "repeated.c")
        source.write_text(REPEATED.format(kernel.absolute()))
        return Harness(load_program([source], Options()), core, Options()).reference.execution.elf


def speed(elf, core):
    program = _native.Program(elf)
    setup = Setup(core, arguments=[b"program", b"repeat"], instruction_limit=INSTRUCTIONS)
    runs = timeit.repeat(lambda: program.run(setup), timer=time.process_time, number=1, repeat=5)
    return program.run(setup).total_retired / min(runs) / 1e6


def main():
    cores = [load_core(name) for name in sys.argv[1:] or CORES]
    print(" " * 18 + "".join(f"{core.name:>10}" for core in cores))

    def shown(name, speeds):
        print(f"{name:18}" + "".join(f"{value:10.0f}" for value in speeds))
        return speeds

    rows = [
        shown(kernel.stem, [speed(build(kernel, core), core) for core in cores])
        for kernel in sorted(KERNELS.glob("*.c"))
    ]
    for name, summary in (("slowest", min), ("median", statistics.median)):
        shown(name, [*map(summary, zip(*rows, strict=True))])


if __name__ == "__main__":
    main()
