"""A formula with the database's metadata: its curve, its coordinates and its assumptions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autoise.errors import AutoiseError, suggestion
from autoise.formulas.equations import Expression
from autoise.formulas.graph import Formula
from autoise.formulas.op3 import read_op3
from autoise.inputs.files import BUNDLED, MAX_TYPED_BYTES, read_text

JOBS = ("doubling", "addition", "tripling", "negation", "scaling", "diffadd", "ladder")


@dataclass(frozen=True)
class Metadata:
    """One metadata file: a key and its text on each line."""

    path: Path
    lines: tuple[tuple[int, str, str], ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Metadata":
        lines = read_text(path, MAX_TYPED_BYTES).splitlines() if os.path.isfile(path) else []
        parts = ((number, line.split(maxsplit=1)) for number, line in enumerate(lines, 1))
        keyed = tuple((number, words[0], words[1].strip()) for number, words in parts if words[1:])
        return cls(path, keyed)

    def texts(self, key: str) -> list[str]:
        return [text for _, word, text in self.lines if word == key]

    def equations(self, key: str) -> list[Expression]:
        return [self._parse(number, text) for number, word, text in self.lines if word == key]

    def assignments(self, key: str) -> dict[str, Expression]:
        """The right side of each line such as `addition x = ...`."""
        parts = ((at, text.partition("=")) for at, word, text in self.lines if word == key)
        return {name.strip(): self._parse(at, right) for at, (name, _, right) in parts}

    def _parse(self, number: int, text: str) -> Expression:
        try:
            return Expression.parse(text)
        except ValueError as error:
            raise AutoiseError(f"{self.path}:{number}: {error}") from None


@dataclass(frozen=True)
class EfdEntry:
    """A formula, with its own metadata and that of its coordinates and its curve's shape."""

    path: Path
    formula: Formula
    own: Metadata
    coordinates: Metadata
    curve: Metadata

    @property
    def has_metadata(self) -> bool:
        return bool(self.variables and self.curve.lines)

    @property
    def variables(self) -> list[str]:
        return self.coordinates.texts("variable")

    @property
    def job(self) -> str:
        return self.own.path.parent.name

    @property
    def system(self) -> str:
        """Such as `shortw/jacobian-3`."""
        return "/".join(self.coordinates.path.parent.parts[-2:]) if self.has_metadata else ""

    @property
    def assumptions(self) -> list[Expression]:
        return self.coordinates.equations("assume") + self.own.equations("assume")


def bundled_formulas() -> dict[str, Path]:
    curve = BUNDLED / "formulas/weierstrass"
    return {folder.name: folder for folder in (curve, *sorted(curve.iterdir())) if folder.is_dir()}


def list_formulas() -> dict[str, str]:
    """The bundled sets' names and descriptions."""
    return {
        name: "".join(Metadata.read(folder / "variables").texts("name")) or "All of those below"
        for name, folder in bundled_formulas().items()
    }


def read_entry(path: Path, outputs: Sequence[str] = ()) -> EfdEntry:
    """The raw layout keeps the metadata under `data`, and the code under `auto-code`."""
    if not path.suffix and not os.path.exists(path):
        hint = suggestion(str(path), bundled_formulas())
        raise AutoiseError(f"{path}: no such file, folder or bundled set of formulas{hint}")
    sibling = Path(os.path.splitext(os.path.realpath(path))[0])
    if sibling.parts[-5:-4] == ("auto-code",):
        sibling = Path(*sibling.parts[:-5], "data", *sibling.parts[-4:])
    system = sibling.parent.parent
    coordinates = Metadata.read(system / "variables")
    formula = read_op3(path, coordinates.texts("variable"), outputs)
    own = Metadata.read(sibling) if path.suffix else Metadata(sibling)
    return EfdEntry(path, formula, own, coordinates, Metadata.read(system.parent / "coordinates"))
