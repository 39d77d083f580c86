"""Turns Verilog into a program that simulates it."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.simulator import tools


def check_installed() -> None:
    for name in ("verilator", "g++", "make"):
        if not shutil.which(name):
            raise AutoiseError(f"{name} is not installed; on Debian, run `apt install {name}`")


def build(sources: Mapping[str, str], top: str, flags: Sequence[str], folder: Path) -> Path:
    """The program for the module `top`, in `folder`."""
    command = ["verilator", "--top-module", top, *flags]
    version = tools.run(["verilator", "--version"], folder)
    return tools.cached_build(command, version, sources, f"obj_dir/V{top}", folder / top)
