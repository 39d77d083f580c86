"""Datapaths that mix 32-bit and 64-bit steps: what is valid, what it costs, and what is found."""

import random

import pytest
from sample_datapaths import FOUR_ADDS, MULTIPLY_ADD_ADD, SIGMA0, datapath, priced, random_datapath
from sample_loops import gather
from sample_sets import instruction, set_of
from sample_wide_sets import LONG, wide_set_of, widened, with_wide_accesses

from autoise.errors import AutoiseError
from autoise.hardware.accesses import schedules
from autoise.hardware.area import area_parts
from autoise.hardware.arrangement import netlist_of
from autoise.hardware.building import built
from autoise.hardware.netlist import netlist
from autoise.hardware.standard import contained_instructions
from autoise.inputs.cores import load_core
from autoise.model.core import Host
from autoise.model.dataflow import COST_PER_CYCLE, Constant, Dataflow, DataflowNode
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.search.select import Limits, match, search
from autoise.stages.saved_sets import set_for

RV32, RV64 = Host(4.4, True, True), Host(4.4, True, True, 64)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([("add", "x0", 1), ("add64", "t0", "x0")], "'add64' reads a 32-bit step"),
        ([("add", "x0", 2**32)], "'add' has a constant of more than 32 bits"),
        ([("lookup", "x0", 0)], "'lookup' has a constant of more than 32 bits"),
    ],
)
def test_a_step_must_have_operands_of_its_width(steps, message):
    with pytest.raises(ValueError, match=message):
        datapath(1, *steps, tables=[[2**32]])


def test_a_set_runs_wherever_it_means_the_same(write):
    def moved(ises, core):
        return set_for(load_core(core), write("set.json", ises.model_dump_json()))

    narrow = instruction("narrow", 2, ("sub", "x0", "x1"))
    assert moved(set_of(narrow), "rv64gc").isa == "rv64gc"
    assert moved(wide_set_of(narrow), "rv32im").isa == "rv32im"
    with pytest.raises(AutoiseError, match="'gather' cannot run on rv64gc: it computes 32-bit"):
        moved(set_of(*schedules(gather(), RV32)), "rv64gc")
    for wide in (
        instruction("wide", 1, ("sext64", "x0")),
        instruction("wide", 1, ("const", "x0"), writes=[LONG]),
    ):
        with pytest.raises(AutoiseError, match="'wide' cannot run on rv32im: it works on 64-bit"):
            moved(wide_set_of(wide), "rv32im")


def test_32_bit_instructions_cost_the_same_on_rv64():
    source = random.Random(0)
    for made in (MULTIPLY_ADD_ADD, *(random_datapath(source) for _ in range(20))):
        narrow, wide = ([built(priced(made), host, True)] for host in (RV32, RV64))
        assert area_parts(narrow, RV32) == area_parts(wide, RV64)


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (
            datapath(2, ("and", "x0", 255), ("and", "x1", 255), ("add", "t0", "t1")),
            datapath(2, ("and64", "x0", 255), ("and64", "x1", 255), ("add64", "t0", "t1")),
        ),
        (
            datapath(2, ("mul", "x0", "x1"), ("const", "t0")),
            datapath(2, ("mul64", "x0", "x1"), ("const", "t0")),
        ),
        (datapath(2, ("sub", "x0", "x1")), datapath(2, ("sub", "x0", "x1"), ("sext64", "t0"))),
    ],
)
def test_upper_bits_that_are_known_or_unwanted_cost_nothing(narrow, wide):
    assert priced(wide).area == priced(narrow).area


def test_the_carries_of_64_bit_words_make_one_sum():
    nodes = netlist(widened(MULTIPLY_ADD_ADD, random.Random(0))).nodes
    assert [(node.op, node.bits) for node in nodes] == [("sum", 128), ("word", 64), ("word", 64)]


def test_ports_and_staging_are_as_wide_as_the_operands():
    narrow, wide = (
        area_parts([priced(made)], RV64)
        for made in (FOUR_ADDS, widened(FOUR_ADDS, random.Random(0)))
    )
    assert wide.ports == 2 * narrow.ports > 0
    assert wide.registers == narrow.registers + 4 * 4 * 32


