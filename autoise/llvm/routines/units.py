"""The sources of the library, each as unoptimised IR."""

import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from autoise import cache
from autoise.llvm import libc, library, zig
from autoise.llvm.reader import read
from autoise.llvm.references import References, mentions
from autoise.targets.target import Target

_HERE, _MUSL = Path(__file__).parent, zig.HOME / "lib/libc/musl"
_STANDS_IN = "own_"
_TO_IR = ("-O2", "-Xclang", "-disable-llvm-passes", "-ffreestanding", "-w", "-S", "-emit-llvm")
# Those of Zig's own build of musl that bear on what the code means.
_MUSL_FLAGS = ("-std=c99", "-D_XOPEN_SOURCE=700", "-ffp-contract=off", "-fno-strict-aliasing")
_SIZE_OF_A_MEMBER_HEADER = 60
# A routine that the back end calls for an operation, which its name gives with the types' modes.
_OPERATOR = re.compile(r"__[a-z]+[sdt][if]\d?")


class UnitFunction(NamedTuple):
    """A function of a unit."""

    unit: References
    function: str


def original_of(name: str, target: Target) -> UnitFunction | None:
    """The one that the link takes. None if it is written in assembly."""
    found = (unit for unit in _in_the_order_of_the_link(name, target) if name in unit.texts)
    if not (unit := next(found, None)):
        return None
    # An alias ends with what it stands for.
    function = name if name in unit.module.functions else mentions(unit.texts[name])[-1]
    return UnitFunction(unit, function) if function in unit.module.functions else None


def stand_in_for(name: str, target: Target, is_for_the_search: bool) -> UnitFunction | None:
    """Our own, if there is a quicker one."""
    if has_two_forms(name):
        is_double = name.endswith(("df3", "sqrt"))
        macros = ["-DDOUBLE"] * is_double + ["-DFOR_THE_SEARCH"] * is_for_the_search
        unit = _own_unit(_HERE / "soft_float.c", target, *macros)
    elif name in _own_string_functions():
        unit = _own_unit(_HERE / "strings.c", target)
    else:
        return None
    return UnitFunction(unit, _STANDS_IN + name) if _STANDS_IN + name in unit.texts else None


def has_two_forms(name: str) -> bool:
    """Whether `soft_float.c` may have it."""
    return bool(re.fullmatch(r"__(add|sub|mul|div)[sd]f3|sqrtf?", name))


def has_one_meaning(name: str) -> bool:
    """Whether every library's gives the same results, but for the bits of a NaN.

    That is not so of `sinf`, whose last bit may differ, nor of any that sets `errno`.
    """
    is_for_memory = name in ("memcpy", "memmove", "memset", *_own_string_functions())
    return is_for_memory or bool(_OPERATOR.fullmatch(name))


@functools.cache
def _own_string_functions() -> list[str]:
    return re.findall(rf"\b{_STANDS_IN}(\w+)\(", (_HERE / "strings.c").read_text())


def _in_the_order_of_the_link(name: str, target: Target) -> Iterator[References]:
    yield _own_unit(_HERE.parent / "runtime.c", target)
    if _OPERATOR.fullmatch(name):
        yield _zig_unit("compiler_rt.zig", target)
    elif stem := _members_of_musl(target).get(name):
        architecture = target.HEADERS[0].partition("-")[0]
        sources = [*_MUSL.glob(f"src/*/{architecture}/{stem}.*")] or _MUSL.glob(f"src/*/{stem}.c")
        yield from (_musl_unit(at, architecture, target) for at in sources if at.suffix == ".c")
    else:
        yield from (_zig_unit(root, target) for root in ("c.zig", "compiler_rt.zig"))


@functools.cache
def _own_unit(path: Path, target: Target, *flags: str) -> References:
    return _unit(zig.clang("c", path.read_bytes(), *target.FLAGS, *_TO_IR, *flags))


def _musl_unit(path: Path, architecture: str, target: Target) -> References:
    folders = (f"arch/{architecture}", "arch/generic", "src/include", "src/internal", "include")
    flags = (*(f"-I{_MUSL / folder}" for folder in folders), *libc.include_flags(target))
    arguments = ("clang", *target.FLAGS, *_TO_IR, *_MUSL_FLAGS, *flags, "-o", "-", str(path))
    return _unit(cache.cached(arguments, lambda: zig.run(*arguments)))


@functools.cache
def _zig_unit(root: str, target: Target) -> References:
    """Zig writes this bitcode before LLVM sees it, which takes under a second for all of it."""
    arguments = (
        *("build-obj", str(zig.HOME / "lib" / root), "-OReleaseFast", "-fstrip", "-fno-builtin"),
        *("-target", target.LIBC_TARGET, f"-mcpu={target.LIBC_CPU}", *["-lc"] * (root == "c.zig")),
        *("-fno-emit-bin", "--verbose-llvm-bc=unit.bc"),
    )

    def compiled() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            caches = {"ZIG_GLOBAL_CACHE_DIR": "zig", "ZIG_LOCAL_CACHE_DIR": "zig"}
            zig.run(*arguments, cwd=Path(folder), env=caches)
            return str(library.parse(Path(folder, "unit.bc").read_bytes())).encode()

    return _unit(cache.cached(arguments, compiled))


def _unit(text: bytes) -> References:
    return References(read(text.decode()), ())


@functools.cache
def _members_of_musl(target: Target) -> dict[str, str]:
    """For each symbol, the name of its object file, without folder or suffix."""
    archive = libc.runtime(target)[1].read_bytes()
    # The first member is the index: a count, as many offsets, and then the names. The second has
    # the members' paths, at which their headers point.
    index, start = archive[68 : 68 + int(archive[56:66])], 68 + int(archive[56:66])
    count, paths = int.from_bytes(index[:4]), start + start % 2 + _SIZE_OF_A_MEMBER_HEADER

    def stem(number: int) -> str:
        header = int.from_bytes(index[4 + 4 * number : 8 + 4 * number])
        at = paths + int(archive[header + 1 : header + 16])
        return Path(archive[at : archive.index(b"/\n", at)].decode()).stem

    names = index[4 + 4 * count :].decode().split("\0")[:count]
    return {name: stem(number) for number, name in enumerate(names)}
