"""Where the checkout is, and what a test does when a tool that it needs is missing."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

from autoise import cache
from autoise.hardware import liberty
from autoise.llvm import libc
from autoise.targets.target import target_of_isa

ROOT = Path(__file__).parents[2]
AUTOISE = Path(sys.executable).with_name("autoise")
FAULTS = ROOT / "tests" / "faults"
DEFAULT_TARGET = target_of_isa("rv32im")


def unavailable(reason):
    """In CI a missing tool or input is a failure, so that no test is skipped unnoticed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def tool(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def require_yosys():
    if not importlib.util.find_spec("pyosys"):
        unavailable("pyosys is not installed")


def require_synthesis():
    if not importlib.util.find_spec("pyosys") or not liberty.DEFAULT_LIBERTY.exists():
        unavailable("pyosys or qflow-tech-osu018 is not installed")


def new_cache(folder):
    """A cache with nothing in it but the C libraries, which take minutes to build."""
    libc.runtime(DEFAULT_TARGET)
    folder.mkdir(parents=True)
    for library in cache.home().glob("libc-*"):
        (folder / library.name).symlink_to(library)
    return folder
