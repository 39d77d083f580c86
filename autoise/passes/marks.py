"""What the marks on a user's functions mean for the code that was compiled from them."""

from collections import Counter
from collections.abc import Iterable

from autoise import ir


def left_alone(function: ir.Function) -> set[ir.Node]:
    """The nodes that no new instruction may hold.

    The optimiser drops the location of a node that it hoists or merges, so such a node is left
    alone if its operand or its user is.
    """
    found = {node for node in function.nodes if node.location and node.location.is_left_alone}
    pending = list(found)
    while pending:
        node = pending.pop()
        lost = {n for n in (*node.operands, *function.users[node]) if not n.origin} - found
        found |= lost
        pending += lost
    return found


def has_any_left_alone(nodes: Iterable[ir.Node]) -> bool:
    """Whether some of them, such as a loop's, are from a function that is left alone."""
    return any(node.location and node.location.is_left_alone for node in nodes)


def asked_names(nodes: Iterable[ir.Node]) -> Counter[str]:
    """Their executions, by the name that their function gives to instructions, or else by ""."""
    asked = Counter[str]()
    for node in nodes:
        if node.location and (node.origin or node.location.instruction_name):
            asked[node.location.instruction_name] += node.block.weight
    return asked
