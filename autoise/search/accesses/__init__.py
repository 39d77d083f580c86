"""Candidates that hold loads and stores. They are selected together with all the others.

`cones` and `patterns` propose instructions, and `matching` finds the sites of each, as it does for
a saved set. They see the graph through `terms`.
"""

from collections.abc import Iterator, Sequence

from autoise.hardware.accesses import schedules
from autoise.model.dataflow import Dataflow, Site
from autoise.model.instruction import Instruction
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.search.accesses.cones import likeliest
from autoise.search.accesses.matching import sites_of
from autoise.search.accesses.terms import Terms


def candidates(
    terms: Terms, prices: Prices, ports: Ports, max_latency: int | None, effort: float
) -> Iterator[tuple[Instruction, list[Site]]]:
    """Each way to build each of the likeliest instructions, with all of its sites."""
    for pattern in likeliest(terms, prices, ports, effort):
        if not (sites := sites_of(terms, pattern)):
            continue
        if pattern.datapath.immediate_bits:
            if len(used := {site.immediate for site in sites}) == 1:
                continue
            path = pattern.datapath.model_copy(update={"immediate_bits": max(used).bit_length()})
            pattern = pattern.model_copy(update={"datapath": path})
        yield from ((point, sites) for point in schedules(pattern, prices.host, max_latency))


def site_costs(
    dataflow: Dataflow,
    instruction: Instruction,
    sites: Sequence[Site],
    issuing: float,
    prices: Prices,
) -> list[int]:
    """Over the whole run. `issuing` is what it would take if its latency were 1."""
    overlaps = instruction.trailing_load is not None and prices.cycles.load_use_stall > 0
    cycles = issuing + instruction.latency - 1 - overlaps

    def bases(site: Site) -> float:
        held = (dataflow.accesses[node] for node in dataflow.held_by(site, instruction))
        return prices.cycles.alu * sum(access.base_share for access in held)

    return [round(dataflow.weight_of(site) * (cycles + bases(site))) for site in sites]
