"""Gives new instructions the names that the source asks for."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from autoise.stages.contest import Verdict


def names_from_source(
    verdicts: Sequence[Verdict], scales: Sequence[float], fixed: Collection[str]
) -> dict[str, str]:
    """By the search's name, for each that does most of its work in functions that ask for one.

    Of several, the one that does most gets the name itself. Those in `fixed` stay, and are taken.
    """
    work = defaultdict[str, Counter[str]](Counter)
    for verdict, scale in zip(verdicts, scales, strict=True):
        for instruction, asked in verdict.asked_names.items():
            work[instruction].update({name: scale * count for name, count in asked.items()})
    claims = [
        (count, old, name)
        for old, asked in work.items()
        for name, count in asked.items()
        if name and old not in fixed and 2 * count > asked.total()
    ]
    members = {member.name for verdict in verdicts for member in verdict.build.instructions}
    # Some file systems ignore case, and each instruction has files of its own.
    taken = {name.lower() for name in members.difference(old for _, old, _ in claims).union(fixed)}
    names = {}
    for _, old, name in sorted(claims, key=lambda claim: -claim[0]):
        choices = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        names[old] = next(choice for choice in choices if choice.lower() not in taken)
        taken.add(names[old].lower())
    return names
