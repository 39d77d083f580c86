"""Chooses stateful instructions: wide candidates whose extra operands pass from use to use."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from autoise.hardware.building import no_slower, smallest_of_the_fastest
from autoise.model.core import Host
from autoise.model.dataflow import Dataflow
from autoise.model.datapath import Datapath
from autoise.model.instruction import (
    MAX_STATE_REGISTERS,
    Instruction,
    StateRegister,
    state_registers,
)
from autoise.model.names import fresh_names
from autoise.model.ports import MAX_PORTS, Ports
from autoise.search.select import Limits, wide_candidates
from autoise.state.binding import BoundInstruction, bind
from autoise.state.moves import all_moves, moves_of, shortest_way
from autoise.state.patterns import find_uses, whole_use
from autoise.state.placement import Placement, place
from autoise.state.plan import Planner, StatePlan, tasks_of
from autoise.state.uses import PricedGraph, Use, compatible

_MAX_REGISTERS = 4
_MAX_INSTRUCTIONS = 3
_SHORTLISTED = 80
_PLANNED_IN_FULL = 10
# Of the cycles without new instructions.
_MIN_SHARE = 0.005
_MAX_RETRIES = 8
# Of the cost of the arithmetic.
_LEAST_SHARE_OF_A_WIDTH = 0.15


def discover(code: PricedGraph, limits: Limits, total_cost: float) -> Iterator[Placement]:
    """With the state in 32-bit registers, and also in 64-bit ones if much work is that wide."""
    nodes, wide = code.dataflow.nodes, code.dataflow.wide
    share = sum(nodes[at].cost for at in wide) / max(1, sum(node.cost for node in nodes))
    is_worth_it = {32: share < 1 - _LEAST_SHARE_OF_A_WIDTH, 64: share > _LEAST_SHARE_OF_A_WIDTH}
    layouts = (_registers(limits, width) for width in filter(is_worth_it.get, is_worth_it))
    for state in filter(None, dict.fromkeys(layouts)):
        yield from _placements(code, limits, total_cost, state)


def _registers(limits: Limits, width: int) -> tuple[StateRegister, ...]:
    starts = range(0, limits.state_bits, width)[:_MAX_REGISTERS]
    unused = (n for n in range(MAX_STATE_REGISTERS) if n not in limits.taken_registers)
    numbered = zip(unused, starts, strict=False)
    return tuple(StateRegister(n, min(width, limits.state_bits - at)) for n, at in numbered)


def _placements(
    code: PricedGraph, limits: Limits, total_cost: float, state: Sequence[StateRegister]
) -> Iterator[Placement]:
    """One for the best instruction, then one for that and the next best, and so on."""
    names = fresh_names((f"acc{n}" for n in range(_MAX_INSTRUCTIONS)), limits.taken_names)
    planner, charge = Planner(code, limits.ports), _MIN_SHARE * total_cost
    candidates = _candidates(code, limits, state)
    best = planner.plan([])
    for number in range(min(_MAX_INSTRUCTIONS, limits.max_instructions - 1)):
        free = (compatible(uses, best.uses) for uses in candidates)
        bound = (bind(code, uses, best.uses, limits.ports, state) for uses in free)
        paying = (found for found in bound if found and found.saving > charge)
        placed = list(dict.fromkeys(use.instruction for use in best.uses))
        likeliest = _likeliest(
            found
            for found in sorted(paying, key=lambda found: -found.saving)
            if _built_within([*placed, found.instruction], limits, code.prices.host)
        )
        named = (member.model_copy(update={"name": names[number]}) for member in likeliest)
        added = (compatible(_fitting_uses(code, new), best.uses) for new in named)
        plans = [planner.plan(best.uses + uses) for uses in added]
        plans = [plan for plan in plans if plan.saving > best.saving + charge]
        for plan in sorted(plans, key=lambda plan: -plan.saving):
            if instructions := _complete_set(plan, limits, charge):
                best = plan
                yield place(plan, instructions)
                break
        else:
            return


def place_given(
    code: PricedGraph, instructions: Sequence[Instruction], ports: Ports
) -> Placement | None:
    """Uses the stateful ones wherever they pay, and their own moves can serve them."""
    stateful = [member for member in instructions if member.state and not member.is_sequenced]
    state = state_registers(stateful)
    moves = all_moves(stateful)
    computing = (member for member in stateful if not moves_of(member))
    found = (use for member in computing for use in _fitting_uses(code, member))
    planner = Planner(code, ports)
    plan = planner.plan(compatible(found))
    for _ in range(_MAX_RETRIES):
        stuck = [
            transition
            for transition in plan.transitions
            if any(shortest_way(task, moves) is None for task, _ in tasks_of(transition, state))
        ]
        if not stuck:
            return place(plan, stateful) if plan.uses else None
        beside = {event for at in stuck for event in (at.previous, at.next)}
        plan = planner.plan([use for use in plan.uses if use not in beside])
    return None


def _candidates(
    code: PricedGraph, limits: Limits, state: Sequence[StateRegister]
) -> list[list[Use]]:
    """The uses of each instruction that the state could bring within the ports."""

    def with_further_ports(extra: int, dataflow: Dataflow) -> dict[Datapath, list[Use]]:
        widened = Ports(*map(min, (count + extra for count in limits.ports), MAX_PORTS))
        return {
            instruction.datapath: compatible(whole_use(code, instruction, site) for site in sites)
            for instruction, sites in wide_candidates(dataflow, code.prices, limits, widened)
        }

    found = with_further_ports(len(state), code.dataflow)
    fitting = sum(bool(bind(code, uses, (), limits.ports, state)) for uses in found.values())
    if fitting < _PLANNED_IN_FULL and (crowded := _in_most(found.values())):
        # Variants of one large expression, such as a reduction, have hidden the chain that feeds
        # it. The expression is then wanted too, but with no part of that chain.
        nodes = enumerate(code.dataflow.nodes)
        rest = [replace(node, cost=0) if index in crowded else node for index, node in nodes]
        found |= with_further_ports(len(state), replace(code.dataflow, nodes=rest))
        found |= with_further_ports(1, code.dataflow)
    if len(state) > 1 and state[-1].bits < state[0].bits and fitting < _SHORTLISTED:
        # The widest rank first and crowd out the rest, yet few have an operand that is so narrow.
        found |= with_further_ports(len(state) - 1, code.dataflow)
    return list(found.values())


def _in_most(candidates: Collection[list[Use]]) -> set[int]:
    """The nodes that three in four of them hold, if they are many."""
    held = Counter(n for uses in candidates for n in {n for use in uses for n in use.members})
    least = max(_SHORTLISTED, 0.75 * len(candidates))
    return {node for node, count in held.items() if count >= least}


def _likeliest(bound: Iterable[BoundInstruction]) -> list[Instruction]:
    """Of these, which have the greatest saving first.

    One that does more at each use fits fewer whole, but its reduced forms fit the rest.
    """
    by_total = list(islice(bound, _SHORTLISTED))
    by_use = sorted(by_total, key=lambda member: -member.saving / member.weight**0.7)
    both = by_total[:_PLANNED_IN_FULL] + by_use[:_PLANNED_IN_FULL]
    return list(dict.fromkeys(member.instruction for member in both))


def _fitting_uses(code: PricedGraph, instruction: Instruction) -> list[Use]:
    return [use for use in find_uses(code, instruction) if use.fits_the_state]


def _complete_set(plan: StatePlan, limits: Limits, charge: float) -> list[Instruction] | None:
    """The plan's instructions and their moves, if they keep within the limits."""
    computing = sorted({use.instruction for use in plan.uses}, key=lambda member: member.name)
    room = limits.max_instructions - len(computing)
    moves = plan.choose_moves(state_registers(computing), room, charge)
    if moves is None:
        return None
    named = zip(moves, fresh_names((move.name for move in moves), limits.taken_names), strict=True)
    moves = [move.model_copy(update={"name": name}) for move, name in named]
    return _built_within(computing + moves, limits, plan.code.prices.host)


def _built_within(
    instructions: Sequence[Instruction], limits: Limits, host: Host
) -> list[Instruction] | None:
    """On the shared multiplier if that fits, since the rest of the set then has it for nothing."""
    if not limits.exceeded_by(sharing := no_slower(instructions, host, True), host):
        return sharing
    smallest = smallest_of_the_fastest(instructions, host)
    return None if limits.exceeded_by(smallest, host) else smallest
