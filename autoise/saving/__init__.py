"""Writes output folders, by one rule: replace or remove only what we wrote and nobody changed."""

import hashlib
import itertools
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from autoise import signals
from autoise.errors import AutoiseError
from autoise.locking import locked
from autoise.model.record import Record
from autoise.saving import adoption, layouts, record
from autoise.saving.record import SavedFile

_STAGING = ".autoise-saving-"


@dataclass(frozen=True)
class Contents:
    """What a command puts in a folder."""

    files: Mapping[str, str | bytes] = field(default_factory=dict)
    expected: Sequence[str] = ()
    """Before the work: the names that the files may have, as in `layouts`."""
    is_outdated: Callable[[SavedFile], bool] = lambda entry: False
    """Whether an earlier file would pass for one of these, and so has to go."""
    origin: str = ""
    """Noted in each file's entry."""
    folders: Mapping[str, "Contents"] = field(default_factory=dict)
    """Output folders in their own right, each with its own record."""


def as_json(written: Record) -> str:
    return written.model_dump_json(indent=1) + "\n"


def check(contents: Contents, folder: Path, what: str) -> None:
    """Raises what `save` would, and changes nothing."""
    with _explained(folder, what):
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            fault = "is read-only" if nearest.is_dir() else "is not a folder"
            raise AutoiseError(f"{folder}: cannot save {what} there: {nearest} {fault}")
        if nearest == folder:
            with locked(folder):
                _refuse(_obstacles(contents, folder))


def save(contents: Contents, folder: Path, what: str) -> None:
    """With anything in the way, nothing is written."""
    with _explained(folder, what):
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder) as is_alone:
            for leftover in folder.glob(f"{_STAGING}*") if is_alone else ():
                shutil.rmtree(leftover, ignore_errors=True)
            if contents.folders:
                _refuse(_obstacles(contents, folder))
            for name, inner in contents.folders.items():
                save(inner, folder / name, what)
            staging = tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder)
            with staging, signals.cleanup_on_signal(staging.cleanup):
                _write(contents, folder, Path(staging.name))


def save_files(files: Mapping[str, str | bytes], folder: Path, what: str) -> None:
    save(Contents(files), folder, what)


def new_folder(parent: Path, stem: str) -> Path:
    """Makes the first of `stem-1`, `stem-2` and so on that does not exist."""
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := parent / f"{stem}-{number}").mkdir()
            break
    return folder


class _SavePlan:
    """What saving would do to the files that are in a folder now."""

    def __init__(self, contents: Contents, folder: Path) -> None:
        self.obstacles: dict[Path, str] = {}
        self.displaced: dict[str, SavedFile] = {}
        """The files to replace or remove."""
        self._folder = folder
        recorded = record.read(folder)
        self.is_record_damaged = recorded is None and os.path.lexists(folder / record.NAME)
        self.entries = adoption.adopted(folder) if recorded is None else recorded
        self._versions: dict[str, dict[str, SavedFile]] = defaultdict(dict)
        for entry in self.entries:
            self._versions[entry.name][entry.sha256] = entry

        subfolders = (f"{name}/*" for name in contents.folders)
        for name in (*contents.files, *contents.expected, *subfolders):
            self._check_way_to(name)
        for name in (*contents.files, *layouts.present(folder, contents.expected)):
            self._displace(name, "replace", contents.files.get(name))
        outdated = {entry.name for entry in self.entries if contents.is_outdated(entry)}
        for name in sorted(outdated - contents.files.keys()):
            self._displace(name, "remove")

    def _displace(self, name: str, verb: str, new: str | bytes | None = None) -> None:
        path, versions = self._folder / name, self._versions[name]
        if not os.path.lexists(path) or not self._check_way_to(name):
            return
        if not record.is_plain_file(path):
            kind = "symbolic link" if path.is_symlink() else "folder" if path.is_dir() else "device"
            fault = f"this is a {kind}, and autoise"
        elif (digest := record.digest_of(path)) == (new is not None and _digest(new)):
            return
        elif digest in versions:
            self.displaced[name] = versions[digest]
            return
        elif versions:
            fault = "this has changed since autoise wrote it, so autoise"
        else:
            fault = "autoise did not write this, and"
        self.obstacles.setdefault(path, f"{fault} will not {verb} it")

    def _check_way_to(self, name: str) -> bool:
        for part in PurePath(name).parents[-2::-1]:
            path = self._folder / part
            if path.is_symlink():
                fault = "this is a symbolic link, and autoise will not write through it"
            elif path.exists() and not path.is_dir():
                fault = "autoise needs a folder here, and will not replace the file"
            elif path.exists() and not os.access(path, os.W_OK | os.X_OK):
                fault = "this folder is read-only"
            else:
                continue
            self.obstacles.setdefault(path, fault)
            return False
        return True


def _obstacles(contents: Contents, folder: Path) -> dict[Path, str]:
    found = _SavePlan(contents, folder).obstacles
    for name, inner in contents.folders.items():
        if folder / name not in found:
            found |= _obstacles(inner, folder / name)
    return found


def _refuse(obstacles: Mapping[Path, str]) -> None:
    if obstacles:
        (path, fault), *others = obstacles.items()
        more = f" (also in the way: {', '.join(str(path) for path, _ in others)})" if others else ""
        raise AutoiseError(f"{path}: {fault}; move it, or choose another folder{more}")


def _write(contents: Contents, folder: Path, staging: Path) -> None:
    def note(entries: list[SavedFile]) -> None:
        (staging / record.NAME).write_bytes(record.as_bytes(entries))
        (staging / record.NAME).replace(folder / record.NAME)

    # All are written aside first, so a full disk leaves the earlier ones whole.
    for number, data in enumerate(contents.files.values()):
        (staging / str(number)).write_bytes(_encoded(data))
    new = [
        SavedFile(name=name, sha256=_digest(data), origin=contents.origin)
        for name, data in contents.files.items()
    ]
    plan = _SavePlan(contents, folder)
    _refuse(plan.obstacles)
    if plan.is_record_damaged:
        _back_up([record.NAME], folder)
    # Wherever a kill stops what follows, each file is then in one of the listed versions.
    note([*plan.entries, *new])
    _back_up([name for name, entry in plan.displaced.items() if entry.adopted], folder)
    for name in plan.displaced.keys() - contents.files.keys():
        (folder / name).unlink(missing_ok=True)
    for number, name in enumerate(contents.files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / str(number)).replace(folder / name)
    others = (entry for entry in plan.entries if entry.name not in contents.files)
    note([*(entry for entry in others if os.path.lexists(folder / entry.name)), *new])


def _back_up(names: Sequence[str], folder: Path) -> None:
    """The suffix keeps them from a tool that takes every `.v` or `.c` below the folder."""
    if not names:
        return
    backup = new_folder(folder, "backup")
    for name in names:
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(backup / f"{name}.bak")
    print(f"Earlier files that may hold your edits are now in {backup}", file=sys.stderr)


def _encoded(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _digest(data: str | bytes) -> str:
    return hashlib.sha256(_encoded(data)).hexdigest()


@contextmanager
def _explained(folder: Path, what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f" ({error.filename2 or error.filename})" if error.filename else ""
        raise AutoiseError(f"{folder}: cannot save {what} there: {error.strerror}{place}") from None
