"""Bounds on a program that reads a user's text, a few lines of which can ask for endless work."""

import resource
import signal
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple


class Allowance(NamedTuple):
    """The memory and the time that one run of a tool may take."""

    mebibytes: int
    seconds: int
    """Of the processor's time, so a busy machine changes nothing."""

    def imposed_on(self, command: Sequence[str | Path]) -> list[str | Path]:
        """The shell sets the limits, as Python cannot safely do so once it has threads."""
        kibibytes = _at_most_inherited(resource.RLIMIT_DATA, self.mebibytes << 20) >> 10
        seconds = _at_most_inherited(resource.RLIMIT_CPU, self.seconds)
        script = f'ulimit -c 0; ulimit -S -d {kibibytes}; ulimit -S -t {seconds}; exec "$@"'
        return ["/bin/sh", "-c", script, "sh", *command]

    def exceeded_by(self, done: CompletedProcess[bytes]) -> str | None:
        if done.returncode == -signal.SIGXCPU:
            return f"more than {self.seconds} seconds"
        signs = (b"LLVM ERROR: out of memory", b"bad_alloc", b"Cannot allocate memory")
        if done.returncode and any(sign in done.stderr for sign in signs):
            return f"more than {self.mebibytes:,} MiB of memory"
        return None


def _at_most_inherited(kind: int, wanted: int) -> int:
    inherited, _ = resource.getrlimit(kind)
    return wanted if inherited == resource.RLIM_INFINITY else min(wanted, inherited)
