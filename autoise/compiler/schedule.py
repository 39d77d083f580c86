"""Orders the values of a lowered function."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from autoise.compiler import ir
from autoise.passes.words import Effect, Value


def schedule(values: Iterable[Value]) -> dict[ir.Block, list[Value]]:
    """Each block's values after their arguments, and otherwise in the order of the old IR."""
    blocks = defaultdict(list)
    for value in values:
        blocks[value.block].append(value)
    return {block: _order(members) for block, members in blocks.items()}


def _section(value: Value) -> int:
    """LLVM wants phis first, then any landing pad, and the terminator last."""
    if value.effect is Effect.PHI:
        return 0
    if value.original and value.original.opcode == "landingpad":
        return 1
    return 3 if value.original is value.block.instructions[-1] else 2


def _order(values: list[Value]) -> list[Value]:
    waiting: dict[Value, int] = {}
    followers = defaultdict(list)
    ready: list[tuple[int, int, int, Value]] = []

    def enqueue(value: Value) -> None:
        heapq.heappush(ready, (_section(value), value.position, value.number, value))

    for value in values:
        earlier = [] if value.effect is Effect.PHI else value.operands + value.after
        local = {other for other in earlier if other.block is value.block}
        waiting[value] = len(local)
        for other in local:
            followers[other].append(value)
        if not local:
            enqueue(value)
    ordered = []
    while ready:
        ordered.append(heapq.heappop(ready)[-1])
        for follower in followers[ordered[-1]]:
            waiting[follower] -= 1
            if not waiting[follower]:
                enqueue(follower)
    assert len(ordered) == len(values), "the chosen instructions depend on each other in a cycle"
    return ordered
