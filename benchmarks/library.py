"""Kernels that spend their time in the library: our baseline beside GCC's, and the speedup over it.

    library.py [CORE]

The core is a RISC-V one, by name or as a profile. GCC links libgcc and picolibc's build for speed.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import autoise
from autoise.inputs.cores import load_core
from autoise.targets.target import target_of

SOURCE = Path(__file__).with_name("library.c")
GCC = (
    *("riscv64-unknown-elf-gcc", "-O3", "--specs=picolibc.specs", "--picolibc-buildtype=release"),
    *("--oslib=semihost", "--crt0=semihost"),
    "-Wl,--defsym=__flash_size=0x100000,--defsym=__ram_size=0x100000",
)


def with_gcc(kernel, core):
    profile = load_core(core)
    machine = (f"-march={profile.isa}", f"-mabi={target_of(profile).ABI}")
    with tempfile.TemporaryDirectory() as folder:
        elf = Path(folder, "kernel.elf")
        subprocess.run([*GCC, *machine, f"-DKERNEL={kernel}", SOURCE, "-lm", "-o", elf], check=True)
        (run,) = autoise.simulate(elf, autoise.Options(function=kernel, core=core)).runs
    return run.measured_cycles


def row(kernel, core):
    options = autoise.Options(function=kernel, defines=[f"KERNEL={kernel}"], core=core)
    (run,) = autoise.analyze(SOURCE, options).runs
    return {
        "kernel": kernel,
        "GCC": with_gcc(kernel, core),
        "baseline": run.base_cycles,
        "with the set": run.measured_cycles,
        "speedup": run.speedup,
    }


def main(core="rv32im"):
    kernels = re.findall(r"(?m)^MEASURED (\w+)", SOURCE.read_text())
    table = pd.DataFrame(row(kernel, core) for kernel in kernels).set_index("kernel")
    print(table.to_markdown(floatfmt=(",.0f",) * 4 + (".2f",)))


if __name__ == "__main__":
    main(*sys.argv[1:])
