"""Saving reports, and reading a saved result."""

from contextlib import suppress
from pathlib import Path, PurePath

from autoise.inputs.records import read_saved
from autoise.markup import latex
from autoise.markup.csv import as_csv
from autoise.model.result import PROGRAM_SUFFIXES, Result, Run, file_name, program_path
from autoise.parallel import parallel_map
from autoise.report import dataflow, markdown, measures, tables
from autoise.saving import as_json, save_files

_SIGNATURE = "Written by autoise, which replaces or removes it with the next report."


def save_reports(result: Result, folder: str | Path) -> None:
    """Writes `result.json`, the reports, charts and tables, and each run's set and program."""
    # These import matplotlib, which reading a result does not need.
    from autoise.report import charts, html

    files: dict[str, str | bytes] = {}
    for run, program in zip(result.runs, parallel_map(_program, result.runs), strict=True):
        files |= {run.ises: run.instruction_set().model_dump_json() + "\n", **program}
    drawn = charts.draw_all(result)
    files |= _for_papers(result, drawn)
    files["report.html"] = html.render(result, drawn)
    files["pareto.csv"] = as_csv(tables.pareto_table(result))
    files["runs.csv"] = as_csv(tables.runs_table(result))
    files["instructions.csv"] = as_csv(tables.instructions_table(result))
    files["report.md"] = markdown.render(result)
    files["result.json"] = as_json(result)
    save_files(files, Path(folder), "the reports")
    _remove_stale(Path(folder), {Path(folder, name) for name in files})


def load_result(path: str | Path) -> Result:
    """Reads a `result.json`."""
    return read_saved(Path(path), Result)


def _for_papers(result: Result, charts: dict[str, str]) -> dict[str, str]:
    """Drawings and tables of instructions are those of each variant's best run."""
    drawings = dict(charts)
    frames = {
        "overview": tables.overview(result),
        "costs": tables.costs(result, with_cycles=True),
        "estimates": tables.details(result),
        "pareto": tables.fronts(result),
    }
    for run in map(measures.best_run, measures.by_variant(result).values()):
        stem = PurePath(run.ises).stem
        if run.instructions:
            frames[f"instructions-{stem}"] = tables.instructions_of(run)
        for use in run.instructions:
            drawings[f"dataflow-{stem}-{file_name(use.name)}"] = dataflow.draw(use).svg
    return {
        **{f"charts/{name}.svg": f"<!-- {_SIGNATURE} -->\n{it}" for name, it in drawings.items()},
        **{
            f"tables/{name}.tex": f"% {_SIGNATURE}\n{latex.table(it)}"
            for name, it in frames.items()
        },
    }


def _remove_stale(folder: Path, current: set[Path]) -> None:
    """An earlier report's chart would pass for this one's. The user's own files are left alone."""
    for path in {*folder.glob("charts/*.svg"), *folder.glob("tables/*.tex")} - current:
        with suppress(OSError):
            if path.is_file() and _SIGNATURE.encode() in path.read_bytes().partition(b"\n")[0]:
                path.unlink()


def _program(run: Run) -> dict[str, bytes]:
    """A result that was loaded from a file has none."""
    if not run.program.write:
        return {}
    paths = (program_path(run.ises, suffix) for suffix in PROGRAM_SUFFIXES)
    return dict(zip(paths, run.program.write(), strict=True))
