"""The hardware unit, its wrappers and its testbench, under Verilator."""

import pytest
from export_calls import SAMPLE
from export_tools import right_and_wrong_testbench, save, verilator
from sample_sets import IMMEDIATES, instruction, set_of

import autoise
from autoise.exporters.formats import verilog

# Its instruction fits custom-0, and the words that save its context do not.
ALMOST_TOO_MANY = set_of(instruction("wide", 3, ("select", "x0", "x1", "x2"))).model_copy(
    update={"reserved": tuple(range(1021))}
)


@pytest.mark.parametrize("ises", [SAMPLE, set_of(), set_of(*IMMEDIATES), ALMOST_TOO_MANY])
@pytest.mark.parametrize("timing", [[], ["--timing"]])
def test_the_verilog_is_lint_clean(ises, timing, write, tmp_path):
    autoise.export(write("set.json", ises.model_dump_json()), "verilog", tmp_path)
    assert not verilator(tmp_path, "--lint-only", "-Wall", *timing).stderr


def test_the_testbench_passes_the_right_unit_and_fails_a_wrong_one(tmp_path):
    save(verilog.files(SAMPLE), tmp_path)
    right, wrong = right_and_wrong_testbench(tmp_path / "ise_unit.v", "rd = y0_0")
    assert right.stdout.startswith("PASS")
    assert wrong.returncode
    assert "FAIL" in wrong.stdout
