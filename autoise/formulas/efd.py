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
class Facts:
    """One metadata file: a key and its text on each line."""

    path: Path
    lines: tuple[tuple[int, str, str], ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Facts":
        lines = read_text(path, MAX_TYPED_BYTES).splitlines() if os.path.isfile(path) else []
        parts = ((number, line.split(maxsplit=1)) for number, line in enumerate(lines, 1))
        return cls(path, tuple((at, it[0], it[1].strip()) for at, it in parts if len(it) == 2))

    def texts(self, key: str) -> list[str]:
        return [text for _, each, text in self.lines if each == key]

    def equations(self, key: str) -> list[Expression]:
        return [self._parse(number, text) for number, each, text in self.lines if each == key]

    def assignments(self, key: str) -> dict[str, Expression]:
        """Of lines such as `addition x = ...`."""
        parts = ((at, text.partition("=")) for at, each, text in self.lines if each == key)
        return {name.strip(): self._parse(at, right) for at, (name, _, right) in parts}

    def _parse(self, number: int, text: str) -> Expression:
        try:
            return Expression.parse(text)
        except ValueError as error:
            raise AutoiseError(f"{self.path}:{number}: {error}") from None


@dataclass(frozen=True)
class Entry:
    path: Path
    formula: Formula
    own: Facts
    coordinates: Facts
    curve: Facts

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
    return {curve.name: curve} | {it.name: it for it in sorted(curve.iterdir()) if it.is_dir()}


def list_formulas() -> dict[str, str]:
    """The bundled sets' names and descriptions."""
    return {
        name: "".join(Facts.read(folder / "variables").texts("name")) or "All of those below"
        for name, folder in bundled_formulas().items()
    }


def read_entry(path: Path, outputs: Sequence[str] = ()) -> Entry:
    """The raw layout keeps the metadata under `data`, and the code under `auto-code`."""
    if not path.suffix and not os.path.exists(path):
        hint = suggestion(str(path), bundled_formulas())
        raise AutoiseError(f"{path}: no such file, folder or bundled set of formulas{hint}")
    sibling = Path(os.path.splitext(os.path.realpath(path))[0])
    if sibling.parts[-5:-4] == ("auto-code",):
        sibling = Path(*sibling.parts[:-5], "data", *sibling.parts[-4:])
    system = sibling.parent.parent
    coordinates = Facts.read(system / "variables")
    formula = read_op3(path, coordinates.texts("variable"), outputs)
    own = Facts.read(sibling) if path.suffix else Facts(sibling)
    return Entry(path, formula, own, coordinates, Facts.read(system.parent / "coordinates"))
