"""Studies: several variants of one job."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import Field, StrictFloat, StrictInt

from autoise.errors import AutoiseError, suggestion
from autoise.inputs.files import BUNDLED, read_bytes
from autoise.inputs.records import read_toml
from autoise.model.program import CXX_SUFFIXES
from autoise.model.record import Record, legible
from autoise.options import MAX_WEIGHT, GivenFile, Input, Options


class _Given(Record):
    """What the variants are run on. Paths start at the study's folder."""

    argv: tuple[str, ...] = ()
    stdin: str | None = None
    files: tuple[str, ...] = ()
    args: dict[str, StrictInt | StrictFloat] = Field(default_factory=dict)

    @property
    def values(self) -> dict[str, str]:
        return {name: f"{Decimal(str(number)):f}" for name, number in self.args.items()}

    def files_in(self, folder: Path) -> list[GivenFile]:
        return [(name, folder / name) for name in self.files]

    def read_stdin(self, folder: Path) -> bytes | None:
        return None if self.stdin is None else read_bytes(folder / self.stdin)


class _NamedInput(_Given):
    weight: Annotated[float, Field(ge=1 / MAX_WEIGHT, le=MAX_WEIGHT, strict=True)] = 1


class _StudyFile(_Given):
    description: str = ""
    function: str | None = None
    variants: dict[str, str] | None = None
    """Each variant's name and its file. By default every C or C++ file in the folder is one."""
    inputs: dict[str, _NamedInput] = Field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """Source files that do the same job in different ways, by the name of each variant."""

    name: str
    variants: dict[str, Path]
    description: str = ""
    options: Options = field(default_factory=Options)
    """Those that its file sets."""

    def completed(self, options: Options) -> Options:
        """With its own where none are given, but with the files and values of both."""
        names = ("function", "argv", "stdin", "inputs")
        own = {name: getattr(self.options, name) for name in names if not getattr(options, name)}
        files, args = [*self.options.files, *options.files], {**self.options.args, **options.args}
        return replace(options, **own, files=files, args=args)


def bundled_studies() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(BUNDLED.glob("kernels/*/study.toml"))}


def list_studies() -> dict[str, str]:
    """The bundled studies' names and descriptions."""
    return {name: _read_folder(folder).description for name, folder in bundled_studies().items()}


def load_study(given: Sequence[Path]) -> Study:
    """`given` is a folder, a bundled study's name, or one file for each variant."""
    if len(given) == 1:
        path, bundled = given[0], bundled_studies()
        if os.path.isdir(path) and (_sources_in(path) or os.path.exists(path / "study.toml")):
            return _read_folder(path)
        if path.name == "study.toml" and os.path.exists(path):
            return _read_folder(path.parent)
        if str(path) in bundled:
            return _read_folder(bundled[str(path)])
        if os.path.isdir(path):
            raise AutoiseError(f"{path}: the folder has no C or C++ files")
        if not os.path.exists(path):
            hint = suggestion(str(path), bundled)
            raise AutoiseError(f"{path}: no such file, folder or bundled study{hint}")
    if not given:
        raise AutoiseError("there is no variant to compare")
    variants = name_programs(given)
    return Study("-".join(variants)[:80], variants)


def _read_folder(folder: Path) -> Study:
    path = folder / "study.toml"
    listed = read_toml(path, _StudyFile) if path.exists() else _StudyFile()
    if listed.variants is None:
        variants = name_programs(_sources_in(folder))
    else:
        variants = {name: folder / file for name, file in listed.variants.items()}
    if not variants:
        raise AutoiseError(f"{path}: the study has no variants")
    try:
        options = _options_of(listed, folder)
    except AutoiseError as error:
        raise AutoiseError(f"{path}: {error}") from None
    return Study(legible(folder.resolve().name), variants, listed.description, options)


def _options_of(listed: _StudyFile, folder: Path) -> Options:
    return Options(
        function=listed.function,
        argv=listed.argv,
        stdin=listed.read_stdin(folder) or b"",
        files=listed.files_in(folder),
        args=listed.values,
        inputs=[
            Input(
                name,
                argv=own.argv,
                stdin=own.read_stdin(folder),
                files=own.files_in(folder),
                args=own.values,
                weight=own.weight,
            )
            for name, own in listed.inputs.items()
        ],
    )


def _sources_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix in (".c", *CXX_SUFFIXES))


def name_programs(paths: Sequence[Path]) -> dict[str, Path]:
    """Names each program after its file. Folders, or else suffixes, tell namesakes apart."""
    stems = Counter(path.stem for path in paths)
    twins = Counter(path.parent / path.stem for path in set(paths))
    variants: dict[str, Path] = {}
    for path in paths:
        name = path.stem if stems[path.stem] == 1 else f"{path.absolute().parent.name}/{path.stem}"
        name = legible(path.name if twins[path.parent / path.stem] > 1 else name)
        if name in variants:
            raise AutoiseError(f"{path}: another variant is already called '{name}'")
        variants[name] = path
    return variants
