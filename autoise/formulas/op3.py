"""Three-operand code, as the Explicit-Formulas Database publishes it."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from autoise.errors import AutoiseError, suggestion
from autoise.formulas.graph import Builder, Formula, Kind, Operand, check_chains
from autoise.inputs.files import MAX_TYPED_BYTES, read_text
from autoise.model.record import legible

_WORD = r"[A-Za-z0-9_]+"
_STATEMENT = re.compile(rf"({_WORD})\s*=\s*(?:(-)\s*)?({_WORD})(?:\s*([-+*/^])\s*({_WORD}))?")
_KINDS: dict[str, Kind] = {"+": "add", "-": "sub", "*": "mul", "^": "power"}
_MAX_DIGITS = 160
# Each output's index, and that of the input which it replaces.
_PLAIN, _LADDER = {"3": "1"}, {"4": "2", "5": "3"}


def read_op3(path: Path, coordinates: Sequence[str] = (), outputs: Sequence[str] = ()) -> Formula:
    """`coordinates` come from the metadata, and `outputs` from the user; either may be empty."""
    made, values, free = Builder(), dict[str, Operand](), set[str]()

    def operand(word: str) -> Operand:
        if word.isdigit():
            return str(int(word))
        if word not in values:
            free.add(word)
        return values.get(word, word)

    lines = read_text(path, MAX_TYPED_BYTES).splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        match = _STATEMENT.fullmatch(line)
        if cause := _fault(line, match):
            raise AutoiseError(f"{path}:{number}: {cause}")
        assert match
        name, minus, first, symbol, second = match.groups()
        if minus:
            first, symbol, second = "0", "-", first
        if symbol == "*" and first.isdigit():
            first, second = second, first
        if not symbol:
            values[name] = operand(first)
        else:
            kind = "scale" if symbol == "*" and second.isdigit() else _KINDS[symbol]
            values[name] = made.add(name, kind, operand(first), operand(second))
    if not values:
        raise AutoiseError(f"{path}: there is no statement")

    check_chains(made.operations, path)

    # A parameter may end in 3 as well, as b3 does.
    is_ladder = any(name.endswith("3") and f"{name[:-1]}5" in values for name in free)
    indexes = _LADDER if is_ladder else _PLAIN
    read = {it for each in made.operations for it in (each.left, each.right)}
    names = outputs or _conventional(values, free, read, coordinates, indexes)
    if not names:
        raise AutoiseError(f"{path}: no result is named like X3; name the results with --outputs")
    for name in names:
        if name not in values:
            raise AutoiseError(f"{path}: no line assigns '{name}'{suggestion(name, values)}")
    homes = {name: name[:-1] + indexes[name[-1]] for name in names if name[-1] in indexes}
    homes |= {name: name for name in names if name in free}
    if len(set(homes.values())) < len(homes):
        homes = {name: name for name in names if name in free}
    # The points in turn, and then the rest.
    parameters = sorted(free, key=lambda it: (it[-1] if it[-1] in "123" else "_", it))
    results = {it: values[it] for it in names}
    return Formula(legible(path.stem), tuple(made.operations), results, homes, tuple(parameters))


def _fault(line: str, match: re.Match[str] | None) -> str | None:
    if line.startswith("error:"):
        return f"the database could not convert this line, and says {line[:80]!r}"
    if not match or match[1].isdigit() or (match[2] and match[4]):
        return f"expected a statement with one operation, like 'Z3 = Y1*Z1', not {line[:80]!r}"
    if match[4] == "/":
        return "this needs an inversion, which the coprocessor does not have"
    if match[4] == "^" and not match[5].isdigit():
        return "an exponent must be a number"
    if any(word and word.isdigit() and len(word) > _MAX_DIGITS for word in match.groups()):
        return f"a number may have at most {_MAX_DIGITS} digits"
    return None


def _conventional(
    values: Mapping[str, Operand],
    free: Collection[str],
    read: Collection[Operand],
    coordinates: Sequence[str],
    indexes: Mapping[str, str],
) -> list[str]:
    if coordinates:
        names = (coordinate + index for index in indexes for coordinate in coordinates)
        return [name for name in names if name in values]

    # A temporary may be called T3 too. But something reads that, and there is no input T1.
    def is_result(name: str) -> bool:
        return values[name] not in read or any(name[:-1] + index in free for index in "123")

    return [name for name in values if name[-1] in indexes and is_result(name)]
