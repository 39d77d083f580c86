"""Rewritten programs on Spike and on two RTL cores, which also hold our cycles to account."""

import json
from dataclasses import replace
from functools import cache

import builds
import pytest
from builds import built, harness_of, lowered
from environment import ROOT
from export_tools import installed
from sample_sets import IMMEDIATES, instruction, set_of

import autoise
from autoise import AutoiseError, Options, VerificationError
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.inputs.studies import load_study
from autoise.llvm import clang, recipes
from autoise.model.datapath import Step
from autoise.model.ports import Ports
from autoise.search.select import Limits, search
from autoise.simulator import builtin, external
from autoise.stages.harness import load
from autoise.targets.target import target_of

pytestmark = pytest.mark.slow

VARIANTS = ["gf2m/word_level", "gfp/schoolbook", "sha256/rolling_schedule", "aes/packed_columns"]
TOLERANCE = {"picorv32": 0.02, "vexriscv": 0.05}
ADDERS = [instruction(f"add{n}", 2, ("add", "x0", "x1"), latency=n) for n in (1, 3)]


def profile_of(name):
    """With function numbers from zero, as the sets here have them."""
    return load_core(name).model_copy(update={"reserved": ()})


def simulator(name, instructions):
    installed(name)
    return external.SIMULATORS[name](load_core("rv32im"), set_of(*instructions))


@cache
def study_builds():
    """The instructions of all, as one set that is built once; the base builds; the rewritten."""
    core, instructions, found = load_core("rv32im"), [], []
    for variant in VARIANTS:
        source = ROOT / "kernels" / f"{variant}.c"
        harness = harness_of(source, core, function=load_study([source.parent]).options.function)
        code = lowered(harness, built(harness, recipes.USUAL[1]))
        for ports in (Ports(2, 1), Ports(4, 2)):
            limits = Limits(ports, max_instructions=4, effort=0.3)
            selection = search(
                code.graph.dataflow, code.build.cycles, code.graph.prices, limits
            ).quick()
            assert selection.sites
            first = len(instructions)
            sites = [
                replace(site, instruction=site.instruction + first) for site in selection.sites
            ]
            found.append((harness, code, replace(selection, sites=sites)))
            for ise in selection.instructions:
                instructions.append(ise.model_copy(update={"name": f"ise{len(instructions)}"}))
    bases, rewritten = [], []
    for harness, code, selection in found:
        build = builds.rewritten(harness, code, replace(selection, instructions=instructions))
        bases.append((harness.program, code.original.execution))
        rewritten.append((harness.program, build.execution))
    return instructions, bases[::2], rewritten


def under_profile(name, program, execution, instructions):
    """Like the RTL cores, Spike takes one word at a time."""
    core = profile_of("picorv32" if name == "spike" else name)
    return builtin.execute(execution.elf, execution.module, program, core, 10**9, instructions)


@pytest.mark.parametrize("name", external.SIMULATORS)
def test_the_studies_run_as_in_the_builtin_simulator(name):
    instructions, bases, rewritten = study_builds()
    builds = bases + rewritten
    measured = external.measure(
        simulator(name, instructions), [build for _, build in builds], "study"
    )
    for (program, execution), (counts,) in zip(builds, measured.counts, strict=True):
        ours = under_profile(name, program, execution, instructions)
        assert ours.retired == counts.retired
        if name in TOLERANCE:
            assert ours.cycles == pytest.approx(counts.cycles, rel=TOLERANCE[name])
            whole = pytest.approx(counts.program_cycles, rel=TOLERANCE[name])
            assert ours.outcome.total_cycles == whole


def with_a_wrong_bit(ise):
    steps, (first, *others) = ise.datapath.steps, ise.datapath.outputs
    wrong = {"steps": (*steps, Step("xor", (f"t{first}", 16))), "outputs": (len(steps), *others)}
    return ise.model_copy(update={"datapath": ise.datapath.model_copy(update=wrong)})


@pytest.mark.parametrize("name", external.SIMULATORS)
def test_a_wrong_datapath_fails_every_check(name):
    instructions, _, rewritten = study_builds()
    wrong = simulator(name, map(with_a_wrong_bit, instructions))
    for _, execution in rewritten:
        with pytest.raises(VerificationError, match=f"on {name}, the rewritten program"):
            external.measure(wrong, [execution], "study")


