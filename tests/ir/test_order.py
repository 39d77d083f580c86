"""What the nodes of a block must follow, and the schedule that obeys it."""

import pytest
from printed_ir import function_of

from autoise import ir

READ, WRITE, CALL = "%_:i32 = load @x", "store 1, @x", "call @g"
STATEFUL = "custom acc0 is_pinned=true"


def nodes_of(*lines):
    return function_of("\n".join(["function @f() -> void", "start:", *lines])).nodes


@pytest.mark.parametrize(
    ("lines", "follows"),
    [
        ([READ, READ], {0: [], 1: []}),
        ([WRITE, READ, READ, WRITE, READ], {0: [], 1: [0], 2: [0], 3: [0, 1, 2], 4: [3]}),
        ([READ, f"{READ} is_volatile=true", READ], {0: [], 1: [0], 2: [1]}),
        ([STATEFUL, WRITE, STATEFUL], {0: [], 1: [], 2: [0]}),
        ([STATEFUL, WRITE, CALL, STATEFUL, READ], {0: [], 1: [], 2: [1, 0], 3: [2], 4: [2]}),
        ([CALL, "%_:i32 = udiv 1, 2", "%_:i32 = mul 1, 2", "custom ise0"], {0: [], 1: [0]}),
    ],
    ids=["reads", "writes", "volatile", "state is not memory", "a call is both", "a division"],
)
def test_what_each_node_follows(lines, follows):
    order = ir.effect_order(nodes_of(*lines))
    assert {n.position: [e.position for e in earlier] for n, earlier in order.items()} == follows


def test_a_schedule_delays_only_what_must_wait():
    nodes = nodes_of("store %late, @x", READ, "%free:i32 = add 1, 2", "%late:i32 = add 3, 4")
    assert [n.position for n in ir.scheduled(nodes, ir.effect_order(nodes))] == [2, 3, 0, 1]


def test_a_phi_does_not_wait_for_its_arguments():
    nodes = nodes_of("%i:i32 = phi %next -> start", "%next:i32 = add %i, 1")
    assert ir.scheduled(nodes, {}) == nodes


def test_a_cycle_is_refused():
    nodes = nodes_of("store %x, @x", "%x:i32 = load @x")
    with pytest.raises(AssertionError, match="cycle"):
        ir.scheduled(nodes, ir.effect_order(nodes))
