from itertools import product

import pytest
from interpreter import Run
from printed_ir import function_of, named

from autoise import ir
from autoise.passes.conditions import conjuncts, largest, mirrored, predicate_when

WORDS = [0, 1, 7, 255, 2**31 - 1, 2**31, 2**32 - 1]


def computing(*lines):
    body = "".join(f"  {line}\n" for line in lines)
    type_ = lines[-1].split()[0].removeprefix("%y:")
    return function_of(f"function @f(%a:i32, %b:i32) -> {type_}\nstart:\n{body}  return %y")


def compares(predicate, a, b):
    return Run(computing(f"%y:i1 = {predicate} %a, %b"), a, b).result


@pytest.mark.parametrize("predicate", sorted(ir.COMPARISONS))
def test_a_predicate_has_an_opposite_and_a_mirror_image(predicate):
    comparison = named(computing(f"%y:i1 = {predicate} %a, %b"), predicate)
    for a, b in product(WORDS, repeat=2):
        outcome = compares(predicate, a, b)
        assert compares(predicate_when(comparison, outcome), a, b)
        assert compares(mirrored(predicate), b, a) == outcome


@pytest.mark.parametrize(("join", "outcome"), [("and", True), ("or", False)])
def test_a_condition_comes_apart_for_one_of_its_outcomes(join, outcome):
    function = computing("%p:i1 = ult %a, %b", "%q:i1 = ne %a, 7", f"%y:i1 = {join} %p, %q")
    whole = named(function, join)
    assert [part.op for part in conjuncts(whole, outcome)] == ["ult", "ne"]
    assert [*conjuncts(whole, not outcome)] == [whole]


@pytest.mark.parametrize(
    ("operation", "limit"),
    [
        ("and %a, %small", 255),
        ("lshr %small, 3", 31),
        ("urem %a, 10", 10),
        ("urem %small, 1000", 255),
        ("add %small, %a", 2**32 - 1),
    ],
)
def test_no_value_is_above_its_limit(operation, limit):
    function = computing("%small:i32 = lshr %b, 24", f"%y:i32 = {operation}")
    assert largest(function.blocks[0].terminator.args[0]) == limit
    assert max(Run(function, a, b).result for a, b in product(WORDS, repeat=2)) <= limit
