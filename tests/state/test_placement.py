"""A stateful instruction takes the place of words, with the moves that it needs."""

from printed_ir import assert_is, function_of
from sample_datapaths import datapath, priced

from autoise.model.dataflow import Selection
from autoise.model.instruction import StateRegister
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.passes.words import lower
from autoise.search.graph import Graph
from autoise.state.discovery import place_given
from autoise.state.uses import PricedGraph

STATE = (StateRegister(0),)


def stateful(name, made, **state):
    return priced(made).model_copy(update={"name": name, **state})


ACCUMULATE = stateful(
    "accumulate",
    datapath(2, ("lshr", "x0", 3), ("xor", "t0", "x0"), ("xor", "t1", "x1"), ("shl", "t2", 1)),
    state_reads=STATE,
    state_writes=STATE,
)
PUT = stateful("put", datapath(1, ("const", "x0")), state_writes=STATE)
GET = stateful("get", datapath(1, ("const", "x0")), state_reads=STATE)


def hashing(in_loop=""):
    """With a block on its critical edge, as the search for state gets it."""
    return f"""function @main() -> i32
        start: weight=1
          branch jump -> loop
        loop: weight=100
          %h:i32 = phi 5, %new -> start, latch
          %x:i32 = load @port is_volatile=true
          %high:i32 = lshr %x, 3
          %folded:i32 = xor %high, %x
          %mixed:i32 = xor %folded, %h
          %new:i32 = shl %mixed, 1
          {in_loop}
          %more:i1 = load @more is_volatile=true
          branch if %more -> latch, end
        latch: weight=99
          branch jump -> loop
        end: weight=1
          return %new"""


def placed(text, instructions, core):
    graph = Graph([lower(function_of(text), {})], Prices.in_cycles(core))
    placement = place_given(PricedGraph(graph, Selection()), instructions, Ports(2, 1))
    return placement and placement.graph.functions[0].function


def test_an_accumulator_is_moved_in_before_its_loop_and_out_after_it(core):
    assert_is(
        placed(hashing(), [ACCUMULATE, PUT, GET], core),
        """function @main() -> i32
        start: weight=1
          custom put 5 is_pinned=true
          branch jump -> loop
        loop: weight=100
          %x:i32 = load @port is_volatile=true
          %word:i32 = split unsigned %x
          %more:i1 = load @more is_volatile=true
          custom accumulate %word is_pinned=true
          branch if %more -> latch, end
        latch: weight=99
          branch jump -> loop
        end: weight=1
          %out:i32 = custom get is_pinned=true
          %new:i32 = join %out
          return %new""",
    )


def test_the_state_is_not_trusted_across_a_call(core):
    function = placed(hashing("call @g"), [ACCUMULATE, PUT, GET], core)
    events = [n.op or "call" for n in function.labelled["loop"].nodes if n.effects.state][:-1]
    assert events in (["put", "accumulate", "get", "call"], ["accumulate", "get", "call", "put"])


def test_an_instruction_whose_result_cannot_be_read_is_not_used(core):
    assert placed(hashing(), [ACCUMULATE, PUT], core) is None


def test_a_join_keeps_the_state_although_its_likelier_edge_must_load_it(core):
    text = """function @main(%c:i1, %x:i32, %y:i32) -> i32
        start: weight=100
          branch if %c -> often, seldom
        often: weight=55
          branch jump -> join
        seldom: weight=45
          %high:i32 = lshr %x, 3
          %folded:i32 = xor %high, %x
          %mixed:i32 = xor %folded, %y
          %first:i32 = shl %mixed, 1
          branch jump -> join
        join: weight=100
          %h:i32 = phi %x, %first -> often, seldom
          %high2:i32 = lshr %y, 3
          %folded2:i32 = xor %high2, %y
          %mixed2:i32 = xor %folded2, %h
          %second:i32 = shl %mixed2, 1
          return %second"""
    function = placed(text, [ACCUMULATE, PUT, GET], core)
    events = {b.label: [n.op for n in b.nodes[:-1] if n.effects.state] for b in function.blocks}
    assert events == {
        "start": [],
        "often": ["put"],
        "seldom": ["put", "accumulate"],
        "join": ["accumulate", "get"],
    }
