"""Runs an analysis for the command line: progress, warnings, reports."""

import gc
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from rich.console import Console
from rich.text import Text

import autoise
from autoise import saving, signals
from autoise.cli import outlines
from autoise.cli.input_flags import with_stdin_read
from autoise.errors import AutoiseError
from autoise.model.record import Record, legible
from autoise.model.result import file_name
from autoise.options import Input, Options
from autoise.parallel import GC_THRESHOLD, interruptible
from autoise.saving import layouts

if TYPE_CHECKING:
    from autoise.explore.grids import Grid

Saved = TypeVar("Saved", bound=Record)

# Tables are not squeezed for a pipe or a file.
_UNLIMITED_WIDTH = 240


def report(plan: Callable[[Options], "Grid"], given: dict[str, Any], suffix: str = "") -> None:
    """`given` holds the command-line options. `suffix` ends the default folder's name."""
    from autoise.explore import explored

    out, as_json = given.pop("out"), given.pop("as_json")
    with _options(given) as options:
        grid = interruptible(plan)(options)
        outline = outlines.of_grid(grid, options)
        is_extended = bool(grid.workloads[0].existing)
        suffix = "-extended" if is_extended else suffix
        folder = out or Path("reports/local", file_name(grid.name + suffix))
        if options.ises and (is_extended or options.drop):
            folder = _sparing(Path(options.ises), outline, folder, may_move=not out)
        saving.check(outline, folder, "the reports")
        result = explored(grid, options)

    from autoise.report import files, terminal

    _warn(result.warnings)
    _print_and_save(result, terminal.show, files.save_reports, folder, as_json)
    click.echo(f"Reports are in {folder}", err=True)


def report_executable(path: Path, on: str, out: Path | None, as_json: bool, **given: Any) -> None:
    from autoise.explore.executables import check_options, simulated
    from autoise.report import executables, files

    folder = out or Path("reports/local", file_name(f"{legible(path.stem)}-executed"))
    with _options(given) as options:
        try:
            check_options(path, on, options)
        except AutoiseError as error:
            raise click.UsageError(str(error)) from None
        saving.check(saving.Contents(expected=layouts.EXECUTABLE), folder, "the reports")
        result = simulated(path, options.ises, options)
    _warn(result.warnings)
    _print_and_save(result, executables.show, files.save_reports, folder, as_json)
    click.echo(f"Reports are in {folder}", err=True)


def report_sweep(
    programs: Sequence[Path], cores: Sequence[str], out: Path | None, as_json: bool, **given: Any
) -> None:
    folder = out or Path("reports/local/sweep")
    with _options(given) as options:
        outline = outlines.of_sweep(programs, cores, options)
        for name, own in outline.folders.items() if options.ises else ():
            _sparing(Path(options.ises or ""), own, folder / name, may_move=False)
        saving.check(outline, folder, "the sweep")
        sweep = autoise.sweep(programs, options, cores=cores, keep_in=folder / "points")

    from autoise.report import sweeps

    # With nothing to show, an earlier sweep's table is worth more than an empty one.
    is_saved = bool(sweep.results) or not (folder / "sweep.json").exists()
    _warn(dict.fromkeys(warning for result in sweep.results for warning in result.warnings))
    _print_and_save(sweep, sweeps.show, sweeps.save_sweep if is_saved else None, folder, as_json)
    where = f"Reports are in {folder}" if is_saved else f"{folder} still holds the earlier sweep"
    click.echo(where, err=True)
    if sweep.failures:
        raise AutoiseError(sweeps.failures_of(sweep))


def report_schedules(
    formulas: Sequence[Path], out: Path | None, as_json: bool, **given: Any
) -> None:
    from autoise.formulas import ranking, report

    folder, chosen = out or Path("reports/local/schedule"), _chosen(given)
    saving.check(outlines.of_schedules(formulas, chosen), folder, "the schedules")
    result = ranking.schedule(formulas, **chosen)
    _print_and_save(result, report.show, report.save_schedules, folder, as_json)
    click.echo(f"Reports are in {folder}", err=True)


def report_kernels(formula: Path, out: Path | None, as_json: bool, **given: Any) -> None:
    from autoise.formulas.generator import report, study

    name, contents = outlines.of_study(formula, chosen := _chosen(given))
    folder = out or Path("reports/local", file_name(f"{name}-kernels"))
    saving.check(contents, folder, "the study")
    result = study.generate(formula, **chosen)
    _print_and_save(result, report.show, study.save_study, folder, as_json)
    click.echo(f"The study is in {folder}; `autoise compare` ranks it", err=True)


def _sparing(ises: Path, outline: saving.Contents, folder: Path, may_move: bool) -> Path:
    """A folder in which the reports do not replace the set that they start from."""

    def replaces(folder: Path) -> bool:
        names = layouts.present(folder, outline.expected)
        return any((folder / name).resolve() == ises.resolve() for name in names)

    if not replaces(folder):
        return folder
    if not may_move:
        raise AutoiseError(f"{ises}: the reports would replace this set; choose another --out")
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return next(other for other in numbered if not other.exists())


@contextmanager
def _options(given: dict[str, Any]) -> Iterator[Options]:
    gc.set_threshold(GC_THRESHOLD)
    given = with_stdin_read(given)
    with _progress() as progress:
        try:
            inputs = [Input(**own) for own in given.pop("inputs")]
            options = Options(**_chosen(given), inputs=inputs, progress=progress)
            if options.drop and not options.ises:
                raise AutoiseError("--drop needs --ises")
        except AutoiseError as error:
            raise click.UsageError(str(error)) from None
        yield options


def _print_and_save(
    result: Saved,
    show: Callable[[Saved, Console], None],
    save: Callable[[Saved, Path], None] | None,
    folder: Path,
    as_json: bool,
) -> None:
    """Saves even if the printing ends early because its reader left, as `head` does."""
    try:
        if as_json:
            click.echo(saving.as_json(result).encode(), nl=False)
        else:
            show(result, Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH))
    finally:
        if save:
            _save_or_rescue(partial(save, result), folder)


def _save_or_rescue(save: Callable[[Path], None], folder: Path) -> None:
    """Something may have come into the way during the work."""
    try:
        save(folder)
    except AutoiseError as error:
        try:
            rescue = saving.new_folder(folder if folder.is_dir() else Path(), "rescued")
            save(rescue)
        except (OSError, AutoiseError):
            raise error from None
        raise AutoiseError(f"{error}. This run's files are in {rescue} instead") from None


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        with suppress(BrokenPipeError):
            click.echo(f"warning: {warning}", err=True)


def _chosen(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal; otherwise a line for each step."""
    if not sys.stderr.isatty():
        yield lambda step: click.echo(step, err=True)
        return
    with Console(stderr=True).status("Starting") as status, signals.cleanup_on_signal(status.stop):
        yield lambda step: status.update(Text(step))
