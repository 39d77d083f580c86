"""`--allow loops`, from C to a measured result. Set AUTOISE_SEEDS=FIRST:LAST for a longer run."""

import re
from dataclasses import replace

import loop_generator
import pytest
from mutations import seeds

import autoise
from autoise import AutoiseError, Options
from autoise.model.instruction import MAX_STATE_REGISTERS
from autoise.report import sentences

LOOPS = Options(function="kernel", allow=["loops"], ports=["3/1"], area=[15_000], effort=0.2)

MAIN = """#include <stdint.h>
#include <stdio.h>
static uint32_t a[160], b[160], c[160];
%s
int main(void)
{
    uint32_t sum = 1;
    for (int i = 0; i < 160; i++)
        a[i] = b[159 - i] = sum = sum * 1664525 + 1013904223;
    sum = %s;
    for (int i = 0; i < 160; i++)
        sum = sum * 31 + a[i] + c[i];
    printf("%%08x\\n", (unsigned)sum);
    return 0;
}"""
DOT = """int kernel(const int16_t *x, const int16_t *y, int n)
{
    int64_t sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum >> 9;
}"""
BLEND = """int kernel(uint32_t *to, const uint32_t *from, int n)
{
    for (int i = 0; i < n; i++)
        to[i] = from[i] > 1u << 31 ? from[i] / 8 + i : from[i] ^ from[i] >> 7;
    return 0;
}"""


def program(write, kernel, call, name="program.c"):
    return write(name, MAIN % (kernel, call))


def only_run(result):
    assert not result.warnings
    (run,) = result.runs
    return run


def loops_of(run):
    return [use for use in run.instructions if use.repetition]


@pytest.fixture(scope="module")
def dot(tmp_path_factory):
    source = tmp_path_factory.mktemp("dot") / "dot.c"
    source.write_text(MAIN % (DOT, "kernel((int16_t *)a + 1, (int16_t *)b, 301)"))
    run = only_run(autoise.analyze(source, LOOPS))
    ises = source.with_name("ises.json")
    ises.write_text(run.instruction_set().model_dump_json())
    return source, run, ises


def test_a_dot_product_takes_a_cycle_for_each_word(dot, on_host):
    source, run, _ = dot
    (loop,) = loops_of(run)
    assert run.stdout == on_host(source, "-fno-strict-aliasing").stdout
    assert loop.loads == 151 + 151
    assert loop.loads < run.measured_cycles < 1.25 * loop.loads
    assert loop.latency <= 64
    assert "dot.c:8" in loop.lines
    assert run.area <= 15_000
    assert not run.optimal
    assert run.estimated_cycles_with_loops is None


def test_a_loop_with_lanes_stores_whole_words(write):
    kernel = """int kernel(uint8_t *to, const uint8_t *from, int n)
    {
        for (int i = 0; i < n; i++)
            to[i] = from[i] > 200 ? 255 : from[i] + 55;
        return 0;
    }"""
    source = program(write, kernel, "kernel((uint8_t *)c, (uint8_t *)a, 600)")
    (loop,) = loops_of(only_run(autoise.analyze(source, LOOPS)))
    assert loop.accesses == ((False, 4), (True, 4))


def test_without_the_option_the_report_estimates_it(dot):
    source, with_loops, _ = dot
    result = autoise.analyze(source, replace(LOOPS, allow=()))
    estimate = only_run(result).estimated_cycles_with_loops
    assert 0.5 < estimate / with_loops.measured_cycles < 2
    assert "With --allow loops, the speedup is estimated at" in sentences.verdicts(result)[-1]


def test_a_saved_loop_is_found_in_another_program(dot, write):
    _, run, ises = dot
    kernel = DOT.replace("x[i] * y[i]", "x[i + 3] * y[i]").replace("i < n", "i < n / 2")
    other = program(write, kernel, "kernel((int16_t *)a, (int16_t *)b, 500)")
    again = only_run(autoise.simulate(other, Options(function="kernel"), ises=ises))
    assert again.speedup > 0.8 * run.speedup


def test_a_saved_loop_that_matches_nowhere_is_named(dot, write):
    other = program(write, BLEND, "kernel(c, a, 150)")
    result = autoise.simulate(other, Options(function="kernel"), ises=dot[2])
    assert any(
        re.search(r"'loop_\w+' is not used: no loop", warning) for warning in result.warnings
    )


