"""Puts an empty block on each edge from a branch to a join, so that code can go there."""

from autoise import ir
from autoise.ir import build
from autoise.ir.flow import joined_label


def with_blocks_on_edges(function: ir.Function) -> ir.Function:
    """Unlike LLVM's pass, it leaves the module's other functions as they are."""
    flow = function.control_flow
    critical = {
        (source.label, target.label): joined_label("edge", source.label, "to", target.label)
        for source, target in flow.edges
        if flow.out_degree(source) > 1 and flow.in_degree(target) > 1
        if isinstance(source.terminator, ir.Branch)
    }
    if not critical:
        return function
    copy = ir.Editor(function).copied()
    for node in copy.nodes:
        here = node.block.label
        if not isinstance(node, ir.Phi):
            node.labels = tuple(critical.get((here, to), to) for to in node.labels)
        elif any((source, here) in critical for source in node.labels):
            # Cases of a switch that share a target now share one edge.
            pairs = [
                (critical.get((source, here), source), arg)
                for source, arg in zip(node.labels, node.args, strict=True)
            ]
            kept = [p for at, p in enumerate(pairs) if p[0] in node.labels or p not in pairs[:at]]
            node.labels, node.args = tuple(label for label, _ in kept), [arg for _, arg in kept]
            node.spelling = ""
    added = (ir.Block(label, [build.jump(to)]) for (_, to), label in critical.items())
    return copy.with_blocks([*copy.blocks, *added])
