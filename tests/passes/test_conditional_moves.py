"""A mask that stands for a select is one again."""

import pytest
from printed_ir import assert_is, function_of

from autoise.passes.conditional_moves import with_conditional_moves

HEAD = "function @f(%a:i32, %b:i32) -> void\nstart:\n%test:i32 = word ult %a, %b\n"
MASKED = f"{HEAD}%mask:i32 = word sub 0, %test\n%masked:i32 = word and %mask, 5\n"


@pytest.mark.parametrize("result", ["add %masked, %a", "sub %a, %masked", "xor %a, %masked"])
def test_a_masked_change_becomes_a_select(result):
    assert_is(
        with_conditional_moves(function_of(f"{MASKED}%r:i32 = word {result}\ncall @g, %r\nreturn")),
        f"""{HEAD}%holds:i1 = ne %test, 0
        %changed:i32 = {result[:3]} %a, 5
        %r:i32 = select %holds, %changed, %a
        call @g, %r
        return""",
    )


@pytest.mark.parametrize(
    "code",
    [
        f"{MASKED}%r:i32 = word sub %masked, %a\ncall @g, %r",
        f"{MASKED}%r:i32 = word add %masked, %masked\ncall @g, %r",
        f"{MASKED}%r:i32 = word add %masked, %a\ncall @g, %r, %mask",
        f"{MASKED.replace('ult', 'shl')}%r:i32 = word add %masked, %a\ncall @g, %r",
    ],
    ids=["the base is subtracted", "no base", "the mask is needed", "no comparison"],
)
def test_any_other_mask_stays(code):
    function = function_of(f"{code}\nreturn")
    assert with_conditional_moves(function) is function
