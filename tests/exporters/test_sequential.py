"""Hardware that takes time: cut sums, the shared multiplier and circuits, under Verilator."""

import random

import pytest
from export_tools import passes_its_testbench
from sample_datapaths import MULTIPLY_ADD_ADD, THREE_WORD_ACCUMULATE, datapath, random_arithmetic
from sample_sets import set_of

from autoise import AutoiseError
from autoise.exporters.formats import verilog
from autoise.hardware.building import built
from autoise.model.core import Host
from autoise.model.datapath import Circuit
from autoise.model.instruction import Accelerator, Instruction

MULTIPLY_ADD = datapath(3, ("mul", "x0", "x1"), ("add", "t0", "x2"))


@pytest.mark.parametrize(
    ("host", "is_wide"),
    [(Host(3.5, True), True), (Host(3.5, True), False), (Host(1.75), True), (Host(2.9), False)],
)
def test_products_are_right_on_any_clock_and_on_either_multiplier(host, is_wide, tmp_path):
    source = random.Random(0)
    made = [
        MULTIPLY_ADD,
        datapath(4, ("mul", "x0", "x1"), ("mul", "x2", "x3"), ("sub", "t0", "t1")),
    ]
    if is_wide:
        made += [MULTIPLY_ADD_ADD, THREE_WORD_ACCUMULATE]
        made += [random_arithmetic(source) for _ in range(25)]
    members = [
        built(Instruction(name=f"i{n}_{shares}", latency=1, area=0, datapath=logic), host, shares)
        for n, logic in enumerate(made)
        for shares in (False, True)
    ]
    assert sum(member.shares_multiplier for member in members) > len(made) / 2
    facts = {"cycle_delay": host.cycle_delay, "borrows_multiplier": host.lends_multiplier}
    assert passes_its_testbench(set_of(*members).model_copy(update=facts), tmp_path)


def test_a_latency_too_short_for_the_passes_is_refused():
    logic = datapath(2, ("mul", "x0", "x1"), ("xor", "t0", "x1"), ("mul", "t1", "x0"))
    hasty = Instruction(name="hasty", latency=1, area=0, datapath=logic, shares_multiplier=True)
    with pytest.raises(AutoiseError, match="'hasty' needs 2 cycles on the shared multiplier"):
        verilog.files(set_of(hasty))


def test_a_circuit_computes_its_datapath(tmp_path):
    """Three rounds of `x0 = (x0 << 1) + x1`, with a last cycle in which its register rests."""
    rounds = [("shl", "x0", 1), ("add", "t0", "x1")]
    rounds += [step for n in (1, 3) for step in (("shl", f"t{n}", 1), ("add", f"t{n + 1}", "x1"))]
    logic = datapath(
        4,
        *[("select", "x2", "x3", "x0"), ("shl", "t0", 1), ("add", "t1", "x1"), ("eq", "x2", 3)],
        *[("select", "t3", "x3", "t2"), ("const", "x3")],
        outputs=[5, 4],
    )
    fields = {"latency": 4, "area": 1, "datapath": datapath(2, *rounds)}
    fields["circuit"] = Circuit(logic=logic, registers=[2**32 - 1])
    accelerator = Accelerator(name="mapped", words=["a", "b", "r"], **fields)
    ises = set_of(Instruction(name="issued", **fields))
    assert passes_its_testbench(ises.model_copy(update={"accelerators": (accelerator,)}), tmp_path)
