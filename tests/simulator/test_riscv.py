"""The simulator against QEMU, and its cycle counts against the rules of the default core."""

import hashlib
import random
import subprocess
import sys

import pytest
from builds import assembled, built, each_kernel, harness_of, profile_text

import autoise
from autoise import AutoiseError, Options, _native
from autoise.inputs.cores import load_core
from autoise.llvm import recipes
from autoise.simulator.builtin import Setup

REGISTER_OPS = "add sub sll slt sltu xor srl sra or and mul mulh mulhsu mulhu div divu rem remu"
REGISTER_OPS += " andn orn xnor min minu max maxu rol ror"
UNARY_OPS = "clz ctz cpop sext.b sext.h zext.h orc.b rev8"
BRANCHES = "beq bne blt bge bltu bgeu"
ATOMICS = "amoswap amoadd amoxor amoand amoor amomin amomax amominu amomaxu"
CORNERS = [0, 1, -1, 2**31 - 1, -(2**31), 31, 32, 0x80, 0xFFFF]

EXIT = "li a0, 0\nli a7, 93\necall\n"


@pytest.fixture
def assemble(tmp_path):
    def assemble(body):
        text = f".option norelax\n.globl _start\n_start:\n{body}\n.bss\nbuffer: .zero 512\n"
        return assembled(text, ("--target=riscv32", "-march=rv32ima_zbb"), tmp_path)

    return assemble


def random_instruction(source):
    """x31 points into a buffer, and x30 sums every result."""
    rd, a, b = (f"x{source.randrange(30)}" for _ in range(3))
    small, offset = source.randint(-2048, 2047), source.randint(-120, 120)
    line = source.choice(
        [
            *[f"{source.choice(REGISTER_OPS.split())} {rd}, {a}, {b}"] * 6,
            f"{source.choice(UNARY_OPS.split())} {rd}, {a}",
            f"{source.choice(['addi', 'slti', 'sltiu', 'xori', 'ori', 'andi'])} {rd}, {a}, {small}",
            f"{source.choice(['slli', 'srli', 'srai', 'rori'])} {rd}, {a}, {small % 32}",
            f"{source.choice(['lui', 'auipc'])} {rd}, {source.getrandbits(20)}",
            f"li {rd}, {source.choice(CORNERS)}",
            f"li {rd}, {source.getrandbits(32)}",
            f"{source.choice(['lb', 'lh', 'lw', 'lbu', 'lhu'])} {rd}, {offset}(x31)",
            f"{source.choice(['sb', 'sh', 'sw'])} {a}, {offset}(x31)",
            f"{source.choice(ATOMICS.split())}.w {rd}, {a}, (x31)",
            f"{source.choice(BRANCHES.split())} {a}, {b}, 1f\nnot x30, x30\n1:",
            f"jal {rd}, 1f\nnot x30, x30\n1:",
            f"la x1, 1f + 9\njalr {rd}, -8(x1)\nnot x30, x30\n1:",
        ]
    )
    return f"{line}\nrori x30, x30, 3\nadd x30, x30, {rd}"


@pytest.mark.parametrize("seed", range(20))
def test_random_instructions_do_what_qemu_does(seed, assemble, on_qemu):
    source = random.Random(seed)
    lines = [f"li x{register}, {source.getrandbits(32)}" for register in range(1, 31)]
    lines += ["la x31, buffer + 128", *(random_instruction(source) for _ in range(1000))]
    lines += [f"sw x{register}, {128 + 4 * register}(x31)" for register in range(32)]
    lines += ["li a0, 1", "la a1, buffer", "li a2, 512", "li a7, 64", "ecall", EXIT]
    elf = assemble("\n".join(lines))

    outcome = _native.Program(elf).run(Setup(load_core("rv32im-zbb")))
    traced = on_qemu(elf, "-singlestep", "-d", "exec,nochain")

    assert len(outcome.stdout) == 512
    assert outcome.stdout == traced.stdout
    assert outcome.total_retired == traced.stderr.count(b"Trace ")


