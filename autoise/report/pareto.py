"""Each variant's best result for the area spent, and where one variant passes another."""

from collections.abc import Sequence
from typing import NamedTuple

from autoise.model.result import Result, Run
from autoise.report.measures import cost_after, cost_before


class FrontPoint(NamedTuple):
    """A point on a Pareto front."""

    area: int
    cost: float
    run: Run | None
    """None for software."""


class Overtaking(NamedTuple):
    """The least area at which a variant beats others that were ahead of it."""

    area: int
    variant: str
    cost: float
    passed: dict[str, float]
    """Those that were ahead until this area, and their best within it."""


class Fronts(NamedTuple):
    """The Pareto front of each variant."""

    ports: str | None
    """None if the points come from every port limit."""
    points: dict[str, list[FrontPoint]]
    """For each variant, software and then every set that beats all smaller ones."""
    ranked: bool

    def reference(self, variant: str) -> float:
        """Variants that do one job share a reference, so that their curves can cross."""
        rivals = self.points if self.ranked else [variant]
        return min(self.points[name][0].cost for name in rivals)

    def best_within(self, variant: str, area: int) -> float:
        return min(point.cost for point in self.points[variant] if point.area <= area)

    def overtakings(self) -> list[Overtaking]:
        """In order of area. Drawing level is not overtaking."""
        if not self.ranked:
            return []
        software = {name: front[0].cost for name, front in self.points.items()}
        behind = {(a, b) for a in software for b in software if software[a] > software[b]}
        found = []
        for area in sorted({point.area for front in self.points.values() for point in front}):
            costs = {name: self.best_within(name, area) for name in self.points}
            for name, cost in costs.items():
                beaten = {other: theirs for other, theirs in costs.items() if cost < theirs}
                if passed := {other: beaten[other] for other in beaten if (name, other) in behind}:
                    found.append(Overtaking(area, name, cost, passed))
                behind -= {(name, other) for other in beaten}
                behind |= {(other, name) for other in beaten}
        return found


def fronts(result: Result) -> list[Fronts]:
    """For each port limit if there are several area budgets, and otherwise across port limits."""
    is_by_ports = len({run.area_budget for run in result.runs}) > 1
    groups: dict[str | None, list[Run]] = {}
    for run in result.runs:
        groups.setdefault(run.ports if is_by_ports else None, []).append(run)
    return [Fronts(ports, _points(runs), result.ranked) for ports, runs in groups.items()]


def _points(runs: Sequence[Run]) -> dict[str, list[FrontPoint]]:
    points = {run.variant: [FrontPoint(0, cost_before(run), None)] for run in runs}
    for run in sorted(runs, key=lambda run: (run.area, cost_after(run))):
        if cost_after(run) < points[run.variant][-1].cost:
            points[run.variant].append(FrontPoint(run.area, cost_after(run), run))
    return points
