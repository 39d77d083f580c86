"""What each command is going to write, as far as that is known before its work starts."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoise.model.result import file_name
from autoise.options import Options
from autoise.saving import Contents, layouts

if TYPE_CHECKING:
    from autoise.explore.grids import Grid


def of_grid(grid: "Grid", options: Options) -> Contents:
    programs = (program for workload in grid.workloads for program in workload.programs)
    names = [re.escape(file_name(program.name)) for program in programs]
    limits = ["{}r{}w".format(*limits.ports) for limits in grid.settings]
    budgets = (
        [layouts.ANY_BUDGET]
        if options.pareto
        else ["" if area is None else f"-{area}ge" for area in options.area]
    )
    has_namesakes = len({name.lower() for name in names}) < len(names)
    stem = "({})-({})({})".format(*map("|".join, (names, limits, budgets)))
    has_inputs = len(grid.workloads[0].programs[0].inputs) > 1
    expected = layouts.reports(stem + r"(-\d+)?" * has_namesakes, has_inputs)
    return Contents(expected=expected, is_outdated=lambda entry: layouts.is_figure(entry.name))


def of_sweep(programs: Sequence[Path], cores: Sequence[str], options: Options) -> Contents:
    from autoise.explore.plans import grids_of
    from autoise.report.sweeps import folder_names

    grids = grids_of(programs, cores or [options.core], options)
    names = folder_names((grid.name, grid.workloads[0].core.name) for grid in grids)
    folders = {name: of_grid(grid, options) for name, grid in zip(names, grids, strict=True)}
    return Contents(expected=layouts.SWEEP, folders=folders)


def of_schedules(formulas: Sequence[Path], chosen: Mapping[str, Any]) -> Contents:
    from autoise.formulas.ranking import folders_for, schedule

    counts = _argument(schedule, "multipliers", chosen)
    reading = (_argument(schedule, name, chosen) for name in ("outputs", "coprocessor"))
    own = layouts.formula("|".join(map(str, counts)))
    return Contents(
        expected=(
            *layouts.SCHEDULES,
            *(f"{folder}/{own}" for folder in folders_for(formulas, *reading)),
            *(
                f"scalar-multiplication/r{count}/{layouts.SCALAR_MULTIPLICATION}"
                for count in counts
            ),
        )
    )


def of_study(formula: Path, chosen: Mapping[str, Any]) -> tuple[str, Contents]:
    """With the formula's name, which the default folder takes."""
    from autoise.formulas.generator.study import generate, variants_of
    from autoise.formulas.notations import read_formula

    choices = ("library", "lazy", "order", "cse", "chains")
    variants = variants_of(**{name: _argument(generate, name, chosen) for name in choices})
    name = read_formula(formula, chosen.get("outputs", ()), chosen.get("function")).name
    kernels = (re.escape(f"{variant}.c") for variant in variants)
    return name, Contents(expected=(*layouts.STUDY, *kernels))


def _argument(function: Callable[..., object], name: str, chosen: Mapping[str, Any]) -> Any:
    return chosen.get(name, inspect.signature(function).parameters[name].default)
