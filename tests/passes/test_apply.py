"""Instructions take the place of words, and the block is put back in order."""

from printed_ir import assert_is, function_of, module_of, named
from sample_datapaths import WIDE_MULTIPLY, datapath, priced

from autoise.passes.apply import Replacement, apply

SHIFT_ADD = priced(datapath(2, ("shl", "x0", 3), ("add", "t0", "x1")))
HEAD = """function @f(%a:i32, %b:i32) -> void
    start: weight=2
      %x:i32 = split unsigned %a
      %y:i32 = split unsigned %b
"""


def applied(body, instruction, inputs, outputs):
    """Inputs are positions in the block, and outputs the operations of words."""
    function = function_of(HEAD + body)
    words = [function.nodes[at] for at in inputs], [named(function, op) for op in outputs]
    return apply(module_of(function), {function: [Replacement(instruction, 0, *words)]})


def test_the_words_that_an_instruction_replaces_are_dropped():
    body = """%shifted:i32 = word shl %x, 3
        %sum:i32 = word add %shifted, %y
        store %sum, @out
        return"""
    expected = """%sum:i32 = custom ise %x, %y
        store %sum, @out
        return"""
    assert_is(applied(body, SHIFT_ADD, [0, 1], ["add"]), HEAD + expected)


def test_a_word_that_other_code_reads_is_kept():
    body = """%shifted:i32 = word shl %x, 3
        %sum:i32 = word add %shifted, %y
        call @g, %sum, %shifted
        return"""
    expected = body.replace("word add %shifted,", "custom ise %x,")
    assert_is(applied(body, SHIFT_ADD, [0, 1], ["add"]), HEAD + expected)


def test_the_user_of_an_early_result_waits_for_a_late_operand():
    both = priced(datapath(2, ("shl", "x0", 3), ("add", "t0", "x1"), outputs=[0, 1]))
    body = """%shifted:i32 = word shl %x, 3
        store %shifted, @first
        %late:i32 = word mul %y, %y
        %sum:i32 = word add %shifted, %late
        store %sum, @second
        return"""
    expected = """%late:i32 = word mul %y, %y
        %both:2xi32 = custom ise %x, %late
        %sum:i32 = output %both index=1
        %shifted:i32 = output %both
        store %shifted, @first
        store %sum, @second
        return"""
    assert_is(applied(body, both, [0, 4], ["shl", "add"]), HEAD + expected)


def test_a_lookup_that_moves_ahead_of_a_call_is_guarded():
    body = """%low:i32 = word mul %x, %y
        call @check, %low
        %entry:i32 = lookup lookup %y table=[1,2]
        %high:i32 = word mulhu %x, %entry
        store %high, @out
        return"""
    function = applied(body, priced(WIDE_MULTIPLY), [0, 4], ["mul", "mulhu"]).functions["f"]
    assert (named(function, "lookup").position, named(function, "lookup").is_guarded) == (2, True)


def test_a_function_without_replacements_is_shared():
    function = function_of(f"{HEAD} return")
    module = module_of(function)
    assert apply(module, {function: []}) is module
