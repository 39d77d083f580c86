"""Cores that issue several instructions in a cycle: their schedules, and selection by them."""

import functools
import itertools
import random
from dataclasses import replace

import pytest
from builds import assembled, each_kernel, harness_of, lowered, profile_text, rewritten
from environment import ROOT
from program_generator import generate
from sample_sets import instruction

import autoise
from autoise import Options, _native
from autoise.errors import AutoiseError
from autoise.inputs.cores import load_core
from autoise.model.core import Issue
from autoise.model.dataflow import COST_PER_CYCLE, Selection
from autoise.model.instruction import StateRegister
from autoise.model.ports import Ports
from autoise.search.scheduled import scheduled_cycles
from autoise.search.select import Limits, search
from autoise.simulator.builtin import Setup
from autoise.targets import riscv

VLIW = load_core("vliw4")


def adder(name, **traits):
    return instruction(name, 2, ("add", "x0", "x1"), **traits)


STATE = [StateRegister(0)]
EXTENSIONS = (
    adder("quick"),
    adder("slow", latency=3),
    adder("put", writes=STATE),
    adder("get", reads=STATE),
)


def custom(name, destination, *sources):
    number = [each.name for each in EXTENSIONS].index(name)
    return riscv.custom_word(number, destination, sources)


def with_issue(core, **units):
    return core.model_copy(update={"issue": Issue(**units)})


def run_cases(folder, cases, core=VLIW):
    """Each case's cycles, and the accelerator's waits.

    s0 and s1 point to one array, s2 to another and s3 to the accelerator.
    """
    pointers = "la s0, first; la s1, first; la s2, second; li s3, 0x80000000; addi sp, sp, -64"
    # Branches that are never taken keep each case in blocks of its own.
    bodies = "".join(
        f"bnez zero, end{at}; case{at}: {code}\nend{at}: .size case{at}, . - case{at}\n"
        for at, code in enumerate(cases)
    )
    text = f""".option norelax; .globl _start
        _start: {pointers}; {bodies} li a0, 0; li a7, 93; ecall
        .bss; first: .zero 64; second: .zero 64
    """
    program = _native.Program(assembled(text, ("--target=riscv32", "-march=rv32im"), folder))
    extensions = [(each, [number]) for number, each in enumerate(EXTENSIONS)]
    outcome = program.run(Setup(core, extensions, [adder("accelerator", latency=10)]))
    assert outcome.exit_code == 0
    tallies = outcome.tallies()
    assert outcome.total_cycles == sum(tally[-1] for tally in tallies)
    spans = {name: range(at, at + size) for name, _, at, size in program.symbols()}
    waits = sum(tally[-1] for tally in tallies if tally[2] == "accelerator")
    own = [tally for tally in tallies if tally[2] != "accelerator"]
    cycles = [
        sum(tally[-1] for tally in own if tally[0] in spans[f"case{at}"])
        for at in range(len(cases))
    ]
    return cycles, waits


