"""New instructions in a linked executable, and the measuring of its functions."""

import json
import re

import pytest
from environment import ROOT
from firmware import (
    HTIF,
    PICOLIBC,
    SYSTEM_CALLS,
    bare,
    flags_for,
    gcc,
    on_spike,
)
from linked import CALLS, KERNEL, refusal, saved, simulate
from sample_accesses import ALL_HOLD, SAMPLES, USES
from sample_sets import WORD, instruction, set_of

import autoise
from autoise.errors import AutoiseError
from autoise.inputs.cores import load_core
from autoise.model.instruction import Accelerator

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("core", ["rv32im", "rv64gc", "picorv32", "vexriscv"])
def test_the_cycle_counter_agrees_with_the_measurement(core, tmp_path):
    main = """unsigned start = READ(mcycle); kernel(2000); print(READ(mcycle) - start);"""
    text = KERNEL.replace("print(kernel(2000));", main).replace("i / 3", "(int)(i * 0.3f)")
    elf = bare(tmp_path, HTIF + text, *flags_for(load_core(core).isa))
    run = simulate(elf, function="kernel", core=core)
    assert 0 < int(run.stdout, 16) - run.measured_cycles < 60


MIX = instruction(
    "mix", 5, ("xor", "x0", "x1"), ("mul", "x2", "x3"), ("add", "t0", "x4"), outputs=[1, 2]
)
SUM = instruction("sum", 2, ("add", "x0", "x1"), reads=(WORD,), writes=(WORD,), outputs=[0, 0])
INTERRUPTED = r"""
#include "autoise.h"
volatile unsigned ticks, handled;
__attribute__((interrupt, aligned(4))) void handler(void) {
    autoise_context interrupted;
    autoise_save(&interrupted);
    handled = autoise_sum(ticks++);
    autoise_restore(&interrupted);
    MTIMECMP[0] = MTIME + 97;
}
__attribute__((noipa)) unsigned kernel(void) {
    uint32_t a = 1, b = 2, sum = 0;
    for (unsigned i = 0; i < 500; i++)
        autoise_mix(a, b, i, sum, 7, &a, &b), sum = autoise_sum(a + b);
    return sum;
}
int main(void) {
    WRITE(mtvec, handler), WRITE(mie, 0x80), WRITE(mstatus, ENABLED);
    unsigned sum = kernel();
    WRITE(mstatus, 0);
    print(sum);
    return ticks > 30;
}
"""


@pytest.mark.parametrize("core", ["rv32im", "picorv32"])
def test_interrupts_disturb_neither_the_instructions_nor_the_measurement(core, tmp_path):
    ises = saved(tmp_path, set_of(MIX, SUM))
    portable = bare(tmp_path, HTIF + INTERRUPTED, "-DENABLED=0", "-DAUTOISE_PORTABLE", name="plain")
    quiet = bare(tmp_path, HTIF + INTERRUPTED, "-DENABLED=0", name="quiet")
    busy = bare(tmp_path, HTIF + INTERRUPTED, "-DENABLED=8", name="busy")
    calm, run = (simulate(elf, ises, function="kernel", core=core) for elf in (quiet, busy))
    assert (calm.stdout, calm.exit_code) == on_spike(portable)
    assert (run.stdout, run.exit_code, run.calls) == (calm.stdout, 1, 1)
    assert run.measured_cycles == calm.measured_cycles
    assert [(use.name, use.uses) for use in run.instructions] == [("mix", 500), ("sum", 500)]
    handler = simulate(busy, ises, function="handler", core=core)
    assert [use.uses for use in handler.instructions] == [0, run.interrupts]
    assert handler.calls == run.interrupts
    assert [symbol.name for symbol in handler.profile.functions] == ["handler"]


def test_instructions_that_access_memory_or_repeat(tmp_path):
    ises = saved(tmp_path, set_of(*SAMPLES))
    text = USES + "int main(void) { uint32_t out; run(&out); print(out); return 0; }"
    run = simulate(bare(tmp_path, SYSTEM_CALLS + text), ises)
    assert int(run.stdout, 16) == ALL_HOLD
    (copy,) = (use for use in run.instructions if use.name == "copy")
    assert (copy.uses, copy.iterations, copy.stores) == (3, 21, 21)


def test_a_word_that_the_set_lacks_is_an_error_even_with_a_handler(tmp_path):
    ises = saved(tmp_path, set_of(MIX, SUM))
    text = """int main(void) {
        asm volatile(".insn r 0x5b, 1, 3, a0, a0, a0");
    }"""
    elf = gcc(tmp_path, text, *PICOLIBC, "-g")
    place = r"at 0x1000\w{4} in 'main' \(.*firmware.c:2\): the custom instruction 0x06a5155b"
    assert re.search(rf"{place} .* is not in {ises}", refusal(elf, ises))
    assert re.search(rf"{place} .* give that with --ises", refusal(elf))


