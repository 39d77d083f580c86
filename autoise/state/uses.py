"""The places where a stateful instruction could do the program's work."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from autoise import ir
from autoise.ir import Word
from autoise.model.dataflow import Dataflow, Selection, Site
from autoise.model.instruction import Instruction
from autoise.passes.words.bits import ones
from autoise.search import cover
from autoise.search.graph import Graph
from autoise.search.select import issue_cycles

StateContents = dict[int, Word]
"""What the state registers hold, by their numbers."""


@dataclass(eq=False)
class Use:
    """One execution of a stateful instruction, in place of some of the program's words."""

    instruction: Instruction
    inputs: tuple[Word, ...]
    outputs: tuple[Word | None, ...]
    """One for each of the datapath's, and None where the program has no such value."""
    results: tuple[ir.WordNode, ...]
    """The outputs that no other code computes once it is used."""
    members: set[int]
    removed: set[int]
    """The members that nothing else needs."""
    saving: float
    """As a cost, before any move."""
    site: Site
    as_matched: Instruction
    """The instruction, with the inputs and outputs of `site` alone."""

    @property
    def block(self) -> ir.Block:
        return self.results[0].block

    @property
    def fits_the_state(self) -> bool:
        masks = {register.number: register.mask for register in self.instruction.state}
        words = (*self.reads.items(), *self.writes.items())
        return all(word is None or ones(word) <= masks[number] for number, word in words)

    @cached_property
    def position(self) -> int:
        return min(result.position for result in self.results)

    @cached_property
    def reads(self) -> StateContents:
        words = self.inputs[self.instruction.ports.inputs :]
        return {r.number: word for r, word in zip(self.instruction.state_reads, words, strict=True)}

    @cached_property
    def writes(self) -> dict[int, Word | None]:
        words = self.outputs[self.instruction.ports.outputs :]
        written = zip(self.instruction.state_writes, words, strict=True)
        return {register.number: word for register, word in written}


class PricedGraph:
    """A graph, with what its nodes still cost beside the instructions that need no state."""

    def __init__(self, graph: Graph, stateless: Selection, rest: Dataflow | None = None) -> None:
        """`rest` is what an existing set has left of the graph."""
        self.graph, self.dataflow, self.prices = graph, rest or graph.dataflow, graph.prices
        self._issuing = issue_cycles(graph.prices)
        software = cover.software_nodes(self.dataflow, stateless.sites)
        self._costs = [node.cost * (at in software) for at, node in enumerate(self.dataflow.nodes)]
        for site in stateless.sites:
            cycles = self.cycles(stateless.instructions[site.instruction])
            for output in site.outputs:
                self._costs[output] += self.dataflow.weight_of(site) * cycles // len(site.outputs)
        self._node_users = defaultdict(list)
        for index, node in enumerate(self.dataflow.nodes):
            for operand in node.operands:
                self._node_users[operand].append(index)
        self._origins: dict[ir.WordNode, set[ir.Node]] = {}

    def cycles(self, instruction: Instruction) -> int:
        inputs, outputs = instruction.ports
        return round(self._issuing[inputs][outputs]) + instruction.latency - 1

    def removed_by(self, site: Site, members: set[int]) -> set[int]:
        removed = set(site.outputs)
        for node in sorted(members, reverse=True):
            if removed.issuperset(self._node_users[node]):
                removed.add(node)
        return removed

    def cost(self, nodes: Iterable[int]) -> int:
        return sum(self._costs[node] for node in nodes)

    def origins(self, word: Word | None) -> set[ir.Node]:
        """The values that `word` can be, through any phis."""
        if not isinstance(word, ir.WordNode):
            return set()
        if word not in self._origins:
            seen, pending = set[ir.Node]([word]), list[ir.Node]([word])
            while pending:
                value = pending.pop()
                incoming = set(value.operands) - seen if isinstance(value, ir.Phi) else set()
                seen |= incoming
                pending += incoming
            self._origins[word] = seen
        return self._origins[word]


def compatible(candidates: Iterable[Use], placed: Sequence[Use] = ()) -> list[Use]:
    """The candidates, most saving first, that hold no result of `placed` or of each other."""
    members = {node for use in placed for node in use.members}
    results = {node for use in placed for node in use.site.outputs}
    chosen = []
    for use in sorted(candidates, key=lambda use: (-use.saving, -len(use.members))):
        if members.isdisjoint(use.site.outputs) and results.isdisjoint(use.members):
            chosen.append(use)
            members |= use.members
            results.update(use.site.outputs)
    return chosen
