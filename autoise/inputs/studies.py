"""Studies: several C variants of one job."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autoise.errors import AutoiseError, suggestion
from autoise.inputs.files import BUNDLED
from autoise.inputs.records import read_toml
from autoise.model.record import Record, legible


class _StudyFile(Record):
    description: str = ""
    function: str | None = None
    variants: dict[str, str] | None = None
    """Each variant's name and its file. By default every C file in the folder is one."""


@dataclass(frozen=True)
class Study:
    """C files that do the same job in different ways, by the name of each variant."""

    name: str
    variants: dict[str, Path]
    description: str = ""
    function: str | None = None


def bundled_studies() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(BUNDLED.glob("kernels/*/study.toml"))}


def list_studies() -> dict[str, str]:
    """The bundled studies' names and descriptions."""
    return {name: _read_folder(folder).description for name, folder in bundled_studies().items()}


def load_study(given: Sequence[Path]) -> Study:
    """`given` is a folder, a bundled study's name, or one file for each variant."""
    if len(given) == 1:
        path, bundled = given[0], bundled_studies()
        if os.path.isdir(path) and (any(path.glob("*.c")) or os.path.exists(path / "study.toml")):
            return _read_folder(path)
        if path.name == "study.toml" and os.path.exists(path):
            return _read_folder(path.parent)
        if str(path) in bundled:
            return _read_folder(bundled[str(path)])
        if os.path.isdir(path):
            raise AutoiseError(f"{path}: the folder has no C files")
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
        variants = name_programs(sorted(folder.glob("[!.]*.c")))
    else:
        variants = {name: folder / file for name, file in listed.variants.items()}
    if not variants:
        raise AutoiseError(f"{path}: the study has no variants")
    return Study(legible(folder.resolve().name), variants, listed.description, listed.function)


def name_programs(paths: Sequence[Path]) -> dict[str, Path]:
    """Names each program after its file; files of the same name are told apart by their folders."""
    stems = Counter(path.stem for path in paths)
    variants: dict[str, Path] = {}
    for path in paths:
        name = path.stem if stems[path.stem] == 1 else f"{path.absolute().parent.name}/{path.stem}"
        name = legible(name)
        if name in variants:
            raise AutoiseError(f"{path}: another variant is already called '{name}'")
        variants[name] = path
    return variants
