"""Small functions in LLVM's text, and a way to plant a fault in the code that rewrites them."""

import inspect
import textwrap

import builds

from autoise.model.ports import Ports
from autoise.passes.words import narrow
from autoise.search.select import Limits, match, search

LOOKUP = """%i = and i32 %a, 3
    %p = getelementptr inbounds i16, ptr @table, i32 %i
    %e = load i16, ptr %p, align 2
    %r = zext i16 %e to i32"""
SIGNED_FOR_UNSIGNED = (
    narrow,
    "compare",
    "SWAPPED[predicate]",
    "SWAPPED[predicate].replace('u', 's')",
)


def module_of(code):
    """`code` makes %r from the parameters."""
    text = f"""@table = constant [4 x i16] [i16 3, i16 -1, i16 400, i16 7], align 2
    @array = global [9 x ptr] zeroinitializer
    define internal i32 @f(i32 %a, i32 %b, i64 %w, i64 %v, i8 %m, i8 %n, i1 %go, ptr %out) {{
        start: {code}
        %tail = xor i32 %r, %b
        %turned = call i32 @llvm.bswap.i32(i32 %tail)
        %result = add i32 %turned, %a
        ret i32 %result
    }}"""
    return builds.from_llvm(text)


def graph_of(code, core):
    return builds.graph_of(module_of(code), core, lambda *_: 100)


def searched(graph, core):
    selection = search(graph.dataflow, 1000, graph.prices, Limits(Ports(3, 1), effort=0.05)).quick()
    assert selection.sites
    return selection


def matched(graph, instructions):
    return match(graph.dataflow, instructions, graph.prices).quick()


def plant(monkeypatch, owner, name, right, wrong):
    function = inspect.getattr_static(owner, name)
    function = function.fget if isinstance(function, property) else function
    source, made = textwrap.dedent(inspect.getsource(function)), {}
    assert right in source
    exec(source.replace(right, wrong, 1), function.__globals__, made)
    monkeypatch.setattr(owner, name, made[name])


def compared(test):
    return f"%c = icmp {test}\n%r = zext i1 %c to i32"


def high_word(expression):
    return f"%x = {expression}\n%h = lshr i64 %x, 32\n%r = trunc i64 %h to i32"


def widened(expression):
    return f"%x = {expression}\n%r = zext i8 %x to i32"


def loop(type_, step):
    return f"""br label %loop
        loop: %p = phi {type_} [ 1, %start ], [ %next, %loop ]
        {step}
        br i1 %go, label %loop, label %end
        end:"""
