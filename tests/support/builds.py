"""Builds programs for the tests that work below the API."""

import pytest
from environment import ROOT

from autoise import Options
from autoise.inputs.programs import load_program
from autoise.llvm import clang, zig
from autoise.llvm.library import parse
from autoise.llvm.reader import read
from autoise.model.prices import Prices
from autoise.passes.apply import apply
from autoise.passes.legalize import legalize
from autoise.passes.words import lower
from autoise.search.graph import Graph
from autoise.simulator.builtin import execute
from autoise.stages import baseline
from autoise.stages.harness import Harness


def each_kernel(*patterns):
    """Runs a test with each matching C file as its `kernel`; by default with all that we ship."""
    patterns = patterns or ("kernels/*/*.c", "benchmarks/kernels/*.c")
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    assert paths, patterns
    return pytest.mark.parametrize("kernel", paths, ids=lambda at: f"{at.parent.name}/{at.stem}")


def profile_text(name):
    return (ROOT / "profiles" / f"{name}.toml").read_text()


def harness_of(source, core, **options):
    options = Options(**options)
    return Harness(load_program([source], options), core, options)


def built(harness, recipe):
    return harness.build(recipe, harness.optimise(recipe))


def lowered(harness, build):
    return baseline.lower(harness, build, harness.weigh(build.module))


def rewritten(harness, code, selection, graph=None):
    """The build with the selection applied, which must behave like the reference."""
    module = apply(code.build.module, (graph or code.graph).replacements(selection))
    return harness.measure(code.original, module, selection.instructions)


def rescheduled(harness, build, scheduler):
    """The run of the same module, with code from another scheduler."""
    module, program = build.execution.module, harness.program
    elf = clang.link(clang.back_end_job(module, harness.core, scheduler), program.place)
    return execute(elf, module, program, harness.core, 10**9, build.instructions)


def from_llvm(text):
    """Of IR that is written by hand. LLVM checks it, and prints it in its own way."""
    parsed = parse(text)
    parsed.verify()
    return read(str(parsed))


def graph_of(module, core, weigh=lambda function, block: 1):
    functions = (lower(function, module.variables) for function in module.functions.values())
    return Graph([*filter(None, functions)], Prices.in_cycles(core), weigh)


def applied(module, graph, selection, core):
    """As LLVM gets it."""
    return legalize(apply(module, graph.replacements(selection)), selection.instructions, core)


def assembled(text, flags, folder):
    """An executable without a C library."""
    zig.run(
        "clang", *flags, "-c", "-x", "assembler", "-", "-o", folder / "a.o", stdin=text.encode()
    )
    zig.run("ld.lld", "-o", folder / "a", folder / "a.o")
    return (folder / "a").read_bytes()
