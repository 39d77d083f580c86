"""Speedups of the kernels that loop over arrays, as a Markdown table.

Name kernels as arguments to run those alone.
"""

import statistics
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

import autoise
from autoise.parallel import parallel_map

KERNELS = Path(__file__).with_name("loops")
OPTIONS = autoise.Options(function="kernel", ports=["3/1"], area=[15_000])
SETTINGS = {"default": OPTIONS, "memory,loops": replace(OPTIONS, allow=["memory", "loops"])}
# So that no single kernel carries the mean.
CAP = 8


def analysed(kernel):
    return [autoise.analyze(kernel, options).runs[0] for options in SETTINGS.values()]


def main(names):
    kernels = [KERNELS / f"{name}.c" for name in names] or sorted(KERNELS.glob("*.c"))
    results = parallel_map(analysed, kernels)
    rows = []
    for runs in results:
        row = {"kernel": runs[0].variant, "baseline cycles": f"{runs[0].base_cycles:,}"}
        for name, run in zip(SETTINGS, runs, strict=True):
            row |= {name: f"{run.speedup:.2f}×", f"area, {name}": f"{run.area:,}"}
        rows.append(row)
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))
    for name, runs in zip(SETTINGS, zip(*results, strict=True), strict=True):
        mean = statistics.geometric_mean(min(CAP, run.speedup) for run in runs)
        print(f"{name}: geometric mean {mean:.2f}×")


if __name__ == "__main__":
    main(sys.argv[1:])
