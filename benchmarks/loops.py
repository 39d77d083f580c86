"""Speedups of the kernels that loop over arrays, as a Markdown table.

Name kernels as arguments to run those alone.
"""

import statistics
import sys
from pathlib import Path

import pandas as pd

import autoise
from autoise.parallel import parallel_map

KERNELS = Path(__file__).with_name("loops")
OPTIONS = autoise.Options(function="kernel", ports=["2/1", "3/1"], area=[15_000])
# So that no single kernel carries the mean.
CAP = 8


def main(names):
    kernels = [KERNELS / f"{name}.c" for name in names] or sorted(KERNELS.glob("*.c"))
    results = parallel_map(lambda kernel: autoise.analyze(kernel, OPTIONS).runs, kernels)
    rows = []
    for runs in results:
        row = {"kernel": runs[0].variant, "baseline cycles": f"{runs[0].base_cycles:,}"}
        for run in runs:
            row[f"speedup at {run.ports}"] = f"{run.speedup:.2f}×"
            row[f"area at {run.ports}"] = f"{run.area:,}"
        rows.append(row | {"recipe": runs[-1].build.recipe})
    print(pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True))
    for runs in zip(*results, strict=True):
        mean = statistics.geometric_mean(min(CAP, run.speedup) for run in runs)
        print(f"{runs[0].ports}: geometric mean {mean:.2f}×")


if __name__ == "__main__":
    main(sys.argv[1:])
