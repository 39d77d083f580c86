"""A design is used in spite of redundant masks, and otherwise the user is told why it is not."""

import re

import pytest

import autoise
from autoise import Options

KERNEL = Options(function="kernel")


def program(designs, step, state="uint32_t", in_main=""):
    return f"""#include <stdint.h>
    #include <stdio.h>
    {designs}
    uint8_t bytes[64], out[64];
    int16_t halves[64];
    uint32_t words[64];
    volatile int never;
    uint32_t kernel(int n) {{
        {state} h = 0xffff;
        _Pragma("nounroll") for (int i = 0; i < n; i++) {{ {step}; }}
        return h;
    }}
    int main(void) {{
        for (int i = 0; i < 64; i++) words[i] = i * 2654435761u, bytes[i] = words[i] >> 9;
        for (int i = 0; i < 64; i++) halves[i] = words[i] >> 13;
        uint32_t h = kernel(64 + never);
        for (int i = 0; i < 64; i++) h = h * 33 + out[i];
        {in_main};
        printf("%x\\n", h);
    }}"""


def design(result, body, parameters="uint32_t a, uint32_t b", name="design"):
    return f"{result} {name}({parameters}) {{ {body}; }}\n"


CRC = "for (int k = 0; k < 8; k++) {0} = ({0} >> 1) ^ (0xA001 & -({0} & 1))"
MIX = "({0} << 3 ^ {0} >> 5) + {1}"
REDUNDANT = {
    "a mask of a byte": (
        design("uint32_t", f"a ^= b & 255; {CRC.format('a')}; return a"),
        f"h ^= bytes[i]; {CRC.format('h')}",
    ),
    "a mask of what the loop keeps narrow": (
        design("uint32_t", f"a = (a & 0xffff) ^ (uint8_t)b; {CRC.format('a')}; return a"),
        f"h ^= bytes[i]; {CRC.format('h')}",
    ),
    "a narrow design for wide code": (
        design("uint16_t", f"a ^= b; {CRC.format('a')}; return a", "uint16_t a, uint8_t b"),
        f"h ^= bytes[i]; {CRC.format('h')}",
    ),
    "a mask of a result that is stored as a byte": (
        design("uint32_t", f"return ({MIX.format('a', 'b')}) & 255"),
        f"out[i] = {MIX.format('words[i]', 'words[i ^ 1]')}",
    ),
    "a narrow result": (
        design("uint8_t", f"return {MIX.format('a', 'b')}"),
        f"out[i] = {MIX.format('words[i]', 'words[i ^ 1]')}",
    ),
    "a constant that is wider than the result": (
        design("uint32_t", "return ((a ^ 0x1234) + (a >> 7) + b * 0x305) & 0xffff"),
        "out[i] = (words[i] ^ 0x1234) + (words[i] >> 7) + words[i ^ 1] * 0x305",
    ),
    "sign extensions of halves": (
        design("uint32_t", "return ((int16_t)a >> 3) * (int16_t)b ^ (int16_t)a"),
        "h += (halves[i] >> 3) * halves[i ^ 1] ^ halves[i]",
    ),
    "a mask that the compiler has moved": (
        "static const uint32_t table[256] = {1, 5, 7, 99, [255] = 77};"
        + design("uint32_t", "return table[(a ^ b) & 255] ^ a >> 8"),
        "h = table[(h ^ bytes[i]) & 255] ^ h >> 8",
    ),
    "a mask that only the code has": (
        design("uint32_t", "return (a >> 3 ^ b) + (a >> 9)"),
        "h = ((h >> 3 & 0x1fff) ^ bytes[i]) + (h >> 9) & 0xffff",
    ),
}
REDUNDANT |= {
    "a sum that is associated otherwise": (
        design("uint32_t", "return (a >> 3) + (b + (a << 5))"),
        "h = ((h >> 3) + words[i]) + words[i ^ 1] + (h << 5)",
    ),
    "an XOR chain in another order": (
        design("uint32_t", "return a >> 7 ^ (b ^ a << 9) ^ a >> 2"),
        "h = h >> 2 ^ h >> 7 ^ words[i] ^ words[i ^ 3] ^ h << 9",
    ),
    "an add that became an or": (
        design("uint32_t", "return ((a << 8) + b) ^ a >> 11"),
        "h = ((h << 8) + bytes[i]) ^ h >> 11",
    ),
    "a constant for a port": (
        design("uint32_t", "return (a >> 5 ^ a << 3) + (a & b)"),
        "h = (h >> 5 ^ h << 3) + (h & 77); out[i] = h",
    ),
}


