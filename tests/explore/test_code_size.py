"""The selection sees what a word of code costs."""

import pytest
from environment import ROOT

import autoise
from autoise import Options

pytestmark = pytest.mark.slow

TWO_PARTS = """
#include <stdio.h>
volatile unsigned seed = 7;
#define ROTATE(x, n) ((x) << (n) | (x) >> (32 - (n)))
__attribute__((noinline)) unsigned tight(unsigned x, unsigned y) {
    for (int i = 0; i < ROUNDS; i++) x = (ROTATE(x, 5) ^ y) + x;
    return x;
}
__attribute__((noinline)) unsigned sprawling(unsigned x, unsigned y) {
    STEPS
    return x;
}
unsigned kernel(unsigned x) {
    for (int i = 0; i < CALLS; i++) x = TIGHT_CALLS;
    return x;
}
int main(void) { printf("%u\\n", kernel(seed)); }
"""


def two_parts(write, rounds, steps, calls, tight_calls):
    step = "x = ((x >> 3) - (x & y)) ^ (x << 2);"
    text = TWO_PARTS.replace("ROUNDS", str(rounds)).replace("STEPS", step * steps)
    return write("parts.c", text.replace("TIGHT_CALLS", tight_calls).replace("CALLS", str(calls)))


def operations_of(run):
    return {step.op for use in run.instructions for step in use.datapath.steps}


def test_an_instruction_that_only_makes_room_lets_the_fastest_code_fit(write):
    source = two_parts(write, 64, 12, 500, "tight(i ? x : sprawling(x, seed), seed)")
    options = {"function": "kernel", "area": [1800], "effort": 0.2}
    (free,) = autoise.analyze(source, Options(max_code_size=1000, **options)).runs
    limit = free.build.code_size - 60
    (tight,) = autoise.analyze(source, Options(max_code_size=limit, **options)).runs
    assert "sub" not in operations_of(free)
    assert tight.build.code_size <= limit
    assert tight.measured_cycles <= 1.01 * free.measured_cycles
    assert not tight.optimal


@pytest.mark.parametrize(("size", "chosen"), [(512, "sub"), (65536, "add")])
def test_code_that_misses_the_cache_counts_for_more(size, chosen, write):
    source = two_parts(write, 1000, 100, 20, "tight(sprawling(x, seed), seed)")
    cache = f"[instruction_cache]\nsize = {size}\nline = 16\nmiss = 80\n"
    core = write("cached.toml", (ROOT / "profiles/rv32im.toml").read_text() + cache)
    options = Options(function="kernel", core=core, max_ises=1, effort=0.2)
    (run,) = autoise.analyze(source, options).runs
    assert chosen in operations_of(run)
