"""Every export of a set for RV64, under Verilator, GCC, QEMU, Spike and M2-ISA-R."""

import random

import pytest
from environment import tool, unavailable
from export_calls import INCLUDE
from export_tools import LANGUAGES, STRICT, check, host_gcc, passes_its_testbench, printed, save
from mutations import seeds
from sample_datapaths import MULTIPLY_ADD_ADD, datapath, random_arithmetic
from sample_loops import familiar, random_instruction
from sample_wide_sets import (
    wide_calls,
    wide_instructions,
    wide_set_of,
    wide_words_of,
    widened,
    with_wide_accesses,
)

import autoise
from autoise.errors import AutoiseError
from autoise.exporters.cases import defined_case
from autoise.exporters.formats import header, spike
from autoise.hardware.accesses import schedules
from autoise.hardware.building import built
from autoise.model.core import Host
from autoise.model.instruction import Accelerator, Instruction
from autoise.simulator.external.spike_install import find_spike

SAMPLE = wide_set_of(*wide_instructions())
CALLS = wide_calls(SAMPLE)
EXPECTED = [output for call in CALLS for output in call.outputs]
HOSTS = (Host(4.4, True, word_bits=64), Host(2.4, word_bits=64))
NARROW_PRODUCT = datapath(
    3, ("sext64", "x0"), ("sext64", "x1"), ("mul64", "t0", "t1"), ("add64", "t2", "x2")
)


def on(host, *members):
    named = [member.model_copy(update={"name": f"i{n}"}) for n, member in enumerate(members)]
    facts = {"cycle_delay": host.cycle_delay, "borrows_multiplier": host.lends_multiplier}
    return wide_set_of(*named, **facts)


def plain(logic):
    return Instruction(name="plain", latency=1, area=0, datapath=logic)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_the_unit_passes_its_testbench(seed, tmp_path):
    source, host = random.Random(seed), HOSTS[seed % 2]
    products = [NARROW_PRODUCT, MULTIPLY_ADD_ADD, widened(MULTIPLY_ADD_ADD, source)]
    products += [widened(random_arithmetic(source), source, share) for share in (1, 1, 0.9, 0.7)]
    members = [built(plain(logic), host, shares_multiplier=True) for logic in products]
    assert all(member.shares_multiplier for member in members[:3])
    members.append(built(plain(products[3]), host, shares_multiplier=False))
    logic = datapath(2, ("zext64", "x0"), ("sub64", "x1", "t0"), ("const", "t1"), outputs=[2, 1])
    mapped = Accelerator(name="mapped", latency=1, area=0, datapath=logic, words=tuple("abcd"))
    ises = on(host, *members, *wide_instructions(seed))
    assert passes_its_testbench(ises.model_copy(update={"accelerators": (mapped,)}), tmp_path)
    assert not {"ise_pcpi.v", "Cfu.v"} & {path.name for path in tmp_path.iterdir()}


def with_accesses(seed):
    source, host = random.Random(seed), HOSTS[seed % 2]
    members = [with_wide_accesses(member, source, 1) for member in familiar()[seed % 3 :: 3]]
    members += [with_wide_accesses(random_instruction(4 * seed + n), source, 0.7) for n in range(4)]
    assert {access.size for member in members for access in member.accesses} >= {4, 8}
    points = [point for member in members for point in schedules(member, host, 40)[-1:]]
    assert len(points) > len(members) / 2
    return on(host, *points)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_accesses_and_loops_pass_the_testbench(seed, tmp_path):
    assert passes_its_testbench(with_accesses(seed), tmp_path)


ON_LISTED_WORDS = """
#include <assert.h>
static uint64_t addresses[999], words[999];
static void *place(uint64_t address) {
    int at = 0;
    while (addresses[at] != address / 8 * 8) at++;
    return (char *)&words[at] + address % 8;
}
"""


@pytest.mark.parametrize("seed", seeds(2))
def test_the_header_loads_stores_and_repeats_as_an_issue_does(seed, write, on_host):
    ises, source, lines = with_accesses(seed), random.Random(seed), []
    text = header.files(ises)["autoise.h"].replace("(void *)(uintptr_t)(address)", "place(address)")
    for member in ises.instructions * 6:
        if not (case := defined_case(member, source, {}, 64)):
            continue
        for at, word in enumerate(case.memory):
            lines.append(f"addresses[{at}] = {word.address}u; words[{at}] = {word.before}u;")
        lines += [f"AUTOISE_restore_state{n}({value}u);" for n, value in case.state.items()]
        lines += ["out = y;", c_call(member, case.operands, case.immediate)]
        checks = [f"y[{n}] == {value}u" for n, value in enumerate(case.outcome.results)]
        checks += [f"words[{at}] == {word.after}u" for at, word in enumerate(case.memory)]
        checks += [f"AUTOISE_save_state{n}() == {v}u" for n, v in case.outcome.state.items()]
        lines += [f"assert({each});" for each in checks]
    assert len(lines) > 100
    main = "\n".join(["int main(void) { uint64_t y[6], *out;", *lines, "}"])
    done = on_host(write("use.c", "#include <stdint.h>" + ON_LISTED_WORDS + text + main), "-O0")
    assert done.returncode == 0, done.stderr


