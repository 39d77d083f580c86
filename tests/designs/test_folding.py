"""Sequential circuits for accelerators, held to their flat datapaths and run under Verilator."""

import random

import pytest
from export_tools import QUICK_BUILD, check, save, verilator
from sample_datapaths import datapath
from sample_sets import set_of

from autoise import Options, _native
from autoise.check import host
from autoise.designs.compiler import compile_design
from autoise.designs.folding import rewriting, staging
from autoise.designs.folding.curve import computes_its_datapath, curve
from autoise.designs.folding.logic import Logic, as_datapath
from autoise.exporters.formats import verilog
from autoise.hardware.area import bound
from autoise.hardware.arrangement import stage_delay
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.model.bindings import BUS
from autoise.model.datapath import Circuit
from autoise.model.instruction import Instruction

# Each has a function `f`, and repeats its work in another way.
SOURCES = {
    "calls": """
        static void product(uint32_t z[2], uint32_t a, uint32_t b) {
            z[0] = z[1] = 0;
            for (int i = 1; i < 24; i++) {
                uint32_t row = a & -(b >> i & 1);
                z[0] ^= row << i, z[1] ^= row >> (32 - i);
            }
        }
        void f(uint32_t r[4], const uint32_t a[2], const uint32_t b[2]) {
            uint32_t z[4], m[2];
            product(z, a[0], b[0]), product(z + 2, a[1], b[1]);
            product(m, a[0] ^ a[1], b[0] ^ b[1]);
            r[0] = z[0], r[1] = z[1] ^ m[0] ^ z[0] ^ z[2];
            r[2] = z[2] ^ m[1] ^ z[1] ^ z[3], r[3] = z[3];
        }""",
    "rounds": """
        static const uint8_t box[16] = {9, 4, 10, 11, 13, 1, 8, 5, 6, 2, 0, 3, 12, 14, 15, 7};
        static const uint32_t added[8] = {3, 0, 0x9e3779b9, 7, 1u << 31, 5, 5, 77};
        uint64_t f(uint64_t x, const uint16_t *key) {
            for (int i = 0; i < 8; i++)
                x = (x << 7 | x >> 57) + added[i] + (box[x >> 9 & 15] ^ key[i & 3]);
            return x;
        }""",
    "branches": """
        void f(uint32_t r[3], const uint32_t *a, uint32_t bits) {
            uint32_t z[3] = {0};
            for (int bit = 0; bit < 12; bit++)
                if (bits >> bit & 1)
                    for (int i = 0; i < 3; i++) z[i] = z[i] * 5 + a[i];
                else if (z[1] & 4)
                    z[0] ^= z[2] >> 3, z[1]++;
            for (uint32_t *to = r, *from = z; to < r + 3;) *to++ = *from++;
        }""",
    "products": """
        int64_t f(const int32_t a[4], const int32_t b[4]) {
            uint64_t sum = 0;
            for (int i = 0; i < 4; i++) sum += (int64_t)a[i] * b[3 - i];
            return sum;
        }""",
}


def curve_of(source, core, write, cflags=()):
    program = load_program([write("a.c", f"#include <stdint.h>\n{source}")], Options(cflags=cflags))
    design = compile_design(program, core, "f", BUS)
    return design.instruction, curve(program, core, design)


def passes_its_testbench(points, core, folder):
    named = [point.model_copy(update={"name": f"point{n}"}) for n, point in enumerate(points)]
    facts = {"accelerators": tuple(named), "cycle_delay": core.cycle_delay}
    save(verilog.files(set_of().model_copy(update=facts)), folder)
    assert not verilator(folder, "--lint-only", "-Wall", "--timing").stderr
    verilator(folder, "--binary", "--top-module", "ise_testbench", *QUICK_BUILD)
    return check(folder / "obj_dir/Vise_testbench").stdout.startswith("PASS")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cflags"), [("rv32im", []), ("vliw4", ["-fno-unroll-loops"])])
def test_each_kind_of_repetition_gives_smaller_circuits_that_work(name, cflags, write, tmp_path):
    core, circuits = load_core(name), []
    for kind, source in SOURCES.items():
        flat, points = curve_of(source, core, write, cflags)
        areas = [bound([point], core.host) for point in points]
        assert areas[0] < 0.75 * bound([flat], core.host), kind
        assert areas == sorted(set(areas))
        assert [p.latency for p in points] == sorted({p.latency for p in points}, reverse=True)
        circuits += [point for point in points if point.circuit]
    assert all(stage_delay(point, core.cycle_delay) <= core.cycle_delay for point in circuits)
    assert any(point.circuit.head_start for point in circuits)
    assert passes_its_testbench(circuits, core, tmp_path)


