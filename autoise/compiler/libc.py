"""The target's C library: its headers, and its archives, which are built once and cached."""

import functools
import os
import shutil
import sys
import tempfile
import threading
from importlib.metadata import version
from pathlib import Path

from autoise import cache
from autoise.compiler import riscv, zig
from autoise.compiler.target import Target
from autoise.errors import AutoiseError

_FILES = ("crt1.o", "libc.a", "libzigc.a", "libcompiler_rt.a")
_building = threading.Lock()


def include_flags(target: Target = riscv) -> list[str]:
    library = zig.HOME / "lib"
    folders = [library / "include", *(library / "libc/include" / name for name in target.HEADERS)]
    return ["-nostdinc", *(f"-idirafter{folder}" for folder in folders)]


def runtime(target: Target) -> list[Path]:
    """The start-up object, then the archives."""
    folder = cache.home() / f"libc-{target.LIBC_TARGET}-zig{version('ziglang')}"
    with _building:
        if not folder.is_dir():
            try:
                _build(target, folder)
            except (OSError, zig.ToolError) as error:
                # Another process may have finished first.
                if not folder.is_dir():
                    raise AutoiseError(f"{folder}: cannot build the C library: {error}") from error
    return [folder / name for name in _FILES]


@functools.cache
def memory_functions(target: Target) -> bytes:
    """`memory.c` as an object file."""
    flags = (*target.target_flags(target.BASE_ISA), "-O2", "-ffreestanding", "-ffunction-sections")
    source = Path(__file__).with_name("memory.c").read_bytes()
    return zig.clang("c", source, *flags, "-c")


def _build(target: Target, folder: Path) -> None:
    print("Building the C library; this takes a minute or two, once.", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        (scratch / "empty.c").write_text("int main(void) { return 0; }\n")
        env = os.environ | {"ZIG_GLOBAL_CACHE_DIR": "zig", "ZIG_LOCAL_CACHE_DIR": "zig"}
        machine = ("-target", target.LIBC_TARGET, f"-mcpu={target.LIBC_CPU}")
        zig.run("cc", *machine, "-O2", "-s", "empty.c", "-o", "empty", cwd=scratch, env=env)
        (scratch / "done").mkdir()
        for file in _FILES:
            shutil.copy(min(scratch.glob(f"zig/o/*/{file}")), scratch / "done")
        (scratch / "done").rename(folder)
