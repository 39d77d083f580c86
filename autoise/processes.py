"""Runs another program."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile

from autoise.parallel import stopped_by


def run(
    command: Sequence[str | Path],
    stdin: bytes = b"",
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
    max_output: int | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """A program is killed once it has printed more than `max_output` bytes."""
    # Feeding a pipe would wait for Python's lock after every few kilobytes.
    with TemporaryFile() as given, TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=errors, cwd=cwd, env=env
        )
        assert process.stdout
        with process:
            try:
                with stopped_by(process.kill):
                    printed = process.stdout.read(-1 if max_output is None else max_output + 1)
                    if max_output is None or len(printed) <= max_output:
                        process.wait()
            finally:
                process.kill()
        errors.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, printed, errors.read())
