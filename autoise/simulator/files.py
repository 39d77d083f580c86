"""What runs have done with the files that they were given."""

import hashlib
from collections.abc import Sequence

from autoise.errors import AutoiseError
from autoise.model.snapshot import WrittenFile
from autoise.simulator.builtin import Execution


def changes(run: Execution) -> dict[str, tuple[str, bytes]]:
    """By name, what is not as it was given: its kind now, which may be `removed`, and its bytes."""
    name_of = run.setup.files.name_of
    return {name_of(path): (kind, data) for path, kind, data in run.outcome.changed_files()}


def written_files(run: Execution) -> tuple[WrittenFile, ...]:
    return tuple(
        WrittenFile(name=name, size=len(data), sha256=hashlib.sha256(data).hexdigest())
        for name, (kind, data) in changes(run).items()
        if kind == "file"
    )


def never_created(run: Execution) -> list[str]:
    """The given names that no file had, either before the run or during it."""
    return [*map(run.setup.files.name_of, run.outcome.never_created)]


def check_given_names(runs: Sequence[Execution]) -> None:
    """A name that does not exist is taken for an output, so one that no run creates is a slip."""
    new = [(run, at) for run in runs for at in run.setup.files.entries if at.kind == "new"]
    created = {at.path for run, at in new if at.path not in run.outcome.never_created}
    for run, (path, _, hint) in new:
        if path not in created:
            raise AutoiseError(
                f"--file {run.setup.files.name_of(path)}: there is no such file or folder, and the "
                f"program does not create it{hint.decode(errors='replace')}"
            )
