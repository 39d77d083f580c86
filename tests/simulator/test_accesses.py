"""Instructions that access memory or repeat: what they do, when they fault, and their cycles."""

import pytest
from builds import assembled
from sample_accesses import COPY, SAMPLES

from autoise import _native
from autoise.inputs.cores import load_core
from autoise.model.core import Cache
from autoise.simulator.bindings import attached
from autoise.simulator.builtin import Setup
from autoise.targets import riscv

DATA = """.data
.balign 64
halves: .half 7, -2, 300, 0
words: .word 10, 20, 30, 40
index: .byte 2, 0, 0, 0
.balign 64
text: .asciz "twenty characters..."
.balign 64
spare: .zero 64
"""
EXIT_CYCLES = 2


def word(name, rd="zero", *sources, place=0, immediate=0):
    extensions = attached(SAMPLES, load_core("rv32im"))["extensions"]
    functions = next(numbers for member, numbers in extensions if member.name == name)
    return riscv.custom_word(functions[place] + immediate, rd, [*sources]) + "\n"


def copying(source, target):
    return (
        f"la a1, {source}\nla a2, {target}\n"
        + word("restore_state8", "zero", "a1")
        + word("restore_state23", "zero", "a2")
        + f"1: {word('copy', 'a3', 'zero')}bnez a3, 1b\n"
    )


@pytest.fixture
def run(tmp_path, core):
    def run(body, core=core, **setup):
        text = f".option norelax\n.globl _start\n_start:\n{body}\nli a7, 93\necall\n{DATA}"
        elf = assembled(text, ("--target=riscv32", "-march=rv32im"), tmp_path)
        return _native.Program(elf).run(Setup(core, **attached(SAMPLES, core), **setup))

    return run


def custom_cycles(outcome):
    return sum(cycles for _, _, category, _, cycles in outcome.tallies() if category == "custom")


GATHERING = word("gather", "zero", "a1", "a2") + word("gather", "a0", "a3", place=1)
STORING = word("store_if", "zero", "a1", "a2", immediate=3)
ADVANCING = word("advancing", "a0", "a1") + word("advancing", "a1", place=1)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"la a1, halves\nli a2, 1\n{word('indexed', 'a0', 'a1', 'a2')}srli a0, a0, 24", 255),
        (f"la a1, words\n{ADVANCING * 3}", 30),
        (f"la a1, words\nla a2, index\nli a3, 1\n{GATHERING}", 31),
        (
            f"la a1, halves\nli a2, 5\n{STORING}lh a0, (a1)",
            8,
        ),
        (f"la a1, words\n{word('bump_if', 'a0', 'a1', 'a1') * 2}", 11),
        (f"li a0, 9\nli a1, 1\n{word('bump_if', 'a0', 'a1', 'zero')}", 0),
        (f"{copying('text', 'spare')}lbu a0, 16(a2)", ord("s")),
        (copying("text", "spare") * 4 + word("save_state9", "a0"), 4 * 21 % 64),
    ],
)
def test_what_they_compute(body, expected, run):
    outcome = run(body)
    assert (outcome.fault, outcome.exit_code) == (None, expected)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f"li a1, 8\n{word('indexed', 'a0', 'a1', 'zero')}", "invalid read at address 0x8"),
        (f"la a1, halves + 1\n{word('indexed', 'a0', 'a1', 'zero')}", "misaligned 2-byte"),
        (f"la a1, _start\n{word('store_if', 'zero', 'a1', 'a1')}", "invalid write"),
        (f"la a1, words + 2\n{ADVANCING}", "misaligned 4-byte"),
        (copying("text", "text + 1"), "overlap"),
        (copying("text", "text + 2"), "overlap"),
    ],
)
def test_faults(body, fault, run):
    assert fault in run(body).fault


@pytest.mark.parametrize(("source", "target"), [("text + 1", "text"), ("text + 18", "text + 21")])
def test_accesses_may_meet_in_the_other_order_or_beyond_the_reach(source, target, run):
    assert run(copying(source, target)).fault is None


@pytest.mark.parametrize("name", ["rv32im", "picorv32", "vexriscv"])
def test_a_loop_takes_the_cycles_of_the_iterations_that_it_runs(name, run):
    core = load_core(name)
    core = core.model_copy(update={"reserved": (), "data_cache": None, "instruction_cache": None})
    long, short = (run(copying(source, "spare"), core) for source in ("text", "text + 3"))
    assert long.total_cycles - short.total_cycles == 3 * COPY.repetition.interval
    assert long.work()[SAMPLES.index(COPY)] == (21, 21, 21)
    if not core.cycles.trap_custom_stall:
        issues = 3 * (core.cycles.custom + COPY.depth - 1) + (21 - 3) * COPY.repetition.interval
        assert custom_cycles(long) == 2 * core.cycles.custom + issues


@pytest.mark.parametrize("cache", [None, Cache(size=64, line=16, miss=0)])
@pytest.mark.parametrize(("reader", "stall"), [("a0", 1), ("a1", 0), ("a2", 0)])
def test_a_trailing_load_is_timed_like_the_cores_own(reader, stall, cache, run, core):
    core = core.model_copy(update={"data_cache": cache})
    outcome = run(f"la a1, words\n{ADVANCING}mv a4, {reader}", core)
    assert outcome.total_cycles == 2 + 1 + stall + 1 + EXIT_CYCLES


def test_loads_go_through_the_cores_data_cache(run, core):
    cached = core.model_copy(update={"data_cache": Cache(size=256, line=8, miss=10)})
    body = f"{copying('text', 'spare')}lbu a0, 20(a1)"
    plain, missing = run(body), run(body, cached)
    assert missing.total_cycles - plain.total_cycles == 3 * 10
    assert custom_cycles(missing) - custom_cycles(plain) == 3 * 10


def test_iterations_count_towards_the_run_limit(run):
    endless = f"1: {word('shift_out', 'a3', 'zero')}bnez a3, 1b"
    outcome = run(
        f"li a1, 1\n{word('restore_state8', 'zero', 'a1')}{endless}", instruction_limit=600
    )
    assert outcome.reached_limit
    assert 495 <= outcome.work()[len(SAMPLES) - 1][0] <= 505
