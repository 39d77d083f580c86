"""Each kind of instruction on a 64-bit core, from C to a measured result."""

import random
from dataclasses import replace

import pytest
from builds import harness_of, lowered, rewritten

import autoise
from autoise import Options, _native
from autoise.inputs.cores import load_core
from autoise.model.ports import Ports
from autoise.search.select import Limits, search

RV64 = Options(function="kernel", core="rv64gc", effort=0.2)
HEAD = """#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define ROR(x, n) ((x) >> (n) | (x) << (64 - (n)))
uint64_t in[80], out[80];
volatile int count = 80;
"""
MAIN = """
int main(void) {
    uint64_t sum = 1;
    for (int i = 0; i < 80; i++) in[i] = sum = sum * 6364136223846793005u + i, sum ^= sum >> 29;
    sum = kernel(count);
    for (int i = 0; i < 80; i++) sum = sum * 31 + out[i];
    printf("%016llx\\n", (unsigned long long)sum);
}"""
SHA512 = """uint64_t kernel(int n) {
    uint64_t *w = out, a = in[16], b = in[17], c = in[18], d = in[19];
    uint64_t e = in[20], f = in[21], g = in[22], h = in[23];
    memcpy(w, in, 128);
    for (int i = 16; i < 80; i++) {
        uint64_t x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + (ROR(x, 1) ^ ROR(x, 8) ^ x >> 7) + w[i - 7]
            + (ROR(y, 19) ^ ROR(y, 61) ^ y >> 6);
    }
    for (int i = 0; i < 80; i++) {
        uint64_t t = h + (ROR(e, 14) ^ ROR(e, 18) ^ ROR(e, 41)) + (e & f ^ ~e & g) + in[i] + w[i];
        uint64_t u = (ROR(a, 28) ^ ROR(a, 34) ^ ROR(a, 39)) + (a & b ^ a & c ^ b & c);
        h = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    return a ^ b + c ^ d + e ^ f + g ^ h;
}"""
MIX = "((({0}) >> 31 ^ ({0}) << 9) + ROR(({0}) ^ ({1}), 40))"


def each(step, type_="uint64_t", before=""):
    return f"""{before}
    uint64_t kernel(int n) {{
        {type_} h = 5;
        _Pragma("nounroll") for (int i = 0; i < n; i++) {{ {step}; }}
        return h;
    }}"""


@pytest.fixture
def analysed(write, on_host):
    """The one run, which has printed what the host does."""

    def analyse(kernel, designs=(), **options):
        source = write("a.c", HEAD + kernel + MAIN)
        result = autoise.analyze(source, replace(RV64, **options), designs=designs)
        (run,) = result.runs
        assert (run.stdout, result.warnings) == (on_host(source).stdout, ())
        return run

    return analyse


def test_sha512_gets_its_four_sigma_functions(analysed):
    run = analysed(SHA512, effort=1)
    words = [random.Random(seed).getrandbits(64) for seed in range(8)]

    def sigma(first, second, third, is_shift):
        def rotated(x, n):
            return (x >> n | x << 64 - n) % 2**64

        last = (x >> third if is_shift else rotated(x, third) for x in words)
        return [
            rotated(x, first) ^ rotated(x, second) ^ y for x, y in zip(words, last, strict=True)
        ]

    def behaviours(path):
        """With either input as the word, and any other as 0."""
        for port in range(path.inputs):
            cases = [[x * (at == port) for at in range(path.inputs)] for x in words]
            yield [steps[path.outputs[0]] for steps in _native.evaluate(path, cases, 0)]

    found = [values for use in run.instructions for values in behaviours(use.datapath)]
    for amounts in [(1, 8, 7, True), (19, 61, 6, True), (14, 18, 41, False), (28, 34, 39, False)]:
        assert sigma(*amounts) in found
    assert run.speedup > 2


def first_build(write, core_name, step):
    """Its instructions and its cycles, without the second pass that small programs get."""
    source = write("a.c", HEAD + each(step, "uint32_t", "int32_t words[80];") + MAIN)
    harness = harness_of(source, load_core(core_name), function="kernel")
    code = lowered(harness, harness.reference)
    limits = Limits(Ports(2, 1), max_instructions=1, effort=0.1)
    found = search(code.graph.dataflow, code.build.cycles, code.graph.prices, limits).quick()
    assert found.instructions
    return found.instructions, rewritten(harness, code, found).cycles


