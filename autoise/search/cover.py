"""What a choice of sites leaves for software, and what it saves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import networkx as nx

from autoise import _native
from autoise.model.dataflow import Dataflow, Site

Placed = Site | _native.Site


@dataclass(frozen=True)
class Problem:
    """The sites to choose among, the limits, and the charge for each instruction."""

    dataflow: Dataflow
    sites: Sequence[_native.Site]
    max_instructions: int
    max_area: int | None
    charge: int
    shared_areas: Sequence[Sequence[int]]
    """For each of the things that instructions share, the area at each level of their needs."""

    def net_saving(self, chosen: Sequence[_native.Site]) -> int:
        charges = self.charge * len({site.instruction for site in chosen})
        return removed_cost(self.dataflow, chosen) - sum(s.cost for s in chosen) - charges

    def merit(self, chosen: Sequence[_native.Site]) -> tuple[int, int]:
        area = sum({site.instruction: site.area for site in chosen}.values())
        for kind, areas in enumerate(self.shared_areas):
            area += areas[max((site.needs[kind] for site in chosen), default=0)]
        return self.net_saving(chosen), -area


def software_nodes(dataflow: Dataflow, sites: Iterable[Placed]) -> set[int]:
    """The nodes that are still needed and that no site writes."""
    providers = {output: site for site in sites for output in site.outputs}
    pending = [index for index, node in enumerate(dataflow.nodes) if node.is_kept]
    needed = set(pending)
    while pending:
        index = pending.pop()
        site = providers.get(index)
        for source in site.inputs if site else dataflow.nodes[index].operands:
            if source not in needed:
                needed.add(source)
                pending.append(source)
    return needed - providers.keys()


def removed_cost(dataflow: Dataflow, sites: Iterable[Placed]) -> int:
    remaining = software_nodes(dataflow, sites)
    return sum(node.cost for index, node in enumerate(dataflow.nodes) if index not in remaining)


def cycles(dataflow: Dataflow, sites: Sequence[Placed]) -> list[list[int]]:
    """Some cycles of dependence among `sites`, if there are any.

    On a cycle, a node is its index and a site is the negative number `~position`.
    """
    if all(len(site.outputs) == 1 for site in sites):
        return []
    graph: nx.DiGraph[int] = nx.DiGraph()
    for position, site in enumerate(sites):
        graph.add_edges_from((source, ~position) for source in site.inputs)
        graph.add_edges_from((~position, output) for output in site.outputs)
    for index in sorted(software_nodes(dataflow, sites)):
        graph.add_edges_from((source, index) for source in dataflow.nodes[index].operands)
    tangles = (nodes for nodes in nx.strongly_connected_components(graph) if len(nodes) > 1)
    found = (nx.find_cycle(graph.subgraph(nodes), min(nodes)) for nodes in tangles)
    return [[edge[0] for edge in cycle] for cycle in found]
