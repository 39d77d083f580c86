"""Reading a file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from autoise.errors import AutoiseError, suggestion

BUNDLED = Path(__file__).parent.parent / "bundled"

MAX_BYTES = 256 << 20
MAX_TYPED_BYTES = 1 << 20
"""For what people type, and slower parsers read: profiles, studies and formulas."""


def read_stream(stream: BinaryIO, name: str | Path, limit: int = MAX_BYTES) -> bytes:
    """A device or a pipe may never end, and has no size to ask for."""
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise AutoiseError(f"{name}: it is larger than the limit of {limit >> 20} MiB")
    return data


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            return read_stream(file, path, limit)
    except OSError as error:
        raise AutoiseError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise AutoiseError(f"{str(path)!r}: no file can have this name") from None


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AutoiseError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def bundled_or_own(name_or_path: str | Path, bundled: Mapping[str, Path], kind: str) -> Path:
    path = bundled.get(str(name_or_path), Path(name_or_path))
    if not os.path.exists(path):
        hint = suggestion(str(name_or_path), bundled)
        raise AutoiseError(f"{path}: no such file or {kind} (there are {', '.join(bundled)}){hint}")
    return path
