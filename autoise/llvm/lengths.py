"""Which numbers a generated `main` takes for lengths, and what it gives them."""

import re

DEFAULT_LENGTH = 64

_LENGTH = re.compile(
    r"n|nb|n_?[a-z]+s|.*(len|length|size|count|cnt|num|width|height|rows|cols|stride|taps"
    r"|rounds|iter|samples|blocks|bytes|words).*",
    re.IGNORECASE,
)


def names_a_length(name: str) -> bool:
    return bool(_LENGTH.fullmatch(name))
