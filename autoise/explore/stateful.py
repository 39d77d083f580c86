"""Trials of instructions with state."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autoise.explore import trials
from autoise.explore.baseline import Baseline, Profiled, profile
from autoise.explore.trials import Proposal, Trial
from autoise.explore.workbench import Workbench
from autoise.hardware.state import state_area
from autoise.model.dataflow import COST_PER_CYCLE
from autoise.model.instruction import Instruction
from autoise.model.ports import Ports
from autoise.passes.state.discovery import discover, place_given
from autoise.passes.state.uses import Code
from autoise.search.cached import search
from autoise.search.select import Limits, match


def search_with_state(baseline: Baseline, limits: Limits) -> Trial:
    """The choice of stateful instructions is a heuristic, so the trial claims no bound."""
    core = baseline.bench.core

    def proposals(profiled: Profiled) -> Iterator[Proposal]:
        profiled = with_edge_blocks(baseline.bench, profiled)
        cycles = profiled.lowered.cycles
        stateless = search(profiled.graph.dataflow, cycles, core, limits).as_it_is()
        code = Code(profiled.graph, stateless, core)
        for placement in discover(code, limits, cycles * COST_PER_CYCLE - sum(stateless.savings)):
            placed = placement.instructions
            area = sum(each.area for each in placed) + state_area(placed)
            left = replace(
                limits,
                max_instructions=limits.max_instructions - len(placed),
                max_area=None if limits.max_area is None else limits.max_area - area,
            )
            remaining = cycles - sum(placement.savings.values()) // COST_PER_CYCLE
            draft = search(placement.graph.dataflow, max(1, remaining), core, left)
            yield Proposal(profiled, draft, placement)

    trial = trials.best_trial(baseline, proposals)
    return trial.with_status_of(trial.selection.unproven())


def match_with_state(baseline: Baseline, instructions: Sequence[Instruction]) -> Trial:
    core = baseline.bench.core
    stateless = [each for each in instructions if not each.state]
    ports = Ports(
        *(max(1, *counts) for counts in zip(*(it.ports for it in instructions), strict=True))
    )

    def proposals(profiled: Profiled) -> Iterator[Proposal]:
        profiled = with_edge_blocks(baseline.bench, profiled)
        code = Code(
            profiled.graph, match(profiled.graph.dataflow, stateless, core).as_it_is(), core
        )
        if placement := place_given(code, instructions, ports):
            draft = match(placement.graph.dataflow, stateless, core)
            yield Proposal(profiled, draft, placement, instructions)

    trial = trials.best_trial(baseline, proposals)
    return trial.with_status_of(trial.selection.unproven())


def with_edge_blocks(bench: Workbench, profiled: Profiled) -> Profiled:
    """Moves that belong on an edge, such as a loop's exit, need a block there."""
    flows = (function.source.control_flow for function in profiled.graph.functions)
    if not any(it.out_degree(a) > 1 and it.in_degree(b) > 1 for it in flows for a, b in it.edges):
        return profiled
    original = profiled.original
    return profile(
        bench, bench.build(original.recipe, original.execution.module.with_edge_blocks())
    )
