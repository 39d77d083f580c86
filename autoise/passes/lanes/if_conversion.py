"""Turns a loop's branches around mere arithmetic into selects, so that one path serves all data."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from autoise import ir
from autoise.ir import build
from autoise.ir.flow import joined_label
from autoise.passes.conditions import all_of
from autoise.passes.lanes.shape import LoopShape
from autoise.passes.lanes.speculation import any_of, avoids, drop_promises, is_harmless, negated


def if_converted(shape: LoopShape, variables: Mapping[str, ir.Variable]) -> ir.Function:
    """Between each two blocks that every iteration passes. Nothing else may share the function."""
    function, spine = shape.function, [shape.loop.latches[0]]
    while spine[0] is not shape.loop.header:
        spine.insert(0, function.dominators[spine[0]])
    blocks, same = [*function.blocks], dict[ir.Operand, ir.Operand]()
    for fork, join in pairwise(spine):
        arms = shape.blocks[shape.blocks.index(fork) + 1 : shape.blocks.index(join)]
        nodes = [node for arm in arms for node in arm.nodes]
        merges = [node for node in (*nodes, *join.nodes) if isinstance(node, ir.Phi)]
        is_plain = all(phi.type.kind != "other" for phi in merges)
        if arms and is_plain and all(is_harmless(node, variables) for node in nodes):
            blocks = [block for block in blocks if block not in arms]
            after = blocks.index(fork) + 1
            blocks[after:after] = _flatten(function, [fork, *arms], join, same)
    editor = ir.Editor(function.with_blocks(blocks))
    for phi, value in same.items():
        editor.replace(phi, value)
    return editor.copied()


def _flatten(
    function: ir.Function,
    region: Sequence[ir.Block],
    join: ir.Block,
    same: dict[ir.Operand, ir.Operand],
) -> list[ir.Block]:
    """Moves it all into its first block. Returns the blocks to follow, which test its exits."""
    fork, location = region[0], region[0].terminator.location
    taken: dict[tuple[str, str], ir.Operand] = {}
    nodes = fork.nodes[:-1]
    for block in (*region, join):
        for node in block.nodes[:-1] if block is not fork else ():
            if isinstance(node, ir.Phi):
                value, *others = node.args
                for arg, source in zip(others, node.labels[1:], strict=True):
                    choice = [taken[source, block.label], arg, value]
                    if arg != value:
                        value = ir.Arithmetic(node.type, choice, "select", location=location)
                same[node] = value
            elif block is not join:
                drop_promises(node)
            nodes += [node] * (block is not join)
        ways_in = [test for (_, to), test in taken.items() if to == block.label]
        runs, branch = [any_of(ways_in)] * (block is not fork), block.terminator
        for label in dict.fromkeys(branch.labels) if block is not join else ():
            goes = [negated(avoids(branch, label, chooser)) for chooser in branch.args[:1]]
            taken[block.label, label] = all_of([*runs, *goes])
    inside = {block.label for block in (*region, join)}
    exits = [(source, to) for source, to in taken if to not in inside]
    labels = (joined_label("flat", fork.label, str(n)) for n in range(len(exits) + 1))
    added = [ir.Block(label, [], join.weight) for label in labels]
    fork.fill([*nodes, build.jump(added[0].label)])
    for (source, to), (block, onward) in zip(exits, pairwise(added), strict=True):
        block.fill([build.branch(taken[source, to], to, onward.label).copy(location=location)])
        _redirect(function.labelled[to], source, block.label)
    added[-1].fill([build.jump(join.label)])
    return added


def _redirect(block: ir.Block, old: str, new: str) -> None:
    """Its phis take by one edge from `new` what they took from `old`."""
    for phi in (node for node in block.nodes if isinstance(node, ir.Phi) and old in node.labels):
        incoming = [pair for pair in zip(phi.args, phi.labels, strict=True) if pair[1] != old]
        incoming.append((phi.args[phi.labels.index(old)], new))
        phi.args, phi.spelling = [arg for arg, _ in incoming], ""
        phi.labels = tuple(label for _, label in incoming)
