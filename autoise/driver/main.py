"""Runs one command line: compiles each of its files, and then links."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autoise.driver.command_line import CommandLine, InputFile, parse
from autoise.driver.toolchain import StepFailed, Toolchain, contradicting
from autoise.errors import AutoiseError
from autoise.inputs.cores import bundled_cores, load_core
from autoise.inputs.sets import read_set
from autoise.model.core import Core
from autoise.model.instruction_set import InstructionSet
from autoise.stages.saved_sets import set_for
from autoise.targets.target import target_of, target_of_isa


def drive(arguments: Sequence[str], is_cxx: bool) -> int:
    """The exit status."""
    line = parse(arguments, is_cxx)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            _Driver(line, Path(scratch)).run()
    except StepFailed:
        return 1
    return 0


class _Driver:
    def __init__(self, line: CommandLine, scratch: Path) -> None:
        self._line, self._scratch = line, scratch
        self._path = _found(line.own.get("ises") or os.environ.get("AUTOISE_ISES"))
        named = line.own.get("core")
        saved = read_set(self._path) if self._path else None
        self._core = _core_for(saved, line)
        self._saved = set_for(self._core, self._path) if saved and named else saved
        isa = self._saved.isa if self._saved else self._core.isa
        self._tools = Toolchain(line, isa)

    def run(self) -> None:
        line, named = self._line, ["-o", self._line.output] if self._line.output else []
        if line.makes_no_code:
            flags = (*line.dependency_flags, *filter(None, [line.stage]), *named)
            for source in line.inputs:
                _show(self._tools.compiled(self._readable(source), *flags))
            if not line.inputs:
                _show(self._tools.clang(*flags))
        elif line.stage:
            if not line.inputs:
                raise AutoiseError(f"{line.stage} needs a source file, such as a .c or a .S")
            for source in line.inputs:
                self._compile(source, line.stage, line.output_for(source))
        else:
            words = [self._object_of(e, n) for n, e in enumerate(line.linked)]
            self._tools.link(words, line.output or "a.out")

    def _object_of(self, entry: str | InputFile, number: int) -> str:
        if isinstance(entry, str):
            return entry
        self._compile(
            entry, "-c", own := str(self._scratch / f"{number}-{Path(entry.path).stem}.o")
        )
        return own

    def _compile(self, source: InputFile, stage: str, output: str) -> None:
        dependencies = self._dependency_flags(source)
        source = self._readable(source)
        if self._saved and source.is_source:
            # The search's modules take a moment to load, which linking and assembling can spare.
            from autoise.driver.unit import TranslationUnit

            unit = TranslationUnit(source, self._line, self._tools, self._saved, self._core)
            code, flags = unit.rewritten(dependencies), unit.back_end_flags
            if code is not None:
                source = InputFile(str(self._scratch / "unit.ll"), "ir")
                Path(source.path).write_text(code, "utf-8")
            _show(self._tools.compiled(source, *flags, stage, "-o", output))
        else:
            _show(self._tools.compiled(source, *dependencies, stage, "-o", output))

    def _dependency_flags(self, source: InputFile) -> list[str]:
        """With the names that clang would take from the output, which may be a temporary one."""
        line, flags = self._line, [*self._line.dependency_flags]
        if {"-MD", "-MMD"}.isdisjoint(flags):
            return []
        target = line.output or f"{Path(source.path).stem}.o"
        flags += ["-MF", str(Path(target).with_suffix(".d"))] * ("-MF" not in flags)
        flags += ["-MQ", target] * {"-MT", "-MQ"}.isdisjoint(flags)
        # So that another set makes the object stale.
        return flags + (["-Xclang", f"-fdepfile-entry={self._path}"] if self._path else [])

    def _readable(self, source: InputFile) -> InputFile:
        """Several steps may read it."""
        if source.path != "-":
            return source
        (copy := self._scratch / "stdin").write_bytes(sys.stdin.buffer.read())
        return source._replace(path=str(copy))


def _show(output: bytes) -> None:
    sys.stdout.buffer.write(output)


def _found(named: str | None) -> Path | None:
    """Make and CMake run the compiler in subfolders, so a relative path may start further up."""
    if not named:
        return None
    candidates = (folder / named for folder in (Path(), *Path.cwd().parents))
    return next((path for path in candidates if path.exists()), Path(named))


def _core_for(saved: InstructionSet | None, line: CommandLine) -> Core:
    """Its timing says where an instruction pays."""
    if named := line.own.get("core"):
        return load_core(named)
    if saved and saved.core in bundled_cores():
        return load_core(saved.core)
    cores = [load_core(None), *map(load_core, bundled_cores())]
    if not saved:
        return next((c for c in cores if not contradicting(line, target_of(c))), cores[0])
    alike = (core for core in cores if target_of(core).TRIPLE == target_of_isa(saved.isa).TRIPLE)
    return min(alike, key=lambda core: core.isa != saved.isa).model_copy(update={"isa": saved.isa})
