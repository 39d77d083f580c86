"""Which decisions the source did not write, and the masks that `branch_free` makes of them."""

import pytest
from printed_ir import DECISION, LINE_1, assert_is, function_of, module_of, named

from autoise.passes.branch_free import with_masks
from autoise.passes.secrets import Decisions, has_unwritten

HEAD = "function @f(%c:i1, %a:i32, %b:i32, %long:i64) -> void has_locations=true\nstart:\n"


def function_with(code):
    return function_of(f"{HEAD}{code}\n call @g, %r\n return")


@pytest.mark.parametrize(
    ("test", "select", "could_leak"),
    [
        (f"ult %a, 5 {LINE_1}", LINE_1, True),
        (f"ult %a, 5 {LINE_1}", "", True),
        (f"ult %a, 5 {LINE_1}", DECISION, False),
        (f"ult %a, 5 {DECISION}", LINE_1, False),
        (f"ult 4, 5 {LINE_1}", LINE_1, False),
    ],
    ids=["a mask", "no origin", "a written select", "a written test", "no data"],
)
def test_a_select_could_leak_if_data_decides_and_the_source_does_not(test, select, could_leak):
    function = function_with(f"%t:i1 = {test}\n %r:i32 = select %t, %a, %b {select}")
    assert Decisions(function).could_leak(named(function, "select")) == could_leak
    assert has_unwritten(module_of(function), ["select"]) == could_leak
    assert not has_unwritten(module_of(function), ["if"])


MASKED = {
    "a select": (
        "%r:i32 = select %c, %a, 9",
        """%frozen:i32 = freeze %a
        %difference:i32 = xor %frozen, 9
        %mask:i32 = cast sext %c
        %change:i32 = and %difference, %mask
        %r:i32 = xor 9, %change""",
    ),
    "a conditional sum": (
        """%sum:i32 = add %a, %b
        %r:i32 = select %c, %a, %sum""",
        """%sum:i32 = add %a, %b
        %frozen:i32 = freeze %b
        %not:i1 = xor %c, 1:i1
        %mask:i32 = cast sext %not
        %addend:i32 = and %frozen, %mask
        %r:i32 = add %a, %addend""",
    ),
    "a 64-bit magnitude": (
        "%r:i64 = abs %long",
        """%sign:i64 = ashr %long, 63:i64
        %flipped:i64 = xor %long, %sign
        %r:i64 = sub %flipped, %sign""",
    ),
}


@pytest.mark.parametrize("case", MASKED)
def test_what_would_branch_becomes_a_mask(case):
    before, after = map(function_with, MASKED[case])
    assert_is(with_masks(before, has_min_max=False), after)


@pytest.mark.parametrize(
    "code",
    [
        f"%r:i32 = select %c, %a, %b {DECISION}",
        "%r:i32 = select %c, %a, 0",
        "%r:i32 = shl %a, %b",
        "%r:i64 = shl %long, 5:i64",
    ],
)
def test_what_is_written_or_needs_no_branch_stays(code):
    function = function_with(code)
    assert with_masks(function, has_min_max=False) is function


def test_a_minimum_is_masked_only_without_an_instruction_for_it():
    function = function_with("%r:i32 = smin %a, %b")
    assert with_masks(function, has_min_max=True) is function
    ops = {node.op for node in with_masks(function, has_min_max=False).nodes}
    assert ops == {"slt", "sext", "freeze", "xor", "and", ""}
