"""The files of one executable, among all that a compilation database lists.

A database records no link, so this does a linker's work: it takes the files of the target that
has the `main`, and then those that define what is still missing.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import llvmlite.binding as llvm

from autoise.errors import AutoiseError, suggestion
from autoise.inputs.files import read_bytes
from autoise.llvm import library
from autoise.model import symbols
from autoise.model.program import Compilation, Program, Source
from autoise.model.record import legible
from autoise.parallel import parallel_map

_PRIVATE = (llvm.Linkage.internal, llvm.Linkage.private, llvm.Linkage.available_externally)
_LOOKS_DEFINED = re.compile(r"^\w[\w \t*]*?\b(\w+)\s*\([^;{}]*\)\s*\{", re.MULTILINE)

Translator = Callable[[Source], tuple[Source, bytes]]
"""Gives a source with its text inside, and its bitcode."""


@dataclass(eq=False)
class _Unit:
    """One compiled file, as a linker sees it."""

    source: Source
    code: bytes = b""
    strong: set[str] = field(default_factory=set)
    weak: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)
    needed: set[str] = field(default_factory=set)
    error: str | None = None

    @property
    def made(self) -> Compilation:
        """A file from the command line stands by itself."""
        return self.source.compilation or Compilation(self.source.path, "")

    @property
    def file(self) -> str:
        return os.path.realpath(self.source.path)

    def defines(self, name: str) -> bool:
        return name in self.strong or name in self.weak

    def has_function(self, function: str | None) -> bool:
        file, name = symbols.split_file(function or "")
        is_here = not file or self.source.path.match(file)
        return is_here and bool(symbols.matching(name, self.strong | self.weak | self.private))


def one_executable(program: Program, translated: Translator) -> Program:
    """With only that executable's sources, each with its text inside."""
    units = parallel_map(lambda source: _unit(source, translated), program.sources)
    linker = _Linker(program, units)
    taken = linker.executable()
    is_whole = {unit.file for unit in taken} == {unit.file for unit in units}
    # Messages name a program by its first file.
    taken = [unit for unit in units if unit in taken] if is_whole else taken
    kept = [unit for unit in taken if not unit.error]
    for unit in taken:
        is_wanted = unit.has_function(program.function or "main") or not kept
        if unit.error and (is_wanted or not unit.made.is_bare_metal):
            raise AutoiseError(unit.error)
    errors = tuple(unit.error for unit in taken if unit.error)
    return replace(program, sources=tuple(unit.source for unit in kept), left_out=errors)


def _unit(source: Source, translated: Translator) -> _Unit:
    try:
        unit = _Unit(*translated(source))
    except AutoiseError as error:
        # It may be another executable's, so a guess at its functions decides if this matters.
        text = read_bytes(source.path) if os.path.isfile(source.path) else b""
        guessed = set(_LOOKS_DEFINED.findall(text.decode(errors="replace")))
        return _Unit(source, strong=guessed & {"main"}, weak=guessed, error=str(error))
    module = library.parse(unit.code)
    for value in (*module.functions, *module.global_variables):
        if value.is_declaration:
            unit.needed.add(value.name)
        elif value.linkage in _PRIVATE:
            unit.private.add(value.name)
        else:
            (unit.strong if value.linkage == llvm.Linkage.external else unit.weak).add(value.name)
    return unit


class _Ambiguity(AutoiseError):
    """Several files could define a name."""


