"""The headers, the libraries and the linker of a build: the bundled ones, or those of a GCC."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from autoise import cache, processes
from autoise.driver.command_line import CommandLine, InputFile
from autoise.errors import AutoiseError
from autoise.llvm import libc, zig
from autoise.targets.target import Target, target_of_isa

# GNU's tools lack the section of the first, and before 2.41 the relocations of the second.
_FOR_GNU_TOOLS = ("-fno-addrsig", "-mllvm", "-riscv-uleb128-reloc=false")
# Before 2.41 it cannot assemble the address ranges of DWARF 5, and in DWARF 4 a file has one name.
_FOR_GNU_AS = ("-fdebug-default-version=4", "-fno-dwarf-directory-asm")
# Each step is given all the flags, and a project's warnings may be GCC's.
_TOLERANT = (
    "-Qunused-arguments",
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
)
# As with GNU ld, a version script may name symbols that are not there.
_DYNAMIC = ("-dynamic", "-Wl,--undefined-version")
_IN_THE_C_LIBRARY = re.compile(r"-l(c|m|gcc(_eh)?|pthread|rt|dl|util|atomic|crypt|resolv)")
_SAME_FOR_LLD = re.compile(r"-([lLTu].*|[sezr]|--entry=.*|pie)|[^-].*")


class StepFailed(Exception):
    """A tool has failed, and has said why."""


def run(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> bytes:
    """Passes on the tool's diagnostics, and returns its output."""
    done = processes.run(command, env=env)
    sys.stderr.buffer.write(done.stderr)
    sys.stderr.flush()
    if done.returncode:
        raise StepFailed
    return done.stdout


