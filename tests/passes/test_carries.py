"""The forms of a carry."""

import pytest
from printed_ir import assert_is, function_of

from autoise.passes.carries import from_high_words, with_plain_carries


def overflowing(op, type_):
    return f"""function @f(%a:{type_}, %b:{type_}) -> void
        start:
          %both:unknown = intrinsic u{op}.with.overflow %a, %b
          %result:{type_} = extract %both
          %carry:i1 = extract %both index=1
          call @g, %result, %carry
          return"""


@pytest.mark.parametrize(("op", "smaller"), [("add", "%result"), ("sub", "%a")])
def test_a_64_bit_carry_becomes_a_comparison(op, smaller):
    assert_is(
        with_plain_carries(function_of(overflowing(op, "i64"))),
        f"""function @f(%a:i64, %b:i64) -> void
        start:
          %result:i64 = {op} %a, %b
          %carry:i1 = ult {smaller}, %b
          %unused:unknown = intrinsic u{op}.with.overflow %a, %b
          call @g, %result, %carry
          return""",
    )


def test_a_words_carry_is_left_to_the_back_end():
    function = function_of(overflowing("add", "i32"))
    assert with_plain_carries(function) is function


ACCUMULATE = """function @f(%a:i32, %b:i32, %old:i64) -> i1
    start:
      %x:i64 = cast zext %a
      %y:i64 = cast zext %b
      %product:i64 = mul %x, %y
      %sum:i64 = add %product, %old
"""


@pytest.mark.parametrize("test", ["ult %sum, %old", "ult %sum, %product", "ugt %old, %sum"])
def test_the_carry_of_an_added_product_compares_high_words(test):
    assert_is(
        from_high_words(function_of(f"{ACCUMULATE} %carry:i1 = {test}\n return %carry")),
        f"""{ACCUMULATE} %s:i64 = lshr %sum, 32:i64
        %sum_high:i32 = cast trunc %s
        %o:i64 = lshr %old, 32:i64
        %old_high:i32 = cast trunc %o
        %carry:i1 = ult %sum_high, %old_high
        return %carry""",
    )


@pytest.mark.parametrize(
    "code",
    [
        ACCUMULATE.replace("zext %b", "sext %b") + "%carry:i1 = ult %sum, %old",
        ACCUMULATE + "%carry:i1 = ugt %sum, %old",
        ACCUMULATE + "%carry:i1 = ult %sum, %x",
    ],
    ids=["a signed factor", "the other way round", "no addend"],
)
def test_any_other_comparison_stays(code):
    function = function_of(f"{code}\n return %carry")
    assert from_high_words(function) is function
