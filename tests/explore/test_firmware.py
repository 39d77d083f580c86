"""Programs that are written for a board, and what calls their measured function."""

import json
import subprocess
import zlib

import pytest
from builds import harness_of
from environment import tool

import autoise
from autoise import AutoiseError, Options
from autoise.inputs.programs import load_program
from autoise.stages.harness import Harness

START = """
    .section .init
    .globl _start, in_assembly
_start: la sp, __stack_top
    call main
in_assembly:
    ret
"""

DSP = """#include <stdint.h>
void board_panic(void);
static uint32_t table[256];
void crc_init(void) {
    for (uint32_t i = 0, c; i < 256; table[i++] = c) {
        c = i;
        for (int k = 0; k < 8; k++) c = c >> 1 ^ (0xedb88320 & -(c & 1));
    }
}
uint32_t crc32(const uint8_t *data, unsigned n) {
    uint32_t c = ~0u;
    if (n > 1000) board_panic();
    while (n--) c = table[(c ^ *data++) & 255] ^ c >> 8;
    return ~c;
}
"""

FIRMWARE = """#include <stdint.h>
#define UART ((volatile uint32_t *)0x10000000)
extern char __stack_top[], __data_load[];
void board_init(void), dma_handler(void), led(int), in_assembly(void), crc_init(void);
uint32_t crc32(const uint8_t *, unsigned);
int putchar(int c) { while (!UART[1]); return UART[0] = c; }
void printf(const char *text) { while (*text) putchar(*text++); }
void exit(int status) { for (;;) __asm__("wfi"); }
void blink(void) { led(1); }
void copy(void) { in_assembly(); }
void greet(void) { printf("hello"); }
static uint8_t received[128];
static volatile unsigned received_len;
static unsigned gain, shift;
void unexpected(void) { exit(1); }
void spi_handler(void) __attribute__((weak, alias("unexpected")));
__attribute__((interrupt)) void uart_handler(void) {
    received[received_len++ & 127] = UART[0], gain = UART[2];
    __asm__ volatile("amoswap.w zero, zero, (a0)");
    __asm__ volatile(".insn r 0x0b, 0, 0, zero, zero, zero");
}
__attribute__((used, section(".vectors")))
static void (*const vectors[])(void) = {uart_handler, spi_handler, dma_handler};
void main(void);
__attribute__((naked)) void reset(void) { __asm__("la sp, __stack_top"); main(); }
static uint32_t scramble(void) {
    uint32_t h = 1;
    for (unsigned i = 0; i < received_len; i++)
        h = ((h << 5 | h >> 27) ^ received[i]) + (h >> shift) * gain;
    return h;
}
static void start(void) {
    board_init();
    __asm__ volatile("csrw mtvec, %0" :: "r"(vectors));
    crc_init();
}
void main(void) {
    start();
    shift = 3;
    for (;;) UART[0] = UART[1] ? scramble() : crc32(received, received_len);
}
"""

KERNEL = "unsigned kernel(unsigned x) { return (x << 3 ^ x >> 5) + x; }\n"


@pytest.fixture
def firmware(write):
    return [write("start.S", START), write("main.c", FIRMWARE), write("dsp.c", DSP)]


@pytest.fixture
def first_run(firmware, core):
    def run(function, **settings):
        options = Options(function=function, **settings)
        return Harness(load_program(firmware, options), core, options)

    return run


def random_bytes(count, state=1):
    for _ in range(count):
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        yield state >> 24


def printed_for(*results):
    """By a generated `main`, for a function that returns these words."""
    digest = 0
    for byte in b"".join(result.to_bytes(4, "little") for result in results):
        digest = (digest ^ byte) * 16777619 % 2**32
    return f"result {digest:08x}\n".encode()


def test_the_firmware_is_one_that_gcc_takes(firmware, tmp_path):
    flags = ["-march=rv32ima_zicsr", "-mabi=ilp32", "-ffreestanding", "-c"]
    subprocess.run([tool("riscv64-unknown-elf-gcc"), *flags, *firmware], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("*.o"))) == 3


