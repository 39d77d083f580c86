"""The behaviour of expressions: their values on fixed inputs, random ones and corners alike."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from autoise.ir.operations import mask_of
from autoise.proof.evaluation import CASES, Simulation, Values
from autoise.proof.primitives import VALUES, Bits, cone
from autoise.summaries.expressions import Expr

FEW = slice(1, CASES, 13)
"""The cases by which an expression is looked up. A hit is then tried on all."""

_WEIGHTS = np.cumprod(np.full(CASES, 0x9E3779B97F4A7C15, np.uint64))[FEW]


class Samples:
    """Call it for an expression's value in each case."""

    def __init__(self) -> None:
        self._simulation = Simulation()

    def __call__(self, node: Expr) -> Values:
        values = self._simulation.values
        if node.term not in values:
            terms = cone([node.term], lambda term: term not in values)
            self._simulation.run([term for term in terms if term not in values])
        return values[node.term]

    def agree(self, first: Expr, second: Expr) -> bool:
        return bool((self(first) == self(second)).all())

    def rows(self, nodes: Sequence[Expr]) -> Values:
        """One for each, of a few cases."""
        return np.array([self(node)[FEW] for node in nodes])


def digests(rows: Values) -> Values:
    """A number for each row of a few cases."""
    found: Values = (rows ^ rows >> 29) @ _WEIGHTS
    return found


def function_of(node: Expr, *cut: Expr) -> Callable[..., Values]:
    """Its values for arrays of values at the cut. Any name that is outside the cut is 0."""
    given = [own.term for own in cut]
    terms = cone([node.term], lambda term: term not in given)

    def values_for(*arrays: Values) -> Values:
        values = dict(zip(given, arrays, strict=True))
        for term in terms:
            if term not in values:
                values[term] = _computed(term, values)
        return np.broadcast_to(values[node.term], np.broadcast_shapes(*(a.shape for a in arrays)))

    return values_for


def _computed(term: Bits, values: Mapping[Bits, Values]) -> Values:
    kind, args = object if term.width > 64 else np.uint64, [values[arg] for arg in term.args]
    if not args:
        return np.array([term.value or 0], kind)
    if term.op == "lookup":
        index = np.minimum(args[0], len(term.detail)).astype(np.intp)
        return np.array([*term.detail, 0], kind)[index]
    args = [arg.astype(object) for arg in args] if kind is object else args
    found: Values = VALUES[term.op](term.args[-1].width, *args) & mask_of(term.width)
    return found.astype(kind, copy=False)
