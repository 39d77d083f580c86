"""A study's variants on one core, each under every setting; and the result that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autoise.errors import AutoiseError
from autoise.explore.executors import Executor, Outcomes
from autoise.explore.points import Finding, Point, Subject
from autoise.explore.results import make_result
from autoise.model.record import legible
from autoise.model.result import Result, Run
from autoise.model.sweep import Failure
from autoise.options import Options
from autoise.search.select import Limits

_ROUND_AREAS = [step * 10**power for power in range(2, 9) for step in (2, 5, 10)]
_PARETO_POINTS = 6
_LARGE_SET = 50_000


@dataclass
class Grid:
    name: str
    subjects: Sequence[Subject]
    settings: Sequence[Limits]
    """Those that are reported."""
    ranked: bool = False
    findings: dict[Point, Finding] = field(default_factory=dict)
    failures: dict[Point, AutoiseError] = field(default_factory=dict)

    def points(self, settings: Sequence[Limits]) -> list[Point]:
        return [Point(subject, limits) for subject in self.subjects for limits in settings]

    def note(self, points: Sequence[Point], outcomes: Outcomes) -> None:
        for point in points:
            if isinstance(outcome := outcomes[point], Finding):
                self.findings[point] = outcome
            else:
                self.failures[point] = outcome

    def result(self) -> Result:
        """Of the points that did not fail; there must be one. Ranks need them all."""
        runs, summaries = [], {}
        for subject in self.subjects:
            found = {it.limits: own for it, own in self.findings.items() if it.subject is subject}
            if not found:
                continue
            warnings = {warning for each in found.values() for warning in each.summary.warnings}
            for limits in filter(found.__contains__, self.settings):
                runs.append(_best_run(limits, found))
                warnings.update(_left_out(subject, runs[-1], found[limits].accelerators))
            summary = next(iter(found.values())).summary
            summaries[subject.program] = summary.model_copy(update={"warnings": tuple(warnings)})
        is_ranked = self.ranked and not self.failures
        result = make_result(self.name, self.subjects[0].core, summaries, runs, is_ranked)
        failed = (f"{point} failed, and is left out: {why}" for point, why in self.failures.items())
        return result.model_copy(update={"warnings": (*result.warnings, *map(legible, failed))})

    def listed_failures(self) -> list[Failure]:
        return [
            Failure(
                name=self.name,
                variant=point.subject.program.name,
                core=point.subject.core.name,
                ports=str(point.limits.ports),
                area_budget=point.limits.max_area,
                error=str(error),
            )
            for point, error in self.failures.items()
        ]

    @property
    def has_result(self) -> bool:
        return any(point.limits in self.settings for point in self.findings)


def fill(grids: Sequence[Grid], executor: Executor, options: Options) -> None:
    """Explores each grid's points; with `--pareto`, those of smaller areas too."""

    def explore(settings: Sequence[Sequence[Limits]]) -> None:
        points = [grid.points(own) for grid, own in zip(grids, settings, strict=True)]
        outcomes = executor.explore([point for own in points for point in own])
        for grid, own in zip(grids, points, strict=True):
            grid.note(own, outcomes)

    explore([grid.settings for grid in grids])
    # The search saves cycles whatever the logic burns, so a smaller set may use less energy.
    if not options.pareto and options.minimize != "energy":
        return
    smaller = [_smaller_settings(grid, options) for grid in grids]
    explore(smaller)
    for grid, own in zip(grids, smaller, strict=True) if options.pareto else ():
        ports = [limits.ports for limits in grid.settings]
        grid.settings = sorted(
            [*own, *grid.settings],
            key=lambda it: (ports.index(it.ports), it.max_area is None, it.max_area),
        )


def _smaller_settings(grid: Grid, options: Options) -> list[Limits]:
    if not grid.findings:
        return []
    largest = max(finding.run.area for finding in grid.findings.values())
    # Under that objective, the set without a budget may have been turned down altogether.
    largest = max(largest, _LARGE_SET) if options.minimize == "energy" else largest
    below = [area for area in _ROUND_AREAS if area < largest]
    spread = (point * (len(below) - 1) // (_PARETO_POINTS - 1) for point in range(_PARETO_POINTS))
    budgets = [below[index] for index in spread if below]
    tighter = (replace(limits, max_area=area) for limits in grid.settings for area in budgets)
    return [limits for limits in dict.fromkeys(tighter) if limits not in grid.settings]


def _best_run(limits: Limits, found: dict[Limits, Finding]) -> Run:
    """What was found under tighter limits is allowed here too, so more is never worse."""
    own = found[limits]
    allowed = [finding for tighter, finding in found.items() if tighter.within(limits)]
    best = min([own, *allowed], key=lambda finding: finding.merit)
    # Whether a search ran to its end does not depend on which set then measured fastest.
    kept = ("ports", "area_budget", "optimal", "gap", "cut_short")
    return best.run.model_copy(update={key: getattr(own.run, key) for key in kept})


def _left_out(subject: Subject, run: Run, fitting: Sequence[str]) -> list[str]:
    kept = sum(use.address is not None for use in run.instructions)
    within = "" if run.area_budget is None else f" within {run.area_budget:,} GE"
    return [
        f"{subject.program.place}: the accelerator '{name}' is left out at {run.ports}{within}, "
        "because a smaller budget does better without it"
        for name in fitting[kept:]
    ]