def test_a_firmwares_function_gets_instructions_with_no_further_option(firmware, autoise_cli):
    done = autoise_cli("analyze", *firmware, "--function", "scramble", "--json", "--out", "out")
    (run,) = json.loads(done.stdout)["runs"]
    assert run["verified"]
    assert run["base_cycles"] > 1.2 * run["measured_cycles"]
    assert run["generated_because"].startswith("main.c:19: ")
    assert "received = 128 seeded random elements" in run["generated_inputs"]
    assert run["reserved"] == list(range(8)), "the handler's own custom word"
    assert "'scramble' is measured on generated inputs" in done.stderr
    report = (firmware[0].parent / "out/report.md").read_text()
    assert "own main was not run" in report


def test_a_table_is_filled_as_main_fills_it(first_run):
    harness = first_run("crc32", args={"n": "200"})
    expected = printed_for(zlib.crc32(bytes(random_bytes(200))))
    assert harness.reference.execution.outcome.stdout.endswith(expected)
    assert harness.program.generated_inputs[0] == "set up by crc_init()"


def test_globals_get_mains_constants_seeded_data_and_the_users_values(first_run):
    h = 1
    for byte in random_bytes(100):
        h = (((h << 5 | h >> 27) % 2**32 ^ byte) + (h >> 3) * 9) % 2**32
    harness = first_run("scramble", args={"gain": "9", "received_len": "100"})
    assert harness.reference.execution.outcome.stdout == printed_for(*[h] * 64)
    assert not harness.warnings


def test_a_global_that_only_dropped_code_writes_is_no_constant(first_run):
    harness = first_run("scramble", drive=True)
    assert harness.reference.execution.mix["multiply"] == 64 * 64
    assert "received_len = 64" in harness.program.generated_inputs
    (warning,) = harness.warnings
    assert "reads gain, which nothing has set" in warning


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        ("blink", {}, r"main\.c:9: 'led' is used but no source file defines it"),
        ("copy", {}, r"main\.c:10: 'in_assembly' is used .*start\.S:6 does"),
        ("greet", {}, r"main\.c:6: it reads a device at 0x10000004"),
        ("crc32", {"args": {"n": "2000"}}, r"dsp\.c:12: 'board_panic' is used"),
        ("scrambel", {}, "did you mean 'scramble'"),
        ("scramble", {"args": {"gian": "1"}}, "no parameter 'gian'.*did you mean 'gain'"),
        ("scramble", {"args": {"received": "5"}}, "only an integer global"),
        ("scramble", {"args": {"gain": "0x100000000"}}, "does not fit its 32 bits"),
        ("crc32", {"setup": ["crc_int"]}, "did you mean 'crc_init'"),
        ("crc32", {"setup": ["putchar"]}, "'putchar' takes arguments"),
        ("crc32", {"setup": ["blink"]}, r"main\.c:9: 'led' .*the set-up reaches"),
        ("crc32", {"drive": True, "argv": ["a"]}, "leave one of them out"),
        ("main", {"drive": True}, "cannot call 'main'"),
        (None, {"drive": True}, "--drive needs --function"),
        (None, {}, "name a kernel with --function"),
    ],
)
def test_what_the_function_cannot_do_without_is_named(function, settings, message, first_run):
    with pytest.raises(AutoiseError, match=message):
        first_run(function, **settings)


