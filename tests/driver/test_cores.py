"""`autoise cc` on the compressed, floating-point and 64-bit cores."""

import pytest
from driving import cc, executed, ran, saved_set, uses_of
from environment import AUTOISE, ROOT, tool
from firmware import IN_DRAM, PICOLIBC

pytestmark = pytest.mark.slow

PROGRAM = r"""#include <stdint.h>
#include <stdio.h>
__attribute__((weak)) float kernel(const uint64_t *words, int count, float scale)
{
    uint64_t wide = 1;
    uint32_t narrow = 2;
    for (int i = 0; i < count; i++) {
        uint64_t x = words[i] + wide;
        wide = (x >> 7 | x << 57) ^ (x >> 19 | x << 45) ^ x >> 6;
        narrow = (narrow << 5 ^ narrow >> 3 ^ narrow << 11) + (uint32_t)wide;
    }
    return scale * (float)(int32_t)(narrow >> 12);
}
int main(void)
{
    static uint64_t words[200];
    for (int i = 0; i < 200; i++)
        words[i] = i * 0x9e3779b97f4a7c15u;
    printf("%d\n", (int)kernel(words, 200, 0.5f));
    return 0;
}
"""
FOR_GCC = {
    "rv32imc": ("-march=rv32imac", "-mabi=ilp32"),
    "rv32imfc": ("-march=rv32imafc", "-mabi=ilp32f"),
    "rv64gc": ("-march=rv64imafdc", "-mabi=lp64d", "-mcmodel=medany"),
}


@pytest.mark.parametrize("core", FOR_GCC)
def test_a_set_keeps_its_saving_with_either_library(core, write, on_host, tmp_path):
    source = write("program.c", PROGRAM)
    found, ises = saved_set(source, tmp_path, core=core, effort=0.2)
    assert found.speedup > 1.3
    for flags in ((), (*FOR_GCC[core], "-misa-spec=2.2", *PICOLIBC, *IN_DRAM)):
        cc(ises, "-O2", *flags, source, cwd=tmp_path)
        run = executed(tmp_path / "a.out", ises, function="kernel")
        assert (run.stdout, run.exit_code) == (on_host(source).stdout, 0)
        saved = found.base_cycles - found.measured_cycles
        assert found.base_cycles - run.measured_cycles >= 0.85 * saved


def test_a_32_bit_set_is_used_on_a_64_bit_core_when_that_is_named(write, on_host, tmp_path):
    _, ises = saved_set(ROOT / "examples/hash.c", tmp_path, function="hash_block", effort=0.2)
    cc(ises, "--core=rv64gc", "-O2", ROOT / "examples/hash.c", cwd=tmp_path)
    run = executed(tmp_path / "a.out", ises, core="rv64gc")
    assert run.stdout == on_host(ROOT / "examples/hash.c").stdout
    assert uses_of(run)


JUMPS = r"""#include <setjmp.h>
#include <stdio.h>
static jmp_buf place;
volatile float seed = 1.5f;
__attribute__((noinline)) void leave(void)
{
    __asm__ volatile("fmv.w.x fs0, zero\n fmv.w.x fs1, zero" ::: "fs0", "fs1");
    longjmp(place, 1);
}
__attribute__((noinline)) void attempt(void) { if (!setjmp(place)) leave(); }
int main(void)
{
    float kept = seed * 3;
    attempt();
    printf("%g\n", kept);
}
"""


@pytest.mark.parametrize(("march", "qemu"), [("rv32imfc", "riscv32"), ("rv64gc", "riscv64")])
def test_with_no_set_the_flags_choose_the_machine(march, qemu, write, tmp_path):
    """musl's own `longjmp` needs D."""
    abi = {"rv32imfc": "ilp32f", "rv64gc": "lp64d"}[march]
    source = write("jumps.c", JUMPS)
    ran(AUTOISE, "cc", f"-march={march}", f"-mabi={abi}", "-O2", source, cwd=tmp_path)
    cpu = ("-cpu", "rv32,d=false") * (march == "rv32imfc")
    assert ran(tool(f"qemu-{qemu}"), *cpu, tmp_path / "a.out").stdout == "4.5\n"
