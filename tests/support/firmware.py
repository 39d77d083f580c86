"""Executables that other tools link, and other simulators to run them on."""

import os
import subprocess
from pathlib import Path

from environment import tool, unavailable
from outside_tools import PACKAGES

from autoise.targets.riscv.isa import Variant

RV32IM = ("-march=rv32im", "-mabi=ilp32", "-misa-spec=2.2")
PICOLIBC = ("--specs=picolibc.specs", "--oslib=semihost", "--crt0=semihost")
# QEMU's `virt` board and Spike have their RAM there.
IN_DRAM = ("-Wl,--defsym=__flash=0x80000000", "-Wl,--defsym=__ram=0x80200000")

PRINTING = r"""
static void print(unsigned value) {
    for (int shift = 28; shift >= 0; shift -= 4) put("0123456789abcdef"[value >> shift & 15]);
    put('\n');
}
"""
SYSTEM_CALLS = (
    r"""
static inline long call(long number, long a, long b, long c) {
    register long a0 asm("a0") = a, a1 asm("a1") = b, a2 asm("a2") = c, a7 asm("a7") = number;
    asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
    return a0;
}
static void put(char letter) { call(64, 1, (long)&letter, 1); }
void leave(int status) { call(93, status, 0, 0); }
"""
    + PRINTING
)
HTIF = (
    r"""
volatile unsigned long long tohost __attribute__((aligned(64)));
volatile unsigned long long fromhost __attribute__((aligned(64)));
static void put(char letter) { tohost = 0x0101ull << 48 | letter; while (tohost); }
void leave(int status) { tohost = status << 1 | 1; for (;;); }
#define READ(name) ({ unsigned value; asm volatile("csrr %0, " #name : "=r"(value)); value; })
#define WRITE(name, value) ({ asm volatile("csrw " #name ", %0" :: "r"(value) : "memory"); })
#define MTIME (*(volatile unsigned *)0x0200bff8)
#define MTIMECMP ((volatile unsigned *)0x02004000)
"""
    + PRINTING
)

_START = r"""
asm(".section .text.start, \"ax\"; .globl _start; _start:"
    ".option push; .option norelax; la gp, __global_pointer$; .option pop;"
    "{stack}; call main; tail leave; .text");
"""
_SCRIPT = """
ENTRY(_start)
SECTIONS {{
    . = {origin};
    .text : {{ *(.text.start) *(.text*) }}
    .rodata : {{ *(.rodata* .srodata*) }}
    .data : {{ __global_pointer$ = . + 0x800; *(.data* .sdata*) }}
    .bss : {{ *(.sbss* .bss*) }}
    {more}
}}
"""


def flags_for(isa):
    variant = Variant.parse(isa)
    return f"-march={variant}", f"-mabi={variant.abi}", "-mcmodel=medany"


def gcc(folder, text, *flags, name="firmware"):
    if PICOLIBC[0] in flags and not os.path.exists(PACKAGES["picolibc-riscv64-unknown-elf"][0]):
        unavailable("picolibc is not installed")
    source, elf = Path(folder, f"{name}.c"), Path(folder, f"{name}.elf")
    source.write_text(text)
    command = [tool("riscv64-unknown-elf-gcc"), *RV32IM, "-O2", *flags, source, "-lgcc", "-o", elf]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return elf


def bare(folder, text, *flags, origin=0x80000000, stack=None, more="", name="firmware"):
    """With start-up code and no library. With no `origin`, the linker's own script is used."""
    if origin is not None:
        if stack is None:
            stack, more = "la sp, _stack_top", f"_stack_top = {origin} + 1M; {more}"
        (script := Path(folder, f"{name}.ld")).write_text(_SCRIPT.format(origin=origin, more=more))
        flags = (*flags, "-T", script)
    start = _START.format(stack=stack or "")
    return gcc(folder, start + text, "-nostdlib", "-ffreestanding", *flags, name=name)


def _finished(command):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    return done.stdout.decode(), done.returncode


def on_spike(elf, isa="rv32im"):
    return _finished([os.environ.get("AUTOISE_SPIKE") or tool("spike"), f"--isa={isa}_zicntr", elf])


def on_qemu_virt(elf, *arguments):
    semihosting = ",".join(["enable=on,chardev=console", *(f"arg={word}" for word in arguments)])
    board = "-M virt -bios none -display none -nic none -monitor none -serial none"
    console = ["-chardev", "stdio,id=console", "-semihosting-config", semihosting]
    qemu = tool(f"qemu-system-riscv{32 * Path(elf).read_bytes()[4]}")
    return _finished([qemu, *board.split(), *console, "-kernel", elf])
