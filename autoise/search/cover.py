"""What a choice of sites leaves for software, and what it saves."""

from collections.abc import Iterable, Sequence

import networkx as nx

from autoise import _native
from autoise.model.dataflow import Dataflow, Site

Placed = Site | _native.Site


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
