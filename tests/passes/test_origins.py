"""Operations that share a place in the source are told apart, and decisions are marked."""

from printed_ir import LINE_1, LINE_2, function_of, module_of

from autoise.passes.origins import executions_by_origin, with_origins

MACRO = f"""function @f(%a:i32) -> i32
    start: weight=3
      %x:i32 = add %a, 1 {LINE_1}
      %y:i32 = add %x, 1 {LINE_1}
      %z:i32 = add %y, 1 {LINE_2}
      %test:i1 = ult %z, 9 {LINE_1}
      %r:i32 = select %test, %x, %y {LINE_1}
      return %r"""


def origins_of(function):
    return [node.origin for node in function.nodes[:-1]]


def test_each_operation_gets_an_origin_of_its_own_on_its_line():
    origins = origins_of(with_origins(function_of(MACRO)))
    assert len(set(origins)) == 5
    assert [origin.line for origin in origins] == [1, 1, 2, 1, 1]


def test_a_select_and_its_condition_are_decisions():
    origins = origins_of(with_origins(function_of(MACRO)))
    assert [origin.is_decision for origin in origins] == [False, False, False, True, True]


def test_the_copies_of_an_operation_are_counted_together():
    executions = executions_by_origin(module_of(function_of(MACRO)))
    assert {origin.line: count for origin, count in executions.items()} == {1: 12, 2: 3}
