"""Remakes reports/: each study's summary and table of runs, and the README's chart.

Name studies as arguments to remake those alone.
"""

import sys
from pathlib import Path

import autoise
from autoise.inputs.files import BUNDLED
from autoise.report import charts, markdown, tables

REPORTS = Path(__file__).parent.parent / "reports"
CHARTED = "gf2m"
# Whole scalar multiplications are slow to search.
SLOW_PREFIXES, SLOW_PORTS = ("ec_", "gf233"), ["2/1"]
WITH_LOOPS = ("dijkstra",)


def main(names):
    known = list(autoise.list_studies())
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"no study is called {', '.join(unknown)}; there are {', '.join(known)}")
    for study in names or known:
        print(study, flush=True)
        save(study, autoise.compare(study, options_for(study)))


def options_for(study):
    if study in WITH_LOOPS:
        return autoise.Options(ports=["2/1", "3/1"], allow=["loops"])
    return autoise.Options(ports=SLOW_PORTS if study.startswith(SLOW_PREFIXES) else [])


def save(study, result):
    summary = markdown.summary(result).replace(f"{BUNDLED}/", "")
    (REPORTS / f"{study}.md").write_text(summary, encoding="utf-8")
    # The summary names the energy's source once; in every row it would swamp a diff.
    runs = tables.runs_table(result).drop(columns=["ises", "energy_source"])
    runs.to_csv(REPORTS / f"{study}.csv", index=False)
    if study == CHARTED:
        # On a dark page its white ground shows as a card, which needs a margin.
        chart = charts.ranks(result, width=6.8, margin=0.2)
        (REPORTS / f"{study}.svg").write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
