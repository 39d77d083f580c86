"""Instructions that hold a loop or take turns on a multiplier, from C to the RTL cores."""

import pytest
from environment import ROOT
from export_tools import installed

import autoise
from autoise import Options
from autoise.report.details import about
from autoise.report.files import save_reports

EXAMPLES = ROOT / "examples/loops.c"
ROLLED = ["-fno-unroll-loops"]

CRC16 = """uint16_t crc = y;
    crc ^= (uint8_t)x << 8;
    for (int bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    return crc;"""
POPCOUNT = "uint32_t n = y; for (int bit = 0; bit < 32; bit++) n += x >> bit & 1; return n;"
REVERSAL = "for (int bit = 0; bit < 23; bit++) y = y << 1 | x & 1, x >>= 1; return y;"
# Nothing says that its table and its count are constant, and its sum is in memory.
UNDECLARED = """static uint32_t steps[12] = {7, 90, 13, 5, 77, 2, 64, 31, 8, 19, 3, 50}, count = 12;
    static uint32_t sum;
    sum = x;
    for (uint32_t i = 0; i < count; i++) sum += (sum >> 3 ^ y ^ sum << 5) + steps[i];
    return sum;"""
POWER = """uint32_t power = 1;
    for (int bit = 0; bit < 8; bit++, x *= x) if (y >> bit & 1) power *= x;
    return power;"""
THREE_PRODUCTS = """
    #define MIX(v, n) (v ^ v >> 15 ^ v << n)
    for (int rounds = 3 + (x >> 30); rounds--;) {
        uint32_t a = x * y, b = MIX(x, 1) * MIX(y, 2), c = MIX(x, 3) * MIX(y, 4);
        x = MIX(a, 5) ^ MIX(b, 6) ^ MIX(c, 7);
    }
    return x;"""


def program(body):
    return f"""#include <stdio.h>
        #include "{EXAMPLES}"
        uint64_t kernel(uint32_t x, uint32_t y) {{ {body} }}
        int main(void) {{
            uint64_t sum = 0;
            for (uint32_t n = 0, x = 0; n < 40; n++, x = x * 2654435761u + 12345)
                sum = sum * 31 + kernel(x, ~x * n);
            printf("%08x%08x\\n", (unsigned)(sum >> 32), (unsigned)sum);
        }}"""


def saved(result, folder):
    save_reports(result, folder)
    return folder / result.runs[0].ises


@pytest.mark.parametrize(
    ("body", "area", "state", "speedup"),
    [
        (CRC16, 2000, 0, 2),
        (POPCOUNT, 2000, 0, 20),
        (REVERSAL, 2000, 0, 20),
        ("return isqrt(x);", 3000, 0, 6),
        ("return sine(x >> 16);", 6000, 0, 4),
        ("return xtea(x, y);", 6000, 32, 10),
    ],
    ids=["crc16", "popcount", "reversal", "isqrt", "cordic", "xtea"],
)
def test_a_rolled_loop_becomes_an_instruction(body, area, state, speedup, write, on_host):
    source = write("a.c", program(body))
    options = Options(function="kernel", cflags=ROLLED, area=[area], state=state)
    (run,) = autoise.analyze(source, options).runs
    assert run.stdout == on_host(source).stdout
    assert run.area <= area
    assert speedup < run.speedup <= run.profile.ceiling
    assert {use.uses for use in run.instructions} == {40}


@pytest.mark.parametrize("cflags", [ROLLED, []])
def test_less_area_buys_a_longer_loop(cflags):
    options = Options(function="carryless_product", cflags=cflags, area=[None, 4000, 2400])
    runs = autoise.analyze(EXAMPLES, options).runs
    whole, short, long = (max(run.instructions, key=lambda use: use.latency) for run in runs)
    assert whole.latency < short.latency < long.latency <= 32
    assert not whole.circuit
    assert f"a loop of {long.latency} cycles" in ", ".join(about(long))
    assert runs[2].area < 0.4 * runs[0].area
    assert runs[2].speedup > 4


def test_a_loop_is_held_although_its_variables_are_in_memory(write, on_host):
    source = write("a.c", program(UNDECLARED))
    (run,) = autoise.analyze(source, Options(function="kernel", area=[3500])).runs
    assert run.stdout == on_host(source).stdout
    assert any(use.circuit for use in run.instructions)