def random_source(source):
    """Nested loops and calls over small arrays, with XORs, sums and branches between them."""

    def word(names):
        return source.choice(names)

    def value(names, depth):
        if not depth:
            return word(names)
        a, b = value(names, depth - 1), value(names, source.randrange(depth))
        by = source.randrange(1, 32)
        forms = [f"{a} ^ {b}"] * 3 + [f"{a} + {b}", f"{a} & ~{b}", f"{a} >> {by} ^ {b} << 3"]
        return f"({source.choice([*forms, f'{word(names)} >> {by} & 1 ? {a} : {b}'])})"

    names = ["a[i & 3]", "a[(i + j) & 3]", "z[j]", "z[(i + 1) & 3]", "s", "(i * 77u)", "a[j]"]
    call = f"g({value(names, 1)}, {value(names, 1)})"
    update = source.choice([f"z[(i + j) & 3] ^= {call};", f"s = {call};", f"z[j] += {call};"])
    test = source.choice(["", "", f"if ({word(names)} & 64)", "if (i != 1)"])
    return f"""
        static uint32_t g(uint32_t x, uint32_t y) {{
            return {value(["x", "y"], 4)} + (x ^ y >> 1);
        }}
        uint32_t f(uint32_t r[4], const uint32_t a[4], uint32_t s) {{
            uint32_t z[4] = {{0, 1, a[2]}};
            for (int i = 0; i < {source.randrange(2, 6)}; i++) {{
                for (int j = 0; j < {source.randrange(2, 5)}; j++) {test} {{ {update} }}
                s ^= {value(["s", "z[0]", "z[3]", "a[1]"], 1)};
            }}
            for (int i = 0; i < 4; i++) r[i] = z[i] ^ z[3 - i] >> 5;
            return s;
        }}"""


@pytest.mark.slow
def test_random_functions_fold(write, tmp_path):
    source, core = random.Random(0), load_core("vliw4")
    curves = [curve_of(random_source(source), core, write)[1] for _ in range(6)]
    smallest = [points[0] for points in curves if points[0].circuit]
    assert len(smallest) >= 4
    assert passes_its_testbench(smallest, core, tmp_path)


@pytest.mark.slow
def test_a_function_without_repetition_is_only_a_pipeline(core, write):
    flat, points = curve_of("uint32_t f(uint32_t x) { return x * x ^ x >> 3; }", core, write)
    assert points == [flat]


@pytest.mark.slow
def test_the_check_finds_a_circuit_that_starts_or_ends_too_early(core, write):
    _, (point, *_) = curve_of(SOURCES["calls"], core, write)
    assert computes_its_datapath(point)
    assert not computes_its_datapath(point.model_copy(update={"latency": point.latency - 1}))
    eager = point.circuit.model_copy(update={"head_start": point.circuit.head_start + 1})
    changes = {"circuit": eager, "latency": point.latency - 1}
    assert not computes_its_datapath(point.model_copy(update=changes))


def test_only_an_accelerator_has_a_head_start():
    circuit = Circuit(logic=datapath(3, ("add", "x0", "x1")), registers=[], head_start=1)
    fields = {"name": "f", "latency": 2, "area": 1, "datapath": datapath(2, ("add", "x0", "x1"))}
    assert (
        BUS.instruction({**fields, "circuit": circuit, "words": [*"abr"]}).circuit.head_start == 1
    )
    with pytest.raises(ValueError, match="starts before it has any input"):
        Instruction(**fields, circuit=circuit)


def test_a_product_that_is_spelt_out_equals_pythons():
    logic = Logic()
    inputs = [logic.leaf(), logic.leaf()]
    products = [logic.make(op, *inputs) for op in ("mul", "mulhu", "mulhs")]
    spelt = as_datapath(inputs, rewriting.with_products_spelt_out(logic, products, period=1))
    assert not any(step.op.startswith("mul") for step in spelt.steps)
    for (a, b), steps in zip(host.cases(2), _native.evaluate(spelt, host.cases(2), 0), strict=True):
        signed = (a - (a >> 31 << 32)) * (b - (b >> 31 << 32))
        assert [steps[at] for at in spelt.outputs] == [
            whole % 2**32 for whole in (a * b, a * b >> 32, signed >> 32)
        ]


def test_a_pipeline_is_cut_where_it_is_narrowest():
    """Two additions fit a stage, but between the first and the second there is only one bit."""
    logic = Logic()
    bit = logic.make("lshr", logic.make("add", logic.leaf(), logic.leaf()), 31)
    total = logic.make("add", logic.make("select", bit, 0x12345678, 0xEDCBA987), 0x9E3779B9)
    last = logic.make("add", total, logic.make("funnel", total, total, 7))
    stages = staging.pipelined([last], period=2.9, before=0, after=0)
    assert (stages.depth, stages.bits, stages.of[bit], stages.of[total]) == (2, 1, 0, 1)
