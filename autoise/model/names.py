"""Names for new instructions."""

import itertools
from collections.abc import Collection, Iterable
from string import digits


def fresh_names(wanted: Iterable[str], taken: Collection[str]) -> list[str]:
    """One that is taken gets the lowest number that is free, as from `ise0` to `ise3`."""
    used, names = {name.lower() for name in taken}, []
    for name in wanted:
        numbered = (f"{name.rstrip(digits)}{number}" for number in itertools.count())
        names.append(next(n for n in itertools.chain([name], numbered) if n.lower() not in used))
        used.add(names[-1].lower())
    return names
