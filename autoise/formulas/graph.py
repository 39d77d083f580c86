"""A straight-line formula over a field, whichever notation it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from autoise.errors import AutoiseError
from autoise.formulas.chains import Chain, windowed_chain

Operand = int | str
"""An earlier operation's number, or an input's name. A constant is named like `3` or `1/2`."""

Repeats = dict[int, Operand]
"""The multiples or the powers of one value, by factor or by exponent."""

Kind = Literal["add", "sub", "mul", "scale", "power"]
SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "scale": "*", "power": "^"}
_REPEATED: dict[Kind, Kind] = {"scale": "add", "power": "mul"}
_MAX_OPERATIONS = 2000
_MAX_CHAIN_BITS = 100_000


def is_constant(operand: Operand) -> bool:
    return isinstance(operand, str) and operand.replace("/", "").isdigit()


def constant_value(constant: Operand, modulus: int) -> int:
    numerator, _, denominator = str(constant).partition("/")
    return int(numerator) * pow(int(denominator or 1), -1, modulus) % modulus


def compute(kind: Kind, a: int, b: int) -> int:
    """A sum, a difference or a product, over the integers."""
    return a + b if kind == "add" else a - b if kind == "sub" else a * b


class FieldOp(NamedTuple):
    """One statement: `name = left kind right`."""

    name: str
    kind: Kind
    left: Operand
    right: Operand
    """A constant, for `scale` and `power`."""

    @property
    def operands(self) -> tuple[Operand, Operand]:
        return self.left, self.right


@dataclass(frozen=True)
class Formula:
    """A dataflow graph of field operations, in topological order."""

    name: str
    operations: tuple[FieldOp, ...]
    outputs: Mapping[str, Operand]
    homes: Mapping[str, str] = field(default_factory=dict)
    """The input that each output replaces. Those may be overwritten, and the others may not."""
    parameters: tuple[str, ...] = ()
    """The inputs that a caller passes, in order."""
    types: frozenset[str] = frozenset()
    """Of its parameters and results, if the notation has types."""
    divisors: Mapping[int, str] = field(default_factory=dict, compare=False)
    """Each number that it divides by, and where, as FILE:LINE."""

    def check_divisors(self, characteristic: int) -> None:
        for divisor, place in self.divisors.items():
            if divisor % characteristic == 0:
                where = f"a field of characteristic {characteristic}"
                raise AutoiseError(f"{place}: this divides by {divisor}, which is zero in {where}")

    @property
    def inputs(self) -> list[str]:
        read = chain(*(step.operands for step in self.operations), self.outputs.values())
        return [operand for operand in dict.fromkeys(read) if isinstance(operand, str)]

    def name_of(self, operand: Operand) -> str:
        return operand if isinstance(operand, str) else self.operations[operand].name

    def statement(self, index: int, space: str = "") -> str:
        """An operation as text, with `space` around its operator."""
        name, kind, left, right = self.operations[index]
        return f"{name} = {self.name_of(left)}{space}{SYMBOLS[kind]}{space}{self.name_of(right)}"

    def evaluate(self, inputs: Mapping[str, int], modulus: int) -> dict[str, int]:
        self.check_divisors(modulus)
        results: list[int] = []

        def value(operand: Operand) -> int:
            if isinstance(operand, int):
                return results[operand]
            return constant_value(operand, modulus) if is_constant(operand) else inputs[operand]

        for _, kind, left, right in self.operations:
            a, b = value(left), value(right)
            result = pow(a, int(right), modulus) if kind == "power" else compute(kind, a, b)
            results.append(result % modulus)
        return {name: value(operand) % modulus for name, operand in self.outputs.items()}

    def in_basic_operations(self) -> "Formula":
        """Multiples and powers become binary chains, and what no output needs is left out."""
        needed = set(self.outputs.values())
        for index, operation in reversed(list(enumerate(self.operations))):
            needed.update(operation.operands if index in needed else ())
        builder, renamed = FormulaBuilder(), dict[Operand, Operand]()
        for index, (name, kind, *operands) in enumerate(self.operations):
            left, right = (renamed.get(old, old) for old in operands)
            if index in needed and kind in _REPEATED:
                renamed[index] = builder.repeat(name, _REPEATED[kind], left, int(right))
            elif index in needed:
                renamed[index] = builder.add(name, kind, left, right)
        outputs = {name: renamed.get(old, old) for name, old in self.outputs.items()}
        return replace(self, operations=tuple(builder.operations), outputs=outputs)


def check_size(basic: Formula) -> None:
    if len(basic.operations) > _MAX_OPERATIONS:
        raise AutoiseError(f"{basic.name}: it has more than {_MAX_OPERATIONS:,} operations")


def check_chains(operations: Iterable[FieldOp], path: Path) -> None:
    """Each bit of a multiple or an exponent becomes an operation before `check_size` can count."""
    counts = (int(step.right) for step in operations if step.kind in _REPEATED)
    if sum(count.bit_length() for count in counts) > _MAX_CHAIN_BITS:
        limit = f"{_MAX_CHAIN_BITS:,} bits in all"
        raise AutoiseError(f"{path}: its multiples and exponents have more than {limit}")


class FormulaBuilder:
    """Appends operations to a new formula."""

    def __init__(self) -> None:
        self.operations: list[FieldOp] = []

    def add(self, name: str, kind: Kind, left: Operand, right: Operand) -> int:
        self.operations.append(FieldOp(name, kind, left, right))
        return len(self.operations) - 1

    def add_chain(self, name: str, kind: Kind, known: Repeats, chain: Chain) -> None:
        """Puts each step's result in `known`. Those before the last get numbered names."""
        for number, (a, b) in enumerate(chain, 1):
            step_name = name if number == len(chain) else f"{name}.{number}"
            known[a + b] = self.add(step_name, kind, known[a], known[b])

    def repeat(self, name: str, kind: Kind, base: Operand, count: int) -> Operand:
        """`count` copies of `base`, added or multiplied by the binary chain."""
        known: Repeats = {0: "0" if kind == "add" else "1", 1: base}
        self.add_chain(name, kind, known, windowed_chain(count, known, 1))
        return known[count]
