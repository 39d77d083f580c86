"""The C++ library: libc++, its ABI layer and the unwinder, built from the sources that Zig ships.

It is in three archives, each of which is built once a program needs it. Most need only the first.
"""

import functools
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from autoise import cache
from autoise.errors import AutoiseError
from autoise.llvm import libc, zig
from autoise.locking import locked
from autoise.parallel import parallel_map
from autoise.targets.target import Target

_SYMBOL = re.compile(
    r"_Z(T[VISTC]|T[hv][n\d_]+_|GV)?N?[VKRO]*(S[tabsiod]|10__cxxabiv1)\w*|_Z(n[wa]|d[la])\w*"
    r"|_ZT[IS](PK?)?D?[a-z]|__(cxa_\w+|gxx_personality_v0|dynamic_cast|dso_handle)|_Unwind_\w+"
)
_HOME = zig.HOME / "lib"
_FOLDERS = "libunwind/src libcxxabi/src libcxx/src libcxx/src/ryu libcxx/src/filesystem"
# Other platforms' files, and second definitions of what another file has.
_LEFT_OUT = re.compile(r".*/(Unwind-.*|gcc_personality_v0|cxa_noexception|new|int128_\w+)\.\w+")
# A file is in the first archive whose pattern its path matches.
_ARCHIVES = {
    "core": r"libunwind/.*|libcxxabi/(?!.*demangle).*|libcxx/src/(any|bind|exception|functional"
    r"|hash|memory|new_helpers|optional|stdexcept|string|variant|verbose_abort)\.cpp",
    "streams": r"libcxx/src/(algorithm|call_once|chrono|error_category|ios.*|locale|mutex.*"
    r"|system_error)\.cpp",
    "rest": r".*",
}

_FLAGS = ("-O2", "-w", "-DNDEBUG", "-ffunction-sections", "-fdata-sections", "-funwind-tables")
_LIBRARY_FLAGS = (
    *("-std=c++23", "-D_LIBCPP_BUILDING_LIBRARY", "-DLIBCXX_BUILDING_LIBCXXABI"),
    *("-DLIBC_NAMESPACE=__llvm_libc", f"-I{_HOME}/libcxx/src", f"-I{_HOME}/libcxx/libc"),
    # A program can start no thread here, and we demangle an uncaught exception's type ourselves.
    *("-D_LIBCXXABI_HAS_NO_THREADS", "-DLIBCXXABI_NON_DEMANGLING_TERMINATE"),
)
# The unwinder's time counts in a function that throws, so it is built to be quick.
_UNWINDER_FLAGS = (
    *("-D_LIBUNWIND_IS_NATIVE_ONLY", "-D_LIBUNWIND_HAS_NO_THREADS", "-D_LIBUNWIND_IS_BAREMETAL"),
    f"-I{_HOME}/libunwind/include",
)
_UNWINDER_CXX_FLAGS = (
    *("-fno-exceptions", "-fno-rtti", "-O3", "-mllvm", "-inline-threshold=3000"),
    *("-include", "registers.h"),
)
# For each frame it clears and copies a table of all registers, even those that the core lacks.
_REGISTERS = """
#include <__libunwind_config.h>
#if defined(__riscv) && !defined(__riscv_flen)
#undef _LIBUNWIND_HIGHEST_DWARF_REGISTER_RISCV
#define _LIBUNWIND_HIGHEST_DWARF_REGISTER_RISCV 31
#endif
"""


def has(symbol: str) -> bool:
    """Whether it is named like one that the library, or a link with it, defines."""
    return bool(_SYMBOL.fullmatch(symbol))


def archives(target: Target) -> Iterator[bytes]:
    """In the order in which a link should be tried with them."""
    return (_archive(target, name) for name in _ARCHIVES)


@functools.cache
def _archive(target: Target, name: str) -> bytes:
    commands = [_command(target, path) for path in _sources() if _archive_of(path) == name]
    key = [_REGISTERS, *(word for command in commands for word in command)]

    def built_once() -> bytes:
        (lock := cache.home() / "libcxx.lock").mkdir(parents=True, exist_ok=True)
        with locked(lock):
            # Another run may have built it while we waited.
            return cache.cached(key, lambda: _build(commands))

    try:
        return cache.cached(key, built_once)
    except (OSError, zig.ToolError) as error:
        raise AutoiseError(f"{cache.home()}: cannot build the C++ library: {error}") from error


def _build(commands: list[tuple[str, ...]]) -> bytes:
    print("Building a part of the C++ library; this takes up to a minute, once.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "registers.h").write_text(_REGISTERS)
        parallel_map(lambda command: zig.run(*command, cwd=folder), commands)
        zig.run("ar", "rcs", "part.a", *sorted(o.name for o in folder.glob("*.o")), cwd=folder)
        return (folder / "part.a").read_bytes()


def _sources() -> list[str]:
    files = (path for folder in _FOLDERS.split() for path in sorted((_HOME / folder).iterdir()))
    paths = (str(f.relative_to(_HOME)) for f in files if f.suffix in (".c", ".cpp", ".S"))
    return [path for path in paths if not _LEFT_OUT.fullmatch(path)]


def _archive_of(path: str) -> str:
    return next(name for name, pattern in _ARCHIVES.items() if re.fullmatch(pattern, path))


def _command(target: Target, path: str) -> tuple[str, ...]:
    if not path.startswith("libunwind"):
        own = (*_LIBRARY_FLAGS, *libc.cxx_include_flags())
    elif path.endswith(".cpp"):
        own = (*_UNWINDER_FLAGS, *_UNWINDER_CXX_FLAGS)
    else:
        # These functions' own frames are unwound too, and are smaller this way.
        own = (*_UNWINDER_FLAGS, "-fexceptions", "-fno-inline-functions")
    flags = (*target.FLAGS, *_FLAGS, *own, *libc.include_flags(target))
    return ("clang", *flags, "-c", str(_HOME / path))
