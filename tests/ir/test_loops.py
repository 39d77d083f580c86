"""Natural loops, and which of their values count and which carry data."""

import pytest
from printed_ir import function_of, named

from autoise.ir.loops import LoopNest

NESTED = """
    function @f(%p:ptr, %n:i32) -> void
    start:
      branch jump -> outer
    outer:
      %i:i32 = phi %n, %down -> start, latch
      branch jump -> inner
    inner:
      %at:ptr = phi %p, %on -> outer, join
      %hash:i32 = phi 0, %mixed -> outer, join
      %word:i32 = load %at
      %mixed:i32 = add %hash, %word
      %odd:i1 = slt %mixed, 0
      branch if %odd -> arm, join
    arm:
      branch jump -> join
    join:
      %on:ptr = address %at offset=4
      %more:i1 = ne %on, @end
      branch if %more -> inner, latch
    latch:
      %total:i32 = load @total
      store %total, @total
      %down:i32 = sub %i, 1
      %again:i1 = ugt %down, 0
      branch if %again -> outer, end
    end:
      return
    unreachable:
      branch jump -> join"""


@pytest.fixture
def nest():
    return LoopNest(function_of(NESTED))


def labels(blocks):
    return {block.label for block in blocks}


def test_loops_nest(nest):
    outer, inner = nest.loops
    assert (outer.parent, outer.children, inner.parent) == (None, [inner], outer)
    assert labels(inner.blocks) == {"inner", "arm", "join"}
    assert (
        labels(nest.blocks_of(outer)) == labels(outer.blocks - inner.blocks) == {"outer", "latch"}
    )
    assert labels(nest.blocks_of(None)) == {"start", "end"}
    assert labels(inner.latches) == labels(t.block for t in nest.exit_tests(inner)) == {"join"}


def test_an_arm_has_a_guard_and_a_loops_exit_has_none(nest):
    blocks = nest.function.labelled
    assert nest.guard(blocks["arm"]) is blocks["inner"].terminator
    assert nest.guard(blocks["latch"]) is nest.guard(blocks["join"]) is None


def test_a_counter_has_a_fixed_step_and_a_recurrence_has_not(nest):
    outer, inner = nest.loops
    pointer, hash_ = inner.phis
    assert (nest.counters(outer), nest.counters(inner)) == (outer.phis, [pointer])
    assert nest.recurrences(inner) == {hash_}
    assert nest.recurrences(outer) == {nest.function.labelled["latch"].nodes[0]}


def test_bookkeeping_is_what_no_data_reaches(nest):
    nodes = {op: named(nest.function, op) for op in ("add", "slt", "ne", "sub", "ugt")}
    assert [op for op, node in nodes.items() if node in nest.data] == ["add", "slt"]
    assert [op for op, node in nodes.items() if node in nest.bookkeeping] == ["ne", "sub", "ugt"]


def test_a_cycle_with_two_ways_in_is_no_natural_loop():
    function = function_of("""
        function @f(%c:i1) -> void
        start:
          branch if %c -> left, right
        left:
          branch jump -> right
        right:
          branch jump -> left""")
    assert not LoopNest(function).loops
    assert labels(function.looping_blocks) == {"left", "right"}
