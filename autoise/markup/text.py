"""Names, lists and counts, as text to show."""

import re
from collections.abc import Iterable


def printable(text: str) -> str:
    """Without control characters, which XML forbids and a terminal would obey."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "?", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def and_list(names: Iterable[str]) -> str:
    """`a, b and c`."""
    *others, last = names
    return " and ".join(filter(None, [", ".join(others), last]))


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def spelt_count(number: int, noun: str) -> str:
    """For a sentence: `one adder`, but `2 adders`."""
    return f"one {noun}" if number == 1 else f"{number} {noun}s"
