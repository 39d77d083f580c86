"""The cost models: what builds are ranked by, and what steers the search for each."""

from collections.abc import Sequence
from typing import NamedTuple

from autoise import ir
from autoise.errors import AutoiseError
from autoise.model.core import Core
from autoise.model.dataflow import COST_PER_CYCLE, Selection
from autoise.model.prices import Prices
from autoise.model.result import Objective
from autoise.search.graph import Graph
from autoise.search.scheduled import scheduled_cycles
from autoise.stages.builds import Build
from autoise.stages.code_size import mean_length
from autoise.stages.lowered import LoweredCode

# Large enough that rounding a scaled weight changes nothing that matters.
_JOINT_TOTAL = 10**8


class SearchSpace(NamedTuple):
    """A graph, and what its whole program costs, in the unit of the graph's prices."""

    graph: Graph
    total: int

    @classmethod
    def joint(cls, spaces: Sequence["SearchSpace"], shares: Sequence[float]) -> "SearchSpace":
        """Of several programs, each scaled to its share. The shares add up to 1."""
        scaled = {
            lowered.source: (graph.weigh, _JOINT_TOTAL * share / total)
            for (graph, total), share in zip(spaces, shares, strict=True)
            for lowered in graph.functions
        }
        joint = Graph(
            [lowered for space in spaces for lowered in space.graph.functions],
            spaces[0].graph.prices,
            lambda source, block: round(scaled[source][0](source, block) * scaled[source][1]),
        )
        return cls(joint, _JOINT_TOTAL)


class CostModel:
    """Minimises cycles. The other models say only how they differ."""

    name: Objective = "cycles"
    no_better = "no faster"
    favours_small_code = False
    """Whether a build that is slow may still be the best."""
    keeps_proofs = True
    """Whether a selection that is optimal in its search is so under this model."""
    least_area_to_thin = 0
    """If it is not 0, smaller sets are tried too, from at least this many gate equivalents down."""

    def check(self, core: Core) -> None:
        """Raises if the core's profile lacks what this model needs."""

    def cost(self, build: Build) -> tuple[float, int]:
        """What is to be minimised, and then the cycles."""
        return build.cycles, build.cycles

    def space(self, code: LoweredCode) -> SearchSpace:
        return SearchSpace(code.graph_with_misses, code.build.cycles)

    def estimate(self, code: LoweredCode, graph: Graph, selection: Selection, floor: float) -> int:
        """The cycles with the selection, from measurements of builds without it alone.

        What the model misses there, mostly spills, is taken to shrink with the arithmetic.
        """
        before = code.graph.arithmetic_cycles
        # The weights may also hold a charge for size.
        blocks = [graph.code[site.outputs[0]].block for site in selection.sites]
        blocks += [node.block for node in graph.code.values() if isinstance(node, ir.Custom)]
        weighed = sum(graph.weights[block] for block in blocks)
        in_time = sum(block.weight for block in blocks) / weighed if weighed else 1
        saved = in_time * sum(selection.savings) / COST_PER_CYCLE
        after = max(0, before - saved)
        if graph.holds_accesses:
            floor -= max(0, saved - before)
        if graph.dataflow.schedule_model:
            before = max(before, 1)
            after = scheduled_cycles(graph.dataflow, selection) - code.graph.fixed_cycles
        missed = code.build.cycles / (code.floor + before) - 1
        return max(1, round((floor + after) * (1 + missed * after / before)))


class _Energy(CostModel):
    """The search saves cycles whatever the logic burns, so a smaller set may use less energy."""

    name, no_better, least_area_to_thin = "energy", "no cheaper in energy", 50_000
    keeps_proofs = False

    def check(self, core: Core) -> None:
        if not core.energy:
            raise AutoiseError(
                f"--minimize energy needs an [energy] table in the profile {core.name}"
            )

    def cost(self, build: Build) -> tuple[float, int]:
        return build.energy() or 0, build.cycles


class _Size(CostModel):
    """The search counts words of code, and each block that ran counts once."""

    name, no_better, favours_small_code = "size", "no smaller", True
    keeps_proofs = False

    def cost(self, build: Build) -> tuple[float, int]:
        return build.execution.code_size, build.cycles

    def space(self, code: LoweredCode) -> SearchSpace:
        prices = Prices.in_words(code.build.execution.setup.core)
        graph = Graph(code.graph.functions, prices, lambda _, block: min(block.weight, 1))
        execution = code.build.execution
        return SearchSpace(graph, int(execution.code_size / mean_length(execution)))

    def estimate(self, code: LoweredCode, graph: Graph, selection: Selection, floor: float) -> int:
        """It predicts only that cycles shrink as the code does."""
        saved = mean_length(code.build.execution) * sum(selection.savings) / COST_PER_CYCLE
        return round(code.build.cycles * (1 - saved / code.build.execution.code_size))


CYCLES = CostModel()
COST_MODELS = {model.name: model for model in (CYCLES, _Energy(), _Size())}
