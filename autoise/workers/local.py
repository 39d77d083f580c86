"""Worker processes on this machine.

The standard pools fail every job when one worker dies, cannot keep a group on one worker, and run
the caller's script again in each.
"""

import gc
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple, cast

from autoise.parallel import GC_THRESHOLD, parallel_map, stopped_by
from autoise.workers import Done, Group, Job, WorkerDied, Workers


class Processes(Workers):
    """A pool of local processes, each started when it is first needed."""

    def __init__(self, count: int) -> None:
        self._workers = [_Worker() for _ in range(count)]

    def _attempt(self, job: Job, groups: Sequence[Group], done: Done) -> None:
        waiting = [deque(range(len(group.items))) for group in groups]
        attending = [0] * len(groups)
        lock = threading.Lock()

        def take(group: int | None) -> tuple[int, int] | None:
            """From the same group, or else from the one with most left for each worker on it."""
            with lock:
                if group is None or not waiting[group]:
                    left = [number for number, items in enumerate(waiting) if items]
                    if not left:
                        return None
                    group = max(left, key=lambda other: (not attending[other], len(waiting[other])))
                    attending[group] += 1
                return group, waiting[group].popleft()

        def attend(worker: _Worker) -> None:
            group = None
            while taken := take(group):
                group, item = taken
                done(group, item, worker.ask(job, groups[group].shared, groups[group].items[item]))

        needed = self._workers[: sum(map(len, waiting))]
        # A job that is tried alone gets all the memory.
        for idle in self._workers[len(needed) :]:
            idle.close()
        parallel_map(attend, needed, threads=len(needed))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class _Running(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: Connection
    scratch: str
    """For its temporary files, which it cannot remove when it is killed."""


class _Worker:
    """Starts when it is first asked, and again after it has died."""

    def __init__(self) -> None:
        self._running: _Running | None = None

    def ask(self, job: Job, shared: bytes, item: bytes) -> bytes | Exception:
        if self._running and self._running.connection.poll():  # It died while it was idle.
            self.close()
        process, connection, _ = self._running = self._running or _start()
        with stopped_by(self._kill), suppress(EOFError, OSError):
            connection.send((job, shared, item))
            return cast(bytes | Exception, connection.recv())
        self.close()
        status = process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return WorkerDied(f"its worker died twice ({cause}), perhaps for want of memory")

    def _kill(self) -> None:
        if running := self._running:
            # macOS refuses a group that holds only a zombie.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(running.process.pid, signal.SIGKILL)

    def close(self) -> None:
        self._kill()
        running, self._running = self._running, None
        if running:
            running.process.communicate()
            running.connection.close()
            shutil.rmtree(running.scratch, ignore_errors=True)


def _start() -> _Running:
    """In a process group of its own, which Ctrl-C misses and which dies with its compilers."""
    ours, theirs = multiprocessing.Pipe()
    scratch = tempfile.mkdtemp(prefix="worker-")
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            process_group=0,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": scratch},
        )
    return _Running(process, ours, scratch)


def _serve(connection: Connection) -> None:
    def die_with_the_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(0, signal.SIGKILL)

    gc.set_threshold(GC_THRESHOLD)
    threading.Thread(target=die_with_the_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            job, shared, item = connection.recv()
            try:
                connection.send(job(shared, item))
            except Exception as error:
                connection.send(error)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
