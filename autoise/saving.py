"""Writes records, and folders of files."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.model.record import Record


def as_json(record: Record) -> str:
    return record.model_dump_json(indent=1) + "\n"


def save_files(files: Mapping[str, str | bytes], folder: Path, what: str) -> None:
    """All are written aside first, so earlier files are only ever replaced by a whole set."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".saving-", dir=folder) as staging:
            for number, (name, contents) in enumerate(files.items()):
                data = contents.encode() if isinstance(contents, str) else contents
                Path(staging, str(number)).write_bytes(data)
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=(folder / name).parent).close()
            for number, name in enumerate(files):
                Path(staging, str(number)).replace(folder / name)
    except OSError as error:
        raise AutoiseError(f"{folder}: cannot save {what} there: {error.strerror}") from None
