"""Sums of products that were split into words are whole again."""

import pytest
from printed_ir import assert_is, function_of

from autoise.model.prices import Prices
from autoise.passes.multiply_adds import (
    multiply_adds,
    with_whole_multiply_adds,
    with_whole_products,
)
from autoise.passes.words import lower
from autoise.search.graph import Graph

HEAD = "function @f(%a:i32, %b:i32, %x:i32, %y:i32) -> void\nstart:\n"
PRODUCT = "%lower:i32 = word mul %a, %b\n%upper:i32 = word mulhu %a, %b\n"
WHOLE_PRODUCT = """%wide_a:i64 = cast zext %a
    %wide_b:i64 = cast zext %b
    %product:i64 = mul %wide_a, %wide_b
"""


def in_words(body, extension="zext"):
    text = f"""function @f(%a:i32, %b:i32, %old:i64) -> void
        start: weight=1
          %x:i64 = cast {extension} %a
          %y:i64 = cast {extension} %b
          %product:i64 = mul %x, %y
          {body}
          return"""
    return lower(function_of(text), {})


def test_a_sum_and_its_carry_out_become_one_addition_and_one_comparison():
    function = function_of(
        f"""{HEAD}{PRODUCT}%low:i32 = word add %x, %lower
        %carry:i32 = word ult %low, %lower
        %partial:i32 = word add %y, %upper
        %high:i32 = word add %partial, %carry
        %same:i32 = word eq %high, %upper
        %less:i32 = word ult %high, %upper
        %out:i32 = word select %same, %carry, %less
        call @g, %low, %high, %out
        return"""
    )
    assert_is(
        with_whole_multiply_adds(function),
        f"""{HEAD}%wide_y:i64 = cast zext %y
        %raised:i64 = shl %wide_y, 32:i64
        %wide_x:i64 = cast zext %x
        %old:i64 = or %raised, %wide_x is_disjoint=true
        {WHOLE_PRODUCT}%sum:i64 = add %old, %product
        %low:i32 = cast trunc %sum
        %shifted:i64 = lshr %sum, 32:i64
        %high:i32 = cast trunc %shifted
        %less:i1 = ult %high, %y
        %out:i32 = cast zext %less
        call @g, %low, %high, %out
        return""",
    )


def test_both_words_of_a_product_come_from_one_multiplication():
    assert_is(
        with_whole_products(function_of(f"{HEAD}{PRODUCT}call @g, %lower, %upper\nreturn")),
        f"""{HEAD}{WHOLE_PRODUCT}%lower:i32 = cast trunc %product
        %shifted:i64 = lshr %product, 32:i64
        %upper:i32 = cast trunc %shifted
        call @g, %lower, %upper
        return""",
    )


@pytest.mark.parametrize("extension", ["zext", "sext"])
@pytest.mark.parametrize(
    "total", ["add %old, %product", "add %product, %old", "sub %old, %product"]
)
def test_every_form_that_lowering_makes_is_found(total, extension):
    function = in_words(f"%sum:i64 = {total}\ncall @g, %sum", extension).function
    ops = [node.op for node in with_whole_multiply_adds(function).nodes]
    assert (ops.count("mul"), ops.count(total[:3]), ops.count(extension) >= 2) == (1, 1, True)
    assert not {"mulhu", "mulhs", "ult"} & set(ops)


@pytest.mark.parametrize(
    "body",
    [
        "%sum:i64 = sub %product, %old\ncall @g, %sum",
        "%sum:i64 = add %old, %product\ncall @g, %sum, %product",
    ],
    ids=["the product is the minuend", "something else reads the product"],
)
def test_what_no_multiply_add_can_do_stays(body):
    assert not multiply_adds(in_words(body).function)


def test_the_search_can_be_kept_to_the_work_around_a_multiply_add(mips, core):
    function = in_words("%sum:i64 = add %old, %product\n%c:i32 = xor %a, %b\ncall @g, %sum, %c")
    around = Graph([function], Prices.in_cycles(mips)).around_multiply_adds()
    assert [node.op for node in around.dataflow.nodes if node.op] == ["xor"]
    assert Graph([function], Prices.in_cycles(core)).around_multiply_adds() is None
