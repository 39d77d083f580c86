"""A build as an image for a bare core, which has no Linux and may have no atomic instructions.

The program's code stays where it is. Each `ecall` or atomic becomes a jump to a stub, and
`firmware.c` answers the calls. The stubs borrow `gp`, which compiled code never reads.
In their assembly, `lx` and `sx` load and store a whole register, which has `WORD` bytes.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from autoise import _native
from autoise.llvm import libc, zig
from autoise.simulator.builtin import Execution, Symbol
from autoise.targets.target import Target, target_of

# Between the built-in simulator's heap and its stack.
FIRMWARE = 0x38000000
TRAPS_FINISH = "la t0, finished; csrw mtvec, t0"
_FLOATS_ON = "li t0, 1 << 13; csrs mstatus, t0"
# Enough to show that a program printed too much.
_SPARE_OUTPUT = 16
_ECALL, _ATOMIC_OPCODE = 0x73, 0x2F
_CALLER_SAVED = "ra,sp,t0,t1,t2,t3,t4,t5,t6,a1,a2,a3,a4,a5,a6,a7"

# By the top five bits of the word: from the old value in t0 and the operand in t1, the new one.
_ATOMICS = {0: "add t1, t0, t1", 1: "", 2: "mv t1, t0", 3: "li t0, 0", 4: "xor t1, t0, t1"}
_ATOMICS |= {8: "or t1, t0, t1", 12: "and t1, t0, t1"}
_ATOMICS |= {
    code: f"{test} t1, t0, 1f; mv t1, t0; 1:"
    for code, test in {16: "blt", 20: "bgt", 24: "bltu", 28: "bgtu"}.items()
}

_RUNTIME = f"""
.macro spill access, registers:vararg
    .set offset, 0
    .irp register, \\registers
        \\access \\register, offset(gp)
        .set offset, offset + WORD
    .endr
.endm

.section .boot, "ax"
.globl _start, finished, tohost, fromhost
_start:
    la sp, saved
    set_up
    call next_answer
    mv sp, a0
    .irp register, {_CALLER_SAVED.replace("sp", "a0")}
        li \\register, 0
    .endr
    li gp, ENTRY
    jr gp
finished:
    li t0, 1
    sw t0, tohost, t1
1:  j 1b

.bss
.balign 16
tohost: .zero 8
fromhost: .zero 8
    .zero 1024
saved:
    .zero 16 * WORD
"""


@dataclass(frozen=True)
class Image:
    """An executable for a bare core, and the addresses that its harness watches."""

    path: Path
    segments: list[tuple[int, int, bytes]]
    """Address, size and initial bytes."""
    finished: int
    """Where the core ends up, once the program has exited or trapped."""
    code: range
    """The program's, without the stubs."""
    report: range
    """Its layout is `REPORT_HEADER`, each stream's `capacity`, then the `writable_globals`."""


REPORT_HEADER = struct.Struct("<4I")


def capacity(printed: bytes) -> int:
    return len(printed) + _SPARE_OUTPUT


def writable_globals(execution: Execution) -> list[Symbol]:
    variables = execution.module.variables
    return [
        symbol
        for name, symbol in execution.own_symbols.items()
        if name in variables and not variables[name].is_constant and symbol.address
    ]


def build_image(
    execution: Execution, journal: "Sequence[_native.Answer]", set_up: str, folder: Path
) -> Image:
    """`set_up` is assembly that readies the core."""
    program = ELFFile(io.BytesIO(execution.elf))
    target = target_of(execution.setup.core)
    size = "d" if target.WORD_BITS == 64 else "w"
    set_up += f"\n{_FLOATS_ON}" * ("f" in target.EXTENSIONS)
    lines = [
        f".macro set_up\n{set_up}\n.endm",
        *(f".macro {way}x operands:vararg\n{way}{size} \\operands\n.endm" for way in "ls"),
        f".set WORD, {target.WORD_BITS // 8}\n.set ENTRY, {program['e_entry']}",
        _RUNTIME,
    ]
    segments = list(program.iter_segments("PT_LOAD"))
    for number, segment in enumerate(segments):
        part, data = f"part{number}", segment.data()
        (folder / part).write_bytes(data)
        lines.append(f'.section .{part}, "awx"')
        if segment["p_flags"] & P_FLAGS.PF_X:
            code = range(segment["p_vaddr"], segment["p_vaddr"] + len(data))
            lines += _patched(data, part, target)
        else:
            lines.append(f'.incbin "{part}"')
        lines.append(
            f'.section .{part}.zero, "aw", @nobits\n.zero {segment["p_memsz"] - len(data)}'
        )
    (folder / "journal").write_bytes(b"".join(_packed(journal)))
    (folder / "image.s").write_text("\n".join([*lines, *_tables(execution), ""]))
    (folder / "image.ld").write_text(_layout([segment["p_vaddr"] for segment in segments]))
    # Without C, since a jump to a stub must be as long as the word that it replaces.
    isa = f"rv{target.WORD_BITS}i{'m' * ('m' in target.EXTENSIONS)}_zicsr"
    flags = (f"--target={target.BARE_TRIPLE}", f"-march={isa}", "-mno-relax", "-O2")
    sources = ("image.s", Path(__file__).with_name("firmware.c"))
    zig.run(
        "clang", *flags, "-ffreestanding", *libc.include_flags(target), "-c", *sources, cwd=folder
    )
    zig.run("ld.lld", "-T", "image.ld", "-o", "image.elf", "image.o", "firmware.o", cwd=folder)

    image = ELFFile(io.BytesIO((folder / "image.elf").read_bytes()))
    (table,) = image.iter_sections("SHT_SYMTAB")
    symbols = {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}  # type: ignore[attr-defined]
    return Image(
        path=folder / "image.elf",
        segments=[(s["p_vaddr"], s["p_memsz"], s.data()) for s in image.iter_segments("PT_LOAD")],
        finished=symbols["finished"],
        code=code,
        report=range(symbols["report"], symbols["report_end"]),
    )