WORKED = {
    "li t0, 1; li t1, 1; li t2, 1; li t3, 1": 1,
    "li t0, 1; li t1, 1; li t2, 1; li t3, 1; li t4, 1": 2,
    "addi t0, t0, 1; addi t0, t0, 1; addi t0, t0, 1": 3,
    # One register for two chains: it is renamed.
    "li t0, 1; add t1, t0, t0; li t0, 2; add t2, t0, t0": 2,
    # The long chain goes first, although it is written last.
    "li t1, 1; li t2, 1; li t3, 1; li t4, 1; li t0, 1; add t0, t0, t0": 2,
    "mul t0, a0, a0; mul t1, a0, a0": 2,
    "mul t0, a0, a0; mul t1, a0, a0; mul t2, a0, a0": 3,
    "mul t0, a0, a0; add t0, t0, t0": 3,
    "div t0, a0, a0; div t1, a0, a0; li t2, 1": 34,
    "div t0, a0, a0; div t1, a0, a0; div t2, a0, a0": 68,
    "lw t0, 0(s0); lw t1, 4(s0); lw t2, 8(s0)": 4,
    # The load passes the store only if they are apart.
    "mul t0, a0, a0; sw t0, 0(s0); lw t1, 4(s0)": 3,
    "mul t0, a0, a0; sw t0, 0(s0); lw t1, 0(s0)": 5,
    "mul t0, a0, a0; sw t0, 0(s0); lb t1, 3(s0)": 5,
    "mul t0, a0, a0; sw t0, 4(s0); addi t2, s0, 4; lw t1, 0(t2)": 5,
    "mul t0, a0, a0; sw t0, 0(s0); lw t1, 0(s1)": 5,
    "mul t0, a0, a0; sw t0, 0(s0); lw t1, 0(s2)": 3,
    "mul t0, a0, a0; sw t0, 0(s0); lw t1, 0(sp)": 3,
    "add t2, sp, zero; mul t0, a0, a0; sw t0, 0(t2); lw t1, 0(sp)": 5,
    "add t2, sp, zero; mul t0, a0, a0; sw t0, 0(t2); addi sp, sp, -16; lw t1, 16(sp)": 5,
    "add t2, sp, zero; mul t0, a0, a0; sw t0, 0(t2); addi sp, sp, -16; lw t1, 0(sp)": 3,
    # A branch shares the last cycle, and covers a load's second one.
    "lw t0, 0(s0); li t1, 1; bnez zero, 1f; 1:": 2,
    "li t0, 1; li t1, 1; li t2, 1; li t3, 1; j 1f; 1:": 3,
    "li t0, 10; 1: addi t0, t0, -1; addi t1, t1, 1; bnez t0, 1b": 1 + 10 * 3,
    f"{custom('quick', 't0')}; {custom('quick', 't1')}; li t2, 1": 2,
    f"{custom('slow', 't0')}; {custom('quick', 't1')}; li t2, 1": 4,
    # State is not renamed: a write waits for the read before it, and a read for the write.
    f"mul t0, a0, a0; {custom('get', 't1', 't0')}; {custom('put', None)}": 4,
    f"mul t0, a0, a0; {custom('put', None, 't0')}; {custom('get', 't1')}": 4,
    f"mul t0, a0, a0; {custom('put', None, 't0')}; {custom('put', None)}": 4,
    f"mul t0, a0, a0; {custom('get', 't1', 't0')}; {custom('get', 't2')}": 3,
}


def test_blocks_take_the_cycles_worked_out_by_hand(tmp_path):
    cycles, _ = run_cases(tmp_path, list(WORKED))
    assert dict(zip(WORKED, cycles, strict=True)) == WORKED


def test_an_accelerator_is_driven_in_order_and_nothing_overlaps_its_wait(tmp_path):
    core = with_issue(VLIW, width=4, memory_ports=4)
    driving = "mul t0, a0, a0; sw t0, 0(s3); sw a0, 4(s3); addi t2, s3, 1024; lw t1, 1024(t2)"
    assert run_cases(tmp_path, [driving], core) == ([6], 10)


def test_a_taken_branch_adds_its_further_cycles(tmp_path):
    cycles = VLIW.cycles.model_copy(update={"branch": 1, "taken_branch": 4})
    loop = "li t0, 10; 1: addi t0, t0, -1; bnez t0, 1b"
    core = VLIW.model_copy(update={"cycles": cycles})
    assert run_cases(tmp_path, [loop], core) == ([1 + 10 * 2 + 9 * 3], 0)


def random_block(source):
    """Its assembly; and for each instruction its kind, its latency and what it reads."""
    lines, tasks, writers = [], [], {}
    for index in range(source.randint(4, 10)):
        rd, a, b = (f"t{source.randrange(5)}" for _ in range(3))
        kind = source.choice(["add", "add", "mul", "lw"])
        lines.append(f"lw {rd}, 0(s0)" if kind == "lw" else f"{kind} {rd}, {a}, {b}")
        reads = [] if kind == "lw" else [writers[it] for it in (a, b) if it in writers]
        tasks.append((kind, 1 if kind == "add" else 2, reads))
        writers[rd] = index
    return "; ".join(lines), tasks


def shortest_schedule(tasks, issue):
    """Tries every bundle in every cycle."""

    @functools.cache
    def remaining(issued, previous):
        if len(issued) == len(tasks):
            return int(any(tasks[at][1] == 2 for at in previous))
        done = {at for at in issued if at not in previous or tasks[at][1] == 1}
        ready = [at for at, it in enumerate(tasks) if at not in issued and done >= set(it[2])]
        bundles = [
            frozenset(bundle)
            for size in range(1, issue.width + 1)
            for bundle in itertools.combinations(ready, size)
            if sum(tasks[at][0] == "mul" for at in bundle) <= issue.multipliers
            and sum(tasks[at][0] == "lw" for at in bundle) <= issue.memory_ports
        ]
        return 1 + min(remaining(issued | it, it) for it in bundles or [frozenset()])

    return remaining(frozenset(), frozenset())


