"""Finds, by running them, the loops whose iterations compute the same values again and again.

Each block adds some of its values to one running sum. An iteration that adds what the one before
added is a repeat. A loop's own blocks are left out of that, as they count and collect results.
"""

import itertools
from collections.abc import Iterator

from autoise import ir
from autoise.ir.build import branch, cast, jump, load, op, ret, store
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lost_work.regions import NUMBERS, RegionId, is_indexed
from autoise.passes.origins import is_arithmetic

_SUMS = "autoise.sums"
"""The running sum. Then, for each loop: the sum where the iteration began, and what the iteration
before added."""


class RepeatFinder:
    """Instruments a module in SSA form, and reads the outcome from the weights of its blocks."""

    def __init__(self, module: ir.Module) -> None:
        self._salts = itertools.count()
        self._comparisons: dict[RegionId, ir.Function] = {}
        summing = module.mapped(self._instrumented)
        sums = ir.Variable(_SUMS, 4 + 8 * len(self._comparisons), is_local=True)
        self.instrumented = summing.changed(self._comparisons.values(), [sums])
        """It has the module's own functions and blocks first, in their order."""

    def repeats(self, weighed: ir.Module) -> Iterator[RegionId]:
        """The loops in which most iterations were like the one before."""
        for loop, comparison in self._comparisons.items():
            blocks = weighed.functions[comparison.name].labelled
            if 2 * blocks["repeat"].weight > blocks["later"].weight:
                yield loop

    def _instrumented(self, function: ir.Function) -> ir.Function:
        editor, nest = ir.Editor(function), LoopNest(function)
        starts: dict[Loop | None, int] = {}
        for number, loop in enumerate(nest.loops):
            if nest.counters(loop) and not is_indexed(nest, loop):
                starts[loop] = 1 + 2 * len(self._comparisons)
                comparison = _comparison(starts[loop])
                self._comparisons[RegionId(function.name, "loop", number)] = comparison
                _compare_iterations(editor, function, loop, starts[loop], comparison)
        for block in function.dominance_order:
            start = starts.get(nest.innermost.get(block))
            for sample in _sampled(block):
                value: ir.Operand = op("freeze", sample)
                value = ir.Cast(ir.FLOAT, [value], "fptrunc") if sample.type == ir.DOUBLE else value
                # Squaring keeps apart values that only move from place to place, or cancel.
                salted = op("add", cast(value, ir.I32), next(self._salts))
                square = op("mul", salted, salted)
                for word in map(_word, (0, start) if start else (0,)):
                    editor.after(sample, store(op("add", load(ir.I32, word), square), word))
        return editor.finished()


def _compare_iterations(
    editor: ir.Editor, function: ir.Function, loop: Loop, start: int, comparison: ir.Function
) -> None:
    before, header = function.control_flow.predecessors(loop.header), loop.header.label
    edges = [block for block in before for label in block.terminator.labels if label == header]
    from_inside: list[ir.Operand] = [ir.Integer(ir.I1, block in loop.blocks) for block in edges]
    is_later = ir.Phi(ir.I1, from_inside, labels=tuple(block.label for block in edges))
    editor.before(loop.header.nodes[0], is_later)
    editor.at_start(loop.header, store(load(ir.I32, _word(0)), _word(start)))
    for latch in loop.latches:
        editor.at_end(latch, ir.Call(ir.VOID, [ir.GlobalAddress(comparison.name), is_later]))


def _comparison(start: int) -> ir.Function:
    """Called at the end of each iteration, so that the weights of its blocks tell the outcome."""
    is_later, last = ir.Parameter(ir.I1, 0), load(ir.I32, _word(start + 1))
    added = op("sub", load(ir.I32, _word(0)), load(ir.I32, _word(start)))
    is_repeat = op("and", op("eq", added, last), op("ne", added, 0))
    blocks = [
        ir.Block("start", [last, store(added, _word(start + 1)), branch(is_later, "later", "end")]),
        ir.Block("later", [branch(is_repeat, "repeat", "end")]),
        ir.Block("repeat", [jump("end")]),
        ir.Block("end", [ret()]),
    ]
    return ir.completed(ir.Function(f"{_SUMS}.{start}", [is_later], blocks, is_local=True))


def _sampled(block: ir.Block) -> list[ir.Node]:
    """The block's first number, its last, and one between."""
    computed = (n for n in block.nodes if is_arithmetic(n) or isinstance(n, ir.Load))
    numbers = [node for node in computed if node.type in NUMBERS and node.op != "select"]
    return [numbers[at] for at in sorted({0, len(numbers) // 2, len(numbers) - 1}) if numbers]


def _word(index: int) -> ir.GlobalAddress:
    return ir.GlobalAddress(_SUMS, 4 * index)
