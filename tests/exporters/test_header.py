"""The C header, under GCC and Clang."""

import pytest
from export_calls import CALLS, EXPECTED, INCLUDE, PRINTING_MAIN, SAMPLE, c_calls
from export_tools import (
    LANGUAGES,
    STRICT,
    clang,
    host_gcc,
    mips_clang,
    printed,
    riscv_clang,
    riscv_gcc,
    save,
)
from sample_accesses import ALL_HOLD, SAMPLES, USES
from sample_sets import WORD, instruction, set_of

from autoise.exporters.formats import header


@pytest.fixture
def with_header(write, tmp_path):
    save(header.files(SAMPLE), tmp_path)
    return lambda source, name="use.c": write(name, INCLUDE + source)


def test_the_fallback_can_be_chosen_on_risc_v(with_header):
    source = with_header("uint32_t f(uint32_t x) { return autoise_INT(x, 3); }")
    assert ".insn" in riscv_gcc("-S", source, "-o", "-").stdout
    assert ".insn" not in riscv_gcc("-DAUTOISE_PORTABLE", "-S", source, "-o", "-").stdout


def test_an_intrinsic_runs_even_if_its_result_is_unused(with_header):
    source = with_header("void f(void) { autoise_int(1, 2); autoise_get(); autoise_tick(); }")
    assert riscv_gcc("-O2", "-S", source, "-o", "-").stdout.count(".insn") == 3


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_fallback_shares_its_state_among_files(with_header, tmp_path, language):
    first, second = CALLS[: len(CALLS) // 2], CALLS[len(CALLS) // 2 :]
    offset = sum(len(call.outputs) for call in first)
    run = f"""
        void second(uint32_t *out);
        void run(uint32_t *out) {{ first(out); second(out + {offset}); }}
    """
    sources = [
        with_header(c_calls(first, function="first", switching=True) + run + PRINTING_MAIN),
        with_header(c_calls(second, function="second"), "second.c"),
    ]
    host_gcc(*LANGUAGES[language], *STRICT, "-O1", *sources, "-o", tmp_path / "program")
    assert printed(tmp_path / "program") == EXPECTED
    clang(*LANGUAGES[language], *STRICT, "-fsyntax-only", sources[1])


@pytest.mark.parametrize("compiler", [riscv_gcc, riscv_clang, host_gcc])
@pytest.mark.parametrize("language", LANGUAGES)
def test_an_immediate_must_be_a_constant_in_range(with_header, compiler, language):
    def compile_with(immediate):
        source = with_header(f"uint32_t f(uint32_t x) {{ return autoise_INT(x, {immediate}); }}")
        compiler(*LANGUAGES[language], "-fsyntax-only", source)

    compile_with("30 + 1")
    for immediate in ("32", "-1", "1ull << 32", "x"):
        with pytest.raises(AssertionError, match=r"immediate_out_of_range|constant"):
            compile_with(immediate)


@pytest.mark.parametrize("compiler", [riscv_gcc, host_gcc])
def test_the_header_leaves_ordinary_names_to_the_user(with_header, compiler):
    source = with_header("""
        int reverse_bits, state0;
        uint32_t f(uint32_t r0, uint32_t imm) {
            autoise_pair(2, &r0, &imm, &imm);
            return autoise_INT(autoise_INT(r0, 1) + imm, 2);
        }
    """)
    compiler(*STRICT, "-fsyntax-only", source)


GUARDED = """
uint32_t values[8] = {1, 2, 3, 4, 5, 6, 7, 8}, key = 9, salt = 5;
int have_unit;
__attribute__((noinline)) static uint32_t sum(int count, uint32_t k, uint32_t s, int have) {
    uint32_t total = 0, a = 1, b = 1, c;
    for (int at = 0; at < count; at++) {
        total += values[at] * (have ? autoise_INT(k, 3) : k ^ s << 3);
        total += have ? autoise_int(k, s) + autoise_module() : 1;
        total += values[at] * (have ? autoise_pair_0(k, s, k, 1) : 2);
        if (have) autoise_pair(1, &a, &b, &c);
        total += a * b;
    }
    return total;
}
void start(void) __asm__("_start");
void start(void) {
    uint32_t status = sum(key - 1, key, salt, have_unit) & 127;
    __asm__ volatile("mv a0, %0; li a7, 93; ecall" : : "r"(status));
}
"""


@pytest.mark.parametrize("compiler", [riscv_gcc, riscv_clang])
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("level", ["-O1", "-O2", "-Os"])
def test_an_intrinsic_stays_behind_its_guard(
    with_header, on_qemu, tmp_path, compiler, language, level
):
    """QEMU lacks the instructions."""
    built, program = tmp_path / "use.o", tmp_path / "program"
    compiler(*LANGUAGES[language], level, "-c", with_header(GUARDED), "-o", built)
    riscv_gcc("-Wl,--no-relax", built, "-o", program)
    assert on_qemu(program.read_bytes()).returncode == (36 * (9 ^ 5 << 3) + 36 * 2 + 8 * 2) & 127


INITIALISERS = """
extern uint32_t seed;
uint32_t first = autoise_INT(seed, 4), a, b, c;
uint32_t several[] = {autoise_imm(100), (autoise_pair(5, &a, &b, &c), autoise_int(a, b))};
uint32_t given(uint32_t x = autoise_INT(autoise_INT(seed, 1), 2)) { return x; }
struct Members {
    uint32_t one = autoise_pair_0(seed, 1, 2, 63), two;
    static uint32_t shared;
    Members() : two(autoise_INT(one, 31)) {}
} members;
uint32_t Members::shared = autoise_INT(given(), 0);
template <int amount, class T> auto turned(T x) -> decltype(autoise_INT(x, amount)) {
    return autoise_INT(x, amount + 1);
}
enum { AMOUNT = 3 };
constexpr int twice(int n) { return 2 * n; }
namespace inner { uint32_t last = turned<AMOUNT>(seed) + ::autoise_INT(1, twice(AMOUNT)); }
static_assert(sizeof autoise_INT(seed, 1) == 4, "a word");
"""


@pytest.mark.parametrize("compiler", [riscv_gcc, riscv_clang, mips_clang, host_gcc])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cxx_calls_an_intrinsic_wherever_it_may_call_a_function(write, tmp_path, compiler, level):
    save(header.files(SAMPLE), tmp_path)
    source = write("use.cc", f'extern "C" {{\n{INCLUDE}}}\n{INITIALISERS}')
    code = compiler(*LANGUAGES["c++"], *STRICT, level, "-S", source, "-o", "-").stdout
    assert (".insn" in code) == (compiler in (riscv_gcc, riscv_clang))


@pytest.mark.parametrize("compiler", [riscv_gcc, host_gcc])
def test_an_instruction_keeps_a_name_that_the_context_would_have(write, tmp_path, compiler):
    names = ("save", "save_", "restore", "context")
    named = (instruction(name, 1, ("const", "x0"), writes=[WORD]) for name in names)
    save(header.files(set_of(*named)), tmp_path)
    source = """void f(autoise_context_ *kept) {
        autoise_save__(kept); autoise_save(1); autoise_context(2); autoise_restore_(kept);
    }"""
    compiler(*STRICT, "-fsyntax-only", write("use.c", INCLUDE + source))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_fallback_loads_stores_and_repeats(write, tmp_path, language):
    save(header.files(set_of(*SAMPLES)), tmp_path)
    main = '#include <stdio.h>\nint main(void) { uint32_t n; run(&n); printf("%u", n); }\n'
    source = write("use.c", USES + main)
    host_gcc(*LANGUAGES[language], *STRICT, "-O2", source, "-o", tmp_path / "program")
    assert printed(tmp_path / "program") == [ALL_HOLD]
    riscv_gcc(
        *LANGUAGES[language], *STRICT, "-DAUTOISE_PORTABLE", "-fsyntax-only", write("b.c", USES)
    )


def test_an_empty_header_compiles(write, tmp_path):
    save(header.files(set_of()), tmp_path)
    source = "void f(void) { autoise_context kept; autoise_save(&kept); autoise_restore(&kept); }"
    for compiler in (riscv_gcc, host_gcc):
        compiler(*STRICT, "-fsyntax-only", write("use.c", INCLUDE + source))