@pytest.mark.parametrize(
    "use", ["if (y > count) count = i", "words[i] = y < count", "h += y; out[i] = y"]
)
def test_32_bit_code_gets_the_same_hardware_and_no_extension(use, write):
    step = f"int32_t x = words[i], y = (x ^ x >> 5 ^ x << 3) + (x >> 9); {use}"
    (narrow, narrow_cycles), (wide, wide_cycles) = (
        first_build(write, name, step) for name in ("rv32im", "rv64gc")
    )
    assert wide == narrow
    assert wide_cycles < narrow_cycles + 10


def test_lanes_take_eight_bytes_at_once(analysed):
    run = analysed("""uint64_t kernel(int n) {
        for (int i = 0; i < 8 * n; i++) ((uint8_t *)out)[i] = ((uint8_t *)in)[i] / 3 + 7;
        return 0;
    }""")
    assert run.build.mix["store"] < 100


def test_state_holds_a_sum_of_128_bits(analysed):
    step = "sum += (unsigned __int128)in[i] * in[79 - i]; h = sum >> 64 ^ sum"
    run = analysed(each(step, "unsigned __int128 sum = 0; uint64_t"), state=128)
    assert {register.bits for use in run.instructions for register in use.state_writes} == {64}
    assert run.speedup > 1.2


def test_a_rolled_loop_on_64_bit_words_becomes_a_circuit(analysed):
    step = """h ^= in[i];
        for (int k = 0; k < 24; k++) h = ROR(h, 7) + (h >> 3 ^ (uint32_t)h * 5u) + k"""
    run = analysed(each(step), cflags=["-fno-unroll-loops"], area=[7000])
    assert any(use.circuit and max(use.circuit.registers) >> 32 for use in run.instructions)
    assert run.speedup > 3


def test_an_instruction_loads_and_stores_eight_bytes(analysed):
    run = analysed(each("out[in[i] >> 58] += in[in[i] & 63]"), allow=["memory"])
    assert 8 in {access.size for use in run.instructions for access in use.accesses}


def test_a_design_takes_64_bits_in_one_register(analysed):
    design = f"uint64_t design(uint64_t a, int32_t b) {{ return {MIX.format('a', 'b')}; }}"
    run = analysed(each(f"h = {MIX.format('h', '(int32_t)in[i]')}", before=design), ["design"])
    (use,) = run.instructions
    assert (use.uses, use.datapath.input_widths) == (80, (64, 32))


def test_an_accelerator_gets_a_64_bit_value_as_two_words(analysed):
    rounds = f"""static const uint8_t box[4] = {{7, 200, 31, 90}};
    uint64_t rounds(uint64_t h, const uint64_t *key) {{
        for (size_t k = 0; k < 12; k++) h = {MIX.format("h", "key[k & 1]")} ^ box[h & 3];
        return h;
    }}"""
    kernel = each("h = rounds(h, in + i / 2)", before=rounds)
    run = analysed(kernel, accelerate=["rounds"], max_ises=0)
    (use,) = run.instructions
    assert (use.uses, use.inputs, use.outputs) == (80, 6, 2)


def test_a_shared_set_is_matched_again_and_called_by_name(write, on_host, tmp_path):
    steps = [f"h = {MIX.format('h', 'in[i]')}", f"out[i] = {MIX.format('in[i]', 'in[0]')}"]
    sources = [write(f"{n}.c", HEAD + each(step) + MAIN) for n, step in enumerate(steps)]
    runs = autoise.share(sources, replace(RV64, max_ises=1)).runs
    assert [run.instructions[0].uses for run in runs] == [80, 80]
    ises = write("set.json", runs[0].instruction_set().model_dump_json())
    calling = '#include "autoise.h"\n' + each(
        f"h = autoise_{runs[0].instructions[0].name}(h, in[i])"
    )
    reordered = each("uint64_t x = in[i]; h += ROR(in[1] ^ x, 40) + in[2] + (x << 9 ^ x >> 31)")
    for kernel in (calling, reordered):
        source = write("other.c", HEAD + kernel + MAIN)
        (run,) = autoise.simulate(source, RV64, ises=ises).runs
        assert run.instructions[0].uses == 80
    assert run.stdout == on_host(source).stdout


@pytest.mark.parametrize("core", ["rv32imfc", "rv64gc"])
def test_floating_point_stays_in_software_among_new_instructions(core, analysed):
    step = """uint32_t x = in[i] >> 32;
        x = (x & 0x55555555) << 1 | x >> 1 & 0x55555555;
        sum += (float)(int)(x ^ x >> 11) / 64; h = sum < 0 ? -sum : sum"""
    run = analysed(each(step, "float sum = 0; uint32_t"), core=core)
    assert run.build.mix["float"] == run.base_build.mix["float"] >= 3 * 80
    assert run.speedup > 1.15
    assert run.estimated_cycles == pytest.approx(run.measured_cycles, rel=0.25)
