"""Markers count blocks, and the counts become weights."""

from environment import DEFAULT_TARGET
from printed_ir import assert_is

from autoise.ir.text import read_module
from autoise.passes.weights import weighed, with_markers

PROGRAM = """
    function @f() -> void
    start: {}
      branch jump -> loop
    loop: {}
      %i:i32 = phi 0, %i -> start, loop
      {}
      branch jump -> loop
    function @idle() -> void
    start: {}
      return"""


def lui_zero(number):
    return number << 12 | 0x37


def test_each_block_gets_its_own_marker_after_its_phis():
    first, second, third = (
        f'\nassembly code="lui zero, {number}" is_volatile=true touches_memory=true'
        for number in range(3)
    )
    module = read_module(PROGRAM.format("", "", "", ""))
    assert_is(with_markers(module, DEFAULT_TARGET), PROGRAM.format(first, "", second, third))


def test_the_copies_of_a_marker_add_up_and_other_words_do_not_count():
    module, nop = read_module(PROGRAM.format("", "", "", "")), 0x13
    executed = [(lui_zero(0), 1), (lui_zero(1), 30), (nop, 500), (lui_zero(1), 12)]
    result = weighed(module, DEFAULT_TARGET, executed)
    assert_is(result, PROGRAM.format("weight=1", "weight=42", "", ""))
    assert [function.has_run for function in result.functions.values()] == [True, False]
    assert not module.functions["f"].has_run
