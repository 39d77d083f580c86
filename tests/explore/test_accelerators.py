"""Functions as memory-mapped accelerators."""

from dataclasses import replace

import pytest
from environment import ROOT, require_synthesis
from export_tools import installed, right_and_wrong_testbench, verilator
from study_oracles import check_output

import autoise
from autoise import AutoiseError, Options
from autoise.hardware.area import input_register_area

HEAD = "#include <stdint.h>\n#include <stdio.h>\n#include <string.h>\n"

# Bytes, halves and 64-bit words; a global; both kinds of table; copies; a scalar and a result.
MIXED = """
static const uint8_t box[16] = {9, 4, 10, 11, 13, 1, 8, 5, 6, 2, 0, 3, 12, 14, 15, 7};
static uint32_t key[2] = {3, 5};
static uint64_t mix(uint8_t bytes[8], uint16_t out[4], const uint64_t *wide, int16_t tweak) {
    uint32_t local[6] = {0}, words[2];
    memcpy(words, bytes, 8);
    for (int i = 1; i < 6; i++)
        local[i] = local[i - 1] * 3 + words[i & 1] + key[i & 1];
    uint64_t sum = *wide * 5 + tweak;
    for (int round = 0; round < 6; round++)
        for (int i = 0; i < 4; i++)
            sum = (sum << 7 | sum >> 57) + local[1 + (sum >> i & 3)] + box[sum >> 9 & 15];
    for (int i = 0; i < 4; i++)
        out[i] = i == 3 ? 77 : sum >> 11 * i;
    memset(bytes, sum & 1 ? 0xa5 : tweak, 4);
    key[0] ^= sum;
    return sum ^ words[0];
}
int main(void) {
    uint8_t bytes[9] = {1, 2, 3, 250, 5, 6, 7, 200, 9};
    uint16_t out[4];
    uint64_t wide = 0x0123456789abcdef;
    for (int i = 0; i < 20; i++) {
        key[1] += i;
        wide += mix(bytes + (i & 1), out, &wide, -1000 * i);
        printf("%llx %d %d %d %d\\n", (unsigned long long)wide, out[0], out[2], out[3], bytes[2]);
    }
}"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "mixed.c").write_text(HEAD + MIXED)
    options = Options(function="mix", accelerate=["mix"], max_ises=0, area=[1000, 10**6])
    result = autoise.analyze(folder / "mixed.c", options)
    autoise.save_reports(result, folder)
    return folder, result


def test_an_accelerator_gives_the_hosts_results_and_pays_for_its_transfers(mixed, on_host):
    folder, result = mixed
    without, run = result.runs
    (accelerator,) = run.instructions
    assert run.stdout == on_host(folder / "mixed.c").stdout
    assert (accelerator.uses, accelerator.address) == (20, 0x80000000)
    transfers = accelerator.inputs + accelerator.outputs
    assert run.base_cycles > run.measured_cycles > 20 * (transfers + accelerator.latency)
    assert run.build.mix["store"] >= 20 * accelerator.inputs
    assert accelerator.area == run.area_parts.datapaths + input_register_area(accelerator.inputs)
    assert (without.area, without.measured_cycles) == (0, without.base_cycles)
    assert autoise.load_result(folder / "result.json") == result
    assert "not accelerators" in (folder / "report.md").read_text()


@pytest.mark.parametrize("core", ["rv32im", "vexriscv"])
def test_a_saved_accelerator_serves_only_its_own_function(core, mixed, write):
    folder, result = mixed
    options, ises = Options(function="mix", core=core), folder / result.runs[1].ises
    (same,) = autoise.simulate(folder / "mixed.c", options, ises=ises).runs
    assert (same.instructions[0].uses, same.stdout) == (20, result.runs[1].stdout)
    other = autoise.simulate(write("b.c", HEAD + MIXED.replace("* 5", "* 7")), options, ises=ises)
    assert not other.runs[0].instructions
    assert "is not the function" in other.warnings[0]


def test_its_verilog_is_clean_and_its_testbench_can_fail(mixed, tmp_path):
    folder, result = mixed
    autoise.export(folder / result.runs[1].ises, "verilog", tmp_path)
    assert "0x80000800" in (tmp_path / "instructions.md").read_text()
    assert not verilator(tmp_path, "--lint-only", "-Wall").stderr
    right, wrong = right_and_wrong_testbench(tmp_path / "ise_bus_mix.v", "rdata = y0")
    assert right.stdout.startswith("PASS")
    assert "FAIL: ise_bus_mix" in wrong.stdout


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("for (unsigned i = 0; i < n; i++) a[i] *= a[i + 1];", "a branch or a loop"),
        ("if (n & 1) for (int i = 0; i < 9; i++) a[i]++;", "a branch or a loop"),
        ("a[0] = a[n];", "caller's array at a place that depends on data"),
        ("a[a[1] & 3] = n;", "writes to a place that depends"),
        ("a[0] = a[1] / n;", "needs LLVM's 'udiv'"),
        ("a[0] = putchar(n);", "calls a function"),
    ],
)
def test_an_unsuitable_function_is_refused(body, cause, write):
    text = f"{HEAD}void f(unsigned *a, unsigned n) {{ {body} }}\n"
    text += "unsigned a[9] = {1, 2, 3}; int main(int n, char **v) { f(a, n); }"
    with pytest.raises(AutoiseError, match=rf"a\.c.*'f' cannot be an accelerator: it .*{cause}"):
        autoise.analyze(write("a.c", text), Options(accelerate=["f"]))


def test_overlapping_arrays_are_warned_of_and_caught(write):
    text = f"""{HEAD}void f(unsigned *r, const unsigned *a) {{
            for (int i = 0; i < 4; i++) r[i] = a[i] * 3;
        }}
        unsigned a[9] = {{1, 2, 3, 4}};
        int main(void) {{ f(a + STEP, a); printf("%u", a[4]); }}"""
    source = write("a.c", text)
    apart = autoise.analyze(source, Options(accelerate=["f"], defines=["STEP=4"], max_ises=0))
    assert "overlap" in apart.warnings[0]
    with pytest.raises(autoise.VerificationError, match="overlapping arrays to 'f'"):
        autoise.analyze(source, Options(accelerate=["f"], defines=["STEP=1"], max_ises=0))


def test_both_field_accelerators_beat_the_papers_speedup_in_its_area():
    accelerate = ["field_mul", "field_sqr"]
    options = Options(
        function="point_mul", core="vliw4", accelerate=accelerate, max_ises=0, area=[49_379]
    )
    (run,) = autoise.analyze(ROOT / "kernels/gf233/windowed.c", options).runs
    check_output("gf233", run.stdout)
    assert run.speedup >= 13.6
    assert run.area <= 0.3 * run.core_area
    assert run.timing == "scheduled"


def test_an_accelerator_may_clear_its_output_in_a_loop(write):
    text = f"""{HEAD}void f(uint32_t r[8], const uint32_t a[4], const uint32_t b[4]) {{
        for (int i = 0; i < 8; i++) r[i] = 0;
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) r[i + j] += a[i] * b[j];
    }}"""
    options = Options(function="f", accelerate=["f"], max_ises=0)
    (accelerator,) = autoise.analyze(write("a.c", text), options).runs[0].instructions
    assert (accelerator.inputs, accelerator.outputs, accelerator.uses) == (8, 8, 1)


@pytest.mark.parametrize(("name", "state"), [("ise0", 0), ("acc1", 64)])
def test_an_accelerator_may_not_take_an_instructions_name(name, state, write):
    text = f"int {name}(int x) {{ return x * x; }} int main(int n, char **v) {{ {name}(n); }}"
    with pytest.raises(AutoiseError, match=f"'{name}' cannot be an accelerator.*rename"):
        autoise.analyze(write("a.c", text), Options(accelerate=[name], state=state))


def test_an_accelerator_that_fits_but_is_left_out_is_warned_of(write):
    text = "int f(int x) { return x ^ x >> 3; } int main(int n, char **v) { return f(n); }"
    options = Options(function="f", accelerate=["f"], max_ises=0, area=[0, 100_000])
    result = autoise.analyze(write("a.c", text), options)
    assert not result.runs[1].instructions
    (warning,) = result.warnings
    assert "'f' is left out at 2/1 within 100,000 GE" in warning


PAIRS = """typedef struct { int a, b; } Pair;
Pair give(int x) { return (Pair){x * x, x + 5}; }
int take(Pair p) { return p.a ^ p.b; }
int outer(int x) { return take(give(x)); }
int main(int n, char **v) { return outer(n + 8); }"""


@pytest.mark.parametrize(("name", "words"), [("give", (1, 2)), ("take", (2, 1))])
def test_a_small_struct_goes_by_value(name, words, write, on_host):
    source = write("a.c", PAIRS)
    (run,) = autoise.analyze(source, Options(function=name, accelerate=[name], max_ises=0)).runs
    (use,) = run.instructions
    assert (use.inputs, use.outputs, use.uses) == (*words, 1)
    assert run.exit_code == on_host(source).returncode


def test_an_accelerator_may_not_swallow_the_measured_function(write):
    with pytest.raises(AutoiseError, match="for 'outer' takes over calls to 'take'"):
        autoise.analyze(write("a.c", PAIRS), Options(function="take", accelerate=["outer"]))


NESTED = """unsigned part(unsigned x) { return x * x ^ x >> 3; }
unsigned whole(unsigned x) { for (int i = 0; i < 16; i++) x = part(x) + i; return x; }
int main(int n, char **v) { return whole(n) & 63; }"""


def test_an_accelerator_beyond_the_budget_does_not_stop_its_part_being_measured(write, on_host):
    options = Options(function="part", accelerate=["whole"], area=[100])
    source = write("a.c", NESTED)
    (run,) = autoise.analyze(source, options).runs
    assert run.exit_code == on_host(source).returncode
    assert all(use.address is None for use in run.instructions)


def test_a_part_of_a_saved_accelerator_is_measured_in_software(write, tmp_path):
    source = write("a.c", NESTED)
    result = autoise.analyze(source, Options(function="whole", accelerate=["whole"], max_ises=0))
    autoise.save_reports(result, tmp_path)
    again = autoise.simulate(source, Options(function="part"), ises=tmp_path / result.runs[0].ises)
    assert again.runs[0].measured_cycles == again.runs[0].base_cycles
    assert any("takes over calls to 'part'" in warning for warning in again.warnings)


TWO = """#include <stdio.h>
#define ROUNDS(name, by) \\
    unsigned name(unsigned x, unsigned y, unsigned z) { \\
        for (int i = 0; i < 32; i++) { \\
            unsigned next = x ^ (y >> by & ~z) ^ (z << 5 | y) ^ i; \\
            x = y, y = z, z = next; \\
        } \\
        return z; \\
    }
