"""The simulator's speed, in millions of instructions a second: the best of three runs."""

import tempfile
import timeit
from pathlib import Path

from autoise import Options, _native
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.simulator.builtin import Setup
from autoise.stages.harness import Harness

KERNELS = Path(__file__).parent / "kernels"
REPEATED = """
#define main once
#include "{}"
#undef main
int main(void) {{ for (int i = 0; i < 2000; i++) once(); return 0; }}
"""


def speed(kernel, core):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "repeated.c")
        source.write_text(REPEATED.format(kernel.absolute()))
        harness = Harness(load_program([source], Options()), core, Options())
    execution = harness.reference.execution
    program = _native.Program(execution.elf)
    seconds = min(timeit.repeat(lambda: program.run(Setup(core)), number=1, repeat=3))
    return execution.outcome.total_retired / seconds / 1e6


def main():
    core = load_core("rv32im")
    speeds = {kernel.stem: speed(kernel, core) for kernel in sorted(KERNELS.glob("*.c"))}
    for name, value in speeds.items():
        print(f"{name:18}{value:6.0f}")
    ordered = sorted(speeds.values())
    print(f"slowest {ordered[0]:.0f}, median {ordered[len(ordered) // 2]:.0f}")


if __name__ == "__main__":
    main()
