"""Which loads become lookups, and with which entries."""

import itertools
import random

import pytest
from printed_ir import named

from autoise import ir
from autoise.ir.text import read_module
from autoise.passes.words import lower


def lowered(code, contents=range(24), variable="is_constant=true"):
    """`code` loads `%entry`, given the word `%a` and the small `%bit` and `%two_bits`."""
    listed = ",".join("null" if byte is None else str(byte) for byte in contents)
    module = read_module(f"""
        variable @t size={len(contents)} {variable} contents=[{listed}]
        function @f(%a:i32:defined, %b:i32:defined) -> void
        start:
          %bit:i32 = and %a, 1
          %two_bits:i32 = and %b, 3
          {code}
          store %entry, @out
          return""")
    return lower(module.functions["f"], module.variables).function


def tables(function):
    return [node.table for node in function.nodes if isinstance(node, ir.Lookup)]


def read(type_, address):
    return f"%at:ptr = address {address}\n %entry:{type_} = load %at"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (read("i8", "@t, %two_bits strides=[1]"), [(0, 1, 2, 3)]),
        (read("i16", "@t, %a strides=[8] offset=2"), [(0x0302, 0x0B0A, 0x1312)]),
        (read("i8", "@t+16, %bit strides=[4] offset=1"), [(17, 21)]),
        (read("i8", "@t, %bit, %two_bits strides=[8,2]"), [tuple(range(0, 16, 2))]),
        (
            read("i64", "@t, %bit strides=[8]"),
            [(0x03020100, 0x0B0A0908), (0x07060504, 0x0F0E0D0C)],
        ),
    ],
    ids=["bytes", "a field", "a constant row", "two indices", "two words"],
)
def test_a_table_has_the_entries_that_the_load_can_reach(code, expected):
    assert tables(lowered(code)) == expected


def test_an_index_that_may_be_negative_counts_from_the_start():
    function = lowered(read("i8", "@t+9, %a strides=[4]"))
    assert tables(function) == [(1, 5, 9, 13, 17, 21)]
    assert named(function, "lookup").args[0].args[1] == 2


BYTE = read("i8", "@t, %a strides=[1]")


@pytest.mark.parametrize(
    "case",
    [
        {"code": BYTE, "variable": ""},
        {"code": f"{BYTE} is_volatile=true"},
        {"code": BYTE, "contents": [1, None, 3]},
        {"code": BYTE, "contents": [1] * 257},
        {"code": read("float", "@t, %a strides=[4]")},
    ],
    ids=["writable", "volatile", "an address", "too long", "no integer"],
)
def test_any_other_load_is_kept(case):
    function = lowered(**case)
    assert not tables(function)
    assert any(isinstance(node, ir.Load) for node in function.nodes)


def value_of(word, arguments):
    if isinstance(word, int):
        return word
    if isinstance(word, ir.Split):
        return arguments[word.args[0].index] % 2**32
    a, *others = (value_of(arg, arguments) for arg in word.args)
    if isinstance(word, ir.Lookup):
        return word.table[a]
    b = others[0]
    return {"add": a + b, "sub": a - b, "mul": a * b, "and": a & b, "shl": a << b % 32}[
        word.op
    ] % 2**32


@pytest.mark.parametrize("seed", range(20))
def test_a_lookup_gives_the_byte_at_the_address(seed):
    source = random.Random(seed)
    contents, offset = source.randbytes(60), source.randrange(-8, 30)
    first, second = source.choices([1, 2, 3, 4, 6, 12], k=2)
    index, mask = source.choice([("%a", -1), ("%bit", 1)])
    address = f"@t, {index}, %two_bits strides=[{first},{second}] offset={offset}"
    places = {
        (a, b): at
        for a, b in itertools.product(range(-9, 9), range(4))
        if 0 <= (at := offset + (a & mask) * first + b * second) < len(contents)
    }
    lookup = named(lowered(read("i8", address), contents), "lookup")
    assert [value_of(lookup, pair) for pair in places] == [contents[at] for at in places.values()]
