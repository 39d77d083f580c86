"""Counts the instructions that have a summary of at most 100 characters.

With no argument, it searches the bundled studies as `studies.py` does, and the benchmark kernels at
2/1 and 4/2. Name studies, kernels' files or saved results to count those alone.
"""

import sys
from pathlib import Path

from studies import options_for

import autoise
from autoise.model.result import Result
from autoise.summaries.statements import SHORT

KERNELS = sorted((Path(__file__).parent / "kernels").glob("*.c"))


def result_of(name):
    if name.endswith(".json"):
        return Result.model_validate_json(Path(name).read_bytes())
    if name.endswith(".c"):
        return autoise.analyze(name, autoise.Options(function="kernel", ports=["2/1", "4/2"]))
    return autoise.compare(name, options_for(name))


def count(title, names):
    short = total = 0
    for name in names:
        uses = [use for run in result_of(name).runs for use in run.instructions]
        own = sum(len(use.summary) <= SHORT for use in uses if use.summary)
        print(f"{Path(name).name}: {own} of {len(uses)}", flush=True)
        short, total = short + own, total + len(uses)
    print(f"{title}: {short} of {total}, {short / (total or 1):.1%}")


if __name__ == "__main__":
    if sys.argv[1:]:
        count("In all", sys.argv[1:])
    else:
        count("Studies", list(autoise.list_studies()))
        count("Kernels", map(str, KERNELS))
