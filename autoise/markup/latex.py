"""Tables for papers."""

import re
from collections.abc import Iterable

import pandas as pd

from autoise.markup.text import one_line

_SPELLED = {
    **{symbol: "\\" + symbol for symbol in "#$%&_{}"},
    # After a row's end, these would be read as its options.
    **{symbol: "{" + symbol + "}" for symbol in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
    "→": r"$\rightarrow$",
    "µ": r"$\mu$",
}


def table(frame: pd.DataFrame) -> str:
    """A `tabular` that needs the package `booktabs`."""
    lines = [
        r"\begin{tabular}{l" + "r" * (len(frame.columns) - 1) + "}",
        r"\toprule",
        _row(frame.columns),
        r"\midrule",
        *map(_row, frame.itertuples(index=False)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def text(plain: str) -> str:
    escaped = one_line(plain).translate(str.maketrans(_SPELLED))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(text, cells)) + r" \\"
