"""Sorts a compiler's command line into its inputs and the flags of each step."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from autoise.errors import AutoiseError
from autoise.model.program import CXX_SUFFIXES

_MAX_RESPONSE_FILES = 2000
_LANGUAGES = {
    **{".c": "c", ".i": "cpp-output", ".ii": "c++-cpp-output"},
    **dict.fromkeys(CXX_SUFFIXES, "c++"),
    **{".s": "assembler", ".S": "assembler-with-cpp", ".sx": "assembler-with-cpp"},
    **{".h": "c-header", ".hh": "c++-header", ".hpp": "c++-header", ".ll": "ir", ".bc": "ir"},
}
_OWN = re.compile(r"--(ises|gcc|core)")
_TAKES_A_WORD = re.compile(
    r"-([oxDUILlTuezB]|M[FTQJ]|i(nclude(-pch)?|macros|system|quote|dirafter|sysroot|prefix)"
    r"|iwithprefix(before)?|X(clang|linker|assembler|preprocessor)|mllvm|target|-?specs"
    r"|-(sysroot|param|ises|gcc|core))"
)
_FOR_THE_LINKER = re.compile(
    r"-([lLT].*|Wl,.*|Xlinker|[suezr]|u(?!ndef)\w+|-entry=.*|shared|static(-.*)?|(no-)?pie"
    r"|rdynamic|nostdlib(\+\+)?|nostartfiles|nodefaultlibs|nolibc|fuse-ld=.*|-(oslib|crt0)=.*"
    r"|-(printf|scanf)=.*|-picolibc-.*)"
)
_DEPENDENCIES = re.compile(r"-M(M?D|P|[FTQ].*)")
_STOPS_EARLY = re.compile(r"-(E|MM?|fsyntax-only|emit-llvm|###)")
# These tune passes that only GCC has. With link-time optimisation, the code would bypass us.
_LEFT_OUT = re.compile(
    r"-f(no-)?(tree-(?!(slp-)?vectorize).*|ipa-.*|ira-.*|sched-.*|graphite.*|gcse-.*|isolate-.*"
    r"|lto.*|fat-lto-objects|use-linker-plugin|strict-volatile-bitfields|conserve-stack|analyzer"
    r"|callgraph-info.*|reorder-(functions|blocks-.*)|move-loop-.*|partial-inlining|code-hoisting"
    r"|allow-store-data-races|toplevel-reorder|shrink-wrap.*|if-conversion2?|dump-.*|opt-info.*)"
    r"|-m(isa-spec=.*|branch-cost=.*|preferred-stack-boundary=4|align-data=.*|fdiv|div"
    r"|(no-)?(explicit-relocs|shorten-memrefs|csr-check|riscv-attribute|memcpy))|--param(=.*)?"
    r"|-pipe|-Wa(,-a[cdghlmns]*(=[^,]*)?)+"
)


class InputFile(NamedTuple):
    """A file to compile."""

    path: str
    language: str

    @property
    def is_source(self) -> bool:
        return self.language in ("c", "c++", "cpp-output", "c++-cpp-output")


@dataclass
class CommandLine:
    """What one call of the driver asks for."""

    is_cxx: bool
    own: dict[str, str] = field(default_factory=dict)
    """Our options, by their names."""
    flags: list[str] = field(default_factory=list)
    """For the compiler."""
    dependency_flags: list[str] = field(default_factory=list)
    linked: list[str | InputFile] = field(default_factory=list)
    """The linker's flags and files, and the files to compile for it, in their order."""
    specs: list[str] = field(default_factory=list)
    stage: str = ""
    """`-c` or `-S`, if it stops there."""
    output: str | None = None

    @property
    def inputs(self) -> list[InputFile]:
        return [entry for entry in self.linked if isinstance(entry, InputFile)]

    @property
    def makes_no_code(self) -> bool:
        """It preprocesses, or only asks the compiler something."""
        asks = any(re.match(r"--?(print-|dump|version|help)", flag) for flag in self.flags)
        return asks or not self.linked or any(map(_STOPS_EARLY.fullmatch, self.flags))

    def last(self, prefix: str) -> str | None:
        """The rest of the last flag that starts so."""
        found = (flag[len(prefix) :] for flag in reversed(self.flags) if flag.startswith(prefix))
        return next(found, None)

    def asks_for_remarks(self, prefix: str) -> bool:
        """As with clang, the flag's value is a pattern for the names of passes."""
        try:
            return (pattern := self.last(prefix)) is not None and bool(
                re.search(pattern, "autoise")
            )
        except re.error:
            return False  # Clang says what is wrong with it.

    def output_for(self, source: InputFile) -> str:
        """Where `-c` or `-S` puts its code."""
        return self.output or Path(source.path).stem + (".s" if self.stage == "-S" else ".o")


def parse(arguments: Sequence[str], is_cxx: bool) -> CommandLine:
    line, language = CommandLine(is_cxx), "none"
    for flag, *value in _with_values(_expanded(arguments)):
        name, _, joined = flag.partition("=")
        if _OWN.fullmatch(name):
            line.own[name[2:]] = value[0] if value else joined
        elif name in ("-specs", "--specs"):
            line.specs.append(f"--specs={value[0] if value else joined}")
        elif flag in ("-c", "-S"):
            line.stage = "-S" if "-S" in (flag, line.stage) else flag
        elif flag.startswith("-o"):
            line.output = value[0] if value else flag[2:]
        elif flag.startswith("-x"):
            language = value[0] if value else flag[2:]
        elif flag == "-" or not flag.startswith("-"):
            line.linked.append(_input(flag, language, is_cxx))
        elif _DEPENDENCIES.fullmatch(flag):
            line.dependency_flags += (
                [flag[:3], *(value or [flag[3:]])] if flag[2] in "FTQ" else [flag]
            )
        elif _FOR_THE_LINKER.fullmatch(flag):
            line.linked += [flag + value[0]] if flag in ("-l", "-L") else [flag, *value]
        elif flag in ("-target", "--sysroot"):
            line.flags.append(f"--{flag.lstrip('-')}={value[0]}")
        elif not _LEFT_OUT.fullmatch(flag):
            line.flags += [flag, *value]
    if line.stage and line.output and line.inputs[1:]:
        raise AutoiseError(f"-o names one file, but {line.stage} makes one for each source")
    return line


def _input(path: str, language: str, is_cxx: bool) -> str | InputFile:
    by_suffix = _LANGUAGES.get(Path(path).suffix, "c" if path == "-" else None)
    by_suffix = "c++" if is_cxx and by_suffix == "c" else by_suffix
    known = by_suffix if language == "none" else language
    return InputFile(path, known) if known else path


def _with_values(words: Iterator[str]) -> Iterator[tuple[str, ...]]:
    for word in words:
        if not _TAKES_A_WORD.fullmatch(word):
            yield (word,)
        elif (value := next(words, None)) is None:
            raise AutoiseError(f"{word} needs a value")
        else:
            yield word, value


def _expanded(arguments: Sequence[str]) -> Iterator[str]:
    """With the words of each response file in place of its name."""
    pending, opened = [*reversed(arguments)], 0
    while pending:
        if not (word := pending.pop()).startswith("@") or not os.path.isfile(word[1:]):
            yield word
        elif (opened := opened + 1) > _MAX_RESPONSE_FILES:
            raise AutoiseError(f"{word[1:]}: the response files include one another without end")
        else:
            text = Path(word[1:]).read_text("utf-8-sig", errors="surrogateescape")
            try:
                pending += reversed(shlex.split(text))
            except ValueError as error:
                raise AutoiseError(f"{word[1:]}: {str(error).lower()}") from None
