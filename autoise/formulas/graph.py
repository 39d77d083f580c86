"""A straight-line formula over a field, whichever notation it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from autoise.errors import AutoiseError

Operand = int | str
"""An earlier operation's number, or an input's name. A constant is named like `3` or `1/2`."""

Kind = Literal["add", "sub", "mul", "scale", "power"]
SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "scale": "*", "power": "^"}
_MAX_OPERATIONS = 2000
_MAX_CHAIN_BITS = 100_000


def is_constant(operand: Operand) -> bool:
    return isinstance(operand, str) and operand.replace("/", "").isdigit()


def constant_value(constant: Operand, modulus: int) -> int:
    numerator, _, denominator = str(constant).partition("/")
    return int(numerator) * pow(int(denominator or 1), -1, modulus) % modulus


class Operation(NamedTuple):
    name: str
    kind: Kind
    left: Operand
    right: Operand
    """A constant, for `scale` and `power`."""


@dataclass(frozen=True)
class Formula:
    name: str
    operations: tuple[Operation, ...]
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
                raise AutoiseError(
                    f"{place}: this divides by {divisor}, which is zero in a field of "
                    f"characteristic {characteristic}"
                )

    @property
    def inputs(self) -> list[str]:
        operands = [it for each in self.operations for it in (each.left, each.right)]
        return [
            it for it in dict.fromkeys([*operands, *self.outputs.values()]) if isinstance(it, str)
        ]

    def name_of(self, operand: Operand) -> str:
        return operand if isinstance(operand, str) else self.operations[operand].name

    def evaluate(self, inputs: Mapping[str, int], modulus: int) -> dict[str, int]:
        self.check_divisors(modulus)
        results: list[int] = []

        def value(operand: Operand) -> int:
            if isinstance(operand, int):
                return results[operand]
            return constant_value(operand, modulus) if is_constant(operand) else inputs[operand]

        for _, kind, left, right in self.operations:
            a, b = value(left), value(right)
            whole = a + b if kind == "add" else a - b if kind == "sub" else a * b
            results.append(pow(a, int(right), modulus) if kind == "power" else whole % modulus)
        return {name: value(operand) % modulus for name, operand in self.outputs.items()}

    def in_basic_operations(self) -> "Formula":
        """Multiples and powers become binary chains, and what no output needs is left out."""
        needed = set(self.outputs.values())
        for index, operation in reversed(list(enumerate(self.operations))):
            needed.update((operation.left, operation.right) if index in needed else ())
        made, renamed = Builder(), dict[Operand, Operand]()
        for index, (name, kind, *operands) in enumerate(self.operations):
            left, right = (renamed.get(it, it) for it in operands)
            if index in needed and kind in ("scale", "power"):
                renamed[index] = made.chain(
                    name, "add" if kind == "scale" else "mul", left, int(right)
                )
            elif index in needed:
                renamed[index] = made.add(name, kind, left, right)
        outputs = {name: renamed.get(it, it) for name, it in self.outputs.items()}
        return replace(self, operations=tuple(made.operations), outputs=outputs)


def check_size(basic: Formula) -> None:
    if len(basic.operations) > _MAX_OPERATIONS:
        raise AutoiseError(f"{basic.name}: it has more than {_MAX_OPERATIONS:,} operations")


def check_chains(operations: Iterable[Operation], path: Path) -> None:
    """Each bit of a multiple or an exponent becomes an operation before `check_size` can count."""
    counts = (int(it.right) for it in operations if it.kind in ("scale", "power"))
    if sum(count.bit_length() for count in counts) > _MAX_CHAIN_BITS:
        raise AutoiseError(
            f"{path}: its multiples and exponents have more than {_MAX_CHAIN_BITS:,} bits in all"
        )


class Builder:
    def __init__(self) -> None:
        self.operations: list[Operation] = []

    def add(self, name: str, kind: Kind, left: Operand, right: Operand) -> int:
        self.operations.append(Operation(name, kind, left, right))
        return len(self.operations) - 1

    def chain(self, name: str, kind: Kind, base: Operand, count: int) -> Operand:
        """`count` copies of `base`, added or multiplied. Earlier steps get numbered names."""
        if not count:
            return "0" if kind == "add" else "1"
        with_base = [step for bit in f"{count:b}"[1:] for step in [False, True][: 1 + int(bit)]]
        result = base
        for number, takes_base in enumerate(with_base, 1):
            step_name = name if number == len(with_base) else f"{name}.{number}"
            result = self.add(step_name, kind, result, base if takes_base else result)
        return result
