"""Finds the code that has the shape of a datapath, but for at most one operation or constant."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from autoise import ir
from autoise.ir.operations import OPERATIONS
from autoise.model.datapath import Datapath

# Of one comparison. With many commutative steps there are too many ways to try them all.
_MAX_VISITS = 2000
# With fewer, too much code differs in just one operation.
_LEAST_STEPS_FOR_ANOTHER_OPERATION = 4
_MAX_STEPS = 200


class Difference(NamedTuple):
    """In words for the user."""

    found: str
    wanted: str


class NearMatch(NamedTuple):
    """The code for a datapath's last result."""

    last: ir.WordOp
    difference: Difference | None
    crosses_blocks: bool
    is_shared: bool
    """Whether other code reads one of its earlier words."""


class _Partial(NamedTuple):
    words: Mapping[str, ir.Word]
    """By the names of the datapath's inputs and steps."""
    difference: Difference | None = None


def near_matches(datapath: Datapath, lowered: ir.Function) -> Iterator[NearMatch]:
    cone = datapath.cone({}, [max(datapath.outputs)])
    if not 2 <= len(cone.steps) <= _MAX_STEPS:
        return
    for last in (node for node in lowered.nodes if isinstance(node, ir.WordOp)):
        ways = islice(_Comparison(cone).ways(f"t{len(cone.steps) - 1}", last, _Partial({})), 16)
        if best := min(ways, key=lambda way: way.difference is not None, default=None):
            steps = {
                w for name, w in best.words.items() if name[0] == "t" and isinstance(w, ir.Node)
            }
            is_shared = any(not steps.issuperset(lowered.users[word]) for word in steps - {last})
            yield NearMatch(last, best.difference, len({w.block for w in steps}) > 1, is_shared)


class _Comparison:
    def __init__(self, datapath: Datapath) -> None:
        self._steps, self._visits = datapath.steps, 0

    def ways(self, part: int | str, word: ir.Word, so_far: _Partial) -> Iterator[_Partial]:
        self._visits += 1
        if self._visits > _MAX_VISITS:
            return
        if isinstance(part, int):
            if part == word:
                yield so_far
            elif not so_far.difference:
                found = f"the constant {_number(word)}" if isinstance(word, int) else "a variable"
                yield so_far._replace(difference=Difference(found, _number(part)))
        elif part in so_far.words:
            yield from [so_far] * (so_far.words[part] == word)
        elif part[0] != "t":
            is_fit = part != "imm" or isinstance(word, int)
            yield from [so_far._replace(words={**so_far.words, part: word})] * is_fit
        elif isinstance(word, ir.WordOp):
            yield from self._as_step(
                part, word, so_far._replace(words={**so_far.words, part: word})
            )

    def _as_step(self, name: str, word: ir.WordOp, so_far: _Partial) -> Iterator[_Partial]:
        op, args = self._steps[int(name[1:])]
        args = args[:1] if OPERATIONS[op].family == "lookup" else args
        if op != word.op:
            if so_far.difference or len(self._steps) < _LEAST_STEPS_FOR_ANOTHER_OPERATION:
                return
            so_far = so_far._replace(difference=Difference(f"`{word.op}`", f"`{op}`"))
        if len(args) == len(word.args):
            yield from self._all(args, word.args, so_far)
            if OPERATIONS[op].commutes:
                yield from self._all(args, word.args[::-1], so_far)

    def _all(
        self, parts: Sequence[int | str], words: Sequence[ir.Word], so_far: _Partial
    ) -> Iterator[_Partial]:
        if not parts:
            yield so_far
        for way in self.ways(parts[0], words[0], so_far) if parts else ():
            yield from self._all(parts[1:], words[1:], way)


def _number(value: int) -> str:
    return str(value) if value < 256 else hex(value)
