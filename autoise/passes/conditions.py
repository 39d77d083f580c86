"""What conditions say: their parts and their opposites, and how large a value can be."""

from collections.abc import Iterator
from functools import reduce

from autoise import ir
from autoise.ir import build
from autoise.ir.build import op

_OPPOSITE = {"eq": "ne", "ult": "uge", "ule": "ugt", "slt": "sge", "sle": "sgt"}
_OPPOSITE |= {second: first for first, second in _OPPOSITE.items()}
_MAX_DEPTH = 8


def predicate_when(comparison: ir.Node, outcome: bool) -> str:
    """That which holds of its operands when it has this outcome."""
    return comparison.op if outcome else _OPPOSITE[comparison.op]


def mirrored(predicate: str) -> str:
    """That which says the same with its operands swapped."""
    return predicate.translate(str.maketrans("lg", "gl"))


def conjuncts(condition: ir.Operand, outcome: bool) -> Iterator[ir.Operand]:
    """The tests that must all have this outcome for the condition to have it."""
    match condition, outcome:
        case (
            (ir.Arithmetic(op="and", args=[a, b]), True)
            | (ir.Arithmetic(op="or", args=[a, b]), False)
            | (ir.Arithmetic(op="select", args=[a, b, ir.Integer(value=0)]), True)
            | (ir.Arithmetic(op="select", args=[a, ir.Integer(value=1), b]), False)
        ):
            yield from conjuncts(a, outcome)
            yield from conjuncts(b, outcome)
        case _:
            yield condition


def all_of(tests: list[ir.Operand]) -> ir.Operand:
    return reduce(lambda a, b: op("and", a, b), tests) if tests else build.constant(ir.I1, 1)


def largest(value: ir.Operand, depth: int = 0) -> int:
    """An upper limit of an integer, read as unsigned."""
    if (constant := ir.constant_of(value)) is not None:
        return constant
    if isinstance(value, ir.Node) and depth < _MAX_DEPTH:
        match value.op, value.args:
            case "zext" | "and" | "umin" | "urem", args:
                return min(largest(arg, depth + 1) for arg in args)
            case "lshr", [shifted, amount]:
                return largest(shifted, depth + 1) >> (ir.constant_of(amount) or 0)
    return (1 << ir.type_of(value).width) - 1
