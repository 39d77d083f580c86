"""The benchmark kernels on several cores at 2/1, as a Markdown table. Name cores to take those."""

import statistics
import sys
from functools import partial
from pathlib import Path

import pandas as pd
from speedups import CAP

import autoise
from autoise.parallel import parallel_map

CORES = ["rv32im", "rv32imc", "rv32imfc", "rv64gc"]
KERNELS = sorted(Path(__file__).with_name("kernels").glob("*.c"))


def row(core):
    analyse = partial(autoise.analyze, options=autoise.Options(function="kernel", core=core))
    runs = [result.runs[0] for result in parallel_map(analyse, KERNELS)]
    speedups = [min(CAP, run.speedup) for run in runs]
    return {
        "Core": f"`{core}`",
        "Speedup": f"{statistics.geometric_mean(speedups):.2f}×",
        "Least": f"{min(speedups):.2f}×",
        "Software cycles": f"{statistics.geometric_mean(run.base_cycles for run in runs):,.0f}",
        "Area (GE)": f"{statistics.median(run.area for run in runs):,.0f}",
    }


if __name__ == "__main__":
    print(pd.DataFrame(map(row, sys.argv[1:] or CORES)).to_markdown(index=False))
