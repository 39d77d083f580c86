"""The report as one self-contained page."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from autoise import templating
from autoise.model.result import ListedLine, Result, Run
from autoise.report import charts, dataflow, measures, pareto, sentences, tables
from autoise.report.code import abridged_c

_MAX_LINES_OF_C = 24
_WORTH_OPENING = 0.1


class ShadedLine(NamedTuple):
    """A line of the source listing, shaded by its share of the cycles."""

    number: int
    text: str
    share: str
    heat: float
    """From 0 to 1, which is the hottest line."""
    marks: list[int]
    """The run's instructions that do its work, counted from 1."""
    follows_gap: bool


class ShadedFile(NamedTuple):
    """The listed lines of one source file."""

    name: str
    share: str
    is_open: bool
    lines: list[ShadedLine]


def render(result: Result, drawn: Mapping[str, str]) -> str:
    """`drawn` holds the charts. The best variant comes first, and each leads with its best run."""
    variants = [_best_and_others(runs) for runs in measures.by_variant(result).values()]
    if result.ranked:
        variants.sort(key=lambda pair: (measures.cost_after(pair[0]), pair[0].area))
    best = sentences.featured_run(result)
    return templating.render(
        "report/report.html",
        result=result,
        best=best,
        headlines=_headlines(result, best),
        variants=variants,
        all_fronts=sorted(pareto.fronts(result), key=lambda fronts: fronts.ports != best.ports),
        drawn=drawn,
        shaded=lambda run: _shaded(result.listings.get(run.variant, ()), run),
        c_of=lambda use: abridged_c(use, _MAX_LINES_OF_C),
        draw=dataflow.draw,
        charts=charts,
        measures=measures,
        sentences=sentences,
        tables=tables,
    )


def _best_and_others(runs: Sequence[Run]) -> tuple[Run, list[Run]]:
    """Looser limits often find the same set again, and it is shown once."""
    best = measures.best_run(runs)
    distinct = {(best.measured_cycles, best.instructions): best}
    for run in runs:
        if run.instructions:
            distinct.setdefault((run.measured_cycles, run.instructions), run)
    return best, list(distinct.values())[1:]


def _headlines(result: Result, run: Run) -> Iterator[tuple[str, str, str]]:
    """The large figures under the verdict: the name, the value and a note of each."""

    def origin(figure: str, software: Run) -> str:
        whose = "" if software.variant == run.variant else f" for {software.variant}"
        return f"from {figure}{whose}"

    rival = measures.best_software(result, run)
    fastest = min(measures.rivals(result, run), key=lambda other: other.base_cycles)
    before, after = rival.base_build, run.build
    share = f"{run.area / run.core_area:.1%} of the core" if run.core_area else "gate equivalents"
    cycles = origin(f"{fastest.base_cycles:,}", fastest)
    yield f"Cycles, {measures.counted(run)}", f"{run.measured_cycles:,}", cycles
    yield "Added area, modelled", f"{run.area:,} GE", share
    if before.energy and after.energy:
        unit, scale = tables.energy_unit([run, rival])
        was, now = (f"{tables.rounded(pj / scale)} {unit}" for pj in (before.energy, after.energy))
        yield "Energy, modelled", now, origin(was, rival)
    yield "Code size", f"{after.code_size:,} B", origin(f"{before.code_size:,} B", rival)


def _shaded(listing: Sequence[ListedLine], run: Run) -> list[ShadedFile]:
    hottest = max((line.cycles for line in listing), default=0) or 1
    marked = [set(use.lines) for use in run.instructions]
    listed = {(line.file, line.line) for line in listing}

    def shade(line: ListedLine, is_first: bool) -> ShadedLine:
        place = f"{line.file}:{line.line}"
        return ShadedLine(
            number=line.line,
            text=line.text,
            share=_share(line.cycles, run) if line.cycles else "",
            heat=math.ceil(100 * line.cycles / hottest) / 100,
            marks=[number for number, lines in enumerate(marked, 1) if place in lines],
            follows_gap=not is_first and (line.file, line.line - 1) not in listed,
        )

    files: list[ShadedFile] = []
    for name in dict.fromkeys(line.file for line in listing):
        own = [line for line in listing if line.file == name]
        cycles = sum(line.cycles for line in own)
        lines = [shade(line, line is own[0]) for line in own]
        is_open = not files or cycles >= _WORTH_OPENING * run.profile.cycles
        files.append(ShadedFile(name, _share(cycles, run), is_open, lines))
    return files


def _share(cycles: int, run: Run) -> str:
    share = cycles / run.profile.cycles
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"
