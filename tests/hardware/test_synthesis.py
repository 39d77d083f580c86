"""The datapath model agrees with Yosys, and a bad cell library is explained."""

import importlib.metadata
import importlib.util
import math
import re

import pytest
from environment import require_synthesis
from sample_datapaths import (
    FOUR_ADDS,
    SIGMA0,
    THREE_WORD_ACCUMULATE,
    carryless_multiply,
    datapath,
    priced,
)
from sample_loops import dot_product, histogram
from sample_sets import set_of

from autoise import AutoiseError
from autoise.explore.synthesis import set_area
from autoise.hardware import liberty
from autoise.hardware.accesses import schedules
from autoise.hardware.area import area_parts
from autoise.hardware.building import built
from autoise.hardware.netlist import modelled_delay
from autoise.hardware.synthesis import Synthesiser
from autoise.model.core import Host

pytestmark = pytest.mark.slow

REDUCTION = datapath(
    2,
    *[("mul", "x0", 0xF3010000), ("ashr", "t0", 16), ("mul", "t1", 0xFFFFF2FF)],
    *[("add", "t2", "x1"), ("lshr", "t3", 16)],
)
PRODUCT_IN_UPPER_WORD = datapath(
    2, ("mulhu", "x0", 0xFFFFFFFB), ("mul", "x0", "x1"), ("add", "t0", "t1")
)
SIGNED_BYTES = datapath(
    3, ("ashr", "x0", 24), ("ashr", "x1", 24), ("mul", "t0", "t1"), ("add", "t2", "x2")
)
TABLE = datapath(
    2,
    *[("lshr", "x0", 24), ("lookup", "t0", 0), ("xor", "t1", "x1")],
    tables=[[pow(index, 255, 257) % 256 for index in range(256)]],
)
SIGMA = [*SIGMA0, ("xor", "t0", "t1"), ("xor", "t3", "t2")]


@pytest.fixture(scope="module")
def synthesiser():
    require_synthesis()
    return Synthesiser()


@pytest.mark.parametrize(
    "made",
    [
        FOUR_ADDS,
        THREE_WORD_ACCUMULATE,
        carryless_multiply(),
        REDUCTION,
        PRODUCT_IN_UPPER_WORD,
        SIGNED_BYTES,
        TABLE,
    ],
)
def test_the_model_agrees_with_synthesis(made, synthesiser):
    modelled, synthesised = priced(made), synthesiser.instruction(priced(made))
    assert modelled.area == pytest.approx(synthesised.area, rel=0.25)
    assert modelled_delay(made) == pytest.approx(synthesised.delay, rel=0.25)
    assert math.ceil(synthesised.delay / 3.5) <= modelled.latency


def test_wires_cost_only_their_multiplexer_leg(synthesiser):
    made = datapath(1, ("bswap", "x0"))
    assert synthesiser.instruction(priced(made)) == (priced(made).area, 0)


def test_each_stage_of_a_pipeline_meets_the_clock(synthesiser):
    steps = [("add", "x0", "x1")]
    for at in range(0, 14, 2):
        steps += [("funnel", f"t{at}", f"t{at}", 7), ("add", f"t{at + 1}", "x1")]
    made = datapath(2, *steps)
    assert synthesiser.instruction(priced(made).model_copy(update={"latency": 1})).delay > 3.5
    assert synthesiser.instruction(priced(made)).delay <= 3.5


def test_synthesis_shares_what_the_model_shares(synthesiser):
    made = [datapath(3, *SIGMA, ("add", "t4", "x1"), (op, "t5", "x2")) for op in ("xor", "and")]
    members = [priced(part).model_copy(update={"name": f"i{n}"}) for n, part in enumerate(made)]
    together = set_area(set_of(*members), synthesiser)
    assert together < 0.75 * sum(set_area(set_of(member), synthesiser) for member in members)
    assert area_parts(members, Host(3.5)).total == pytest.approx(together, rel=0.2)


@pytest.mark.parametrize("clock", [1.75, 3.3])
def test_a_sum_that_is_longer_than_a_cycle_meets_the_clock_as_exported(clock, synthesiser):
    own = built(priced(THREE_WORD_ACCUMULATE), Host(clock), shares_multiplier=False)
    assert own.latency > 1
    assert synthesiser.instruction(own, clock).delay <= clock


