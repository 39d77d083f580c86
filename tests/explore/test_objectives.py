"""Area budgets, energy and code size."""

import pytest
from builds import profile_text
from environment import ROOT

import autoise
from autoise import AutoiseError, Options
from autoise.inputs.cores import load_core

MURMUR = ROOT / "benchmarks/kernels/murmur3.c"


def test_no_point_of_a_sweep_exceeds_its_budget_or_is_slower_than_a_smaller():
    options = Options(function="kernel", ports=["3/1"], pareto=True, effort=0.3)
    *limited, free = runs = autoise.analyze(MURMUR, options).runs
    assert len(limited) >= 4
    assert free.area_budget == free.core_area
    assert all(run.area <= run.area_budget for run in limited)
    cycles = [run.measured_cycles for run in runs]
    assert cycles == sorted(cycles, reverse=True)
    assert len(set(cycles)) >= 3


def test_energy_follows_from_the_mix_and_the_added_logic():
    (run,) = autoise.analyze(MURMUR, Options(function="kernel")).runs
    model = load_core("rv32im").energy
    assert sum(run.base_build.mix.values()) == run.base_retired
    assert run.build.mix["custom"] == sum(use.uses for use in run.instructions)

    def issuing(build):
        return sum(getattr(model, kind) * count for kind, count in build.mix.items())

    before = issuing(run.base_build) + model.cycle * run.base_cycles
    after = issuing(run.build) + (model.cycle + model.gate_cycle * run.area) * run.measured_cycles
    after += model.gate_use * sum(use.uses * use.area for use in run.instructions)
    assert (run.base_build.energy, run.build.energy) == pytest.approx((before, after), abs=0.1)


def test_each_objective_wins_on_its_own_measure(write):
    # Logic that leaks this much makes a multiplier in a new instruction cost more than it saves.
    leaky = profile_text("rv32im").replace("= 0.0001 ", "= 0.002 ")
    common = {"function": "kernel", "core": write("leaky.toml", leaky), "effort": 0.3}
    runs = {
        objective: autoise.analyze(MURMUR, Options(minimize=objective, **common)).runs[0]
        for objective in ("cycles", "energy", "size")
    }
    quick, frugal, small = runs.values()
    assert quick.measured_cycles < min(frugal.measured_cycles, small.measured_cycles)
    assert frugal.build.energy < min(quick.build.energy, frugal.base_build.energy)
    assert small.build.code_size < min(quick.build.code_size, small.base_build.code_size)
    assert max(run.base_cycles for run in runs.values()) <= quick.base_cycles
    assert [run.objective for run in runs.values()] == list(runs)


def test_a_shared_set_follows_the_objective_too(write):
    # One program's time is in a short loop, and its size in a long run of another operation.
    once = "".join(f"v[{i}] = (v[{i}] | v[{i + 1}]) - (v[{i}] >> 3) * 5;\n" for i in range(40))
    source = f"""unsigned v[41] = {{9, 8, 7}};
    __attribute__((noinline)) void once(void) {{ {once} }}
    int main(void) {{
        for (volatile int i = 0; i < 9000; i++) v[0] = (v[0] << 7 ^ v[0] >> 9) + (v[0] >> 2 ^ 77);
        once();
        return v[5] & 1;
    }}"""
    programs = [write("first.c", source), write("second.c", source.replace("9000", "8000"))]
    quick, small = (
        autoise.share(programs, Options(minimize=objective, max_ises=1, effort=0.2)).runs[0]
        for objective in ("cycles", "size")
    )
    assert quick.measured_cycles < small.measured_cycles
    assert small.build.code_size < min(quick.build.code_size, small.base_build.code_size)
    assert not small.optimal


def test_energy_needs_its_figures(write):
    plain = profile_text("rv32im").partition("[energy]")[0]
    with pytest.raises(AutoiseError, match=r"needs an \[energy\] table"):
        autoise.analyze(MURMUR, Options(core=write("plain.toml", plain), minimize="energy"))


CIPHER = """
#include <stdint.h>
static const uint8_t box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
uint8_t key[8] = {1, 2, 3, 4, 5, 6, 7, 200};
void encrypt(uint8_t *out, const uint8_t *in) {
    uint8_t s[8];
    for (int i = 0; i < 8; i++) s[i] = in[i];
    for (int r = 0; r < 3; r++) {
        for (int i = 0; i < 8; i++) {
            uint8_t x = s[i] ^ key[(i + r) & 7];
            s[i] = box[x & 15] << 4 | box[x >> 4];
        }
        for (int i = 0; i < 8; i++) s[i] += (uint8_t)(s[(i + 1) & 7] << 1 | s[(i + 1) & 7] >> 7);
    }
    for (int i = 0; i < 8; i++) out[i] = s[i];
}
int main(void) { uint8_t a[8] = {0}, b[8]; encrypt(b, a); return b[0]; }"""


def test_the_baseline_is_the_fastest_software_even_for_size(write):
    source = write("cipher.c", CIPHER)
    (quick,), (small,) = (
        autoise.analyze(source, Options(function="encrypt", minimize=objective, max_ises=0)).runs
        for objective in ("cycles", "size")
    )
    assert small.base_cycles == quick.base_cycles
    assert (quick.optimal, small.optimal) == (True, False)
