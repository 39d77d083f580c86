"""Saved instruction sets, and the encodings that a user wants left free."""

import re
from collections.abc import Collection
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.inputs.records import read_saved
from autoise.model.instruction_set import InstructionSet
from autoise.targets.assignment import functions_of, with_encodings, without
from autoise.targets.target import Target, target_of_isa


def read_set(path: str | Path, drop: Collection[str] = ()) -> InstructionSet:
    """With an encoding for every word, and without the instructions named in `drop`."""
    saved = read_saved(Path(path), InstructionSet)
    try:
        target_of_isa(saved.isa)
    except ValueError as error:
        raise AutoiseError(f"{path}: isa: {error}") from None
    try:
        saved = with_encodings(saved)
        return without(saved, drop) if drop else saved
    except AutoiseError as error:
        raise AutoiseError(f"{path}: {error}") from None


def reserved_by(given: str | Path, target: Target) -> set[int]:
    """The function numbers of one value of `--reserve`."""
    if Path(given).is_file():
        other = read_set(given)
        if (its := target_of_isa(other.isa)).NAME != target.NAME:
            raise AutoiseError(f"--reserve {given}: it is for {its.NAME}, not {target.NAME}")
        return set(functions_of(other))
    return set().union(*(_functions(part, target) for part in str(given).split(",")))


def _functions(text: str, target: Target) -> Collection[int]:
    every = range(sum(map(len, target.OPCODES.values())))
    if ends := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text):
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if first <= last and last in every:
            return range(first, last + 1)
    elif found := [n for n in every if f"{target.encoding(n)}:".startswith(f"{text}:")]:
        return found
    opcode, *fields = dict(target.encoding(0))
    raise AutoiseError(
        f"--reserve {text}: expected a set's file, function numbers from 0-{every[-1]}, or "
        f"{opcode.upper()}[:{'[:'.join(fields).upper()}]] in decimal, from {target.encoding(0)} "
        f"to {target.encoding(every[-1])}"
    )
