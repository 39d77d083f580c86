from itertools import product

import pytest
from interpreter import Run
from printed_ir import assert_is, function_of, module_of, verified

from autoise.passes import lanes


def merged(text):
    (function,) = lanes.with_lanes(module_of(function_of(text))).functions.values()
    verified(function)
    return function


SWAP = """function @f(%p:ptr) -> void
start:
  %q:ptr = address %p offset=2
  %a:i16 = load %p alignment=4
  %b:i16 = load %q alignment=2
  store %b, %p alignment=4
  store %a, %q alignment=2
  return"""


def test_accesses_of_a_word_that_is_known_to_be_aligned_become_one():
    assert_is(
        merged(SWAP),
        """function @f(%p:ptr) -> void
start:
  %q:ptr = address %p offset=2
  %from:ptr = address %p
  %word:i32 = load %from alignment=4
  %a:i16 = cast trunc %word
  %high:i32 = lshr %word, 16
  %b:i16 = cast trunc %high
  %b1:i16 = freeze %b
  %b2:i32 = cast zext %b1
  %a1:i16 = freeze %a
  %a2:i32 = cast zext %a1
  %a3:i32 = shl %a2, 16
  %both:i32 = or %b2, %a3 is_disjoint=true
  %to:ptr = address %q offset=-2
  store %both, %to alignment=4
  return""",
    )


@pytest.mark.parametrize("between", ["call %p", "%v:i8 = load %p is_volatile=true"])
def test_nothing_moves_past_a_call_or_a_volatile_access(between):
    text = SWAP.replace("  %b:i16", f"  {between}\n  %b:i16").replace(
        "  store %a", f"  {between}\n  store %a"
    )
    assert_is(merged(text), text)


def test_volatile_accesses_stay_apart():
    text = SWAP.replace("alignment=2", "alignment=2 is_volatile=true")
    assert_is(merged(text), text)


BUTTERFLY = """function @f(%x:ptr, %i:i32, %j:i32) -> void
start:
  %a_re:ptr = address %x, %i strides=[4]
  %a_im:ptr = address %a_re offset=2
  %b_re:ptr = address %x, %j strides=[4]
  %b_im:ptr = address %b_re offset=2
  %re:i16 = load %a_re alignment=2
  %re1:i16 = add %re, 1:i16
  store %re1, %b_re alignment=2
  %im:i16 = load %a_im alignment=2
  %im1:i16 = add %im, 2:i16
  store %im1, %b_im alignment=2
  return"""


def test_a_function_tests_the_alignment_of_its_pointers_once():
    original, other = function_of(BUTTERFLY), merged(BUTTERFLY)
    for x, j in product([100, 102], [1, 2]):
        old, new = Run(original, x, 1, j), Run(other, x, 1, j)
        assert new.memory == old.memory
        assert len(new.reads) == len(new.writes) == (1 if x == 100 else 2)


def test_a_load_does_not_pass_a_store_that_may_write_it():
    text = BUTTERFLY.replace("%x, %j strides=[4]", "%x, %j strides=[2]")
    assert_is(merged(text), text)


def test_part_of_a_word_is_read_whole_but_never_written_whole():
    text = SWAP.replace("i16", "i8").replace("alignment=2", "")
    run = Run(merged(text), 100)
    assert (run.reads, run.writes) == ([(100, 4)], [(100, 1), (102, 1)])
    assert run.memory == Run(function_of(text), 100).memory
