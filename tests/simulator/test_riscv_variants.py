"""Compressed, floating-point and 64-bit RISC-V: against QEMU, and against the profiles' rules."""

import random
import struct

import pytest
from builds import assembled, harness_of
from instruction_generator import EXIT, Sequence, float_table
from mutations import seeds
from sample_accesses import ALWAYS, made
from sample_datapaths import datapath
from sample_sets import instruction

from autoise import _native
from autoise.inputs.cores import load_core
from autoise.model.core import Cache
from autoise.model.instruction import Accelerator, StateRegister
from autoise.model.memory import Access
from autoise.simulator.bindings import attached
from autoise.simulator.builtin import Setup
from autoise.targets import riscv
from autoise.targets.riscv.isa import Variant

EVERYTHING = "imafdc_zba_zbb_zbs"


def core_of(isa, name="rv32im", **cycles):
    core = load_core(name)
    return core.model_copy(update={"isa": isa, "cycles": core.cycles.model_copy(update=cycles)})


@pytest.fixture
def assemble(tmp_path):
    def assemble(text, isa):
        variant = Variant.parse(isa)
        flags = f"--target=riscv{variant.word_bits}", f"-march={variant}"
        start = "" if "_start:" in text else ".option norelax\n.globl _start\n_start:\n"
        return assembled(f"{start}{text}\n", flags, tmp_path)

    return assemble


def first_difference(ours, theirs):
    """As the number of a record of 16 bytes, and both versions of it."""
    pairs = ((ours[at : at + 16], theirs[at : at + 16]) for at in range(0, len(theirs), 16))
    return next(((n, a.hex(), b.hex()) for n, (a, b) in enumerate(pairs) if a != b), None)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    "isa", ["rv32imc", "rv32imfc", "rv64gc", "rv64im", f"rv32{EVERYTHING}", f"rv64{EVERYTHING}"]
)
def test_every_instruction_does_what_it_does_on_qemu(isa, seed, assemble, on_qemu):
    elf = assemble(Sequence(isa, seed).text(rounds=8), isa)
    outcome = _native.Program(elf).run(Setup(core_of(isa)))
    traced = on_qemu(elf, "-singlestep", "-d", "exec,nochain")
    assert (outcome.fault, traced.returncode) == (None, 0)
    assert len(outcome.stdout) == len(traced.stdout) > 5000
    assert first_difference(outcome.stdout, traced.stdout) is None
    assert outcome.total_retired == traced.stderr.count(b"Trace ")


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(("isa", "letter"), [("rv32imfc", "s"), ("rv64gc", "s"), ("rv64gc", "d")])
def test_results_and_flags_equal_qemus_in_every_rounding_mode(isa, letter, seed, assemble, on_qemu):
    elf = assemble(float_table(isa, letter, seed, count=2000), isa)
    ours, theirs = _native.Program(elf).run(Setup(core_of(isa))).stdout, on_qemu(elf).stdout
    assert len(ours) == len(theirs) > 1_000_000
    assert ours == theirs or first_difference(ours, theirs) is None


@pytest.mark.slow
@pytest.mark.parametrize("core_name", ["rv32imc", "rv32imfc", "rv64gc"])
def test_compiled_c_does_what_it_does_on_qemu(core_name, write, on_qemu):
    text = r"""
        #include <math.h>
        #include <setjmp.h>
        #include <stdio.h>
        #include <stdlib.h>
        jmp_buf back;
        volatile float third = 1.0f / 3;
        int main(void) {
            double *sums = calloc(50, sizeof *sums);
            unsigned long long bits = 1;
            for (int i = 1; i < 50; i++) {
                bits = bits * 6364136223846793005 + (bits >> 33) % i;
                sums[i] = sums[i - 1] + sin(bits) * powf(third, i - 25) + sqrtf(i);
                printf("%a %ld %llx\n", sums[i], lrintf(third * i), bits);
            }
            if (!setjmp(back)) longjmp(back, 1);
            return strtod("4.2e1", 0);
        }"""
    execution = harness_of(write("a.c", text), load_core(core_name)).reference.execution
    expected = on_qemu(execution.elf)
    assert (execution.outcome.stdout, execution.outcome.exit_code) == (expected.stdout, 42)
    assert ("float" in execution.mix) == (core_name != "rv32imc")


@pytest.fixture
def run(assemble):
    def run(code, core, isa=None, **setup):
        elf = assemble(f"{code}\n{EXIT}", isa or core.isa)
        return _native.Program(elf).run(Setup(core, **setup))

    return run