@pytest.mark.parametrize(
    ("main", "reason"),
    [
        ("void board(void); int main(void) { board(); return kernel(1); }", "'board' is used"),
        ("extern int top; int main(void) { return kernel(top); }", "'top' is used"),
        ("int main(void) { return kernel(*(volatile int *)0x40001004); }", "reads a device"),
        (
            "void put(unsigned at) { ((volatile int *)at)[2] = kernel(1); }"
            "int main(void) { put(0x90000000); }",
            "writes a device at 0x90000008",
        ),
        ('int main(void) { __asm__("rdcycle t0"); return kernel(1); }', "no counters"),
        ('int main(void) { __asm__("wfi"); return kernel(1); }', "core"),
        ('int main(void) { __asm__("fmv.w.x f0, t0"); return kernel(1); }', "requires"),
        ("int main(void) { for (unsigned x = 1;; x = kernel(x)); }", "never ends"),
        ("void halt(void) { for (;;); } int main(void) { kernel(1); halt(); }", "never ends"),
        ("volatile int ready; int main(void) { while (!ready); return kernel(1); }", "waits"),
        (
            "__attribute__((interrupt)) void tick(void) { kernel(1); } int main(void) {}",
            "ends without calling",
        ),
    ],
)
def test_a_main_that_needs_its_board_gives_way(main, reason, write, core):
    harness = harness_of(write("a.c", KERNEL + main), core, function="kernel", run_limit=10**5)
    assert reason in harness.program.driver.reason
    assert harness.program.generated_inputs == ("x = seeded random", "64 calls")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (KERNEL + "int main(void) { return kernel(*(volatile int *)0); }", "program crashed"),
        (KERNEL + "int main(void) { return kernel(*(int *)0x12345678); }", "program crashed"),
        (KERNEL + "int main(void) { kernel(1); __builtin_trap(); }", "program crashed"),
        (KERNEL + "int main(int n) { while (n) n += 2; return kernel(1); }", "still running"),
        (
            "int kernel(int *p) { return *p; }\n"
            "int main(void) { kernel(0); return *(volatile int *)0x10000000; }",
            r"a\.c:1: the program crashed",
        ),
        (
            "int kernel(int x) { return x == 5 ? *(volatile int *)0x10000000 : x; }\n"
            "int main(void) { return kernel(5); }",
            r"a\.c:1: it reads a device .*'kernel' reaches this",
        ),
        (
            "void kernel(int x) { while (x == 5); }\nint main(void) { for (;;) kernel(5); }",
            r"a\.c:1: the program is still running",
        ),
        (
            "int *p; int kernel(void) { return *p; }\n"
            "int *board(void); int main(void) { p = board(); return kernel(); }",
            r"a\.c:1: the kernel crashed .*p = 0, as at reset.*a\.c:2: 'board' is used",
        ),
        (
            "void kernel(int **rows) {}\nvoid board(void); int main(void) { board(); }",
            r"cannot make up a value for 'rows'.*a\.c:2: 'board' is used",
        ),
    ],
)
def test_a_fault_stays_an_error(source, message, write, core):
    with pytest.raises(AutoiseError, match=message):
        harness_of(write("a.c", source), core, function="kernel", run_limit=10**5)


@pytest.mark.parametrize("function", ["kernel", None])
def test_a_main_that_runs_without_its_start_up_code_keeps_its_own_inputs(function, write, core):
    start = r'__asm__(".globl _start\n_start: la sp, __stack_top\ncall main");'
    main = 'int printf(const char *, ...); void main(void) { printf("%u", kernel(64)); }'
    harness = harness_of(write("a.c", start + KERNEL + main), core, function=function)
    outcome = harness.reference.execution.outcome
    assert (outcome.stdout, outcome.exit_code) == (b"578", 0)
    assert not harness.program.generated_inputs


def test_top_level_assembly_stays_where_the_function_needs_it(write, core):
    start = r"""__asm__(".macro twice r\nadd \\r, \\r, \\r\n.endm\n"
        "_start: la sp, top\ncbo.zero (a0)");
        int main(void) { return 0; }"""
    kernel = r"""__asm__(".text\n.globl seven\nseven: li a0, 7\nret");
        int seven(void);
        int kernel(int *p) { int x = seven(); __asm__("twice %0" : "+r"(x)); return x; }"""
    options = Options(function="kernel", drive=True)
    program = load_program([write("start.c", start), write("kernel.c", kernel)], options)
    outcome = Harness(program, core, options).reference.execution.outcome
    assert outcome.stdout.endswith(printed_for(14))


