"""Finds the values that a loop only gathers terms into, so that their order does not matter."""

from collections.abc import Iterator
from typing import NamedTuple

from autoise import ir
from autoise.passes.lanes.shape import Shape

_ASSOCIATIVE = ("add", "and", "or", "xor", "umin", "umax", "smin", "smax")


class Reduction(NamedTuple):
    """A phi of the header, and the chain of one operation that makes its next value."""

    phi: ir.Node
    op: str
    links: dict[ir.Node, ir.Operand]
    """Each with the term that it brings in. A `sub` is a link of a sum."""


def reductions_of(shape: Shape) -> Iterator[Reduction]:
    users, on_path = shape.function.users, set(shape.path)
    for phi in (phi for phi in shape.state if phi.type.fits_words):
        last, value, links = shape.streams.next(phi), phi, dict[ir.Node, ir.Operand]()
        while value is not last and len(users[value]) == 1:
            (link,) = users[value]
            is_link = link.op in _ASSOCIATIVE or (link.op == "sub" and link.args[0] is value)
            if not is_link or link.block not in on_path:
                break
            links[link], value = link.args[link.args[0] is value], link
        ops = {"add" if link.op == "sub" else link.op for link in links}
        is_private = [*filter(shape.streams.is_inside, users[value])] == [phi]
        if value is last and len(ops) == 1 and is_private:
            yield Reduction(phi, ops.pop(), links)
