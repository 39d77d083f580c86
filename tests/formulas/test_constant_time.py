"""Generated kernels, as compiled, run the same instructions in the same cycles on all operands."""

import itertools
import random
import subprocess

import pytest
from builds import built, harness_of
from environment import tool

import autoise
from autoise import _native, pipeline
from autoise.explore.explorer import establish
from autoise.formulas.generator.fields import parse_field
from autoise.inputs.cores import load_core
from autoise.llvm import libc, recipes, zig
from autoise.model.ports import Ports
from autoise.search.select import Limits
from autoise.simulator.builtin import Setup
from autoise.stages.proposers import searching
from autoise.targets.target import target_of

pytestmark = pytest.mark.slow

EVERY_OPERATION = "a + b, a - b, a * b, b**5, (a + b + a) * (a - b) - 3 * b * b + a, a + a + a + b"
# Each reduction, with and without a carry out of the top word and room for lazy sums.
LIBRARIES = [
    ("secp192r1", "specialised", "paper"),
    ("2^95 - 15", "specialised", "subtract"),
    ("2^64 - 59", "specialised", "off"),
    ("0xd2b4e8f1a7c3965b1137", "specialised", "paper"),
    ("secp192r1", "generic", "off"),
    ("2^64 + 13", "generic", "subtract"),
    ("secp192r1", "montgomery", "paper"),
    ("2^89 - 1", "montgomery", "subtract"),
    ("sect163r1", "specialised", "paper"),
    ("t^127 + t^126 + 1", "specialised", "off"),
    ("x^128 + x^7 + x^2 + x + 1", "generic", "subtract"),
]


def generated(folder, name, library, lazy, results=EVERY_OPERATION):
    kind = "gf2n" if parse_field(name).is_binary else "gfp"
    types = ", ".join(kind for _ in results.split(","))
    formula = folder / "f.cao"
    formula.write_text(f"f(a : {kind}, b : {kind}) : {types} {{ return {results}; }}")
    autoise.save_study(autoise.generate(formula, name, library=library, lazy=lazy), folder)
    return folder / f"{library}.c"


def operands(name):
    field, source = parse_field(name), random.Random(name)
    size = 1 << field.bits if field.is_binary else field.modulus
    all_ones = 2 ** (size - 1).bit_length() // 2 - 1
    corners = [0, 1, size - 1, size // 2, size // 2 + 1, all_ones]
    randoms = [(source.randrange(size), source.randrange(size)) for _ in range(8)]
    return [*itertools.product(corners, repeat=2), *randoms]


def timings(elf, setup, name):
    """The different ways in which the measured instructions ran."""
    program, seen, printed = _native.Program(elf), set(), set()
    # Longer arguments would move the stack, and so what conflicts in a cache.
    digits = 8 * parse_field(name).words
    for case in operands(name):
        arguments = [b"program", *(b"%0*x" % (digits, number) for number in case)]
        outcome = program.run(Setup(**vars(setup) | {"arguments": arguments}))
        assert outcome.exit_code == 0
        seen.add(tuple(outcome.tallies()))
        printed.add(outcome.stdout)
    assert all(seen)
    assert len(printed) > 8
    return seen


def compiled_by(compiler, source, core, *flags):
    target, own = target_of(core), source.with_suffix(".o")
    subprocess.run(
        [*compiler, *libc.include_flags(target), *flags, "-c", source, "-o", own], check=True
    )
    start, *archives = libc.runtime(target)
    zig.run("ld.lld", "-static", "-o", source.with_suffix(".elf"), start, own, *archives)
    elf = source.with_suffix(".elf").read_bytes()
    (kernel,) = (at for name, _, at, _ in _native.Program(elf).symbols() if name == "kernel")
    return elf, Setup(core, measured=kernel)


def clang_for(core):
    return [zig.HOME / "zig", "clang", *target_of(core).FLAGS]


@pytest.mark.parametrize(("name", "library", "lazy"), LIBRARIES)
def test_a_users_compiler_keeps_the_time_constant(name, library, lazy, mips, tmp_path):
    source, cached = generated(tmp_path, name, library, lazy), load_core("vexriscv")
    for core, level in [(cached, "-O3"), (mips, "-O2")]:
        assert len(timings(*compiled_by(clang_for(core), source, core, level), name)) == 1
    gcc = [tool("riscv64-unknown-elf-gcc"), "-march=rv32im", "-mabi=ilp32"]
    assert len(timings(*compiled_by(gcc, source, cached, "-O2"), name)) == 1


def test_plain_products_show_the_mips_multipliers_early_end(mips, tmp_path):
    source = generated(tmp_path, "2^89 - 1", "generic", "off")
    build = compiled_by(clang_for(mips), source, mips, "-O2", "-DPLAIN_PRODUCTS")
    assert len(timings(*build, "2^89 - 1")) > 1


@pytest.mark.parametrize(("name", "library", "lazy"), LIBRARIES[::2])
def test_our_own_builds_keep_the_time_constant(name, library, lazy, core, tmp_path):
    harness = harness_of(generated(tmp_path, name, library, lazy), core, function="kernel")
    for build in (harness.reference, built(harness, recipes.USUAL[-1])):
        assert len(timings(build.execution.elf, build.execution.setup, name)) == 1


@pytest.mark.parametrize("name", ["2^61 - 1", "x^63 + x + 1"])
def test_new_instructions_keep_the_time_constant(name, core, tmp_path):
    source = generated(tmp_path, name, "specialised", "paper", "(a + b) * (a - b), b**2")
    establish(harness := harness_of(source, core, function="kernel"))
    limits = Limits(Ports.parse("3/1"), max_instructions=2, effort=0.1)
    build = pipeline.run(harness, searching(limits, harness.cost_model)).verdict().build
    assert build.instructions
    assert len(timings(build.execution.elf, build.execution.setup, name)) == 1
