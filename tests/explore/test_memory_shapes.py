"""Tables of every layout, landing pads, and designs that store or return several values."""

from dataclasses import replace

import pytest
from builds import harness_of, lowered

import autoise
from autoise import Options

KERNEL = Options(function="kernel", ports=["2/1"], effort=0.05, max_ises=2)


def program(definitions, step):
    return f"""#include <stdint.h>
    #include <stdio.h>
    uint32_t words[64], out[16];
    volatile int never;
    {definitions}
    uint32_t kernel(int n) {{
        uint32_t h = 1;
        _Pragma("nounroll") for (int i = 0; i < n; i++) {{ uint32_t w = words[i]; {step}; }}
        return h;
    }}
    int main(void) {{
        for (int i = 0; i < 64; i++) words[i] = i * 2654435761u;
        uint32_t h = kernel(64 + never);
        for (int i = 0; i < 16; i++) h = h * 33 + out[i];
        printf("%x\\n", h);
    }}"""


TABLES = {
    "an array of structs": (
        "const struct { uint8_t a; uint32_t b; } t[4] = {{1, 50}, {2, 61}, {3, 7000}, {4, 83}};",
        "h = (h >> 3 ^ w) + t[(h ^ w) >> 7 & 3].b",
        (50, 61, 7000, 83),
    ),
    "several indices": (
        "const uint16_t t[2][4] = {{9, 80, 700, 6000}, {5, 41, 302, 2003}};",
        "h = (h >> 3 ^ w) + t[h >> 5 & 1][w >> 9 & 3]",
        (9, 80, 700, 6000, 5, 41, 302, 2003),
    ),
}


@pytest.mark.parametrize("case", TABLES)
def test_a_constant_becomes_a_table_in_an_instruction(case, write, on_host):
    definition, step, entries = TABLES[case]
    source = write("table.c", program(definition, step))
    (run,) = autoise.analyze(source, KERNEL).runs
    tables = {table: use.uses for use in run.instructions for table in use.datapath.tables}
    assert tables == {entries: 64}
    assert run.stdout == on_host(source).stdout


def test_a_64_bit_volatile_load_is_priced_as_the_two_loads_that_run(write, on_host, core):
    def modelled_and_measured(type_):
        source = write(f"{type_}.c", program(f"volatile {type_} port;", "port; h = h * 9 ^ w"))
        harness = harness_of(source, core, function="kernel")
        code = lowered(harness, harness.reference)
        assert code.build.execution.outcome.stdout.decode() == on_host(source).stdout
        return code.graph.fixed_cycles, code.build.cycles

    narrow, wide = map(modelled_and_measured, ("uint32_t", "uint64_t"))
    assert wide[0] - narrow[0] == wide[1] - narrow[1] == 64 * core.cycles.load


CLEANING = """
    static void leave(uint32_t *value) { out[*value & 15] += *value; }
    static uint32_t mix(uint32_t h, uint32_t w) { return (h << 3 ^ h >> 5) + w; }
    static void idle(void) {}
    void (*volatile procedure)(void) = idle;
    uint32_t (*volatile function)(uint32_t, uint32_t) = mix;"""


def with_a_cleanup(call):
    step = f"__attribute__((cleanup(leave))) uint32_t v = h; {call}; h = mix(h, v ^= w); {call}"
    return program(CLEANING, step)


@pytest.mark.parametrize("call", ["procedure()", "w = function(h, w)"])
def test_a_landing_pad_does_not_break_the_profiling_build(call, write, on_host):
    source = write("cleanup.c", with_a_cleanup(call))
    result = autoise.analyze(source, replace(KERNEL, cflags=["-fexceptions"]))
    (run,) = result.runs
    assert b" = landingpad " in run.program.write()[0]
    assert any(use.uses for use in run.instructions)
    assert not any("is not searched" in said for said in result.warnings)
    assert run.stdout == on_host(source, "-fexceptions").stdout


MIX = "(a << 3 ^ a >> 5) + b"
DESIGNS = {
    "an indexed store": (
        f"void design(uint32_t *to, uint32_t a, uint32_t b) {{ to[(a ^ b) >> 9 & 15] = {MIX}; }}",
        "design(out, h, w); h += out[i & 15]",
    ),
    "volatile stores": (
        f"""void design(volatile uint32_t *to, uint32_t a, uint32_t b) {{
            *to = a ^ b >> 7;
            *to = {MIX};
        }}""",
        "design(&out[i & 15], h, w); h += out[i & 15]",
    ),
    "a struct in registers": (
        f"""struct two {{ uint32_t x, y; }};
        struct two design(uint32_t a, uint32_t b) {{
            return (struct two){{{MIX}, a ^ b >> 7}};
        }}""",
        "struct two r = design(h, w); h = r.x; out[i & 15] += r.y",
    ),
    "a struct in memory": (
        f"""struct four {{ uint32_t x; uint8_t y; uint32_t zero, z; }};
        struct four design(uint32_t a, uint32_t b) {{
            return (struct four){{{MIX}, a ^ b >> 7, 0, b}};
        }}""",
        "struct four r = design(h, w); h = r.x + r.zero; out[i & 15] += r.y ^ r.z",
    ),
    "a struct with a zero in registers": (
        f"""struct two {{ uint32_t x, y; }};
        struct two design(uint32_t a, uint32_t b) {{ return (struct two){{0, {MIX}}}; }}""",
        "struct two r = design(h, w); h = r.y; out[i & 15] += r.x",
    ),
}


@pytest.mark.parametrize("case", DESIGNS)
def test_a_design_gives_its_results_as_the_function_does(case, write, on_host):
    source = write("design.c", program(*DESIGNS[case]))
    result = autoise.analyze(source, Options(function="kernel"), designs=["design"])
    (run,) = result.runs
    (use,) = run.instructions
    assert (use.uses, use.outputs, result.warnings) == (64, 1 if "zero" in case else 2, ())
    assert run.stdout == on_host(source).stdout
