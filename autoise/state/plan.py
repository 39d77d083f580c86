"""A program's stateful uses, allocated, and what their transitions cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import networkx as nx

from autoise import ir
from autoise.ir import Word
from autoise.model.dataflow import COST_PER_CYCLE
from autoise.model.instruction import MAX_STATE_REGISTERS, Instruction, StateRegister
from autoise.model.ports import Ports
from autoise.passes.words.bits import ones, width_of
from autoise.state.allocation import Allocation, FunctionLayout, Transition
from autoise.state.moves import (
    ZERO,
    Move,
    Transfer,
    all_moves,
    general_moves,
    instruction_for,
    shortest_way,
    tailored,
)
from autoise.state.uses import PricedGraph, StateContents, Use

_TAILORED_MOVES_TRIED = 5


class Planner:
    """Makes plans for one graph."""

    def __init__(self, code: PricedGraph, ports: Ports) -> None:
        self.code, self.ports = code, ports
        self._functions = [
            FunctionLayout(code, lowered)
            for lowered in code.graph.functions
            if not lowered.source.may_be_called_unseen
        ]

    def plan(self, uses: Sequence[Use]) -> "StatePlan":
        """Leaves out the uses, or the whole chains, that do not pay for their moves."""
        best = self._plan_all([use for use in uses if use.saving > 0])
        chains, single_uses = StatePlan.paying_chains, StatePlan.paying_uses
        for paying in (chains, single_uses, single_uses, chains):
            if len(kept := paying(best)) < len(best.uses):
                best = max(best, self._plan_all(kept), key=lambda plan: plan.saving)
        return best

    def _plan_all(self, uses: Sequence[Use]) -> "StatePlan":
        allocations = [
            Allocation(function, own)
            for function in self._functions
            if (own := [use for use in uses if use.block in function.flow])
        ]
        return StatePlan(self.code, self.ports, allocations)


class StatePlan:
    """Some uses of stateful instructions, allocated in each function."""

    def __init__(self, code: PricedGraph, ports: Ports, allocations: Sequence[Allocation]) -> None:
        self.code, self._ports, self.allocations = code, ports, allocations
        self.uses = [use for allocation in allocations for use in allocation.uses]
        self.transitions = [at for own in allocations for at in own.all_transitions]
        self._move_costs = {
            transition: self.weight(transition) * core_cycles
            for transition in self.transitions
            if (core_cycles := code.prices.cycles.custom * self._ideal_moves(transition))
        }

    @property
    def saving(self) -> float:
        """Modelled, as a cost, if there were an instruction for every move."""
        return sum(use.saving for use in self.uses) - sum(self._move_costs.values())

    def weight(self, transition: Transition) -> int:
        return self.code.graph.weights[transition.block] * COST_PER_CYCLE

    def paying_uses(self) -> list[Use]:
        return [use for use, saving in self._net_savings().items() if saving >= 0]

    def paying_chains(self) -> list[Use]:
        links: nx.Graph[Use | ir.Node] = nx.Graph()
        links.add_nodes_from(self.uses)
        for use in self.uses:
            for word in (*use.reads.values(), *use.writes.values()):
                links.add_edges_from((use, origin) for origin in self.code.origins(word))
        net = self._net_savings()
        chains = (net.keys() & chain for chain in nx.connected_components(links))
        paying = {use for chain in chains if sum(map(net.__getitem__, chain)) > 0 for use in chain}
        return [use for use in self.uses if use in paying]

    def choose_moves(
        self, state: Sequence[StateRegister], most: int, charge: float
    ) -> list[Instruction] | None:
        """At most `most` instructions that do every transition, each saving at least `charge`."""
        prices = self.code.prices
        weights: Counter[Transfer] = Counter()
        for transition in self._move_costs:
            for task, _ in tasks_of(transition, state):
                weights[task] += self.weight(transition) * prices.cycles.custom
        shapes: Counter[Move] = Counter()
        for task, weight in weights.items():
            shapes.update(dict.fromkeys(tailored(task, self._ports), weight))
        width = max((task.width for task in weights), default=32)
        chosen = general_moves(state, width, prices) + [
            instruction_for(move, f"state_move{index}", state, prices)
            for index, (move, _) in enumerate(shapes.most_common(_TAILORED_MOVES_TRIED))
        ]

        def cost(instructions: Sequence[Instruction]) -> tuple[float, int]:
            moves = all_moves(instructions)
            total = 0
            for task, weight in weights.items():
                if (way := shortest_way(task, moves)) is None:
                    return float("inf"), 0
                total += weight * len(way)
            return total, sum(move.area for move in instructions)

        while chosen:
            fewer = min(([move for move in chosen if move is not out] for out in chosen), key=cost)
            allowance = float("inf") if len(chosen) > most else charge
            if not cost(fewer)[0] - cost(chosen)[0] < allowance:
                break
            chosen = fewer
        return chosen if len(chosen) <= most and cost(chosen)[0] < float("inf") else None

    def _net_savings(self) -> dict[Use, float]:
        net = {use: use.saving for use in self.uses}
        for transition, cost in self._move_costs.items():
            sides = (transition.previous if transition.reads else None, transition.next)
            causes = [event for event in sides if isinstance(event, Use)]
            for use in causes:
                net[use] -= cost / len(causes)
        return net

    def _ideal_moves(self, transition: Transition) -> int:
        if not transition.reads and transition.after.items() <= transition.before.items():
            return 0
        tasks = tasks_of(transition, _WHOLE_WORDS)
        return sum(len(tailored(task, self._ports)) for task, _ in tasks)


_WHOLE_WORDS = [StateRegister(number, 64) for number in range(MAX_STATE_REGISTERS)]


def tasks_of(
    transition: Transition, state: Sequence[StateRegister]
) -> Iterator[tuple[Transfer, Mapping[int, Word]]]:
    """One or two, each with the word behind each token."""
    before, after, reads = transition.before, transition.after, transition.reads
    if transition.loads_last:
        staying = {n: word for n, word in before.items() if word in after.values()}
        yield _task(before, staying, reads, state)
        before, reads = staying, []
    yield _task(before, after, reads, state)


def _task(
    before: StateContents,
    after: StateContents,
    reads: Sequence[ir.WordNode],
    state: Sequence[StateRegister],
) -> tuple[Transfer, Mapping[int, Word]]:
    numbers = range(max(register.number for register in state) + 1)
    tokens: dict[Word, int] = {0: ZERO}
    held, wanted = (
        tuple(tokens.setdefault(side[n], len(tokens)) if n in side else None for n in numbers)
        for side in (before, after)
    )
    too_wide = frozenset(
        (token, register.number)
        for word, token in tokens.items()
        for register in state
        if ones(word) > register.mask
    )
    # A 32-bit move would extend a constant's sign into a wider register.
    width = 64 if any(register.bits > 32 for register in state) else max(map(width_of, tokens))
    task = Transfer(held, wanted, frozenset(tokens[value] for value in reads), too_wide, width)
    return task, {token: word for word, token in tokens.items()}
