from builds import from_llvm

from autoise.passes.edges import with_blocks_on_edges
from autoise.passes.static_weights import with_estimated_weights

NEST = """
define void @f(i32 %n, ptr %p) {
entry:
  br label %outer
outer:
  %i = phi i32 [0, %entry], [%i2, %latch]
  br label %inner
inner:
  %j = phi i32 [0, %outer], [%j2, %next]
  %x = load i32, ptr %p
  %rare = icmp eq i32 %x, %n
  br i1 %rare, label %seldom, label %next
seldom:
  store i32 %j, ptr %p
  br label %next
next:
  %j2 = add i32 %j, 1
  %more = icmp ne i32 %j2, 10
  br i1 %more, label %inner, label %latch
latch:
  %i2 = add i32 %i, 1
  %again = icmp ult i32 %i2, %n
  br i1 %again, label %outer, label %exit
exit:
  ret void
}
"""


def weights_of(function):
    return {block.label: block.weight for block in with_estimated_weights(function).blocks}


def test_a_counted_loop_weighs_its_trips_and_an_equality_is_rare():
    weights = weights_of(from_llvm(NEST).functions["f"])
    assert weights["entry"] == weights["exit"] < weights["outer"] == weights["latch"]
    assert weights["inner"] == weights["next"] == 10 * weights["outer"]
    assert 0 < weights["seldom"] < weights["inner"] / 10


def test_no_edge_is_left_from_a_branch_to_a_join():
    before = from_llvm(NEST).functions["f"]
    flow = (after := with_blocks_on_edges(before)).control_flow
    assert len(after.blocks) == len(before.blocks) + 3
    assert all(flow.out_degree(a) == 1 or flow.in_degree(b) == 1 for a, b in flow.edges)
    assert weights_of(before).items() <= weights_of(after).items()
