"""`export --prove`: right Verilog is proved, and each fault that is planted in it is refuted."""

import importlib.metadata
import json
import random
import re

import pytest
from click.testing import CliRunner
from environment import require_yosys
from mutations import seeds
from sample_datapaths import MULTIPLY_ADD_ADD, THREE_WORD_ACCUMULATE, datapath, random_arithmetic
from sample_loops import familiar, histogram, random_instruction, vector_sum
from sample_sets import WORD, instruction, sample_set, set_of
from sample_wide_sets import wide_set_of, widened, with_wide_accesses

import autoise
from autoise.cli.commands import cli
from autoise.errors import AutoiseError, VerificationError
from autoise.exporters.formats import verilog
from autoise.exporters.proofs import sequenced
from autoise.exporters.proofs.verdicts import prove_verilog
from autoise.hardware import trees, verilog as writer, verilog_pipelines
from autoise.hardware.accesses import schedules
from autoise.hardware.building import built
from autoise.hardware.pipelines import pipeline_of
from autoise.model.core import Host
from autoise.model.datapath import Circuit
from autoise.model.instruction import Accelerator, Instruction
from autoise.proof import integers, sweep

LENDING, FAST = Host(3.5, lends_multiplier=True), Host(1.75)
SHAPES = {member.name: member for member in sample_set().instructions}


@pytest.fixture(autouse=True)
def yosys():
    require_yosys()


def on(host, *members, accelerators=()):
    facts = {"cycle_delay": host.cycle_delay, "borrows_multiplier": host.lends_multiplier}
    empty = wide_set_of() if host.word_bits == 64 else set_of()
    return empty.model_copy(update=facts | {"instructions": members, "accelerators": accelerators})


def numbered(members):
    return [member.model_copy(update={"name": f"i{n}"}) for n, member in enumerate(members)]


def plain(logic):
    return Instruction(name="plain", latency=1, area=0, datapath=logic)


def unproved(ises):
    verdicts = prove_verilog(ises, verilog.files(ises))
    assert len(verdicts) == len(ises.instructions) + len(ises.accelerators)
    return [name for name, evidence in verdicts.items() if not evidence.is_proved]


def test_every_operation_and_every_shape_of_instruction_is_proved():
    assert not unproved(sample_set())


@pytest.mark.parametrize("host", [LENDING, FAST, Host(2.4, word_bits=64)])
def test_wide_sums_are_proved_as_trees_and_on_the_shared_multiplier(host):
    difference = datapath(4, ("mul", "x0", "x1"), ("mul", "x2", "x3"), ("sub", "t0", "t1"))
    made = [MULTIPLY_ADD_ADD, THREE_WORD_ACCUMULATE, difference]
    if host.word_bits == 64:
        made = [widened(MULTIPLY_ADD_ADD, random.Random(0))]
    members = [built(plain(logic), host, shares) for logic in made for shares in (False, True)]
    assert not unproved(on(host, *numbered(members)))


def test_familiar_loops_and_accesses_are_proved():
    points = [schedules(member, LENDING, 12)[-1] for member in familiar()]
    assert not unproved(on(LENDING, *points))


@pytest.mark.parametrize("seed", seeds(2))
def test_no_random_instruction_is_refuted(seed):
    source, host = random.Random(seed), (FAST, Host(4.2, True, word_bits=64), LENDING)[seed % 3]
    members, logic = [random_instruction(2 * seed + n) for n in (0, 1)], random_arithmetic(source)
    if host.word_bits == 64:
        members = [with_wide_accesses(member, source, 0.7) for member in members]
        logic = widened(logic, source, 0.9)
    points = [point for member in members for point in schedules(member, host, 20)[-1:]]
    points.append(built(plain(logic), host, shares_multiplier=True))
    assert len(unproved(on(host, *numbered(points)))) < len(points)