def run_builtin(source, core, instructions=(), **options):
    program = load_program([source], Options(**options))
    module = load(program, core)
    elf = clang.link(clang.back_end_job(module, core, target_of(core).SCHEDULERS[0]), program.place)
    return builtin.execute(elf, module, program, core, 10**9, instructions)


QUICK, SLOW = ".insn r 11, 0, 0, t0, t1, t2", ".insn r 11, 1, 0, t0, t1, t2"
USE = "add t1, t0, t0"
# Between them these depend on every key of a profile. a0 and a1 share a cache line's place.
SEQUENCES = [
    *(f"{first}; {USE}" for first in ("sll t0, t1, t2", "mulh t0, t1, t2", "div t0, t1, t2")),
    *(f"{QUICK}; {USE}", f"{SLOW}; {QUICK}", f"sw t3, (a0); {QUICK}", f"lw t0, (a0); nop; {USE}"),
    *("sw t0, (a0); nop; lw t1, (a0)", "sb t0, (a0); lbu t1, 1(a0)", "lw t0, (a0); lw t1, (a1)"),
    *("beqz zero, 1f; nop; 1:", "li t0, 2; 1: addi t0, t0, -1; bnez t0, 1b"),
    *("la t0, 1f; jr t0; nop; 1:", "j 1f; .skip 4092; 1:", f".rept 1100; {SLOW}; .endr"),
]


@pytest.mark.parametrize("name", TOLERANCE)
def test_the_profile_has_the_latencies_of_the_rtl(name, write):
    def looped(sequence):
        code = f"""la a0, buffer; la a1, buffer + 4096; li a2, 100; .balign 32
            8: {sequence}; nop; nop; addi a2, a2, -1; beqz a2, 9f; j 8b; 9:""".replace("\n", ";")
        text = f"""int buffer[2048];
            void kernel(void) {{ __asm__ volatile("{code}" ::: "memory", "a0", "a1", "a2",
                "t0", "t1", "t2", "t3"); }}
            int main(void) {{ kernel(); return buffer[9]; }}"""
        return run_builtin(write("a.c", text), profile_of(name), ADDERS, function="kernel")

    ours = [looped(sequence) for sequence in SEQUENCES]
    measured = external.measure(simulator(name, ADDERS), ours, "a.c")
    for sequence, execution, (counts,) in zip(SEQUENCES, ours, measured.counts, strict=True):
        # One wrong latency would show a hundred times.
        assert abs(execution.cycles - counts.cycles) < 30, sequence


USES_THE_SYSTEM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
long total;
int main(int count, char **arguments) {
    for (int round = 0; round < 2; round++) {
        char *block = calloc(1, 200000);
        total += block[150000];
        block[150000] = 1;
        total += fread(block, 1, 4, stdin) + block[2];
        free(block);
    }
    printf("%s %ld %ld\n", arguments[count - 1], total, (long)time(0));
    fputs("done\n", stderr);
    write(dup(2), "a copy\n", 7);
    write(2, 0, 5);
    close(2);
    write(2, "lost\n", 5);
    return 3;
}"""


@pytest.mark.parametrize("name", external.SIMULATORS)
def test_a_bare_core_gives_a_program_its_system_or_says_where_it_trapped(name, write, core):
    bare = simulator(name, ADDERS)
    execution = run_builtin(write("a.c", USES_THE_SYSTEM), core, argv=["é x"], stdin=b"abcdefg")
    assert execution.outcome.stdout.decode() == f"é x {4 + 99 + 3 + 103} 0\n"
    assert execution.outcome.stderr == b"done\na copy\n"
    ((counts,),) = external.measure(bare, [execution], "a.c").counts
    assert counts.retired == execution.retired

    misaligned = "int a[2], *at = (int *)((char *)a + 1);\nint main(void) { return *at; }"
    with pytest.raises(VerificationError, match=r"trapped near .*b\.c:2"):
        external.measure(bare, [run_builtin(write("b.c", misaligned), core)], "b.c")


def test_a_bare_core_refuses_a_program_that_handles_a_signal(write, core):
    source = """#include <signal.h>
        void ignore(int number) {}
        int main(void) { signal(SIGUSR1, ignore); return raise(SIGUSR1); }"""
    with pytest.raises(AutoiseError, match="handles a signal"):
        external.measure(
            simulator("spike", ADDERS), [run_builtin(write("a.c", source), core)], "a.c"
        )


@pytest.mark.parametrize("core_name", ["rv32imfc", "rv64gc"])
def test_the_other_variants_run_on_spike_and_on_no_rtl_core(core_name, write):
    installed("spike")
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        _Atomic long count = -5;
        float total;
        int main(void) {
            volatile float *numbers = malloc(200000);
            for (int i = 0; i < 9; i++) numbers[i] = i / 7.0f, total += numbers[i] * ++count;
            return printf("%a %d\n", total, !fopen("absent", "r"));
        }"""
    core = load_core(core_name)
    execution = run_builtin(write("a.c", source), core)
    measured = external.measure(
        external.SIMULATORS["spike"](core, set_of(*ADDERS)), [execution], ""
    )
    assert measured.counts[0][0].retired == execution.retired
    with pytest.raises(AutoiseError, match=f"runs rv32im, and the core {core_name} is"):
        external.SIMULATORS["picorv32"](core, set_of(*ADDERS))


