"""Calls that would take hours, each in work that Python cannot interrupt, and a Ctrl-C for them."""

import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

import autoise
from autoise.parallel import interruptible

SLOW_TO_ASSEMBLE = 'int main(void) { __asm__(".rept 50000\\n" ".rept 50000\\n.endr\\n.endr"); }'


def simulator():
    Path("endless.c").write_text("int main(void) { for (;;); }")
    autoise.simulate("endless.c", autoise.Options(run_limit=10**15))


def compiler():
    Path("slow.c").write_text(SLOW_TO_ASSEMBLE)
    autoise.simulate("slow.c")


def enumeration():
    lines = ["p convex 6000 4000 wide 1", *(f"n {node} 1 0" for node in range(1, 6001))]
    lines += [f"e {node} {node + 2000}" for node in range(1, 4001)]
    Path("wide.txt").write_text("\n".join(lines))
    autoise.count_subgraphs("wide.txt", "8/8")


def search():
    lines = [f"a = (a << {i % 13 + 1} ^ b) + (a >> 3); b = (b >> 5 ^ a) - b;" for i in range(60)]
    source = f"unsigned kernel(unsigned a, unsigned b) {{ {' '.join(lines)} return a + b; }}"
    Path("chain.c").write_text(source)
    autoise.analyze("chain.c", autoise.Options(function="kernel", ports=["8/4"], effort=1000))


def scheduler():
    chains = (f"a{i} = x{i} * y{i}\nb{i} = a{i} + x{i}\nc{i} = b{i} * y{i}\n" for i in range(20))
    Path("chains.op3").write_text("".join(chains))
    autoise.schedule(
        "chains.op3", multipliers=[4], outputs=[f"c{i}" for i in range(20)], effort=1000
    )


@interruptible
def solver():
    from ortools.sat.python import cp_model

    from autoise.solver import minimum

    # Market split, which is famously hard for its size.
    model, source = cp_model.CpModel(), random.Random(0)
    chosen = [model.new_bool_var("") for _ in range(70)]
    for _ in range(8):
        weights = [source.randrange(100) for _ in chosen]
        model.add(cp_model.LinearExpr.weighted_sum(chosen, weights) == sum(weights) // 2)
    minimum(model, work=10**6)


JOBS = {job.__name__: job for job in (simulator, compiler, enumeration, search, scheduler, solver)}

# Only so that a failure ends: the jobs would go on for hours.
PATIENCE = 60


def interrupt(command, folder, after_cpu_seconds=3.5, how=signal.SIGINT):
    """Signals the process alone, so its children end only if it ends them. Gives the delay too."""
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and cpu_seconds(process) < after_cpu_seconds:
                time.sleep(0.1)
            assert process.poll() is None
            children, start = process.children(recursive=True), time.monotonic()
            process.send_signal(how)
            printed, _ = process.communicate(timeout=PATIENCE)
        finally:
            if process.poll() is None:
                process.kill()
    assert not any(map(is_running, children))
    return process.returncode, printed, time.monotonic() - start


def is_running(process):
    """A kill takes a moment, and an orphan may stay a zombie."""
    for _ in range(300):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
        except psutil.NoSuchProcess:
            return False
        time.sleep(0.1)
    return True


def cpu_seconds(process):
    try:
        return sum(sum(member.cpu_times()[:2]) for member in (process, *process.children(True)))
    except psutil.NoSuchProcess:
        return 0


if __name__ == "__main__":
    try:
        JOBS[sys.argv[1]]()
    except KeyboardInterrupt:
        # Python waits for its other threads before it exits.
        print("interrupted")
