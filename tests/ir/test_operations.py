"""Every row of the operation table means the same to Python's integers, Rust, C and Verilog."""

import itertools
import random
import re
from pathlib import Path

import pytest
from export_tools import QUICK_BUILD, check, verilator
from sample_datapaths import CORNERS, datapath, datapath_module

from autoise import _native
from autoise.hardware import verilog
from autoise.hardware.c_source import c_function
from autoise.hardware.netlist import netlist
from autoise.ir.operations import OPERATIONS, operations_of, parse_row

TABLE = [7, 0, 300]
INPUTS = ("x0", "x1", "x2")

# Rows that the table might get, with widths and nestings that it does not have yet.
FURTHER_ROWS = {
    "andn": "and(a, xor(b, 0xffffffff))",
    "uadd_sat": "select(ult(add(a, b), a), 0xffffffff, add(a, b))",
    "average": "trunc[32](lshr(add(zext[33](a), zext[33](b)), 1))",
    "mulhsu": "trunc[32](ashr(mul(sext[64](a), zext[64](b)), 32))",
    "clamp": "trunc[32](smin(smax(sub(sext[64](a), sext[64](b)), 5), 0x17fffffff))",
    "byte_sum": "sext[32](ashr(add(trunc[8](a), mul(trunc[8](b), 3)), and(trunc[8](c), 7)))",
    "half_max": "zext[32](umax(shl(trunc[16](a), 3), smin(trunc[16](b), trunc[16](c))))",
    "within": "sext[32](and(uge(a, b), slt(trunc[5](a), trunc[5](c))))",
    "wide_shift": "trunc[32](lshr(shl(0x100000001, zext[64](and(a, 63))), and(zext[64](b), 63)))",
    "odd_choice": "select(trunc[1](a), ctpop(sub(b, c)), bitreverse(fshl(b, c, ctlz(a))))",
    "constant": "zext[32](or(ult(trunc[8](a), 0), uge(0x1ffffffff, zext[33](b))))",
}


def signed(value, width):
    return value - (value >> width - 1 << width)


