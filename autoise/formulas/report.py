"""Schedules and rankings as tables and sentences, from a `Schedules` alone."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from rich.console import Console

from autoise.formulas.results import Pair, Scheduled, Schedules
from autoise.markup import latex, markdown, terminal
from autoise.markup.csv import as_csv
from autoise.saving import as_json, save_files

_SHOWN_PAIRS = 5


def save_schedules(result: Schedules, folder: str | Path) -> None:
    """Writes `result.json`, `report.md`, the tables, and each schedule's and program's files."""
    parts = ["# Schedules", markdown.bullets(verdicts(result))]
    files = {"result.json": as_json(result), **result.files.texts}
    for title, table in _tables(result, len(result.pairs)):
        parts += [f"## {title}", markdown.table(table)]
        files[f"tables/{title.split()[0].lower()}.tex"] = latex.table(table)
    parts += [markdown.bullets(_remarks(result)), markdown.text(_method(result))]
    files["report.md"] = "\n\n".join(filter(None, parts)) + "\n"
    for name, rows, record in (
        ("schedules", result.schedules, Scheduled),
        ("pairs", result.pairs, Pair),
    ):
        files[f"{name}.csv"] = as_csv(pd.DataFrame(map(dict, rows), columns=[*record.model_fields]))
    save_files(files, Path(folder), "the schedules")


def show(result: Schedules, console: Console) -> None:
    for title, table in _tables(result, _SHOWN_PAIRS):
        terminal.heading(console, title)
        console.print(terminal.table(table))
    console.print()
    terminal.say(console, *_remarks(result))
    terminal.say(console, *verdicts(result), style="bold")
    terminal.say(console, _method(result), style="dim")


def verdicts(result: Schedules) -> list[str]:
    leaders = [
        next(pairs) for _, pairs in itertools.groupby(result.pairs, lambda it: it.multipliers)
    ]
    said = []
    for before, best in zip([None, *leaders], leaders, strict=False):
        sentence = f"With {_multipliers(best.multipliers)}, {_named(best)} is fastest: "
        sentence += f"{best.cycles:,} cycles in the main loop."
        rivals = (it for it in result.pairs if it.multipliers == best.multipliers and it.rank > 1)
        if before and any(_named(it) == _named(before) for it in rivals):
            sentence += f" The ranking reverses: it overtakes {_named(before)}."
        said.append(sentence)
    if best_value := min(result.pairs, key=lambda it: it.rank_with_area, default=None):
        said.append(
            f"By cycles × area, {_named(best_value)} is best, "
            f"with {_multipliers(best_value.multipliers)}."
        )
    return said


def _named(pair: Pair) -> str:
    return f"{pair.system} ({pair.doubling}, {pair.addition})"


def _multipliers(count: int) -> str:
    return "one multiplier" if count == 1 else f"{count} multipliers"


def _tables(result: Schedules, most_pairs: int) -> Iterator[tuple[str, pd.DataFrame]]:
    rows: dict[str, dict[str, str]] = {}
    for it in result.schedules:
        row = rows.setdefault(it.folder, {"formula": it.formula, "coordinates": it.system})
        row["products + sums"] = f"{it.products} + {it.sums}"
        cycles, locations = "" if it.optimal else "*", "" if it.fewest_locations else "*"
        row[f"r = {it.multipliers}"] = (
            f"{it.cycles:,}{cycles} / {it.locations}{locations} ({it.list_cycles:,})"
        )
    yield "Formulas: cycles / locations (the list scheduler's cycles)", pd.DataFrame(rows.values())
    pairs = [
        {
            "pair": _named(it),
            "r": str(it.multipliers),
            "cycles": f"{it.cycles:,}",
            "rank": str(it.rank),
            "cycles × area (millions)": f"{it.cycles * it.area / 1e6:,.0f}",
            "rank among all": str(it.rank_with_area),
        }
        for it in result.pairs
        if it.rank <= most_pairs
    ]
    if pairs:
        yield "Pairs in the main loop", pd.DataFrame(pairs)
    wholes = [
        {
            "pair": f"{it.doubling}, {it.addition}",
            "r": str(it.multipliers),
            "typical double-and-add": f"{it.modelled_cycles:,}",
            "program": it.method,
            "curve": it.curve,
            "this scalar": f"{it.simulated_cycles:,}",
            "on the RTL": f"{it.rtl_cycles:,}" if it.rtl_cycles else "not run",
        }
        for it in result.scalar_multiplications
    ]
    if wholes:
        yield "Whole scalar multiplications, in cycles", pd.DataFrame(wholes)


def _remarks(result: Schedules) -> list[str]:
    said = [f"Refused: {it.reason}" for it in result.refused]
    said += [f"Not ranked: {it.path}: {it.reason}" for it in result.unranked]
    if any(it.method == "double-and-add" for it in result.scalar_multiplications):
        said.append("The time of double-and-add gives the scalar away, so it is not for keys.")
    if not all(it.fewest_locations for it in result.schedules):
        said.append("* The best that was found, and not proven; --effort extends the search.")
    return said


def _method(result: Schedules) -> str:
    steps = result.bits - 1
    return (
        f"Cycles are modelled by the profile {result.coprocessor}, except those on the RTL, which "
        f"are measured. The main loop is {steps} doublings and {steps // 2} additions."
    )
