"""How many instructions are proved, and what that costs from a cold cache, as a Markdown table.

    proofs.py [STUDY | FILE.c]... [--allow]

With no names it takes every study and benchmark kernel. `--allow` adds accesses and loops.
Times are the processor's, children included.
"""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pandas as pd
from measuring import Workspace
from speedups import PORTS
from studies import options_for

import autoise

PROVING = (
    "autoise.check.equivalence.check",
    "autoise.explore.results.check_circuit",
    "autoise.stages.whole_loops.is_step_proved",
    "autoise.hardware.standard._is_confirmed",
)


def timed(name, times):
    patch = mock.patch(name, lambda *arguments: measured(*arguments))
    function, _ = patch.get_original()

    def measured(*arguments):
        start = time.thread_time()
        try:
            return function(*arguments)
        finally:
            times.append(time.thread_time() - start)

    return patch


def row(name, allow):
    times = []
    with Workspace() as workspace, ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, workspace.env))
        for function in PROVING:
            patches.enter_context(timed(function, times))
        start = sum(os.times()[:4])
        if name.endswith(".c"):
            options = autoise.Options(function="kernel", ports=PORTS, allow=allow)
            result = autoise.analyze(Path(name), options)
        else:
            result = autoise.compare(name, options_for(name))
        whole = sum(os.times()[:4]) - start
    uses = [(run, use) for run in result.runs for use in run.instructions]
    tested = [f"{r.variant} at {r.ports}: {use.name}" for r, use in uses if use.proof != "proved"]
    return {
        "name": Path(name).stem,
        "instructions": len(uses),
        "proved": len(uses) - len(tested),
        "seconds": whole,
        "in proofs": sum(times),
        "only tested": "; ".join(tested),
    }


def main(words):
    kernels = sorted(Path(__file__).with_name("kernels").glob("*.c"))
    names = [word for word in words if word != "--allow"]
    allow = ["memory", "loops"] if "--allow" in words else []
    rows = [row(name, allow) for name in names or [*autoise.list_studies(), *map(str, kernels)]]
    table = pd.DataFrame(rows).set_index("name")
    table.loc["all"] = [*table.iloc[:, :-1].sum(), ""]
    added = table["in proofs"] / (table["seconds"] - table["in proofs"])
    table.insert(4, "added", added.map("{:.1%}".format))
    print(table.to_markdown(floatfmt=("", ".0f", ".0f", ".1f", ".2f")))


if __name__ == "__main__":
    main(sys.argv[1:])
