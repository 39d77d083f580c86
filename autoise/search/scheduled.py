"""What a selection leaves of a graph's schedule on a multi-issue core."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autoise import _native
from autoise.model.dataflow import COST_PER_CYCLE, Dataflow, Selection
from autoise.model.schedule_model import Expansion, ScheduleModel
from autoise.search import cover


def scheduled_cost(
    dataflow: Dataflow,
    table: ScheduleModel,
    sites: Sequence[cover.Placed],
    latencies: Sequence[int],
) -> float:
    """`latencies` has one for each site."""
    placed = [(at.inputs, at.outputs, time) for at, time in zip(sites, latencies, strict=True)]
    software = sorted(cover.software_nodes(dataflow, sites))
    return table.cost(_native.block_cycles(table, software, placed))


def scheduled_cycles(dataflow: Dataflow, selection: Selection) -> float:
    """Modelled, for the whole graph. The selection also holds the graph's stateful instructions."""
    assert dataflow.schedule_model, "only a multi-issue core's graph has schedules"
    by_name = {member.name: member.latency for member in selection.instructions}
    works = [_with_latency(work, by_name) for work in dataflow.schedule_model.works]
    latencies = [selection.instructions[site.instruction].latency for site in selection.sites]
    table = replace(dataflow.schedule_model, works=works)
    return scheduled_cost(dataflow, table, selection.sites, latencies) / COST_PER_CYCLE


def _with_latency(work: Expansion, latencies: Mapping[str, int]) -> Expansion:
    if work.calls is None:
        return work
    (stage,), more = work.stages, latencies[work.calls] - 1
    return Expansion((stage._replace(cycles=stage.cycles + more, latency=stage.latency + more),))