@pytest.mark.parametrize("core", [VLIW, with_issue(VLIW, width=2), with_issue(VLIW, width=1)])
def test_schedules_are_never_shorter_than_brute_force_finds_and_seldom_longer(core, tmp_path):
    source = random.Random(core.issue.width)
    blocks = [random_block(source) for _ in range(200)]
    cycles, _ = run_cases(tmp_path, [code for code, _ in blocks], core)
    excess = [
        scheduled - shortest_schedule(tasks, core.issue)
        for scheduled, (_, tasks) in zip(cycles, blocks, strict=True)
    ]
    assert set(excess) <= {0, 1}
    assert sum(excess) <= len(blocks) // 50


@each_kernel()
def test_issue_width_1_agrees_with_the_simulator(kernel, core):
    build = harness_of(kernel, core).reference.execution
    program = _native.Program(build.elf)

    def tallies(core):
        return program.run(replace(build.setup, core=core)).tallies()

    cycles = core.cycles.model_copy(update={"load_use_stall": 0})
    stall_free = core.model_copy(update={"cycles": cycles})
    simulated = tallies(stall_free)
    assert tallies(with_issue(stall_free, width=1)) == simulated

    # Reordering hides stalls, but a block that ends in a load always waits for it.
    targets = sum(
        load[3]
        for load, following in itertools.pairwise(simulated)
        if load[2] == "load" and following[3] > load[3]
    )
    scheduled = sum(tally[-1] for tally in tallies(with_issue(core, width=1)))
    assert sum(tally[-1] for tally in simulated) <= scheduled <= build.cycles + targets


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('isa = "rv32im"', 'isa = "mips32"', "cannot go with mips32"),
        ("[issue]", "[data_cache]\nsize = 64\nline = 4\nmiss = 1\n[issue]", "`data_cache`"),
        ("[issue]", "fixed_ports = true\n[issue]", "`fixed_ports`"),
        ("[cycles]", "[cycles]\nstore_load_stall = 1", "`store_load_stall`"),
        ("width = 4", "width = 1", "`multipliers` is more than `width`"),
        ("width = 4", "width = 0", "issue.width"),
    ],
)
def test_a_profile_that_cannot_be_scheduled_is_refused(old, new, complaint, write):
    text = profile_text("vliw4").replace(old, new)
    with pytest.raises(AutoiseError, match=complaint):
        load_core(write("core.toml", text))


def with_main(body):
    return f"""
        #include <stdio.h>
        unsigned in[64], out[64];
        unsigned kernel(unsigned x) {{ {body} return x; }}
        int main(void) {{
            volatile unsigned seed = 12345;
            unsigned x = seed;
            for (int round = 0; round < 20; round++) {{
                for (int i = 0; i < 64; i++) in[i] = in[i] * 69069 + i + x + out[i];
                x = kernel(x);
            }}
            printf("%u\\n", x);
        }}"""


# A chain of 24 operations, and beside it six independent groups of five.
CHAIN = "x ^= x + 99;" * 12
BESIDE = "".join(f"out[{i}] = ((((in[{i}] >> 5) + 77) & 1023) - in[{i}]) | 64;" for i in range(6))
COPIES = "".join(f"out[{i}] = (in[{i}] >> 5) + 77;" for i in range(32))


def searched(source, core, **limits):
    """The reference recipe's code on `core`, and what is chosen for it."""
    harness = harness_of(source, core, function="kernel")
    code = lowered(harness, harness.reference)
    draft = search(
        code.graph.dataflow, code.build.cycles, code.graph.prices, Limits(Ports(2, 1), **limits)
    )
    return code, draft.refined()


def operations(selection):
    return [{step.op for step in each.datapath.steps} for each in selection.instructions]


