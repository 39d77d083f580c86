"""The records that tell a debugger where a variable is, as far as a rewritten function keeps them.

Passes move and merge values, so only what holds wherever a value is live is kept: a variable's
place on the stack, a variable that has one value, and a parameter's value on entry.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise.llvm.syntax import NAME, placeholder, template

_RECORD = re.compile(rf"    #dbg_(value|declare)\((.*?)(?: %({NAME}))?(, (!\d+), !DIExpression.*)")


class KeptRecord(NamedTuple):
    """A record, with `{0}` in the place of its value."""

    value: str
    """Its name in the function."""
    template: str
    is_for_the_entry: bool
    """Whether its variable changes after the first block."""


def kept_records(lines: Sequence[str]) -> Iterator[KeptRecord]:
    """Of a function's body."""
    end = next(
        (at for at, line in enumerate(lines) if at and re.match(rf"{NAME}:", line)), len(lines)
    )
    records = [(at, found) for at, line in enumerate(lines) if (found := _RECORD.fullmatch(line))]
    everywhere = Counter(found[5] for _, found in records)
    at_first = Counter(found[5] for at, found in records if at < end)
    for at, (kind, type_, name, rest, variable) in ((at, found.groups()) for at, found in records):
        is_lasting = kind == "declare" or everywhere[variable] == 1
        if (
            name
            and "DIArgList" not in type_
            and (is_lasting or (at < end and at_first[variable] == 1))
        ):
            record = f"    #dbg_{kind}({type_} {placeholder(0)}{rest}"
            yield KeptRecord(name, template(record), not is_lasting)