@pytest.mark.parametrize(
    ("isa", "code", "fault"),
    [
        ("rv32i", "mul a0, a0, a0", "illegal instruction 0x02a50533"),
        ("rv64i", "divw a0, a0, a0", "illegal"),
        ("rv64im", ".2byte 1, 1", "illegal"),
        ("rv32imc", "c.flw fa0, 0(a0)", "illegal instruction 0x00006108"),
        ("rv32imc", "frflags a0", "no counters or other control registers"),
        ("rv32imfc", "c.fldsp fa0, 0(sp)", "illegal"),
        ("rv32imfc", "fcvt.s.d fa0, fa0", "illegal"),
        ("rv32gc", ".insn r 0x53, 0, 0x71, a0, fa0, x0", "illegal"),  # fmv.x.d
        ("rv32gc", ".insn i 0x03, 3, a0, 0(sp)", "illegal"),  # ld
        ("rv32gc", ".insn i 0x13, 1, a0, a0, 32", "illegal"),  # slli
        ("rv64gc_zbb_zbs", "add.uw a0, a0, a0", "illegal"),
        ("rv64gc_zba_zbs", "clzw a0, a0", "illegal"),
        ("rv64gc_zba_zbb", "bseti a0, a0, 40", "illegal"),
        ("rv64gc", ".2byte 0x8002", "illegal"),  # c.jr zero
        ("rv64gc", "c.unimp", "a trap"),
        ("rv64gc", "fsrmi 5; fadd.s fa0, fa0, fa0", "rounding mode that does not exist"),
        ("rv64gc_zbs", "li a0, 1 << 32; add a0, a0, sp; ld a0, (a0)", "read at address 0x13fff"),
        ("rv64gc_zbs", "la a0, _start; li a1, 1 << 32; or a0, a0, a1; jr a0", "address 0x1000"),
    ],
)
def test_what_the_core_cannot_do_is_a_fault(isa, code, fault, run):
    assembled_for = isa[:4] + EVERYTHING.replace("c", "c" * ("c" in isa))
    assert fault in run(code, core_of(isa), assembled_for).fault


def test_counting_zeros_of_a_word_stops_at_the_word(run):
    code = "li a0, 1 << 63; ctzw a0, a0; li a7, 93; ecall"
    assert run(code, core_of("rv64im_zbb")).exit_code == 32


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("fadd.s f0, f1, f1; fadd.s f2, f1, f1", 2),
        ("fadd.s f0, f1, f1; fadd.s f2, f1, f0", 4),
        ("fmul.d f0, f1, f1; fmadd.d f2, f1, f1, f0", 5),
        ("fmul.d f0, f1, f1; nop; fsd f0, (sp)", 5),
        ("fmul.d f0, f1, f1; nop; nop; nop; fsd f0, (sp)", 5),
        ("fmul.d f0, f1, f1; beq zero, zero, 1f; 1: fmv.d f1, f0", 5),
        ("fcvt.w.s a1, f1; addi a1, a1, 1", 4),
        ("flt.d a1, f1, f1; addi a1, a1, 1", 2),
        ("fdiv.s f0, f1, f1; fsqrt.d f2, f1", 14 + 29),
        ("fld f11, (sp); add a1, a1, a1", 2),
        ("fld f11, (sp); fneg.d f0, f11", 3),
        ("c.ldsp a1, (sp); c.addi a1, 1", 3),
        ("c.ldsp a1, (sp); c.li a1, 1", 2),
        ("divuw a1, a1, a1; mulw a1, a1, a1", 35),
        ("c.j 1f; c.nop; 1:", 3),
    ],
)
def test_cycles_follow_the_profile(code, cycles, run):
    assert run(code, load_core("rv64gc")).total_cycles == cycles + 3


def test_a_key_that_is_left_out_takes_a_plainer_ones_value():
    single, double = core_of("rv64gc", multiply=3, float_add=2, double_divide=50).cycles.floats
    assert single == (2, 3, 3, 34, 34, 2, 1, 0)
    assert double == (2, 3, 3, 50, 50, 2, 1, 0)


