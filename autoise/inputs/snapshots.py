"""Copies the files and folders of `--file` into memory. No simulation reads the host's."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

from autoise import cache as disk_cache
from autoise.errors import AutoiseError, suggestion
from autoise.inputs.files import MAX_BYTES
from autoise.model.snapshot import Snapshot, SnapshotEntry, absolute
from autoise.options import GivenFile

MAX_ENTRIES = 100_000

_Found = tuple[bytes, bytes, os.stat_result | None]
"""A path for the program, the host's, and what is there, unless that is not to be known."""


class SnapshotTaker:
    """Takes the snapshots of all a program's inputs, which share the limits and the bytes."""

    def __init__(self) -> None:
        self._entries_left, self._bytes_left = MAX_ENTRIES, MAX_BYTES
        self._copied = cache(self._copy)

    def snapshot(self, files: Sequence[GivenFile]) -> Snapshot:
        if not files:
            return Snapshot()
        pairs = dict.fromkeys(f if isinstance(f, tuple) else (os.fspath(f), f) for f in files)
        copies = {name: self._copied(name, os.fspath(path)) for name, path in pairs}
        # What was named itself replaces the link that its folder has there.
        ordered = sorted(copies.values(), key=lambda copy: len(copy[1][0].path))
        entries = tuple(entry for _, own in ordered for entry in own)
        digest = disk_cache.digest([digest for digest, _ in ordered])
        return Snapshot(tuple(copies), os.getcwdb(), digest, entries)

    def _copy(self, name: str, path: str) -> tuple[str, list[SnapshotEntry]]:
        """The digest and the entries, of which the first is the name's own."""
        try:
            root = absolute(os.getcwdb(), os.fsencode(name))
            entries = self._entries(root, os.fsencode(path))
        except OSError as error:
            raise AutoiseError(f"--file {path or repr(path)}: {error.strerror}") from None
        except ValueError:
            raise AutoiseError(f"--file {path!r}: no file can have this name") from None
        except AutoiseError as error:
            raise AutoiseError(f"--file {path}: {error}") from None
        entries += _passages(name)
        return disk_cache.digest([part for entry in entries for part in entry]), entries

    def _entries(self, root: bytes, path: bytes) -> list[SnapshotEntry]:
        try:
            status = os.stat(path)
        except FileNotFoundError:
            if not path or os.path.islink(path) or not Path(os.fsdecode(path)).parent.is_dir():
                raise
            return [SnapshotEntry(root, "new", _likely_meant(os.fsdecode(path)))]
        if not stat.S_ISDIR(status.st_mode) and not stat.S_ISREG(status.st_mode):
            raise AutoiseError("it is neither a plain file nor a folder; a pipe can be the --stdin")
        # All is counted before anything is read.
        first, *others = self._walk((root, path, status))
        return [self._entry(*first), *(self._entry_or_withheld(*found) for found in others)]

    def _walk(self, top: _Found) -> Iterator[_Found]:
        """It follows no link, so it neither leaves the folder nor goes round in a circle."""
        pending = [self._counted(top)]
        while pending:
            path, source, status = found = pending.pop()
            try:
                if status and stat.S_ISDIR(status.st_mode):
                    pending += sorted(map(self._counted, _listed(path, source)), reverse=True)
            except OSError:
                if found is top:
                    raise
                status = None
            yield path, source, status

    def _counted(self, found: _Found) -> _Found:
        status = found[2]
        self._entries_left -= 1
        if self._entries_left < 0:
            raise AutoiseError(f"the given files and folders number more than {MAX_ENTRIES:,}")
        self._take_room(status.st_size if status and stat.S_ISREG(status.st_mode) else 0)
        return found

    def _take_room(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise AutoiseError(f"the given files hold more than the limit of {MAX_BYTES >> 20} MiB")

    def _entry(self, path: bytes, source: bytes, status: os.stat_result | None) -> SnapshotEntry:
        match status and stat.S_IFMT(status.st_mode):
            case stat.S_IFDIR:
                return SnapshotEntry(path, "folder")
            case stat.S_IFLNK:
                return SnapshotEntry(path, "link", os.readlink(source))
            case stat.S_IFREG if status:
                return SnapshotEntry(path, "file", self._contents(source, status.st_size))
        return SnapshotEntry(path, "withheld")

    def _entry_or_withheld(
        self, path: bytes, source: bytes, status: os.stat_result | None
    ) -> SnapshotEntry:
        try:
            return self._entry(path, source, status)
        except OSError:
            return SnapshotEntry(path, "withheld")

    def _contents(self, source: bytes, size: int) -> bytes:
        """Some of the kernel's files are longer than they say, and some never answer."""
        with open(
            source, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)
        ) as file:
            data = file.read(size + 1) or b""
            if len(data) > size:
                data += file.read(self._bytes_left) or b""
        self._take_room(len(data) - size)
        return data


def _listed(path: bytes, source: bytes) -> Iterator[_Found]:
    with os.scandir(source) as entries:
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                status = None
            yield os.path.join(path, entry.name), entry.path, status


def _likely_meant(path: str) -> bytes:
    folder, name = os.path.split(path)
    try:
        return os.fsencode(suggestion(name, os.listdir(folder or ".")))
    except OSError:
        return b""


def _passages(name: str) -> list[SnapshotEntry]:
    """The folders that a name such as `a/../b` goes through."""
    *folders, _ = Path(name).parts or ["."]
    paths = accumulate(map(os.fsencode, folders), absolute, initial=os.getcwdb())
    return [SnapshotEntry(path, "passage") for path in paths]
