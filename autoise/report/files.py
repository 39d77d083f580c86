"""Saving reports, and reading a saved result."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from autoise.errors import AutoiseError
from autoise.inputs.records import read_json, read_saved
from autoise.markup import latex
from autoise.markup.csv import as_csv
from autoise.model.executable import ExecutableResult
from autoise.model.instruction_set import InstructionSet
from autoise.model.result import PROGRAM_SUFFIXES, Result, Run, file_name, program_path
from autoise.parallel import parallel_map
from autoise.report import dataflow, executables, markdown, measures, tables
from autoise.saving import Contents, as_json, layouts, save
from autoise.saving.record import is_plain_file

_SIGNATURE = "Written by autoise."


def save_reports(result: Result | ExecutableResult, folder: str | Path) -> None:
    """Writes `result.json`, the reports, charts and tables, and each run's set and program."""
    if isinstance(result, ExecutableResult):
        save(executables.contents_of(result), Path(folder), "the reports")
    else:
        save(contents_of(result, Path(folder)), Path(folder), "the reports")


def contents_of(result: Result, folder: Path) -> Contents:
    # These import matplotlib, which reading a result does not need.
    from autoise.report import charts, html

    files: dict[str, str | bytes] = {}
    for run, program in zip(result.runs, parallel_map(_program, result.runs), strict=True):
        files |= {run.ises: _as_json(run.instruction_set()), **program}
    drawn = charts.draw_all(result)
    files |= _for_papers(result, drawn)
    files["report.html"] = html.render(result, drawn)
    files["pareto.csv"] = as_csv(tables.pareto_table(result))
    files["runs.csv"] = as_csv(tables.runs_table(result))
    files["instructions.csv"] = as_csv(tables.instructions_table(result))
    if result.runs[0].inputs:
        files["inputs.csv"] = as_csv(tables.inputs_table(result))
    files["report.md"] = markdown.render(result)
    files["result.json"] = as_json(result)
    outdated = {"profile.csv", "inputs.csv", *_programs_of_other_sets(result.runs, folder)}
    return Contents(
        files, is_outdated=lambda entry: layouts.is_figure(entry.name) or entry.name in outdated
    )


def load_result(path: str | Path) -> Result | ExecutableResult:
    """Reads a `result.json`."""
    match read_json(Path(path)):
        case {"executable_sha256": _}:
            return read_saved(Path(path), ExecutableResult)
    return read_saved(Path(path), Result)


def _as_json(ises: InstructionSet) -> str:
    """A line for each instruction, which starts with its name and encoding."""

    def text(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f" {text(entry)}" for entry in value) + "\n]"
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

    fields = ises.model_dump(mode="json")
    return "{\n" + ",\n".join(f'"{key}":{text(fields[key])}' for key in fields) + "\n}\n"


def _for_papers(result: Result, charts: dict[str, str]) -> dict[str, str]:
    """Drawings and tables of instructions are those of each variant's best run."""
    drawings = dict(charts)
    frames = {
        "overview": tables.overview(result),
        "costs": tables.costs(result, with_cycles=True),
        "estimates": tables.details(result),
        "pareto": tables.fronts(result),
    }
    if result.runs[0].inputs:
        frames["inputs"] = tables.by_input(result)
    for run in measures.best_runs(result):
        stem = PurePath(run.ises).stem
        if run.instructions:
            frames[f"instructions-{stem}"] = tables.instructions_of(run)
        for use in run.instructions:
            drawings[f"dataflow-{stem}-{file_name(use.name)}"] = dataflow.draw(use).svg
    svgs = {f"charts/{name}.svg": f"<!-- {_SIGNATURE} -->\n{svg}" for name, svg in drawings.items()}
    texs = {f"tables/{name}.tex": f"% {_SIGNATURE}\n{latex.table(frames[name])}" for name in frames}
    return svgs | texs


def _programs_of_other_sets(runs: Iterable[Run], folder: Path) -> set[str]:
    """A loaded result brings no programs to replace those of the sets that it replaces."""

    def is_saved(run: Run) -> bool:
        with suppress(AutoiseError):
            path = folder / run.ises
            return is_plain_file(path) and read_saved(path, InstructionSet) == run.instruction_set()
        return False

    changed = (run for run in runs if not run.program.write and not is_saved(run))
    return {program_path(run.ises, suffix) for run in changed for suffix in PROGRAM_SUFFIXES}


def _program(run: Run) -> dict[str, bytes]:
    """A result that was loaded from a file has none."""
    if not run.program.write:
        return {}
    paths = (program_path(run.ises, suffix) for suffix in PROGRAM_SUFFIXES)
    return dict(zip(paths, run.program.write(), strict=True))
