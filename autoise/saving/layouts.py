"""The names of the files that each command writes, as regular expressions.

Only the last part of each path is one; its folder is literal.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

ANY_PORTS = r"\d+r\d+w"
ANY_BUDGET = r"(-\d+ge)?"
ANY_STEM = rf"[\w.+-]+-{ANY_PORTS}{ANY_BUDGET}(-\d+)?"

SWEEP = (r"sweep\.json", r"runs\.csv")
EXECUTABLE = (r"result\.json", r"report\.md", r"profile\.csv")
STUDY = (r"study\.toml", r"generated\.json")
SCHEDULES = (
    r"result\.json",
    r"report\.md",
    r"(schedules|pairs)\.csv",
    r"tables/(formulas:?|pairs|whole)\.tex",
)
SCALAR_MULTIPLICATION = (
    r"program\.asm|rom\.vhd|(execution_unit|orup_multiplier|program_rom|testbench)\.v"
)


def reports(stem: str, has_inputs: bool = False) -> tuple[str, ...]:
    """`stem` matches the names of the runs' sets."""
    return (
        r"result\.json",
        r"report\.(md|html)",
        r"(runs|instructions|pareto)\.csv",
        *[r"inputs\.csv"] * has_inputs,
        rf"ises/({stem})\.json",
        rf"programs/({stem})\.(ll|s|elf)",
        *figures(stem),
    )


def figures(stem: str) -> tuple[str, ...]:
    return (
        rf"charts/(ranks|pareto(-{ANY_PORTS})?|mix-({stem})|dataflow-({stem})-\w+)\.svg",
        rf"tables/(overview|costs|estimates|inputs|pareto|instructions-({stem}))\.tex",
    )


def is_figure(name: str) -> bool:
    """Of a report. An earlier one's would pass for the latest one's."""
    return any(re.fullmatch(pattern, name) for pattern in figures(".+"))


def formula(multipliers: str) -> str:
    """In a scheduled formula's folder."""
    return rf"tree\.svg|r({multipliers})(\.asm|\.vhd|\.csv|-timeline\.svg)"


def present(folder: Path, patterns: Iterable[str]) -> Iterator[str]:
    """The names that match, of whatever is in `folder`."""
    for pattern in patterns:
        parent, slash, last = pattern.rpartition("/")
        for name in sorted(os.listdir(folder / parent)) if os.path.isdir(folder / parent) else ():
            if re.fullmatch(last, name):
                yield parent + slash + name
