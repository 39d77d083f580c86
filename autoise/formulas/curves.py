"""Affine arithmetic on the curve that a formula's metadata describes, and the check against it."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from autoise.formulas.efd import JOBS, Entry
from autoise.formulas.equations import Expression, solve
from autoise.formulas.graph import is_constant

Point = Mapping[str, int]
Found = TypeVar("Found")

# It has a square root of -1 and a cube root of 1, which some formulas assume.
_TEST_PRIME = 2**255 - 19
_ATTEMPTS = 300
_CASES = 3

P256_PRIME = 2**256 - 2**224 + 2**192 + 2**96 - 1
_P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_P256 = {
    "a": P256_PRIME - 3,
    "b": 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B,
    "x": 0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
    "y": 0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
}


class Unusable(Exception):
    """The metadata describes something for which no example is found."""


@dataclass(frozen=True)
class Curve:
    name: str
    entry: Entry
    prime: int
    parameters: Mapping[str, int]
    base: Point
    order: int | None = None
    """Of the base point, if it is known."""

    def apply(self, job: str, *points: Point) -> Point:
        named = {f"{axis}{at}": point[axis] for at, point in enumerate(points, 1) for axis in point}
        known, laws = {**self.parameters, **named}, self.entry.curve.assignments(job)
        if laws.keys() != self.base.keys() or any(it.names - known.keys() for it in laws.values()):
            raise Unusable(f"{self.entry.curve.path.name} does not define affine {job}")
        return {axis: law.value(known, self.prime) for axis, law in laws.items()}

    def multiple(self, scalar: int) -> Point:
        point = self.base
        for bit in f"{scalar:b}"[1:]:
            point = self.apply("doubling", point)
            point = self.apply("addition", point, self.base) if bit == "1" else point
        return point

    def relations(
        self, point: Point, given: Mapping[str, int], source: random.Random
    ) -> dict[str, int] | None:
        """Coordinates for `point` that include `given`, if this attempt finds some."""
        equations = self.entry.coordinates.equations("satisfying")
        return solve(equations, {**self.parameters, **point, **given}, self.prime, source)


def example_curve(
    entries: Sequence[Entry], source: random.Random, prefer_p256: bool = False
) -> Curve:
    """One that meets all of the entries' assumptions about its parameters."""
    first = entries[0]
    assumed = [it for each in entries for it in each.assumptions if not _about_points(it, each)]
    equations = [*assumed, *first.curve.equations("satisfying")]
    axes = first.curve.texts("coordinate")
    names = {*axes, *first.curve.texts("parameter")}
    if (
        prefer_p256
        and names == _P256.keys()
        and (values := solve(equations, _P256, P256_PRIME, source))
    ):
        name, prime, order = "P-256", P256_PRIME, _P256_ORDER
    else:
        name, prime, order = "a random curve modulo 2^255 - 19", _TEST_PRIME, None
        values = first_found(lambda: solve(equations, {}, prime, source), "curve")
    parameters = {name: value for name, value in values.items() if name not in axes}
    base = {axis: values[axis] for axis in axes if axis in values}
    return Curve(name, first, prime, parameters, base, order)


def first_found(attempt: Callable[[], Found | None], what: str) -> Found:
    for _ in range(_ATTEMPTS):
        if (found := attempt()) is not None:
            return found
    raise Unusable(f"no {what} was found that meets its assumptions")


def assumed_indexes(entry: Entry) -> set[str]:
    """Of the input points that it assumes something of."""
    return {name[-1] for it in entry.assumptions for name in _about_points(it, entry)}


def fault_of(entry: Entry) -> str | None:
    """Why the formula cannot be trusted to do its job, if it cannot."""
    if not entry.has_metadata or entry.job not in JOBS:
        return "it has no metadata to check it by"
    source = random.Random(0)
    try:
        for _ in range(_CASES):
            if fault := _fault_on(example_curve([entry], source), source):
                return fault
    except Unusable as error:
        return f"it cannot be checked: {error}"
    except ZeroDivisionError:
        return "it cannot be checked: its curve's affine laws divide by zero"
    return None


def _about_points(assumption: Expression, entry: Entry) -> set[str]:
    return {it for it in assumption.names if it[:-1] in entry.variables and it[-1].isdigit()}


def _fault_on(curve: Curve, source: random.Random) -> str | None:
    entry, formula = curve.entry, curve.entry.formula
    inputs, outputs = _example(curve)
    known = {
        **curve.parameters,
        **first_found(lambda: _represented(curve, inputs, source), "point"),
    }
    if missing := [it for it in formula.inputs if it not in known and not is_constant(it)]:
        return f"it reads '{missing[0]}', which its metadata does not define"
    results = formula.evaluate(known, curve.prime)
    for index, point in outputs.items():
        if missing := [it + index for it in entry.variables if it + index not in results]:
            return f"it does not compute {missing[0]}"
        if not curve.relations(point, {it: results[it + index] for it in entry.variables}, source):
            return f"its result differs from affine {entry.job}"
    return None


def _example(curve: Curve) -> tuple[dict[str, Point], dict[str, Point]]:
    """The job's input points and results, by their indexes."""
    one, multiple = curve.base, curve.multiple
    match curve.entry.job:
        case "addition":
            return {"1": multiple(5), "2": one}, {"3": multiple(6)}
        case "diffadd":
            index = "4" if any(it.endswith("4") for it in curve.entry.formula.outputs) else "5"
            return {"1": one, "2": multiple(2), "3": multiple(3)}, {index: multiple(5)}
        case "ladder":
            return {"1": one, "2": multiple(2), "3": multiple(3)}, {
                "4": multiple(4),
                "5": multiple(5),
            }
        case "negation":
            return {"1": one}, {"3": curve.apply("negation", one)}
    return {"1": one}, {
        "3": multiple({"scaling": 1, "doubling": 2, "tripling": 3}[curve.entry.job])
    }


def _represented(
    curve: Curve, points: Mapping[str, Point], source: random.Random
) -> dict[str, int] | None:
    entry, known = curve.entry, dict(curve.parameters)
    about_points = [it for it in entry.assumptions if _about_points(it, entry)]
    assumed = solve(about_points, known, curve.prime, source)
    for index, point in points.items():
        given = dict(_with_index(assumed or {}, entry.variables, index))
        if assumed is None or not (found := curve.relations(point, given, source)):
            return None
        known |= {it + index: found[it] for it in entry.variables if it in found}
    return {**known, **(assumed or {})}


def _with_index(
    values: Mapping[str, int], variables: Sequence[str], index: str
) -> Iterator[tuple[str, int]]:
    return ((it, values[it + index]) for it in variables if it + index in values)
