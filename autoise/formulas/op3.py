"""Three-operand code, as the Explicit-Formulas Database publishes it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from autoise.errors import AutoiseError, suggestion
from autoise.formulas.graph import Formula, FormulaBuilder, Kind, Operand, check_chains
from autoise.inputs.files import MAX_TYPED_BYTES, read_text
from autoise.model.record import legible

_WORD = r"[A-Za-z0-9_]+"
_STATEMENT = re.compile(rf"({_WORD})\s*=\s*(?:(-)\s*)?({_WORD})(?:\s*([-+*/^])\s*({_WORD}))?")
_KINDS: dict[str, Kind] = {"+": "add", "-": "sub", "*": "mul", "^": "power"}
_MAX_DIGITS = 160
# Each output's index, and that of the input which it replaces. A differential addition's sum has
# the index 5 in the database's archive, and 4 in other copies of it.
_PLAIN, _LADDER, _DIFFERENTIAL = {"3": "1"}, {"4": "2", "5": "3"}, {"4": "3"}


def read_op3(path: Path, coordinates: Sequence[str] = (), outputs: Sequence[str] = ()) -> Formula:
    """`coordinates` come from the metadata, and `outputs` from the user; either may be empty."""
    builder, values, free = FormulaBuilder(), dict[str, Operand](), set[str]()
    divisors: dict[int, str] = {}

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
        place = f"{path}:{number}"
        name, minus, first, symbol, second = _parsed(line, place).groups()
        if minus:
            first, symbol, second = "0", "-", first
        if symbol == "*" and first.isdigit():
            first, second = second, first
        if symbol == "/":
            divisor = _divisor(operand(second), place)
            divisors.setdefault(divisor, place)
            dividend, reciprocal = operand(first), f"1/{divisor}" if divisor > 1 else "1"
            values[name] = reciprocal
            if dividend != "1":
                values[name] = builder.add(name, "mul", dividend, reciprocal)
        elif not symbol:
            values[name] = operand(first)
        else:
            kind = "scale" if symbol == "*" and second.isdigit() else _KINDS[symbol]
            values[name] = builder.add(name, kind, operand(first), operand(second))
    if not values:
        raise AutoiseError(f"{path}: there is no statement")

    check_chains(builder.operations, path)

    read = {operand for step in builder.operations for operand in step.operands}
    unread = {name for name, value in values.items() if value not in read}
    indexes = _indexes(values, free, unread)
    expected = (coordinate + index for index in indexes for coordinate in coordinates)
    listed = [name for name in expected if name in values]
    names = outputs or (listed if coordinates else _conventional(values, free, unread, indexes))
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
    parameters = sorted(free, key=lambda name: (name[-1] if name[-1] in "123" else "_", name))
    results = {name: values[name] for name in names}
    stem, operations = legible(path.stem), tuple(builder.operations)
    return Formula(stem, operations, results, homes, tuple(parameters), divisors=divisors)


def _divisor(operand: Operand, place: str) -> int:
    if not (isinstance(operand, str) and operand.isdigit()):
        raise AutoiseError(f"{place}: this needs an inversion; only a number can be a divisor")
    if operand == "0":
        raise AutoiseError(f"{place}: this divides by zero")
    return int(operand)


def _parsed(line: str, place: str) -> re.Match[str]:
    match = _STATEMENT.fullmatch(line)
    if line.startswith("error:"):
        cause = f"the database could not convert this line, and says {line[:80]!r}"
    elif not match or match[1].isdigit() or (match[2] and match[4]):
        cause = f"expected a statement with one operation, like 'Z3 = Y1*Z1', not {line[:80]!r}"
    elif match[4] == "^" and not match[5].isdigit():
        cause = "an exponent must be a number"
    elif any(word and word.isdigit() and len(word) > _MAX_DIGITS for word in match.groups()):
        cause = f"a number may have at most {_MAX_DIGITS} digits"
    else:
        return match
    raise AutoiseError(f"{place}: {cause}")


def _indexes(assigned: Mapping[str, Operand], free: set[str], unread: set[str]) -> dict[str, str]:
    """The input that each output replaces, by index. Only unread names tell, not temporaries."""
    coordinates = {name[:-1] for name in free if name[-1] in "123"}
    last = {name[-1] for name in unread if name[:-1] in coordinates}
    third = {name[:-1] for name in free if name[-1] == "3"}
    if any(f"{stem}5" in assigned for stem in third) or last & {"3", "5"} == {"5"}:
        return _LADDER
    if last & {"3", "4"} == {"4"}:
        # Without a third point, it is a ladder's doubling.
        return _DIFFERENTIAL if third & {name[:-1] for name in unread} else _LADDER
    return _PLAIN


def _conventional(
    values: Mapping[str, Operand], free: set[str], unread: set[str], indexes: Mapping[str, str]
) -> list[str]:
    """The results of a file without metadata, as far as their names tell."""
    has_z = "Z1" in free or any(f"Z{index}" in values for index in indexes)

    # A temporary may be called T3 too. But something reads that, and there is no input T1. With
    # affine inputs there is no Z1 either, so the usual coordinates are known by their names.
    def is_result(name: str) -> bool:
        stem = name[:-1]
        is_usual = stem in ("X", "Y", "Z") or (stem in ("ZZ", "ZZZ") and not has_z)
        return name in unread or is_usual or any(stem + index in free for index in "123")

    def is_register(name: str) -> bool:
        """One of a numbered row, such as R3 or t14."""
        first = name.rstrip("0123456789") + "1"
        return first in values and first not in free and name[:-1] not in ("X", "Y", "Z")

    names = [name for name in values if name[-1] in indexes and is_result(name)]
    return [name for name in names if not is_register(name)] or names
