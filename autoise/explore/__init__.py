"""The way through, from C to a measured result; also the Python API.

C ─► IR ─► profile ─► dataflow graph ─► candidates ─► instruction set ─► rewritten program ─► result
"""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from autoise.compiler.designs import read_design
from autoise.errors import AutoiseError, suggestion
from autoise.explore import given
from autoise.explore.accelerating import with_saved
from autoise.explore.baseline import Baseline, establish_all
from autoise.explore.executors import InProcess, OnWorkers
from autoise.explore.grids import Grid, fill
from autoise.explore.plans import grids_of, program_grid, settings_of, study_grid
from autoise.explore.results import make_result, make_run, summary_of
from autoise.explore.sharing import shared_runs
from autoise.explore.synthesis import synthesised, synthesiser_for
from autoise.explore.unused import best_explained
from autoise.inputs.cores import bundled_cores, load_core
from autoise.inputs.programs import load_program, load_programs
from autoise.inputs.studies import load_study
from autoise.model.core import Core
from autoise.model.ports import Ports
from autoise.model.program import Program
from autoise.model.result import Result, Run
from autoise.model.sweep import Sweep
from autoise.options import Options
from autoise.parallel import interruptible
from autoise.search.select import Limits
from autoise.simulator import external
from autoise.targets import riscv
from autoise.targets.target import target_of

Paths = str | Path | Iterable[str | Path]


@interruptible
def analyze(
    sources: Paths, options: Options | None = None, *, designs: Sequence[str] = ()
) -> Result:
    """Finds instructions for one program, or scores the C functions named in `designs`."""
    options = options or Options()
    core, program = load_core(options.core), load_program(_paths(sources), options)
    if designs:
        return _score(program, core, options, designs)
    return _explore(program_grid(program, core, options), options)


@interruptible
def compare(variants: Paths, options: Options | None = None) -> Result:
    """Ranks variants of one job: one C file each, a study folder, or a bundled study's name."""
    options = options or Options()
    core, study = load_core(options.core), load_study(_paths(variants))
    return _explore(study_grid(study, core, options), options)


@interruptible
def sweep(
    programs: Paths,
    options: Options | None = None,
    *,
    cores: Sequence[str | Path] = (),
    keep_in: str | Path | None = None,
) -> Sweep:
    """Analyses each program, and compares each study, on each core, in worker processes.

    A point that fails is listed, and loses no other. With `keep_in`, finished points are kept in
    that folder and never redone, so an interrupted sweep resumes.
    """
    options = options or Options()
    grids = grids_of(_paths(programs), cores or [options.core], options)
    synthesiser_for(options)
    with closing(OnWorkers(options, Path(keep_in) if keep_in else None)) as executor:
        fill(grids, executor, options)
    results = (
        synthesised(grid.result(), grid.subjects[0].core, options)
        for grid in grids
        if grid.has_result
    )
    failures = (failure for grid in grids for failure in grid.listed_failures())
    return Sweep(results=tuple(results), failures=tuple(failures))


@interruptible
def share(
    programs: Paths, options: Options | None = None, *, weights: Sequence[float] = ()
) -> Result:
    """Finds one instruction set for several programs. A weight is a program's share of the time."""
    options = options or Options()
    core, loaded = load_core(options.core), load_programs(_paths(programs), options)
    _refuse(options, "share", "find a set with analyze, and apply it to the others with simulate")
    weights = weights or [1] * len(loaded)
    if len(weights) != len(loaded) or not all(0 < weight < math.inf for weight in weights):
        raise AutoiseError(
            f"--weights needs one positive number for each of {len(loaded)} programs"
        )
    baselines = _baselines(loaded, core, options)
    runs = []
    for limits in settings_of(options, [core.ports]):
        options.progress(f"Searching all programs at {limits.ports}")
        runs += shared_runs(baselines, weights, limits)
    return _result("-".join(program.name for program in loaded), baselines, runs, options)


