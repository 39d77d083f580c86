"""The wrapper for CV-X-IF, driven by the testbench's random cores under Verilator."""

import re
import subprocess

import pytest
from environment import require_yosys, tool
from export_tools import QUICK_BUILD, save, verilator
from mutations import seeds
from sample_loops import euclid, vector_sum
from sample_sets import sample_set, set_of

from autoise.exporters import page
from autoise.exporters.formats import verilog
from autoise.exporters.proofs.netlist import FlatModule
from autoise.hardware.accesses import schedules
from autoise.model.core import Host

SHAPES = {"int", "imm", "pair", "pair_0", "get", "tick", "swap", "accumulate", "passes", "rounds"}
SET = set_of(
    *(member for member in sample_set().instructions if member.name in SHAPES),
    schedules(euclid(), Host(3.5), 12)[0],
).model_copy(update={"cycle_delay": 3.5, "borrows_multiplier": True})

# A part of the wrapper, and what takes its place.
FAULTS = {
    "killed_word_changes_state": ("(is_committed || !changes_registers)", "1'b1"),
    "result_before_commit": ("is_held && is_committed", "is_held"),
    "killed_offer_is_kept": ("!offer_is_killed", "1'b1"),
    "verdict_on_waiting_offer_is_lost": ("is_same_offer", "1'b0"),
    "commit_skips_older": ("!commit_kill && is_not_older", "!commit_kill && distance == 0"),
    "kill_skips_newer": ("(distance == 0 || !is_not_older)", "distance == 0"),
    "ids_are_assumed_close": ("distance <= reach", "!distance[X_ID_WIDTH-1]"),
    "other_hart_commits": ("commit_hartid == result_hartid", "1'b1"),
    "late_operand_is_not_awaited": ("(IS_SPLIT || offers_operands)", "1'b1"),
    "result_is_not_held": ("result_valid && result_ready", "result_valid"),
    "foreign_word_is_taken": ("!is_custom", "1'b0"),
}


@pytest.fixture(scope="module")
def testbench(tmp_path_factory):
    """Runs it with these plusargs. A fault's name switches that fault on."""
    files = verilog.files(SET)
    for name, (right, wrong) in FAULTS.items():
        before, after = files["ise_xif.v"].rsplit(right, 1)
        files["ise_xif.v"] = f'{before}($test$plusargs("{name}") != 0 ? {wrong} : {right}){after}'
    folder = save(files, tmp_path_factory.mktemp("xif"))
    verilator(folder, "--binary", "--top-module", "ise_testbench", "-GXIF_RUNS=4", *QUICK_BUILD)
    program = folder / "obj_dir/Vise_testbench"
    return lambda *arguments: subprocess.run(
        [program, *arguments], capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize("seed", seeds(5))
def test_every_committed_word_gives_its_result_through_stalls_and_kills(seed, testbench):
    assert testbench(f"+seed={seed}").stdout.startswith("PASS")


@pytest.mark.parametrize("fault", FAULTS)
def test_the_testbench_finds_a_fault_in_the_protocol(fault, testbench):
    failed = testbench(f"+{fault}")
    assert failed.returncode
    assert "FAIL: CV-X-IF" in failed.stdout
    if fault == "killed_word_changes_state":
        assert "a result is wrong" in failed.stdout


def test_no_path_within_a_cycle_could_close_a_loop_through_a_core():
    require_yosys()
    files = {name: text for name, text in verilog.files(SET).items() if name != verilog.TESTBENCH}
    design = FlatModule(files, "ise_xif")

    def inputs_read_by(*outputs):
        nets = {net for output in outputs for net in design.wires[output]}
        pending = list(nets)
        while pending:
            if (cell := design.drivers.get(pending.pop())) and cell.kind != "$dff":
                pending += (fresh := set().union(*cell.inputs.values()) - nets)
                nets |= fresh
        inputs = re.findall(r"input wire (?:\[.*\] )?(\w+)", files["ise_xif.v"])
        return {name for name in inputs if nets.intersection(design.wires[name])}

    assert inputs_read_by("result_valid", "result_data", "result_id", "result_we") == {"rst_n"}
    expected = {"rst_n", "issue_req_instr", "register_valid", "register_rs_valid", "result_ready"}
    assert inputs_read_by("issue_ready", "register_ready") == expected


def test_a_unit_with_registers_refuses_several_harts(tmp_path):
    files = verilog.files(SET)
    save(files, tmp_path)
    command = [tool("verilator"), "--lint-only", "--top-module", "ise_xif", "-GX_NUM_HARTS=2"]
    refused = subprocess.run([*command, *files], cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode
    assert "X_NUM_HARTS_must_be_1" in refused.stderr


def test_a_set_that_accesses_memory_has_no_wrapper_and_its_page_says_so():
    ises = set_of(*schedules(vector_sum(), Host(3.5))).model_copy(update={"cycle_delay": 3.5})
    assert "ise_xif.v" not in verilog.files(ises)
    assert "CV-X-IF 1.0 has no way to memory" in page.files(ises)["instructions.md"]
