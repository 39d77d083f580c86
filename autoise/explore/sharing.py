"""One instruction set for several programs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from autoise.explore import given, trials
from autoise.explore.baseline import Baseline
from autoise.explore.code_size import by_size, counting_words, search_for_size
from autoise.explore.points import proposals
from autoise.explore.results import make_run
from autoise.model.dataflow import Dataflow, Selection
from autoise.model.result import Run
from autoise.parallel import parallel_map
from autoise.search.cached import search
from autoise.search.merge import merge
from autoise.search.select import Limits


def shared_runs(
    baselines: Sequence[Baseline], weights: Sequence[float], limits: Limits
) -> list[Run]:
    selection = _selection(baselines, weights, limits)

    def run(baseline: Baseline) -> Run:
        trial = given.by_matching(baseline, selection.instructions).with_status_of(selection)
        return make_run(baseline, limits, trial, selection.instructions)

    return parallel_map(run, baselines)


def _selection(
    baselines: Sequence[Baseline], weights: Sequence[float], limits: Limits
) -> Selection:
    """Searches one graph made of each program's code under the recipe that suits it best."""
    core, objective = baselines[0].bench.core, baselines[0].bench.objective
    propose = partial(
        search_for_size if objective == "size" else proposals, core=core, limits=limits
    )

    def best_graph(baseline: Baseline) -> tuple[Dataflow, int]:
        best = trials.best_attempt(baseline, propose)
        assert best, "the reference recipe is always profiled"
        code = best.proposal.profiled
        graph, cost = (
            by_size(code, core) if objective == "size" else (code.graph, code.lowered.cycles)
        )
        return graph.dataflow, cost

    dataflow, cost = merge(parallel_map(best_graph, baselines), weights)
    priced_by = counting_words(core) if objective == "size" else core
    limits = replace(limits, effort=limits.effort * len(baselines))
    selection = search(dataflow, cost, priced_by, limits).finish()
    return selection if objective == "cycles" else selection.unproven()
