"""The list, kept in each output folder, of the files that autoise wrote there."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ValidationError

from autoise.inputs.files import MAX_BYTES
from autoise.model.record import Record

NAME = ".autoise-files.json"


def _inside(name: str) -> str:
    if "\0" in name or {"", ".", ".."} & set(name.split("/")):
        raise ValueError("not a path inside the folder")
    return name


class SavedFile(Record):
    """A file that autoise wrote, and so may replace. A name has several while it is being saved."""

    name: Annotated[str, AfterValidator(_inside)]
    sha256: str
    origin: str = ""
    """What it was made from, where that decides whether it is outdated."""
    adopted: bool = False
    """It was found without a record, so it may hold a user's edits."""


class _Written(Record):
    format: Literal[1]
    files: tuple[SavedFile, ...]


def read(folder: Path) -> list[SavedFile] | None:
    """None if there is no record, or none that can be trusted."""
    path = folder / NAME
    if not is_plain_file(path) or path.stat().st_size > MAX_BYTES:
        return None
    try:
        return list(_Written.model_validate_json(path.read_bytes()).files)
    except ValidationError:
        return None


def as_bytes(entries: list[SavedFile]) -> bytes:
    files = tuple(sorted(dict.fromkeys(entries), key=lambda entry: entry.name))
    written = _Written(format=1, files=files)
    return written.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"


def is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
