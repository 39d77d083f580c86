"""Weighs each block by how often it runs, which a marker counts in a build of its own."""

from collections import Counter
from collections.abc import Iterable

from autoise import ir
from autoise.targets.target import Target


def with_markers(module: ir.Module, target: Target) -> ir.Module:
    numbers = {block: number for number, block in enumerate(_blocks(module))}

    def marked(function: ir.Function) -> ir.Function:
        editor = ir.Editor(function)
        for block in function.blocks:
            code = target.marker(numbers[block])
            marker = ir.Assembly(ir.VOID, [], code=code, is_volatile=True, touches_memory=True)
            editor.at_start(block, marker)
        return editor.finished()

    return module.mapped(marked)


def weighed(module: ir.Module, target: Target, executed: Iterable[tuple[int, int]]) -> ir.Module:
    """`executed` has each machine word that ran in the marked build, and how often."""
    counts = Counter[int | None]()
    for word, executions in executed:
        counts[target.marker_number(word)] += executions
    weights = {block: counts[number] for number, block in enumerate(_blocks(module))}

    def with_weights(function: ir.Function) -> ir.Function:
        if not any(map(weights.get, function.blocks)):
            return function
        copy = ir.Editor(function).copied()
        for block, original in zip(copy.blocks, function.blocks, strict=True):
            block.weight = weights[original]
        return copy

    return module.mapped(with_weights)


def _blocks(module: ir.Module) -> list[ir.Block]:
    return [block for function in module.functions.values() for block in function.blocks]
