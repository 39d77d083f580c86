"""A sweep as it is saved and printed."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from rich.console import Console

from autoise.markup import terminal
from autoise.markup.csv import as_csv
from autoise.model.result import file_name, numbered
from autoise.model.sweep import Sweep
from autoise.report import sentences, tables
from autoise.report.files import contents_of
from autoise.report.proofs import proofs_of
from autoise.saving import Contents, as_json, save


def save_sweep(sweep: Sweep, folder: str | Path) -> None:
    """Writes `sweep.json`, a table of all runs, and a folder of reports for each result."""
    rows, folders = [], {}
    named = folder_names((result.name, result.runs[0].core) for result in sweep.results)
    for result, own in zip(sweep.results, named, strict=True):
        folders[own] = contents_of(result, Path(folder, own))
        table = tables.runs_table(result)
        table.insert(0, "name", result.name)
        rows.append(table.assign(ises=own + "/" + table["ises"]))
    runs = as_csv(pd.concat(rows)) if rows else ""
    files = {"runs.csv": runs, "sweep.json": as_json(sweep)}
    save(Contents(files, folders=folders), Path(folder), "the sweep")


def show(sweep: Sweep, console: Console) -> None:
    for result in sweep.results:
        title = f"{result.name} on {result.runs[0].core}: {sentences.overview_title(result)}"
        terminal.table(console, title, tables.overview(result))
        if result.runs[0].inputs:
            terminal.table(console, "Cycles on each input", tables.by_input(result))
        terminal.say(console, *sentences.conclusions(result), style="bold")
        terminal.say(console, *proofs_of(result), style="dim")


def failures_of(sweep: Sweep) -> str:
    """Points that failed for one cause share a line."""
    places: dict[tuple[str, str, str], list[str]] = {}
    for point in sweep.failures:
        budget = "" if point.area_budget is None else f" within {point.area_budget:,} GE"
        places.setdefault((point.variant, point.core, point.error), []).append(point.ports + budget)
    lines = [f"{len(sweep.failures)} of {len(sweep.failures) + len(sweep.runs)} points failed:"]
    for (variant, core, error), settings in places.items():
        lines.append(f"  {variant} on {core} at {'; '.join(settings)}: {error}")
    return "\n".join(lines)


def folder_names(names_and_cores: Iterable[tuple[str, str]]) -> list[str]:
    taken: Counter[str] = Counter()
    return [numbered(file_name(f"{name}-on-{core}"), taken) for name, core in names_and_cores]
