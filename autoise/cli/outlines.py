"""What each command is going to write, as far as that is known before its work starts."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from autoise.inputs.cores import bundled_cores, load_core
from autoise.inputs.programs import load_program, load_programs
from autoise.inputs.records import read_saved
from autoise.inputs.studies import load_study
from autoise.model.instruction import InstructionSet
from autoise.model.ports import Ports
from autoise.model.result import file_name
from autoise.options import Options
from autoise.saving import Contents, layouts


class Outline(NamedTuple):
    """The result's name, which the default folder takes, and that folder's contents."""

    name: str
    contents: Contents


def of_program(sources: Sequence[Path], has_designs: bool, options: Options) -> Outline:
    core, name = load_core(options.core), load_program(sources, options).name
    # Designs get the ports that they need.
    ports = options.ports or (None if has_designs else [core.ports])
    return Outline(name, _reports([name], ports, options))


def of_comparison(variants: Sequence[Path], options: Options) -> Outline:
    from autoise.explore.plans import COMPARED_PORTS

    study = load_study(variants)
    return Outline(study.name, _reports(study.variants, options.ports or COMPARED_PORTS, options))


def of_sharing(programs: Sequence[Path], options: Options) -> Outline:
    ports = options.ports or [load_core(options.core).ports]
    names = [program.name for program in load_programs(programs, options)]
    return Outline("-".join(names), _reports(names, ports, options))


def of_simulation(sources: Sequence[Path], ises: Path | None, on: str, options: Options) -> Outline:
    core = load_core(options.core or (on if on in bundled_cores() else None))
    # A pipe can be read only once.
    saved = read_saved(ises, InstructionSet) if ises and ises.is_file() else None
    ports = [saved.ports] if saved else None if ises else [core.ports]
    name = load_program(sources, options).name
    return Outline(name, _reports([name], ports, options))


def of_sweep(programs: Sequence[Path], cores: Sequence[str], options: Options) -> Contents:
    from autoise.explore.plans import grids_of
    from autoise.report.sweeps import folder_names

    grids = grids_of(programs, cores or [options.core], options)
    names = folder_names((grid.name, grid.workloads[0].core.name) for grid in grids)
    folders = {
        name: _reports(
            (workload.name for workload in grid.workloads),
            [str(limits.ports) for limits in grid.settings],
            options,
        )
        for name, grid in zip(names, grids, strict=True)
    }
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


def of_study(formula: Path, chosen: Mapping[str, Any]) -> Outline:
    from autoise.formulas.generator.study import generate, variants_of
    from autoise.formulas.notations import read_formula

    choices = ("library", "lazy", "order", "cse", "chains")
    variants = variants_of(**{name: _argument(generate, name, chosen) for name in choices})
    name = read_formula(formula, chosen.get("outputs", ()), chosen.get("function")).name
    kernels = (re.escape(f"{variant}.c") for variant in variants)
    return Outline(name, Contents(expected=(*layouts.STUDY, *kernels)))


def _argument(function: Callable[..., object], name: str, chosen: Mapping[str, Any]) -> Any:
    return chosen.get(name, inspect.signature(function).parameters[name].default)


def _reports(variants: Iterable[str], ports: Sequence[str] | None, options: Options) -> Contents:
    names = [re.escape(file_name(variant)) for variant in variants]
    limits = ["{}r{}w".format(*Ports.parse(limit)) for limit in ports or ()] or [layouts.ANY_PORTS]
    budgets = [layouts.ANY_BUDGET] if options.pareto else [f"-{area}ge" for area in options.area]
    has_namesakes = len({name.lower() for name in names}) < len(names)
    number = r"(-\d+)?" if has_namesakes else ""
    stem = "({})-({})({}){}".format(*map("|".join, (names, limits, budgets)), number)
    return Contents(
        expected=layouts.reports(stem), is_outdated=lambda entry: layouts.is_figure(entry.name)
    )