@pytest.mark.parametrize("case", REDUNDANT)
def test_a_design_is_found_by_its_normal_form(case, write, on_host):
    source = write("design.c", program(*REDUNDANT[case]))
    result = autoise.analyze(source, KERNEL, designs=["design"])
    (run,) = result.runs
    assert (run.instructions[0].uses, result.warnings) == (64, ())
    assert run.stdout == on_host(source).stdout


def test_a_saved_set_is_used_where_its_mask_is_redundant(write, tmp_path, on_host):
    masked = program("", f"h = {MIX.format('(words[i] & 255)', 'h')}")
    found = autoise.analyze(write("masked.c", masked), Options(function="kernel", max_ises=1))
    assert "0xff" in found.runs[0].instructions[0].c
    autoise.save_reports(found, tmp_path / "out")
    source = write("bytes.c", program("", f"h = {MIX.format('bytes[i]', 'h')}"))
    (run,) = autoise.simulate(source, KERNEL, ises=tmp_path / "out" / found.runs[0].ises).runs
    assert (run.instructions[0].uses, run.stdout) == (64, on_host(source).stdout)


MIXER = design("uint32_t", f"return {MIX.format('a', 'b')}")
UNUSED = {
    "nothing calls it, and its operations match nowhere": program(
        design("uint32_t", f"return {MIX.format('(a & 255)', 'b')}"),
        f"h = {MIX.format('h', 'words[i]')}",
    ),
    "matches only outside the measured function 'kernel', in 'main'": program(
        MIXER, "h *= words[i] | 1", in_main=f"h = {MIX.format('h', 'words[3]')}"
    ),
    "is called only in code that the measured run does not execute, in 'kernel'": program(
        MIXER, "h *= words[i] | 1; if (never) never = design(h, never)"
    ),
    r"matches at design.c:\d+, but the program is no faster with it": program(
        design("uint32_t", "return a ^ b"), "h = (h ^ words[i]) * 3"
    ),
}


@pytest.mark.parametrize("reason", UNUSED)
def test_a_design_that_is_not_used_gets_the_reason(reason, write, autoise_cli, tmp_path):
    source = write("design.c", UNUSED[reason])
    done = autoise_cli(
        "analyze", source.name, "--function", "kernel", "--instruction", "design", "--out", "out"
    )
    (run,) = autoise.load_result(tmp_path / "out/result.json").runs
    assert (run.instructions[0].uses, run.optimal, run.gap) == (0, False, None)
    for shown in (done.stdout + done.stderr, (tmp_path / "out/report.md").read_text()):
        assert re.search(f"'design' is not used: (it )?{reason}", shown)
        assert "optimal" not in shown


def test_each_design_that_is_not_used_gets_its_own_reason(write):
    others = design("uint32_t", "return a << 3 ^ a >> 5", "uint32_t a", "part")
    others += design("uint32_t", "return (a | b) - (a >> 2)", name="stranger")
    source = write("design.c", program(MIXER + others, f"h = {MIX.format('h', 'words[i]')}"))
    result = autoise.analyze(source, KERNEL, designs=["part", "design", "stranger"])
    assert [use.uses for use in result.runs[0].instructions] == [0, 64, 0]
    part, stranger = result.warnings
    assert re.search("'part' is not used: it matches .* the other instructions", part)
    assert re.search("'stranger' is not used: .* match nowhere", stranger)
    assert not result.runs[0].optimal


def test_a_design_that_needs_more_code_than_is_allowed(write):
    """It matches only once the loop is unrolled."""
    rounds = "for (int k = 0; k < {1}; k++) {0} = ({0} >> 1) + ({0} << 2)"
    text = program(
        design("static inline uint32_t", f"{rounds.format('a', 2)}; return a", "uint32_t a"),
        f"h += words[i]; {rounds.format('h', 40)}",
    )
    source = write("design.c", text)
    options = Options(function="kernel", minimize="size")
    size = autoise.analyze(source, options, designs=["design"]).runs[0].base_build.code_size
    result = autoise.analyze(
        source, Options(function="kernel", max_code_size=size), designs=["design"]
    )
    assert result.runs[0].instructions[0].uses == 0
    assert re.search(rf"takes [\d,]+ bytes of code, .* allows {size}", result.warnings[-1])
