"""Says whether lanes pay in a loop, by the modelled cycles of one iteration of the source."""

from collections.abc import Iterable, Sequence

from autoise import ir
from autoise.driver.matching import Matched, SetMatcher
from autoise.ir.loops import LoopNest
from autoise.passes.lanes import LaneSite
from autoise.passes.static_weights import iterations_in
from autoise.passes.words import LoweredFunction, lower
from autoise.search.graph import Graph
from autoise.search.whole_loops import block_cycles


def gains_by_lanes(
    site: LaneSite,
    rolled: ir.Module,
    matched: Sequence[Matched],
    matcher: SetMatcher,
    is_hot: bool,
) -> bool:
    """`rolled` is the module without lanes, and `matched` has the functions with them.

    Where it is known to be hot, they may stay for their fewer accesses alone.
    """
    using = [found for found in matched if any(_is_at(site, use.origin) for use in found.uses)]
    function = rolled.functions[site.function]
    if site.header is None or not (using or is_hot):
        return bool(using) or is_hot
    if not (lowered := lower(function, rolled.variables)):
        return bool(using)
    own = [block for block in function.blocks if block.label in site.blocks]
    plain = _rate(Graph([lowered], matcher.prices), own, matcher)
    laned = using or [
        found for found in matched if found.uses and found.before.name == site.function
    ]
    return any(rate < plain for found in laned for rate in _rates(site, found, matcher))


def _rates(site: LaneSite, found: Matched, matcher: SetMatcher) -> Iterable[float]:
    """Of the blocks, or the innermost loops, in which its instructions or its words' loads are."""
    graph = Graph([LoweredFunction(found.function, found.before, found.variables)], matcher.prices)
    nest, before = LoopNest(found.before), found.before.labelled
    for block in found.function.blocks:
        if any(_is_packed(node) and _is_at(site, node.origin) for node in block.nodes):
            loop = nest.innermost.get(before[block.label])
            blocks = nest.blocks_of(loop) if loop and not loop.children else [before[block.label]]
            yield _rate(graph, blocks, matcher)


def _is_packed(node: ir.Node) -> bool:
    return isinstance(node, ir.Custom) or (isinstance(node, ir.Load) and node.size == 4)


def _rate(graph: Graph, blocks: list[ir.Block], matcher: SetMatcher) -> float:
    """`blocks` are from before lowering."""
    labels, latencies = {b.label for b in blocks}, {m.name: m.latency for m in matcher.instructions}
    costs = {block: own for block, own in block_cycles(graph).items() if block.label in labels}
    customs = (node for block in costs for node in block.nodes if isinstance(node, ir.Custom))
    total = sum(costs.values()) + sum(n.block.weight * latencies.get(n.op, 1) for n in customs)
    return total / max(block.weight for block in blocks) / iterations_in(blocks)


def _is_at(site: LaneSite, origin: ir.Origin | None) -> bool:
    return bool(origin and (origin.path, origin.line) in site.lines)