def test_a_core_refuses_what_it_cannot_host(dot):
    source, _, ises = dot
    with pytest.raises(AutoiseError, match=r"--allow loops: the core vexriscv .*`hosts`.*picorv32"):
        autoise.analyze(source, replace(LOOPS, core="vexriscv"))
    with pytest.raises(AutoiseError, match=r"'loop_\w+' cannot run: the core mips32-4km cannot"):
        autoise.simulate(source, Options(core="mips32-4km"), ises=ises)


def test_the_limits_hold_and_a_budget_without_room_changes_nothing(dot):
    options = replace(LOOPS, area=[1500, 7000], max_latency=16, max_ises=1)
    tight, roomy = autoise.analyze(dot[0], options).runs
    (without,) = autoise.analyze(dot[0], replace(options, area=[1500], allow=())).runs
    assert (tight.base_cycles, tight.measured_cycles) == (
        without.base_cycles,
        without.measured_cycles,
    )
    (loop,) = roomy.instructions
    assert loop.repetition
    assert loop.latency <= 16
    assert roomy.area <= 7000


@pytest.mark.parametrize(("target", "is_reordered"), [("c", True), ("a + 1", False)])
def test_accesses_keep_their_order_if_the_profiled_arrays_overlap(target, is_reordered, write):
    run = only_run(autoise.analyze(program(write, BLEND, f"kernel({target}, a, 150)"), LOOPS))
    (loop,) = loops_of(run)
    assert loop.iterations == 150
    assert bool(loop.repetition.disjoint) == is_reordered


def test_a_loop_that_is_seen_to_be_misaligned_stays_in_software(write):
    source = program(write, BLEND, "kernel(c, (uint32_t *)((char *)a + 1), 150)")
    assert not loops_of(only_run(autoise.analyze(source, LOOPS)))


def test_programs_share_one_instruction_for_equal_loops(dot, write):
    second = program(write, DOT, "kernel((int16_t *)b, (int16_t *)a, 200)")
    idle = program(write, "int kernel(uint32_t x) { return x >> 3 ^ x; }", "kernel(sum)", "idle.c")
    result = autoise.share([dot[0], second, idle], LOOPS)
    assert [[bool(use.uses) for use in loops_of(run)] for run in result.runs] == [[1], [1], [0]]


def test_state_and_loops_have_registers_of_their_own(write, on_host):
    kernel = """static uint32_t mix(const uint32_t *x)
    {
        uint64_t sum = 0;
    #pragma unroll
        for (int i = 0; i < 24; i++)
            sum += (uint64_t)x[i] * x[47 - i];
        return sum ^ sum >> 32;
    }
    int kernel(const uint32_t *x, const char *text)
    {
        int length = 0;
        while (text[length] != 77)
            length++;
        return mix(x) + length;
    }"""
    source = program(write, kernel, "(((char *)c)[60] = 77, kernel(a, (char *)c))")
    run = only_run(autoise.analyze(source, replace(LOOPS, ports=["2/1"], state=64)))
    assert run.stdout == on_host(source).stdout
    used = (use for use in run.instructions if use.uses)
    kinds = {
        (bool(u.repetition), r.number >= MAX_STATE_REGISTERS) for u in used for r in u.state_writes
    }
    assert kinds == {(True, True), (False, False)}


# The last gets lanes from two recipes in turn.
@pytest.mark.parametrize("seed", [*seeds(3), 2038])
def test_a_generated_loop_is_right_on_inputs_that_it_was_not_searched_on(seed, tmp_path):
    allow = ["loops", "memory"][: 1 + seed % 2]
    run = loop_generator.check(seed, tmp_path, allow=allow, effort=0.1, max_ises=1 + seed % 3)
    assert loops_of(run) or seed >= 3


@pytest.mark.parametrize("seed", seeds(1))
def test_a_generated_loop_is_right_on_rv64gc(seed, tmp_path):
    allow = ["loops", "memory"][: 1 + seed % 2]
    run = loop_generator.check(seed, tmp_path, core="rv64gc", allow=allow, effort=0.1)
    assert loops_of(run) or seed
