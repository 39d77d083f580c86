"""The order that the nodes of a block must keep. One rule serves memory and state alike."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from autoise.ir.nodes import PURE, Node, Phi, Touch


def is_heading(node: Node) -> bool:
    """Whether it must stand at the head of its block."""
    return isinstance(node, Phi) or node.op == "landingpad"


def effect_order(nodes: Iterable[Node]) -> dict[Node, list[Node]]:
    """What each node of one block must follow, besides its operands.

    A read follows the last write. A write follows that too, and all the reads since.
    """
    follows: dict[Node, list[Node]] = {}
    writes: list[list[Node]] = [[] for _ in PURE]
    reads: list[list[Node]] = [[] for _ in PURE]
    for node in nodes:
        if (effects := node.effects) is PURE:
            continue
        earlier: list[Node] = []
        for resource, touch in enumerate(effects):
            if touch is Touch.READS:
                earlier += writes[resource]
                reads[resource].append(node)
            elif touch is Touch.WRITES:
                earlier += writes[resource] + reads[resource]
                writes[resource], reads[resource] = [node], []
        follows[node] = list(dict.fromkeys(earlier))
    return follows


def scheduled(nodes: Sequence[Node], follows: Mapping[Node, Sequence[Node]]) -> list[Node]:
    """The nodes of one block, each after its operands and what it follows, else in this order."""
    ranks = {node: rank for rank, node in enumerate(nodes)}
    waiting, followers, ready = [0] * len(nodes), defaultdict(list), []
    for rank, node in enumerate(nodes):
        for earlier in () if isinstance(node, Phi) else (*node.args, *follows.get(node, ())):
            if isinstance(earlier, Node) and earlier in ranks:
                waiting[rank] += 1
                followers[earlier].append(rank)
        if not waiting[rank]:
            ready.append(rank)
    ordered = []
    while ready:
        ordered.append(nodes[heapq.heappop(ready)])
        for rank in followers[ordered[-1]]:
            waiting[rank] -= 1
            if not waiting[rank]:
                heapq.heappush(ready, rank)
    assert len(ordered) == len(nodes), "the chosen instructions depend on each other in a cycle"
    return ordered
