"""The C header, under GCC and Clang."""

import pytest
from export_calls import CALLS, EXPECTED, INCLUDE, PRINTING_MAIN, SAMPLE, c_calls
from export_tools import LANGUAGES, STRICT, clang, host_gcc, printed, riscv_clang, riscv_gcc, save
from sample_sets import set_of

from autoise.exporters import header


@pytest.fixture
def with_header(write, tmp_path):
    save(header.files(SAMPLE), tmp_path)
    return lambda source, name="use.c": write(name, INCLUDE + source)


def test_the_fallback_can_be_chosen_on_risc_v(with_header):
    source = with_header("uint32_t f(uint32_t x) { return autoise_INT(x, 3); }")
    assert ".insn" in riscv_gcc("-S", source, "-o", "-").stdout
    assert ".insn" not in riscv_gcc("-DAUTOISE_PORTABLE", "-S", source, "-o", "-").stdout


def test_only_an_intrinsic_without_state_is_dropped_when_unused(with_header):
    source = with_header("void f(void) { autoise_int(1, 2); autoise_get(); autoise_tick(); }")
    assert riscv_gcc("-O2", "-S", source, "-o", "-").stdout.count(".insn") == 2


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_fallback_shares_its_state_among_files(with_header, tmp_path, language):
    first, second = CALLS[: len(CALLS) // 2], CALLS[len(CALLS) // 2 :]
    offset = sum(len(call.outputs) for call in first)
    run = f"""
        void second(uint32_t *out);
        void run(uint32_t *out) {{ first(out); second(out + {offset}); }}
    """
    sources = [
        with_header(c_calls(first, function="first") + run + PRINTING_MAIN),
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


def test_an_empty_header_compiles(write, tmp_path):
    save(header.files(set_of()), tmp_path)
    for compiler in (riscv_gcc, host_gcc):
        compiler(*STRICT, "-fsyntax-only", write("use.c", INCLUDE))
