"""Names and counts, made fit to show."""

import re


def printable(text: str) -> str:
    """Without control characters, which XML forbids and a terminal would obey."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "?", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
