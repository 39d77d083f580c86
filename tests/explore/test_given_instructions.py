"""Saved sets, shared sets and the user's own designs."""

import json
from pathlib import Path

import pytest
from builds import profile_text
from environment import ROOT

import autoise
from autoise import AutoiseError, Options, _native
from autoise.inputs.cores import load_core
from autoise.simulator.builtin import Setup
from autoise.stages.saved_sets import set_for

KERNEL = Options(function="kernel")
SAMPLES = ROOT / "tests" / "samples"

HELPERS = """
#include <stdint.h>
#include <stdio.h>
static inline uint32_t rotl(uint32_t x, int n) { return x << n | x >> (32 - n); }
static inline uint32_t xor_rotate(uint32_t a, uint32_t b) { return rotl(a ^ b, 7); }
static inline uint64_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    return (uint64_t)a * b + c;
}
static inline void butterfly(uint32_t a, uint32_t b, uint32_t *sum, uint32_t *difference) {
    *sum = (a + b) >> 1; *difference = (a - b) ^ a >> 3;
}
static inline uint8_t substitute(uint8_t x) {
    static const uint8_t box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
    return box[x & 15] << 4 | box[x >> 4];
}
static inline uint8_t double_and_add(uint8_t a, uint8_t b) { return a << 1 ^ (a >> 7) * 27 ^ b; }
static inline uint32_t gcd(uint32_t a, uint32_t b) {
    while (b) { uint32_t r = a % b; a = b; b = r; }
    return a;
}
"""


def program(step):
    return f"""{HELPERS}
    uint32_t data[300];
    uint32_t kernel(uint32_t h) {{
        for (int i = 0; i < 100; i++) {{ uint32_t x = data[i]; {step}; }}
        return h;
    }}
    int main(void) {{
        for (int i = 0; i < 100; i++) data[i] = i * 2654435761u;
        printf("%x\\n", kernel(5));
    }}"""


ROTATES = program(
    "data[i] = rotl(h ^ x, 7); data[i + 100] = rotl(h ^ data[i + 100], 12);"
    "data[i + 200] = rotl(h ^ data[i + 200], 19)"
)
OTHER_ROTATES = program("h = rotl(x ^ h, 3) + x")
COUNTS = program("h += __builtin_popcount(x & h)")


def save(result, folder):
    autoise.save_reports(result, folder)
    return folder / result.runs[0].ises


SUM_OF_THREE = """
unsigned kernel(unsigned a, unsigned b, unsigned c) { return (a ^ b) + c; }
int main(void) { return kernel(1, 2, 3); }
"""


def test_an_immediate_serves_several_shifts_here_and_in_another_program(write, tmp_path, on_host):
    found = autoise.analyze(write("a.c", ROTATES), Options(function="kernel", max_ises=1))
    (use,) = found.runs[0].instructions
    assert (use.uses, use.datapath.immediate_bits) == (300, 5)

    other = write("b.c", OTHER_ROTATES)
    (run,) = autoise.simulate(other, KERNEL, ises=save(found, tmp_path / "out")).runs
    assert [use.uses for use in run.instructions] == [100]
    assert run.stdout == on_host(other).stdout
    assert run.speedup > 1.5


@pytest.mark.parametrize(
    ("study", "ports"), [("gfp/schoolbook", "4/2"), ("crc32/byte_table", "2/1")]
)
def test_a_saved_set_gives_its_own_program_the_same_speedup(study, ports, tmp_path):
    source = ROOT / "kernels" / f"{study}.c"
    options = Options(function="field_mul" if "gfp" in study else "crc32", ports=[ports])
    found = autoise.analyze(source, options)
    (again,) = autoise.simulate(source, options, ises=save(found, tmp_path)).runs
    assert again.measured_cycles <= 1.03 * found.runs[0].measured_cycles
    assert (again.ports, again.area) == (ports, found.runs[0].area)


def test_a_set_that_matches_nowhere_changes_nothing(write):
    (run,) = autoise.simulate(write("c.c", COUNTS), KERNEL, ises=SAMPLES / "ises-1.json").runs
    assert run.instructions
    assert (run.speedup, {use.uses for use in run.instructions}) == (1, {0})


