"""`simulate` on executables that other tools linked, against QEMU and Spike."""

import json
import random
import re

import pytest
from environment import DEFAULT_TARGET, ROOT
from firmware import (
    HTIF,
    IN_DRAM,
    PICOLIBC,
    SYSTEM_CALLS,
    bare,
    flags_for,
    gcc,
    on_qemu_virt,
    on_spike,
)
from mutations import mutated_bytes, seeds
from sample_accesses import ALL_HOLD, SAMPLES, USES
from sample_sets import WORD, instruction, set_of

import autoise
from autoise import _native
from autoise.errors import AutoiseError
from autoise.exporters.formats import header
from autoise.inputs.cores import bundled_cores, load_core
from autoise.llvm import libc, zig
from autoise.model.instruction import Accelerator
from autoise.simulator.builtin import Setup
from autoise.targets import mips

pytestmark = pytest.mark.slow

KERNEL = """
unsigned table[300] = {1, 2, 3};
__attribute__((noipa)) unsigned kernel(unsigned n) {
    volatile unsigned local[2000];
    unsigned sum = 0;
    for (unsigned i = 0; i < n; i++) local[i] = table[i % 300] += sum = sum * 33 + i / 3;
    return sum + local[n / 2];
}
int main(void) { print(kernel(2000)); return 7; }
"""


def simulate(elf, ises=None, **options):
    (run,) = autoise.simulate(elf, autoise.Options(**options), ises=ises).runs
    return run


def behaviour(elf, ises=None, **options):
    run = simulate(elf, ises, **options)
    return run.stdout, run.exit_code


def refusal(elf, ises=None, **options):
    with pytest.raises(AutoiseError) as caught:
        simulate(elf, ises, **options)
    assert str(caught.value).startswith(f"{elf}: ")
    return str(caught.value)


def saved(folder, ises):
    """With its header beside it."""
    (folder / "autoise.h").write_text(header.files(ises)["autoise.h"])
    (folder / "set.json").write_text(ises.model_dump_json())
    return folder / "set.json"


@pytest.mark.parametrize("core", [name for name in bundled_cores() if "mips" not in name])
def test_where_a_program_lies_changes_neither_its_output_nor_its_cycles(core, tmp_path, on_qemu):
    flags = "-mno-relax", *flags_for(load_core(core).isa)
    usual = bare(tmp_path, SYSTEM_CALLS + KERNEL, *flags, origin=None, name="usual")
    expected = on_qemu(usual.read_bytes())
    assert behaviour(usual, core=core) == (expected.stdout.decode(), 7)
    (address,) = (
        at for name, _, at, _ in _native.Program(usual.read_bytes()).symbols() if name == "kernel"
    )
    ours = _native.Program(usual.read_bytes()).run(Setup(load_core(core), measured=address))
    cycles = sum(tally[-1] for tally in ours.tallies())
    assert simulate(usual, core=core, function="kernel").measured_cycles == cycles
    for origin in (0, 0x80000000):
        elf = bare(tmp_path, SYSTEM_CALLS + KERNEL, *flags, origin=origin)
        run = simulate(elf, core=core, function="kernel")
        assert (run.stdout, run.exit_code, run.calls) == (expected.stdout.decode(), 7, 1)
        # Lines of a cache fall differently.
        slack = 0.01 if load_core(core).data_cache else 0
        assert run.measured_cycles == pytest.approx(cycles, rel=slack)


@pytest.mark.parametrize(
    ("origin", "stack", "flags"),
    [
        (0x80000000, "li sp, 0x88000000", ()),
        (0x80000000, "", ()),
        (0x80000000, None, ("-s",)),
        (0x08000000, "li sp, 0x20010000", ()),
        (0x3F800000, "", ()),
        (0x3FC80000, None, ()),
        (0xFFE00000, None, ()),
    ],
)
def test_the_stack_may_be_anywhere(origin, stack, flags, tmp_path, on_qemu):
    expected = on_qemu(bare(tmp_path, SYSTEM_CALLS + KERNEL, origin=None).read_bytes())
    elf = bare(tmp_path, SYSTEM_CALLS + KERNEL, *flags, origin=origin, stack=stack)
    assert behaviour(elf) == (expected.stdout.decode(), 7)