def value_of(term, operands):
    if not term.subterms:
        return operands[term.args[0]] % 2**term.width if term.op == "operand" else term.args[0]
    a, b, c, *_ = *(value_of(arg, operands) for arg in term.args), 0, 0
    signed_a, signed_b = (signed(value, term.args[0].width) for value in (a, b))
    width = term.width
    digits = f"{a:0{width}b}"
    primitives = {
        "add": lambda: a + b,
        "sub": lambda: a - b,
        "mul": lambda: a * b,
        "and": lambda: a & b,
        "or": lambda: a | b,
        "xor": lambda: a ^ b,
        "umin": lambda: min(a, b),
        "umax": lambda: max(a, b),
        "smin": lambda: min(signed_a, signed_b),
        "smax": lambda: max(signed_a, signed_b),
        "shl": lambda: a * 2**b,
        "lshr": lambda: a // 2**b,
        "ashr": lambda: signed_a // 2**b,
        "eq": lambda: a == b,
        "ne": lambda: a != b,
        "ult": lambda: a < b,
        "uge": lambda: a >= b,
        "slt": lambda: signed_a < signed_b,
        "sge": lambda: signed_a >= signed_b,
        "select": lambda: b if a else c,
        "zext": lambda: a,
        "sext": lambda: signed_a,
        "trunc": lambda: a,
        "abs": lambda: abs(signed_a),
        "ctpop": lambda: digits.count("1"),
        "ctlz": lambda: width - len(digits.lstrip("0")),
        "cttz": lambda: width - len(digits.rstrip("0")),
        "bswap": lambda: int.from_bytes(a.to_bytes(width // 8, "big"), "little"),
        "bitreverse": lambda: int(digits[::-1], 2),
        "fshl": lambda: int(f"{digits}{b:0{width}b}"[c % width :][:width], 2),
        "lookup": lambda: TABLE[a] if a < len(TABLE) else 0,
    }
    if term.op in ("shl", "lshr", "ashr"):
        assert b < term.width, "the row can shift by its whole width"
    return primitives[term.op]() % 2**term.width


def cases(count, width=32):
    source = random.Random(0)
    corners = CORNERS if width == 32 else [*CORNERS, 63, 64, 2**32, 2**63 - 1, 2**63, 2**64 - 1]
    pairs = [(a, b, source.choice(corners)) for a, b in itertools.product(corners, repeat=2)]
    return pairs + [[source.getrandbits(width) for _ in INPUTS] for _ in range(count)]


def alone(op, args=INPUTS, inputs=3):
    args = (args[0], 0) if OPERATIONS[op].family == "lookup" else args[: OPERATIONS[op].arity]
    return datapath(inputs, (op, *args), tables=[TABLE])


def expected(made, case):
    ((op, args),) = made.steps
    inputs = dict(zip(INPUTS, case, strict=True))
    return value_of(OPERATIONS[op].meaning, [inputs.get(arg, arg) for arg in args])


@pytest.fixture
def uses(monkeypatch):
    """Every row, and every further one, on inputs and with a constant as each operand."""
    further = FURTHER_ROWS.keys() - OPERATIONS.keys()
    for name in sorted(further):
        monkeypatch.setitem(OPERATIONS, name, parse_row(f"{name} 1 1 no {FURTHER_ROWS[name]}")[0])

    def any_netlist(instruction, clock):
        """The native core has only the rows that it was built with."""
        ((op, args),) = instruction.datapath.steps
        if op not in further:
            return netlist(instruction.datapath)
        wires = netlist(datapath(1, ("bswap", "x0")))
        return wires.model_copy(
            update={"nodes": [wires.nodes[0].model_copy(update={"op": op, "args": args})]}
        )

    monkeypatch.setattr(verilog, "netlist_of", any_netlist)
    return [
        alone(op, [0x89ABCDEF if place == fixed else name for place, name in enumerate(INPUTS)])
        for op, operation in operations_of(32).items()
        for fixed in (None, *range(operation.arity))
    ]


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_native_core_evaluates_the_meaning(op):
    made, operands = alone(op), cases(200, 64)
    assert _native.evaluate(made, operands, 0) == [[expected(made, case)] for case in operands]


@pytest.mark.parametrize("op", OPERATIONS)
def test_a_row_commutes_if_it_says_so(op):
    made = alone(op)
    is_symmetric = all(
        expected(made, (a, b, c)) == expected(made, (b, a, c)) for a, b, c in cases(50, 64)
    )
    assert OPERATIONS[op].commutes == (is_symmetric and OPERATIONS[op].arity == 2)


@pytest.mark.parametrize("op", [op for op in operations_of(32) if op != "lookup"])
def test_an_operation_on_whole_words_costs_about_what_its_row_says(op):
    logic = netlist(alone(op))
    # A select also tests its condition for zero, which its row leaves out.
    test = OPERATIONS["ne"] if op == "select" else OPERATIONS["const"]
    area, delay = OPERATIONS[op].area, OPERATIONS[op].delay
    assert 0.8 * area <= sum(node.area for node in logic.nodes) <= 1.2 * area + test.area
    assert 0.8 * delay <= logic.delay <= 1.2 * delay + test.delay


def test_the_c_computes_the_meaning(uses, write, on_host):
    operands = cases(40)
    words = ", ".join(f"{word}u" for case in operands for word in case)
    lines = ["#include <stdint.h>", "#include <stdio.h>", f"static uint32_t x[] = {{{words}}};"]
    lines += [c_function(f"f{number}", made) for number, made in enumerate(uses)]
    lines.append(f"int main(void) {{ for (int i = 0; i < {3 * len(operands)}; i += 3) {{")
    lines += [f'printf("%u\\n", f{n}(x[i], x[i + 1], x[i + 2]));' for n in range(len(uses))]
    program = write("all.c", "\n".join([*lines, "} }"]))
    printed = on_host(program, "-fsanitize=undefined", "-fno-sanitize-recover").stdout
    assert printed.split() == [str(expected(made, case)) for case in operands for made in uses]


def test_the_verilog_is_clean_and_computes_the_meaning(uses, write, tmp_path):
    operands, numbers = cases(40), range(len(uses))
    for number, made in enumerate(uses):
        write(f"f{number}.v", datapath_module(f"f{number}", made, 1))
    lines = ["module bench;", "reg [31:0] x0, x1, x2;", f"reg [95:0] cases[{len(operands)}];"]
    lines += [
        f"wire [31:0] r{n}; f{n} m{n}(.x0(x0), .x1(x1), .x2(x2), .y0(r{n}));" for n in numbers
    ]
    lines.append("initial begin")
    for place, (a, b, c) in enumerate(operands):
        lines.append(f"cases[{place}] = 96'h{a:08x}{b:08x}{c:08x};")
    lines.append("foreach (cases[place]) begin {x0, x1, x2} = cases[place]; #1;")
    lines += [f'$display("%0d", r{n});' for n in numbers]
    write("bench.v", "\n".join([*lines, "end $finish; end endmodule\n"]))
    verilator(tmp_path, "-Wall", "--binary", "--top-module", "bench", *QUICK_BUILD)
    printed = re.findall(r"^\d+$", check(tmp_path / "obj_dir/Vbench").stdout, re.MULTILINE)
    assert printed == [str(expected(made, case)) for case in operands for made in uses]


def test_released_verilog_is_still_written_to_the_letter():
    """An export that has lost its record is recognised by that text."""
    released = (Path(__file__).parents[1] / "samples/operations-1.v").read_text()
    written = [
        datapath_module(f"autoise_{op}", alone(op, inputs=OPERATIONS[op].arity), 1)
        for op in re.findall(r"^module autoise_(\w+)", released, re.MULTILINE)
    ]
    assert "".join(written) == released