def test_an_export_has_its_page_and_the_rewritten_program(autoise_cli, write, tmp_path, core):
    source = write("b.c", OTHER_ROTATES)
    (run,) = (result := autoise.simulate(source, KERNEL, ises=SAMPLES / "ises-1.json")).runs
    autoise.save_reports(result, tmp_path / "report")
    assert autoise.load_result(tmp_path / "report/result.json") == result

    done = autoise_cli("export", f"report/{run.ises}", "--to", "header", "--out", "c")
    made = {Path(line).name: (tmp_path / line).read_bytes() for line in done.stdout.splitlines()}
    assert set(made) == {"autoise.h", "instructions.md", "b-2r1w.ll", "b-2r1w.s", "b-2r1w.elf"}
    assert b".insn r" in made["b-2r1w.ll"]
    assert b".insn r" in made["b-2r1w.s"]
    assert "illegal instruction" in _native.Program(made["b-2r1w.elf"]).run(Setup(core)).fault


def test_an_export_replaces_its_own_makefile_but_not_the_users(write, tmp_path):
    for _ in range(2):
        autoise.export(SAMPLES / "ises-1.json", "spike", tmp_path)
    own = write("Makefile", "all:\n")
    with pytest.raises(autoise.AutoiseError, match="will not replace it"):
        autoise.export(SAMPLES / "ises-1.json", "spike", tmp_path)
    assert own.read_text() == "all:\n"


def test_a_core_with_fixed_ports_pays_for_each_word(write):
    source = write("b.c", SUM_OF_THREE)
    runs = {
        core: autoise.analyze(source, autoise.Options(function="kernel", core=core, ports=["3/1"]))
        for core in ("rv32im", "picorv32")
    }
    assert runs["rv32im"].runs[0].instructions
    assert not runs["picorv32"].runs[0].instructions


def test_files_of_format_1_still_open(write):
    (run,) = autoise.simulate(
        write("b.c", OTHER_ROTATES), KERNEL, ises=SAMPLES / "ises-1.json"
    ).runs
    assert run.speedup > 1.5
    saved = SAMPLES / "result-1.json"
    loaded = autoise.load_result(saved).model_dump(mode="json", exclude_unset=True)
    assert loaded == json.loads(saved.read_text())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":1', '"format":2', "format 2 needs a later version"),
        ('"xor"', '"nand"', "no operation 'nand'"),
        ('"x1"', '"t9"', "reads 't9'"),
        ('"latency":1', '"latency":0', "latency"),
        ('"ports":"2/1"', '"ports":"1/1"', "needs more ports"),
        ("{", "", r"ises.json:1: not valid JSON"),
    ],
)
def test_a_damaged_set_is_refused(old, new, message, write):
    damaged = write("ises.json", (SAMPLES / "ises-1.json").read_text().replace(old, new, 1))
    with pytest.raises(AutoiseError, match=message):
        autoise.simulate(write("b.c", OTHER_ROTATES), KERNEL, ises=damaged)


def test_weights_decide_whom_a_shared_set_serves(write):
    programs = [write("rotates.c", OTHER_ROTATES), write("counts.c", COUNTS)]
    options = Options(function="kernel", max_ises=1)
    for weights, served in [([20, 1], "rotates"), ([1, 20], "counts")]:
        runs = autoise.share(programs, options, weights=weights).runs
        assert runs[0].instruction_set().instructions == runs[1].instruction_set().instructions
        assert [run.variant for run in runs if run.speedup > 1] == [served]
    assert all(run.speedup > 1.5 for run in autoise.share(programs, KERNEL).runs)


def test_two_programs_share_a_stateful_set(write, on_host):
    steps = {"squares": "(uint64_t)x * x", "products": "(uint64_t)x * data[i ^ 1]"}
    text = """#include <stdint.h>
    #include <stdio.h>
    uint32_t data[100];
    uint64_t kernel(int n) {
        uint64_t sum = 0;
        _Pragma("nounroll") for (int i = 0; i < n; i++) { uint32_t x = data[i]; sum += STEP; }
        return sum;
    }
    int main(void) {
        for (int i = 0; i < 100; i++) data[i] = i * 2654435761u;
        printf("%llx", (unsigned long long)kernel(100));
    }"""
    programs = [write(f"{name}.c", text.replace("STEP", step)) for name, step in steps.items()]
    runs = autoise.share(programs, Options(function="kernel", state=64, jobs=1)).runs
    assert runs[0].instruction_set().instructions == runs[1].instruction_set().instructions
    for run, source in zip(runs, programs, strict=True):
        assert any(use.state_bits and use.uses == 100 for use in run.instructions)
        assert run.stdout == on_host(source).stdout