def test_a_shorter_chain_beats_more_operations_off_the_critical_path(write):
    source = write("a.c", with_main(CHAIN + BESIDE))
    limits = {"max_instructions": 1, "max_latency": 1, "max_area": 700}
    one_at_a_time = VLIW.model_copy(update={"issue": None, "cycle_delay": 3.5})
    _, counted = searched(source, one_at_a_time, **limits)
    code, scheduled = searched(source, VLIW.model_copy(update={"cycle_delay": 3.5}), **limits)
    dataflow = code.graph.dataflow

    def removed(selection):
        return sum(len(dataflow.members(site)) - 1 for site in selection.sites)

    assert "lshr" in operations(counted)[0]
    assert operations(scheduled) == [{"add", "xor"}]
    assert removed(counted) > removed(scheduled)
    before = scheduled_cycles(dataflow, Selection())
    assert scheduled_cycles(dataflow, counted) == before
    saving = before - scheduled_cycles(dataflow, scheduled)
    assert saving == scheduled.savings[0] / COST_PER_CYCLE
    # On the chain an operation is worth far more than its quarter of the slots.
    assert saving > 0.5 * 20 * removed(scheduled)
    assert (scheduled.optimal, scheduled.gap) == (False, None)


def test_a_block_bound_by_its_memory_port_gets_no_instruction(write):
    source = write("a.c", with_main(COPIES))
    assert searched(source, VLIW.model_copy(update={"issue": None}))[1].instructions
    assert not searched(source, VLIW)[1].instructions


def test_sites_stay_in_software_where_the_unit_for_them_is_the_bottleneck(write):
    lanes = "".join(f"unsigned v{i} = in[{i}];" for i in range(8))
    rounds = "".join(f"v{i} += v{(i + 1) % 8} >> 3;" for _ in range(12) for i in range(8))
    results = "".join(f"out[{i}] = v{i};" for i in range(8))
    source = write("a.c", with_main(lanes + rounds + results))
    limits = {"max_instructions": 1, "max_area": 700}
    (_, one_unit), (_, four_units) = (
        searched(source, with_issue(VLIW, width=4, custom=units), **limits) for units in (1, 4)
    )
    assert operations(one_unit) == operations(four_units) == [{"lshr", "add"}]
    assert len(one_unit.sites) < 0.6 * len(four_units.sites)
    assert 0 < one_unit.savings[0] < four_units.savings[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_program_is_rewritten_with_wide_instructions(seed, write):
    harness = harness_of(write("a.c", generate(seed)), VLIW, function="kernel")
    code, limits = lowered(harness, harness.reference), Limits(Ports(4, 3), effort=0.1)
    selection = search(code.graph.dataflow, code.build.cycles, code.graph.prices, limits).refined()
    build = rewritten(harness, code, selection)
    assert all(build.execution.uses(selection.instructions))
    assert build.execution.outcome.stdout == harness.reference.execution.outcome.stdout
    assert build.cycles < code.build.cycles


def test_a_set_is_found_saved_and_used_again(tmp_path):
    source, options = ROOT / "benchmarks/kernels/xtea.c", Options(function="kernel", core="vliw4")
    result = autoise.analyze(source, options)
    (run,) = result.runs
    assert (run.timing, run.optimal, run.gap) == ("scheduled", False, None)
    assert run.base_cycles < run.base_retired
    assert run.base_cycles > 2 * run.measured_cycles
    assert run.estimated_cycles == pytest.approx(run.measured_cycles, rel=0.1)
    autoise.save_reports(result, tmp_path)
    (again,) = autoise.simulate(source, options, ises=tmp_path / run.ises).runs
    assert again.measured_cycles == run.measured_cycles


def test_programs_share_a_set():
    sources = [ROOT / f"benchmarks/kernels/{name}.c" for name in ("bit_reverse", "gray_code")]
    runs = autoise.share(sources, Options(function="kernel", core="vliw4")).runs
    assert [run.base_cycles > 1.5 * run.measured_cycles for run in runs] == [True, True]


def test_a_design_is_scored(write):
    design = "static unsigned step(unsigned x) { return x ^ (x + 99); }"
    source = write("a.c", design + "\n" + with_main("x = step(x);" * 12))
    options = Options(function="kernel", core="vliw4")
    (run,) = autoise.analyze(source, options, designs=["step"]).runs
    assert run.base_cycles - run.measured_cycles == run.instructions[0].uses == 20 * 12


def test_state_shortens_a_schedule(write):
    body = """unsigned long long sum = x;
        for (int i = 0; i < 32 + (x & 31); i++) sum += (unsigned long long)in[i] * in[i];
        x = sum >> 32 ^ sum;"""
    options = Options(function="kernel", core="vliw4", state=64, cflags=["-fno-unroll-loops"])
    (run,) = autoise.analyze(write("a.c", with_main(body)), options).runs
    assert any(use.state_bits for use in run.instructions)
    assert run.estimated_cycles == pytest.approx(run.measured_cycles, rel=0.25)
