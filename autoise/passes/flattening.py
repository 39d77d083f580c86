"""Unrolls counted loops into the blocks around them, so that an instruction can take one whole.

Only the search sees such code. Each value passes a fence on its way into a loop or out of it, and
lowering does not look through a fence. So the unrolled words compute exactly what the rolled loop
does, in all their bits and for any operands, and either can be built for the other.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.passes.counted_loops import CountedLoop, Variables, counted_loops, folded
from autoise.passes.loop_bodies import operands_of, rolled_loop
from autoise.passes.words import LoweredFunction, lower
from autoise.passes.words.lowering import LoopWords


class Fences(NamedTuple):
    """The nodes that an unrolled loop's values pass. Each leaves its value as it is."""

    operands: list[ir.Node]
    results: list[ir.Node]


def lowered_flat(
    function: ir.Function, labels: Collection[str], variables: Variables
) -> LoweredFunction | None:
    """With the counted loops at these labels unrolled. Each must have a `rolled_loop`."""
    loops = (loop for loop in counted_loops(function, variables) if loop.block.label in labels)
    rolled = {loop.block.label: rolled_loop(loop, variables) for loop in loops}
    flat, fences = flattened(function, labels, variables)
    every_fence = {fence for own in fences.values() for side in own for fence in side}
    if not (lowered := lower(flat, variables, every_fence)):
        return None
    for label, sides in fences.items():
        operands, results = ([w for fence in side for w in lowered.fenced[fence]] for side in sides)
        loop = rolled[label]
        assert loop, "the caller has checked it"
        lowered.loops.append(LoopWords(label, loop, [word or 0 for word in operands], results))
    return lowered


def flattened(
    function: ir.Function, labels: Collection[str], variables: Variables
) -> tuple[ir.Function, dict[str, Fences]]:
    """With the counted loops at these labels unrolled; and the fences of each."""
    # This copy is ours alone, so it can be changed in place.
    own = ir.Editor(function).copied()
    loops = [loop for loop in counted_loops(own, variables) if loop.block.label in labels]
    blocks, fences = dict(own.labelled), dict[str, Fences]()
    leaving: dict[ir.Operand, ir.Operand] = {}
    unrolled = [_Unrolled(loop, variables) for loop in loops]
    for loop, code in zip(loops, unrolled, strict=True):
        fences[loop.block.label] = code.fences
        leaving |= code.leaving
        loop.block.fill([*code.nodes, build.jump(loop.exit)])
        loop.block.weight //= loop.trips
        if loop.latch is not loop.block:
            del blocks[loop.latch.label]
    leaving |= _merge(blocks, {loop.block for loop in loops})
    for node in (node for block in blocks.values() for node in block.nodes):
        node.args = [_final(arg, leaving) for arg in node.args]
    return own.with_blocks(list(blocks.values())), fences


class _Unrolled:
    """The nodes that take the place of one loop."""

    def __init__(self, loop: CountedLoop, variables: Variables) -> None:
        self.nodes: list[ir.Node] = []
        entering = {value: self._fence(value) for value in dict.fromkeys(operands_of(loop))}
        now: dict[ir.Operand, ir.Operand] = {value: entering[value] for value in loop.invariants}
        carried: dict[ir.Operand, ir.Operand] = {p: entering[loop.first(p)] for p in loop.phis}

        def constant_now(value: ir.Operand) -> int | None:
            return ir.constant_of(now.get(value, value))

        for trip in range(loop.trips):
            now |= carried
            now |= {node: build.constant(node.type, at[trip]) for node, at in loop.known.items()}
            for node in loop.body:
                if (value := folded(node, constant_now, variables)) is not None:
                    now[node] = build.constant(node.type, value)
                else:
                    self.nodes.append(node.copy(args=[now.get(arg, arg) for arg in node.args]))
                    now[node] = self.nodes[-1]
            carried = {phi: now.get(loop.next(phi), loop.next(phi)) for phi in loop.phis}
        results = {node: self._fence(now[node]) for node in loop.results}
        self.leaving: dict[ir.Operand, ir.Operand] = {node: now[node] for node in loop.known}
        """What code after the loop reads, for each of its nodes."""
        self.leaving.update(results.items())
        self.fences = Fences([entering[value] for value in operands_of(loop)], [*results.values()])

    def _fence(self, value: ir.Operand) -> ir.Node:
        self.nodes.append(build.op("or", value, 0))
        return self.nodes[-1]


def _merge(blocks: dict[str, ir.Block], unrolled: set[ir.Block]) -> dict[ir.Operand, ir.Operand]:
    """Joins these with their neighbours, where no other way leads in. Returns the lost phis."""
    targets = [label for block in blocks.values() for label in block.terminator.labels]
    lost: dict[ir.Operand, ir.Operand] = {}
    for first in list(blocks.values()):
        while first.label in blocks and first.terminator.op == "jump":
            second = blocks[first.terminator.labels[0]]
            if targets.count(second.label) > 1 or unrolled.isdisjoint((first, second)):
                break
            lost |= {node: node.args[0] for node in second.nodes if isinstance(node, ir.Phi)}
            first.fill([*first.nodes[:-1], *(node for node in second.nodes if node not in lost)])
            unrolled.add(first)
            del blocks[second.label]
            for node in (node for to in first.terminator.labels for node in blocks[to].nodes):
                if isinstance(node, ir.Phi):
                    node.labels = tuple(
                        first.label if x == second.label else x for x in node.labels
                    )
    return lost


def _final(value: ir.Operand, replacements: Mapping[ir.Operand, ir.Operand]) -> ir.Operand:
    while value in replacements:
        value = replacements[value]
    return value
