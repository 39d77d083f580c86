"""The search in what is left of a graph, once the instructions of an existing set are placed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from autoise.model.dataflow import Dataflow, DataflowNode, Selection, Site
from autoise.model.names import fresh_names
from autoise.model.schedule_model import Expansion, ScheduleModel
from autoise.search import cover
from autoise.search.select import Draft


def left_by(dataflow: Dataflow, sites: Sequence[Site]) -> Dataflow:
    """The same nodes, but no further instruction can hold what these sites compute."""
    software, nodes = cover.software_nodes(dataflow, sites), list(dataflow.nodes)
    gone = {node for site in sites for node in dataflow.members(site)} - software
    for node in gone:
        nodes[node] = DataflowNode(None, (), nodes[node].block)
    for site in sites:
        for output in site.outputs:
            earlier = tuple(node for node in site.inputs if node < output)
            nodes[output] = DataflowNode(None, earlier, nodes[output].block)
    model = dataflow.schedule_model
    return replace(
        dataflow,
        nodes=nodes,
        schedule_model=model and _scheduled(model, nodes, gone, sites),
        loops=[loop for loop in dataflow.loops if gone.isdisjoint(loop.members)],
        accesses={node: own for node, own in dataflow.accesses.items() if node not in gone},
        addresses={node: own for node, own in dataflow.addresses.items() if node not in gone},
    )


def _scheduled(
    model: ScheduleModel, nodes: Sequence[DataflowNode], gone: set[int], sites: Sequence[Site]
) -> ScheduleModel:
    """Roughly: a site issues at its last result, as an instruction of latency 1."""
    model = replace(model, works=[*model.works], work_of=[*model.work_of], waits=[*model.waits])
    for node in gone:
        model.work_of[node], model.waits[node] = model.number(Expansion()), nodes[node].operands
    for site in sites:
        model.work_of[max(site.outputs)] = model.number(Expansion((model.custom,)))
    return model


@dataclass(frozen=True)
class DraftBeside(Draft):
    """The sites of existing instructions, with a draft for what they have left."""

    dataflow: Dataflow
    existing: Selection
    rest: Draft
    taken_names: Collection[str]

    def quick(self) -> Selection:
        return self._joined(self.rest.quick())

    def refined(self) -> Selection:
        return self._joined(self.rest.refined())

    def _joined(self, found: Selection) -> Selection:
        """It is not proven, since the existing instructions had the first choice."""
        sites = self._without_cycles(found.sites)
        used = sorted({site.instruction for site in sites})
        names = fresh_names((found.instructions[at].name for at in used), self.taken_names)
        named = zip(used, names, strict=True)
        new = (found.instructions[at].model_copy(update={"name": name}) for at, name in named)
        first = len(self.existing.instructions)
        moved = (replace(site, instruction=first + used.index(site.instruction)) for site in sites)
        return replace(
            found.unproven(),
            instructions=(*self.existing.instructions, *new),
            sites=(*self.existing.sites, *moved),
            savings=(*self.existing.savings, *(found.savings[at] for at in used)),
        )

    def _without_cycles(self, found: Sequence[Site]) -> list[Site]:
        """A new site may read one result of an existing one, and feed an input of another."""
        sites, fixed = list(found), self.existing.sites
        while cycles := cover.cycles(self.dataflow, [*sites, *fixed]):
            closing = (~step for step in cycles[0] if step < 0 and ~step < len(sites))
            # Software that a site had replaced may close it too, so any site may be the cause.
            del sites[max(closing, default=-1)]
        return sites
