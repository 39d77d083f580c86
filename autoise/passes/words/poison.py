"""Keeps LLVM's poison from spreading further in words than it did in the original.

Word operations are total, so poison and undef can only come in with a `Split`. They spread too far
where a select has become a mask, or a `freeze` has been dropped. Freezing the value that is split,
in its own type, keeps its known bits true and leaves the graph as it is. That can cost an
instruction, so only the splits that need it are frozen.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise import ir


class PoisonStop(NamedTuple):
    """A place where the original stopped the poison of `word`."""

    word: ir.Word
    condition: ir.Word = 0
    """If this is poison too, so was the original's result."""


def freeze_splits(nodes: Sequence[ir.Node], stops: Sequence[PoisonStop]) -> None:
    for split in _exposed(nodes, stops) if stops else ():
        match split:
            case ir.Split(args=[ir.Parameter(is_defined=True) | ir.Arithmetic(op="freeze")]):
                pass
            case ir.Split():
                split.is_frozen = True


def _exposed(nodes: Sequence[ir.Node], stops: Sequence[PoisonStop]) -> Iterator[ir.Node]:
    """The splits and phis whose poison could pass a stop. Sets of them are held as bits."""
    sources = [node for node in nodes if isinstance(node, ir.Split | ir.WordPhi)]
    may: dict[ir.Operand, int] = {source: 1 << index for index, source in enumerate(sources)}
    must = dict(may)
    # A lookup's index is defined, or the original's load was undefined behaviour.
    for node in (node for node in nodes if type(node) is ir.WordOp):
        may[node] = must[node] = 0
        for place, arg in enumerate(node.args):
            may[node] |= may.get(arg, 0)
            must[node] |= 0 if node.op == "select" and place else must.get(arg, 0)
    pending = seen = 0
    for word, condition in stops:
        pending |= may.get(word, 0) & ~must.get(condition, 0)
    while pending:
        index = pending.bit_length() - 1
        yield sources[index]
        seen |= 1 << index
        for incoming in sources[index].args:
            pending |= may.get(incoming, 0)
        pending &= ~seen
