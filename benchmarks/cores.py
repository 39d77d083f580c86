"""The built-in simulator's cycles beside those of the RTL cores and Spike, as a Markdown table."""

import tempfile
from pathlib import Path

import pandas as pd

import autoise
from autoise.inputs.studies import load_study

VARIANTS = {
    "gf2m": "word_level",
    "gfp": "schoolbook",
    "sha256": "rolling_schedule",
    "aes": "packed_columns",
}
PORTS = ["2/1", "4/2"]


def beside(builtin, measured):
    return f"{measured:,} ({builtin / measured - 1:+.1%})"


def row_for(name, simulator, folder):
    study = load_study([Path(name)])
    source = study.variants[VARIANTS[name]]
    core = None if simulator == "spike" else simulator
    options = autoise.Options(function=study.options.function, core=core, ports=PORTS)
    found = autoise.analyze(source, options)
    autoise.save_reports(found, folder)
    row = {"simulator": simulator, "study": name}
    for searched in found.runs:
        (run,) = autoise.simulate(source, options, ises=folder / searched.ises, on=simulator).runs
        before, after = run.builtin_cycles
        if simulator == "spike":
            row |= {"software": f"{run.base_cycles:,}", run.ports: f"{run.measured_cycles:,}"}
        else:
            row["software"] = beside(before, run.base_cycles)
            row[run.ports] = beside(after, run.measured_cycles)
    return row


def main():
    with tempfile.TemporaryDirectory() as folder:
        table = [
            row_for(name, simulator, Path(folder))
            for simulator in ("picorv32", "vexriscv", "spike")
            for name in VARIANTS
        ]
    print(pd.DataFrame(table).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
