"""Rewrites a formula into basic operations: folding, sharing, and addition chains."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from autoise.formulas import graph
from autoise.formulas.chains import chain_cost, cheapest_chain, windowed_chain
from autoise.formulas.graph import Formula, Kind, Operand, compute, constant_value, is_constant


class Costs(NamedTuple):
    """The cycles of each field operation, by which addition chains are chosen."""

    add: float
    square: float
    multiply: float


def simplified(
    formula: Formula, characteristic: int, costs: Costs, cse: bool = True, chains: bool = True
) -> Formula:
    """With a characteristic of 0, which means an unknown one, constants are not folded."""
    if characteristic:
        formula.check_divisors(characteristic)
    simplifier = _Simplifier(characteristic, costs, cse, chains)
    renamed: dict[Operand, Operand] = {}

    def current(operand: Operand) -> Operand:
        if characteristic and is_constant(operand):
            return str(constant_value(operand, characteristic))
        return renamed.get(operand, operand)

    for at, (name, kind, left, right) in enumerate(formula.operations):
        if kind == "power":
            renamed[at] = simplifier.power(name, current(left), int(right))
        else:
            renamed[at] = simplifier.apply(name, kind, current(left), current(right))
    outputs = {name: current(value) for name, value in formula.outputs.items()}
    operations = tuple(simplifier.operations)
    return replace(formula, operations=operations, outputs=outputs).in_basic_operations()


class _Simplifier(graph.FormulaBuilder):
    """Builds a formula with constant folding and value numbering."""

    def __init__(self, characteristic: int, costs: Costs, cse: bool, chains: bool) -> None:
        super().__init__()
        self._characteristic, self._costs = characteristic, costs
        self._cse, self._seeks_chains = cse, chains
        self._existing: dict[tuple[Kind, Operand, Operand], int] = {}
        self._repeats: dict[tuple[Kind, Operand], graph.Repeats] = defaultdict(dict)

    def apply(self, name: str, kind: Kind, left: Operand, right: Operand) -> Operand:
        kind = "add" if kind == "sub" and self._characteristic == 2 else kind
        if self._characteristic and is_constant(left) and is_constant(right):
            return str(compute(kind, int(left), int(right)) % self._characteristic)
        if kind != "sub" and is_constant(left) and not is_constant(right):
            left, right = right, left
        if kind in ("mul", "scale"):
            if is_constant(right):
                return self._multiple(name, left, int(right))
            return self.add(name, "mul", left, right)
        if left == right and (kind == "sub" or self._characteristic == 2):
            return "0"
        return left if right == "0" else self.add(name, kind, left, right)

    def power(self, name: str, base: Operand, exponent: int) -> Operand:
        if not exponent:
            return "1"
        if self._characteristic and is_constant(base):
            return str(pow(int(base), exponent, self._characteristic))
        known = self._known("mul", base)
        if self._seeks_chains:
            chain = cheapest_chain(exponent, known, self._costs.square, self._costs.multiply)
        else:
            chain = windowed_chain(exponent, known, 1)
        self.add_chain(name, "mul", known, chain)
        return known[exponent]

    def _multiple(self, name: str, base: Operand, factor: int) -> Operand:
        if factor <= 1:
            return base if factor else "0"
        is_negative = 0 < self._characteristic - factor < factor
        size = self._characteristic - factor if is_negative else factor
        known, add = self._known("add", base), self._costs.add
        if self._seeks_chains and (size.bit_length() - 1) * add < self._costs.multiply:
            chain = cheapest_chain(size, known, add, add)
            if chain_cost(chain, add, add) + is_negative * add < self._costs.multiply:
                self.add_chain(f"{name}.0" if is_negative else name, "add", known, chain)
                return self.add(name, "sub", "0", known[size]) if is_negative else known[size]
        return self.add(name, "mul", base, str(factor))

    def _known(self, kind: Kind, base: Operand) -> graph.Repeats:
        known = self._repeats[kind, base] if self._cse else {}
        known[1] = base
        return known

    def add(self, name: str, kind: Kind, left: Operand, right: Operand) -> int:
        """Gives an equal earlier operation instead, if subexpressions are shared."""
        first, second = (left, right) if kind == "sub" else sorted((left, right), key=repr)
        if not self._cse or (kind, first, second) not in self._existing:
            self._existing[kind, first, second] = super().add(name, kind, left, right)
        return self._existing[kind, first, second]
