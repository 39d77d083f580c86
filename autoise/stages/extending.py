"""The proposers that add to an existing set: they match it first, and search what is left."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autoise.model.dataflow import COST_PER_CYCLE, Dataflow, Selection
from autoise.model.instruction import Instruction
from autoise.search.beside import DraftBeside, left_by
from autoise.search.cached import search
from autoise.search.graph import Graph
from autoise.search.select import Limits, match
from autoise.stages import proposers
from autoise.stages.costs import CostModel, SearchSpace
from autoise.stages.proposers import Proposal, Proposer
from autoise.state.discovery import discover
from autoise.state.placement import Placement
from autoise.state.uses import PricedGraph


def extending(
    existing: Sequence[Instruction], limits: Limits, cost_model: CostModel
) -> list[Proposer]:
    """Without new state, and then with it. The `limits` are those of the new instructions."""
    matchers, plain = proposers.matching(existing), proposers.searching(limits, cost_model)
    if not limits.taken_names:
        return [plain, proposers.searching_with_state(limits)][: 1 + bool(limits.state_bits)]
    stateless = [member for member in existing if not member.state]
    has_accesses = any(member.accesses for member in stateless)

    def matched(space: SearchSpace) -> tuple[SearchSpace, Placement | None]:
        """The form of the code that suits the set best, with its stateful instructions in place."""
        proposals = (proposal for matcher in matchers for proposal in matcher.propose(space))
        if not (best := max(proposals, key=lambda own: sum(own.select().savings), default=None)):
            return space, None
        graph = best.graph
        graph = Graph(graph.functions, graph.prices, graph.weigh) if graph.holds_accesses else graph
        return _after(space, graph, best.placement), best.placement

    def leftover(space: SearchSpace) -> tuple[Selection, Dataflow, int]:
        dataflow = space.graph.dataflow
        placed = match(dataflow, stateless, space.graph.prices).quick()
        total = max(1, space.total - sum(placed.savings) // COST_PER_CYCLE)
        return placed, left_by(dataflow, placed.sites), total

    def beside(space: SearchSpace, placement: Placement | None, left: Limits) -> Iterator[Proposal]:
        spaces = [*proposers.spaces_for(space, left)]
        for own in [space._replace(graph=space.graph.with_accesses)] if has_accesses else spaces:
            placed, rest, total = leftover(own)
            rest = rest if "memory" in left.kinds else replace(rest, accesses={}, addresses={})
            found = search(rest, total, own.graph.prices, left)
            draft = DraftBeside(own.graph.dataflow, placed, found, left.taken_names)
            yield Proposal(own.graph, draft, placement)

    def with_new_state(space: SearchSpace) -> Iterator[Proposal]:
        space, earlier = matched(space)
        (_, rest, total), prices = leftover(space), space.graph.prices
        found = search(rest, total, prices, limits).quick()
        cost = max(1, total * COST_PER_CYCLE - sum(found.savings))
        for placement in discover(PricedGraph(space.graph, found, rest), limits, cost):
            left = limits.beside(placement.instructions, prices.host)
            own = _after(space, placement.graph, placement)
            yield from beside(own, placement.after(earlier), left)

    first = replace(
        plain,
        propose=lambda space: beside(*matched(space), limits),
        uses_state=len(stateless) < len(existing),
        wants_loops=plain.wants_loops or any(matcher.wants_loops for matcher in matchers),
    )
    second = Proposer(with_new_state, uses_state=True, wants_loops=first.wants_loops)
    return [first, second][: 1 + bool(limits.state_bits)]


def _after(space: SearchSpace, graph: Graph, placement: Placement | None) -> SearchSpace:
    saved = sum(placement.savings.values()) // COST_PER_CYCLE if placement else 0
    return SearchSpace(graph, max(1, space.total - saved))
