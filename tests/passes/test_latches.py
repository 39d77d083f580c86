"""A loop's back edge needs no block of its own."""

from printed_ir import assert_is, function_of

from autoise.passes.latches import without_empty_latches


def loop(carried_from, back_to, latch=""):
    return f"""function @f() -> void
        start:
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, {carried_from}
          %next:i32 = add %i, 1
          %more:i1 = ult %next, 9
          branch if %more -> {back_to}, end
        {latch}end:
          return"""


def test_an_empty_latch_is_bypassed():
    function = function_of(loop("latch", "latch", "latch:\nbranch jump -> loop\n"))
    assert_is(without_empty_latches(function), loop("loop", "loop"))


def test_a_latch_with_work_stays():
    function = function_of(loop("latch", "latch", "latch:\ncall @g\nbranch jump -> loop\n"))
    assert without_empty_latches(function) is function


def test_an_empty_arm_of_a_branch_stays():
    function = function_of(
        """function @f(%c:i1) -> i32
        start:
          branch if %c -> arm, end
        arm:
          branch jump -> end
        end:
          %r:i32 = phi 1, 2 -> start, arm
          return %r"""
    )
    assert without_empty_latches(function) is function
