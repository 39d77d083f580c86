"""Each LLVM operation, lowered to words and evaluated, against Python's integers."""

import itertools
import random
import re
from dataclasses import replace

import pytest
from builds import from_llvm

from autoise import _native, ir
from autoise.llvm.writer import write
from autoise.passes.legalize import legalize
from autoise.passes.words import lower


def signed(value, width):
    return value - (value >> (width - 1) << width)


def clamp(value, width):
    return max(-(2 ** (width - 1)), min(2 ** (width - 1) - 1, value))


def quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def reverse(value, width, unit):
    parts = [value >> at & (2**unit - 1) for at in range(0, width, unit)]
    return sum(part << (index * unit) for index, part in enumerate(reversed(parts)))


def binary(name):
    return f"%r = {name} T %a, B"


def intrinsic(name, arguments="T %a, T B"):
    return f"%r = call T @llvm.{name}.T({arguments})"


def comparison(predicate, test):
    def meaning(a, b, w):
        return test(signed(a, w), signed(b, w)) if predicate[0] == "s" else test(a, b)

    return f"%c = icmp {predicate} T %a, B\n%r = zext i1 %c to T", meaning


def with_carry(op, meaning):
    code = f"""%p = call {{ T, i1 }} @llvm.u{op}.with.overflow.T(T %a, T B)
        %v = extractvalue {{ T, i1 }} %p, 0
        %c = extractvalue {{ T, i1 }} %p, 1
        %z = zext i1 %c to T
        %r = xor T %v, %z"""
    return code, lambda a, b, w: meaning(a, b) ^ (meaning(a, b) >> w & 1)