@pytest.mark.parametrize("seed", seeds(2))
def test_slow_results_cost_the_same_when_every_instruction_is_followed(seed, assemble):
    """A cache that never costs anything sends each one through the pipeline."""
    source, lines = random.Random(seed), ["li s0, 5", "2:"]
    for _ in range(300):
        a, b, c = (source.randrange(8, 13) for _ in range(3))
        forms = [f"fadd.s f{a}, f{b}, f{c}", f"fmadd.d f{a}, f{b}, f{b}, f{c}", f"fld f{a}, (sp)"]
        forms += [f"fcvt.w.d x{a + 1}, f{b}", f"lw x{a + 1}, (sp)", f"add a5, x{b + 1}, x{c + 1}"]
        lines.append(source.choice([*forms, "bgez a5, 1f; nop; 1:", "j 1f; 1:"]))
    text = "\n".join([*lines, "addi s0, s0, -1; bnez s0, 2b", EXIT])
    program = _native.Program(assemble(text, "rv64gc"))
    core = core_of("rv64gc", float_use_stall=4, double_use_stall=7)
    followed = core.model_copy(update={"instruction_cache": Cache(size=64, line=16, miss=0)})
    cycles = [program.run(Setup(each)).total_cycles for each in (core, followed, core_of("rv64gc"))]
    assert cycles[0] == cycles[1] > cycles[2]


def test_a_word_across_two_lines_of_the_cache_needs_both(run):
    core = core_of("rv32imc")
    cached = core.model_copy(update={"instruction_cache": Cache(size=1024, line=16, miss=100)})
    for before, misses in ((12, 3), (14, 4)):
        code = f"j 1f; .balign 64; .zero {before}; 1: jal t0, 2f; .balign 64; 2:"
        assert run(code, cached).total_cycles == run(code, core).total_cycles + 100 * misses


def test_a_schedule_is_the_same_with_compressed_code_and_follows_floats(run):
    code = "li s0, 9; 1: lw a1, (sp); mv a2, sp; sw a1, 4(a2); lw a3, 8(sp); add a3, a3, a1"
    code += "; addi s0, s0, -1; bnez s0, 1b"
    plain, compressed = (run(code, core_of(isa, "vliw4")) for isa in ("rv32im", "rv32imc"))
    assert plain.total_cycles == compressed.total_cycles
    core = core_of("rv32imfc", "vliw4", float_multiply=1, float_use_stall=9)
    codes = (f"fmul.s f0, f1, f1; fmadd.s f2, f1, f1, {addend}" for addend in ("f1", "f0"))
    apart, chained = (run(code, core).total_cycles for code in codes)
    assert chained == apart + 10


def test_the_limit_counts_instructions_whatever_their_length(run):
    code = "1: lui a1, 0x12345; lui a2, 0x12345; c.nop; j 1b"
    outcome = run(code, core_of("rv32imc"), instruction_limit=100_000)
    assert (outcome.reached_limit, outcome.total_retired) == (True, 100_000)


def test_new_instructions_have_64_bit_operands_between_compressed_ones(run):
    core, state = load_core("rv64gc"), StateRegister(0, bits=64)
    steps = ("add64", "x0", "x1"), ("xor64", "t0", "x3"), ("add", "x2", 1)
    mixing = instruction("mix", 4, *steps, outputs=[1, 2, 0], reads=(state,), writes=(state,))
    path = datapath(2, ("const64", "x0"), ALWAYS, ("const64", "x1"), outputs=[2, 0, 1])
    loading = made("load", 2, path, Access(stores=False, size=8))
    adder = instruction("adder", 2, ("zext64", "x1"), ("add64", "x0", "t0"))
    adder = Accelerator(**dict(adder), words=("a", "b", "c"))
    setup = attached([mixing, loading, adder], core)
    numbers = {member.name: functions for member, functions in setup["extensions"]}
    first, second, third = numbers["mix"]
    mix = [(first, None, ["a1", "a2"]), (second, "a4", ["a3"]), (third, "a5", [])]
    mix = "\n".join(riscv.custom_word(*word) for word in mix)
    code = f"""
        li a1, 5 << 40; li a2, 7; li a3, 0x7fffffff; c.nop
        {mix}
        c.slli a1, 1; {mix}
        addi sp, sp, -32; sd a4, 0(sp); sd a5, 8(sp)
        {riscv.custom_word(numbers["load"][0], "a4", ["sp"])}
        li a1, 0x80000000; sd a4, 0(a1); sw a5, 8(a1); addi a1, a1, 1024; ld a4, 1024(a1)
        sd a4, 16(sp); li a0, 1; mv a1, sp; li a2, 24; li a7, 64; ecall"""
    results = struct.unpack("<3q", run(code, core, **setup).stdout)
    assert results == (15 << 40, -(2**31), (15 << 40) + 2**31)