def test_a_struct_is_the_one_that_the_program_sets_up(write, core):
    text = """
        struct filter { short *taps; int count; } filter;
        short taps[4] = {1, 2, 3, 4};
        void init(struct filter *f, int count) { f->taps = taps, f->count = count; }
        int kernel(struct filter *f, char *unused) {
            int sum = 0;
            for (int i = 0; i < f->count; i++) sum += f->taps[i];
            return sum;
        }
        char *board(void);
        int main(void) { init(&filter, 3); return kernel(&filter, board()); }"""
    harness = harness_of(write("a.c", text), core, function="kernel")
    assert harness.reference.execution.outcome.stdout.endswith(printed_for(6))


SET_UP = """
    static int a, b;
    __attribute__((constructor)) static void early(void) { a = 1; }
    __attribute__((constructor)) static void clocks(void) { *(volatile int *)0x10000000 = 1; }
    void late(void) { b = 10 * a; }
    static void from_main(void) { %s; }
    int kernel(char *unused) { return a + b; }
    int main(void) { from_main(); return kernel(0); }"""


@pytest.mark.parametrize(
    ("statement", "setup", "result"),
    [("b = 100", [], 101), ("b = 100", ["late"], 11), ("int *volatile p = 0; b = *p", [], 1)],
)
def test_the_set_up_is_the_users_or_else_what_runs_of_mains(statement, setup, result, write, core):
    harness = harness_of(write("a.c", SET_UP % statement), core, function="kernel", setup=setup)
    assert harness.reference.execution.outcome.stdout.endswith(printed_for(result))
    assert any("set-up that 'main' does is left out" in w for w in harness.warnings) == (
        result == 1
    )


@pytest.mark.parametrize(
    ("declared", "count", "inputs"),
    [("int count", "count", "count = 16"), ("struct { int a, b; } ring", "ring.b", "ring = 0")],
)
def test_clearing_a_global_does_not_pass_for_filling_it(declared, count, inputs, write, core):
    text = f"""static {declared}; static char data[16]; char board(void);
        void clear(void) {{ {count} = 0; }}
        int kernel(void) {{ int h = 0; for (int i = 0; i < {count}; i++) h ^= data[i]; return h; }}
        int main(void) {{
            for (;;) {{ clear(); while ((data[{count}++] = board())); kernel(); }} }}"""
    program = harness_of(write("a.c", text), core, function="kernel").program
    assert program.generated_inputs[0] == "data = 16 seeded random elements"
    assert program.generated_inputs[1].startswith(inputs)


def test_a_function_that_finds_nothing_to_do_says_so(write, core):
    text = """struct queue { int size, count; char data[16]; } queue; void fill(struct queue *);
        int kernel(void) { int h = 0; while (queue.count) h ^= queue.data[--queue.count];
            return h; }
        int main(void) { queue.size = 16; for (;;) fill(&queue), kernel(); }"""
    harness = harness_of(write("a.c", text), core, function="kernel", drive=True)
    assert "no loop of 'kernel' repeats" in harness.warnings[0]


def test_indices_that_cannot_be_random_stay_zero(write, core):
    text = "int order[8], v[8] = {5}; int kernel(char *unused) { return v[order[3]]; }"
    guessed = harness_of(write("a.c", text), core, function="kernel")
    told = harness_of(write("a.c", text), core, function="kernel", args={"order": "0"})
    for harness in (guessed, told):
        assert harness.reference.execution.outcome.stdout.endswith(printed_for(5))
    assert "the kernel crashed" in guessed.warnings[0]
    assert not told.warnings


def test_a_firmware_is_driven_on_mips_too(write, mips):
    main = "void board(void); int main(void) { board(); return kernel(1); }"
    harness = harness_of(write("a.c", KERNEL + main), mips, function="kernel")
    assert "a.c:2: 'board' is used" in harness.program.driver.reason


def test_a_sweeps_workers_drive_as_analyze_does(write):
    source = write("a.c", KERNEL + "int main(void) { return kernel(1); }")
    options = Options(function="kernel", drive=True, jobs=1, max_ises=1)
    (result,) = autoise.sweep([source], options).results
    assert result.runs[0].generated_because == "--drive asks for a generated one"
    assert result.runs[0].instructions[0].uses == 64
