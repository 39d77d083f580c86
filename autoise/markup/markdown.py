"""Markdown."""

import re
from collections.abc import Sequence

import pandas as pd

from autoise.markup.text import one_line


def table(frame: pd.DataFrame) -> str:
    alignment = ["left"] + ["right"] * (len(frame.columns) - 1)
    return frame.map(text).to_markdown(index=False, disable_numparse=True, colalign=alignment)


def bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {text(item)}" for item in items)


def text(plain: str) -> str:
    """Keeps names from acting as markup. An underscore inside a word is none."""
    markup = r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])|^[-+]"
    escaped = re.sub(markup, r"\\\g<0>", one_line(plain))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)