@interruptible
def simulate(
    sources: Paths,
    options: Options | None = None,
    *,
    ises: str | Path | None = None,
    on: str = "builtin",
) -> Result:
    """Runs a program with the instruction set saved in `ises`, wherever it matches.

    `on` is `builtin`, `spike`, `vexriscv` or `picorv32`. An RTL core is also the default core.
    """
    options = options or Options()
    if on != "builtin" and on not in external.SIMULATORS:
        raise AutoiseError(f"there is no simulator '{on}'{suggestion(on, external.SIMULATORS)}")
    core = load_core(options.core or (on if on in bundled_cores() else None))
    if on != "builtin" and (target := target_of(core)) is not riscv:
        raise AutoiseError(f"{on} runs RISC-V, and the core {core.name} is {target.NAME}")
    saved = given.set_for(core, ises)
    core = core.model_copy(update={"reserved": saved.reserved})
    if on != "builtin" and saved.accelerators:
        raise AutoiseError(f"{ises}: only the built-in simulator has a bus for its accelerators")
    simulator = None if on == "builtin" else external.SIMULATORS[on](core, saved)
    with given.with_header(options, saved) as options:
        program = load_program(_paths(sources), options)
        has_state = any(each.state for each in saved.instructions)
        (baseline,) = _baselines(
            [program], core, options, for_state=has_state, keeps_encodings=True
        )
        given.warn_of_shared_encodings(baseline.bench, saved)
        options.progress(f"Matching the instructions in {program.name}")
        start = with_saved(baseline, saved.accelerators, options)
        trial = given.by_intrinsics(start, saved.instructions)
        trial = trial or best_explained(
            start, saved.instructions, lambda base: [given.by_matching(base, saved.instructions)]
        )
    measured = None
    if simulator:
        options.progress(f"Building {on} and running {program.name} on it")
        executions = [baseline.fastest.execution, trial.build.execution]
        measured = external.measure(simulator, executions, program.place)
    limits = Limits(Ports.parse(saved.ports))
    run = make_run(baseline, limits, trial, saved.instructions, measured)
    return _result(program.name, [baseline], [run], options)


def _explore(grid: Grid, options: Options) -> Result:
    synthesiser_for(options)
    elsewhere = options.jobs or options.cluster
    with closing(OnWorkers(options) if elsewhere else InProcess(options)) as executor:
        fill([grid], executor, options)
    for error in grid.failures.values():
        raise error
    return synthesised(grid.result(), grid.subjects[0].core, options)


def _refuse(options: Options, command: str, advice: str) -> None:
    """For what only a search of one program can do."""
    for name in ("state", "accelerate", "pareto", "jobs", "cluster"):
        if getattr(options, name):
            raise AutoiseError(f"{command} cannot take --{name}; {advice}")


def _baselines(
    programs: Sequence[Program],
    core: Core,
    options: Options,
    for_state: bool = False,
    keeps_encodings: bool = False,
) -> list[Baseline]:
    synthesiser_for(options)
    return establish_all(programs, core, options, for_state, keeps_encodings)


def _result(
    name: str, baselines: Sequence[Baseline], runs: Sequence[Run], options: Options
) -> Result:
    core = baselines[0].bench.core
    summaries = {each.bench.program: summary_of(each) for each in baselines}
    return synthesised(make_result(name, core, summaries, runs), core, options)


def _score(program: Program, core: Core, options: Options, names: Sequence[str]) -> Result:
    _refuse(options, "--instruction", "it scores your designs in place of a search")
    designs = {name: read_design(program, core, name) for name in names}
    instructions = [design.instruction for design in designs.values()]
    needed = Ports(
        max(1, *(each.datapath.inputs for each in instructions)),
        max(len(each.datapath.outputs) for each in instructions),
    )
    settings = settings_of(options, [str(Ports(*map(max, needed, Ports.parse(core.ports))))])
    for limits in settings:
        if excess := limits.exceeded_by(instructions):
            raise AutoiseError(f"{program.place}: {excess}")
    (baseline,) = _baselines([program], core, options)
    options.progress(f"Trying {', '.join(names)} in {program.name}")
    trial = best_explained(
        baseline,
        instructions,
        lambda base: [given.by_matching(base, instructions), given.by_calls(base, designs)],
        list(designs),
    )
    runs = [make_run(baseline, limits, trial, instructions) for limits in settings]
    return _result(program.name, [baseline], runs, options)


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(it) for it in given]
