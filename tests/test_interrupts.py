"""Ctrl-C ends every kind of long work. `benchmarks/commands.py` measures how soon."""

import sys

import long_jobs
import pytest
from conftest import AUTOISE
from long_jobs import interrupt


@pytest.mark.parametrize("job", long_jobs.JOBS)
def test_a_script_can_go_on_after_ctrl_c_with_nothing_left_running(job, tmp_path):
    status, printed, _ = interrupt([sys.executable, long_jobs.__file__, job], tmp_path)
    assert (status, printed) == (0, "interrupted\n")


def test_the_command_leaves_with_status_130_and_keeps_earlier_reports(write, tmp_path):
    write("endless.c", "int main(void) { for (;;); }")
    earlier = write("out/result.json", "earlier")
    command = [AUTOISE, "analyze", "endless.c", "--run-limit", str(10**15), "--out", "out"]
    status, printed, _ = interrupt(command, tmp_path)
    assert (status, printed, earlier.read_text()) == (130, "", "earlier")