class Toolchain:
    """For one command line."""

    def __init__(self, line: CommandLine, isa: str) -> None:
        target = target_of_isa(isa)
        self._line, self._target = line, target
        self._gcc = _gcc_of(line, target)
        if flag := contradicting(line, target):
            raise AutoiseError(
                f"{flag} contradicts the set, which is for {isa}; --core can name a core that fits"
            )
        self._library = target_of_isa(target.library_isa(line.last("-march="), line.last("-mabi=")))

    @cached_property
    def machine_flags(self) -> tuple[str, ...]:
        """The set's machine, but for what the command line chooses."""
        line, usual = self._line, [*self._target.FLAGS]
        if self._gcc or "-ffreestanding" in line.flags:
            usual += [f"--target={self._target.BARE_TRIPLE}", "-ftls-model=local-exec"]
        if self._library.ABI != self._target.ABI:
            usual.append(f"-mabi={self._library.ABI}")
        if line.last("-mcpu="):
            usual = [flag for flag in usual if not flag.startswith("-march=")]
        chosen = re.compile(r"--target=|-m(arch|abi|cpu)=")
        return (*usual, *filter(chosen.match, line.flags))

    def clang(self, *arguments: str | Path, language: str = "c") -> bytes:
        """With all the user's flags for the compiler."""
        flags = (*self.machine_flags, *_FOR_GNU_TOOLS, *_TOLERANT, *self._line.flags)
        if self._line.stage == "-S":
            flags = (*_FOR_GNU_AS, *flags)
        return run([zig.HOME / "zig", "clang", *flags, *self._headers(language), *arguments])

    def compiled(self, source: InputFile, *flags: str) -> bytes:
        path = f"./{source.path}" if source.path.startswith("@") else source.path
        return self.clang(*flags, "-x", source.language, path, language=source.language)

    def link(self, words: Sequence[str], output: str) -> None:
        line = self._line
        is_shared = any(word == "-shared" or re.search(r"\.so(\.\d+)*$", word) for word in words)
        if self._gcc:
            run([self._gcc_for(line.is_cxx), *self._gcc_flags, *words, "-o", output])
        elif is_shared or (line.is_cxx and _takes_libraries(words) and "-nostdlib++" not in words):
            # Zig makes the C++ library, and stand-ins for a shared C library, on first use.
            target = self._library
            machine = ("-target", target.LIBC_TARGET, f"-mcpu={target.LIBC_CPU}")
            command = ["c++" if line.is_cxx else "cc", *machine, "-O2", "-g", "-w"]
            env = libc.zig_environment(target, cache.home() / "zig")
            run([zig.HOME / "zig", *command, *_DYNAMIC * is_shared, *words, "-o", output], env)
        else:
            run([zig.HOME / "zig", "ld.lld", "-o", output, *self._for_lld(words)])

    def _for_lld(self, words: Sequence[str]) -> list[str | Path]:
        own: list[str | Path] = ["-static"]
        for word, before in zip(words, ["", *words], strict=False):
            if word.startswith("-Wl,"):
                own += word.split(",")[1:]
            elif before == "-Xlinker" or _SAME_FOR_LLD.fullmatch(word):
                own += [word] * (not _IN_THE_C_LIBRARY.fullmatch(word))
        has_start = {"-nostdlib", "-nostartfiles", "-r"}.isdisjoint(words)
        has_libc = (_takes_libraries(words) and "-nolibc" not in words) or "-lc" in words
        if not (has_start or has_libc or any(map(_IN_THE_C_LIBRARY.fullmatch, words))):
            return own
        start, *c_library, compiler_runtime = libc.runtime(self._library)
        return [
            *[start] * has_start,
            *own,
            *c_library * (has_libc or "-lm" in words),
            compiler_runtime,
        ]

    def _headers(self, language: str) -> list[str]:
        line, built_in = self._line, f"-idirafter{zig.HOME / 'lib/include'}"
        is_cxx = language.startswith("c++") and "-nostdinc++" not in line.flags
        if "-nostdinc" in line.flags or language in ("ir", "assembler"):
            return []
        if self._gcc:
            library, others = self._gcc_headers(is_cxx)
            return ["-nostdinc", *library, built_in, *others]
        if sysroot := line.last("--sysroot="):
            folders = (f"-idirafter{sysroot}/{name}" for name in ("include", "usr/include"))
            return ["-nostdinc", built_in, *folders]
        return [*libc.cxx_include_flags() * is_cxx, *libc.include_flags(self._target)]

    def _gcc_headers(self, is_cxx: bool) -> tuple[list[str], list[str]]:
        """Those of its C++ library, and of its C library. Clang's own stand in for GCC's own."""
        asking = ("-E", "-v", "-x", "c++" if is_cxx else "c", "-")
        done = processes.run(
            [self._gcc_for(is_cxx=False), *self._gcc_flags, *asking], env={"LC_ALL": "C"}
        )
        said = os.fsdecode(done.stderr)
        if done.returncode:
            raise AutoiseError("\n".join(re.findall(r"(?m)^.*error: .*$", said)) or said.strip())
        listed = said.partition("<...> search starts here:")[2].partition("End of search")[0]
        folders = [os.path.normpath(row.strip()) for row in listed.splitlines() if row.strip()]
        kept = [f for f in folders if not re.search(r"/gcc/[^/]+/[^/]+/include(-fixed)?$", f)]
        library, others = (
            [f"-idirafter{f}" for f in kept if ("/c++/" in f) == is_own] for is_own in (True, False)
        )
        return library, others

    def _gcc_for(self, is_cxx: bool) -> str:
        assert self._gcc, "the build has one"
        return re.sub(r"gcc(-[\d.]+)?$", r"g++\1", self._gcc) if is_cxx else self._gcc

    @cached_property
    def _gcc_flags(self) -> list[str]:
        """Those by which it chooses its libraries, and which its specs may look at."""
        known = re.compile(r"-m(arch|abi|cmodel)=|--sysroot=|-DPICOLIBC_|-v$")
        last = {f.partition("=")[0]: f for f in (*self.machine_flags, *self._line.flags)}
        return [*self._line.specs, *filter(known.match, last.values())]


def contradicting(line: CommandLine, target: Target) -> str | None:
    """A flag that asks for another ISA, or another width."""
    for flag in ("-march=", "--target="):
        if (value := line.last(flag)) and not re.match(target.CHOICES_OF_MACHINE, value):
            return flag + value
    return None


def _takes_libraries(words: Sequence[str]) -> bool:
    return {"-nostdlib", "-nodefaultlibs", "-r"}.isdisjoint(words)


def _gcc_of(line: CommandLine, target: Target) -> str | None:
    """Only a GCC can read specs, so they ask for one."""
    if named := line.own.get("gcc") or os.environ.get("AUTOISE_GCC"):
        if not (found := shutil.which(named)):
            raise AutoiseError(f"--gcc: there is no program '{named}'")
        return found
    found = next(filter(None, map(shutil.which, target.GCC_NAMES)), None) if line.specs else None
    if line.specs and not found:
        raise AutoiseError(
            f"{line.specs[0]} needs a GCC, and {target.GCC_NAMES[0]} is not on the path; "
            "name yours with --gcc"
        )
    return found
