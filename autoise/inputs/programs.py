"""A program's sources: C and C++ files, LLVM IR, or a `compile_commands.json`."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from autoise.errors import AutoiseError, suggestion
from autoise.inputs.build_systems import compilation
from autoise.inputs.files import read_bytes
from autoise.inputs.program_inputs import load_inputs
from autoise.inputs.records import read_json
from autoise.inputs.studies import name_programs
from autoise.model.program import AS_CXX, CXX_SUFFIXES, Program, ProgramInput, Source
from autoise.model.record import legible
from autoise.options import Options

_WITH_PATH = ("-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros")
_WITH_TEXT = ("-D", "-U")
# The other flags that change what the source means. The rest belong to the user's own target.
_SEMANTIC = (
    *("-std=", "-ansi", "-fwrapv", "-fno-strict-", "-fsigned-char", "-funsigned-char"),
    *("-fshort-enums", "-fcommon", "-fgnu89-inline", "-fms-extensions", "-ffp-contract="),
    *("-fexceptions", "-fno-exceptions", "-frtti", "-fno-rtti", "-fchar8_t", "-fno-char8_t"),
    *("-fno-operator-names", "-fno-access-control", "-fno-elide-constructors", "-fcheck-new"),
    *("-faligned-new", "-fsized-deallocation", "-fno-sized-deallocation", "-ftemplate-depth="),
    "-fconstexpr-depth=",
)
_ASSEMBLY = (".S", ".s", ".sx", ".asm")
_LINKER_SCRIPTS = (".ld", ".lds")
_LABEL = re.compile(rb"\s*([A-Za-z_]\w*):")


class _Command(BaseModel, extra="allow"):
    """An entry of a compilation database."""

    directory: Path
    file: Path
    arguments: list[str] = []
    command: str = ""
    output: str | None = None


def load_program(
    paths: Sequence[Path],
    options: Options,
    name: str | None = None,
    inputs: tuple[ProgramInput, ...] = (),
) -> Program:
    """`inputs` are those of the options, if they have been loaded already."""
    if not paths:
        raise AutoiseError("there is no source file")
    flags = (
        *(flag for folder in options.include_dirs for flag in ("-I", str(folder))),
        *(flag for define in options.defines for flag in ("-D", define)),
        *options.cflags,
    )
    listed: list[Source] = []
    for path in paths:
        listed += _database(path) if path.suffix == ".json" else [Source(path)]
    executable = tuple(options.executable.split(",")) if options.executable is not None else ()
    if executable and not (all(executable) and any(source.compilation for source in listed)):
        raise AutoiseError(f"{paths[0]}: --executable names a part of a compile_commands.json")
    for source in listed:
        if not source.compilation:
            read_bytes(source.path)
    assembly = dict.fromkeys(source.path for source in listed if source.path.suffix in _ASSEMBLY)
    listed = [source for source in listed if source.path.suffix not in _ASSEMBLY + _LINKER_SCRIPTS]
    if not listed:
        raise AutoiseError(f"{paths[0]}: only C, C++ and LLVM IR are analysed, and there is none")
    return Program(
        name=name or legible(Path(executable[0]).stem if executable else listed[0].path.stem),
        sources=tuple(replace(source, flags=source.flags + flags) for source in listed),
        function=options.function,
        inputs=inputs or load_inputs(options),
        executable=executable,
        assembly_labels=tuple(label for path in assembly for label in _labels(path)),
    )


def load_programs(paths: Sequence[Path], options: Options) -> list[Program]:
    """One program for each path."""
    if not paths:
        raise AutoiseError("there is no source file")
    return load_variants(name_programs(paths), options)


def load_variants(paths: Mapping[str, Path], options: Options) -> list[Program]:
    """One program for each name. They share their inputs."""
    inputs = load_inputs(options)
    return [load_program([path], options, name, inputs) for name, path in paths.items()]


def _labels(assembly: Path) -> Iterator[tuple[str, str]]:
    """A database may list a file that its build has yet to generate."""
    lines = read_bytes(assembly).splitlines() if os.path.isfile(assembly) else []
    for number, line in enumerate(lines, 1):
        if label := _LABEL.match(line):
            yield label[1].decode(), f"{assembly}:{number}"


def _database(path: Path) -> list[Source]:
    sources: dict[tuple[str, Path], Source] = {}
    for command in _commands(path):
        folder = path.parent / command.directory
        file = folder / command.file
        try:
            words = command.arguments or shlex.split(command.command)
        except ValueError as error:
            raise AutoiseError(f"{path}: the command for {command.file}: {error}") from None
        if not words:
            cause = f"has neither 'command' nor 'arguments'{_misspelt(command.model_extra or {})}"
            raise AutoiseError(f"{path}: {command.file} {cause}")
        if not all(map(_can_be_passed, (str(folder), str(file), command.output or "", *words))):
            shown = repr(str(command.file))
            raise AutoiseError(f"{path}: the entry for {shown} has an invalid character")
        if file.suffix in (".c", *CXX_SUFFIXES, *_ASSEMBLY):
            made = compilation(words, folder, command.file, command.output)
            flags = (*[AS_CXX] * _compiles_cxx(words), *_portable_flags(words, folder))
            source = Source(file, flags, compilation=made)
            sources.setdefault((os.path.realpath(file), made.output), source)
    if all(source.path.suffix in _ASSEMBLY for source in sources.values()):
        raise AutoiseError(f"{path}: it lists no C or C++ file")
    return list(sources.values())


def _compiles_cxx(command: Sequence[str]) -> bool:
    """`g++` takes even a `.c` file for C++. It may follow a launcher, such as `ccache`."""
    if chosen := re.findall(r" -x ?(\S+)", " ".join(command)):
        return bool(chosen[-1] == "c++")
    return any(re.search(r"^(?!-).*\+\+(-[\d.]+)?(\.exe)?$", word) for word in command[:2])


def _commands(path: Path) -> list[_Command]:
    try:
        return TypeAdapter(list[_Command]).validate_python(read_json(path))
    except ValidationError as error:
        fault = error.errors()[0]
    where = ".".join(map(str, fault["loc"])) or "the top level"
    hint = _misspelt(fault["input"]) if fault["type"] == "missing" else ""
    raise AutoiseError(f"{path}: not a compilation database: {where}: {fault['msg']}{hint}")


def _misspelt(keys: Iterable[str]) -> str:
    """Other keys are allowed, so one is only remarked on once something is missing."""
    known = _Command.model_fields
    hints = ((key, suggestion(key.lower(), known)) for key in keys if key not in known)
    return next((f"; '{key}' is unknown{hint}" for key, hint in hints if hint), "")


def _can_be_passed(word: str) -> bool:
    try:
        return b"\0" not in os.fsencode(word)
    except UnicodeEncodeError:
        return False


def _portable_flags(command: list[str], folder: Path) -> Iterator[str]:
    words = iter(command[1:])
    for word in words:
        flag = next((flag for flag in _WITH_PATH + _WITH_TEXT if word.startswith(flag)), None)
        if flag:
            value = word.removeprefix(flag) or next(words, "")
            # `-include` also searches the include path.
            is_path = flag in _WITH_PATH and os.path.exists(folder / value)
            yield from (flag, str(folder / value) if is_path else value)
        elif word.startswith(_SEMANTIC):
            yield word
