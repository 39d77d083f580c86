"""Builds programs for the tests that work below the API."""

import pytest
from environment import ROOT

from autoise import Options
from autoise.explore.workbench import open_workbench
from autoise.inputs.programs import load_program
from autoise.llvm import zig


def each_kernel(*patterns):
    """Runs a test with each matching C file as its `kernel`; by default with all that we ship."""
    patterns = patterns or ("kernels/*/*.c", "benchmarks/kernels/*.c")
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    assert paths, patterns
    return pytest.mark.parametrize("kernel", paths, ids=lambda it: f"{it.parent.name}/{it.stem}")


def profile_text(name):
    return (ROOT / "profiles" / f"{name}.toml").read_text()


def workbench(source, core, **options):
    options = Options(**options)
    return open_workbench(load_program([source], options), core, options)


def built(bench, recipe):
    return bench.build(recipe, bench.optimise(recipe))


def assembled(text, flags, folder):
    """An executable without a C library."""
    zig.run(
        "clang", *flags, "-c", "-x", "assembler", "-", "-o", folder / "a.o", stdin=text.encode()
    )
    zig.run("ld.lld", "-o", folder / "a", folder / "a.o")
    return (folder / "a").read_bytes()
