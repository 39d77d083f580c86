"""`--allow memory`, from C to a measured result.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run of the generated programs.
"""

import os
from dataclasses import replace

import pytest
from access_generator import generate
from builds import built, harness_of, lowered, rewritten
from environment import ROOT
from mutations import seeds
from sample_accesses import ALL_HOLD, INDEXED, SAMPLES, USES

import autoise
from autoise import Options
from autoise.check import equivalence
from autoise.hardware import area
from autoise.inputs.cores import load_core
from autoise.llvm import recipes
from autoise.model.instruction import StateRegister
from autoise.model.instruction_set import InstructionSet
from autoise.model.ports import Ports
from autoise.search.select import Limits, match, search

PORTS = [Ports(2, 1), Ports(3, 1), Ports(3, 2), Ports(4, 2), Ports(6, 3)]
RECIPES = [recipes.REFERENCE, recipes.FLAT, recipes.USUAL[0]]
HISTOGRAM = """#include <stdint.h>
#include <stdio.h>
uint8_t pixels[300];
uint16_t counts[256];
uint32_t palette[64], colours[300];
void kernel(int n) {
    _Pragma("nounroll") for (int i = 0; i < n; i++) counts[pixels[i]]++;
    _Pragma("nounroll") for (int i = 0; i < n; i++) colours[i] = palette[pixels[i] >> 2] ^ n;
}
int main(int count, char **_) {
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 300; i++) palette[i % 64] = 7 * (pixels[i] = i * i * 40503u >> 9);
    kernel(299 + count);
    for (int i = 0; i < 300; i++) sum = sum * 31 + colours[i] + counts[i % 256];
    printf("%x\\n", (unsigned)sum);
}
"""
MEMORY = Options(function="kernel", ports=["2/1"], allow=["memory"], area=[3000], effort=0.2)


CASES = [(["rv32im", "picorv32"][seed % 2], seed) for seed in seeds(6)]
CASES += [("rv64gc", seed) for seed in seeds(2)]


@pytest.mark.parametrize(("core_name", "seed"), CASES)
def test_a_generated_program_prints_what_the_host_does(core_name, seed, write, on_host):
    core, source = load_core(core_name), write("a.c", generate(seed, core_name == "rv64gc"))
    harness = harness_of(source, core, function="kernel")
    code = lowered(harness, built(harness, RECIPES[seed % len(RECIPES)]))
    graph = code.graph.with_accesses
    limits = Limits(PORTS[seed % len(PORTS)], 24, max_area=12_000 + 6000 * (seed % 4), effort=0.3)

    found = search(graph.dataflow, 0, graph.prices, limits).refined()
    holding = [member for member in found.instructions if member.accesses]
    again = match(graph.dataflow, holding, graph.prices).quick()

    assert holding or "AUTOISE_SEEDS" in os.environ
    assert area.bound(found.instructions, core.host) <= limits.max_area
    assert all(member.ports.fits(limits.ports) for member in holding)
    assert bool(again.sites) == bool(holding)
    for selection in (found, again):
        equivalence.check(graph, selection, "a.c")
        execution = rewritten(harness, code, selection, graph).execution
        assert execution.outcome.stdout.decode() == on_host(source).stdout


def test_a_set_with_accesses_is_faster_and_is_matched_again(write, on_host, tmp_path):
    source = write("histogram.c", HISTOGRAM)
    (plain,) = autoise.analyze(source, replace(MEMORY, allow=[])).runs
    result = autoise.analyze(source, MEMORY)
    (run,) = result.runs
    assert (plain.kinds, run.kinds, run.optimal) == ((), ("memory",), False)
    assert run.stdout == on_host(source).stdout
    assert run.area <= 3000
    assert run.measured_cycles <= plain.measured_cycles - 300
    moved = {
        "load": sum(use.loads for use in run.instructions),
        "store": sum(use.stores for use in run.instructions),
    }
    assert moved["load"] >= 300
    for kind, count in moved.items():
        assert run.build.mix[kind] + count == pytest.approx(run.base_build.mix[kind], abs=8)

    autoise.save_reports(result, tmp_path / "out")
    (matched,) = autoise.simulate(
        source, Options(function="kernel"), ises=tmp_path / "out" / run.ises
    ).runs
    assert matched.measured_cycles == run.measured_cycles


def test_a_proof_about_registers_is_not_claimed_for_accesses():
    options = replace(MEMORY, function="mix")
    source = ROOT / "examples" / "mix.c"
    assert autoise.analyze(source, replace(options, allow=[])).runs[0].optimal
    assert not autoise.analyze(source, options).runs[0].optimal


def test_a_saved_instruction_is_used_only_where_its_accesses_fit(write):
    counting = INDEXED.model_copy(update={"name": "counting", "state_reads": (StateRegister(0),)})
    ises = InstructionSet(core="rv32im", ports="2/1", recipe="", instructions=[INDEXED, counting])
    source = write(
        "sum.c", HISTOGRAM.replace("uint32_t palette[64],", "int16_t palette[64]; uint32_t")
    )
    result = autoise.simulate(
        source, Options(function="kernel"), ises=write("set.json", ises.model_dump_json())
    )
    assert [use.loads for use in result.runs[0].instructions] == [300, 0]
    (warning,) = result.warnings
    assert "'counting' is not used: its operations match nowhere" in warning


def test_a_program_calls_intrinsics_that_load_store_and_repeat(write):
    ises = InstructionSet(core="rv32im", ports="3/2", recipe="", instructions=SAMPLES)
    main = '#include <stdio.h>\nint main(void) { uint32_t n; run(&n); printf("%u", (unsigned)n); }'
    source, saved = write("use.c", USES + main), write("set.json", ises.model_dump_json())
    (run,) = autoise.simulate(source, Options(function="run"), ises=saved).runs
    assert run.stdout == str(ALL_HOLD)
    assert [use.iterations for use in run.instructions[-2:]] == [21, 6]
