"""The Spike extension, running machine words and the header's intrinsics."""

import re

import pytest
from environment import tool, unavailable
from export_calls import (
    CALLS,
    EXPECTED,
    INCLUDE,
    RESERVED,
    SAMPLE,
    c_calls,
    handler_words,
    machine_code,
    words_of,
)
from export_tools import (
    LANGUAGES,
    STRICT,
    check,
    riscv_clang,
    riscv_gcc,
    save,
)
from sample_accesses import ALL_HOLD, SAMPLES, USES
from sample_sets import set_of

from autoise.errors import AutoiseError
from autoise.exporters.formats import header, spike
from autoise.simulator.external.spike_install import find_spike
from autoise.targets import riscv

# Spike saves what lies between the two signature symbols once the program has written `tohost`.
BARE_METAL = f"""
    .globl _start, tohost, fromhost, begin_signature, end_signature
    .text
_start:
    la sp, stack
    la a0, begin_signature
    call run
    li t0, 1
    sw t0, tohost, t1
1:  j 1b
    .data
    .balign 64
tohost: .dword 0
fromhost: .dword 0
begin_signature: .space {4 * len(EXPECTED)}
end_signature: .space 65536
    .balign 16
stack:
"""


@pytest.fixture(scope="module")
def installed_spike():
    try:
        return find_spike()
    except AutoiseError as error:
        unavailable(str(error))


@pytest.fixture(scope="module")
def on_spike(installed_spike, tmp_path_factory):
    return runner_for(SAMPLE, installed_spike, tmp_path_factory.mktemp("spike"))


def runner_for(ises, installed_spike, folder):
    """Builds the set's extension with its Makefile. Runs a `run(uint32_t *results)` on it."""
    save(spike.files(ises), folder)
    check(tool("make"), "CXXFLAGS=-O0", cwd=folder)
    start, program, results = (folder / name for name in ("start.s", "program", "results"))
    start.write_text(BARE_METAL)

    def run(source, *flags):
        riscv_gcc("-Wl,-Ttext=0x80001000,--no-relax", start, source, "-o", program)
        done = check(
            installed_spike.program,
            *("--isa=rv32im_zicsr", "--extlib=./libautoise.so", "--extension=autoise", *flags),
            # A trap has no handler, and would otherwise loop for ever.
            *("--instructions=200000", f"+signature={results}", "+signature-granularity=4"),
            program,
            cwd=folder,
        )
        return [int(line, 16) for line in results.read_text().split()], done.stderr

    return run


def insn(fields, rd, rs1, rs2):
    return f".word {machine_code(fields, rd, rs1, rs2)}"


def calls_in_assembly(after_each_word=""):
    lines = [".globl run", "run:"]
    for call in CALLS:
        lines += [f"li x{16 + index}, {value}" for index, value in enumerate(call.inputs)]
        lines += [f"{insn(*word)}; {after_each_word}" for word in words_of(call)]
        for index in range(len(call.outputs)):
            # The branch hangs unless the register is sign-extended, as Spike expects.
            lines += [f"sw x{16 + index}, 0(a0)", "lw t0, 0(a0)", f"bne t0, x{16 + index}, ."]
            lines.append("addi a0, a0, 4")
    return "\n".join([*lines, "ret\n"])


def test_spike_executes_every_word(on_spike, write):
    assert on_spike(write("calls.s", calls_in_assembly()))[0] == EXPECTED


@pytest.mark.parametrize("restoring", [True, False])
def test_spike_saves_and_restores_the_context_between_any_two_words(on_spike, write, restoring):
    saves, uses, restores = handler_words()
    handler = [f"{insn(*word)}; sw t0, {-4 * slot}(sp)" for slot, word in enumerate(saves, 1)]
    handler += ["li t0, 0x89abcdef; li t1, -5", *(insn(*word) for word in uses)]
    if restoring:
        handler += [
            f"lw t0, {-4 * slot}(sp); {insn(*word)}" for slot, word in enumerate(restores, 1)
        ]
    source = calls_in_assembly("jal t2, handler") + "\n".join(["handler:", *handler, "jr t2\n"])
    assert (on_spike(write("calls.s", source))[0] == EXPECTED) == restoring


def test_spike_leaves_a_reserved_word_alone(on_spike, write):
    words = [insn(riscv.fields(function), 0, 0, 0) for function in RESERVED]
    source = [".globl run", "run: la t0, trap; csrw mtvec, t0", *words, "ret"]
    source += ["trap: csrr t0, mcause; sw t0, (a0); addi a0, a0, 4"]
    source += ["csrr t0, mepc; addi t0, t0, 4; csrw mepc, t0; mret\n"]
    results, _ = on_spike(write("own.s", "\n".join([".option arch, +zicsr", *source])))
    illegal_instruction = 2
    assert results[: len(RESERVED) + 1] == [illegal_instruction] * len(RESERVED) + [0]


def test_spike_disassembles_and_logs_the_words(on_spike, write):
    results, log = on_spike(write("calls.s", calls_in_assembly()), "-l", "--log-commits")
    assert results == EXPECTED
    assert "unknown" not in log
    assert "autoise.INT a6, a6, 31\n" in log
    assert "autoise.accumulate.0 a6, a7, 15\n" in log
    assert re.search(r"autoise.module a6\n.* x16 +0xdeadbeef\n", log)


def test_the_flags_that_are_found_build_an_empty_extension(installed_spike, tmp_path):
    save(spike.files(set_of()), tmp_path)
    planned = check(tool("make"), "-n", cwd=tmp_path).stdout.split()
    assert set(installed_spike.compile_flags) <= set(planned)
    flags = [*installed_spike.compile_flags, "-fsyntax-only"]
    check(installed_spike.compiler, *flags, tmp_path / spike.SOURCE)


@pytest.mark.parametrize("compiler", [riscv_gcc, riscv_clang])
@pytest.mark.parametrize(("language", "level"), [("c", "-O0"), ("c", "-O2"), ("c++", "-O0")])
def test_the_intrinsics_run_on_spike(on_spike, write, tmp_path, compiler, language, level):
    save(header.files(SAMPLE), tmp_path)
    linkage = 'extern "C" ' if language == "c++" else ""
    source = write("use.c", INCLUDE + linkage + c_calls(CALLS, switching=True))
    built = tmp_path / "use.o"
    compiler(*LANGUAGES[language], *STRICT, level, "-fno-exceptions", "-c", source, "-o", built)
    results, log = on_spike(built, "-l")
    assert results == EXPECTED
    assert "autoise.INT" in log
    assert "autoise.restore.state7" in log


@pytest.mark.slow
def test_intrinsics_load_store_and_repeat_on_spike(installed_spike, write, tmp_path):
    ises, built = set_of(*SAMPLES), tmp_path / "use.o"
    run = runner_for(ises, installed_spike, save(header.files(ises), tmp_path))
    for compiler in (riscv_gcc, riscv_clang):
        compiler(*STRICT, "-O2", "-mcmodel=medany", "-c", write("use.c", USES), "-o", built)
        results, log = run(built, "-l")
        assert results[0] == ALL_HOLD
        assert log.count("autoise.copy") == 3
