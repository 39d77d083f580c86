"""Keeps what took long to make, by the content that it was made from."""

import contextlib
import hashlib
import os
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

from autoise import _native

_MAX_BYTES = 500 << 20
_PACKAGE = Path(__file__).parent


def home() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("AUTOISE_CACHE") or Path(user_cache, "autoise")).absolute()


def digest(parts: Iterable[str | bytes]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hashed.update(b"%d:" % len(data) + data)
    return hashed.hexdigest()


@cache
def release() -> str:
    """Names the sources of this autoise, and the packages that decide its results."""
    suffixes = ("py", "c", "ld", "txt")
    files = sorted(path for suffix in suffixes for path in _PACKAGE.rglob(f"*.{suffix}"))
    own = (path for path in files if "bundled" not in path.relative_to(_PACKAGE).parts)
    packages = map(version, ("ziglang", "llvmlite", "ortools"))
    return digest([*map(Path.read_bytes, own), _native.SOURCE_DIGEST, *packages])


def cached(key: Sequence[str | bytes], make: Callable[[], bytes]) -> bytes:
    """A cache that is damaged, or cannot be read or written, only costs time."""
    path = _folder() / digest(key)
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            os.utime(path)
            return stored[32:]
    made = make()
    with contextlib.suppress(OSError):
        write_whole(path, hashlib.sha256(made).digest() + made)
        _evictor.note(len(made))
    return made


def write_whole(path: Path, data: bytes) -> None:
    """Another run sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def _folder() -> Path:
    return home() / f"objects-zig{_zig_version()}"


@cache
def _zig_version() -> str:
    return version("ziglang")


class _Evictor:
    """Removes the entries used longest ago: after a first write, and after each further tenth."""

    def __init__(self) -> None:
        self._allowance = 0
        self._lock = threading.Lock()

    def note(self, written: int) -> None:
        with self._lock:
            self._allowance -= written
            if self._allowance >= 0:
                return
            self._allowance = _MAX_BYTES // 10
        entries = []
        for entry in os.scandir(_folder()):
            with contextlib.suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        kept = 0
        for _, size, path in sorted(entries, reverse=True):
            kept += size
            if kept > _MAX_BYTES:
                Path(path).unlink(missing_ok=True)


_evictor = _Evictor()
