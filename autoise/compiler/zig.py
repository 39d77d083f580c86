"""The clang, lld and C library inside the `ziglang` wheel."""

import re
from collections.abc import Mapping
from pathlib import Path

import ziglang

from autoise import cache, processes

HOME = Path(ziglang.__file__).parent

# As inline assembly can.
_READS_A_FILE = re.compile(rb"\.inc(bin|lude)\b")


class ToolError(Exception):
    """A tool failed; the message is what it printed."""


def run(
    *arguments: str | Path,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    max_output: int | None = None,
) -> bytes:
    done = processes.run([HOME / "zig", *arguments], stdin, cwd, env, max_output)
    if max_output is not None and len(done.stdout) > max_output:
        raise ToolError(f"error: the compiler makes more than {max_output >> 20} MiB of it")
    if done.returncode:
        raise ToolError(done.stderr.decode(errors="replace") or f"status {done.returncode}")
    return done.stdout


def clang(language: str, text: bytes, *flags: str) -> bytes:
    """Of text that includes no header, so that the answer can be kept."""
    arguments = ("clang", *flags, "-fdebug-compilation-dir=.", "-o", "-", "-x", language, "-")
    if _READS_A_FILE.search(text):
        return run(*arguments, stdin=text)
    return cache.remembered((*arguments, text), lambda: run(*arguments, stdin=text))


def clang_version() -> str:
    return clang("c", b"", "--version").decode().splitlines()[0]