def _layout(addresses: Sequence[int]) -> str:
    parts = {f"part{number}": address for number, address in enumerate(addresses)}
    headers = " ".join(f"{part} PT_LOAD;" for part in [*parts, "boot"])
    sections = " ".join(
        f".{part} {address} : {{ *(.{part}) }} :{part} .{part}.zero : {{ *(.{part}.zero) }}"
        for part, address in parts.items()
    )
    firmware = f".boot {FIRMWARE} : {{ *(.boot) *(.text*) *(.*data*) }} :boot .bss : {{ *(.*bss) }}"
    return f"PHDRS {{ {headers} }} SECTIONS {{ {sections} {firmware} }}"


def _patched(code: bytes, file: str, target: Target) -> Iterator[str]:
    stubs, start, at = [], 0, 0
    while at < len(code):
        word = int.from_bytes(code[at : at + 4], "little")
        if stub := _stub(word):
            yield f'.incbin "{file}", {start}, {at - start}'
            yield f"j stub{at}\nback{at}:"
            stubs.append(f"stub{at}: la gp, saved\n{stub}\nj back{at}")
            start = at + 4
        at += 2 if "c" in target.EXTENSIONS and word & 3 != 3 else 4
    yield f'.incbin "{file}", {start}'
    yield from stubs


def _stub(word: int) -> str | None:
    if word == _ECALL:
        call = "mv sp, gp; mv a3, a7; call system_call"
        return f"spill sx, {_CALLER_SAVED}\n{call}\nspill lx, {_CALLER_SAVED}"
    if word & 0x607F != 0x2000 | _ATOMIC_OPCODE or word >> 27 not in _ATOMICS:
        return None
    result, address, operand = (f"x{word >> low & 31}" for low in (7, 15, 20))
    size = "wd"[word >> 12 & 1]
    return f"""
        spill sx, t0, t1, t2, {operand}, {address}
        l{size} t1, 3 * WORD(gp); lx t2, 4 * WORD(gp); l{size} t0, (t2)
        {_ATOMICS[word >> 27]}
        s{size} t1, (t2); sx t0, 3 * WORD(gp)
        spill lx, t0, t1, t2, {result}"""


def _packed(journal: "Sequence[_native.Answer]") -> Iterator[bytes]:
    for answer in journal:
        written, stores = answer["written"], answer["stores"]
        fields = (answer["number"], answer["result"], answer["stream"], len(written), len(stores))
        yield struct.pack("<5I", *fields)
        for address, data in (*written, *stores):
            yield struct.pack("<2I", address, len(data)) + data + bytes(-len(data) % 4)
    # No call has this number, so one more is a difference.
    yield b"\xff" * 4


def _tables(execution: Execution) -> Iterator[str]:
    out, err = capacity(execution.outcome.stdout), capacity(execution.outcome.stderr)
    variables = writable_globals(execution)
    long = f".{target_of(execution.setup.core).WORD_BITS // 8}byte"
    yield ".globl journal, streams, globals, copied_globals, report, report_end"
    yield '.section .rodata\n.balign 4\njournal: .incbin "journal"'
    yield f".balign 8\nstreams: {long} stdout, {out}, stderr, {err}\nglobals:"
    yield from (f"{long} {symbol.address}, {symbol.size}" for symbol in variables)
    yield f"{long} 0, 0\n.bss\n.balign 4\nreport: .zero {REPORT_HEADER.size}"
    yield f"stdout: .zero {out}\nstderr: .zero {err}"
    yield f"copied_globals: .zero {sum(symbol.size for symbol in variables)}\nreport_end:"