# In the IR, T is the type and B the second operand: a parameter, or a constant.
OPERATIONS = {
    "add": (binary("add"), lambda a, b, w: a + b),
    "sub": (binary("sub"), lambda a, b, w: a - b),
    "mul": (binary("mul"), lambda a, b, w: a * b),
    "xor": (binary("xor"), lambda a, b, w: a ^ b),
    "shl": (binary("shl"), lambda a, b, w: a << b if b < w else None),
    "lshr": (binary("lshr"), lambda a, b, w: a >> b if b < w else None),
    "ashr": (binary("ashr"), lambda a, b, w: signed(a, w) >> b if b < w else None),
    "udiv": (binary("udiv"), lambda a, b, w: a // b),
    "urem": (binary("urem"), lambda a, b, w: a % b),
    "sdiv": (binary("sdiv"), lambda a, b, w: quotient(signed(a, w), b)),
    "srem": (binary("srem"), lambda a, b, w: signed(a, w) - b * quotient(signed(a, w), b)),
    "umin": (intrinsic("umin"), lambda a, b, w: min(a, b)),
    "smax": (intrinsic("smax"), lambda a, b, w: max(signed(a, w), signed(b, w))),
    "uadd.sat": (intrinsic("uadd.sat"), lambda a, b, w: min(a + b, 2**w - 1)),
    "usub.sat": (intrinsic("usub.sat"), lambda a, b, w: max(a - b, 0)),
    "sadd.sat": (intrinsic("sadd.sat"), lambda a, b, w: clamp(signed(a, w) + signed(b, w), w)),
    "ssub.sat": (intrinsic("ssub.sat"), lambda a, b, w: clamp(signed(a, w) - signed(b, w), w)),
    "uadd.with.overflow": with_carry("add", lambda a, b: a + b),
    "usub.with.overflow": with_carry("sub", lambda a, b: a - b),
    "abs": (intrinsic("abs", "T %a, i1 false"), lambda a, b, w: abs(signed(a, w))),
    "ctpop": (intrinsic("ctpop", "T %a"), lambda a, b, w: a.bit_count()),
    "ctlz": (intrinsic("ctlz", "T %a, i1 false"), lambda a, b, w: w - a.bit_length()),
    "cttz": (
        intrinsic("cttz", "T %a, i1 false"),
        lambda a, b, w: w - reverse(a, w, 1).bit_length(),
    ),
    "bitreverse": (intrinsic("bitreverse", "T %a"), lambda a, b, w: reverse(a, w, 1)),
    "bswap": (intrinsic("bswap", "T %a"), lambda a, b, w: reverse(a, w, 8)),
    "rotl": (intrinsic("fshl", "T %a, T %a, T B"), lambda a, b, w: (a << w | a) << b % w >> w),
    "fshl": (
        "%n = xor T %a, -1\n" + intrinsic("fshl", "T %n, T %a, T B"),
        lambda a, b, w: (~a << w | a) << b % w >> w,
    ),
    "fshr": (
        "%n = xor T %a, -1\n" + intrinsic("fshr", "T %n, T %a, T B"),
        lambda a, b, w: (~a << w | a) >> b % w,
    ),
    "eq": comparison("eq", lambda a, b: a == b),
    "ult": comparison("ult", lambda a, b: a < b),
    "ule": comparison("ule", lambda a, b: a <= b),
    "ugt": comparison("ugt", lambda a, b: a > b),
    "sgt": comparison("sgt", lambda a, b: a > b),
    "sge": comparison("sge", lambda a, b: a >= b),
    "slt": comparison("slt", lambda a, b: a < b),
}


def lowered(code, width, word_bits):
    """The function as Python, or None if its result is computed by IR that was kept."""
    text = f"define T @f(T %a, T %b) {{\n{code}\nret T %r\n}}".replace("T", f"i{width}")
    function = replace(from_llvm(text).functions["f"], word_bits=word_bits)
    (result,) = lower(function, {}).nodes[-1].args
    if not isinstance(result, ir.Join):
        return None

    def word(value, parameters):
        if isinstance(value, int):
            return value
        if isinstance(value, ir.WordOp):
            return _native.apply(value.op, [word(arg, parameters) for arg in value.args])
        parameter = parameters[value.args[0].index]
        parameter = signed(parameter, width) if value.op == "signed" else parameter
        return parameter >> word_bits * (value.op == "high") & value.all_ones

    return lambda *given: sum(
        word(arg, given) << word_bits * at for at, arg in enumerate(result.args)
    )


WIDTHS = [(8, 32), (16, 32), (32, 32), (64, 32), (48, 64), (64, 64), (128, 64)]
CASES = [
    (name, width, word_bits)
    for name, (width, word_bits) in itertools.product(OPERATIONS, WIDTHS)
    if (name, width) != ("bswap", 8)
]


@pytest.mark.parametrize(("name", "width", "word_bits"), CASES)
def test_an_operation_keeps_its_meaning(name, width, word_bits):
    code, meaning = OPERATIONS[name]
    source, top = random.Random(width), 2**width
    values = [0, 1, 2, 3, 7, 10, width - 1, width // 2, top // 2 - 1, top // 2, top - 1, top - 2]
    values += [2 ** (width // 2), 2 ** (width // 2) - 1, *(source.randrange(top) for _ in range(8))]
    tried = 0
    for constant in [None, *values]:
        function = lowered(
            code.replace("B", "%b" if constant is None else str(constant)), width, word_bits
        )
        seconds = values if constant is None else [constant]
        for a, b in itertools.product(values, seconds) if function else ():
            if (expected := meaning(a, b, width)) is not None:
                assert function(a, b) % top == expected % top, (a, b, constant)
                tried += 1
    is_kept = width > word_bits and name.endswith(("div", "rem", "sat"))
    is_kept |= width == 48 and name in ("rotl", "fshl", "fshr")
    assert bool(tried) != is_kept


def test_what_cannot_join_is_left_exactly_as_it_is(core):
    kept = [
        "%v = load volatile i32, ptr %p, align 4",
        'call void asm sideeffect "", "~{memory}"()',
        "%f = sitofp i32 %v to float",
        "%q = udiv i32 %v, %a",
        "call void %p(float %f, i32 %q)",
    ]
    text = "\n".join(["define void @f(ptr %p, i32 %a) {", *kept, "ret void", "}"])
    module = from_llvm(text)
    function = lower(module.functions["f"], {}).function
    assert not any(isinstance(node, ir.WordOp) for node in function.nodes)
    written = write(legalize(module.changed([function]), (), core))
    assert re.sub(r"%[$\w]+", "%", "\n  ".join(kept)) in re.sub(r"%[$\w]+", "%", written)


def test_a_sum_and_carry_that_are_used_whole_keep_their_call():
    text = """define { i32, i1 } @f(i32 %a, ptr %out) {
        %p = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %a, i32 5)
        %v = extractvalue { i32, i1 } %p, 0
        store i32 %v, ptr %out
        ret { i32, i1 } %p
    }"""
    nodes = lower(from_llvm(text).functions["f"], {}).nodes
    assert [type(node) for node in nodes if node.op not in ("unsigned", "add")] == [
        ir.Intrinsic,
        ir.Join,
        ir.Store,
        ir.Return,
    ]
