"""Runs another program."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import psutil

from autoise.parallel import check, stopped_by


def run(
    command: Sequence[str | Path],
    stdin: bytes = b"",
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
    max_output: int | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a program to its end, or until it has printed more than `max_output` bytes.

    `env` is added to our own environment.
    """
    check()
    with (
        # Feeding a pipe would wait for Python's lock after every few kilobytes.
        TemporaryFile() as given,
        TemporaryFile() as errors,
        # A program that is killed leaves its temporary files.
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        env = {**os.environ, "TMPDIR": scratch, **(env or {})}
        given.write(stdin)
        given.seek(0)
        process = subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=errors, cwd=cwd, env=env
        )
        assert process.stdout
        with process:
            try:
                with stopped_by(partial(_kill, process)):
                    printed = process.stdout.read(-1 if max_output is None else max_output + 1)
                    if max_output is None or len(printed) <= max_output:
                        process.wait()
            finally:
                _kill(process)
        errors.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, printed, errors.read())


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kills its children too. In a process group of their own they would outlive a kill of ours."""
    if process.returncode is None:
        with suppress(psutil.Error):
            _kill_tree(psutil.Process(process.pid))


def _kill_tree(parent: psutil.Process) -> None:
    parent.suspend()  # So that it starts no more.
    try:
        for child in parent.children():
            with suppress(psutil.Error):
                _kill_tree(child)
    finally:
        parent.kill()
