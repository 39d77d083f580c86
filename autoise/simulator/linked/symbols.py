"""An executable's code, by its symbols."""

import bisect
import os
from collections import Counter
from collections.abc import Sequence

from autoise.errors import AutoiseError
from autoise.ir import MEASURED
from autoise.model import symbols
from autoise.model.executable import Executable, Label, SymbolCycles, SymbolProfile
from autoise.simulator.builtin import Tally
from autoise.simulator.hot_spots import cycles_by_category

IF_INLINED = "if the compiler inlined it, mark it __attribute__((noinline))"

_UNNAMED = "(no symbol)"


class CodeSymbols:
    """Finds the symbol at an address. One without a size, as in assembly, runs up to the next."""

    def __init__(self, executable: Executable) -> None:
        self.executable = executable
        self._all = [
            label
            for label in executable.labels
            if label.kind != "object" and executable.has_code_at(label.address)
        ]
        self._outermost: list[Label] = []
        end = -1
        for label in sorted(self._all, key=lambda label: (label.address, *_preference(label))):
            if label.address >= end:
                self._outermost.append(label)
                end = label.address + max(label.size, 1)
        self._starts = [label.address for label in self._outermost]

    def at(self, address: int) -> Label | None:
        place = bisect.bisect_right(self._starts, address)
        label = self._outermost[place - 1] if place else None
        return label if label and (not label.size or address < label.address + label.size) else None

    def entries(self, function: str) -> list[Label]:
        """Its symbols: those of that name, a compiler's clones of them, and C++ overloads.

        `FILE:NAME` is a static function of that file.
        """
        file, qualified = symbols.split_file(function)
        labels = [own for own in self._all if not file or own.file == file.rpartition("/")[2]]
        clones = {own.name for own in labels if own.name.startswith(f"{qualified}.")}
        named = clones.union(symbols.matching(qualified, (own.name for own in labels)))
        # A cold part is only jumped to from the rest.
        found = {
            label.address: label
            for label in labels
            if label.name in named and ".cold" not in label.name.removeprefix(qualified)
        }
        name = symbols.parsed(symbols.demangled(qualified)).parts[-1].identifier
        # In a program that an analysis saved, at most the debug information has the name.
        renamed = self.executable.label(MEASURED)
        spellings = (os.fsencode(name + end) for end in "\0<")
        if not found and renamed and any(n in self.executable.elf for n in spellings):
            return [renamed]
        if not found:
            raise AutoiseError(f"{self.executable.place}: {self._why_missing(function)}")
        return [*found.values()]

    def _why_missing(self, function: str) -> str:
        if not self.executable.labels:
            return f"it has no symbols, so '{function}' cannot be found; do not strip it"
        if label := self.executable.label(function):
            return f"'{function}', at {label.address:#x}, is not a function"
        if self.executable.label(MEASURED):
            return f"it has no function '{function}'; an analysis saves its own as '{MEASURED}'"
        hint = symbols.hint(function, (label.name for label in self._all))
        return f"it has no function '{function}' ({IF_INLINED}){hint}"

    def profile(self, tallies: Sequence[Tally]) -> SymbolProfile:
        cycles, retired, custom = Counter[str](), Counter[str](), Counter[str]()
        for tally in tallies:
            name = symbols.shown(label.name) if (label := self.at(tally.address)) else _UNNAMED
            cycles[name] += tally.cycles
            retired[name] += tally.executions
            custom[name] += tally.executions * (tally.category == "custom")
        functions = (
            SymbolCycles(
                name=name, cycles=count, retired=retired[name], new_instructions=custom[name]
            )
            for name, count in cycles.most_common()
        )
        return SymbolProfile(functions=tuple(functions), categories=cycles_by_category(tallies))


def _preference(label: Label) -> tuple[bool, bool, bool, int]:
    """Among aliases, the one that a user would have written comes first."""
    return not label.size, label.kind != "function", label.is_local, len(label.name)
