"""Faults are planted in each stage that rewrites code, and a proof has to find them alone.

The random cases that come before a proof are kept from reporting anything, and nothing is run.
"""

from functools import partial

import builds
import held_loops
import pytest
from planted_faults import (
    LOOKUP,
    SIGNED_FOR_UNSIGNED,
    compared,
    graph_of,
    high_word,
    loop,
    matched,
    module_of,
    plant,
    searched,
    widened,
)
from sample_datapaths import datapath, priced

from autoise.check import equivalence
from autoise.check.loop_steps import is_step_proved
from autoise.errors import VerificationError
from autoise.llvm.transforms import with_edge_blocks
from autoise.model.dataflow import Selection
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.passes import addresses, apply, flattening, normal_forms, reshaping
from autoise.passes.whole_loops import conversion, issuing, predication, unrolled
from autoise.passes.words import bits, facts, lowering, narrow, tables, wide
from autoise.passes.words.builder import Builder
from autoise.passes.words.lowering import _Lowering
from autoise.proof import prover
from autoise.search import graph as graphs
from autoise.search.select import Limits, search
from autoise.state import order, placement
from autoise.state.discovery import discover
from autoise.state.uses import PricedGraph

HASHED = "%k = mul i32 %a, 40503\n%l = xor i32 %k, 77\n%hash = mul i32 %l, 1000003\n"
IN_LOWERING = {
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


def checked(graph, selection, module):
    """Whether all its instructions are proved."""
    proofs = equivalence.check(graph, selection, "f.ll", original=module)
    return all(evidence.is_proved for evidence in proofs.values()) and (proofs or None)


def as_found(code, core):
    graph = graph_of(code, core)
    return checked(graph, searched(graph, core), None)


def as_given(given, code, core):
    """In normal forms."""
    module, instructions = module_of(code), [priced(given)]
    graph = builds.graph_of(module, core, lambda *_: 100).in_shape_of(instructions)
    return checked(graph, matched(graph, instructions), module)


def with_accesses(code, core):
    graph, limits = graph_of(code, core).with_accesses, Limits(Ports(3, 1), kinds=("memory",))
    selection = search(graph.dataflow, 1000, graph.prices, limits).quick()
    assert any(member.accesses for member in selection.instructions)
    return checked(graph, selection, None)


def with_state(code, core):
    module = with_edge_blocks(module_of(code))
    graph = builds.graph_of(module, core, lambda _, block: 1000 if "loop" in block.label else 1)
    limits = Limits(Ports(2, 1), effort=0.05, state_bits=32)
    placed = next(discover(PricedGraph(graph, Selection()), limits, total_cost=0))
    return checked(placed.graph, Selection(placed.instructions), None)


def unrolled_whole(code, core):
    module = module_of(code)
    flat = flattening.lowered_flat(module.functions["f"], {"loop"}, module.variables)
    graph = graphs.Graph([flat], Prices.in_cycles(core), lambda *_: 100)
    return checked(graph, searched(graph, core), module)


def as_a_loop(lanes, body, core):
    module = held_loops.counted(body, phis="%s:i32 = phi 7, %t -> start, loop", result="%t")
    _, site, new = next(
        own for own in held_loops.rewritings(module, "f") if own[1].way.lanes == lanes
    )
    ((_, made),) = issuing.conversions_at(module, [site])
    return is_step_proved(made, site.instruction, new.functions["f"], module.variables, "f.c")


SCRAMBLED = "%k = xor i32 %a, 1540483477\n"
BELOW = [("xor", "x0", 1540483477), ("ult", "t0", 77), ("add", "t1", "x1")]
BY_IMMEDIATE = datapath(2, BELOW[0], ("ult", "t0", "imm"), BELOW[2], immediate_bits=7)
PLUS_B = "%c = icmp ult i32 %k, {}\n%z = zext i1 %c to i32\n%r = add i32 %z, %b"
THREE_TERMS = datapath(3, ("shl", "x0", 3), ("add", "t0", "x1"), ("sub", "t1", "x2"))
MASKED = datapath(2, ("and", "x0", 255), ("lshr", "t0", 1), ("xor", "t1", "x1"), ("mul", "t2", 3))
HALVED = "%x = lshr i32 {}, 1\n%y = xor i32 %x, %a\n%{} = mul i32 %y, 3\n"
SUM = "%x = shl i32 %a, 3\n%y = mul i32 %a, %b\n%d = sub i32 %x, %y\n%r = add i32 %d, %b"
ARRAY = """%p = getelementptr i8, ptr %out, i32 4
    %q = getelementptr i8, ptr %out, i32 10
    %x = load i32, ptr %p, align 4
    %y = xor i32 %x, %a
    store i32 %y, ptr %p, align 4
    %h = load i16, ptr %q, align 2
    %e = sext i16 %h to i32
    %r = mul i32 %e, %b"""
STORED_BETWEEN = """%x = load i32, ptr %out, align 4
    %y = xor i32 %x, %a
    store volatile i32 %b, ptr @array, align 4
    %z = load i32, ptr %out, align 4
    %u = add i32 %z, %y
    %r = mul i32 %u, %b"""
STEP = "%x = xor i32 %p, %b\n%y = mul i32 %x, %a\n%next = add i32 %y, %p"
ACCUMULATED = loop("i32", STEP) + "%r = add i32 %next, 0"
AROUND_A_CALL = ACCUMULATED.replace("%r =", "call void %out()\n%r =")
COUNTED = """br label %loop
    loop: %p = phi i32 [ %a, %start ], [ %r, %loop ]
    %i = phi i32 [ 0, %start ], [ %j, %loop ]
    %x = lshr i32 %p, %i
    %r = add i32 %x, %b
    %j = add i32 %i, 1
    %more = icmp ult i32 %j, 4
    br i1 %more, label %loop, label %end
    end:"""
BYTES = """%p:ptr = address %a, %i strides=[1]
    %x:i8 = load %p
    %y:i32 = cast zext %x
    %t:i32 = add %s, %y"""
HALVES = BYTES.replace("[1]", "[2]").replace("i8 = load %p", "i16 = load %p alignment=2")
SOME_WORDS = """%p:ptr = address %a, %i strides=[4]
    %x:i32 = load %p alignment=4
    %t:i32 = xor %s, %x
    %q:ptr = address %b, %i strides=[4]
    store %t, %q alignment=4"""

ON_ONE_VALUE = {
    "ugt as uge, deep in a hash": (as_found, *IN_LOWERING.pop("ugt as uge, deep in a hash")),
    "a quotient of a large divisor by itself": (
        *(as_found, "%r = udiv i32 %a, -1640531535"),
        *(narrow, "_unsigned_quotient", '"uge", value, divisor', '"ult", divisor, value'),
    ),
    "a borrow from a constant": (
        *(as_found, "%z = zext i32 %a to i64\n" + high_word("sub i64 305419896, %z")),
        *(wide, "_subtract", '"ult", a.low, b.low', '"uge", b.low, a.low'),
    ),
    "a bound that the search misreads": (
        *(as_found, SCRAMBLED + PLUS_B.format(76)),
        *(graphs._FunctionGraph, "_argument", "return Constant(arg)", "return Constant(arg | 1)"),
    ),
    "a normal form that overlooks a bit of a bound": (
        *(partial(as_given, datapath(2, *BELOW)), SCRAMBLED + PLUS_B.format(76)),
        *(normal_forms.Matcher, "_ways", "(earlier ^ code) & mask", "(earlier ^ code) & mask & ~1"),
    ),
    "the next immediate": (
        *(partial(as_given, BY_IMMEDIATE), SCRAMBLED + PLUS_B.format(76)),
        *(
            apply,
            "_applied",
            "execute(instruction, immediate,",
            "execute(instruction, immediate + 1,",
        ),
    ),
}
IN_NORMAL_FORMS = {
    "a term's sign": (
        *(partial(as_given, THREE_TERMS), SUM.replace("sub", "add")),
        *(normal_forms.Matcher, "_ways_of_terms", "if given == sign:", "if True:"),
    ),
    "terms that are left over are lost": (
        *(
            partial(as_given, datapath(1, ("shl", "x0", 3), ("add", "t0", "x0"))),
            SUM.replace("%d, %b", "%d, %a"),
        ),
        *(reshaping._Reshaper, "_try", "(*left.terms, (1, result))", "((1, result),)"),
    ),
    "a mask that matters is passed over": (
        *(partial(as_given, MASKED), HALVED.format("%b", "r")),
        *(normal_forms.Matcher, "_goals_of_step", "not mask & self._ones(word) & ~kept", "True"),
    ),
    "a false belief about a loop": (
        partial(as_given, MASKED),
        loop("i32", HALVED.format("%p", "next")) + "%r = add i32 %next, 0",
        *(facts, "_widen", "& phi.all_ones", "& 255"),
    ),
    "any or is taken for a sum": (
        *(partial(as_given, THREE_TERMS), SUM.replace("add", "or")),
        *(graphs, "in_shape_of", "node.is_disjoint and", "node.op == 'or' and"),
    ),
    "one iteration too few is unrolled": (
        *(unrolled_whole, COUNTED),
        *(flattening._Unrolled, "__init__", "range(loop.trips)", "range(loop.trips - 1)"),
    ),
}
IN_MATCHING = {
    "a site's inputs in reverse": (
        *(as_found, SUM),
        *(graphs.Graph, "replacements", "site.inputs[:inputs]", "site.inputs[:inputs][::-1]"),
    ),
    "a site's immediate is dropped": (
        *(partial(as_given, BY_IMMEDIATE), SCRAMBLED + PLUS_B.format(76)),
        *(graphs.Graph, "replacements", "site.immediate", "0"),
    ),
    "an access at another offset": (
        *(with_accesses, ARRAY),
        *(addresses, "_origin_of", "offset += pointer.offset", "offset += 2 * pointer.offset"),
    ),
    "a byte is loaded for a half": (
        *(with_accesses, ARRAY),
        *(graphs, "access_of", "ir.Store), size)", "ir.Store), 1)"),
    ),
}
IN_APPLY = {
    "operands in reverse": (
        *(as_found, SUM),
        *(apply.Rewriter, "execute", "for arg in custom.args", "for arg in custom.args[::-1]"),
    ),
    "an operand for the result": (
        *(as_found, SUM),
        *(apply, "_applied", "results[old] = word", "results[old] = inputs[0]"),
    ),
    "a load is moved across a store": (
        *(as_found, STORED_BETWEEN),
        *(
            apply.Rewriter,
            "finished",
            "ir.scheduled(nodes, follows)",
            "ir.scheduled(sorted(nodes, key=lambda n: not isinstance(n, ir.Store)), {})",
        ),
    ),
    "a held store is made twice": (
        *(with_accesses, ARRAY),
        *(apply.Rewriter, "finished", " and node not in self._held", ""),
    ),
    "state is not set before a loop": (
        *(with_state, ACCUMULATED),
        *(
            placement._Writer,
            "_write_transition",
            "words[token]) for token in inputs",
            "0) for token in inputs",
        ),
    ),
    "state is kept across a call": (
        *(with_state, AROUND_A_CALL),
        *(order, "_is_call", "isinstance(node, ir.Call)", "False"),
    ),
}
IN_LOOPS = {
    "one iteration too many": (
        *(partial(as_a_loop, 0), SOME_WORDS),
        *(conversion, "_exit_on_a_pointer", "held.at(count.last)", "held.at(count.last + 1)"),
    ),
    "a carried value starts from 0": (
        *(partial(as_a_loop, 0), SOME_WORDS),
        *(predication.LoopContext, "carried", "self.loop.first(phi)", "0"),
    ),
    "a pointer steps twice": (
        *(partial(as_a_loop, 0), SOME_WORDS),
        *(predication.LoopContext, "counter", "self.word(step)", "self.word(step * 2)"),
    ),
    "a result is read from another register": (
        *(partial(as_a_loop, 0), SOME_WORDS),
        *(
            issuing,
            "_detour",
            "move_names(registers[slot]).save",
            "move_names(min(instruction.state_writes)).save",
        ),
    ),
    "a lane past the end is summed": (
        *(partial(as_a_loop, 2), HALVES),
        *(unrolled, "_masked", 'op("select", active, value, 0)', "value"),
    ),
    "a word past the array is loaded": (
        *(partial(as_a_loop, 2), HALVES),
        *(
            unrolled._Grid,
            "_aligned_words",
            'op("and", within, -4), condition',
            'op("and", within, -4), op("eq", edge, edge)',
        ),
    ),
    "the lanes stop early": (
        *(partial(as_a_loop, 2), HALVES),
        *(issuing, "unrolled", "count.last + 1", "count.last"),
    ),
}
FAULTS = {name: (as_found, *fault) for name, fault in IN_LOWERING.items()}
FAULTS |= ON_ONE_VALUE | IN_NORMAL_FORMS | IN_MATCHING | IN_APPLY | IN_LOOPS


@pytest.mark.parametrize("fault", FAULTS)
def test_a_proof_finds_the_fault(fault, core, monkeypatch):
    rewrite, code, *change = FAULTS[fault]
    confirm, by_chance = prover._confirm, []

    def only_the_solvers(*arguments, is_by_solver):
        return confirm(*arguments, True) if is_by_solver else by_chance.append(arguments)

    monkeypatch.setattr(prover, "_confirm", only_the_solvers)
    monkeypatch.setattr(prover.cache, "cached", lambda _, make: make())
    # Where the fault is a false match, there is none without it, and that gives None.
    assert rewrite(code, core) is not False
    assert not by_chance
    plant(monkeypatch, *change)
    with pytest.raises(VerificationError, match="differs from the IR that it replaces"):
        rewrite(code, core)
    assert not (by_chance and fault in ON_ONE_VALUE)