WIDE = instruction(
    "wide",
    3,
    *[("sub", "x0", "x1"), ("ashr", "x2", "imm"), ("xor", "t0", "t1")],
    outputs=[2, 0],
    immediate_bits=3,
    latency=2,
)
MAC = instruction("mac", 3, ("mul", "x0", "x1"), ("add", "t0", "x2"), reads=[WORD], writes=[WORD])
BOX = instruction("box", 1, ("lookup", "x0", 0), tables=[[3 * n + 100 for n in range(40)]])
# The same three rounds, and a last cycle in which the register rests.
RESTING = datapath(
    4,
    *[("select", "x2", "x3", "x0"), ("shl", "t0", 1), ("add", "t1", "x1"), ("eq", "x2", 3)],
    *[("select", "t3", "x3", "t2"), ("const", "x3")],
    outputs=[5, 4],
)
MAPPED = Accelerator(
    name="mapped",
    latency=4,
    area=1,
    datapath=SHAPES["rounds"].datapath,
    circuit=Circuit(logic=RESTING, registers=[2**32 - 1]),
    words=("a", "b", "r"),
)
PLAIN = on(LENDING, WIDE, built(MAC, LENDING, shares_multiplier=True), BOX, SHAPES["rounds"])
TREE = on(FAST, built(plain(datapath(2, ("mulhu", "x0", "x1"))), FAST, shares_multiplier=False))
LOOP = on(LENDING, schedules(histogram(), LENDING, 12)[0])
BUS = on(LENDING, accelerators=(MAPPED,))

RARE = "32'h5eed1e55"
# The set, a module, a text in it, what takes its place, and a part of the message. Those with RARE
# show on one value of one word alone, and the message must have that value.
FAULTS = {
    "rare operand": (PLAIN, "autoise_wide", "x0 - x1", f"x0 - x1 + (x1 == {RARE})", "x1 = "),
    "rare result": (PLAIN, "autoise_wide", "y0 = t2", f"y0 = t2 ^ (t2 == {RARE})", "not "),
    "rare staging": (PLAIN, "ise_unit", "x1 <= rs2", f"x1 <= rs2 == {RARE} ? 0 : rs2", "x1 = "),
    "rare product": (PLAIN, "ise_multiplier", "+ x3", f"+ x3 + (x3 == {RARE})", "state0 = "),
    "rare last cycle": (
        *(PLAIN, "autoise_rounds", "y0 = t2", f"y0 = t2 ^ (cycle == 2 && x0 == {RARE})"),
        "x0 = ",
    ),
    "rare load": (
        LOOP,
        "autoise_histogram",
        "x4 = loaded",
        f"x4 = loaded ^ (loaded == {RARE})",
        "",
    ),
    "rare accelerator input": (
        BUS,
        "ise_bus_mapped",
        "x1 <= wdata",
        f"x1 <= wdata ^ (wdata == {RARE})",
        "x1 = ",
    ),
    "missing rank": (PLAIN, "autoise_wide", "t1_c1 <= t1", "t1_c1 <= t1_c1", "result 0"),
    "table entry": (
        PLAIN,
        "autoise_box",
        "6'd37: table0 = 32'hd3",
        "6'd37: table0 = 32'hd2",
        "0x25",
    ),
    "circuit needs a reset": (PLAIN, "autoise_rounds", "? x3 : x0", "? x3 : x0 | x3", "result 0"),
    "immediate": (PLAIN, "ise_unit", "imm <= func[2:0]", "imm <= func[3:1]", "imm = "),
    "early done": (PLAIN, "ise_unit", "to_wait = 2'd1", "to_wait = 2'd0", "`done`"),
    "foreign word": (PLAIN, "ise_unit", "default: known = 1'b0", "default: ", "`known`"),
    "state without valid": (
        PLAIN,
        "ise_unit",
        "if (done)",
        "if (done || !valid)",
        "without `valid`",
    ),
    "no reset": (PLAIN, "ise_unit", "state0 <= 32'd0", "", "after a reset"),
    "context": (PLAIN, "ise_unit", "pending_y1 <= rs1", "pending_y1 <= rs2", "restore.pending_y1"),
    "falling edge": (PLAIN, "autoise_wide", "posedge", "negedge", "rising edge"),
    "byte lane": (LOOP, "ise_unit", "load_offset[1] ?", "load_offset[0] ?", "access 0 loads"),
    "runs on in a stall": (LOOP, "autoise_histogram", "[3] && advance", "[3]", "memory waits"),
    "speculative load": (LOOP, "autoise_histogram", "[0] && !stops)", "[0])", "`mem_valid`"),
    "one iteration too many": (LOOP, "autoise_histogram", "!= 4'd8", "!= 4'd11", "`mem_valid`"),
    "early ready": (BUS, "ise_bus_mapped", "waited == 3'd4", "waited == 3'd3", "`ready`"),
    "circuit never rests": (BUS, "autoise_mapped", "== 32'd3", "== 32'd4", "word 0 of the outputs"),
}