ROUNDS(seldom, 3)
ROUNDS(often, 7)
unsigned kernel(unsigned x) {
    for (int i = 0; i < 20; i++) x = often(x, i, x >> 3);
    return seldom(x, 1, 2);
}
int main(int n, char **v) { printf("%u\\n", kernel(n)); }"""


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    (folder / "two.c").write_text(TWO)
    options = Options(
        function="kernel", core="picorv32", accelerate=["seldom", "often"], max_ises=0, area=[8000]
    )
    result = autoise.analyze(folder / "two.c", options)
    autoise.save_reports(result, folder)
    return folder, options, result.runs[0]


def test_a_budget_goes_to_the_accelerator_that_is_called_most(two, on_host):
    folder, _, run = two
    seldom, often = run.instructions
    assert (seldom.uses, often.uses, run.stdout) == (1, 20, on_host(folder / "two.c").stdout)
    assert all(use.circuit for use in run.instructions)
    assert run.area <= 8000
    assert often.latency < seldom.latency
    assert often.area > seldom.area


def test_an_accelerator_that_fits_no_budget_is_warned_of(two):
    folder, options, _ = two
    result = autoise.analyze(folder / "two.c", replace(options, area=[100, 4000]))
    assert [[use.name for use in run.instructions] for run in result.runs] == [[], ["seldom"]]
    (warning,) = result.warnings
    assert "'often' is left out, because the budget has no room for it" in warning


def test_a_pareto_front_has_the_circuits_below_the_pipeline(two):
    folder, options, _ = two
    options = replace(options, accelerate=["often"], area=[None], pareto=True)
    runs = autoise.analyze(folder / "two.c", options).runs
    uses = {use.area: use for run in runs for use in run.instructions}
    *circuits, pipeline = (uses[area] for area in sorted(uses))
    assert len(circuits) >= 2
    assert all(use.circuit for use in circuits)
    assert not pipeline.circuit
    cycles = [run.measured_cycles for run in runs]
    assert cycles == sorted(cycles, reverse=True)


def test_yosys_agrees_with_the_area_of_a_circuit(two):
    require_synthesis()
    folder, options, _ = two
    options = replace(options, accelerate=["often"], synthesize=True)
    (run,) = autoise.analyze(folder / "two.c", options).runs
    (use,) = run.instructions
    assert use.circuit
    assert run.area == pytest.approx(run.synthesised_area, rel=0.2)
    assert use.area == pytest.approx(use.synthesis.area, rel=0.2)
    assert use.synthesis.latency == use.latency


def test_saved_circuits_run_on_picorv32_in_the_cycles_that_we_count(two):
    installed("picorv32")
    folder, _, found = two
    options, ises = Options(function="kernel"), folder / found.ises
    (run,) = autoise.simulate(folder / "two.c", options, ises=ises, on="picorv32").runs
    assert [use.circuit for use in run.instructions] == [use.circuit for use in found.instructions]
    assert (run.simulator, run.stdout) == ("picorv32", found.stdout)
    assert run.measured_cycles == pytest.approx(found.measured_cycles, rel=0.02)
    with pytest.raises(AutoiseError, match="only picorv32 and the built-in simulator have a bus"):
        autoise.simulate(folder / "two.c", options, ises=ises, on="vexriscv")


def test_a_branch_around_a_loop_becomes_selects(on_host):
    source = ROOT / "kernels/gf2m/shift_xor.c"
    options = Options(function="field_mul", accelerate=["field_mul"], max_ises=0)
    (run,) = autoise.analyze(source, options).runs
    assert (run.instructions[0].uses, run.stdout) == (1, on_host(source).stdout)
