"""Decides claims: each is proved, or tested if the solver reaches its limit, or refuted."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from autoise import cache
from autoise.proof.integers import merged
from autoise.proof.primitives import Bits, cone
from autoise.proof.terms import TermBuilder

if TYPE_CHECKING:
    from autoise.proof.evaluation import Assignment, Simulation

_BATCHES = 4
_MAX_SHOWN = 12


class Claim(NamedTuple):
    """That two terms are equal for all values of their unknowns, or for those that meet `given`."""

    expected: Bits
    actual: Bits
    given: Bits | None = None


class Evidence(NamedTuple):
    """Why a claim is believed."""

    cases: int | None = None
    """In how many it was tested, if it is not proved."""

    @property
    def is_proved(self) -> bool:
        return self.cases is None


PROVED = Evidence()


def weakest(evidence: Iterable[Evidence]) -> Evidence:
    """For what rests on all of it."""
    return Evidence(min((own.cases for own in evidence if own.cases is not None), default=None))


@dataclass
class Refuted(Exception):
    """A claim fails. Both of its sides have been evaluated for these inputs."""

    number: int
    """Of the claim."""
    inputs: list[tuple[str, int]]
    expected: int
    actual: int
    is_by_solver: bool

    def __str__(self) -> str:
        shown = [f"{name} = {value:#x}" for name, value in self.inputs]
        if len(shown) > _MAX_SHOWN:
            shown = [f"{name} = {value:#x}" for name, value in self.inputs if value]
            shown += ["the others 0"] * (len(shown) < len(self.inputs))
        if len(shown) > _MAX_SHOWN:
            shown[_MAX_SHOWN:] = [f"and {len(shown) - _MAX_SHOWN} more"]
        inputs = ", ".join(shown) or "any inputs"
        return f"is {self.actual:#x}, not {self.expected:#x}, for {inputs}"


def prove(
    make: TermBuilder, claims: Sequence[Claim], merges: bool = False, effort: float = 1
) -> list[Evidence]:
    """Raises `Refuted`. It is quickest if each `expected` is the original, and is made first.

    With `merges`, algebra first goes over the whole of the claims, and not just over each query.
    `effort` scales the limits on the solver's work.
    """
    open_claims = {
        number: (expected, actual, given or make.constant(1, 1))
        for number, (expected, actual, given) in enumerate(claims)
        if expected is not actual
    }
    assert all(claim.expected.width == claim.actual.width for claim in claims)
    cases: dict[int, int | None] = {}
    if open_claims:
        key = ["proof", cache.release(), f"{merges} {effort}", _text_of(list(open_claims.values()))]
        decide = _decided_after_merging if merges else _decided
        stored = cache.cached(key, lambda: json.dumps(decide(make, open_claims, effort)).encode())
        cases = dict(zip(open_claims, json.loads(stored), strict=True))
    return [Evidence(cases.get(number)) for number in range(len(claims))]


def _text_of(claims: Sequence[Sequence[Bits]]) -> str:
    terms = cone(root for claim in claims for root in claim)
    rows = [(t.number, t.op, t.width, t.detail, [arg.number for arg in t.args]) for t in terms]
    return json.dumps([rows, [[root.number for root in claim] for claim in claims]])


def _decided_after_merging(
    make: TermBuilder, claims: dict[int, tuple[Bits, Bits, Bits]], effort: float
) -> list[int | None]:
    from autoise.proof.evaluation import Simulation

    _tested(Simulation(), claims)
    roots = iter(merged(make, [root for claim in claims.values() for root in claim]))
    now = dict(zip(claims, zip(roots, roots, roots, strict=True), strict=True))
    left = {number: claim for number, claim in now.items() if claim[0] is not claim[1]}
    cases = dict(zip(left, _decided(make, left, effort), strict=True)) if left else {}
    return [cases.get(number) for number in claims]


def _decided(
    make: TermBuilder, claims: dict[int, tuple[Bits, Bits, Bits]], effort: float = 1
) -> list[int | None]:
    """For each claim, None if it is proved, and else the cases that it was tested in."""
    # These need NumPy, which takes longer to import than most files take to compile.
    from autoise.proof.evaluation import Simulation
    from autoise.proof.sweep import Sweeper

    originals = cone(root for expected, _, given in claims.values() for root in (expected, given))
    actuals = [actual for _, actual, _ in claims.values()]
    passed = _tested(simulation := Simulation(), claims)
    sweep = Sweeper(make, originals, cone(actuals), simulation, effort)
    sweep.run(actuals)
    left = {}
    for number, claim in claims.items():
        if (outcome := sweep.settle(*claim)) is not True:
            left[number] = claim
            if outcome is not False:
                _confirm(number, claim, outcome, is_by_solver=True)
    for batch in range(1, _BATCHES) if left else ():
        for number, count in _tested(Simulation(batch), left).items():
            passed[number] += count
    return [passed[number] if number in left else None for number in claims]


def _tested(simulation: "Simulation", claims: dict[int, tuple[Bits, Bits, Bits]]) -> dict[int, int]:
    """The number of cases that meet each claim's condition."""
    from autoise.proof.evaluation import Assignment

    simulation.run(cone(root for claim in claims.values() for root in claim))
    values = simulation.values
    for number, (expected, actual, given) in claims.items():
        if (fails := (values[expected] != values[actual]) & (values[given] == 1)).any():
            unknowns = (term for term in cone(claims[number]) if term.op == "unknown")
            case = Assignment({term: int(values[term][fails.argmax()]) for term in unknowns})
            _confirm(number, claims[number], case, is_by_solver=False)
    return {number: int(values[given].sum()) for number, (*_, given) in claims.items()}


def _confirm(
    number: int, claim: tuple[Bits, Bits, Bits], case: "Assignment", is_by_solver: bool
) -> None:
    """Raises only if the claim as it was made, with nothing cut off or hidden, fails."""
    expected, actual, holds = map(case.value, claim)
    if holds and expected != actual:
        inputs = {}
        for term in cone(claim):
            if term.op == "unknown":
                args = ", ".join(hex(case.value(arg)) for arg in term.args)
                name = term.detail.partition("#")[0] + (f"({args})" if args else "")
                inputs[term.detail, args] = name, case.value(term)
        raise Refuted(number, list(inputs.values()), expected, actual, is_by_solver)
