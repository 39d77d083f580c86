"""The instructions that could take the place of a program's loops, and what each would save."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from autoise import ir
from autoise.hardware.accesses import schedules
from autoise.model.core import Host, Timing
from autoise.model.dataflow import COST_PER_CYCLE
from autoise.model.instruction import Instruction
from autoise.model.memory import Repetition
from autoise.model.prices import Prices
from autoise.passes.marks import has_any_left_alone
from autoise.passes.whole_loops.conversion import Converted
from autoise.passes.whole_loops.inner_loops import InnerLoop, inner_loops
from autoise.passes.whole_loops.issuing import (
    LoopSite,
    Variables,
    conversions,
    separable_pairs,
    tests_for,
)
from autoise.passes.whole_loops.overlap import merged
from autoise.passes.whole_loops.progressions import Progressions
from autoise.passes.words import lower
from autoise.search.graph import Graph
from autoise.search.overhead import node_cycles
from autoise.targets.encoding import word_count

_LEAST_SHARE = 0.002
_MAX_LOOPS = 48
_REACH = 8
_UNROLLED_COPIES = 8
# Stalls, spills and moves may make a loop take so much longer than the model says.
_UNMODELLED = 1.5
# The instructions of an overlap test, besides its branch.
_TEST = 2


@dataclass(frozen=True, eq=False)
class HotLoop:
    """A loop of a weighed module."""

    loop: InnerLoop
    variables: Variables
    cycles: float
    """Modelled: what it takes in software over the whole run."""
    share: float
    """Modelled: of the time of the program, with its loops rolled."""

    @cached_property
    def lines(self) -> frozenset[ir.SourceLine]:
        return frozenset(filter(None, (node.source_line for node in self.loop.nodes)))


class Offer(NamedTuple):
    """One instruction for one loop. Its figures are modelled, and for the whole run."""

    hot: HotLoop
    site: LoopSite
    saving: float
    iterations: float
    """Of the instruction, if every test passes."""
    has_tests: bool

    @property
    def cycles(self) -> float:
        """Those that the loop then takes."""
        return self.hot.cycles - self.saving


def hot_loops(
    module: ir.Module, prices: Prices, cycles: int = 0, in_library: int = 0
) -> list[HotLoop]:
    """The hottest first, with their times scaled towards the program's measured `cycles`.

    If it was not measured, any of its loops may be hot.
    """
    found, total = [], in_library
    for function in (function for function in module.functions.values() if function.has_run):
        if lowered := lower(function, module.variables):
            costs = {b.label: own for b, own in block_cycles(Graph([lowered], prices)).items()}
            total += sum(costs.values())
            for loop in (loop for loop in inner_loops(function) if loop.header.weight):
                own = sum(costs[block.label] for block in loop.blocks)
                found.append((loop, _in_software(loop, own, prices.cycles), own))
    if not cycles:
        return [HotLoop(loop, module.variables, taken, own / total) for loop, taken, own in found]
    scale = min(1, cycles / max(1, sum(taken for _, taken, _ in found)))
    hot = []
    for loop, modelled, own in found:
        share = own / (total or 1)
        taken = max(scale * modelled, min(share * cycles, _UNMODELLED * scale * modelled))
        hot.append(HotLoop(loop, module.variables, taken, share))
    hot.sort(key=lambda own: -own.cycles)
    hot = [own for own in hot if not has_any_left_alone(own.loop.nodes)]
    return [own for own in hot[:_MAX_LOOPS] if own.cycles >= _LEAST_SHARE * cycles]


def block_cycles(graph: Graph) -> Counter[ir.Block]:
    """Modelled: what each block takes over the whole run, if no branch closes a loop."""
    costs = Counter[ir.Block]()
    for index, node in graph.code.items():
        own = 0 if isinstance(node, ir.Phi) else node_cycles(node, False, graph.prices.cycles)
        costs[node.block] += round(
            graph.dataflow.nodes[index].cost / COST_PER_CYCLE + own * node.block.weight
        )
    return costs


def points_of(made: Converted, host: Host, max_latency: int | None) -> Iterator[Instruction]:
    """With the accesses reordered that can be without a test, and then with tests too."""
    pairs = separable_pairs(made, _REACH)
    free = tuple(pair for pair, tests in pairs.items() if set(tests) <= set(made.tests))
    for disjoint in dict.fromkeys([free, tuple(pairs)]):
        order = Repetition(interval=1, iterations=1, disjoint=disjoint, reach=_REACH)
        draft = made.body.instruction.model_copy(update={"repetition": order})
        yield from schedules(draft, host, max_latency)


class Conversions:
    """All the ways to make instructions of some loops, each with so many register operands."""

    def __init__(self, loops: Sequence[HotLoop], operand_counts: Iterable[int]) -> None:
        self._ways = defaultdict(list)
        for count in operand_counts:
            for hot in loops:
                for way, made in conversions(hot.loop, hot.variables, count):
                    self._ways[made.body.instruction.datapath].append((hot, way, made))

    def instructions(self, host: Host, max_latency: int | None) -> list[Instruction]:
        drafts = (made for ways in self._ways.values() for *_, made in ways)
        return [*dict.fromkeys(p for made in drafts for p in points_of(made, host, max_latency))]

    def offers(self, instruction: Instruction, prices: Prices) -> Iterator[Offer]:
        for hot, way, made in self._ways.get(instruction.datapath, ()):
            if (tests := tests_for(made, instruction)) is not None:
                loop, count = hot.loop, len(merged([*made.earlier_tests, *tests]))
                iterations = float(loop.header.weight)
                if way.lanes:
                    # The first iteration only loads, and the last is partly idle.
                    iterations += loop.preheader.weight * (1.5 * way.lanes - 0.5)
                    iterations /= way.lanes
                cycles = _in_hardware(loop, made, instruction, iterations, prices)
                cycles += loop.preheader.weight * count * (_TEST + 1) * prices.cycles.alu
                site = LoopSite(loop.function.name, loop.header.label, way, instruction)
                yield Offer(hot, site, hot.cycles - cycles, iterations, bool(count))


def _in_software(loop: InnerLoop, cycles: float, timing: Timing) -> float:
    """The baseline unrolls a counted one, and so seldom takes its steps and its way round."""
    entries, trips = loop.preheader.weight, loop.header.weight
    steps = timing.alu * sum(phi.type.is_pointer or phi is loop.phis[0] for phi in loop.phis)
    closing = (timing.taken_backward_branch or timing.taken_branch) + steps
    if loop.latch.terminator.op == "if":
        cycles -= round(loop.latch.weight * node_cycles(loop.latch.terminator, False, timing))
    if not ((count := Progressions(loop).count) and count.is_exact):
        return cycles + trips * closing
    return cycles + closing * (entries + min(trips - entries, trips / _UNROLLED_COPIES + entries))


def _in_hardware(
    loop: InnerLoop, made: Converted, instruction: Instruction, iterations: float, prices: Prices
) -> float:
    timing, repetition, entries = prices.cycles, instruction.repetition, loop.preheader.weight
    assert repetition, "it is a loop"
    issues = entries * math.ceil(iterations / max(entries, 1) / repetition.iterations)
    words = word_count(instruction.ports) if prices.is_by_the_word else 1
    issuing = words * timing.custom - 1 + instruction.depth - repetition.interval + timing.branch
    again = (timing.taken_backward_branch or timing.taken_branch) - timing.branch
    moves = len(instruction.state_reads) + len(made.moved_out)
    return (
        iterations * repetition.interval
        + issues * issuing
        + (issues - entries) * again
        + entries * moves * timing.custom
    )
