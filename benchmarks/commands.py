"""Whole commands: once with no compiled code in the cache, then the median of three runs.

Then the delay from Ctrl-C to the exit, in each kind of long work.
"""

import statistics
import sys
from pathlib import Path

from measuring import Workspace

HERE = Path(__file__).absolute().parent
COMMANDS = {
    "compare gf2m": ["compare", "gf2m"],
    "a 200-line kernel": ["analyze", HERE / "block_coder.c", "--function", "kernel"],
    "--help": ["--help"],
}


def main():
    for name, arguments in COMMANDS.items():
        with Workspace() as workspace:
            cold = workspace.run(*arguments)
            warm = statistics.median_low(workspace.run(*arguments) for _ in range(3))
        print(f"{name:20} warm {warm}; cold {cold}", flush=True)

    sys.path.append(str(HERE.parent / "tests" / "support"))
    import long_jobs

    for job in long_jobs.JOBS:
        with Workspace() as workspace:
            *_, delay = long_jobs.interrupt(
                [sys.executable, long_jobs.__file__, job], workspace.folder
            )
        print(f"Ctrl-C in the {job:12} {delay:.2f} s", flush=True)


if __name__ == "__main__":
    main()
