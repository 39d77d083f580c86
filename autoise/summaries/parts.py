"""The boxes of an instruction's drawing: what was recognised in it, and the wires between."""

import re
from typing import NamedTuple

from autoise.summaries.expressions import Expr, Roots, cone, operands_of, uses_in
from autoise.summaries.spelling import Speller, Style, Text

WIRE = "·"
"""Holds the place of an operand in a label."""

_TREES = {"add": "add", "sub": "add", "xor": "xor", "or": "or", "and": "and", "mul": "mul"}
_MAX_LABEL = 24
"""Up to which a box takes in a function of one word that only it reads."""
_LIMBS = ("low word", "high word", "third word")


class DrawnPart(NamedTuple):
    """A box."""

    lines: tuple[str, ...]
    operands: tuple[int, ...]
    """The numbers of the parts that it reads, in the order of its label's wires. A label that has
    none, such as `xor`, takes them in any order."""
    is_port: bool = False


def parts_of(roots: Roots, width: int) -> tuple[list[DrawnPart], list[int]]:
    """And the number of the part that gives each root."""
    uses, style = uses_in(roots), Style.of(roots, width)
    parts, numbers = list[DrawnPart](), dict[Expr, int]()

    def number_of(node: Expr) -> int:
        if node not in numbers:
            lines, operands = _label(node, uses, style)
            read = tuple(map(number_of, operands))
            if node.op == "limb":
                if (whole := DrawnPart(lines, read)) not in parts:
                    parts.append(whole)
                lines, read = (_LIMBS[node.detail.place],), (parts.index(whole),)
            numbers[node] = len(parts)
            parts.append(DrawnPart(lines, read, node.op in ("name", "load")))
        return numbers[node]

    return parts, [*map(number_of, roots)]


def _label(node: Expr, uses: dict[Expr, int], style: Style) -> tuple[tuple[str, ...], list[Expr]]:
    inside = {node}
    if tree := _TREES.get(node.op):
        operands = operands_of(node, tree, lambda own: uses[own] > 1)
        leaves = [own for _, own in operands]
        if all(sign > 0 and own.value is None for sign, own in operands):
            return (tree,), leaves
        inside |= {
            own
            for own in cone([node])
            if own not in leaves and not any(leaf.holds(own) for leaf in leaves)
        }
    text, read = _spelt(node, inside, style)
    while len(set(read)) == 1 and uses[read[0]] == 1 and _is_unary(read[0]):
        longer, theirs = _spelt(node, inside | {read[0]}, style)
        if len(longer) > _MAX_LABEL:
            break
        inside, text, read = inside | {read[0]}, longer, theirs
    if node.op == "repeat":
        step = Speller(style, lambda _: False, str).body(node.detail, [Text("x")])
        return (
            f"{node.detail.times} times" if node.detail.times > 1 else "once",
            f"x = {step}",
        ), read
    return (text,), read


def _is_unary(node: Expr) -> bool:
    is_plain = node.op not in ("load", "limb", "repeat", "sum", "pack")
    return is_plain and len({arg for arg in node.args if arg.op != "constant"}) == 1


def _spelt(node: Expr, inside: set[Expr], style: Style) -> tuple[str, list[Expr]]:
    """Its label, and what each wire in that stands for."""
    found: list[Expr] = []

    def wire(operand: Expr) -> str:
        found.append(operand)
        return f"x{len(found) - 1}"

    speller = Speller(style, lambda own: own not in inside, wire)
    text = speller.wide_sum(node) if node.op == "limb" else speller.definition(node).text
    if node.op == "name":
        return text, []
    order = [found[int(number)] for number in re.findall(r"\bx(\d+)", text)]
    return re.sub(r"\bx\d+", WIRE, text), order
