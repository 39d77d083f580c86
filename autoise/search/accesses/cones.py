"""Proposes instructions with accesses: cones around a sample of the graph's loads and stores."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from autoise.model.dataflow import Constant
from autoise.model.instruction import Instruction
from autoise.model.memory import LOAD_LATENCY
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.search.accesses.patterns import ConePattern, forms
from autoise.search.accesses.terms import Terms

# At an effort of 1.
_ROOTS = 400
_PROPOSED = 120
_CUTS_PER_NODE, _CUTS_PER_ROOT = 9, 24
_MAX_DEPTH, _MAX_NODES, _MAX_ACCESSES = 24, 80, 3
_MIN_SHARE = 1e-3
"""Of the time, below which a block is not sampled."""


class _Cone(NamedTuple):
    leaves: frozenset[int] = frozenset()
    members: frozenset[int] = frozenset()
    loads: frozenset[int] = frozenset()


def likeliest(terms: Terms, prices: Prices, ports: Ports, effort: float) -> list[Instruction]:
    """Half by what they might save, and half by how often they would run, which favours the small.

    A large cone's arithmetic could also be an instruction on registers, so it adds no more.
    """
    dataflow, cones = terms.dataflow, _Cones(terms, ports.inputs)
    savings, runs = Counter[ConePattern](), Counter[ConePattern]()
    for root, stands_for in _sample(terms, prices, round(_ROOTS * effort)):
        weight = dataflow.block_weights[terms.block_of(root)]
        stores = terms.of[root].op == "store"
        patterns: dict[ConePattern, float] = {}
        for cone in cones.of(root, _CUTS_PER_ROOT):
            freed = terms.only_for({root}, set(cone.members))
            if not (stores or cone.loads) or not cone.loads <= freed:
                continue
            waits = len(cone.loads - {root})
            cycles = prices.cycles.custom + waits + (LOAD_LATENCY - 1) * bool(waits)
            saving = sum(dataflow.nodes[node].cost for node in freed) - weight * cycles
            steps = _steps_beside(terms, root, cone) if ports.outputs > (not stores) else []
            for step in (None, *steps):
                more = dataflow.nodes[step].cost if step and step not in freed else 0
                if saving + more > 0:
                    patterns |= dict.fromkeys(forms(terms, root, cone.leaves, step), saving + more)
        for pattern, worth in patterns.items():
            savings[pattern] += round(stands_for * worth)
            runs[pattern] += round(stands_for * weight)
    half = round(_PROPOSED * effort / 2) or 1
    often = sorted(runs, key=lambda pattern: (-runs[pattern], len(pattern.steps)))[:half]
    best = (pattern for pattern, _ in savings.most_common(half))
    return [pattern.instruction() for pattern in dict.fromkeys((*often, *best))]


def _sample(terms: Terms, prices: Prices, count: int) -> Iterator[tuple[int, float]]:
    """Roots, each with how many it stands for. Neighbours are taken, as those of an iteration."""
    dataflow, roots = terms.dataflow, defaultdict(list)
    # Logic waits for loaded data, so it pays only where the core's own load takes as long.
    depths = {node: 0 for node in dataflow.accesses if node in terms.of}
    for node, term in terms.of.items() if prices.cycles.load >= LOAD_LATENCY else ():
        before = [depths[at] for at in terms.operands(term) if at in depths]
        if node not in depths and before and min(before) < _MAX_ACCESSES:
            depths[node] = min(before) + 1
    for node in sorted(depths):
        roots[terms.block_of(node)].append(node)
    times = {block: dataflow.block_weights[block] * len(own) for block, own in roots.items()}
    total = sum(times.values())
    for block, own in roots.items():
        if times[block] >= _MIN_SHARE * total:
            taken = min(len(own), max(4, round(count * times[block] / total)))
            # The last ones too, since only they can advance their pointers.
            chosen = own[: taken - taken // 4] + own[len(own) - taken // 4 :]
            yield from ((node, len(own) / taken) for node in chosen)


class _Cones:
    """Each node's cones are the unions of its operands', as in `native/src/search/cones.rs`."""

    def __init__(self, terms: Terms, max_leaves: int) -> None:
        self._terms, self._max_leaves = terms, max_leaves
        self._inner: dict[int, list[_Cone]] = {}

    def of(self, node: int, quota: int, depth: int = 0) -> list[_Cone]:
        terms, is_access = self._terms, node in self._terms.dataflow.accesses
        loads = frozenset([node] if is_access and terms.of[node].op != "store" else [])
        merged = {frozenset[int](): _Cone(members=frozenset([node]), loads=loads)}
        for operand in terms.operands(terms.of[node]):
            options = [_Cone(leaves=frozenset([operand]))]
            if operand in terms.of:
                if operand not in self._inner and depth < _MAX_DEPTH:
                    self._inner[operand] = self.of(operand, _CUTS_PER_NODE, depth + 1)
                # Arithmetic from an earlier block can be done again, but an access cannot.
                is_near = terms.block_of(operand) == terms.block_of(node)
                options += [
                    cone for cone in self._inner.get(operand, ()) if is_near or not cone.loads
                ]
            unions = (
                _Cone(leaves, own.members | other.members, own.loads | other.loads)
                for own in merged.values()
                for other in options
                if len(leaves := own.leaves | other.leaves) <= self._max_leaves
            )
            merged = {cone.leaves: cone for cone in unions if self._is_sound(cone)}
        cones = sorted(merged.values(), key=lambda cone: len(cone.members))
        # A third each of the smallest, those with the fewest leaves, and the largest.
        third, rest = quota // 3, cones[quota // 3 :]
        rest.sort(key=lambda cone: (len(cone.leaves), -len(cone.members)))
        largest = sorted(rest[third:], key=lambda cone: (len(cone.loads), -len(cone.members)))
        return cones[:third] + rest[:third] + largest[:third]

    @staticmethod
    def _is_sound(cone: _Cone) -> bool:
        is_small = len(cone.members) <= _MAX_NODES and len(cone.loads) < _MAX_ACCESSES
        return is_small and cone.leaves.isdisjoint(cone.members)


def _steps_beside(terms: Terms, root: int, cone: _Cone) -> list[int]:
    """The nodes that advance one of its leaves by a constant, and that something else needs."""
    block = terms.block_of(root)
    return [
        reader
        for leaf in sorted(cone.leaves)
        for reader in terms.readers[leaf][-4:]
        if (term := terms.of.get(reader))
        and term.family == "add"
        and terms.block_of(reader) == block
        if term.args[0] == leaf and isinstance(term.args[1], Constant)
        if reader not in cone.leaves and not cone.members.issuperset(terms.readers[reader])
        if reader != root and terms.is_last_to_read(leaf, {reader}, root)
    ][:2]
