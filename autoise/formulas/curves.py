"""Affine arithmetic on the curve that a formula's metadata describes, and the check against it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from autoise.errors import AutoiseError
from autoise.formulas.efd import JOBS, EfdEntry
from autoise.formulas.equations import Expression, Values, solve
from autoise.formulas.graph import is_constant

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


class UnusableCurve(Exception):
    """The metadata describes something for which no example is found."""


@dataclass(frozen=True)
class Curve:
    """A concrete curve over a prime field, with a base point."""

    name: str
    entry: EfdEntry
    prime: int
    parameters: Values
    base: Values
    order: int | None = None
    """Of the base point, if it is known."""

    def apply(self, job: str, *points: Values) -> Values:
        named = {f"{axis}{at}": point[axis] for at, point in enumerate(points, 1) for axis in point}
        known, laws = {**self.parameters, **named}, self.entry.curve.assignments(job)
        has_unknowns = any(law.names - known.keys() for law in laws.values())
        if has_unknowns or laws.keys() != self.base.keys():
            raise UnusableCurve(f"{self.entry.curve.path.name} does not define affine {job}")
        return {axis: law.value(known, self.prime) for axis, law in laws.items()}

    def multiple(self, scalar: int) -> Values:
        point = self.base
        for bit in f"{scalar:b}"[1:]:
            point = self.apply("doubling", point)
            point = self.apply("addition", point, self.base) if bit == "1" else point
        return point

    def relations(self, point: Values, given: Values, rng: Random) -> Values | None:
        """Coordinates for `point` that include `given`, if this attempt finds some."""
        equations = self.entry.coordinates.equations("satisfying")
        return solve(equations, {**self.parameters, **point, **given}, self.prime, rng)


def example_curve(entries: Sequence[EfdEntry], rng: Random, prefer_p256: bool = False) -> Curve:
    """A curve that meets all of the entries' assumptions about its parameters."""
    first = entries[0]
    assumed = [law for one in entries for law in one.assumptions if not _about_points(law, one)]
    equations = [*assumed, *first.curve.equations("satisfying")]
    axes = first.curve.texts("coordinate")
    names = {*axes, *first.curve.texts("parameter")}
    tries_p256 = prefer_p256 and names == _P256.keys()
    if tries_p256 and (values := solve(equations, _P256, P256_PRIME, rng)):
        name, prime, order = "P-256", P256_PRIME, _P256_ORDER
    else:
        name, prime, order = "a random curve modulo 2^255 - 19", _TEST_PRIME, None
        values = retry(lambda: solve(equations, {}, prime, rng), "curve")
    parameters = {name: value for name, value in values.items() if name not in axes}
    base = {axis: values[axis] for axis in axes if axis in values}
    return Curve(name, first, prime, parameters, base, order)


def retry(attempt: Callable[[], Found | None], what: str) -> Found:
    """Repeats a random search until it succeeds."""
    for _ in range(_ATTEMPTS):
        if (found := attempt()) is not None:
            return found
    raise UnusableCurve(f"no {what} was found that meets its assumptions")


def assumed_indexes(entry: EfdEntry) -> set[str]:
    """The indexes of the input points that the formula assumes something of."""
    return {name[-1] for law in entry.assumptions for name in _about_points(law, entry)}


def fault_of(entry: EfdEntry) -> str | None:
    """Why the formula cannot be trusted to do its job, if it cannot."""
    if not entry.has_metadata or entry.job not in JOBS:
        return "it has no metadata to check it by"
    rng = Random(0)
    try:
        for _ in range(_CASES):
            if fault := _fault_on(example_curve([entry], rng), rng):
                return fault
    except (UnusableCurve, AutoiseError) as error:
        return f"it cannot be checked: {error}"
    except ZeroDivisionError:
        return "it cannot be checked: its curve's affine laws divide by zero"
    return None


def _about_points(law: Expression, entry: EfdEntry) -> set[str]:
    return {name for name in law.names if name[:-1] in entry.variables and name[-1].isdigit()}


def _fault_on(curve: Curve, rng: Random) -> str | None:
    entry, formula = curve.entry, curve.entry.formula
    inputs, outputs = _example(curve)
    known = retry(lambda: _represented(curve, inputs, rng), "point")
    if missing := [name for name in formula.inputs if name not in known and not is_constant(name)]:
        return f"it reads '{missing[0]}', which its metadata does not define"
    results = formula.evaluate(known, curve.prime)
    for index, point in outputs.items():
        if missing := [axis + index for axis in entry.variables if axis + index not in results]:
            return f"it does not compute {missing[0]}"
        computed = {axis: results[axis + index] for axis in entry.variables}
        if not curve.relations(point, computed, rng):
            return f"its result differs from affine {entry.job}"
    return None


def _example(curve: Curve) -> tuple[dict[str, Values], dict[str, Values]]:
    """The job's input points and results, by their indexes."""
    one, multiple = curve.base, curve.multiple
    match curve.entry.job:
        case "addition":
            return {"1": multiple(5), "2": one}, {"3": multiple(6)}
        case "diffadd":
            index = "4" if any(name.endswith("4") for name in curve.entry.formula.outputs) else "5"
            return {"1": one, "2": multiple(2), "3": multiple(3)}, {index: multiple(5)}
        case "ladder":
            results = {"4": multiple(4), "5": multiple(5)}
            return {"1": one, "2": multiple(2), "3": multiple(3)}, results
        case "negation":
            return {"1": one}, {"3": curve.apply("negation", one)}
    factor = {"scaling": 1, "doubling": 2, "tripling": 3}[curve.entry.job]
    return {"1": one}, {"3": multiple(factor)}


def _represented(curve: Curve, points: Mapping[str, Values], rng: Random) -> Values | None:
    """The curve's parameters and the points' coordinates, if this attempt meets the assumptions."""
    entry, known = curve.entry, dict(curve.parameters)
    about_points = [law for law in entry.assumptions if _about_points(law, entry)]
    if (assumed := solve(about_points, known, curve.prime, rng)) is None:
        return None
    for index, point in points.items():
        given = {axis: assumed[axis + index] for axis in entry.variables if axis + index in assumed}
        if not (found := curve.relations(point, given, rng)):
            return None
        known |= {axis + index: found[axis] for axis in entry.variables if axis in found}
    return known | assumed
