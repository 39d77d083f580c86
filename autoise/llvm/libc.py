"""The target's C library: its headers, and its archives, which are built once and cached."""

import functools
import hashlib
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from autoise import cache
from autoise.errors import AutoiseError
from autoise.llvm import zig
from autoise.locking import locked
from autoise.targets.target import Target

_FILES = ("crt1.o", "libc.a", "libzigc.a", "libcompiler_rt.a")
_CHECKSUMS = "checksums"
_CXX_SETTINGS = """
    ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=1 HAS_MONOTONIC_CLOCK HAS_TERMINAL HAS_MUSL_LIBC=1
    DISABLE_VISIBILITY_ANNOTATIONS HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HAS_FILESYSTEM=1
    HAS_RANDOM_DEVICE HAS_LOCALIZATION HAS_UNICODE HAS_WIDE_CHARACTERS HAS_NO_STD_MODULES
    HAS_TIME_ZONE_DATABASE PSTL_BACKEND_SERIAL HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE"""


def include_flags(target: Target) -> list[str]:
    library = zig.HOME / "lib"
    folders = [library / "include", *(library / "libc/include" / name for name in target.HEADERS)]
    return ["-nostdinc", *(f"-idirafter{folder}" for folder in folders)]


def cxx_include_flags() -> list[str]:
    """To come before the C library's. Zig builds the C++ library with these settings."""
    folders = (zig.HOME / "lib" / name / "include" for name in ("libcxx", "libcxxabi", "libunwind"))
    settings = (f"-D_LIBCPP_{setting}" for setting in _CXX_SETTINGS.split())
    return [
        *(f"-idirafter{folder}" for folder in folders),
        *settings,
        "-fasynchronous-unwind-tables",
    ]


def runtime(target: Target) -> list[Path]:
    """The start-up object, then the archives."""
    folder = cache.home() / f"libc-{target.LIBC_NAME}-zig{version('ziglang')}"
    if not _is_sound(folder):
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with locked(folder.parent):
                # Another run may have built it while we waited.
                if not _is_sound(folder):
                    _store(_build(target), folder)
        except (OSError, zig.ToolError) as error:
            raise AutoiseError(f"{folder}: cannot build the C library: {error}") from error
    return [folder / name for name in _FILES]


@functools.cache
def symbols(target: Target) -> frozenset[str]:
    """All that the archives and `runtime.c` define."""
    names = {"_Unwind_Resume", "__gcc_personality_v0", "memcpy", "memmove", "memset"}
    for archive in runtime(target)[1:]:
        with archive.open("rb") as file:
            # The first member is the index: a count, as many offsets, and then the names.
            index = file.read(int(file.read(68)[56:66]))
        names.update(index[4 + 4 * int.from_bytes(index[:4]) :].decode().split("\0"))
    return frozenset(names)


@functools.cache
def own_runtime(target: Target) -> bytes:
    """`runtime.c` as an object file."""
    flags = (*target.FLAGS, "-O2", "-ffreestanding", "-ffunction-sections")
    source = Path(__file__).with_name("runtime.c").read_bytes()
    return zig.clang("c", source, *flags, "-c")


def _is_sound(folder: Path) -> bool:
    try:
        good = (folder / _CHECKSUMS).read_text(errors="replace").split()
        return all(_checksum_of(folder / name, _stamp(folder / name)) in good for name in _FILES)
    except OSError:
        return False


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@functools.cache
def _checksum_of(path: Path, _stamp: tuple[int, ...]) -> str:
    """A file is read again only once it has changed."""
    return _checksum(path.name, path.read_bytes())


def _checksum(name: str, data: bytes) -> str:
    return f"{name}:{hashlib.sha256(data).hexdigest()[:16]}"


def _build(target: Target) -> dict[str, bytes]:
    print("Building the C library; this takes a minute or two, once.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "empty.c").write_text("int main(void) { return 0; }\n")
        env = zig_environment(target, scratch / "zig")
        machine = ("-target", target.LIBC_TARGET, f"-mcpu={target.LIBC_CPU}")
        zig.run("cc", *machine, "-O2", "-s", "empty.c", "-o", "empty", cwd=scratch, env=env)
        return {file: min(scratch.glob(f"zig/o/*/{file}")).read_bytes() for file in _FILES}


def zig_environment(target: Target, folder: Path) -> dict[str, str]:
    """For Zig to build the target's libraries in this folder."""
    env = {"ZIG_GLOBAL_CACHE_DIR": str(folder), "ZIG_LOCAL_CACHE_DIR": str(folder)}
    if mended := _mended_sources(target):
        # Zig builds everything again if this path changes.
        sources = folder / f"lib-{cache.digest([str(zig.HOME), *mended.values()])}"
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
            if not sources.exists():
                zig.library_with(mended, Path(scratch, "lib")).rename(sources)
        env["ZIG_LIB_DIR"] = str(sources)
    return env


def _mended_sources(target: Target) -> dict[str, str]:
    """musl's `setjmp` takes every floating-point register to hold a double."""
    if "f" not in target.EXTENSIONS or "d" in target.EXTENSIONS:
        return {}
    folder = f"libc/musl/src/setjmp/riscv{target.WORD_BITS}"
    return {
        path: re.sub(r"\bf([ls])d\b", r"f\1w", (zig.HOME / "lib" / path).read_text())
        for path in (f"{folder}/setjmp.S", f"{folder}/longjmp.S")
    }


def _store(files: dict[str, bytes], folder: Path) -> None:
    """File by file, since another run may be linking with those that are whole."""
    if not folder.is_dir():
        folder.unlink(missing_ok=True)
    checksums = "".join(f"{_checksum(name, data)}\n" for name, data in files.items())
    for name, data in {**files, _CHECKSUMS: checksums.encode()}.items():
        cache.write_whole(folder / name, data)