def test_programs_share_an_accelerator_along_a_pareto_front(write):
    function = """__attribute__((noinline)) uint32_t scramble(uint32_t h) {
        for (int k = 0; k < 12; k++) h = (h << 3 ^ h >> 5) + k;
        return h;
    }\n"""
    programs = [
        write(f"{name}.c", "#include <stdint.h>\n" + function + program(step))
        for name, step in {"a": "h = scramble(h + x)", "b": "h ^= scramble(x) * 3"}.items()
    ]
    options = Options(function="kernel", accelerate=["scramble"], max_ises=0, pareto=True)
    runs = autoise.share(programs, options).runs
    assert [[use.uses for use in run.instructions] for run in runs[-2:]] == [[100], [100]]
    assert len(runs) > 2
    assert not runs[0].instructions


@pytest.mark.parametrize(
    ("design", "step", "ports"),
    [
        ("xor_rotate", "h = xor_rotate(h, x) ^ i", (2, 1)),
        ("xor_rotate", "h = rotl(x ^ h, 7) + i", (2, 1)),
        ("multiply_add", "uint64_t w = multiply_add(h, x, i); h = w ^ w >> 32", (3, 2)),
        ("butterfly", "butterfly(h, x, &h, &data[i])", (2, 2)),
        ("double_and_add", "h = double_and_add(h, x >> 9)", (2, 1)),
        ("substitute", "h += substitute(h + x)", (1, 1)),
    ],
)
def test_a_design_is_scored_where_it_is_called_or_matches(design, step, ports, write, on_host):
    source = write("design.c", program(step))
    (run,) = autoise.analyze(source, KERNEL, designs=[design]).runs
    (use,) = run.instructions
    assert (use.name, (use.inputs, use.outputs), use.uses) == (design, ports, 100)
    assert run.stdout == on_host(source).stdout
    assert run.speedup > 1.2


@pytest.mark.parametrize(
    ("design", "ports", "message"),
    [
        ("gcd", [], r"design.c:\d+: 'gcd' cannot be an instruction: it has a branch"),
        ("multiply_add", ["2/1"], "needs 3/2 ports, more than 2/1"),
        ("xor_rotat", [], "did you mean 'xor_rotate'"),
    ],
)
def test_an_impossible_design_is_refused(design, ports, message, write):
    with pytest.raises(AutoiseError, match=message):
        autoise.analyze(write("design.c", COUNTS), Options(ports=ports), designs=[design])


def test_a_set_is_priced_again_when_its_profile_gets_another_clock(write, tmp_path, core):
    profile = profile_text("rv32im")
    quick = write("rv32im.toml", profile.replace("cycle_delay = 3.5", "cycle_delay = 0.2"))
    sample = SAMPLES / "ises-1.json"
    result = autoise.simulate(write("c.c", SUM_OF_THREE), Options(core=quick), ises=sample)
    assert result.runs[0].instructions[0].latency > 1
    saved = save(result, tmp_path / "out")
    assert set_for(load_core(quick), saved) == result.runs[0].instruction_set()
    assert set_for(core, saved).instructions[0].latency == 1
    by_hand = write("hand.json", sample.read_text().replace('"latency":1', '"latency":9'))
    assert set_for(core, by_hand).instructions[0].latency == 9


def test_an_intrinsic_is_replaced_in_every_file_that_calls_it(write):
    head = '#include "autoise.h"\nuint32_t other(uint32_t);\n'
    main = """int main(int s, char **v) {
        for (int i = 0; i < 100; i++) s = autoise_ise0(s, i, 3) + other(s);
        return s & 63;
    }"""
    other = "uint32_t other(uint32_t s) { return autoise_ise0(s >> 3, s, 5); }"
    sources = [write("a.c", head + main), write("b.c", head + other)]
    (run,) = autoise.simulate(sources, ises=SAMPLES / "ises-1.json").runs
    assert run.instructions[0].uses == 200