@pytest.mark.parametrize(
    ("stack", "more"),
    [
        ("la sp, _stack_top", ". += 4096; _stack_top = .; _end = .; heap = .;"),
        (None, "heap = .;"),
        ("li sp, 0x80100000", "heap = .;"),
        (None, "heap = 0x60000000; __heap_end = heap + 1M;"),
    ],
)
def test_a_heap_outside_every_segment_is_memory(stack, more, tmp_path):
    text = "extern volatile char heap[]; int main(void) { heap[500000] = 9; return heap[500000]; }"
    assert behaviour(bare(tmp_path, SYSTEM_CALLS + text, stack=stack, more=more)) == ("", 9)


LIBRARY_USER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int seed = 5;
__thread int local = 3;
static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
int main(int argc, char **argv) {
    int *numbers = malloc(4000);
    for (int i = 0; i < 1000; i++) numbers[i] = seed = (seed * 77 + local) % 1009;
    qsort(numbers, 1000, sizeof *numbers, order);
    printf("%d %d %.3f\n", numbers[10], numbers[990], numbers[500] / 7.0);
    for (int i = 1; i < argc; i++) puts(argv[i]);
    return 40 + argc;
}
"""


def test_picolibc_behaves_as_on_qemu(tmp_path):
    elf = gcc(tmp_path, LIBRARY_USER, *PICOLIBC, *IN_DRAM)
    expected = on_qemu_virt(elf, "one", "two")
    assert expected[0].endswith("one\ntwo\n")
    assert behaviour(elf, argv=["one", "two"]) == expected
    assert behaviour(gcc(tmp_path, LIBRARY_USER, *PICOLIBC), argv=["one", "two"]) == expected
    stripped = gcc(tmp_path, LIBRARY_USER, *PICOLIBC, "-s")
    assert behaviour(stripped, argv=["one", "two"]) == expected
    hosted = gcc(tmp_path, LIBRARY_USER, *PICOLIBC[:2], "--crt0=hosted")
    assert behaviour(hosted) == (expected[0].removesuffix("one\ntwo\n"), 40)


@pytest.mark.parametrize(("isa", "core"), [("rv32imafc", "rv32imfc"), ("rv64gc", "rv64gc")])
def test_the_core_is_one_that_has_the_executables_extensions(isa, core, tmp_path):
    elf = gcc(tmp_path, LIBRARY_USER, *PICOLIBC, *IN_DRAM, *flags_for(isa))
    run = simulate(elf, argv=["one", "two"], function="order")
    assert (run.stdout, run.exit_code) == on_qemu_virt(elf, "one", "two")
    assert (run.core, run.calls > 1000) == (core, True)
    said = refusal(elf, core="rv32im")
    assert ("64-bit executable" if "64" in isa else "has compressed code") in said


def test_semihosting_has_the_streams_and_no_file_of_the_hosts(tmp_path):
    kept, new = tmp_path / "kept", tmp_path / "new"
    kept.write_text("secret")
    text = f"""
        #include <semihost.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {{
            char line[9];
            putchar(getchar());
            write(2, line, read(0, line, sizeof line));
            sys_semihost_write0("!");
            return !fopen("{kept}", "r") + !fopen("{new}", "w") + (unlink("{kept}") != 0)
                + (sys_semihost_system("touch {new}") != 0);
        }}"""
    run = simulate(gcc(tmp_path, text, *PICOLIBC), stdin=b"abc")
    assert (run.stdout, run.stderr, run.exit_code) == ("a!", "bc", 4)
    assert run.refused_calls[:2] == (f"the file '{kept}'", f"the file '{new}'")
    assert kept.read_text() == "secret"
    assert not new.exists()


def test_a_function_may_be_copied_from_flash_to_ram(tmp_path):
    text = r"""
        #include <stdio.h>
        __attribute__((noipa, section(".data.fast")))
        int fast(int x) { return printf("%d\n", x) + x; }
        int main(void) { return fast(20); }"""
    elf = gcc(tmp_path, text, *PICOLIBC, *IN_DRAM)
    run = simulate(elf, function="fast", core="vexriscv")
    assert (run.stdout, run.exit_code) == on_qemu_virt(elf) == ("20\n", 23)
    assert {"fast", "vfprintf"} <= {symbol.name for symbol in run.profile.functions}


def test_the_calls_of_newlibs_libgloss(tmp_path):
    text = """
        int main(void) {
            unsigned status[32];
            struct { long long seconds; long microseconds; } first, second;
            char *heap = (char *)call(214, 0, 0, 0);
            print(call(214, (long)heap + 5000000, 0, 0) - (long)heap);
            print(call(214, -4096, 0, 0) - (long)heap);
            call(64, 1, (long)heap + 4999990, call(63, 0, (long)heap + 4999990, 10));
            print(call(80, 1, (long)status, 0)), print(status[4] >> 12);
            call(169, (long)&first, 0, 0), call(169, (long)&second, 0, 0);
            print(second.microseconds - first.microseconds), print(second.seconds);
            print(call(62, 0, 0, 0) < 0), print(call(57, 0, 0, 0)), print(-call(57, 0, 0, 0));
            return 0;
        }"""
    for origin in (None, 0x80000000):
        run = simulate(bare(tmp_path, SYSTEM_CALLS + text, origin=origin), stdin=b"abc\n")
        numbers = [int(line, 16) for line in run.stdout.split()]
        assert numbers == [5000000, 5000000, 0xABC, 0, 1, 1000, 0, 1, 0, 9]
        assert not run.refused_calls


@pytest.mark.parametrize("target", [DEFAULT_TARGET, mips], ids=lambda target: target.NAME)
def test_static_linux_programs_behave_as_on_qemu(target, tmp_path, on_qemu, monkeypatch):
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(tmp_path / "zig"))
    (tmp_path / "program.c").write_text(LIBRARY_USER)
    machine = ("-target", target.LIBC_TARGET, f"-mcpu={target.LIBC_CPU}", "-O2")
    # The C library is the one that is already built.
    zig.run("cc", *machine, "-c", "program.c", "-o", "program.o", cwd=tmp_path)
    zig.run("ld.lld", "-static", "program.o", *libc.runtime(target), "-o", "program", cwd=tmp_path)
    expected = on_qemu((tmp_path / "program").read_bytes())
    run = simulate(tmp_path / "program", argv=["two words"], function="order")
    assert (run.stdout, run.exit_code) == (f"{expected.stdout.decode()}two words\n", 42)
    assert [symbol.name for symbol in run.profile.functions] == ["order"]
    assert run.calls > 1000
    assert not run.refused_calls
    other = "rv32im" if target is mips else "mips32-4km"
    assert f"it is for {target.NAME}, but the core" in refusal(tmp_path / "program", core=other)


@pytest.mark.parametrize("isa", ["rv32im", "rv64gc"])
def test_htif_behaves_as_on_spike(isa, tmp_path):
    text = r"""
        static long proxy(long number, long a, long b, long c) {
            static volatile unsigned long long block[8] __attribute__((aligned(64)));
            block[0] = number, block[1] = a, block[2] = (unsigned)b, block[3] = c;
            tohost = (unsigned)block;
            while (!fromhost);
            fromhost = 0;
            return block[0];
        }
        int main(void) {
            print(proxy(64, 1, (long)"hello\n", 6));
            print(proxy(64, 99, (long)"hello\n", 6));
            return BY_PROXY ? proxy(93, 12, 0, 0) : 11;
        }"""
    for by_proxy in (0, 1):
        elf = bare(tmp_path, HTIF + text, f"-DBY_PROXY={by_proxy}", *flags_for(isa))
        assert (
            behaviour(elf) == on_spike(elf, isa) == ("hello\n00000006\nfffffff7\n", 11 + by_proxy)
        )


def test_htif_needs_no_segment(tmp_path):
    text = HTIF.replace("volatile unsigned long long", "extern volatile unsigned long long")
    places = "tohost = 0x90000000; fromhost = tohost + 64;"
    elf = bare(tmp_path, text + "int main(void) { put('a'); return 5; }", more=places)
    assert behaviour(elf) == on_spike(elf) == ("a", 5)


def test_a_program_with_a_handler_and_no_other_host_still_makes_system_calls(tmp_path):
    text = r"""
        int trapped;
        __attribute__((interrupt, aligned(4))) void handler(void) {
            trapped++;
            asm volatile("csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0" ::: "t0");
        }
        int main(void) {
            asm volatile("csrw mtvec, %0" :: "r"(handler));
            call(1, 0, 0, 0), put('a');
            asm volatile("jal t1, 1f; 1: ecall" ::: "t1", "memory");
            return trapped;
        }"""
    assert behaviour(bare(tmp_path, SYSTEM_CALLS + text)) == ("a", 2)


def test_control_registers_and_traps_behave_as_on_spike(tmp_path):
    text = r"""
        __attribute__((interrupt, aligned(4))) void handler(void) {
            unsigned cause = READ(mcause);
            print(cause), print(READ(mstatus) & 0x1888);
            if (cause >> 31) *(volatile unsigned *)0x02000000 = 0, MTIMECMP[1] = -1;
            else print(READ(mepc)), WRITE(mepc, READ(mepc) + 4);
        }
        int main(void) {
            unsigned a, b, c, d;
            WRITE(mtvec, handler), WRITE(mscratch, 0xf0), WRITE(satp, 0), WRITE(medeleg, 0);
            asm volatile("csrrsi %0, mscratch, 3; csrrc %1, mscratch, %4; csrrwi %2, mscratch, 9;"
                "csrrs %3, mscratch, zero" : "=&r"(a), "=&r"(b), "=&r"(c), "=&r"(d) : "r"(0x31));
            print(a), print(b), print(c), print(d), print(READ(mhartid));
            asm volatile("rdinstret %0; nop; fence.i; j 1f; 1: rdinstret %1" : "=r"(a), "=r"(b));
            print(b - a);
            asm volatile("csrw minstret, %1; nop; csrr %0, minstret" : "=r"(a) : "r"(100));
            print(a);
            asm volatile("ecall; ebreak; unimp; csrr zero, 0x7c0; .word 0");
            WRITE(mie, 8);
            *(volatile unsigned *)0x02000000 = 1;
            print(READ(mip) & 8);
            asm volatile("csrsi mstatus, 8");
            print(READ(mstatus) & 0x88);
            MTIMECMP[1] = -1, MTIMECMP[0] = MTIME + 5000, MTIMECMP[1] = 0;
            WRITE(mie, 0x80);
            while (!MTIMECMP[1]) asm volatile("wfi");
            return 3;
        }"""
    elf = bare(tmp_path, HTIF + text)
    run = simulate(elf)
    assert (run.stdout, run.exit_code) == on_spike(elf)
    assert run.interrupts == 2
    assert run.measured_cycles > run.measured_retired + 5000


@pytest.mark.parametrize("isa", ["rv32imfc", "rv64gc"])
def test_traps_and_the_switch_for_floating_point_behave_as_on_spike(isa, tmp_path):
    text = r"""
        #define WIDE(name) ({ long value; asm volatile("csrr %0, " #name : "=r"(value)); value; })
        void handle(void) {
            long cause = WIDE(mcause), at = WIDE(mepc);
            print(cause & 31), print(cause < 0), print(WIDE(mstatus) < 0);
            if (cause < 0) *(volatile long *)MTIMECMP = -1, MTIMECMP[1] = -1;
            else print(at), WRITE(mepc, at + ((*(short *)at & 3) == 3 ? 4 : 2));
        }
        /* What it interrupts keeps nothing in the registers that a call may change. */
        asm(".balign 4; handler: mv s11, ra; call handle; mv ra, s11; mret");
        __attribute__((naked, noinline)) void trouble(void) {
            asm("c.nop; c.ebreak; c.unimp; fadd.s f0, f0, f0; fsw f0, -8(sp); frflags t0; ret");
        }
        __attribute__((naked, noinline)) void sleep(void) {
            asm("csrsi mstatus, 8; wfi; j 1f; 1: csrci mstatus, 8; ret");
        }
        void handler(void);
        int main(void) {
            WRITE(mtvec, handler);
            trouble();
            asm volatile("csrs mstatus, %0" :: "r"(3 << 13));
            trouble();
            print(READ(mstatus) & 0x6000), print(WIDE(misa) & 0x1124), print(WIDE(misa) < 0);
            MTIMECMP[1] = 0, MTIMECMP[0] = *(volatile long *)&MTIME + 5000;
            WRITE(mie, 0x80);
            sleep();
            return 3;
        }"""
    elf = bare(tmp_path, HTIF + text, "-ffixed-s11", *flags_for(isa))
    run = simulate(elf)
    assert (run.stdout, run.exit_code) == on_spike(elf, isa)
    assert (run.interrupts, run.exit_code) == (1, 3)
    text = "int main(void) { WRITE(mstatus, 0); volatile float x = 2; return x * x; }"
    assert "FS field of mstatus" in refusal(bare(tmp_path, HTIF + text, *flags_for(isa)))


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


CALLS = r"""
#define APART __attribute__((noipa))
volatile int sink;
APART int leaf(int n) { for (int i = 0; i < n; i++) sink = i; return n; }
APART int tail(int n) { return leaf(n + 1); }
APART int before(int n) { return tail(n + 1); }
APART int tree(int n) { return n < 2 ? leaf(1) : tree(n - 1) ^ tree(n - 2) * 3; }
static __attribute__((noinline)) int cloned(int n, int step) { return leaf(n * step) + step; }
APART int unused(void) { return 1; }
int main(void) {
    leaf(1000), before(8), tail(9), leaf(1000), tree(6), cloned(sink, 3), cloned(sink, 3);
    return leaf(1000) - 1000;
}
"""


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


@pytest.mark.parametrize(
    ("body", "flags", "cause"),
    [
        (
            "*(volatile char *)0x10000000 = 1;",
            (),
            "'main': invalid write at address 0x10000000, wh",
        ),
        (
            "return *(volatile int *)0x40000000;",
            (),
            "read at address 0x40000000, where there is no",
        ),
        (
            "return *(volatile int *)0x80100000;",
            (),
            "read at address 0x80100000, where there is no",
        ),
        (
            "return *(volatile int *)0x3a000000;",
            (),
            "read at address 0x3a000000, where there is no",
        ),
        ("return *(volatile int *)0x02000100;", (), "read at address 0x2000100, where there is no"),
        ("((void (*)(void))0x1234)();", (), "jump to invalid address 0x1234, where"),
        ("volatile char big[1500000]; big[0] = 1;", (), "stack overflow"),
        ("__builtin_trap();", (), "a trap"),
        ("put('x'); for (;;);", (), "endless loop at 0x800.* in 'main'.* output ends 'x'"),
        ('for (;;) asm("wfi");', (), "endless loop"),
        ("for (volatile int i = 0;; i++);", (), "still running after .* raise --run-limit"),
        ("volatile float x = 2; return x * x;", ("-march=rv32imf",), "floating-point instruction"),
        ("", ("-mbig-endian",), "big-endian"),
        ("", ("-c",), "object file, not an executable"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(body, flags, cause, tmp_path):
    elf = bare(tmp_path, f"{SYSTEM_CALLS} int main(void) {{ {body} return 0; }}", *flags)
    assert re.search(cause, refusal(elf, run_limit=100_000))


def test_code_that_changes_is_refused(tmp_path):
    text = """int data = 1;
        __attribute__((noipa)) int one(void) { return data; }
        int main(void) { *(volatile int *)one = 0x8067; asm volatile("fence.i"); return one(); }"""
    assert "in 'one': memory does not hold" in refusal(bare(tmp_path, SYSTEM_CALLS + text))


def test_a_picolibc_program_that_never_exits_is_told_how_to(tmp_path):
    elf = gcc(tmp_path, "int main(void) { return 0; }", *PICOLIBC[:2])
    assert "--crt0=semihost" in refusal(elf)
    reader = "#include <stdio.h>\nint main(void) { while (getchar() != EOF); }"
    assert "after the end of its input" in refusal(gcc(tmp_path, reader, *PICOLIBC), stdin=b"a")


def test_executables_that_are_not_static_or_not_whole(tmp_path, write):
    gcc(tmp_path, "void _start(void) {}", "-c", "-fPIC", name="object")
    zig.run("ld.lld", "-shared", "object.elf", "-o", "library", cwd=tmp_path)
    zig.run("ld.lld", "object.elf", "library", "-dynamic-linker=/ld.so", "-o", "a", cwd=tmp_path)
    assert "dynamically linked" in refusal(tmp_path / "a")
    assert "dynamic library" in refusal(tmp_path / "library")
    stripped = bare(tmp_path, SYSTEM_CALLS + KERNEL, "-s")
    assert "no symbols, so 'kernel'" in refusal(stripped, function="kernel")
    elf = stripped.read_bytes()
    for size in (4, 51, 60, 4100, len(elf) - 1):
        assert "truncated" in refusal(write("cut", elf[:size]))
    assert "another ISA (ELF machine 40)" in refusal(write("arm", elf[:18] + b"\x28\0" + elf[20:]))


@pytest.mark.parametrize("seed", seeds(2))
def test_damaged_executables_run_or_are_refused(seed, tmp_path, write):
    source, refused = random.Random(seed), 0
    flags = "-Wl,-n", *flags_for(["rv32im", "rv64gc"][seed % 2])
    elf = bare(tmp_path, HTIF + CALLS, *flags, origin=source.choice([0, 1 << 31])).read_bytes()
    for _ in range(100):
        damaged = bytearray(mutated_bytes(elf, source) if source.random() < 0.3 else elf)
        for _ in range(3 if len(damaged) > 200 else 0):
            at = source.randrange(source.choice([200, len(damaged)]))
            damaged[at] = source.choice([0, 255, source.getrandbits(8)])
        try:
            function = source.choice([None, "tree"])
            simulate(write("damaged", elf[:4] + damaged[4:]), run_limit=50_000, function=function)
        except AutoiseError:
            refused += 1
    assert 0 < refused < 100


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