def test_accelerators_give_way_to_the_programs_memory(tmp_path):
    adder = Accelerator(**dict(instruction("adder", 2, ("add", "x0", "x1"))), words=("a", "b", "c"))
    ises = saved(tmp_path, set_of().model_copy(update={"accelerators": (adder,)}))
    text = """int main(void) {
        volatile unsigned *unit = (unsigned *)0x80000000;
        unit[0] = 20, unit[1] = 22;
        return unit[0x200];
    }"""
    run = simulate(bare(tmp_path, SYSTEM_CALLS + text, origin=0x90000000), ises)
    assert (run.exit_code, run.instructions[0].uses) == (42, 1)
    assert "accelerators are left out" in refusal(bare(tmp_path, SYSTEM_CALLS + text), ises)
    result = autoise.simulate(bare(tmp_path, SYSTEM_CALLS + KERNEL), ises=ises)
    assert result.runs[0].exit_code == 7
    assert "accelerators are left out" in result.warnings[0]


@pytest.mark.parametrize("flags", [(), ("-msave-restore",)])
def test_a_function_is_measured_however_it_is_called(flags, tmp_path):
    elf = bare(tmp_path, SYSTEM_CALLS + CALLS, "-fipa-cp-clone", *flags)

    def retired(function):
        run = simulate(elf, function=function)
        assert sum(symbol.cycles for symbol in run.profile.functions) == run.measured_cycles
        own = {s.name: s.retired for s in run.profile.functions if "__riscv" not in s.name}
        return run.calls, own

    everything, (calls, leaves) = retired(None)[1], retired("leaf")
    assert (calls, leaves) == (3 + 2 + 13 + 2, {"leaf": everything["leaf"]})
    for function, symbol, count in [
        ("tail", "tail", 2),
        ("tree", "tree", 1),
        ("cloned", "cloned.constprop.0", 2),
        ("firmware.c:cloned", "cloned.constprop.0", 2),
    ]:
        calls, own = retired(function)
        (name,) = (name for name in own if name.startswith(symbol))
        assert (calls, own.keys(), own[name]) == (count, {name, "leaf"}, everything[name])
        assert own["leaf"] < 200
    assert retired("_start") == (1, everything)
    assert "never calls 'unused'" in refusal(elf, function="unused")
    assert re.search("no function 'trees' .*did you mean 'tree'", refusal(elf, function="trees"))
    assert "no function 'other.c:cloned'" in refusal(elf, function="other.c:cloned")
    assert re.search("'sink', at 0x800.*, is not a function", refusal(elf, function="sink"))


def test_a_program_that_an_analysis_saved_gives_the_analysis_figures(tmp_path):
    options = autoise.Options(function="mix")
    (found,) = autoise.analyze(ROOT / "examples/mix.c", options).runs
    (tmp_path / "saved").write_bytes(found.program.write()[2])
    ises = saved(tmp_path, found.instruction_set())
    assert "as 'autoise.measured'" in refusal(tmp_path / "saved", ises, function="absent")
    run = simulate(tmp_path / "saved", ises, function="autoise.measured")
    for key in ("measured_cycles", "measured_retired", "stdout", "exit_code"):
        assert getattr(run, key) == getattr(found, key)
    assert [use.uses for use in run.instructions] == [use.uses for use in found.instructions] != []


def test_a_cpp_function_is_found_by_its_plain_name(tmp_path):
    text = """
        namespace dsp { __attribute__((noipa)) int kernel(int x) { return x + 1; } }
        __attribute__((noipa)) int kernel(int x) { return x + 2; }
        extern "C" void leave(int) { asm("li a7, 93; ecall"); }
        int main() { return kernel(dsp::kernel(kernel(0))); }"""
    elf = bare(tmp_path, text, "-x", "c++", "-fno-exceptions")
    assert [simulate(elf, function=name).calls for name in ("kernel", "dsp::kernel")] == [2, 1]


def test_the_command_prints_and_saves_the_executables_own_figures(tmp_path, autoise_cli):
    elf = bare(tmp_path, SYSTEM_CALLS + KERNEL).rename(tmp_path / "named.c")
    ises = ROOT / "designs/shift_xor.json"
    done = autoise_cli("simulate", elf, "--ises", ises, "--function", "kernel", "--json", "--out=o")
    assert done.returncode == 0, done.stderr
    assert "'kernel' uses none of the instructions" in done.stderr
    result = autoise.simulate(elf, autoise.Options(function="kernel"), ises=ises)
    assert autoise.load_result(tmp_path / "o/result.json") == result
    assert json.loads(done.stdout) == result.model_dump(mode="json")
    assert (tmp_path / "o/profile.csv").read_text().splitlines()[1].startswith("kernel,")
    shown = autoise_cli("simulate", elf, "--out=o").stdout
    assert f"{result.runs[0].program_cycles:,} cycles" in shown
    for text in (done.stdout, shown, (tmp_path / "o/report.md").read_text()):
        assert not re.search("speedup|faster|×|base_cycles", text)
    wrong = autoise_cli("simulate", elf, "-DX", "--on", "spike")
    assert wrong.returncode == 2
    assert "cannot take -D and --on spike" in wrong.stderr
    with pytest.raises(AutoiseError, match="runs alone"):
        autoise.simulate([ROOT / "examples/mix.c", elf])
