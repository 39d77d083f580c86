"""Starts a loop's iterations at the load that LLVM has moved to the end of the iteration before.

Of `while (*p && *p != c) p++`, LLVM makes a loop that tests one byte and then loads the next. A
search would have to carry that byte from word to word.
"""

from autoise import ir
from autoise.ir import build
from autoise.ir.flow import FlowBuilder, joined_label
from autoise.passes.lanes.copies import add_edge
from autoise.passes.lanes.shape import LoopShape


def carried_load(shape: LoopShape) -> ir.Node | None:
    """The first one of a stream that a phi hands on, if there is a test before it."""
    handed_on = (shape.streams.next(phi) for phi in shape.state)
    loads = (n for n in handed_on if isinstance(n, ir.Load) and n.block in shape.path)
    streams = [load for load in loads if shape.streams.linear(load.pointer)]
    first = min(streams, key=shape.nodes.index, default=None)
    before = shape.path[: shape.path.index(first.block)] if first else []
    is_tested = any(block.terminator in shape.departures for block in before)
    return first if is_tested and not shape.has_detours else None


def rotated(shape: LoopShape, load: ir.Node) -> tuple[ir.Function, str]:
    """With its new header. What comes before the load is copied ahead of the loop.

    Nothing else may share the function.
    """
    header, block, path = shape.loop.header, load.block, shape.path
    before, start = path[: path.index(block) + 1], joined_label("rotated", header.label)
    # The load's address stays with it, so that it is still a function of a counter.
    fixed = (n for n in block.nodes[: load.position] if n.effects != ir.PURE or ir.is_heading(n))
    cut = max((node.position + 1 for node in fixed), default=0)
    rest = ir.Block(start, block.nodes[cut:], block.weight)
    block.fill([*block.nodes[:cut], build.jump(start)])
    for label in rest.terminator.labels:
        for join in (n for n in shape.function.labelled[label].nodes if isinstance(n, ir.Phi)):
            join.labels = tuple(start if old == block.label else old for old in join.labels)
    blocks = [*shape.function.blocks]
    blocks.insert(blocks.index(block) + 1, rest)
    function = shape.function.with_blocks(blocks)

    flow, values = FlowBuilder(function, start, None), dict[ir.Operand, ir.Operand]()
    labels = {old.label: flow.label("first") for old in before}
    for old in before:
        flow.start(labels[old.label])
        flow.block.weight = min(shape.entry.weight, header.weight)
        for node in old.nodes[:-1]:
            args = [values.get(arg, arg) for arg in node.args]
            if isinstance(node, ir.Phi):
                at = node.labels.index(shape.entry.label) if old is header else 0
                values[node] = args[at]
            else:
                values[node] = flow.add(node.copy(args=args))
            flow.set(node, values[node])
        branch = old.terminator
        for label in (label for label in branch.labels if label not in labels):
            add_edge(function.labelled[label], old.label, flow.block.label)
        targets = tuple(labels.get(label, label) for label in branch.labels)
        flow.add(branch.copy(args=[values.get(a, a) for a in branch.args], labels=targets))

    entry = shape.entry.terminator
    entry.labels = tuple(labels.get(label, label) for label in entry.labels)
    moved = {node: None for node in values if isinstance(node, ir.Node)}
    for phi in shape.loop.phis:
        back = 1 - phi.labels.index(shape.entry.label)
        arg, latch = phi.args[back], phi.labels[back]
        phi.args = [flow.get(arg, phi.type, latch) if arg in moved else arg]
        phi.labels, phi.spelling = (latch,), ""
    flow.reroute(moved, before)
    function = flow.finished(before=header)
    editor = ir.Editor(function)
    for phi in (node for node in function.labelled[header.label].nodes if isinstance(node, ir.Phi)):
        editor.replace(phi, phi.args[0])
    return editor.copied(), start
