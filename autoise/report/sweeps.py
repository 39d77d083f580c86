"""A sweep as it is saved and printed."""

from collections import Counter
from pathlib import Path

import pandas as pd
from rich.console import Console

from autoise.markup import terminal
from autoise.markup.csv import as_csv
from autoise.model.result import file_name, numbered
from autoise.model.sweep import Sweep
from autoise.report import sentences, tables
from autoise.report.files import save_reports
from autoise.saving import as_json, save_files


def save_sweep(sweep: Sweep, folder: str | Path) -> None:
    """Writes `sweep.json`, a table of all runs, and a folder of reports for each result."""
    rows = []
    for result, own in zip(sweep.results, _folders(sweep), strict=True):
        save_reports(result, Path(folder, own))
        table = tables.runs_table(result)
        table.insert(0, "name", result.name)
        rows.append(table.assign(ises=own + "/" + table["ises"]))
    runs = as_csv(pd.concat(rows)) if rows else ""
    save_files({"runs.csv": runs, "sweep.json": as_json(sweep)}, Path(folder), "the sweep")


def show(sweep: Sweep, console: Console) -> None:
    for result in sweep.results:
        first = result.runs[0]
        terminal.heading(
            console, f"{result.name} on {first.core}: {sentences.overview_title(result)}"
        )
        console.print(terminal.table(tables.overview(result)))
        terminal.say(console, *sentences.verdicts(result), style="bold")


def failures_of(sweep: Sweep) -> str:
    """Points that failed for one cause share a line."""
    places: dict[tuple[str, str, str], list[str]] = {}
    for each in sweep.failures:
        budget = "" if each.area_budget is None else f" within {each.area_budget:,} GE"
        places.setdefault((each.variant, each.core, each.error), []).append(each.ports + budget)
    lines = (
        f"\n  {variant} on {core} at {'; '.join(settings)}: {error}"
        for (variant, core, error), settings in places.items()
    )
    total = len(sweep.failures) + len(sweep.runs)
    return f"{len(sweep.failures)} of {total} points failed:" + "".join(lines)


def _folders(sweep: Sweep) -> list[str]:
    taken: Counter[str] = Counter()
    return [numbered(file_name(f"{it.name}-on-{it.runs[0].core}"), taken) for it in sweep.results]
