"""Words become nodes that LLVM knows."""

import pytest
from printed_ir import assert_is, verified

from autoise.ir.text import read_module
from autoise.passes.legalize import legalize

HEAD = "variable @t size=8\nfunction @f(%a:i32, %byte:i8, %long:i64) -> void\nstart:\n"
CASES = {
    "a shift wraps its amount": (
        "%r:i32 = word shl %a, %a",
        """%amount:i32 = and %a, 31
        %r:i32 = shl %a, %amount""",
    ),
    "a constant amount needs no mask": ("%r:i32 = word lshr %a, 35", "%r:i32 = lshr %a, 3"),
    "a comparison gives a word": (
        "%r:i32 = word ult %a, 5",
        """%bit:i1 = ult %a, 5
        %r:i32 = cast zext %bit""",
    ),
    "a signed byte that may be poison": (
        "%r:i32 = split signed %byte is_frozen=true",
        """%frozen:i8 = freeze %byte
        %r:i32 = cast sext %frozen""",
    ),
    "a high word": (
        "%r:i32 = split high %long",
        """%shifted:i64 = lshr %long, 32:i64
        %r:i32 = cast trunc %shifted""",
    ),
    "two words joined": (
        "%r:i64 = join %a, 7",
        """%high:i64 = cast zext 7
        %shifted:i64 = shl %high, 32:i64
        %low:i64 = cast zext %a
        %r:i64 = or %shifted, %low is_disjoint=true""",
    ),
    "a lookup": (
        '%r:i32 = lookup lookup %a table=[1,2] variable="t" offset=2 stride=4 width=16 alignment=2',
        """%element:ptr = address @t, %a strides=[4]
        %field:ptr = address %element offset=2
        %entry:i16 = load %field alignment=2
        %r:i32 = cast zext %entry""",
    ),
    "a guarded lookup": (
        '%r:i32 = lookup lookup %a table=[1,2] variable="t" stride=4 is_guarded=true',
        """%frozen:i32 = freeze %a
        %fits:i1 = ult %frozen, 2
        %mask:i32 = cast sext %fits
        %index:i32 = and %frozen, %mask
        %element:ptr = address @t, %index strides=[4]
        %field:ptr = address %element
        %r:i32 = load %field""",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_word_is_expanded(case, core):
    before, after = (f"{HEAD}{code}\n store %r, @t\n return" for code in CASES[case])
    legal = legalize(read_module(before), (), core)
    assert_is(legal, after)
    verified(legal)


def test_a_phi_of_words_becomes_a_phi(core):
    text = """function @f() -> void
        start:
          branch jump -> loop
        loop:
          %h:i32 = word_phi 1, %square -> start, loop
          %square:i32 = word mul %h, %h
          branch jump -> loop"""
    plain = text.replace("word_phi", "phi").replace("word ", "")
    assert_is(legalize(read_module(text), (), core), plain)


def test_a_legal_module_is_shared(core):
    module = read_module(f"{HEAD} %r:i32 = add %a, 1\n return")
    assert legalize(module, (), core) is module
