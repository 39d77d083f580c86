"""A datapath's Verilog is lint-clean, and computes what the simulator does, on time."""

import random
import subprocess

import pytest
from environment import tool
from export_tools import QUICK_BUILD
from sample_datapaths import CORNERS, datapath

from autoise import _native
from autoise.hardware.verilog import datapath_module
from autoise.ir.operations import OPERATIONS

pytestmark = pytest.mark.slow

CYCLES = 100


def random_datapath(source):
    inputs, immediate_bits = source.randrange(5), source.choice([0, 0, 1, 5, 7])
    names, steps = [f"x{index}" for index in range(inputs)] + ["imm"] * bool(immediate_bits), []

    def operand():
        if names and source.random() < 0.8:
            return source.choice(names[-2:] * 2 + names)
        return source.choice([*CORNERS, source.getrandbits(32)])

    for op in source.choices(sorted(OPERATIONS), k=source.randint(1, 7)):
        args = [operand() for _ in range(OPERATIONS[op].arity)]
        steps.append((op, args[0], 0) if op == "lookup" else (op, *args))
        names.append(f"t{len(steps) - 1}")
    table = [source.getrandbits(32) for _ in range(source.choice([0, 1, 2, 32, 40]))]
    outputs = [len(steps) - 1, source.randrange(len(steps))][: source.randint(1, 2)]
    return datapath(inputs, *steps, outputs=outputs, immediate_bits=immediate_bits, tables=[table])


def random_arithmetic(source):
    """Sums of several words, with their carries spelt as compilers do, and some carries lost."""
    steps, words = [], ["x0", "x1", "x2", "x3"]

    def step(*made):
        steps.append(made)
        return f"t{len(steps) - 1}"

    def word():
        name = source.choice(words[:4] * 3 + words)
        match source.randrange(12):
            case 0 | 1:
                return source.choice([*CORNERS, source.getrandbits(32)])
            case 2 | 3:
                return step(source.choice(["ashr", "lshr"]), name, source.choice([16, 24, 31]))
            case 4:
                return step("and", name, source.choice([1, 0x01010101, 0xFF00]))
        return name

    def pair():
        a, b = word(), word()
        if source.random() < 0.5:
            return a, source.choice([b, 0])
        return step("mul", a, b), step(source.choice(["mulhu", "mulhu", "mulhs"]), b, a)

    (low, high), top = pair(), word()
    for _ in range(source.randint(1, 3)):
        (other_low, other_high), op = pair(), source.choice(["add", "add", "sub"])
        total = step(op, low, other_low)
        compared = (total, source.choice([low, other_low])) if op == "add" else (low, other_low)
        carry = step("ult", *compared) if source.random() < 0.9 else word()
        partial = step(op, high, other_high)
        upper = step(op, partial, carry)
        if source.random() < 0.5:
            overflow = step("select", step("eq", high, upper), carry, step("ult", upper, high))
        else:
            overflow = step("add", step("ult", partial, high), step("ult", upper, partial))
        low, high, top = total, upper, step("add", top, overflow)
        words += [low, high]
    results = source.sample([low, high, top, f"t{source.randrange(len(steps))}"], 2)
    return datapath(4, *steps, outputs=[int(name[1:]) for name in results])


def instance(name, made, latency):
    ports = [".clk(clk)"] * (latency > 1) + [f".x{n}(x[{n}])" for n in range(made.inputs)]
    ports += [f".imm(imm[{made.immediate_bits - 1}:0])"] * bool(made.immediate_bits)
    results = [f"{name}_y{n}" for n in range(len(made.outputs))]
    ports += [f".y{n}({result})" for n, result in enumerate(results)]
    return f"""
        wire [31:0] {", ".join(results)};
        {name} {name}_instance({", ".join(ports)});
        always @(posedge clk) $display("{name}{" %0d" * len(results)}", {", ".join(results)});"""


def test_the_verilog_is_clean_and_computes_what_the_simulator_does(write, tmp_path):
    source = random.Random(0)
    made = [random_datapath(source) for _ in range(150)]
    made += [random_arithmetic(source) for _ in range(100)]
    modules = {f"ise{n}": (logic, source.choice([1, 1, 2, 3, 5])) for n, logic in enumerate(made)}
    cases = [
        [source.choice([source.choice(CORNERS), source.getrandbits(32)]) for _ in range(7)]
        for _ in range(CYCLES)
    ]
    for name, module in modules.items():
        write(f"{name}.v", datapath_module(name, *module))
    write(
        "bench.v",
        f"""module bench(input wire clk, input wire [31:0] x[6], input wire [6:0] imm);
            {"".join(instance(name, *module) for name, module in modules.items())}
            wire unused = &{{1'b0, x[5], x[4], imm}};
        endmodule\n""",
    )
    write(
        "main.cpp",
        f"""#include "Vbench.h"
        double sc_time_stamp() {{ return 0; }}
        int main() {{
            Vbench bench;
            for (int cycle = 0; cycle < {CYCLES}; cycle++) {{
                unsigned imm;
                for (int n = 0; n < 6; n++) scanf("%u", &bench.x[n]);
                scanf("%u", &imm);
                bench.imm = imm % 128;
                for (int level : {{0, 1}}) {{ bench.clk = level; bench.eval(); }}
            }}
        }}""",
    )
    build = [tool("verilator"), "-Wall", "--cc", "--exe", "--build", "bench.v", "main.cpp"]
    build += QUICK_BUILD
    built = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr

    stimulus = " ".join(str(value) for case in cases for value in case)
    printed = subprocess.check_output([tmp_path / "obj_dir/Vbench"], input=stimulus, text=True)
    seen = {name: [] for name in modules}
    for name, *results in map(str.split, printed.splitlines()):
        seen[name].append([int(result) for result in results])
    for name, (logic, latency) in modules.items():
        expected = []
        for *inputs, immediate in cases[: CYCLES - latency + 1]:
            (steps,) = _native.evaluate(logic, [inputs], immediate % 2**logic.immediate_bits)
            expected.append([steps[output] for output in logic.outputs])
        assert seen[name][latency - 1 :] == expected, datapath_module(name, logic, latency)
