"""The usual way round a loop becomes an inner loop."""

from printed_ir import assert_is, function_of, verified

from autoise.passes.whole_loops.hot_paths import with_hot_paths_apart


def calling(times):
    return function_of(f"""function @f(%n:i32) -> i32
        start: weight=1
          branch jump -> loop
        loop: weight=100
          %i:i32 = phi 0, %next -> start, latch
          %is_rare:i1 = eq %i, 7
          branch if %is_rare -> rare, latch
        rare: weight={times}
          %other:i32 = call @f, %i
          branch jump -> latch
        latch: weight=100
          %step:i32 = phi 1, %other -> loop, rare
          %next:i32 = add %i, %step
          %done:i1 = uge %next, %n
          branch if %done -> end, loop
        end: weight=1
          return %next""")


def test_a_rare_call_is_left_to_the_original_blocks():
    apart = with_hot_paths_apart(calling(times=2))
    verified(apart)
    assert_is(
        apart,
        """function @f(%n:i32) -> i32
        start: weight=1
          branch jump -> loop
        usual.way0:
          %i:i32 = phi %outer, %next -> loop, usual.way1
          %is_rare:i1 = eq %i, 7
          branch if %is_rare -> rare, usual.way1
        usual.way1:
          %one:i32 = phi 1 -> usual.way0
          %next:i32 = add %i, %one
          %done:i1 = uge %next, %n
          branch if %done -> end, usual.way0
        loop: weight=100
          %outer:i32 = phi 0, %later -> start, latch
          branch jump -> usual.way0
        rare: weight=2
          %other:i32 = call @f, %i
          branch jump -> latch
        latch: weight=100
          %step:i32 = phi %other -> rare
          %later:i32 = add %i, %step
          %ends:i1 = uge %later, %n
          branch if %ends -> end, loop
        end: weight=1
          %result:i32 = phi %next, %later -> usual.way1, latch
          return %result""",
    )


def test_a_frequent_call_changes_nothing():
    function = calling(times=30)
    assert with_hot_paths_apart(function) is function
