"""What a word of code costs besides its execution: cache misses, and room under a limit.

Both are added to the weights of blocks, so that the selection sees them as it sees cycles.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from statistics import fmean

from autoise import _native, ir
from autoise.model.prices import Prices
from autoise.search.graph import Graph
from autoise.simulator.builtin import Execution, Tally
from autoise.simulator.weighted import summed

# For a word, as shares of what the hottest word costs in time.
_CHARGES = (1 / 16, 1 / 2, 16)


def mean_length(execution: Execution) -> float:
    """Of the instructions that ran, in bytes. A compressed one has two."""
    addresses = sorted({tally.address for tally in execution.tallies})
    return fmean([min(4, after - at) for at, after in pairwise(addresses)] or [4])


def with_misses(graph: Graph, execution: Execution) -> Graph:
    """A word misses as often as those of its function did on average, if it ran so often."""
    core = execution.setup.core
    if not (cache := core.instruction_cache):
        return graph
    without = tallies_without_misses(execution)
    word_miss = cache.miss * mean_length(execution) / cache.line
    fetches: dict[str, float] = {}
    for name in (lowered.source.name for lowered in graph.functions):
        if (symbol := execution.own_symbols.get(name)) and word_miss:
            own, ideal = (
                [tally.cycles for tally in run if 0 <= tally.address - symbol.address < symbol.size]
                for run in (execution.tallies, without)
            )
            fetches[name] = max(0, sum(own) - sum(ideal)) / word_miss / max(1, len(own))

    def missed(function: ir.Function, block: ir.Block) -> float:
        return min(block.weight, fetches.get(function.name, 0)) * word_miss

    return _with_charge(graph, graph.prices, missed)


def ever_thriftier(graph: Graph) -> Iterator[Graph]:
    """With a rising charge for each word that ran, until size is nearly all that counts."""
    prices = graph.prices._replace(is_by_the_word=True)
    hottest = max(graph.weights.values(), default=0)
    for share in _CHARGES:
        yield _with_charge(graph, prices, partial(_if_it_ran, max(1, share * hottest)))


def _if_it_ran(cycles: float, _: ir.Function, block: ir.Block) -> float:
    return cycles if block.weight else 0


def _with_charge(
    graph: Graph, prices: Prices, cycles: Callable[[ir.Function, ir.Block], float]
) -> Graph:
    def weigh(function: ir.Function, block: ir.Block) -> int:
        return graph.weigh(function, block) + round(cycles(function, block) / prices.cycles.alu)

    return Graph(graph.functions, prices, weigh)


def tallies_without_misses(execution: Execution) -> list[Tally]:
    """The same run on the same core, but with every instruction in the cache."""
    core = execution.setup.core
    if not core.instruction_cache:
        return execution.tallies
    ideal = core.instruction_cache.model_copy(update={"miss": 0})
    core = core.model_copy(update={"instruction_cache": ideal})
    executable = _native.Program(execution.elf)

    def rerun(run: Execution) -> list[Tally]:
        return [Tally(*tally) for tally in executable.run(replace(run.setup, core=core)).tallies()]

    return summed((run.input.weight, rerun(run)) for run in execution.by_input)
