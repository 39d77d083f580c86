"""Finding counted loops, and unrolling them into the blocks around them."""

import pytest
from printed_ir import assert_is, function_of, verified

from autoise import _native, ir
from autoise.ir.text import read_module
from autoise.passes.counted_loops import counted_loops, may_have_counted_loops
from autoise.passes.flattening import flattened, lowered_flat
from autoise.passes.loop_bodies import rolled_loop
from autoise.passes.words.datapaths import datapath_between

TABLES = {"steps": ir.Variable("steps", 3, is_constant=True, read=lambda: b"\x07\x09\x0b")}


def looping(body="%new:i32 = xor %sum, %i", bound="3", back="loop", extra="", result="%new"):
    return f"""function @f(%x:i32, %p:ptr) -> i32
        start: weight=5
          branch jump -> loop
        loop: weight=15
          %i:i32 = phi 0, %next -> start, {back}
          %sum:i32 = phi %x, %new -> start, {back}
          {body}
          %next:i32 = add %i, 1
          %more:i1 = ult %next, {bound}
          branch if %more -> {back}, end
        {extra}
        end: weight=5
          return {result}
        """


def flat(text):
    function, _ = flattened(function_of(text), ["loop"], TABLES)
    return function


THREE_ROUNDS = """function @f(%x:i32, %p:ptr) -> i32
    start: weight=5
      %in:i32 = or %x, 0
      %a:i32 = xor %in, {}
      %b:i32 = xor %a, {}
      %c:i32 = xor %b, {}
      %out:i32 = or %c, 0
      return %out"""


def test_a_loop_and_its_neighbours_become_one_block():
    assert_is(flat(looping()), THREE_ROUNDS.format(0, 1, 2))


def test_an_empty_block_on_the_back_edge_goes_too():
    text = looping(back="edge", extra="edge: weight=10\n branch jump -> loop")
    assert_is(flat(text), THREE_ROUNDS.format(0, 1, 2))


def test_a_table_that_the_counter_reads_is_folded():
    body = """%at:ptr = address @steps, %i strides=[1]
        %entry:i8 = load %at
        %wide:i32 = cast zext %entry
        %new:i32 = xor %sum, %wide"""
    function = flat(looping(body))
    assert [node.args[1] for node in function.nodes if node.op == "xor"] == [7, 9, 11]


def test_a_loop_that_may_be_skipped_keeps_its_block():
    text = """function @f(%x:i32, %go:i1) -> i32
        start:
          branch if %go -> loop, end
        loop:
          %i:i32 = phi 8, %next -> start, loop
          %value:i32 = phi %x, %new -> start, loop
          %new:i32 = mul %value, %x
          %next:i32 = lshr %i, 2
          %done:i1 = eq %next, 0
          branch if %done -> end, loop
        end:
          %power:i32 = phi 0, %value -> start, loop
          %count:i32 = phi 0, %i -> start, loop
          %both:i32 = add %power, %count
          return %both"""
    expected = """function @f(%x:i32, %go:i1) -> i32
        start:
          branch if %go -> loop, end
        loop:
          %in:i32 = or %x, 0
          %square:i32 = mul %in, %in
          %cube:i32 = mul %square, %in
          %out:i32 = or %square, 0
          branch jump -> end
        end:
          %power:i32 = phi 0, %out -> start, loop
          %count:i32 = phi 0, 2 -> start, loop
          %both:i32 = add %power, %count
          return %both"""
    assert_is(function := flat(text), expected)
    verified(function)


@pytest.mark.parametrize(
    "text",
    [
        looping(bound="%x"),
        looping(bound="%new"),
        looping(bound="1"),
        looping(bound="257"),
        looping("%new:i32 = xor %sum, %i\n store %new, %p"),
        looping("%word:i32 = load %p\n %new:i32 = xor %sum, %word"),
        looping("%new:i32 = call @g, %sum"),
        looping(result="%i"),
    ],
)
def test_other_loops_are_not_counted(text):
    assert not list(counted_loops(function_of(text), {}))


def test_the_longest_loop_is_counted():
    (loop,) = counted_loops(function_of(looping(bound="256")), {})
    assert loop.trips == 256


def test_a_division_is_not_held():
    (loop,) = counted_loops(function_of(looping("%new:i32 = udiv %sum, %x")), {})
    assert rolled_loop(loop, {}) is None


def test_a_shift_by_the_counter_becomes_a_shift_register():
    body = "%moved:i32 = shl %x, %i\n %new:i32 = add %sum, %moved"
    (loop,) = counted_loops(function_of(looping(body)), {})
    rolled = rolled_loop(loop, {})
    assert (rolled.carried, rolled.known) == (2, ())
    assert [step.args[1] for step in rolled.body.steps if step.op == "shl"] == [1]


def test_a_narrow_loop_gives_clean_words_for_any_operand():
    """Outside a loop, lowering would drop both masks: the caller gives 8 bits, and wants 8."""
    text = """function @f(%x:i8) -> i8
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          %value:i8 = phi %x, %new -> start, loop
          %half:i8 = lshr %value, 1:i8
          %new:i8 = add %value, %half
          %next:i32 = add %i, 1
          %more:i1 = ult %next, 2
          branch if %more -> loop, end
        end:
          return %new"""
    (loop,) = lowered_flat(function_of(text), ["loop"], {}).loops
    datapath = datapath_between(loop.operands, loop.results)
    (values,) = _native.evaluate(datapath, [[0xABCD00 + 200]], 0)
    assert values[datapath.outputs[0]] == 44 + 22


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (looping(), True),
        (looping(bound="%x"), False),
        (looping("%new:i32 = xor %sum, %i\n store %new, %p"), True),
        (looping("%at:ptr = address %p, %i strides=[4]\n %new:i32 = load %at"), False),
        (
            looping(
                "%at:ptr = address %p, %i strides=[4]\n %new:i32 = xor %sum, %i\n store %new, %at"
            ),
            False,
        ),
    ],
)
def test_only_a_likely_loop_is_worth_another_build(text, expected):
    assert may_have_counted_loops(read_module(text), 0.5) is expected
