"""The hints that keep loops rolled."""

from printed_ir import assert_is, verified

from autoise import ir
from autoise.ir.text import read_module
from autoise.passes import unrolling
from autoise.passes.lost_work.regions import RegionId

THE_LOOP = [RegionId("f", "loop", 0)]


def looping(name="f", first="", latch="branch if %more -> loop, end"):
    return f"""function @{name}(%n:i32) -> void
        start:
          {first}
          branch jump -> loop
        loop:
          %i:i32 = phi 0, %next -> start, loop
          %next:i32 = add %i, 1
          %more:i1 = ult %next, %n
          {latch}
        end:
          return
        """


def test_the_latch_carries_the_hint():
    module = unrolling.unrolled_only_in_part(read_module(looping()), THE_LOOP)
    assert_is(module, looping(latch='branch if %more -> loop, end loop="loop" unrolling="in part"'))


def test_a_repeat_has_a_hidden_count_and_is_never_unrolled():
    module = unrolling.as_if_run_once(read_module(looping()), THE_LOOP)
    latch = """%hidden:i1 = assembly %more is_tied=true is_volatile=true
        branch if %hidden -> loop, end loop="loop" unrolling="never" has_even_odds=true"""
    assert_is(module, looping(latch=latch))
    text = verified(module)
    assert '"llvm.loop.unroll.disable"' in text
    assert '"branch_weights", i32 1, i32 1' in text


def test_only_loops_that_the_measured_function_cannot_reach_are_kept_rolled():
    calls = {
        "main": f"call @{ir.MEASURED}, 1",
        ir.MEASURED: "call @callee, 1",
        "callee": "",
        "pointed_at": "",
        "printer": "",
    }
    module = read_module("".join(map(looping, calls, calls.values())))
    module = unrolling.with_unmeasured_loops_rolled(module, address_taken=["pointed_at"])
    rolled = [f.name for f in module.functions.values() if f.labelled["loop"].terminator.unrolling]
    assert rolled == ["main", "printer"]
