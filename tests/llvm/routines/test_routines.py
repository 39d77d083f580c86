"""Copies of library routines give what the archives and a real FPU give, bit for bit.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run, which also has cores whose libraries take a minute
to build.
"""

import os
from pathlib import Path

import pytest
from builds import built, harness_of, profile_text
from environment import DEFAULT_TARGET, ROOT
from mutations import seeds

from autoise.inputs.cores import load_core
from autoise.llvm import recipes
from autoise.llvm.routines.calls import routines_called
from autoise.llvm.routines.extraction import routine
from autoise.stages.library import with_library

HERE = Path(__file__).parent
FORMS = {
    "usual": [],
    "for the search, on 32 bits": ["-DFOR_THE_SEARCH", "-U__SIZEOF_INT128__"],
    "without a multiplier": ["-DBIT_BY_BIT"],
}
INTEGERS = slice(11)
ISAS = ["rv32im", "mips32", *["rv32i", "rv32imfc", "rv64im"] * ("AUTOISE_SEEDS" in os.environ)]


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("precision", ["-DFLOAT", "-DDOUBLE"])
def test_soft_float_equals_the_hosts(precision, form, seed, on_host):
    flags = [
        f"-I{ROOT / 'autoise/llvm/routines'}",
        f"-DSEED={seed}",
        "-Dconst=",
        "-ffp-contract=off",
    ]
    said = on_host(HERE / "against_the_fpu.c", precision, *flags, *FORMS[form]).stdout
    *wrong, share_handed_on = said.splitlines()
    assert not wrong[:5]
    assert 0.05 < float(share_handed_on) < 0.4


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("isa", ISAS)
def test_copies_equal_the_archives(isa, seed, write, on_qemu, on_host):
    profile = profile_text("rv32im").replace('"rv32im"', f'"{isa}"').replace("lends_mul", "#")
    core = load_core("mips32-4km" if isa == "mips32" else write("core.toml", profile))
    archived = harness_of(HERE / "every_call.c", core, defines=[f"SEED={seed}"])
    first = archived.reference.execution
    linked = {symbol.name for symbol in first.symbols}
    called = linked.intersection(routines_called(first.module.functions.values())) - {"printf"}
    copies = [routine(name, archived.target) for name in sorted(called)]
    assert len(copies) > 30
    harness = with_library(archived, copies)
    for build in (harness.reference, built(harness, recipes.BY_NAME["selects"])):
        assert build.execution.outcome.stdout.splitlines() == first.outcome.stdout.splitlines()
        assert on_qemu(build.execution.elf).stdout == first.outcome.stdout
    # What is left is `printf`, the unusual floats, and on some cores the products.
    assert harness.reference.execution.library_cycles < 0.6 * first.library_cycles
    on_this_machine = on_host(HERE / "every_call.c", f"-DSEED={seed}").stdout.encode()
    assert first.outcome.stdout.splitlines()[INTEGERS] == on_this_machine.splitlines()[INTEGERS]


@pytest.mark.parametrize("name", ["malloc", "rand", "strtok", "putchar", "setjmp", "no_such_one"])
def test_a_routine_with_variables_or_assembly_is_not_copied(name):
    assert routine(name, DEFAULT_TARGET) is None