def test_the_memory_port_is_as_wide_as_the_widest_access():
    members = [with_wide_accesses(gather(), random.Random(seed), 1) for seed in range(8)]
    ports = {
        max(access.size for access in member.accesses): area_parts([point], RV64).ports
        for member in members
        for point in schedules(member, RV64)
    }
    assert area_parts(schedules(gather(), RV32), RV32).ports < ports[4] < ports[8]


def test_the_shared_multiplier_is_as_wide_as_the_factors():
    host = load_core("rv64gc").host

    def shape(*steps):
        made = built(priced(datapath(2, *steps)), host, shares_multiplier=True)
        assert made.latency == 1
        return netlist_of(made, host.cycle_delay).multiplier

    assert shape(("mul", "x0", "x1")) == (32, 1)
    assert shape(("sext64", "x0"), ("zext64", "x1"), ("mul64", "t0", "t1")) == (32, 2)
    assert shape(("mulhu64", "x0", "x1")) == (64, 2)


def sigma(first, second, last):
    turns = [("funnel64", "x0", "x0", 64 - amount) for amount in (first, second)]
    return datapath(1, *turns, last, ("xor64", "t0", "t1"), ("xor64", "t3", "t2"))


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (sigma(1, 8, ("lshr64", "x0", 7)), ["rori", "sha512sig0"]),
        (sigma(19, 61, ("lshr64", "x0", 6)), ["rori", "sha512sig1"]),
        (sigma(28, 34, ("funnel64", "x0", "x0", 25)), ["rori", "sha512sum0"]),
        (sigma(14, 18, ("funnel64", "x0", "x0", 23)), ["rori", "sha512sum1"]),
        (datapath(1, *SIGMA0, ("xor", "t0", "t1"), ("xor", "t3", "t2")), ["roriw", "sha256sig0"]),
        (
            datapath(2, ("zext64", "x0"), ("shl64", "t0", 2), ("add64", "t1", "x1")),
            ["sh2add", "sh2add.uw", "slli.uw", "zext.w"],
        ),
        (datapath(2, ("shl64", 1, "x1"), ("or64", "x0", "t0")), ["bset"]),
        (datapath(2, ("lshr", "x0", "x1"), ("and", "t0", 1)), ["bext"]),
        (datapath(1, ("and64", "x0", 2**63 - 1)), ["bclri"]),
        (datapath(1, ("clz", "x0"), ("clz64", "x0"), outputs=[0, 1]), ["clz", "clzw"]),
        (widened(FOUR_ADDS, random.Random(0)), []),
    ],
)
def test_standard_instructions_have_their_rv64_names(made, expected):
    assert list(contained_instructions(made, 64)) == expected


def rotations(*forms):
    """For each width and amount, `(x rotated) ^ y` on values of its own."""
    weight, nodes = 1000 * COST_PER_CYCLE, []
    for suffix, amount in forms:
        x, y, turned = range(len(nodes), len(nodes) + 3)
        nodes += [DataflowNode(None, (), 0)] * 2
        nodes.append(DataflowNode(f"funnel{suffix}", (x, x, Constant(amount)), 0, 3 * weight))
        nodes.append(DataflowNode(f"xor{suffix}", (turned, y), 0, weight))
    nodes.append(DataflowNode(None, tuple(range(3, len(nodes), 4)), 0))
    return Dataflow(nodes, [weight], ["block"])


def test_the_search_keeps_the_widths_apart_and_makes_an_immediate_of_a_6_bit_amount():
    prices = Prices.in_cycles(load_core("rv64gc"))
    dataflow = rotations(("64", 7), ("64", 40), ("64", 61), ("", 7))
    found = search(dataflow, 16_000, prices, Limits(Ports(2, 1), max_instructions=2)).refined()
    paths = [member.datapath for member in found.instructions]
    assert [(path.width, path.immediate_bits) for path in paths] == [(64, 6), (32, 0)]
    assert sorted(site.immediate for site in found.sites) == [0, 7, 40, 61]
    placed = match(rotations(("", 63), ("64", 63), ("", 7)), found.instructions, prices).quick()
    assert {(site.instruction, site.outputs) for site in placed.sites} == {(0, (7,)), (1, (11,))}