class _Linker:
    def __init__(self, program: Program, units: Sequence[_Unit]) -> None:
        self._function, self._place = program.function, program.place
        self._wanted, self._libraries = next(iter(program.executable), ""), program.executable[1:]
        self._given = [unit for unit in units if not unit.source.compilation]
        self._units = [unit for unit in units if unit.source.compilation]
        self._mains = [unit for unit in self._units if unit.defines("main")]
        if any("main" in unit.strong for unit in self._mains):
            self._mains = [unit for unit in self._mains if "main" in unit.strong]
        for name in self._libraries:
            self._named(name)

    def executable(self) -> list[_Unit]:
        if self._wanted:
            named = self._named(self._wanted)
            mains = [main for main in self._choices() if main in named]
            if len(mains) > 1:
                raise self._choice(f"'{self._wanted}' stands for several executables", mains)
            return self._linked(mains or _distinct(named))
        everything = [*_distinct(self._units), *self._given]
        if not _clash(everything) and len(self._choices()) < 2:
            return everything
        if any(unit.defines("main") for unit in self._given):
            return self._linked(self._given)
        if not self._mains:
            homes = _distinct(unit for unit in self._units if unit.has_function(self._function))
            if len(homes) > 1:
                raise self._choice(f"several builds have '{self._function}'", homes)
            return self._linked(homes) if homes else everything
        mains = self._choices()
        contents = {main: self._contents(main) for main in mains}
        fitting = [main for main in mains if self._has_the_function(contents[main])] or mains
        codes = {frozenset((u.file, u.code) for u in contents[m] or [m]) for m in fitting}
        if len(fitting) > 1 and (len(codes) > 1 or not all(map(contents.get, fitting))):
            raise self._choice("the database has several executables", fitting)
        return self._linked(fitting[:1])

    def _choices(self) -> list[_Unit]:
        """One `main` may be linked with other files in each of several targets."""
        return list({(m.file, m.made.target, m.code): m for m in self._mains}.values())

    def _contents(self, main: _Unit) -> list[_Unit] | None:
        try:
            return self._linked([main], wants_function=False)
        except _Ambiguity:
            return None

    def _has_the_function(self, contents: Sequence[_Unit] | None) -> bool:
        return not contents or any(unit.has_function(self._function or "main") for unit in contents)

    def _linked(self, start: Sequence[_Unit], wants_function: bool = True) -> list[_Unit]:
        first = start[0]
        taken = list(dict.fromkeys([*start, *self._companions(first), *self._given]))
        sought: set[str] = set()
        # The list grows while it is walked.
        for unit in taken:
            for name in sorted(unit.needed - sought):
                sought.add(name)
                if not any(other.defines(name) for other in taken):
                    found = [other for other in self._units if other.defines(name)]
                    strong = [other for other in found if name in other.strong]
                    taken += self._best(name, strong or found, taken)
            is_missing = unit is taken[-1] and wants_function and self._function
            if is_missing and not any(other.has_function(self._function) for other in taken):
                found = [other for other in self._units if other.has_function(self._function)]
                taken += self._best(str(self._function), found, taken)
        return taken

    def _companions(self, first: _Unit) -> list[_Unit]:
        """Nothing need refer to them: they may hold a handler, or replace a weak function."""
        together = _distinct(u for u in self._units if u.made.target == first.made.target)
        others = [unit for unit in together if unit.file != first.file]
        return [] if _clash([first, *others]) or any(u in self._mains for u in others) else others

    def _best(self, name: str, found: Sequence[_Unit], taken: Sequence[_Unit]) -> list[_Unit]:
        home, files = taken[0].made, {unit.file for unit in taken}
        executables = {main.made.target for main in self._mains} - {home.target}

        def nearness(unit: _Unit) -> tuple[int, ...]:
            made = unit.made
            folders = set(home.output.parents).intersection(made.output.parents)
            return (
                any(_is_called(unit, wanted) for wanted in self._libraries),
                made.target == home.target,
                made.target in home.libraries,
                made.target not in executables,
                any(other.made.target == made.target for other in taken),
                0 if made.is_target_named and made.target != home.target else len(folders),
            )

        usable = [
            unit
            for unit in found
            if unit not in self._mains and unit.file not in files
            if not (unit.made.is_target_named and unit.made.target in executables)
        ]
        nearest = max(map(nearness, usable), default=None)
        best = _distinct(unit for unit in usable if nearness(unit) == nearest)
        if len(best) > 1:
            own = self._wanted or self._name_of(taken[0], self._mains)
            choices = " or ".join(f"{own},{self._name_of(unit, usable)}" for unit in best)
            raise _Ambiguity(
                f"{taken[0].source.path}: it needs '{symbols.demangled(name)}', which several "
                f"builds define; choose with --executable {choices}"
            )
        return best

    def _named(self, name: str) -> list[_Unit]:
        if named := [unit for unit in self._units if _is_called(unit, name)]:
            return named
        if within := [unit for unit in self._units if _is_under(unit, name)]:
            return within
        among = self._mains or _distinct(self._units)
        known = dict.fromkeys(self._name_of(unit, among, is_target_enough=True) for unit in among)
        raise AutoiseError(
            f"{self._place}: the database has no target, output folder or file '{name}' "
            f"(it has {', '.join(known)}){suggestion(name, known)}"
        )

    def _choice(self, cause: str, among: Sequence[_Unit]) -> AutoiseError:
        rivals = self._mains or among
        listed = (f"{self._name_of(u, rivals)} ({legible(u.source.path.name)})" for u in among)
        return AutoiseError(
            f"{among[0].source.path}: {cause}; choose one with --executable: {', '.join(listed)}"
        )

    def _name_of(self, unit: _Unit, among: Sequence[_Unit], is_target_enough: bool = False) -> str:
        """The plainest that none of the others has."""
        made = unit.made
        if made.is_target_named and is_target_enough:
            return legible(made.target)
        paths = (Path(made.target), Path(unit.file), made.output.parent, made.output)
        names = [str(Path(*path.parts[-n:])) for n in range(1, 9) for path in paths]
        others = [other for other in among if other is not unit]
        unique = (name for name in names if not any(_is_called(u, name) for u in others))
        return legible(next(unique, str(made.output)))


def _is_called(unit: _Unit, name: str) -> bool:
    """By its target, or by the end of the path of its output's folder, its file or its output."""
    parts, made = Path(name).parts, unit.made
    paths = (Path(made.target), unit.source.path, Path(unit.file), made.output.parent, made.output)
    return (
        any(path.parts[-len(parts) :] == parts for path in paths)
        or (made.is_target_named and Path(made.target).stem == name)
        or os.path.realpath(name) in (unit.file, os.path.realpath(made.output.parent))
    )


def _is_under(unit: _Unit, folder: str) -> bool:
    parts = Path(folder).parts
    return any(above.parts[-len(parts) :] == parts for above in unit.made.output.parents)


def _distinct(units: Iterable[_Unit]) -> list[_Unit]:
    """Without the later copies of a file that compile to the same code."""
    first: dict[tuple[str, bytes], _Unit] = {}
    for unit in units:
        first.setdefault((unit.file, unit.code), unit)
    return list(first.values())


def _clash(units: Sequence[_Unit]) -> bool:
    """Whether they cannot be linked together."""
    counts: dict[str, int] = defaultdict(int)
    for unit in units:
        for name in (unit.file, *unit.strong):
            counts[name] += 1
    return any(count > 1 for count in counts.values())
