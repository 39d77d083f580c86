"""Rewritten IR is as well defined as the original. LLVM's optimiser shows it if it is not."""

import re

import pytest
from builds import applied, built, from_llvm, graph_of, harness_of, lowered
from environment import ROOT

from autoise import _native, ir
from autoise.llvm import clang, recipes
from autoise.llvm.writer import write as llvm_text
from autoise.model.dataflow import Selection, Site
from autoise.model.instruction import Instruction
from autoise.passes.apply import apply


def through_words(module, core):
    return applied(module, graph_of(module, core), Selection(), core)


CHOICE = "%r = select i1 %c, i32 %x, i32 0"
# With %c false and %five 5, each gives 0 in %r. %p is poison, and so is %big as an integer.
ROUTES = {
    "a parameter": f"%x = add i32 %p, 1\n{CHOICE}",
    "kept IR": f"%x = fptosi float %big to i32\n{CHOICE}",
    "a call": f"%x = call i32 @llvm.expect.i32(i32 %p, i32 0)\n{CHOICE}",
    "memory": f"%m = alloca i32\nstore i32 %p, ptr %m\n%x = load i32, ptr %m\n{CHOICE}",
    "a pointer": f"%q = inttoptr i32 %p to ptr\n%x = ptrtoint ptr %q to i32\n{CHOICE}",
    "a narrow value": f"%n = fptoui float %big to i8\n%x = zext i8 %n to i32\n{CHOICE}",
    "a signed narrow value": f"%n = fptosi float %big to i16\n%x = sext i16 %n to i32\n{CHOICE}",
    "a wide value": """%x = fptosi float %big to i64
        %w = select i1 %c, i64 %x, i64 0
        %h = lshr i64 %w, 20
        %r = trunc i64 %h to i32""",
    "a phi": f"""%y = add i32 %p, 1
        br i1 %c, label %other, label %join
        other: br label %join
        join: %x = phi i32 [ %y, %other ], [ %p, %start ]
        {CHOICE}""",
    "the last round of a loop": """br label %loop
        loop: %x = phi i32 [ 0, %start ], [ %v, %loop ]
        %again = phi i1 [ true, %start ], [ false, %loop ]
        %v = add i32 %p, 1
        br i1 %again, label %loop, label %end
        end: %r = select i1 %c, i32 %x, i32 0""",
    "a conditional sum": """%x = add i32 %five, %p
        %s = select i1 %c, i32 %x, i32 %five
        %r = sub i32 %s, 5""",
    "a logical and": """%t = icmp ult i32 %p, 9
        %s = select i1 %c, i1 %t, i1 false
        %r = zext i1 %s to i32""",
    "a logical or": """%t = icmp ult i32 %p, 9
        %d = xor i1 %c, true
        %s = select i1 %d, i1 true, i1 %t
        %r = select i1 %s, i32 0, i32 %five""",
    "a condition that may have it too": """%s = select i1 %c, i32 %p, i32 %five
        %t = icmp ugt i32 %s, 9
        %r = select i1 %t, i32 %p, i32 0""",
    "a freeze": """%x = add i32 %p, 1
        %y = freeze i32 %x
        %z = lshr i32 %five, 3
        %r = mul i32 %y, %z""",
    "a freeze of a narrow value": """%n = fptoui float %big to i8
        %x = add i8 %n, 1
        %y = freeze i8 %x
        %w = zext i8 %y to i32
        %s = add i32 %five, 3
        %r = lshr i32 %w, %s""",
    "a shift that is too wide": f"%s = mul i32 %five, 9\n%x = shl i32 1, %s\n{CHOICE}",
    "a false promise": f"%y = or disjoint i32 %five, 1\n%x = sub nuw i32 %y, 9\n{CHOICE}",
}


@pytest.mark.parametrize("route", ROUTES)
def test_poison_that_the_original_stops_goes_no_further(route, core):
    text = f"""declare i32 @llvm.expect.i32(i32, i32)
    define i32 @f(i1 noundef %c, i32 %p, float %big, i32 noundef %five) {{
        start: {ROUTES[route]}
        %result = add i32 %r, 77
        ret i32 %result
    }}"""
    for module in (from_llvm(text), through_words(from_llvm(text), core)):
        # The poison comes first, or LLVM may fold the condition before it meets any.
        for constants in (
            {1: ir.Undefined(ir.I32), 2: ir.Verbatim(ir.FLOAT, "0x4630000000000000")},
            {0: ir.Integer(ir.I1, 0), 3: 5},
        ):
            editor = ir.Editor(function := module.functions["f"])
            for index, constant in constants.items():
                editor.replace(function.parameters[index], constant)
            module = clang.optimise(module.changed([editor.finished()]), recipes.FLAT, core, route)
        assert "ret i32 77" in llvm_text(module)


def test_nothing_is_frozen_if_the_condition_has_the_same_poison(core):
    text = """define i32 @f(ptr %p) {
        %byte = load i8, ptr %p
        %x = zext i8 %byte to i32
        %c = icmp ugt i32 %x, 9
        %r = select i1 %c, i32 %x, i32 0
        ret i32 %r
    }"""
    assert not re.search("freeze|select", llvm_text(through_words(from_llvm(text), core)))


@pytest.mark.parametrize("recipe", recipes.USUAL, ids=lambda recipe: recipe.name)
def test_a_conversion_that_is_only_used_in_range_survives_the_second_pass(recipe, core):
    harness = harness_of(ROOT / "tests/faults/poison_select.c", core, function="kernel")
    legal = lowered(harness, built(harness, recipe)).build.execution.module
    again = harness.build(recipe, harness.optimise(recipes.FLAT, legal))
    assert again.execution.outcome.stdout == b"0690a570\n"


def test_a_lookup_that_overtakes_the_check_of_its_index_stays_in_its_table(core, write):
    """The call needs one result of the instruction, and the other result needs the lookup."""
    text = """@table = constant [4 x i32] [i32 3, i32 1, i32 4, i32 1]
    declare void @exit(i32)
    define void @check(i32 %next) noinline {
        %bad = icmp ugt i32 %next, 4
        br i1 %bad, label %leave, label %stay
        leave: call void @exit(i32 42)
        unreachable
        stay: ret void
    }
    define i32 @f(i32 %index) noinline {
        %next = add i32 %index, 1
        call void @check(i32 %next)
        %at = lshr i32 %index, 1
        %p = getelementptr i32, ptr @table, i32 %at
        %entry = load i32, ptr %p, align 4
        %r = xor i32 %entry, %index
        ret i32 %r
    }
    define i32 @main(i32 %count) {
        %index = mul i32 %count, 300000000
        %r = call i32 @f(i32 %index)
        ret i32 %r
    }"""
    harness = harness_of(write("a.c", "int main(void) { return 0; }"), core)
    module = from_llvm(text)
    graph = graph_of(module, core, lambda function, _: function.name == "f")
    nodes = {node.op: index for index, node in enumerate(graph.dataflow.nodes)}
    index = graph.dataflow.nodes[nodes["add"]].args[0]
    site = Site(0, (index, nodes["lookup"]), (nodes["add"], nodes["xor"]))
    datapath = graph.dataflow.datapath_of(site)
    latency, area = _native.price(datapath, core.cycle_delay)
    both = (Instruction(name="both", latency=latency, area=area, datapath=datapath),)
    module = apply(module, graph.replacements(Selection(both, (site,))))
    build = harness.build(recipes.REFERENCE, module, both)
    assert build.job.text.index("load i32") < build.job.text.index("call void @check")
    assert build.execution.outcome.exit_code == 42