@pytest.mark.parametrize("name", external.SIMULATORS)
def test_state_works_there_too(name):
    installed(name)
    options, ises = Options(function="field_mul"), ROOT / "designs/wide_accumulator.json"
    (run,) = autoise.simulate(ROOT / "kernels/gfp/comba.c", options, ises=ises, on=name).runs
    assert run.instructions[0].uses >= 30
    assert run.speedup > 1.5
    (builtin,) = autoise.simulate(
        ROOT / "kernels/gfp/comba.c", Options(function="field_mul", core=run.core), ises=ises
    ).runs
    predicted = builtin.estimated_cycles / builtin.base_cycles
    assert run.estimated_cycles == pytest.approx(predicted * run.base_cycles, abs=1)
    if name in TOLERANCE:
        assert run.builtin_cycles[1] == pytest.approx(run.measured_cycles, rel=TOLERANCE[name])


def test_three_commands_lead_from_c_to_vexriscv(autoise_cli, tmp_path):
    installed("vexriscv")
    program = (ROOT / "benchmarks/kernels/xoshiro128.c", "--function", "kernel")
    ises = "reports/local/xoshiro128/ises/xoshiro128-2r1w.json"
    assert autoise_cli("analyze", *program, "--core", "vexriscv").returncode == 0
    assert autoise_cli("export", ises, "--to", "verilog", "--out", "rtl").returncode == 0
    done = autoise_cli("simulate", *program, "--ises", ises, "--on", "vexriscv", "--json")
    (run,) = json.loads(done.stdout)["runs"]
    assert (run["simulator"], run["core"]) == ("vexriscv", "vexriscv")
    assert run["base_cycles"] > 1.2 * run["measured_cycles"]
    assert run["builtin_cycles"] == pytest.approx(
        [run["base_cycles"], run["measured_cycles"]], 0.05
    )
    assert (tmp_path / "rtl/Cfu.v").is_file()


def test_a_set_that_overflows_the_cfu_port_is_refused():
    with pytest.raises(AutoiseError, match="1,024 function numbers"):
        simulator("vexriscv", IMMEDIATES)
    crowded = set_of(*ADDERS).model_copy(update={"reserved": tuple(range(1024))})
    with pytest.raises(AutoiseError, match="`reserved` encodings leave too little"):
        external.SIMULATORS["vexriscv"](load_core("rv32im"), crowded)


@pytest.mark.parametrize(
    ("name", "advice"), [("spike", "AUTOISE_SPIKE"), ("picorv32", "apt install verilator")]
)
def test_a_missing_tool_gets_advice(name, advice, monkeypatch, write):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("AUTOISE_SPIKE", raising=False)
    with pytest.raises(AutoiseError, match=advice):
        autoise.simulate(write("a.c", "int main(void) { return 0; }"), on=name)
