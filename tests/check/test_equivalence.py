"""The proof of a function raises no false alarm, and reaches every kind of instruction."""

from dataclasses import replace

import builds
import pytest
from builds import harness_of
from environment import DEFAULT_TARGET
from ir_generator import generate
from mutations import seeds
from planted_faults import (
    LOOKUP,
    SIGNED_FOR_UNSIGNED,
    graph_of,
    loop,
    matched,
    module_of,
    plant,
    searched,
)

from autoise.check import equivalence
from autoise.designs.compiler import compile_design
from autoise.errors import VerificationError
from autoise.llvm import foreign
from autoise.llvm.library import parse
from autoise.llvm.reader import read
from autoise.llvm.transforms import with_edge_blocks
from autoise.llvm.writer import write as llvm_text
from autoise.model.bindings import BUS, REGISTERS
from autoise.model.dataflow import Selection
from autoise.model.ports import Ports
from autoise.search.select import Limits, search
from autoise.state.discovery import discover
from autoise.state.uses import PricedGraph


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