@each_kernel()
def test_every_bundled_kernel_does_what_it_does_on_qemu(kernel, on_qemu, core):
    harness = harness_of(kernel, core)
    execution = built(harness, recipes.USUAL[0]).execution
    expected = on_qemu(execution.elf)
    assert expected.stdout
    assert execution.outcome.stdout == expected.stdout
    assert execution.outcome.exit_code == expected.returncode


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("add t0, t1, t2", 1),
        ("mulhu t0, t1, t2", 1),
        ("rem t0, t1, t2", 34),
        ("lw t0, 0(sp)\nadd t1, t2, t2", 2),
        ("lw t0, 0(sp)\nadd t1, t2, t0", 3),
        ("lw t0, 0(sp)\nsw t0, 0(sp)", 3),
        ("lw t0, 0(sp)\naddi t1, t2, 5", 2),  # The immediate sits where rs2 = t0 would.
        ("lw zero, 0(sp)\nadd t1, zero, zero", 2),
        ("lw t0, 0(sp)\nnop\nadd t1, t0, t0", 3),
        ("bne zero, zero, 1f\n1:", 1),
        ("beq zero, zero, 1f\n1:", 3),
        ("j 1f\nnop\n1:", 3),
        ("li t0, 10\n1: addi t0, t0, -1\nbnez t0, 1b", 1 + 10 + 9 * 3 + 1),
    ],
)
def test_cycles_follow_the_profile(code, cycles, assemble, core):
    outcome = _native.Program(assemble(f"{code}\n{EXIT}")).run(Setup(core))
    assert outcome.total_cycles == cycles + 3
    assert sum(tally[-1] for tally in outcome.tallies()) == cycles + 3


def test_a_function_is_measured_with_its_callees_and_its_recursion(assemble, core):
    program = _native.Program(
        assemble(f"""
            li a0, 2; jal measured; jal leaf; li a0, 0; jal measured
            {EXIT}
        measured:
            beqz a0, leaf
            addi sp, sp, -16; sw ra, 0(sp); addi a0, a0, -1
            jal measured
            lw ra, 0(sp); addi sp, sp, 16; ret
            .size measured, . - measured
        leaf:
            nop; ret
        """)
    )
    ((_, _, address, _),) = program.symbols()
    tallies = program.run(Setup(core, measured=address)).tallies()
    assert sum(tally[3] for tally in tallies) == (2 * 8 + 3) + 3


@pytest.mark.parametrize("seed", range(20))
def test_arbitrary_code_ends_in_a_fault(seed, assemble, core):
    source = random.Random(seed)
    opcodes = [0x03, 0x13, 0x23, 0x33, 0x37, 0x63, 0x67, 0x6F, 0x0B, 0x2F]
    words = [source.getrandbits(25) << 7 | source.choice(opcodes) for _ in range(50)]
    program = _native.Program(assemble("\n".join(f".word {word}" for word in words)))
    assert program.run(Setup(core, instruction_limit=10_000)).fault


MISALIGNED = """_Alignas(4) char array[8] = {1, 2, 3, 4, 5, 6}, *bytes = array;
int main(int argc, char **argv) {
    return %s;
}"""


@pytest.mark.slow
@pytest.mark.parametrize("core_name", ["picorv32", "vexriscv", "mips32-4km"])
@pytest.mark.parametrize(
    ("access", "size"), [("*(int *)(bytes + 2 * argc)", 4), ("*(short *)(bytes + argc) = 1", 2)]
)
def test_a_misaligned_access_is_an_error_where_the_core_traps(core_name, access, size, write):
    with pytest.raises(AutoiseError, match=rf"a\.c:3: .*traps on a misaligned {size}-byte access"):
        harness_of(write("a.c", MISALIGNED % access), load_core(core_name))


def test_a_misaligned_access_runs_where_the_core_allows_it(write, core):
    harness = harness_of(write("a.c", MISALIGNED % "*(int *)(bytes + argc) >> 24"), core)
    assert harness.reference.execution.outcome.exit_code == 5


