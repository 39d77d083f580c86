"""The candidates that hold a whole loop, with some of the operations around it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise.model.dataflow import Constant, Dataflow, LoopPlace, Site, UnrolledLoop
from autoise.model.ports import Ports
from autoise.search import cover
from autoise.search.circuits import LoopInDatapath

_VISITS = 200
_MAX_CHOICES_OF_RESULTS = 12


def loop_candidates(dataflow: Dataflow, ports: Ports) -> dict[LoopInDatapath, list[Site]]:
    """Each with its sites, for a loop that inlining has copied."""
    users: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(dataflow.nodes if dataflow.loops else ()):
        for operand in node.operands:
            users[operand].append(index)
    found: dict[LoopInDatapath, list[Site]] = defaultdict(list)
    for loop in dataflow.loops:
        for site in _Growth(dataflow, users, loop).sites(ports):
            found[_described(dataflow, loop, site)].append(site)
    return found


def loops_left_in_software(dataflow: Dataflow, sites: Sequence[Site]) -> set[LoopPlace]:
    """The places of those that are not held whole. They would gain from being unrolled."""
    if not dataflow.loops:
        return set()
    software = cover.software_nodes(dataflow, sites)
    left = {loop.place for loop in dataflow.loops if not software.isdisjoint(loop.members)}
    return left | loops_in_pieces(dataflow, sites)


def loops_in_pieces(dataflow: Dataflow, sites: Sequence[Site]) -> set[LoopPlace]:
    """The places of those in the middle of which a site ends."""
    written = {output for site in sites for output in site.outputs}
    inner = ((loop, set(loop.members).difference(loop.results)) for loop in dataflow.loops)
    return {loop.place for loop, nodes in inner if not written.isdisjoint(nodes)}


class _Region(NamedTuple):
    """The cones of some of a loop's results, with operations before and after them."""

    results: frozenset[int]
    before: frozenset[int] = frozenset()
    after: frozenset[int] = frozenset()


class _Growth:
    def __init__(self, dataflow: Dataflow, users: dict[int, list[int]], loop: UnrolledLoop) -> None:
        self._dataflow, self._nodes, self._users = dataflow, dataflow.nodes, users
        self._sealed = {member for other in dataflow.loops for member in other.members}
        self._own = set(loop.members)
        self._reads: dict[int, list[int]] = {}
        """The operands that each result needs."""
        for result in (result for result in loop.results if result is not None):
            cone, read = {result}, set[int]()
            for member in sorted(self._own, reverse=True):
                for operand in self._operands(member) if member in cone else ():
                    (cone if operand in self._own else read).add(operand)
            if read <= set(loop.operands):
                nodes = (node for node in loop.operands if isinstance(node, int))
                self._reads[result] = [node for node in nodes if node in read]

    def sites(self, ports: Ports) -> list[Site]:
        """The bare loop for each choice of its results, and the most that can join it."""
        counts = range(1, min(len(self._reads), ports.outputs + 1) + 1)
        choices = (own for n in counts for own in itertools.combinations(self._reads, n))
        found: list[Site] = []
        for results in itertools.islice(choices, _MAX_CHOICES_OF_RESULTS):
            by_ports = defaultdict(list)
            for region, site in self._grown(_Region(frozenset(results)), ports):
                by_ports[len(site.inputs), len(site.outputs)].append((region, site))
            for own in by_ports.values():
                found += [own[0][1], max(own, key=lambda pair: self._cost(pair[0]))[1]]
        return list(dict.fromkeys(found))

    def _grown(self, start: _Region, ports: Ports) -> Iterator[tuple[_Region, Site]]:
        """The smallest first. On the way, a region may have a few more ports than fit."""
        queue, seen = [start], {start}
        for region in itertools.islice(queue, _VISITS):
            site = self._site(region)
            used = Ports(len(site.inputs), len(site.outputs))
            if not site.outputs or not used.fits(Ports(ports.inputs + 2, ports.outputs + 2)):
                continue
            if not self._is_convex(site):
                continue
            if used.fits(ports):
                yield region, site
            for larger in self._neighbours(region, site):
                if larger not in seen:
                    seen.add(larger)
                    queue.append(larger)

    def _neighbours(self, region: _Region, site: Site) -> Iterator[_Region]:
        results, before, after = region
        for node in filter(self._can_join, site.inputs):
            if results.isdisjoint(self._operands(node)) and after.isdisjoint(self._operands(node)):
                yield region._replace(before=before | {node})
        block = self._nodes[site.outputs[0]].block
        for node in (user for output in site.outputs for user in self._users[output]):
            if self._can_join(node) and self._nodes[node].block == block and node not in after:
                more = self._reads.keys() & self._operands(node)
                yield _Region(results | more, before, after | {node})

    def _site(self, region: _Region) -> Site:
        results, before, after = region
        inside = results | before | after
        read = [
            operand
            for result in self._reads
            if result in results
            for operand in self._reads[result]
        ]
        read += [operand for node in sorted(before | after) for operand in self._operands(node)]
        inputs = dict.fromkeys(node for node in read if node not in inside)
        outputs = (
            node
            for node in sorted(results | after)
            if not all(user in after or user in self._own for user in self._users[node])
        )
        return Site(0, tuple(inputs), tuple(outputs))

    def _is_convex(self, site: Site) -> bool:
        """Whether no input is computed from the loop."""
        first, seen, pending = min(self._own), set(site.inputs), list(site.inputs)
        while pending:
            if (node := pending.pop()) in self._own:
                return False
            later = {operand for operand in self._nodes[node].operands if operand >= first}
            pending += later - seen
            seen |= later
        return True

    def _can_join(self, node: int) -> bool:
        return self._nodes[node].op is not None and node not in self._sealed

    def _operands(self, node: int) -> list[int]:
        """Without constants, which an instruction absorbs."""
        return [at for at in self._nodes[node].operands if self._nodes[at].family != "const"]

    def _cost(self, region: _Region) -> int:
        return sum(self._nodes[node].cost for node in region.before | region.after)


def _described(dataflow: Dataflow, loop: UnrolledLoop, site: Site) -> LoopInDatapath:
    datapath = dataflow.datapath_of(site)
    steps = (
        node for node in sorted(dataflow.members(site)) if dataflow.nodes[node].family != "const"
    )
    names: dict[int | None, str] = {node: f"t{number}" for number, node in enumerate(steps)}
    names |= {node: f"x{number}" for number, node in enumerate(site.inputs)}
    # Any value will do for an operand on which these results do not depend.
    operands = (at.value if isinstance(at, Constant) else names.get(at, 0) for at in loop.operands)
    return LoopInDatapath(
        datapath, loop.rolled, tuple(operands), tuple(map(names.get, loop.results))
    )
