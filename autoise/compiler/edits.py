"""Changes to a module's instructions, gathered first and written in one go."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from autoise.compiler import ir


class Edits:
    """New lines of IR, and new text for old ones. Lines at one place keep their order."""

    def __init__(self) -> None:
        self._starts: dict[ir.Block, list[str]] = defaultdict(list)
        self._before: dict[ir.Instruction, list[str]] = defaultdict(list)
        self._after: dict[ir.Instruction, list[str]] = defaultdict(list)
        self._texts: dict[ir.Instruction, str] = {}

    def at_start(self, block: ir.Block, lines: Iterable[str]) -> None:
        """After its phis."""
        self._starts[block] += lines

    def at_end(self, block: ir.Block, lines: Iterable[str]) -> None:
        """Before its terminator."""
        self.before(block.instructions[-1], lines)

    def before(self, instruction: ir.Instruction, lines: Iterable[str]) -> None:
        self._before[instruction] += lines

    def after(self, instruction: ir.Instruction, lines: Iterable[str]) -> None:
        self._after[instruction] += lines

    def replace(self, instruction: ir.Instruction, text: str) -> None:
        self._texts[instruction] = text

    def substitute(
        self,
        instruction: ir.Instruction,
        pattern: re.Pattern[str],
        replacement: Callable[[re.Match[str]], str],
    ) -> None:
        text = self._texts.get(instruction, instruction.text)
        self.replace(instruction, pattern.sub(replacement, text))

    def rename(self, users: Iterable[ir.Instruction], old: str, new: str) -> None:
        """Makes `users` read the value `new` in place of `old`."""
        for user in users:
            if old in user.uses:
                self.substitute(user, ir.LOCAL_OR_STRING, lambda at: new if at[1] == old else at[0])

    def applied_to(self, module: ir.Module) -> str:
        changed = {*self._before, *self._after, *self._texts}
        changed |= {block.instructions[0] for block in self._starts}
        return module.with_bodies(
            {
                name: ir.render((block, [*self._lines(block)]) for block in function.blocks)
                for name, function in module.functions.items()
                if function.is_parsed and not changed.isdisjoint(function.instructions)
            }
        )

    def _lines(self, block: ir.Block) -> Iterator[str]:
        start = self._starts.get(block, [])
        for each in block.instructions:
            if each.opcode not in ("phi", "landingpad"):
                yield from start
                start = []
            yield from self._before.get(each, ())
            yield self._texts.get(each, each.text)
            yield from self._after.get(each, ())