@pytest.mark.parametrize(("name", "traps"), [("mips32-4km", True), ("picorv32", False)])
def test_a_profile_that_does_not_say_traps_only_if_it_is_mips(name, traps, write):
    text = profile_text(name).replace("traps_misaligned = true", "")
    assert load_core(write("own.toml", text)).traps_misaligned == traps


@pytest.mark.parametrize(
    ("core_name", "code"),
    [
        ("rv32im", ".option arch, +zbb; andn %0, %0, %0"),
        ("vexriscv", ".insn i 0x13, 1, %0, %0, 0x600"),
        ("rv32im-zbb", ".option arch, +a; amoadd.w %0, %0, (%1)"),
        ("vliw4", ".option arch, +a; lr.w %0, (%1)"),
        ("rv32im-zbb", ".option arch, +zba; sh1add %0, %0, %0"),
        ("rv32im", ".option arch, +c; c.addi %0, 1; c.nop; .option arch, -c, -zca"),
        ("picorv32", "fence.i"),
        pytest.param("mips32-4km", ".set mips32r2; seb %0, %0", marks=pytest.mark.slow),
    ],
)
def test_an_instruction_that_the_core_lacks_is_an_error(core_name, code, write):
    statement = f'__asm__ volatile("{code}" : "+r"(argc) : "r"(argv));'
    source = write("a.c", f"int main(int argc, char **argv) {{\n{statement}\nreturn argc; }}")
    with pytest.raises(AutoiseError, match=r"a\.c:2: .*which the core does not have"):
        harness_of(source, load_core(core_name))


def test_the_c_library_may_use_atomics_wherever_the_users_code_lies(write, core):
    text = """
        #include <stdlib.h>
        _Atomic int count = 3;
        void *volatile block;
        __attribute__((section(".late"), noinline)) int late(void) { return ++count; }
        int main(void) { block = malloc(9); return late(); }"""
    assert harness_of(write("a.c", text), core).reference.execution.outcome.exit_code == 4


def test_an_early_exit_is_explained(write, core):
    text = """
        #include <stdio.h>
        int kernel(void) { return 0; }
        int main(void) {
            if (%s) return fputs("no input\\nusage: a FILE\\n", stderr), 3;
            return kernel();
        }"""
    said = r"never calls 'kernel'; it exited with status 3, saying 'no input.nusage: a FILE'"
    with pytest.raises(AutoiseError, match=f"{said}$"):
        harness_of(write("a.c", text % "1"), core, function="kernel")
    with pytest.raises(AutoiseError, match=f"{said}. The simulator refused it the file 'in.txt'"):
        harness_of(write("a.c", text % '!fopen("in.txt", "r")'), core, function="kernel")


def test_a_long_output_is_cut_in_the_result_and_compared_whole(write):
    text = """
        #include <unistd.h>
        char block[1 << 20];
        int main(void) {
            for (int i = 0; i < 3; i++) write(1, block, sizeof block);
            volatile int most = 0x7fffffff;
            int sum = most;
            write(1, sum + 1 > sum ? "folded" : "wraps!", 6);
        }"""
    result = autoise.simulate(write("a.c", text), Options())
    (run,), whole = result.runs, bytes(3 << 20) + b"wraps!"
    assert (run.stdout, run.stdout_size) == ("\0" * 65536, len(whole))
    assert run.stdout_sha256 == hashlib.sha256(whole).hexdigest()
    assert "its output differs" in result.warnings[0]


def test_many_finished_runs_fit_in_little_address_space(assemble, write):
    elf = write("program", assemble(f"la t0, buffer; sw t0, 0(t0); sw t0, -4(sp)\n{EXIT}"))
    script = f"""
from autoise import _native
from autoise.inputs.cores import load_core
from autoise.simulator.builtin import Setup
program, setup = _native.Program(open({str(elf)!r}, "rb").read()), Setup(load_core(None))
print({{outcome.exit_code for outcome in [program.run(setup) for _ in range(500)]}})"""
    limited = ["sh", "-c", 'ulimit -v 8388608; exec "$@"', "sh", sys.executable, "-c", script]
    assert subprocess.run(limited, capture_output=True, check=True).stdout == b"{0}\n"