@pytest.fixture(autouse=True)
def no_vectors(monkeypatch):
    """The testbench is no part of a proof, and its vectors take time."""
    monkeypatch.setattr(verilog, "word_vectors", lambda _: [])


def test_the_sets_that_get_faults_are_proved_without_them():
    assert not [name for ises in (PLAIN, TREE, LOOP, BUS) for name in unproved(ises)]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_text_is_refuted(fault):
    ises, module, right, wrong, said = FAULTS[fault]
    files = verilog.files(ises)
    assert right in files[f"{module}.v"]
    files[f"{module}.v"] = files[f"{module}.v"].replace(right, wrong, 1)
    with pytest.raises(VerificationError, match=re.escape(said + "0x5eed1e55" * (RARE in wrong))):
        prove_verilog(ises, files)


def test_a_carry_that_the_writer_loses_in_a_tree_is_refuted(monkeypatch):
    right = trees.compressed
    monkeypatch.setattr(
        trees, "compressed", lambda rows: [r.replace("|", "&") for r in right(rows)]
    )
    with pytest.raises(VerificationError, match="'plain' fails its proof: result 0"):
        unproved(TREE)


def test_a_schedule_in_which_a_load_overtakes_a_store_is_refuted(monkeypatch):
    (fast,) = schedules(vector_sum(), LENDING, 12)
    ordered = fast.model_copy(
        update={"repetition": fast.repetition.model_copy(update={"disjoint": ()})}
    )
    for module in (verilog_pipelines, sequenced):
        monkeypatch.setattr(module, "pipeline_of", lambda _, clock: pipeline_of(fast, clock))
    with pytest.raises(VerificationError, match="access 0 overtakes access 2"):
        unproved(on(LENDING, ordered))


@pytest.fixture
def export(write, tmp_path):
    def run(ises, *flags):
        saved = str(write("set.json", ises.model_dump_json()))
        return CliRunner().invoke(cli, ["export", saved, "--out", str(tmp_path / "rtl"), *flags])

    return run


def test_the_command_gives_each_verdict_and_a_later_export_takes_them_away(export, tmp_path):
    done = export(PLAIN, "--to", "verilog", "--prove")
    assert done.output.endswith("wide: proved\nmac: proved\nbox: proved\nrounds: proved\n")
    saved = json.loads((tmp_path / "rtl/proofs.json").read_text())["instructions"]
    assert saved[0] == {"name": "wide", "proof": "proved", "cases": None}
    assert export(TREE, "--to", "verilog").exit_code == 0
    assert not (tmp_path / "rtl/proofs.json").exists()
    assert export(PLAIN, "--to", "header", "--prove").exit_code == 2


def test_what_reaches_the_limit_of_work_is_called_tested(export, monkeypatch, tmp_path):
    monkeypatch.setattr(integers, "_MAX_MONOMIALS", 0)
    monkeypatch.setattr(sweep, "_QUERY_WORK", 10)
    monkeypatch.setenv("AUTOISE_CACHE", str(tmp_path / "cache"))
    assert "plain: tested in 1,024 cases" in export(TREE, "--to", "verilog", "--prove").output


def test_a_counterexample_leaves_no_verilog_of_the_set(write, tmp_path, monkeypatch):
    monkeypatch.setitem(writer._TEMPLATES, "ashr", "{a} >> {b}")
    saved = write("set.json", PLAIN.model_dump_json())
    autoise.export(saved, "verilog", tmp_path / "earlier")
    for folder in ("earlier", "new"):
        with pytest.raises(VerificationError, match=r"'wide' fails its proof.* x2 = 0x"):
            autoise.export(saved, "verilog", tmp_path / folder, prove=True)
        assert not list(tmp_path.glob(f"{folder}/*.v"))


def test_without_yosys_the_message_names_the_extra(monkeypatch):
    def missing(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", missing)
    with pytest.raises(AutoiseError, match=r"proof of the Verilog needs Yosys.*\[synthesis\]"):
        unproved(TREE)


def test_a_latency_past_the_limit_is_refused():
    with pytest.raises(AutoiseError, match="follows at most 10,000"):
        prove_verilog(on(LENDING, schedules(histogram(), LENDING, 20_000)[0]), {})
