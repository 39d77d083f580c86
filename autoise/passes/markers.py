"""Counts how often each block of IR runs, by marking it in a build of its own."""

from collections import Counter
from collections.abc import Iterable
from typing import Protocol

from autoise.compiler import ir
from autoise.compiler.edits import Edits
from autoise.targets.target import Target


def with_markers(module: ir.Module, target: Target) -> str:
    edits = Edits()
    for number, block in enumerate(_blocks(module)):
        edits.at_start(block, [f'call void asm sideeffect "{target.marker(number)}", ""()'])
    return edits.applied_to(module)


class Executed(Protocol):
    """A machine word that ran in the marked build, and how often."""

    @property
    def word(self) -> int: ...
    @property
    def executions(self) -> int: ...


def block_counts(
    module: ir.Module, target: Target, executed: Iterable[Executed]
) -> Counter[ir.Block]:
    blocks = _blocks(module)
    counts: Counter[ir.Block] = Counter()
    for each in executed:
        number = target.marker_number(each.word)
        if number is not None and number < len(blocks):
            counts[blocks[number]] += each.executions
    return counts


def _blocks(module: ir.Module) -> list[ir.Block]:
    return [block for function in module.functions.values() for block in function.blocks]
