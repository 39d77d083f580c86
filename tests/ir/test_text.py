"""The printed form, on small modules. `test_text_of_programs.py` has whole programs."""

import pytest
from printed_ir import function_of, module_of

from autoise import ir
from autoise.ir import build
from autoise.ir.text import print_module, read_module

PRINTED = """module
variable @table size=2 is_constant=true !0

function @sum(%0:ptr, %1:i8:signed:defined) -> i32 is_local=true
start: weight=1
  branch jump -> loop
loop: weight=8
  %2:i32 = phi 0, %4 -> start, loop
  %3:i32 = load @table+1 alignment=4 is_volatile=true
  %4:i32 = add %2, %3 !1  ; sum.c:7
  %5:i1 = ult %1, 200:i8
  branch if %5 -> loop, end
end:
  return 0x10000

!0 {"contents":[7,null]}
!1 {"location":[["src/sum.c",7,3,0],"12"]}
"""


def test_a_printed_module_reads_as_its_nodes():
    module = read_module(PRINTED)
    function = module.functions["sum"]
    _, phi, load, add, test, branch, _ = function.nodes
    assert module.variables["table"].contents == (7, None)
    assert function.parameters[1] == ir.Parameter(ir.I8, 1, "signed", is_defined=True)
    assert (phi.args, phi.labels, phi.block.weight) == ([0, add], ("start", "loop"), 8)
    assert (load.pointer, load.is_volatile) == (ir.GlobalAddress("table", 1), True)
    assert add.source_line == ir.SourceLine("sum.c", 7)
    assert (test.args[1], branch.condition) == (ir.Integer(ir.I8, 200), test)
    assert print_module(module) == PRINTED


def test_values_are_numbered_whatever_they_were_called():
    function = function_of("function @f(%x:i32) -> i32\nstart:\n %y:i32 = shl %x, 1\n return %y")
    assert "  %1:i32 = shl %0, 1\n  return %1\n" in print_module(module_of(function))


ODD = ["a b", 'a"b', "a\\", "a;b", "a,b", "(a)", "[a", "a=1", "!1", "->", "a:b", "é\udcff", "a\nb"]


@pytest.mark.parametrize("name", ODD, ids=ascii)
def test_any_name_or_string_reads_back(name):
    args = [
        ir.GlobalAddress(name, -4),
        ir.Verbatim(ir.Type("other", 0, name), name),
        ir.Undefined(ir.Type("other", 0, name), is_poison=False),
    ]
    location = ir.Location(ir.Origin(name, 1, 2, 3), "4")
    node = ir.Assembly(ir.Type("other", 0, name), args, code=name, location=location)
    function = ir.Function(name, [], [ir.Block(name, [node, build.jump(name)])])
    module = read_module(print_module(ir.Module({name: function}, {name: ir.Variable(name)})))
    again, jump = module.functions[name].nodes
    assert (again.type, again.args, again.code, again.location) == (node.type, args, name, location)
    assert (jump.labels, again.block.label, [*module.variables]) == ((name,), name, [name])


@pytest.mark.parametrize("name", ["ise0", "load", "_x", "call"])
def test_an_instruction_may_have_the_name_of_a_kind(name):
    custom, results = build.custom(name, [1, 2], widths=[32, 32], immediate=3)
    function = ir.Function("f", [], [ir.Block("start", [custom, *results, build.ret()])])
    again, _, second, _ = function_of(print_module(module_of(function))).nodes
    assert (type(again), again.op, again.immediate) == (ir.Custom, name, 3)
    assert (again.type, second.args, second.index) == (ir.words(2), [again], 1)
