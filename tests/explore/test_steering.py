"""Marks in the source: leave a function alone, and name its instructions."""

from dataclasses import replace

import pytest
from environment import DEFAULT_TARGET

import autoise
from autoise import AutoiseError, Options
from autoise.llvm import clang, recipes, zig
from autoise.llvm.annotations import with_marks
from autoise.llvm.reader import read
from autoise.llvm.writer import write as text_of
from autoise.passes.marks import left_alone

QUICK = Options(function="kernel", effort=0.2)
SKIP = '__attribute__((annotate("autoise_skip")))'

PROGRAM = """#include <stdint.h>
#include <stdio.h>
uint32_t a[64];
static uint32_t rotl(uint32_t x, int n) { return x << n | x >> (32 - n); }
ONE static uint32_t scramble(uint32_t x, uint32_t y) { return rotl(x ^ y, 7) + (y >> 3); }
TWO static uint32_t blend(uint32_t x, int n) {
    for (int i = 0; i < n; i++) x = a[i] & 8 ? (x ^ a[i] >> 9) - 77 : rotl(x & 0xff00ff, 5) + a[i];
    return x;
}
uint32_t kernel(uint32_t h, int n) {
    for (int i = 0; i < n; i++) h = scramble(h, a[i]);
    return blend(h, n);
}
int main(void) { for (int i = 0; i < 64; i++) a[i] = i * 2654435761u; printf("%x", kernel(5, 64)); }
"""
LINES_OF_BLEND = {"a.c:6", "a.c:7", "a.c:8"}


def named(name):
    return f'__attribute__((annotate("autoise_name={name}")))'


@pytest.fixture
def marked(write):
    return lambda one="", two="": write("a.c", PROGRAM.replace("ONE", one).replace("TWO", two))


@pytest.mark.parametrize("allow", [[], ["memory", "loops"]])
def test_a_function_is_left_alone_where_it_is_inlined(allow, marked, on_host):
    options = replace(QUICK, allow=allow, state=0 if allow else 32)
    (run,) = autoise.analyze(source := marked(two=SKIP), options).runs
    assert run.stdout == on_host(source).stdout
    assert run.instructions
    assert LINES_OF_BLEND.isdisjoint(line for use in run.instructions for line in use.lines)
    # Operations that the optimiser has moved have no line, so the count must fit too.
    assert max(use.uses for use in run.instructions) <= 64


def test_a_mark_costs_the_baseline_nothing_and_holds_for_a_saved_set(marked, tmp_path):
    result = autoise.analyze(marked(), QUICK)
    autoise.save_reports(result, tmp_path)
    (free,) = result.runs
    assert LINES_OF_BLEND & {line for use in free.instructions for line in use.lines}
    source = marked(SKIP, SKIP)
    (searched,) = autoise.analyze(source, QUICK).runs
    (matched,) = autoise.simulate(source, QUICK, ises=tmp_path / free.ises).runs
    for run in (searched, matched):
        assert run.base_cycles == run.measured_cycles == free.base_cycles


def test_instructions_take_their_functions_names(marked):
    (run,) = autoise.analyze(marked(named("stir"), named("Stir")), replace(QUICK, max_ises=2)).runs
    names = [use.name.lower() for use in run.instructions]
    assert names == ["stir", "stir_2"]
    for use in run.instructions:
        assert use.name.startswith("stir") == ("a.c:5" in use.lines)
        assert f" {use.name}(" in use.c


def test_a_loop_instruction_takes_the_name_too(marked):
    (run,) = autoise.analyze(marked(SKIP, named("fold")), replace(QUICK, allow=["loops"])).runs
    assert [use.name for use in run.instructions if use.repetition] == ["fold"]


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (named("2fast"), "'2fast' cannot name an instruction"),
        (named("a" * 49), "up to 48"),
        (named("a") + named("b"), "already has the name"),
        (SKIP.replace("skip", "skipp"), "unknown annotation 'autoise_skipp'"),
        (f"{SKIP} int variable;", "'variable' is a variable"),
    ],
)
def test_a_wrong_mark_is_refused_with_its_line(mark, message, marked):
    with pytest.raises(AutoiseError, match=rf"a\.c:5: .*{message}"):
        autoise.analyze(marked(mark), QUICK)


@pytest.mark.parametrize("debug", ["-g", "-gline-tables-only"])
def test_marks_outlive_the_optimiser_and_other_annotations_stay(debug, core):
    source = f"""static int inner(int x) {{ return x * 77; }}
        {SKIP} static int alone(int x) {{ {{ int y = inner(x); return y >> 3; }} }}
        __attribute__((annotate("other"))) int f(int x, int y) {{ return alone(x) ^ inner(y); }}"""
    flags = (*DEFAULT_TARGET.FLAGS, "-O2", "-Xclang", "-disable-llvm-passes", debug)
    module = read(zig.clang("c", source.encode(), *flags, "-S", "-emit-llvm").decode())
    optimised = clang.optimise(with_marks(module), recipes.REFERENCE, core, "a.c")
    assert [*optimised.functions] == ["f"]
    assert sorted(node.op for node in left_alone(optimised.functions["f"])) == ["ashr", "mul"]
    assert 'c"other' in text_of(optimised)
