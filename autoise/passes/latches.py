"""Takes the empty block off a loop's back edge."""

from collections.abc import Iterator

from autoise import ir


def without_empty_latches(function: ir.Function) -> ir.Function:
    """One that was made for moves of state may have got none.

    LLVM would step the loop's counters there, after the exit test, and need a second branch.
    """
    while found := next(_empty_latches(function), None):
        function = _bypassed(function, *found)
    return function


def _empty_latches(function: ir.Function) -> Iterator[tuple[ir.Block, ir.Block, ir.Block]]:
    """Each between the loop's last block and its header."""
    for latch in () if function.has_label_values else function.blocks:
        if len(latch.nodes) > 1 or latch.terminator.op != "jump":
            continue
        header = function.labelled[latch.terminator.labels[0]]
        match list(function.control_flow.predecessors(latch)):
            case [last] if last.terminator.op == "if" and _could_close(function, last, header):
                yield last, latch, header


def _could_close(function: ir.Function, last: ir.Block, header: ir.Block) -> bool:
    """Whether an edge from `last` to `header` would be a new back edge."""
    block, above = last, function.dominators
    while block is not header and above.get(block, block) is not block:
        block = above[block]
    return block is header and len({header.label, *last.terminator.labels}) == 3


def _bypassed(
    function: ir.Function, last: ir.Block, latch: ir.Block, header: ir.Block
) -> ir.Function:
    editor = ir.Editor(function)
    phis = (node for node in header.nodes if isinstance(node, ir.Phi))
    for node, new in [(last.terminator, header), *((phi, last) for phi in phis)]:
        labels = (new.label if old == latch.label else old for old in node.labels)
        editor.change(node, labels=tuple(labels))
    edited = editor.finished()
    return edited.with_blocks([block for block in edited.blocks if block.label != latch.label])
