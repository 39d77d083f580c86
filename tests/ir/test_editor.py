"""Where an `Editor` puts new nodes, and what their users then read."""

import pytest
from printed_ir import LINE_1, assert_is, function_of, named

from autoise import ir
from autoise.ir import build
from autoise.ir.build import op

STRAIGHT = f"""
    function @f(%a:i32, %b:i32) -> i32
    start: weight=5
      %sum:i32 = add %a, %b {LINE_1}
      %square:i32 = mul %sum, %sum
      %result:i32 = xor %square, %sum
      return %result"""
LOOP = """
    function @f(%n:i32) -> void
    start:
      branch jump -> loop
    loop:
      %i:i32 = phi 0, %next -> start, loop
      %next:i32 = add %i, 1
      %more:i1 = ult %next, %n
      branch if %more -> loop, end
    end:
      return"""


@pytest.fixture
def function():
    return function_of(STRAIGHT)


def test_without_a_change_the_function_is_shared(function):
    assert ir.Editor(function).finished() is function


def test_an_expression_is_added_by_its_root_and_takes_the_old_location(function):
    editor, (a, b) = ir.Editor(function), function.parameters
    editor.replace(named(function, "add"), op("sub", op("shl", a, 1), b))
    edited = editor.finished()
    assert_is(
        edited,
        """function @f(%a:i32, %b:i32) -> i32
        start: weight=5
          %twice:i32 = shl %a, 1
          %new:i32 = sub %twice, %b
          %square:i32 = mul %new, %new
          %result:i32 = xor %square, %new
          return %result""",
    )
    assert [str(node.source_line) for node in edited.nodes[:3]] == ["f.c:1", "f.c:1", "None"]
    assert_is(function, STRAIGHT)
    assert set(edited.nodes).isdisjoint(function.nodes)


def test_replacements_are_followed_to_their_end(function):
    editor = ir.Editor(function)
    editor.replace(named(function, "mul"), named(function, "add"))
    editor.replace(named(function, "add"), 7)
    assert [node.args for node in editor.finished().nodes[:-1]] == [[7, 7]]


def test_substitution_changes_one_user(function):
    editor, total = ir.Editor(function), named(function, "add")
    editor.substitute(named(function, "mul"), total, op("freeze", total))
    editor.change(named(function, "xor"), op="or")
    assert_is(
        editor.finished(),
        """function @f(%a:i32, %b:i32) -> i32
        start: weight=5
          %sum:i32 = add %a, %b
          %frozen:i32 = freeze %sum
          %square:i32 = mul %frozen, %frozen
          %result:i32 = or %square, %sum
          return %result""",
    )


def test_placed_nodes_keep_their_order_and_follow_the_phis():
    function = function_of(LOOP)
    editor, loop, step = ir.Editor(function), function.labelled["loop"], named(function, "add")
    stores = [build.store(number, ir.GlobalAddress("port")) for number in range(6)]
    editor.at_end(loop, stores[5])
    editor.after(step, stores[3])
    editor.after(step, stores[4])
    editor.before(step, stores[2])
    editor.at_start(loop, *stores[:2])
    nodes = editor.finished().labelled["loop"].nodes
    shown = [n.args[0] if isinstance(n, ir.Store) else n.op or "phi" for n in nodes]
    assert shown == ["phi", 0, 1, 2, "add", 3, 4, "ult", 5, "if"]
    assert [node.position for node in nodes] == [*range(len(nodes))]


def test_a_phi_reads_the_replacement_of_a_later_node():
    function = function_of(LOOP)
    editor, step = ir.Editor(function), named(function, "add")
    editor.replace(step, op("sub", step.args[0], 1))
    assert_is(editor.finished(), LOOP.replace("add", "sub"))


def test_nothing_goes_before_a_landing_pad():
    function = function_of("function @f() -> void\npad:\n %p:i32 = opaque landingpad\n return")
    editor = ir.Editor(function)
    editor.at_start(function.blocks[0], op("add", 1, 2))
    assert [node.op for node in editor.finished().nodes] == ["landingpad", "add", ""]
