"""`simulate` on executables that other tools linked, against QEMU and Spike."""

import pytest
from environment import DEFAULT_TARGET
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
from linked import KERNEL, behaviour, refusal, simulate

from autoise import _native
from autoise.inputs.cores import bundled_cores, load_core
from autoise.llvm import libc, zig
from autoise.simulator.builtin import Setup
from autoise.targets import mips

pytestmark = pytest.mark.slow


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
