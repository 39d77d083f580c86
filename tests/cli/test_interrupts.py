"""A signal ends every kind of long work. `benchmarks/commands.py` measures how soon."""

import os
import signal
import subprocess
import sys

import long_jobs
import pytest
from environment import AUTOISE
from long_jobs import interrupt

from autoise.saving import save_files


@pytest.mark.parametrize("job", long_jobs.JOBS)
def test_a_script_can_go_on_after_ctrl_c_with_nothing_left_running(job, tmp_path):
    status, printed, _ = interrupt([sys.executable, long_jobs.__file__, job], tmp_path)
    assert (status, printed) == (0, "interrupted\n")


def test_the_command_leaves_with_status_130_and_keeps_earlier_reports(write, tmp_path):
    write("endless.c", "int main(void) { for (;;); }")
    save_files({"result.json": "earlier"}, tmp_path / "out", "the reports")
    earlier = tmp_path / "out/result.json"
    command = [AUTOISE, "analyze", "endless.c", "--run-limit", str(10**15), "--out", "out"]
    status, printed, _ = interrupt(command, tmp_path)
    assert (status, printed, earlier.read_text()) == (130, "", "earlier")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.mark.parametrize(
    ("command", "how"), [("simulate", signal.SIGHUP), ("sweep", signal.SIGTERM)]
)
def test_a_command_that_is_told_to_end_leaves_nothing(command, how, temporary, write, tmp_path):
    write("slow.c", long_jobs.SLOW_TO_ASSEMBLE)
    status, _, _ = interrupt([AUTOISE, command, "slow.c"], tmp_path, 5, how)
    assert (status, os.listdir(temporary)) == (-how, [])


GRANDCHILD = """
from autoise import parallel, processes
parallel.interruptible(processes.run)(["sh", "-c", "mktemp; (mktemp; while :; do :; done); :"])
"""


def test_a_script_that_is_told_to_end_leaves_no_grandchild(temporary, tmp_path):
    status, _, _ = interrupt([sys.executable, "-c", GRANDCHILD], tmp_path, 1, signal.SIGTERM)
    assert (status, os.listdir(temporary)) == (-signal.SIGTERM, [])


@pytest.mark.parametrize(
    ("prefix", "how", "expected"),
    [([], signal.SIGINT, (130, "\nInterrupted\n")), (["nohup"], signal.SIGHUP, (7, ""))],
)
def test_a_signal_during_the_first_imports(prefix, how, expected, write):
    stand_in = write("click.py", f"import os\nos.kill(os.getpid(), {how.value})\nos._exit(7)")
    env = os.environ | {"PYTHONPATH": str(stand_in.parent)}
    done = subprocess.run([*prefix, AUTOISE], env=env, input="", capture_output=True, text=True)
    assert (done.returncode, done.stderr) == expected