@pytest.mark.parametrize("make", [dot_product, histogram])
def test_a_loop_has_its_modelled_area_and_meets_the_clock(make, synthesiser):
    loop = schedules(make(), Host(1.75))[0]
    synthesised = synthesiser.instruction(loop, 1.75)
    assert loop.area == pytest.approx(synthesised.area, rel=0.25)
    assert synthesised.delay <= 1.75


def register_file(reads, writes):
    ports = [f"input wire [4:0] from{n}, output wire [31:0] read{n}" for n in range(reads)]
    ports += [f"input wire [4:0] to{n}, input wire [31:0] written{n}" for n in range(writes)]
    logic = [f"assign read{n} = from{n} ? x[from{n}] : 0;" for n in range(reads)]
    stores = [f"if (to{n}) x[to{n}] <= written{n};" for n in range(writes)]
    return f"""module top(input wire clk, {", ".join(ports)});
        reg [31:0] x[1:31]; {" ".join(logic)}
        always @(posedge clk) begin {" ".join(stores)} end
    endmodule"""


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 1), (2, 2)])
def test_a_port_costs_what_it_adds_to_a_register_file(inputs, outputs, synthesiser):
    made = datapath(inputs, ("add", "x0", "x1"), ("xor", "t0", f"x{inputs - 1}"))
    member = priced(made.model_copy(update={"outputs": (1, 0)[:outputs]}))
    own, wider = (synthesiser.whole(register_file(*p), "top") for p in ((2, 1), member.ports))
    modelled = area_parts([member], Host(3.5, adds_ports=True)).ports
    assert modelled == pytest.approx(wider.area - own.area, rel=0.2)


def test_figures_are_relative_to_the_library_wherever_it_is(synthesiser, write, capfd):
    text = liberty.DEFAULT_LIBERTY.read_text()
    doubled = re.sub(r"area : (\d+)", lambda area: f"area : {2 * int(area[1])}", text)
    other = Synthesiser(write("""my "big" cells; it's/a.lib""", doubled.replace("osu018_", "big_")))
    assert other.description == "Yosys 0.70 with big_stdcells"
    assert other.instruction(priced(FOUR_ADDS)) == pytest.approx(
        synthesiser.instruction(priced(FOUR_ADDS)), 0.1
    )
    assert capfd.readouterr() == ("", "")


def test_yosys_reads_a_function_that_is_unquoted_and_continued(synthesiser, write):
    text = liberty.DEFAULT_LIBERTY.read_text()
    respelled = text.replace('"(!(A B))"', "A' | \\\n !B")
    assert respelled != text
    other = Synthesiser(write("cells.lib", respelled))
    assert other.instruction(priced(FOUR_ADDS)) == synthesiser.instruction(priced(FOUR_ADDS))


@pytest.mark.usefixtures("synthesiser")
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "module m; endmodule", "not a Liberty file"),
        (lambda text: text[: len(text) // 2], "braces do not match"),
        (lambda text: text.replace('"(!(A B))"', '"(A B)"'), "two-input NAND"),
        (lambda text: text.replace("timing()", "timings()"), "could not synthesise|no delays"),
    ],
)
def test_a_bad_library_is_explained(spoil, message, write):
    with pytest.raises(AutoiseError, match=message):
        Synthesiser(write("bad.lib", spoil(liberty.DEFAULT_LIBERTY.read_text())))


def test_what_is_missing_comes_with_advice(monkeypatch, tmp_path):
    with pytest.raises(AutoiseError, match=r"cannot read .*none\.lib"):
        liberty.read_liberty(tmp_path / "none.lib")
    monkeypatch.setattr(liberty, "DEFAULT_LIBERTY", tmp_path / "none.lib")
    with pytest.raises(AutoiseError, match="qflow-tech-osu018"):
        liberty.read_liberty(None)

    def not_installed(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", not_installed)
    with pytest.raises(AutoiseError, match=r"pip install '\.\[synthesis\]'"):
        Synthesiser()
