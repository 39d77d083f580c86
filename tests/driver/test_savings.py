"""A set does in a user's build what it did in the analysis that found it.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run of the generated programs.
"""

import re

import accumulator_generator
import loop_generator
import program_generator
import pytest
from driving import cc, executed, ran, saved_set, uses_of
from environment import ROOT, tool
from firmware import IN_DRAM, PICOLIBC, RV32IM
from mutations import seeds

pytestmark = pytest.mark.slow

KINDS = {
    "plain": ("benchmarks/kernels/xtea.c", {"ports": ["2/1"]}),
    "wide": ("benchmarks/kernels/biquad.c", {"ports": ["4/2"]}),
    "packed": ("benchmarks/loops/downscale.c", {"ports": ["3/1"]}),
    "packed, fixed trips": ("benchmarks/kernels/transpose8x8.c", {"ports": ["2/1"]}),
    "packed, with a helper": ("tests/driver/kernels/max_pool.c", {"ports": ["3/1"]}),
    "packed, in two shapes": ("tests/driver/kernels/low_pass.c", {"ports": ["3/1"]}),
    "overlapping": ("tests/driver/kernels/long_product.c", {"ports": ["3/1"], "area": [15_000]}),
    "memory": ("benchmarks/loops/sparse_product.c", {"ports": ["3/1"], "allow": ["memory"]}),
    "loop": ("benchmarks/loops/correlation.c", {"ports": ["3/1"], "allow": ["loops"]}),
    "loop over a static": (
        "tests/driver/kernels/common_subsequence.c",
        {"ports": ["3/1"], "allow": ["memory", "loops"]},
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_most_of_the_saving_is_kept_when_gcc_links(kind, write, tmp_path):
    path, options = KINDS[kind]
    found, ises = saved_set(ROOT / path, tmp_path, **options)
    # Or it would have no symbol to measure.
    text = (ROOT / path).read_text()
    source = write("k.c", re.sub(r"(?m)^(?=\w+ kernel\()", "__attribute__((weak)) ", text))
    cc(ises, *RV32IM, PICOLIBC[0], "-O2", "-c", source, cwd=tmp_path)
    ran(tool("riscv64-unknown-elf-gcc"), *RV32IM, *PICOLIBC, *IN_DRAM, "k.o", cwd=tmp_path)
    run = executed(tmp_path / "a.out", ises, function="kernel")
    assert run.stdout == found.stdout
    assert found.speedup > 1.2
    saved = found.base_cycles - found.measured_cycles
    assert found.base_cycles - run.measured_cycles >= 0.85 * saved


SETTINGS = [
    (program_generator, {"ports": ["4/2"]}),
    (accumulator_generator, {"ports": ["2/1"], "state": 96}),
    (loop_generator, {"ports": ["3/1"]}),
    (loop_generator, {"ports": ["3/1"], "allow": ["memory", "loops"]}),
    (program_generator, {"ports": ["2/1"], "core": "mips32-4km"}),
]
LEVELS = [["-O2"], ["-O2", "-g"], ["-O3", "-fPIC"], ["-Os"]]


# In the last, an instruction ends with steps that change nothing in the code that it matches.
@pytest.mark.parametrize("seed", [*seeds(len(SETTINGS)), 9])
def test_a_generated_program_prints_what_the_host_does(seed, write, tmp_path):
    generator, options = SETTINGS[seed % len(SETTINGS)]
    source = write("generated.c", generator.generate(seed))
    _, ises = saved_set(source, tmp_path, effort=0.2, **options)
    is_mips = "core" in options
    flags = [flag for flag in LEVELS[seed % len(LEVELS)] if not (is_mips and flag == "-fPIC")]
    cc(ises, *flags, "-w", source, cwd=tmp_path)
    run = executed(tmp_path / "a.out", ises, argv=["others"])
    assert run.stdout == loop_generator.on_host(source).decode()
    assert uses_of(run) or seed >= len(SETTINGS)