def c_call(member, values, immediate):
    """It appends its results at `out`, as registers would hold them."""
    inputs, outputs = member.port_widths
    arguments = [f"{value % 2**bits}u" for value, bits in zip(values, inputs, strict=True)]
    arguments += [str(immediate)] * bool(member.datapath.immediate_bits)
    arguments += [f"&y{n}" for n in range(len(outputs))] * (len(outputs) > 1)
    lines = [f"uint{bits}_t y{n};" for n, bits in enumerate(outputs)]
    lines.append(f"{'y0 = ' * (len(outputs) == 1)}autoise_{member.name}({', '.join(arguments)});")
    lines += [f"*out++ = (int{bits}_t)y{n};" for n, bits in enumerate(outputs)]
    return f"{{ {' '.join(lines)} }}"


def c_calls():
    """Another thread's calls come between some of them."""
    lines = [INCLUDE, "void run(uint64_t *out) {", "autoise_context ours;"]
    for number, call in enumerate(CALLS):
        if number % 16 == 0:
            lines.append("autoise_save(&ours); autoise_add64_to64(~0ull); autoise_add_to40(9);")
            lines.append("autoise_add_to32(7); autoise_restore(&ours);")
        lines.append(c_call(SAMPLE.instructions[call.index], call.inputs, call.immediate))
    return "\n".join([*lines, "}\n"])


def rv64_gcc(*arguments):
    flags = ["-march=rv64gc", "-mabi=lp64d", "-mcmodel=medany", "-ffreestanding", "-nostdlib"]
    return check(tool("riscv64-unknown-elf-gcc"), *flags, "-Wl,--no-relax", *arguments)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_header_falls_back_on_c(write, tmp_path, language):
    save(header.files(SAMPLE), tmp_path)
    main = f"""#include <stdio.h>
        int main(void) {{
            static uint64_t results[{len(EXPECTED)}];
            run(results);
            for (int at = 0; at < {len(EXPECTED)}; at++) printf("%lu\\n", results[at]);
        }}"""
    flags = (*LANGUAGES[language], *STRICT, "-fsanitize=undefined", "-fno-sanitize-recover")
    host_gcc(*flags, write("use.c", c_calls() + main), "-o", tmp_path / "program")
    assert printed(tmp_path / "program") == EXPECTED


BARE_METAL = f"""
    .globl _start, tohost, fromhost, begin_signature, end_signature
_start:
    la sp, stack
    la a0, begin_signature
    call run
    li t0, 1
    sd t0, tohost, t1
1:  j 1b
    .data
    .balign 64
tohost: .dword 0
fromhost: .dword 0
begin_signature: .space {8 * len(EXPECTED)}
end_signature: .space 65536
    .balign 16
stack:
"""


def calls_in_assembly():
    """Unlike C, it sees the upper half of every register."""
    lines = [".globl run", "run:"]
    for call in CALLS:
        lines += [f"li x{16 + index}, {value}" for index, value in enumerate(call.inputs)]
        lines += [f".word {word}" for word in wide_words_of(SAMPLE, call)]
        lines += [f"sd x{16 + n}, (a0); addi a0, a0, 8" for n in range(len(call.outputs))]
    return "\n".join([*lines, "ret\n"])


@pytest.mark.slow
def test_the_words_and_the_intrinsics_run_on_spike(write, tmp_path):
    try:
        installed = find_spike()
    except AutoiseError as error:
        unavailable(str(error))
    save(spike.files(SAMPLE) | header.files(SAMPLE), tmp_path)
    check(tool("make"), "CXXFLAGS=-O0", cwd=tmp_path)
    start, program = write("start.s", BARE_METAL), tmp_path / "program"
    for source in (write("calls.s", calls_in_assembly()), write("calls.c", c_calls())):
        rv64_gcc(*STRICT, "-Wl,-Ttext=0x80001000", start, source, "-o", program)
        flags = ["--isa=rv64gc", "--extlib=./libautoise.so", "--extension=autoise", "-l"]
        flags += ["--instructions=200000", "+signature=results", "+signature-granularity=8"]
        log = check(installed.program, *flags, program, cwd=tmp_path).stderr
        assert [int(line, 16) for line in (tmp_path / "results").read_text().split()] == EXPECTED
        assert "autoise.turn" in log


@pytest.mark.parametrize("to", ["verilog", "header", "spike", "coredsl"])
def test_a_set_with_64_bit_steps_is_not_exported_for_a_32_bit_isa(to, write, tmp_path):
    autoise.export(write("set.json", SAMPLE.model_dump_json()), to, tmp_path / "out")
    assert "for RV64" in (tmp_path / "out/instructions.md").read_text()
    narrow = write("set.json", SAMPLE.model_dump_json().replace("rv64gc", "rv32imc"))
    with pytest.raises(AutoiseError, match="operations0 is not for rv32imc: it works on 64-bit"):
        autoise.export(narrow, to, tmp_path / "out")
