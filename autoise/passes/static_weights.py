"""Weighs each block by a guess at how often it runs, for code that has no profile."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lanes.short_loops import fixed_trips
from autoise.passes.origins import is_arithmetic

_ENTRY = 64
_MAX_WEIGHT = 1 << 36
_INNER_TRIPS, _OUTER_TRIPS = 64, 4

LoopKey = tuple[int, int]
"""The line and the column of a loop's test."""


class Guesses(NamedTuple):
    """What is supposed of the things that depend on data."""

    trips: Mapping[LoopKey, float] = MappingProxyType({})
    """The mean of each loop of the source for which that is known, times its `copies_by_source`."""
    equality: float = 1 / 16
    """How often two values are equal."""
    has_brief_searches: bool = False
    """Whether a loop with several exits, inside another loop, seldom repeats."""


USUAL = Guesses()


def with_estimated_weights(function: ir.Function, guesses: Guesses = USUAL) -> ir.Function:
    function = ir.Editor(function).copied()
    nest, arriving = LoopNest(function), defaultdict[ir.Block, float](float)
    arriving[function.blocks[0]] = _ENTRY
    entries: dict[Loop, float] = {}
    exits = {loop: len(nest.exit_tests(loop)) for loop in nest.loops}
    for block in function.dominance_order:
        # Rounded, so that a loop's weight over that of its entry is exactly its trips.
        flow, loop = float(max(1, round(arriving[block]))), nest.innermost.get(block)
        if loop and loop.header is block:
            entries[loop] = flow
            flow *= _trips(nest, loop, guesses)
        block.weight = min(round(flow), _MAX_WEIGHT)
        odds = _odds(function, block, guesses)
        staying = {to: share for to, share in odds.items() if not loop or to in loop.blocks}
        for target, share in odds.items():
            left = loop
            while left and left.parent and target not in left.parent.blocks:
                left = left.parent
            if target in staying:
                arriving[target] += flow * share / sum(staying.values())
            elif left:
                arriving[target] += entries[left] / exits[left]
    return function


def iterations_in(blocks: list[ir.Block]) -> int:
    """How many of the source's a loop does at once, to judge by the copies of its operations."""
    nodes = (node for block in blocks for node in block.nodes if node.source_line)
    told_apart = (n for n in nodes if is_arithmetic(n) or isinstance(n, ir.Load))
    return max(Counter((node.origin, node.op) for node in told_apart).values(), default=1)


def mean_trips(weighed: ir.Function) -> dict[LoopKey, float]:
    """Of each of the source's loops in it, in their order there. It must have edge blocks."""
    nest, entries, trips = LoopNest(weighed), Counter[LoopKey](), Counter[LoopKey]()
    for loop in nest.loops:
        key, repeats = _key(nest, loop), sum(latch.weight for latch in loop.latches)
        entries[key] += loop.header.weight - repeats
        trips[key] += loop.header.weight
    return {key: trips[key] / max(1, entries[key]) for key in sorted(trips)}


def copies_by_source(rolled: ir.Function) -> dict[LoopKey, int]:
    """What `iterations_in` makes of a single iteration, which may repeat inlined code."""
    nest = LoopNest(rolled)
    copies = {_key(nest, loop): iterations_in(nest.blocks_of(loop)) for loop in nest.loops}
    return dict(sorted(copies.items()))


def headers_by_source(function: ir.Function) -> list[list[str]]:
    """The labels of the copies of each of the source's loops, in the order of `mean_trips`."""
    nest, headers = LoopNest(function), defaultdict[LoopKey, list[str]](list)
    for loop in nest.loops:
        headers[_key(nest, loop)].append(loop.header.label)
    return [headers[key] for key in sorted(headers)]


def _key(nest: LoopNest, loop: Loop) -> LoopKey:
    origins = filter(None, (test.origin for test in nest.exit_tests(loop)))
    return min(((origin.line, origin.column) for origin in origins), default=(0, 0))


def _trips(nest: LoopNest, loop: Loop, guesses: Guesses) -> float:
    is_search = len(tests := nest.exit_tests(loop)) > 1
    if len(tests) == 1 and (fixed := fixed_trips(loop, tests[0])) > 0:
        return min(fixed, _MAX_WEIGHT)
    is_brief = is_search and loop.parent and guesses.has_brief_searches
    usual = 1 if is_brief else _OUTER_TRIPS if loop.children else _INNER_TRIPS
    trips = guesses.trips.get(_key(nest, loop), usual)
    return max(1, trips / iterations_in(nest.blocks_of(loop)))


def _odds(function: ir.Function, block: ir.Block, guesses: Guesses) -> dict[ir.Block, float]:
    """Of going to each block that follows, in proportion."""
    branch, odds = block.terminator, defaultdict[ir.Block, float](float)
    shares = [1.0] * len(branch.labels)
    if branch.op == "switch":
        shares[1:] = [guesses.equality] * len(shares[1:])
    elif isinstance(branch, ir.Branch) and branch.is_likely:
        shares[1] = 1e-3
    elif (test := branch.condition) and test.op in ("eq", "ne") and not _tests_a_bit(test):
        shares[test.op == "ne"] = guesses.equality
    for label, share in zip(branch.labels, shares, strict=True):
        target = function.labelled[label]
        ends = target.terminator.op == "unreachable"
        odds[target] += 1e-3 if ends else share
    return odds


def _tests_a_bit(comparison: ir.Node) -> bool:
    masks = (ir.constant_of(node.args[1]) for node in comparison.operands if node.op == "and")
    return any(mask and mask.bit_count() == 1 for mask in masks)
