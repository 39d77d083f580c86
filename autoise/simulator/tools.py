"""Running outside programs, and keeping what they build."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from autoise import cache, processes
from autoise.errors import AutoiseError


def run(command: Sequence[str | Path], folder: Path) -> str:
    """Returns what the program printed. Its failure is reported to the user."""
    try:
        done = processes.run(command, cwd=folder)
    except OSError as error:
        raise AutoiseError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        cause = next((line for line in lines if "rror" in line), lines[-1] if lines else "")
        raise AutoiseError(f"{Path(command[0]).name} failed (status {done.returncode}): {cause}")
    return done.stdout.decode(errors="replace")


def cached_build(
    command: Sequence[str], version: str, sources: Mapping[str, str], product: str, target: Path
) -> Path:
    """Copies to `target` the file `product` that `command` builds in a folder of `sources`.

    The sources, except for headers, are added to the command.
    """

    def build() -> bytes:
        with tempfile.TemporaryDirectory() as name:
            for file, text in sources.items():
                Path(name, file).write_text(text, encoding="utf-8")
            run([*command, *(file for file in sources if not file.endswith(".h"))], Path(name))
            return Path(name, product).read_bytes()

    target.write_bytes(cache.cached([version, *command, *sources.keys(), *sources.values()], build))
    target.chmod(0o755)
    return target
