"""The meaning that proofs give each of LLVM's operations is that which LLVM's own folder gives it.

Where LLVM gives poison any value is right, so those cases are passed over.
"""

import itertools
import random

import builds
import pytest

from autoise import ir
from autoise.check.symbolic import BlockRun, SymbolicRun
from autoise.ir.operations import mask_of, signed
from autoise.llvm.library import after_pass
from autoise.llvm.reader import read
from autoise.proof.evaluation import Assignment
from autoise.proof.primitives import cone
from autoise.proof.terms import TermBuilder

WIDTHS = (1, 3, 8, 16, 17, 32, 48, 64, 128)
BINARY = "add, sub, mul, and, or, xor, shl, lshr, ashr, udiv, sdiv, urem, srem"
BINARY += ", add nuw nsw, sub nsw, mul nuw, shl nuw nsw, lshr exact, ashr exact, sdiv exact"
TESTS = (*sorted(ir.COMPARISONS), "samesign ult")


def call(name, count, *flags):
    operands = [*(f"iN %{operand}" for operand in "abc"[:count]), *flags]
    return f"%r = call iN @llvm.{name}.iN({', '.join(operands)})"


def field(name, index):
    pair = f"%p = call {{ iN, i1 }} @llvm.{name}.with.overflow.iN(iN %a, iN %b)\n"
    return pair + f"%r = extractvalue {{ iN, i1 }} %p, {index}"


FORMS = [(f"%r = {op} iN %a, %b", "iN") for op in BINARY.split(", ")]
FORMS += [(f"%r = icmp {test} iN %a, %b", "i1") for test in TESTS]
FORMS += [
    (call(sign + op, 2), "iN") for sign in "us" for op in ("min", "max", "add.sat", "sub.sat")
]
FORMS += [(call(op, 1), "iN") for op in ("ctpop", "bitreverse", "bswap")]
FORMS += [(call(op, 1, f"i1 {flag}"), "iN") for op in ("abs", "ctlz", "cttz") for flag in (0, 1)]
FORMS += [(call(op, 3), "iN") for op in ("fshl", "fshr")]
FORMS += [(field(op, at), ("iN", "i1")[at]) for op in ("uadd", "usub") for at in (0, 1)]
FORMS += [(f"%r = {op} iN %a to i130", "i130") for op in ("zext", "sext", "zext nneg")]
FORMS += [(f"%w = sext iN %a to i130\n%r = trunc {f} i130 %w to i9", "i9") for f in ("", "nuw")]
FORMS += [("%t = trunc iN %c to i1\n%r = select i1 %t, iN %a, iN %b", "iN")]
FORMS += [("%n = xor iN %a, -1\n%m = and iN %b, %n\n%r = or disjoint iN %a, %m", "iN")]
FORMS += [("%r = freeze iN %a", "iN")]


def cases_of(width, count=24):
    source = random.Random(width)
    corners = [0, 1, 2, width - 1, width, -1, -2, 1 << width - 1, mask_of(width - 1)]

    def value():
        noise = source.getrandbits(width) >> source.choice([0, source.randrange(width)])
        return source.choice([noise, source.choice(corners)]) & mask_of(width)

    ends = itertools.product([0, 1, mask_of(width), 1 << width - 1], repeat=2)
    return [(*pair, value()) for pair in ends] + [(value(), value(), value()) for _ in range(count)]


def compared_cases(code, width, result, cases, preamble=""):
    """How many LLVM gives a value for. The terms must give the same, folded or evaluated."""
    code, result = (text.replace("iN", f"i{width}") for text in (code, result))
    head = f"define {result} @f(i{width} %a, i{width} %b, i{width} %c)"
    module = builds.from_llvm(f"{preamble}\n{head} {{\n{code}\nret {result} %r\n}}")
    fixed = [preamble]
    for number, case in enumerate(cases):
        own = code
        for name, value in zip("abc", case, strict=True):
            own = own.replace(f"%{name}", str(signed(value, width)))
        fixed.append(f"define {result} @f{number}() {{\n{own}\nret {result} %r\n}}")
    folded = read(after_pass("\n".join(fixed), "instruction_combine")).functions

    def term_for(*constants):
        function = module.functions["f"]
        run = SymbolicRun(make := TermBuilder(), function, module.variables)
        run.block, run.tables = BlockRun(""), function.nodes
        given = [make.constant(width, value) for value in constants]
        run.values.update(zip(function.parameters, given, strict=False))
        run.run(function.nodes[:-1])
        return run.value(function.nodes[-1].args[0]), [*map(run.value, function.parameters)]

    (term, unknowns), compared = term_for(), 0
    assert {own for own in cone([term]) if own.op == "unknown"} <= set(unknowns)
    for number, case in enumerate(cases):
        (given,) = folded[f"f{number}"].nodes[-1].args
        if not isinstance(given, ir.Undefined):
            evaluated = Assignment(dict(zip(unknowns, case, strict=True))).value(term)
            assert evaluated == ir.constant_of(given), case
            assert number % 8 or term_for(*case)[0].value == evaluated, case
            compared += 1
    return compared


@pytest.mark.parametrize(("code", "result"), FORMS)
def test_an_operation_means_what_llvm_says(code, result):
    for width in WIDTHS:
        if not ("bswap" in code and width % 16) and not ("select" in code and width == 1):
            assert compared_cases(code, width, result, cases_of(width, 10)) >= 3


@pytest.mark.parametrize(("width", "pointer"), [(8, 32), (32, 32), (8, 64), (32, 64), (64, 64)])
def test_an_address_is_what_llvm_says(width, pointer):
    code = f"""%p = inttoptr iN %a to ptr
        %q = getelementptr {{ i8, [5 x [3 x i16]] }}, ptr %p, iN %b, i32 1, iN %c, i32 2
        %r = ptrtoint ptr %q to i{pointer}"""
    layout = f'target datalayout = "e-p:{pointer}:{pointer}"'
    assert compared_cases(code, width, f"i{pointer}", cases_of(width), layout) == 40


@pytest.mark.parametrize("entry", [8, 16, 32, 64])
@pytest.mark.parametrize("start", [0, 24, -8])
def test_a_table_gives_what_llvm_says(entry, start):
    entries = ", ".join(f"i8 {value}" for value in random.Random(0).sample(range(-128, 128), 64))
    code = f"""%p = getelementptr i8, ptr @table, i32 {start}
        %q = getelementptr [2 x i{entry}], ptr %p, iN %a, iN %b
        %r = load i{entry}, ptr %q, align 1"""
    pairs = itertools.product(range(-3, 9), (0, 1))
    inside = [(a, b) for a, b in pairs if 0 <= start + (2 * a + b) * entry // 8 <= 64 - entry // 8]
    cases = [(a & mask_of(32), b, 0) for a, b in inside]
    table = f"@table = constant [64 x i8] [{entries}]"
    assert compared_cases(code, 32, f"i{entry}", cases, table) == len(cases) > 1
