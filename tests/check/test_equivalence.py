"""Faults are planted in lowering, and the test of each instruction has to find them alone."""

import inspect
import textwrap
from dataclasses import replace

import builds
import pytest
from builds import harness_of
from environment import DEFAULT_TARGET
from ir_generator import generate
from mutations import seeds

from autoise.check import equivalence
from autoise.designs.compiler import compile_design
from autoise.errors import VerificationError
from autoise.llvm import foreign
from autoise.llvm.library import parse
from autoise.llvm.reader import read
from autoise.llvm.transforms import with_edge_blocks
from autoise.llvm.writer import write as llvm_text
from autoise.model.bindings import BUS, REGISTERS
from autoise.model.dataflow import Selection, Site
from autoise.model.instruction import Instruction
from autoise.model.ports import Ports
from autoise.passes.words import bits, facts, lowering, narrow, tables, wide
from autoise.passes.words.builder import Builder
from autoise.passes.words.lowering import _Lowering
from autoise.search.select import Limits, match, search
from autoise.state.discovery import discover
from autoise.state.uses import PricedGraph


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


HASHED = "%k = mul i32 %a, 40503\n%l = xor i32 %k, 77\n%hash = mul i32 %l, 1000003\n"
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
FAULTS = {
    "ugt as slt": (compared("ugt i32 %a, %b"), *SIGNED_FOR_UNSIGNED),
    "ugt as uge, deep in a hash": (
        HASHED + compared("ugt i32 %hash, 123456"),
        *(narrow, "compare", "SWAPPED[predicate], second, first", "'uge', first, second"),
    ),
    "narrow operands compared without their signs": (
        compared("slt i8 %m, %n"),
        *(_Lowering, "_compute", "if op in _SIGNED else", "if False else"),
    ),
    "a narrow sum left unmasked": (
        widened("add i8 %m, %n"),
        *(narrow, "lower", "make.truncate(result, width)", "result"),
    ),
    "a narrow count of zeros": (
        widened("call i8 @llvm.ctlz.i8(i8 %m, i1 true)"),
        *(narrow, "_unmasked", 'make("clz", value), spare', 'make("clz", value), 0'),
    ),
    "a reciprocal rounded down": (
        "%r = udiv i32 %a, 10",
        *(
            narrow,
            "_reciprocal",
            "-(-(1 << width + shift) // divisor)",
            "(1 << width + shift) // divisor",
        ),
    ),
    "a lost carry": (
        high_word("add nuw nsw i64 %w, %v"),
        *(wide, "_add", "> make.all_ones", "> 2 * make.all_ones"),
    ),
    "a borrow between equal words": (
        high_word("sub i64 %w, %v"),
        *(wide, "_subtract", '"ult", a.low, b.low', '"uge", b.low, a.low'),
    ),
    "a signed high product": (
        high_word("mul i64 %w, %v"),
        *(wide, "_multiply", '"mulhu"', '"mulhs"'),
    ),
    "low words compared with signs": (
        compared("slt i64 %w, %v"),
        *(wide, "compare", 'f"u{predicate[1:]}"', "predicate"),
    ),
    "a long shift": (
        high_word("shl i64 %w, %v"),
        *(wide, "_shift_by_variable", "amount, make.width", "amount, 64"),
    ),
    "the wrong half of a split": (
        high_word("xor i64 %w, %v"),
        *(_Lowering, "_read", 'value, "high"', 'value, "unsigned"'),
    ),
    "a mask from the wrong bit": (
        "%t = and i32 %a, 16\n%c = icmp ne i32 %t, 0\n%r = select i1 %c, i32 %b, i32 0",
        *(Builder, "mask", "self.top - bit", "30 - bit"),
    ),
    "a select the wrong way round": (
        "%s = add i32 %a, %b\n%r = select i1 %go, i32 %a, i32 %s",
        *(
            Builder,
            "_simplify_select",
            "enumerate([(chosen, other), (other, chosen)])",
            "[(0, (other, chosen))]",
        ),
    ),
    "too few possible ones": (
        "%x = zext i8 %m to i32\n%y = zext i8 %n to i32\n%s = add i32 %x, %y\n%r = lshr i32 %s, 8",
        *(bits, "possible_ones", "masks[0] + masks[1]", "masks[0]"),
    ),
    "too few wanted bits": (
        "%s = add i8 %m, %n\n%t = lshr i8 %s, 3\n%u = xor i8 %t, %m\n" + widened("add i8 %u, 1"),
        *(bits, "bits_read", "return wanted << amount & whole\n", "return wanted\n"),
    ),
    "a negative constant": (
        high_word("add i64 %w, -5"),
        *(_Lowering, "_read", "divmod(constant,", "divmod(constant % 2**32,"),
    ),
    "a table in the wrong byte order": (
        LOOKUP,
        *(tables.TableRead, "entries", '"little"', '"big"'),
    ),
    "the wrong stride": (
        "%i = xor i32 %a, 5\n%p = getelementptr ptr, ptr @array, i32 %i\n%r = load i32, ptr %p",
        *(_Lowering, "_sum", "stride // unit", "2 * stride // unit"),
    ),
    "a carry flag's expansion": (
        """%p = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %a, i32 %b)
        %c = extractvalue { i32, i1 } %p, 1
        %r = zext i1 %c to i32""",
        *(lowering, "overflow_results", '"ult"', '"ule"'),
    ),
    "a wide phi taken for a word": (
        loop("i64", "%next = xor i64 %p, %w") + high_word("add i64 %p, %v"),
        *(_Lowering, "phis_that_fit_a_word", "if all(", "if any("),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_lowering_is_found(fault, core, monkeypatch):
    code, *change = FAULTS[fault]
    graph = graph_of(code, core)
    equivalence.check(graph, searched(graph, core), "f.ll")
    plant(monkeypatch, *change)
    graph = graph_of(code, core)
    with pytest.raises(VerificationError, match="differs from the IR that it replaces"):
        equivalence.check(graph, searched(graph, core), "f.ll")


@pytest.mark.parametrize(
    "code",
    [
        "%s = add nuw nsw i32 %a, %b\n%t = or disjoint i32 %s, %a\n%r = lshr exact i32 %t, %b",
        "%x = shl nuw i8 %m, %n\n%y = ashr i8 %x, %n\n%r = zext nneg i8 %y to i32",
        "%x = ashr i64 %w, %v\n%y = shl i64 %x, 70\n%z = or i64 %x, %y\n"
        "%r = trunc nuw i64 %z to i32",
        "%x = call range(i32 0, 32) i32 @llvm.cttz.i32(i32 %a, i1 true)\n"
        "%r = call noundef i32 @llvm.abs.i32(i32 %x, i1 true)",
        "%c = icmp samesign ult i32 %a, %b\n%s = select i1 %c, i32 poison, i32 %a\n"
        "%t = xor i32 %s, undef\n%r = freeze i32 %t",
        LOOKUP.replace("and i32 %a, 3", "xor i32 %a, 3"),
    ],
)
def test_poison_in_the_original_is_no_fault(code, core):
    graph = graph_of(code, core)
    equivalence.check(graph, searched(graph, core), "f.ll")


@pytest.mark.parametrize("seed", seeds(12))
def test_unusual_ir_raises_no_false_alarm_and_is_written_back(seed, core, write):
    module = read(str(parse(foreign.read(write("a.ll", generate(seed)), DEFAULT_TARGET))))
    graph = builds.graph_of(module, core)
    selection = searched(graph, core)
    equivalence.check(graph, selection, "f.ll")
    parse(llvm_text(builds.applied(module, graph, selection, core))).verify()


def test_every_site_is_tested(core):
    steps = (f"%x{n} = xor i32 %s{n}, %a\n%s{n + 1} = sub i32 %x{n}, %b" for n in range(20))
    graph = graph_of("\n".join(["%s0 = mul i32 %a, %b", *steps, "%r = mul i32 %s20, %a"]), core)
    limits = Limits(Ports(3, 1), max_instructions=1, max_latency=1)
    selection = search(graph.dataflow, 1000, graph.prices, limits).quick()
    *others, last = selection.sites
    assert len(others) > 5
    swapped = replace(last, inputs=(*last.inputs[1:], last.inputs[0]))
    with pytest.raises(VerificationError):
        equivalence.check(graph, replace(selection, sites=(*others, swapped)), "f.ll")


def test_a_false_belief_about_a_loop_is_found(core, monkeypatch):
    """It would let an instruction with a mask stand for code without one."""
    step = "%x = lshr i32 {}, 1\n%y = xor i32 %x, %a\n%{} = mul i32 %y, 3"
    masked = graph_of("%low = and i32 %b, 255\n" + step.format("%low", "r"), core)
    ops = [node.op for node in masked.dataflow.nodes]
    inputs = (masked.dataflow.nodes[ops.index(op)].operands[-1] for op in ("and", "xor"))
    datapath = masked.dataflow.datapath_of(Site(0, tuple(inputs), (ops.index("mul"),)))
    given = [Instruction(name="masked", latency=1, area=1, datapath=datapath)]
    graph = graph_of(loop("i32", step.format("%p", "next")) + "%r = add i32 %next, 0", core)
    assert not matched(graph.in_shape_of(given), given).sites
    plant(monkeypatch, facts, "_widen", "& phi.all_ones", "& 255")
    graph = graph.in_shape_of(given)
    with pytest.raises(VerificationError):
        equivalence.check(graph, matched(graph, given), "f.ll")


def test_a_fault_is_found_in_matched_and_stateful_instructions(core, monkeypatch):
    step = """%c = icmp ugt i32 %p, %a
        %z = zext i1 %c to i32
        %x = xor i32 %p, %b
        %y = mul i32 %x, %a
        %next = add i32 %y, %z"""
    plant(monkeypatch, *SIGNED_FOR_UNSIGNED)
    module = with_edge_blocks(module_of(loop("i32", step) + "%r = add i32 %next, 0"))
    graph = builds.graph_of(module, core, lambda _, block: 1000 if "loop" in block.label else 1)
    given = matched(graph, searched(graph, core).instructions)
    limits = Limits(Ports(2, 1), effort=0.05, state_bits=32)
    placement = next(discover(PricedGraph(graph, Selection()), limits, total_cost=0))
    for own, selection in ((graph, given), (placement.graph, Selection(placement.instructions))):
        with pytest.raises(VerificationError, match="`ugt i1`"):
            equivalence.check(own, selection, "f.ll")


def test_a_fault_is_found_in_a_design_and_an_accelerator(core, write, monkeypatch):
    text = "unsigned f(unsigned a, unsigned b) { return (a > 1000) + b; }\nint main(void) {}"
    program = harness_of(write("f.c", text), core).program
    plant(monkeypatch, *SIGNED_FOR_UNSIGNED)
    for binding in (REGISTERS, BUS):
        with pytest.raises(VerificationError, match=r"f\.c:1: .*`ugt i1`"):
            compile_design(program, core, "f", binding)
