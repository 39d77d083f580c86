"""Ctrl-C ends every kind of long work. `benchmarks/commands.py` measures how soon."""

import signal
import subprocess
import sys
import time

import long_jobs
import psutil
import pytest
from conftest import AUTOISE

# Only so that a failure ends: the jobs would go on for hours.
PATIENCE = 60


def interrupt(command, folder, after_cpu_seconds=3.5):
    """Signals the process alone, so its children end only if it ends them. Gives the delay too."""
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and cpu_seconds(process) < after_cpu_seconds:
                time.sleep(0.1)
            assert process.poll() is None
            children, start = process.children(), time.monotonic()
            process.send_signal(signal.SIGINT)
            printed, _ = process.communicate(timeout=PATIENCE)
        finally:
            if process.poll() is None:
                process.kill()
    assert not any(child.is_running() for child in children)
    return process.returncode, printed, time.monotonic() - start


def cpu_seconds(process):
    try:
        return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))
    except psutil.NoSuchProcess:
        return 0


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
