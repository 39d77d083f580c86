"""CP-SAT, run so that every solve is reproducible and can be stopped."""

from typing import NamedTuple

from ortools.sat.python import cp_model

from autoise.parallel import stopped_by


class Minimum(NamedTuple):
    """The outcome of a minimisation."""

    solver: cp_model.CpSolver | None
    """None if no solution was found."""
    is_proven: bool


def minimum(model: cp_model.CpModel, work: float, **parameters: int) -> Minimum:
    """Solves with one worker, and with a limit on deterministic time instead of the clock."""
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = work
    solver.parameters.catch_sigint_signal = False
    for name, value in parameters.items():
        setattr(solver.parameters, name, value)
    with stopped_by(solver.stop_search):
        status = solver.solve(model)
    is_solved = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return Minimum(solver if is_solved else None, status == cp_model.OPTIMAL)
