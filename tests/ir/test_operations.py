"""Every row of the operation table means the same to Python, Rust, LLVM, C and Verilog."""

import itertools
import random
import re
from pathlib import Path

import pytest
from export_tools import QUICK_BUILD, check, clang, host_gcc, printed, verilator
from sample_datapaths import datapath, datapath_module
from sample_wide_sets import WIDE_CORNERS

from autoise import _native
from autoise.hardware import verilog
from autoise.hardware.c_source import c_function
from autoise.hardware.netlist import netlist
from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, operations_of, parse_row

TABLE = [7, 0, 300]
INPUTS = ("x0", "x1", "x2")

# Rows that the table might get, with widths and nestings that it does not have yet.
FURTHER_ROWS = {
    "andn": "and(a, xor(b, 0xffffffff))",
    "uadd_sat": "select(ult(add(a, b), a), 0xffffffff, add(a, b))",
    "average": "trunc[w](lshr(add(zext[65](a), zext[65](b)), 1))",
    "carry": "zext[w](trunc[1](lshr(add(zext[33](trunc[31](a)), sext[33](trunc[31](b))), 32)))",
    "umean": "trunc[w](lshr(add(zext[2w](a), zext[2w](b)), 1))",
    "mulhsu": "trunc[w](ashr(mul(sext[2w](a), zext[2w](b)), w))",
    "clamp": "trunc[w](smin(smax(sub(sext[2w](a), sext[2w](b)), 5), 0x17fffffff))",
    "byte_sum": "sext[w](ashr(add(trunc[8](a), mul(trunc[8](b), 3)), and(trunc[8](c), 7)))",
    "half_max": "zext[w](umax(shl(trunc[16](a), 3), smin(trunc[16](b), trunc[16](c))))",
    "within": "sext[w](and(uge(a, b), slt(trunc[5](a), trunc[5](c))))",
    "wide_shift": "trunc[w](lshr(shl(0x100000001, zext[2w](and(a, 63))), and(zext[2w](b), 63)))",
    "odd_choice": "select(trunc[1](a), ctpop(sub(b, c)), bitreverse(fshl(b, c, ctlz(a))))",
    "constant": "zext[w](or(ult(trunc[8](a), 0), uge(0x1ffffffff, zext[65](b))))",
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


def cases(count):
    source = random.Random(0)
    corners = WIDE_CORNERS
    pairs = [(a, b, source.choice(corners)) for a, b in itertools.product(corners, repeat=2)]
    return pairs + [[source.getrandbits(64) for _ in INPUTS] for _ in range(count)]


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
    rows = (
        f"{name} 1 1 no {FURTHER_ROWS[name]}"
        for name in sorted(FURTHER_ROWS.keys() - OPERATIONS.keys())
    )
    further = {operation.name: operation for row in rows for operation in parse_row(row)}
    for name, operation in further.items():
        monkeypatch.setitem(OPERATIONS, name, operation)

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
        alone(
            op,
            [
                0xFEDCBA98_89ABCDEF % 2**operation.operand_width if place == fixed else name
                for place, name in enumerate(INPUTS)
            ],
        )
        for op, operation in OPERATIONS.items()
        for fixed in (None, *range(operation.arity))
    ]


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_native_core_evaluates_the_meaning(op):
    made, operands = alone(op), cases(200)
    assert _native.evaluate(made, operands, 0) == [[expected(made, case)] for case in operands]


def in_llvm(term, lines):
    """Appends the instructions that compute it. Its operands are `%x0`, `%x1` and `%x2`."""
    if term.op == "constant":
        return f"i{term.width} {term.args[0]}"
    op, type_, args = term.op, f"i{term.width}", [in_llvm(arg, lines) for arg in term.subterms]
    if op == "operand":
        code = f"{'trunc' if term.width < 64 else 'bitcast'} i64 %x{term.args[0]} to {type_}"
    elif op in ("zext", "sext", "trunc"):
        code = f"{op} {args[0]} to {type_}"
    elif op == "select":
        code = f"select {', '.join(args)}"
    elif op in ("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr") or term.width == 1:
        code = f"{'icmp ' * (op in OPPOSITE_COMPARISON)}{op} {args[0]}, {args[1].split()[1]}"
    else:
        args += ["i1 false"] * (op in ("abs", "ctlz", "cttz"))
        code = f"call {type_} @llvm.{op}.{type_}({', '.join(args)})"
    lines.append(f"%t{len(lines)} = {code}")
    return f"{type_} %t{len(lines) - 1}"


