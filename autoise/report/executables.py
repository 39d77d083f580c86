"""The reports on an executable that was linked elsewhere. None speaks of a speedup."""

import re
from collections.abc import Iterator

import pandas as pd
from rich.console import Console

from autoise.markup import markdown, terminal
from autoise.markup.csv import as_csv
from autoise.markup.text import count_of
from autoise.model.executable import ExecutableResult, ExecutableRun, SymbolCycles
from autoise.report import details, sentences
from autoise.saving import Contents, as_json, layouts

_SHOWN_SYMBOLS, _SHOWN_LINES = 20, 40


def show(result: ExecutableResult, console: Console) -> None:
    for run in result.runs:
        for title, lines in _streams(run):
            terminal.heading(console, title)
            terminal.say(console, *lines)
        for title, frame in _tables(run):
            terminal.table(console, title, frame)
        console.print()
        terminal.say(console, *_findings(run), style="bold")
        terminal.say(console, _method(run), style="dim")


def contents_of(result: ExecutableResult) -> Contents:
    rows = [dict(symbol) for run in result.runs for symbol in run.profile.functions]
    files = {
        "profile.csv": as_csv(pd.DataFrame(rows, columns=[*SymbolCycles.model_fields])),
        "report.md": "\n\n".join(_markdown(result)) + "\n",
        "result.json": as_json(result),
    }
    # An analysis in the same folder would pass for this result's. Its sets and programs stay.
    earlier = re.compile(r"report\.html|(runs|instructions|pareto)\.csv")
    return Contents(
        files,
        is_outdated=lambda entry: (
            bool(earlier.fullmatch(entry.name)) or layouts.is_figure(entry.name)
        ),
    )


def _markdown(result: ExecutableResult) -> Iterator[str]:
    yield f"# {markdown.text(result.name)}"
    yield from (f"**Warning:** {markdown.text(warning)}" for warning in result.warnings)
    for run in result.runs:
        yield markdown.bullets(_findings(run))
        for title, frame in _tables(run):
            yield from (f"## {markdown.text(title)}", markdown.table(frame))
        yield markdown.text(_method(run))


def _streams(run: ExecutableRun) -> Iterator[tuple[str, list[str]]]:
    for title, text in (("Output", run.stdout), ("Standard error", run.stderr)):
        if lines := text.expandtabs().splitlines():
            is_cut = len(lines) > _SHOWN_LINES
            yield title + f", its first {_SHOWN_LINES} lines" * is_cut, lines[:_SHOWN_LINES]


def _tables(run: ExecutableRun) -> Iterator[tuple[str, pd.DataFrame]]:
    symbols = [
        {
            "symbol": symbol.name,
            "cycles": f"{symbol.cycles:,}",
            "share": f"{symbol.cycles / max(run.measured_cycles, 1):.1%}",
            "retired": f"{symbol.retired:,}",
            **({"new instructions": f"{symbol.new_instructions:,}"} if run.instructions else {}),
        }
        for symbol in run.profile.functions[:_SHOWN_SYMBOLS]
    ]
    cut = f", the hottest {len(symbols)}" * (len(symbols) < len(run.profile.functions))
    yield f"Profile of {run.function or run.variant}{cut}", pd.DataFrame(symbols)
    has_loops = any(use.iterations is not None for use in run.instructions)
    has_accesses = any(use.loads or use.stores for use in run.instructions)
    uses = [
        {
            "instruction": use.name,
            "ports": f"{use.inputs}/{use.outputs}",
            "uses": f"{use.uses:,}",
            **(
                {"iterations": f"{use.iterations:,}" if use.iterations else ""} if has_loops else {}
            ),
            **({"loads": f"{use.loads:,}", "stores": f"{use.stores:,}"} if has_accesses else {}),
        }
        for use in run.instructions
    ]
    if uses:
        yield "Instructions", pd.DataFrame(uses)


def _findings(run: ExecutableRun) -> list[str]:
    def work(cycles: int, retired: int) -> str:
        return f"{count_of(cycles, 'cycle')} for {count_of(retired, 'instruction')}"

    interrupts = f", with {count_of(run.interrupts, 'interrupt')}" if run.interrupts else ""
    lines = [
        f"{run.variant} takes {work(run.program_cycles, run.program_retired)}{interrupts}, and "
        f"exits with status {run.exit_code}."
    ]
    if run.function:
        own, calls = work(run.measured_cycles, run.measured_retired), run.calls or 0
        lines.insert(0, f"{run.function} and its callees take {own}, in {count_of(calls, 'call')}.")
    lines += (f"{line}." for line in details.files_of([run]))
    if run.refused_calls:
        lines.append(sentences.refusal("it", run.refused_calls))
    return lines


def _method(run: ExecutableRun) -> str:
    return (
        f"Cycles are {run.timing} on the core {run.core}. The executable ran as it is, so there is "
        "no baseline and nothing was verified; to compare, run one that was built without the set."
    )
