"""Where an instruction with accesses fits, and the code that it leaves."""

from dataclasses import replace

import pytest
from printed_ir import assert_is, function_of, module_of
from sample_accesses import ADVANCING, ALWAYS, BUMP_IF, GATHER, INDEXED, made
from sample_datapaths import datapath

from autoise import ir
from autoise.check import equivalence
from autoise.errors import VerificationError
from autoise.model.datapath import Step
from autoise.model.memory import Access
from autoise.model.prices import Prices
from autoise.passes.apply import apply
from autoise.passes.words import lower
from autoise.search.accesses.matching import sites_of
from autoise.search.accesses.terms import Terms
from autoise.search.graph import Graph
from autoise.search.select import match

HEAD = "function @f(%p:ptr, %q:ptr, %n:i32) -> i32\nstart: weight=1\n"
WORD, STORED = Access(stores=False, size=4), Access(stores=True, size=4)
# ((uint32_t *)x0)[imm] = x1 ^ 5
STORE_XOR = made(
    "store_xor",
    1,
    datapath(
        2,
        *[("shl", "imm", 2), ("add", "x0", "t0"), ALWAYS, ("xor", "x1", 5)],
        outputs=[1, 2, 3],
        immediate_bits=3,
    ),
    STORED,
)
# *(uint32_t *)x1 = *(uint32_t *)x0 * x2 + 1
MOVE = made(
    "move",
    2,
    datapath(
        4,
        *[("const", "x0"), ALWAYS, ("const", "x1"), ("mul", "x3", "x2"), ("add", "t3", 1)],
        outputs=[0, 1, 2, 1, 4],
    ),
    WORD,
    STORED,
)


@pytest.fixture
def graph_of(core):
    return lambda body: (
        Graph([lower(function_of(HEAD + body), {})], Prices.in_cycles(core)).with_accesses
    )


def sites(graph, instruction):
    return sites_of(Terms(graph.dataflow), instruction)


def applied(graph, instruction):
    selection = match(graph.dataflow, [instruction], graph.prices).quick()
    equivalence.check(graph, selection, "f.c")
    return apply(module_of(graph.functions[0].function), graph.replacements(selection))


def storing(*places):
    lines = ["%v:i32 = xor %n, 5"]
    for number, (offset, fields) in enumerate(places):
        lines += [f"%a{number}:ptr = address %p offset={offset}", f"store %v, %a{number} {fields}"]
    return "\n".join([*lines, "return 0"])


def test_stores_share_a_base_and_take_their_offsets_as_immediates(graph_of):
    graph = graph_of(storing((0, "alignment=4"), (28, "alignment=4"), (32, "alignment=4")))
    first, second = sites(graph, STORE_XOR)
    assert (first.immediate, second.immediate) == (0, 7)
    assert first.inputs[:2] == second.inputs[:2]


@pytest.mark.parametrize("fields", ["alignment=2", "alignment=4 is_volatile=true"])
def test_an_access_that_is_volatile_or_may_be_misaligned_is_not_held(fields, graph_of):
    assert not graph_of(storing((0, fields))).dataflow.accesses


INDEXING = """%a:ptr = address %p, %n strides=[2]
    %v:i16 = load %a alignment=2
    %r:i32 = cast {} %v
    return %r"""


def test_a_load_takes_its_index_and_its_sign(graph_of):
    assert_is(
        applied(graph_of(INDEXING.format("sext")), INDEXED),
        f"""{HEAD} %index:i32 = split unsigned %n
        %base:i32 = split unsigned %p
        %v:i32 = custom indexed %base, %index loads=true
        %r:i32 = join %v
        return %r""",
    )
    assert not sites(graph_of(INDEXING.format("zext")), INDEXED)


def test_an_address_from_an_earlier_block_is_computed_again(graph_of):
    body = INDEXING.format("sext").replace("%v:i16", "branch jump -> next\nnext: weight=1\n%v:i16")
    first, second = applied(graph_of(body), INDEXED).functions["f"].blocks
    assert not any(isinstance(node, ir.Address) for node in first.nodes)
    assert any(isinstance(node, ir.Custom) for node in second.nodes)


MOVING = """%v:i32 = load %p alignment=4
    {}
    %product:i32 = mul %v, %n
    %sum:i32 = add %product, 1
    store %sum, %q alignment=4
    return {}"""


@pytest.mark.parametrize(
    ("between", "returned", "fits"),
    [
        ("", "0", True),
        ("%other:i32 = load %q alignment=4", "%other", True),
        ("store 0, %q alignment=4", "0", False),
        ("call @g", "0", False),
        ("", "%v", False),
        ("", "%product", False),
    ],
)
def test_a_load_and_a_store_join_if_nothing_comes_between(between, returned, fits, graph_of):
    assert len(sites(graph_of(MOVING.format(between, returned)), MOVE)) == fits


def test_an_execution_keeps_its_place_among_the_other_accesses(graph_of):
    body = MOVING.format("%before:i32 = load %q alignment=4", "%before")
    body = body.replace("return", "store 7, %p alignment=4\nreturn")
    nodes = applied(graph_of(body), MOVE).functions["f"].nodes
    kinds = [type(node).__name__ for node in nodes if node.effects.memory]
    assert kinds == ["Load", "Custom", "Store", "Return"]


def test_a_load_feeds_an_address(graph_of):
    body = """%byte:i8 = load %q
        %index:i32 = cast zext %byte
        %a:ptr = address %p, %index strides=[4]
        %v:i32 = load %a alignment=4
        %r:i32 = xor %n, %v
        return %r"""
    (site,) = sites(graph_of(body), GATHER)
    assert len(site.outputs) == 3


@pytest.mark.parametrize(("later", "fits"), [("", True), ("store 1, %p alignment=4", False)])
def test_a_pointer_advances_at_its_last_access(later, fits, graph_of):
    body = f"""%v:i32 = load %p alignment=4
        %next:ptr = address %p offset=4
        {later}
        call @g, %next
        return %v"""
    assert len(sites(graph_of(body), ADVANCING)) == fits


def test_a_conditional_access_fits_nowhere(graph_of):
    body = "%v:i32 = load %p alignment=4\n%w:i32 = add %v, 1\nstore %w, %p alignment=4\nreturn %v"
    assert not sites(graph_of(body), BUMP_IF)


@pytest.mark.parametrize(
    ("step", "wrong", "blamed"),
    [
        (0, ("shl", ("x1", 2)), "the address of a load"),
        (4, ("lshr", ("t3", 16)), "`sext i32` for `return`"),
    ],
)
def test_the_check_finds_a_wrong_instruction(step, wrong, blamed, graph_of):
    graph = graph_of(INDEXING.format("sext"))
    selection = match(graph.dataflow, [INDEXED], graph.prices).quick()
    steps = [*INDEXED.datapath.steps]
    steps[step] = Step(*wrong)
    faulty = INDEXED.model_copy(
        update={"datapath": INDEXED.datapath.model_copy(update={"steps": steps})}
    )
    with pytest.raises(VerificationError, match=blamed):
        equivalence.check(graph, replace(selection, instructions=(faulty,)), "f.c")