def test_the_native_core_agrees_with_llvm(write, tmp_path):
    operands, functions, calls = cases(40), [], []
    rows = [operation for operation in OPERATIONS.values() if operation.family != "lookup"]
    for row in rows:
        result = in_llvm(row.meaning, lines := [])
        body = "\n".join([*lines, f"ret {result}"])
        functions.append(
            f"define i{row.width} @f_{row.name}(i64 %x0, i64 %x1, i64 %x2) {{\n{body}\n}}"
        )
        calls.append(f"uint{row.width}_t f_{row.name}(U, U, U); SHOW(f_{row.name}(OPERANDS));")
    clang("-c", write("rows.ll", "\n".join(functions)), "-o", tmp_path / "rows.o")
    host_gcc(
        write("main.c", printing(operands, calls)), tmp_path / "rows.o", "-o", tmp_path / "rows"
    )
    ours = [_native.apply(row.name, case) for case in operands for row in rows]
    assert printed(tmp_path / "rows") == ours


def printing(operands, calls, functions=()):
    """C that makes the calls for each case, which they read as `OPERANDS`."""
    words = ", ".join(f"{word}u" for case in operands for word in case)
    lines = ["#include <stdint.h>", "#include <stdio.h>", "typedef unsigned long long U;"]
    lines += ['#define SHOW(value) printf("%llu\\n", (U)(value))', f"static U x[] = {{{words}}};"]
    lines.append("#define OPERANDS x[i], x[i + 1], x[i + 2]")
    lines += [*functions, f"int main(void) {{ for (int i = 0; i < {3 * len(operands)}; i += 3) {{"]
    return "\n".join([*lines, *calls, "} }"])


@pytest.mark.parametrize("op", OPERATIONS)
def test_a_row_commutes_if_it_says_so(op):
    made = alone(op)
    is_symmetric = all(
        expected(made, (a, b, c)) == expected(made, (b, a, c)) for a, b, c in cases(50)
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


@pytest.mark.parametrize("op", [op for op in operations_of(32) if op != "lookup"])
def test_an_operation_on_64_bits_is_two_to_four_times_as_large_and_a_little_slower(op):
    narrow, wide = (netlist(alone(name)) for name in (op, f"{op}64"))
    area, wide_area = (sum(node.area for node in logic.nodes) for logic in (narrow, wide))
    growth = 4 if op.startswith("mul") else 2.4 if OPERATIONS[op].shift_operand else 2
    assert wide_area == pytest.approx(growth * area, rel=0.05)
    assert narrow.delay <= wide.delay <= 1.25 * narrow.delay


def test_the_c_computes_the_meaning(uses, write, on_host):
    operands = cases(40)
    functions = [c_function(f"f{number}", made) for number, made in enumerate(uses)]
    calls = [f"SHOW(f{n}(OPERANDS));" for n in range(len(uses))]
    program = write("all.c", printing(operands, calls, functions))
    shown = on_host(program, "-fsanitize=undefined", "-fno-sanitize-recover").stdout
    assert shown.split() == [str(expected(made, case)) for case in operands for made in uses]


def test_the_verilog_is_clean_and_computes_the_meaning(uses, write, tmp_path):
    operands, numbers = cases(40), range(len(uses))
    lines = ["module bench;", "reg [63:0] x0, x1, x2;", f"reg [191:0] cases[{len(operands)}];"]
    for n, made in enumerate(uses):
        write(f"f{n}.v", datapath_module(f"f{n}", made, 1))
        inputs = "".join(f".x{at}(x{at}[{w - 1}:0]), " for at, w in enumerate(made.input_widths))
        lines.append(f"wire [{made.width - 1}:0] r{n}; f{n} m{n}({inputs}.y0(r{n}));")
    lines.append("initial begin")
    for place, (a, b, c) in enumerate(operands):
        lines.append(f"cases[{place}] = 192'h{a:016x}{b:016x}{c:016x};")
    lines.append("foreach (cases[place]) begin {x0, x1, x2} = cases[place]; #1;")
    lines += [f'$display("%0d", r{n});' for n in numbers]
    write("bench.v", "\n".join([*lines, "end $finish; end endmodule\n"]))
    verilator(tmp_path, "-Wall", "--binary", "--top-module", "bench", *QUICK_BUILD)
    shown = re.findall(r"^\d+$", check(tmp_path / "obj_dir/Vbench").stdout, re.MULTILINE)
    assert shown == [str(expected(made, case)) for case in operands for made in uses]


def test_released_verilog_is_still_written_to_the_letter():
    """An export that has lost its record is recognised by that text."""
    released = (Path(__file__).parents[1] / "samples/operations-1.v").read_text()
    written = [
        datapath_module(f"autoise_{op}", alone(op, inputs=OPERATIONS[op].arity), 1)
        for op in re.findall(r"^module autoise_(\w+)", released, re.MULTILINE)
    ]
    assert "".join(written) == released
