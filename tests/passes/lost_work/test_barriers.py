"""What each kind of barrier hides from the optimiser, and what it uses."""

from printed_ir import assert_is, verified

from autoise.ir.text import read_module
from autoise.passes.lost_work.barriers import Barrier, with_barriers
from autoise.passes.lost_work.regions import RegionId

HIDDEN = "is_tied=true is_volatile=true"
CLOBBER = "assembly is_volatile=true touches_memory=true"
CALL = """
    variable @input size=4
    function @f() -> void
    start:
      %r:i32 = call @work, 7, @input
      return
    function @work(%a:i32, %p:ptr) -> i32
    start:
      return %a"""
LOOP = """
    function @f(%key:i32, %p:ptr) -> void
    start:
      branch jump -> loop
    loop:
      %i:i32 = phi 0, %next -> start, loop
      %h:i32 = phi 1, %mixed -> start, loop
      %word:i32 = load %p
      %keyed:i32 = xor %word, %key
      %mixed:i32 = mul %h, %keyed
      %next:i32 = add %i, 1
      %more:i1 = ult %next, 9
      branch if %more -> loop, end
    end:
      return"""


def check(text, kind, hides, expected):
    module = with_barriers(read_module(text), [Barrier(RegionId("f", kind), hides)])
    verified(module)
    assert_is(module.functions["f"], expected)


def test_a_calls_numbers_are_hidden_and_its_result_is_used():
    expected = f"""function @f() -> void
        start:
          %seven:i32 = assembly 7 {HIDDEN}
          %r:i32 = call @work, %seven, @input
          assembly %r is_volatile=true
          {CLOBBER}
          return"""
    check(CALL, "call", "numbers", expected)


def test_a_calls_memory_is_hidden_behind_its_pointer():
    expected = f"""function @f() -> void
        start:
          %input:ptr = assembly @input {HIDDEN} touches_memory=true
          %r:i32 = call @work, 7, %input
          assembly %r is_volatile=true
          {CLOBBER}
          return"""
    check(CALL, "call", "memory", expected)


def test_a_loops_inputs_and_seed_are_hidden_and_its_counter_is_not():
    expected = f"""function @f(%key:i32, %p:ptr) -> void
        start:
          %seed:i32 = assembly 1 {HIDDEN}
          %hidden:i32 = assembly %key {HIDDEN}
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          %h:i32 = phi %seed, %mixed -> start, loop
          %word:i32 = load %p
          %keyed:i32 = xor %word, %hidden
          %mixed:i32 = mul %h, %keyed
          %next:i32 = add %i, 1
          %more:i1 = ult %next, 9
          branch if %more -> loop, end
        end:
          assembly %h is_volatile=true
          assembly %mixed is_volatile=true
          {CLOBBER}
          return"""
    check(LOOP, "loop", "numbers", expected)


def test_each_iteration_gets_its_inputs_anew_unless_they_are_constants():
    expected = f"""function @f(%key:i32, %p:ptr) -> void
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          %h:i32 = phi 1, %mixed -> start, loop
          {CLOBBER}
          assembly %p is_volatile=true touches_memory=true
          %is_constant:i1 = intrinsic is.constant %key
          %hidden:i32 = assembly %key {HIDDEN}
          %fresh:i32 = select %is_constant, %key, %hidden
          %word:i32 = load %p
          %keyed:i32 = xor %word, %fresh
          %mixed:i32 = mul %h, %keyed
          %next:i32 = add %i, 1
          %more:i1 = ult %next, 9
          assembly %mixed is_volatile=true
          branch if %more -> loop, end
        end:
          return"""
    check(LOOP, "loop", "iterations", expected)
