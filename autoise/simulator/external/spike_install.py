"""Finds the user's Spike, and how to compile an extension that it can load."""

import os
import re
import shutil
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import NamedTuple

from autoise.errors import AutoiseError

_INSTALL = (
    "build riscv-isa-sim from source and `make install` it, or run `pip install spike` "
    "(a third party's build); then put `spike` on PATH, or set AUTOISE_SPIKE to the executable"
)

# This function returns a std::string, so its mangled name carries the tag of the newer ABI.
_STRING_FUNCTION = re.compile(rb"_ZNK14disassembler_t11disassemble(B5cxx11)?E")


class Installation(NamedTuple):
    """A Spike executable, and the compiler for its extensions."""

    program: Path
    compiler: Path
    compile_flags: tuple[str, ...]
    """All that `compiler` needs to make an extension, but for its source and `-o`."""


def find_spike() -> Installation:
    program = _program()
    prefix = program.parent.parent
    include = prefix / "include"
    if not (include / "riscv" / "extension.h").is_file():
        raise AutoiseError(f"Spike's header riscv/extension.h is not in {include}; {_INSTALL}")
    abi = _string_abi(program, prefix / "lib" / "libriscv.so")
    if not shutil.which("dtc"):
        raise AutoiseError("Spike needs dtc; on Debian, run `apt install device-tree-compiler`")
    compiler = shutil.which("g++") or shutil.which("c++")
    if not compiler:
        raise AutoiseError(
            "a Spike extension needs a C++ compiler; on Debian, run `apt install g++`"
        )
    flags = ("-std=c++2a", "-O2", "-shared", "-fPIC", f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    return Installation(program, Path(compiler), (*flags, "-isystem", str(include)))


def _program() -> Path:
    chosen = os.environ.get("AUTOISE_SPIKE")
    found = shutil.which(chosen or "spike")
    if not found and chosen:
        raise AutoiseError(f"AUTOISE_SPIKE is {chosen!r}, which is not an executable; {_INSTALL}")
    if not found:
        raise AutoiseError(f"Spike is not installed; {_INSTALL}")
    program = Path(found).resolve()
    with program.open("rb") as file:
        if file.read(2) != b"#!":
            return program
    # The PyPI package puts only a launcher on PATH.
    packaged = sorted(program.parent.parent.glob("lib*/python*/*-packages/riscv/data/bin/spike"))
    if not packaged:
        raise AutoiseError(f"{program} is a script; set AUTOISE_SPIKE to the Spike that it starts")
    return packaged[0]


def _string_abi(*binaries: Path) -> int:
    """An extension with the other layout of `std::string` loads, and gives wrong results."""
    for binary in binaries:
        if not binary.is_file() or not binary.stat().st_size:
            continue
        with binary.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as contents:
            if match := _STRING_FUNCTION.search(contents):
                return 1 if match[1] else 0
    raise AutoiseError(f"cannot tell which C++ ABI {binaries[0]} was built with; is it Spike?")