def test_a_rolled_loop_may_take_turns_on_the_multiplier(write, on_host):
    source = write("a.c", program(POWER))
    (run,) = autoise.analyze(source, Options(function="kernel", cflags=ROLLED, area=[9000])).runs
    (use,) = run.instructions
    assert (use.shares_multiplier, use.uses, run.stdout) == (True, 40, on_host(source).stdout)
    assert run.speedup > 3


def test_less_area_buys_a_pass_of_one_multiplier_for_each_product(write):
    options = Options(function="kernel", area=[None, 6000], max_ises=1)
    runs = autoise.analyze(write("a.c", program(THREE_PRODUCTS)), options).runs
    (own,), (shared,) = (run.instructions for run in runs)
    assert own.c.count(" * ") == shared.c.count(" * ") == 3
    assert (own.shares_multiplier, shared.shares_multiplier) == (False, True)
    assert own.latency < shared.latency
    assert runs[1].area < runs[0].area / 4


@pytest.mark.parametrize("limit", [{"area": [600]}, {"max_latency": 4}])
def test_a_loop_that_no_instruction_holds_stays_rolled(limit):
    options = Options(function="isqrt", cflags=ROLLED, **limit)
    (run,) = autoise.analyze(EXAMPLES, options).runs
    calls = 64
    assert run.build.mix["branch"] >= 16 * calls
    assert all(use.latency <= 4 for use in run.instructions)


def test_a_loop_that_unrolling_would_fold_away_stays_rolled(write):
    body = """for (int i = 0; i < 16; i++) x ^= x << i, y += x;
        return (y ^ y >> 3) + (y << 5);"""
    options = Options(function="kernel", cflags=ROLLED)
    (run,) = autoise.analyze(write("a.c", program(body)), options).runs
    assert run.build.mix["branch"] >= 16 * 40


def test_of_two_loops_one_may_be_held(write):
    source = write("a.c", program("return xtea(isqrt(x), y);"))
    (run,) = autoise.analyze(source, Options(function="kernel", cflags=ROLLED, area=[4500])).runs
    assert run.build.mix["branch"] >= 32 * 40
    assert any(use.circuit for use in run.instructions)


def test_rolled_multiplication_is_as_fast_as_the_hand_design():
    options = Options(function="field_mul", cflags=ROLLED, core="mips32-4km", state=96)
    (found,) = autoise.analyze(ROOT / "kernels/gf2m/word_level.c", options).runs
    designs = ROOT / "designs"
    (by_hand,) = autoise.simulate(designs / "mulgf2.c", options, ises=designs / "mulgf2.json").runs
    assert found.measured_cycles <= by_hand.measured_cycles


def test_a_design_may_have_a_loop_that_software_keeps_rolled():
    options = Options(function="isqrt", cflags=ROLLED)
    (run,) = autoise.analyze(EXAMPLES, options, designs=["isqrt"]).runs
    assert run.speedup > 10


def test_programs_share_a_loop(write):
    sources = [
        write("a.c", program("return isqrt(x) + y;")),
        write("b.c", program("return isqrt(x * y);")),
    ]
    runs = autoise.share(sources, Options(function="kernel", cflags=ROLLED, area=[3000])).runs
    assert all(run.instructions[0].circuit and run.speedup > 5 for run in runs)


@pytest.mark.parametrize("core", ["picorv32", "vexriscv"])
@pytest.mark.parametrize(
    ("body", "limits", "built_as", "count"),
    [
        ("return carryless_product(isqrt(x), y);", {"area": [5500]}, "circuit", 2),
        (THREE_PRODUCTS, {"area": [16_000], "max_ises": 1}, "shares_multiplier", 1),
    ],
    ids=["loops", "products"],
)
def test_it_runs_on_the_rtl_in_the_cycles_that_we_count(
    core, body, limits, built_as, count, write, on_host, tmp_path
):
    installed(core)
    source = write("a.c", program(body))
    options = Options(function="kernel", core=core, **limits)
    result = autoise.analyze(source, options)
    (ours,) = result.runs
    assert sum(bool(getattr(use, built_as)) for use in ours.instructions) >= count
    ises = saved(result, tmp_path / "out")
    (theirs,) = autoise.simulate(source, Options(function="kernel"), ises=ises, on=core).runs
    assert theirs.stdout == on_host(source).stdout
    assert [use.uses for use in theirs.instructions] == [use.uses for use in ours.instructions]
    assert theirs.measured_cycles == pytest.approx(ours.measured_cycles, rel=0.05)
