"""Chooses stateful instructions: wide candidates whose extra operands pass from use to use."""

from collections.abc import Iterator, Sequence

from autoise.hardware.building import smallest_of_the_fastest
from autoise.model.instruction import Datapath, Instruction, StateRegister, state_registers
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


def discover(code: PricedGraph, limits: Limits, total_cost: float) -> Iterator[Placement]:
    """A placement for the best instruction, then for that and the next best, and so on."""
    starts = range(0, limits.state_bits, 32)[:_MAX_REGISTERS]
    state = [StateRegister(start // 32, min(32, limits.state_bits - start)) for start in starts]
    planner, charge = Planner(code, limits.ports), _MIN_SHARE * total_cost
    candidates = _candidates(code, limits, state)
    best = planner.plan([])
    for number in range(min(_MAX_INSTRUCTIONS, limits.max_instructions - 1)):
        free = (compatible(uses, best.uses) for uses in candidates)
        bound = (bind(code, uses, best.uses, limits.ports, state) for uses in free)
        likeliest = _likeliest([found for found in bound if found and found.saving > charge])
        named = (member.model_copy(update={"name": f"acc{number}"}) for member in likeliest)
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

    def with_further_ports(extra: int) -> dict[Datapath, list[Use]]:
        widened = Ports(*map(min, (count + extra for count in limits.ports), MAX_PORTS))
        return {
            instruction.datapath: compatible(whole_use(code, instruction, site) for site in sites)
            for instruction, sites in wide_candidates(code.dataflow, code.prices, limits, widened)
        }

    found = with_further_ports(len(state))
    if len(state) > 1 and state[-1].bits < 32:
        # The widest rank first and crowd out the rest, yet few have an operand that is so narrow.
        fitting = sum(bool(bind(code, uses, (), limits.ports, state)) for uses in found.values())
        if fitting < _SHORTLISTED:
            found |= with_further_ports(len(state) - 1)
    return list(found.values())


def _likeliest(bound: list[BoundInstruction]) -> list[Instruction]:
    """One that does more at each use fits fewer whole, but its reduced forms fit the rest."""
    by_total = sorted(bound, key=lambda member: -member.saving)[:_SHORTLISTED]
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
    whole = smallest_of_the_fastest(computing + (moves or []), plan.code.prices.host)
    return None if moves is None or limits.exceeded_by(whole, plan.code.prices.host) else whole
