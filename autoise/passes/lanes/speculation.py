"""Computing ahead of the branches that say whether a value is needed."""

from collections.abc import Iterable, Mapping
from functools import reduce

from autoise import ir
from autoise.ir.build import op
from autoise.passes.conditions import largest
from autoise.passes.words.tables import table_read


def is_harmless(node: ir.Node, variables: Mapping[str, ir.Variable]) -> bool:
    """Whether it may be done where the original would not do it, with any operands."""
    if read := table_read(node, variables):
        reaches = [largest(index) * stride for index, stride in read.terms]
        end = read.offset + sum(reaches) + node.type.width // 8
        return min(read.offset, *reaches) >= 0 and end <= read.variable.size
    if node.op in ir.DIVISIONS:
        return 0 < (ir.constant_of(node.args[1]) or 0) < 1 << node.type.width - 1
    return node.effects is ir.PURE or isinstance(node, ir.Branch)


def drop_promises(node: ir.Node) -> None:
    """Such as that it does not overflow, which holds only where the original does it."""
    is_integer = all(ir.type_of(value).kind == "integer" for value in (node, *node.args))
    if isinstance(node, ir.Arithmetic) and is_integer:
        node.spelling, node.is_disjoint = "", False
    elif isinstance(node, ir.Cast | ir.Load):
        node.spelling = ""


def avoids(branch: ir.Node, label: str, chooser: ir.Operand) -> ir.Operand:
    """Whether it goes anywhere but there. If the original never gets to it, any answer does."""
    chooser = op("freeze", chooser)
    if branch.op == "if" and len({*branch.labels}) == 2:
        return negated(chooser) if branch.labels[0] == label else chooser
    is_default = branch.labels[0] == label
    cases = zip(branch.args[1:], branch.labels[1:], strict=False)
    differs = any_of(op("eq", chooser, case) for case, to in cases if (to == label) != is_default)
    return differs if is_default else negated(differs)


def negated(test: ir.Operand) -> ir.Operand:
    is_negation = isinstance(test, ir.Node) and test.op == "xor" and ir.constant_of(test.args[1])
    return test.args[0] if is_negation and isinstance(test, ir.Node) else op("xor", test, 1)


def any_of(tests: Iterable[ir.Operand]) -> ir.Operand:
    first, *others = [*tests] or [ir.Integer(ir.I1, 0)]
    return reduce(lambda a, b: op("or", a, b), others, first)
