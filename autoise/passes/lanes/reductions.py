"""Finds the values that a loop only gathers terms into, so that their order does not matter."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from autoise import ir
from autoise.ir.build import cast, constant, op
from autoise.passes.lanes.copies import Values
from autoise.passes.lanes.shape import LoopShape

_ASSOCIATIVE = ("add", "and", "or", "xor", "umin", "umax", "smin", "smax")
# Each has its extremes where its operands have theirs.
_MONOTONIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "ashr": lambda value, amount: value >> amount % 32,
}
_MAX_DEPTH = 6


class _Term(NamedTuple):
    op: str
    value: ir.Operand


class Reduction(NamedTuple):
    """A phi of the header, and the chain of one operation that makes its next value."""

    phi: ir.Node
    op: str
    links: dict[ir.Node, ir.Operand]
    """Each with the term that it brings in. A `sub` is a link of a sum."""
    fills_two_words: bool

    def applied(self, start: ir.Operand, iterations: Sequence[Values]) -> ir.Operand:
        """The terms come together first, so that an instruction can do that with one port less."""
        terms = [
            _Term(link.op, values.get(term, term))
            for values in iterations
            for link, term in self.links.items()
        ]
        if (
            self.op == "add"
            and self.phi.type == ir.I64
            and self.fills_two_words
            and (narrow := _in_words(terms))
        ):
            terms = narrow
        (outer, total), *others = terms
        location = next(iter(self.links)).location
        for own, term in others:
            total = op(self.op if own == outer else "sub", total, term).copy(location=location)
        return op(outer, start, total).copy(location=location)


def reductions_of(shape: LoopShape) -> Iterator[Reduction]:
    users, on_path, word_bits = shape.function.users, set(shape.path), shape.function.word_bits
    for phi in (phi for phi in shape.state if phi.type.fits(word_bits)):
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
            yield Reduction(phi, ops.pop(), links, phi.type.width > word_bits)


def _in_words(terms: Sequence[_Term]) -> list[_Term] | None:
    """The same 64-bit sum with fewer carries, if its terms are small enough to share words.

    Two products of half words can add up to 2^31, so that sum is held less 1.
    """
    parts: list[tuple[ir.Operand, int, int]] = []
    for name, term in terms:
        low, high = _range(term)
        low, high = (low, high) if name == "add" else (-high, -low)
        if high - low >> 32:
            return None
        if not parts or parts[-1][2] + high - parts[-1][1] - low >> 32:
            parts.append((0, 0, 0))
        total, least, most = parts.pop()
        parts.append((op(name, total, cast(term, ir.I32)), least + low, most + high))
    narrow, excess = [], 0
    for total, least, most in parts:
        is_signed = least < 0
        bias = max(0, most - (1 << 32 - is_signed) + 1) or min(0, least + (1 << 31))
        narrow.append(_Term("add", cast(op("sub", total, bias), ir.I64, is_signed)))
        excess += bias
    return [*narrow, _Term("add", constant(ir.I64, excess))] if len(parts) < len(terms) else None


def _range(value: ir.Operand, depth: int = 0) -> tuple[int, int]:
    """The least and the most that an integer can be, read as signed."""
    half = 1 << ir.type_of(value).width - 1
    if (number := ir.constant_of(value)) is not None:
        return (number - 2 * (number & half),) * 2
    ends = [-half, half - 1]
    if isinstance(value, ir.Arithmetic | ir.Cast) and depth < _MAX_DEPTH:
        if value.op == "sext":
            return _range(value.args[0], depth + 1)
        if value.op == "zext":
            low, high = _range(value.args[0], depth + 1)
            return (low, high) if low >= 0 else (0, (1 << ir.type_of(value.args[0]).width) - 1)
        if value.op in _MONOTONIC and (value.op != "ashr" or isinstance(value.args[1], int)):
            first, second = (_range(arg, depth + 1) for arg in value.args)
            ends = [_MONOTONIC[value.op](a, b) for a in first for b in second]
    return (min(ends), max(ends)) if -half <= min(ends) <= max(ends) < half else (-half, half - 1)
