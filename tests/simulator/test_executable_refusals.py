"""Executables that cannot run, and what is said of each."""

import random
import re

import pytest
from firmware import (
    HTIF,
    PICOLIBC,
    SYSTEM_CALLS,
    bare,
    flags_for,
    gcc,
)
from linked import CALLS, KERNEL, refusal, simulate
from mutations import mutated_bytes, seeds

from autoise.errors import AutoiseError
from autoise.llvm import zig

pytestmark = pytest.mark.slow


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
