from itertools import product

import pytest
from interpreter import Run
from printed_ir import function_of, named

from autoise import ir
from autoise.ir import build
from autoise.ir.loops import LoopNest
from autoise.passes.streams import Extent, Linear, Streams, are_apart

LOOP = """function @f(%p:ptr, %first:i32, %limit:i32) -> void
start:
  branch jump -> loop
loop:
  %i:i32 = phi %first, %next -> start, loop
  %twice:i32 = shl %i, 1
  %back:i32 = sub %limit, %twice
  %row:ptr = address %p, %back strides=[2]
  %at:ptr = address %row offset=6
  %x:i8 = load %at
  %index:i32 = cast zext %x
  %entry:ptr = address %p, %index strides=[4]
  store 0, %entry
  %next:i32 = add %i, {step}
  %more:i1 = {test}
  branch if %more -> loop, done
done:
  return"""


def analysed(step=1, test="slt %next, %limit"):
    function = function_of(LOOP.format(step=step % 2**32, test=test))
    return function, Streams(LoopNest(function).loops[0])


def value(expression, parameters=(), *arguments):
    function = ir.Function("g", parameters, [ir.Block("start", [build.ret(expression)])])
    return Run(ir.completed(function), *arguments).result


def accesses(function):
    return [node for node in function.nodes if isinstance(node, ir.MemoryAccess)]


def test_an_address_is_a_base_an_offset_and_a_stride():
    function, streams = analysed(step=3)
    (load, store), (p, first, limit) = accesses(function), function.parameters
    assert streams.linear(load.pointer) == Linear({p: 1, limit: 2, first: -4}, 6, -12)
    assert streams.linear(store.pointer) is None


@pytest.mark.parametrize(
    ("step", "test"),
    [
        *product([1, 3], ["slt %next, %limit", "ule %next, %limit", "ugt %limit, %i"]),
        *product([-1, -4], ["sgt %next, %limit", "sge %i, %limit"]),
        (1, "ne %next, %limit"),
    ],
)
def test_a_bound_counts_the_iterations_that_go_on(step, test):
    function, streams = analysed(step, test)
    bound = streams.bound(named(function, "if"))
    for distance in range(test.startswith("ne") or -2, 14):
        arguments = 0x1000, 50, 50 + distance * (1 if step > 0 else -1)
        went_on = Run(function, *arguments).visits["loop"] - 1
        is_valid = value(bound.valid(), function.parameters, *arguments)
        assert went_on == is_valid * value(bound.passes(), function.parameters, *arguments)


@pytest.mark.parametrize("test", ["sgt %next, %limit", "eq %next, %limit", "slt %index, %limit"])
def test_a_test_that_the_counter_does_not_run_into_is_no_bound(test):
    function, streams = analysed(test=test)
    assert streams.bound(named(function, "if")) is None


def test_an_extent_covers_a_stream_or_the_range_of_an_index():
    function, streams = analysed()
    arguments = 0x1000, 0, 5
    read, written = (
        [value(part, function.parameters, *arguments) for part in streams.extent(access, 5)]
        for access in accesses(function)
    )
    addresses = [at for at, _ in Run(function, *arguments).reads]
    assert read == [min(addresses), max(addresses) - min(addresses) + 1]
    assert written == [0x1000, 1024]
    assert streams.extent(accesses(function)[0], None) is None


def test_extents_are_apart_unless_they_share_a_byte():
    for start in range(90, 112):
        is_apart = set(range(100, 108)).isdisjoint(range(start, start + 3))
        assert value(are_apart(Extent(100, 8), Extent(start, 3))) == is_apart
