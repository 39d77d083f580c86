"""A datapath's Verilog is lint-clean, and computes what the simulator does, on time."""

import random
import subprocess

import pytest
from environment import tool
from export_tools import QUICK_BUILD
from sample_datapaths import CORNERS, datapath_module, random_arithmetic, random_datapath

from autoise import _native

pytestmark = pytest.mark.slow

CYCLES = 100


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
