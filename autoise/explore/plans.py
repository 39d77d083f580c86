"""Which points a command asks for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.explore.grids import Grid
from autoise.explore.points import subject_of
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.inputs.studies import Study, load_study, name_programs
from autoise.model.core import Core
from autoise.model.ports import Ports
from autoise.model.program import Program
from autoise.model.record import legible
from autoise.options import Options
from autoise.search.select import Limits

COMPARED_PORTS = ("2/1", "3/1", "3/2", "6/2")


def settings_of(options: Options, default_ports: Sequence[str]) -> list[Limits]:
    budgets: Sequence[int | None] = options.area or [None]
    limits = (
        Limits(
            Ports.parse(ports),
            options.max_ises,
            budget,
            options.max_latency,
            float(options.effort),
            options.state,
        )
        for ports in options.ports or default_ports
        for budget in budgets
    )
    return list(dict.fromkeys(limits))


def program_grid(program: Program, core: Core, options: Options) -> Grid:
    settings = settings_of(options, [core.ports])
    return Grid(program.name, [subject_of(program, core, options)], settings)


def study_grid(study: Study, core: Core, options: Options) -> Grid:
    options = replace(options, function=options.function or study.function)
    programs = [load_program([path], options, name) for name, path in study.variants.items()]
    subjects = [subject_of(program, core, options) for program in programs]
    return Grid(study.name, subjects, settings_of(options, COMPARED_PORTS), ranked=True)


def grids_of(
    paths: Sequence[Path], cores: Sequence[str | Path | None], options: Options
) -> list[Grid]:
    """One for each program or study on each core."""
    if not paths:
        raise AutoiseError("there is no program to sweep")
    paths, loaded = list(dict.fromkeys(paths)), _distinct_cores(cores)
    files = [it for it in paths if it.is_file() and it.name != "study.toml"]
    names = {path: name for name, path in name_programs(files).items()}
    studies = {path: load_study([path]) for path in paths if path not in names}
    namesakes = Counter(study.name for study in studies.values())
    grids = []
    for path in paths:
        if path in names:
            program = load_program([path], options, names[path])
            grids += [program_grid(program, core, options) for core in loaded]
        else:
            study = studies[path]
            if namesakes[study.name] > 1:
                study = replace(study, name=legible(str(path)))
            grids += [study_grid(study, core, options) for core in loaded]
    return grids


def _distinct_cores(given: Sequence[str | Path | None]) -> list[Core]:
    if isinstance(given, str):
        raise TypeError("cores is a list of strings, not one string")
    cores: dict[str, Core] = {}
    for each in given:
        core = load_core(each)
        if cores.setdefault(core.name, core) != core:
            raise AutoiseError(f"{each}: another core is already called '{core.name}'")
    return list(cores.values())
