"""Running outside programs, and keeping what they build."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from autoise import cache, processes
from autoise.errors import AutoiseError


def run(command: Sequence[str | Path], folder: Path) -> str:
    """Returns what it printed."""
    try:
        done = processes.run(command, cwd=folder)
    except OSError as error:
        raise AutoiseError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        cause = next((line for line in lines if "rror" in line), lines[-1] if lines else "")
        raise AutoiseError(f"{Path(command[0]).name} failed (status {done.returncode}): {cause}")
    return done.stdout.decode(errors="replace")


def built(
    sources: Mapping[str, str], tools: Sequence[str], make: Callable[[Path], Path], target: Path
) -> Path:
    """Puts at `target` what `make` builds from a folder of `sources`, unless it is cached."""

    def build() -> bytes:
        with tempfile.TemporaryDirectory() as name:
            for file, text in sources.items():
                Path(name, file).write_text(text, encoding="utf-8")
            return make(Path(name)).read_bytes()

    target.write_bytes(cache.cached([*tools, *sources.keys(), *sources.values()], build))
    target.chmod(0o755)
    return target
