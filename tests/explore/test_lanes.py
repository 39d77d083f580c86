"""Packed instructions, found in scalar C.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run of the generated loops.
"""

import pytest
from builds import harness_of
from environment import ROOT
from export_tools import installed
from loop_generator import check
from mutations import seeds

import autoise
from autoise import Options
from autoise.stages.lanes import LaneCode

LOOPS = ROOT / "benchmarks/loops"
SETTINGS = [
    {"ports": ["3/1"]},
    {"ports": ["2/1"], "core": "picorv32"},
    {"ports": ["4/2"], "core": "mips32-4km"},
]


def analysed(source, ports="3/1", **options):
    options = Options(function="kernel", ports=[ports], area=[15_000], **options)
    (run,) = autoise.analyze(source, options).runs
    return run


def count(use, op):
    return sum(step.op == op for step in use.datapath.steps)


@pytest.mark.parametrize("seed", seeds(len(SETTINGS)))
def test_a_generated_loop_is_right_on_inputs_that_it_was_not_searched_on(seed, tmp_path):
    check(seed, tmp_path, effort=0.2, **SETTINGS[seed % len(SETTINGS)])


@pytest.mark.parametrize(("ports", "least"), [("2/1", 2.5), ("3/1", 3)])
def test_a_dot_product_takes_four_bytes_at_once_at_their_own_width(ports, least):
    options = Options(function="dot_product", ports=[ports], area=[15_000])
    (run,) = autoise.analyze(ROOT / "kernels/dot8/byte_loads.c", options).runs
    (dot,) = (use for use in run.instructions if count(use, "mul") == 4)
    # One product of words takes 7,914.
    assert dot.area < 7914
    assert run.speedup > least


def test_a_search_gains_although_its_baseline_is_unrolled():
    run = analysed(LOOPS / "scanner.c", "2/1")
    rolled = analysed(LOOPS / "scanner.c", "2/1", cflags=["-fno-unroll-loops"])
    assert (run.base_build.recipe, run.build.recipe) == ("profiled", "lanes")
    assert run.base_cycles < 0.8 * rolled.base_cycles
    assert run.speedup > 2
    assert {"lanes", "profiled"}.isdisjoint(rolled.base_recipes)


XOR = "for (int i = 0; i < n; i++)\n to[i] ^= from[i];\n"
HASH = "for (int i = 0; i < n / 4; i++)\n sum = sum * 31 + from[i] * to[i];\n"
PROGRAM = """unsigned kernel(signed char *to, signed char *from, int n) {
    unsigned sum = 0;
    %s return sum; }
int main(void) {
    static signed char a[800] = {1, 2, 3}, b[800] = {4, 5};
    return kernel(a, b, 800) %% 100; }"""


def test_the_baseline_has_lanes_in_just_the_loops_that_gain_by_them(write):
    xor, hash_, both = (
        analysed(write(f"{at}.c", PROGRAM % loops), max_ises=0)
        for at, loops in enumerate([XOR, HASH, XOR + HASH])
    )
    assert xor.base_build.recipe == both.base_build.recipe == "lanes" != hash_.base_build.recipe
    assert xor.base_cycles < 2 * 800
    assert both.base_cycles < 1.08 * (xor.base_cycles + hash_.base_cycles)


STENCIL = """void kernel(int *to, const int *from, const int *gain, int n) {
    for (int i = 0; i < n; i++)
        to[i] = (from[i] + 2 * from[i + 1] + from[i + 2]) * *gain; }
int main(int count, char **) {
    static int a[402] = {1, 2, 3}, b[400];
    int *volatile to = b, *volatile gain = a + 2;
    kernel(to, a, gain, 399 + count);
    return b[0]; }"""


def test_the_baseline_keeps_in_registers_what_a_loop_instruction_would(write):
    source = write("stencil.c", STENCIL)
    plain, with_loops = (analysed(source, allow=allow) for allow in ([], ["loops"]))
    assert plain.base_build.recipe == plain.build.recipe == "reusing"
    assert plain.base_build.mix["load"] < 1.1 * 400
    assert plain.base_cycles == pytest.approx(with_loops.base_cycles, rel=0.03)


def test_a_program_without_such_loops_is_not_compiled_again(core):
    harness = harness_of(ROOT / "benchmarks/kernels/xtea.c", core, function="kernel")
    assert LaneCode(harness).rolled is None


@pytest.mark.parametrize("simulator", ["picorv32", "spike"])
def test_a_saved_set_matches_again_and_runs_elsewhere(simulator, write):
    installed(simulator)
    source = LOOPS / "brighten.c"
    found = analysed(source, "2/1", core="picorv32")
    options = Options(function="kernel", core="picorv32")
    saved = write("set.json", found.instruction_set().model_dump_json())
    (run,) = autoise.simulate(source, options, ises=saved, on=simulator).runs
    assert (run.build.recipe, run.stdout) == ("lanes", found.stdout)
    assert count(run.instructions[0], "umin") == 4
    assert run.builtin_cycles[1] == found.measured_cycles
    assert run.speedup > 3
    if simulator == "picorv32":
        assert run.measured_cycles == pytest.approx(found.measured_cycles, rel=0.05)
