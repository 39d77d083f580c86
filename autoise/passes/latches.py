"""Takes the empty block off a loop's back edge."""

from collections.abc import Iterator

from autoise import ir


def without_empty_latches(function: ir.Function) -> ir.Function:
    """One that was made for moves of state may have got none.

    LLVM would step the loop's counters there, after the exit test, and need a second branch.
    """
    # A block whose two ways both lead to empty latches keeps one, or a phi might name it twice.
    found = {last: (latch, header) for last, latch, header in _empty_latches(function)}
    if not found:
        return function
    editor = ir.Editor(function)
    sources = {latch.label: last.label for last, (latch, _) in found.items()}
    targets = {latch.label: header.label for latch, header in found.values()}
    for node in function.nodes:
        if not sources.keys().isdisjoint(node.labels):
            renamed = sources if isinstance(node, ir.Phi) else targets
            editor.change(node, labels=tuple(renamed.get(label, label) for label in node.labels))
    edited = editor.finished()
    return edited.with_blocks([block for block in edited.blocks if block.label not in sources])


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
