"""One program under several limits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from autoise.explore import trials
from autoise.explore.accelerating import accelerated, read_accelerators
from autoise.explore.baseline import Baseline, Profiled
from autoise.explore.code_size import search_for_size
from autoise.explore.results import make_run
from autoise.explore.stateful import search_with_state
from autoise.explore.trials import Proposal, Trial
from autoise.model.core import Core
from autoise.model.result import Run
from autoise.options import Options
from autoise.parallel import parallel_map
from autoise.search.remembered import search
from autoise.search.select import Limits

_ROUND_AREAS = [step * 10**power for power in range(2, 9) for step in (2, 5, 10)]
_PARETO_POINTS = 6
_LARGE_SET = 50_000


def proposals(code: Profiled, core: Core, limits: Limits) -> list[Proposal]:
    return [Proposal(code, search(code.graph.dataflow, code.lowered.cycles, core, limits))]


def sweep(baselines: Sequence[Baseline], settings: Sequence[Limits], options: Options) -> list[Run]:
    """A run for each program and setting; with `--pareto`, for smaller areas too."""
    searches = parallel_map(lambda baseline: _Searches(baseline, options), baselines)

    def explore(settings: Sequence[Limits]) -> None:
        points = [(each, limits) for each in searches for limits in settings]
        found = parallel_map(lambda point: point[0].search(point[1]), points)
        for (each, limits), trial in zip(points, found, strict=True):
            each.found[limits] = trial

    explore(settings)
    # The search saves cycles whatever the logic burns, so a smaller set may use less energy.
    if options.pareto or options.minimize == "energy":
        largest = max(trial.build.area for each in searches for trial in each.found.values())
        # Under that objective, the set without a budget may have been turned down altogether.
        largest = max(largest, _LARGE_SET) if options.minimize == "energy" else largest
        below = [area for area in _ROUND_AREAS if area < largest]
        spread = (
            point * (len(below) - 1) // (_PARETO_POINTS - 1) for point in range(_PARETO_POINTS)
        )
        budgets = [below[index] for index in spread if below]
        tighter = (replace(limits, max_area=area) for limits in settings for area in budgets)
        smaller = [it for it in dict.fromkeys(tighter) if it not in settings]
        explore(smaller)
        if options.pareto:
            ports = [limits.ports for limits in settings]
            settings = sorted(
                [*smaller, *settings],
                key=lambda it: (ports.index(it.ports), it.max_area is None, it.max_area),
            )
    return [each.run(limits) for each in searches for limits in settings]


class _Searches:
    def __init__(self, baseline: Baseline, options: Options) -> None:
        self._baseline, self._options = baseline, options
        self.found: dict[Limits, Trial] = {}
        wanted = read_accelerators(baseline.bench, options)
        self._accelerators = [each.accelerator for each in wanted]
        budgets = [None, *options.area] if options.area or options.pareto else [None]
        budgets += _ROUND_AREAS if options.pareto or options.minimize == "energy" else []
        self._starts = {
            count: accelerated(baseline, dict(enumerate(wanted[:count])), options)
            for count in {self._fitting(budget) for budget in budgets}
        }

    def _fitting(self, budget: int | None) -> int:
        """How many of the accelerators, in the order given."""
        areas = [each.area for each in self._accelerators]
        return max(n for n in range(len(areas) + 1) if budget is None or sum(areas[:n]) <= budget)

    def search(self, limits: Limits) -> Trial:
        count, bench = self._fitting(limits.max_area), self._baseline.bench
        if limits.max_area is not None:
            taken = sum(each.area for each in self._accelerators[:count])
            limits = replace(limits, max_area=limits.max_area - taken)
        start = self._starts[count]
        trial = (
            self._searched(start, limits) if limits.max_instructions else trials.unchanged(start)
        )
        if bench.objective != "cycles" or count:
            # Any proof was about cycles, and about instructions alone.
            trial = trial.with_status_of(replace(trial.selection, optimal=False, gap=None))
        return trial

    def _searched(self, start: Baseline, limits: Limits) -> Trial:
        bench = start.bench
        step = f"Searching {bench.program.name} at {limits.ports}"
        self._options.progress(step)
        propose = search_for_size if bench.objective == "size" else proposals
        trial = trials.best_trial(start, partial(propose, core=bench.core, limits=limits))
        if limits.state_bits:
            self._options.progress(f"{step}, with state")
            stateful = search_with_state(start, limits)
            trial = trials.best([trial, stateful]).with_status_of(stateful.selection)
        return trial

    def run(self, limits: Limits) -> Run:
        """What was found under tighter limits is allowed here too, so more is never worse."""
        own = self.found[limits]
        allowed = [trial for tighter, trial in self.found.items() if tighter.within(limits)]
        trial = trials.best([own, *allowed]).with_status_of(own.selection)
        bench, kept = self._baseline.bench, len(trial.build.execution.setup.accelerators)
        within = "" if limits.max_area is None else f" within {limits.max_area:,} GE"
        bench.warnings += [
            f"{bench.program.place}: the accelerator '{each.name}' is left out at {limits.ports}"
            f"{within}, because a smaller budget does better without it"
            for each in self._accelerators[kept : self._fitting(limits.max_area)]
        ]
        return make_run(self._baseline, limits, trial)
