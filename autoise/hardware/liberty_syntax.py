"""A Liberty file's groups and attributes, and its Boolean functions."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lark

from autoise.errors import AutoiseError

_NO_PART_OF_A_VALUE = re.compile(r'/\*.*?\*/|//[^\n]*|\\[ \t\r]*\n|\\?"', re.DOTALL)
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")


@dataclass(frozen=True)
class PinFunction:
    """A Boolean function that gives a pin's value from the other pins'."""

    tree: lark.Tree[lark.Token]

    @property
    def names(self) -> list[str]:
        return sorted({str(pin.children[0]) for pin in self.tree.find_data("pin")} - {"0", "1"})

    def truth_table(self) -> int:
        """Bit k is its value when the names, in order, have the bits of k."""
        rows = range(1 << len(self.names))
        columns = {"0": 0, "1": (1 << len(rows)) - 1}
        for at, name in enumerate(self.names):
            columns[name] = sum((row >> at & 1) << row for row in rows)
        tables: dict[int, int] = {}
        for node in self.tree.iter_subtrees():
            if node.data == "pin":
                tables[id(node)] = columns[str(node.children[0])]
                continue
            a, b, *_ = (*(tables[id(child)] for child in node.children), columns["1"])
            results = {"invert": a ^ b, "differ": a ^ b, "both": a & b, "either": a | b}
            tables[id(node)] = results[node.data]
        return tables[id(self.tree)]


@dataclass(frozen=True)
class LibertyGroup:
    """A block of attributes and further groups, such as a library, a cell or a pin."""

    path: Path
    tree: Any

    @property
    def arguments(self) -> list[str]:
        return [part.strip() for part in _plain(self.tree.children[1][1:-1]).split(",")]

    @property
    def name(self) -> str:
        return self.arguments[0]

    def groups(self, kind: str) -> list["LibertyGroup"]:
        return [LibertyGroup(self.path, tree) for tree in self._members("group", kind)]

    def text(self, key: str) -> str:
        """Empty if there is no such attribute."""
        if not (found := self._members("attribute", key)):
            return ""
        value = found[-1].children[1]
        return _plain(value[1:-1] if value.type == "ARGUMENTS" else value).strip()

    def number(self, key: str, default: float = 0) -> float:
        return self.as_number(key, text) if (text := self.text(key)) else default

    def as_number(self, key: str, text: str) -> float:
        if not _NUMBER.fullmatch(text):
            raise self.fault(key, "needs a number that is not negative")
        return float(text)

    def function(self) -> PinFunction:
        try:
            return PinFunction(_parser().parse(self.text("function"), start="function"))
        except lark.UnexpectedInput:
            raise self.fault("function", "is a Boolean expression") from None

    def fault(self, key: str, rule: str) -> AutoiseError:
        line = self._members("attribute", key)[-1].children[0].line
        return AutoiseError(f"{self.path}:{line}: {key} {rule}, not {self.text(key)[:80]!r}")

    def _members(self, form: str, key: str) -> list[Any]:
        trees: list[Any] = [child for child in self.tree.children if isinstance(child, lark.Tree)]
        return [tree for tree in trees if tree.data == form and tree.children[0].strip('"') == key]


def parse_library(text: str, path: Path) -> LibertyGroup:
    try:
        libraries = LibertyGroup(path, _parser().parse(text, start="file")).groups("library")
    except lark.UnexpectedInput as error:
        if "library" not in text:
            libraries = []
        elif text.count("{") != text.count("}"):
            raise AutoiseError(
                f"{path}:{error.line}: this is not a whole Liberty file: its braces do not match"
            ) from None
        else:
            line = text.split("\n")[error.line - 1].strip()
            raise AutoiseError(
                f"{path}:{error.line}: expected a Liberty attribute or group, not {line[:80]!r}"
            ) from None
    if not libraries:
        raise AutoiseError(f"{path} is not a Liberty file: it has no library group")
    return libraries[0]


def with_plain_functions(text: str, library: LibertyGroup) -> str:
    """Each one quoted and on one line, which is the only way that ABC reads them."""
    attributes = library.tree.find_data("attribute")
    values = (tree.children[1] for tree in attributes if tree.children[0] == "function")
    parts, end = [], 0
    for value in sorted(values, key=lambda token: token.start_pos):
        parts += [text[end : value.start_pos], f'"{_plain(value).strip()}"']
        end = value.end_pos
    return "".join([*parts, text[end:]])


def _plain(value: str) -> str:
    return _NO_PART_OF_A_VALUE.sub("", value)


@functools.cache
def _parser() -> Any:
    return lark.Lark.open(
        "liberty.lark", rel_to=__file__, parser="lalr", start=["file", "function"]
    )
