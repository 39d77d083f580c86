"""The files that a program is given, as they were when the command started."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from autoise.model.record import Message, Record

_HOW_TO_GIVE_A_FILE = "--file PATH lets a program read or write a file or folder"


class SnapshotEntry(NamedTuple):
    """One name among a program's files."""

    path: bytes
    """Absolute, and without `.` or `..`."""
    kind: Literal["file", "folder", "link", "withheld", "new", "passage"]
    """What is `withheld` is there but cannot be opened, and what is `new` may be created. A
    `passage` is a folder that only leads to what was given."""
    data: bytes = b""
    """A file's contents or a link's target; for a new name, a hint in case it is misspelt."""


@dataclass(frozen=True)
class Snapshot:
    """Every run starts from these, and none reaches the host's own."""

    names: tuple[str, ...] = ()
    """As the user wrote them."""
    working_folder: bytes = b"/"
    digest: str = ""
    """Of the entries."""
    entries: tuple[SnapshotEntry, ...] = field(default=(), compare=False, repr=False)

    def name_of(self, path: bytes) -> str:
        """An entry's path, starting as the name that it was given under does."""
        for name in map(os.fsencode, self.names):
            root = absolute(self.working_folder, name)
            if posixpath.commonpath([root, absolute(b"/", path)]) == root:
                path = posixpath.normpath(posixpath.join(name, posixpath.relpath(path, root)))
                break
        return path.decode(errors="replace")


def absolute(folder: bytes, name: bytes) -> bytes:
    """By the name alone, whatever links the host has."""
    return b"/" + posixpath.normpath(posixpath.join(folder, name)).lstrip(b"/")


class WrittenFile(Record):
    """A file that a program made or changed, in its private copy."""

    name: Message
    size: int
    sha256: str


def with_file_advice(sentence: str, refusals: Sequence[str]) -> str:
    """A sentence about what the simulator refused, without its full stop."""
    has_file = any(refusal.startswith("the file ") for refusal in refusals)
    return f"{sentence}; {_HOW_TO_GIVE_A_FILE}" if has_file else sentence
