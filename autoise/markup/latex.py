"""Tables for papers."""

import re
from collections.abc import Iterable

import pandas as pd

from autoise.markup.text import one_line

_ESCAPES = {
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
    columns, head = "l" + "r" * (len(frame.columns) - 1), _row(frame.columns)
    body = "".join(map(_row, frame.itertuples(index=False)))
    rows = f"\\toprule\n{head}\\midrule\n{body}\\bottomrule\n"
    return f"\\begin{{tabular}}{{{columns}}}\n{rows}\\end{{tabular}}\n"


def text(plain: str) -> str:
    escaped = one_line(plain).translate(str.maketrans(_ESCAPES))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(text, cells)) + " \\\\\n"
