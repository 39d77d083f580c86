"""The graph that a summary is written from: expressions over words of one width."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from autoise.ir.operations import OPERATIONS, mask_of
from autoise.proof.primitives import Bits
from autoise.proof.terms import TermBuilder
from autoise.summaries.vocabulary import Product, combined, meaning

OPERATORS = frozenset({"add", "sub", "mul", "and", "or", "xor", "shl", "lshr"})
_COMMUTING = {name for name, operation in OPERATIONS.items() if operation.commutes}


@dataclass(eq=False, slots=True, repr=False)
class Expr:
    """A `constant`, a `name`, a `load`, or an operation of the table or of the vocabulary.

    `ExprGraph` makes each only once. `sum`, `pack` and `repeat` have a `Template` as their detail.
    """

    op: str
    args: "tuple[Expr, ...]"
    detail: Any
    term: Bits
    """What it means."""
    number: int
    """Above those of its arguments."""
    held: int
    """A set of bits. It has some for each expression of its cone, and more for a longer one."""

    @property
    def value(self) -> int | None:
        """If it is a constant."""
        return self.detail if self.op == "constant" else None

    @property
    def cost(self) -> int:
        """Roughly in proportion to the length of its text."""
        return self.held.bit_count()

    @property
    def is_flag(self) -> bool:
        return self.term.ones <= 1

    def holds(self, other: "Expr") -> bool:
        """Whether the other is in its cone."""
        return self.held & other.held == other.held


class Template(NamedTuple):
    """An expression that is worked out several times, over a graph's `parameter`s and `index`."""

    times: int
    expression: Expr


Roots = list[Expr]
"""One for each output of a datapath."""


def cone(roots: Iterable[Expr]) -> list[Expr]:
    """The roots and all that they read, each after its arguments."""
    found = set(pending := list(roots))
    while pending:
        fresh = set(pending.pop().args) - found
        found |= fresh
        pending += fresh
    return sorted(found, key=lambda node: node.number)


def uses_in(roots: Sequence[Expr]) -> Counter[Expr]:
    """A rotation reads its word once."""
    reads = (node.args[is_rotation(node) :] for node in cone(roots))
    return Counter([*roots, *(arg for args in reads for arg in args)])


def users_in(roots: Sequence[Expr]) -> dict[Expr, list[Expr]]:
    users: dict[Expr, list[Expr]] = {node: [] for node in cone(roots)}
    for node in users:
        for arg in dict.fromkeys(node.args):
            users[arg].append(node)
    return users


def is_rotation(node: Expr) -> bool:
    return node.op == "funnel" and node.args[0] is node.args[1]


def operands_of(
    node: Expr, op: str, is_closed: Callable[[Expr], bool] = lambda _: False
) -> list[tuple[int, Expr]]:
    """Of a whole tree of `op`, each with its sign. A tree of `add` takes in `sub` too."""
    found, pending, room = [], [(1, node)], 256
    while pending:
        sign, own = pending.pop()
        is_open = own.op == op or (own.op, op) == ("sub", "add")
        # A sum that doubles itself again and again is no tree to write out.
        if is_open and (room := room - 1) > 0 and (own is node or not is_closed(own)):
            pending += (-sign if own.op == "sub" else sign, own.args[1]), (sign, own.args[0])
        elif own.value != 0 or op != "add":
            found.append((sign, own))
    return found


def sum_of(node: Expr) -> list[Product]:
    """The wide sum of a `limb`, with expressions for its factors' words."""
    return [
        Product(sign, tuple(f._replace(words=(*(node.args[n] for n in f.words),)) for f in factors))
        for sign, factors in node.detail.products
    ]


class ExprGraph:
    """Call it with an operation and its arguments, of which numbers become constants."""

    def __init__(self, width: int) -> None:
        self.width, self.mask, self.make = width, mask_of(width), TermBuilder()
        self._made: dict[tuple[object, ...], Expr] = {}
        self._bits = 0

    def __call__(self, op: str, *given: Expr | int, detail: Any = None) -> Expr:
        args = [arg if isinstance(arg, Expr) else self.constant(arg) for arg in given]
        if op in _COMMUTING:
            args.sort(key=lambda arg: (arg.op == "constant", arg.number))
        key = (op, detail, *args)
        if key not in self._made:
            self._made[key] = self.simpler(op, args, detail) or self._plain(op, args, detail)
        return self._made[key]

    def simpler(self, op: str, args: Sequence[Expr], detail: Any) -> Expr | None:
        """What to make instead, if anything."""
        return None

    def constant(self, value: int) -> Expr:
        value &= self.mask
        return self._leaf("constant", value, self.make.constant(self.width, value))

    def name(self, text: str, term: Bits | None = None) -> Expr:
        return self._leaf("name", text, term or self.make.unknown(text, self.width))

    def parameter(self, number: int) -> Expr:
        return self.name(f"${number}")

    @property
    def index(self) -> Expr:
        """The number of a lane."""
        return self.name("i")

    def total(self, terms: Iterable[tuple[int, Expr]]) -> Expr:
        found = self.constant(0)
        for sign, term in sorted(terms, key=lambda own: -own[0]):
            found = self("add" if sign > 0 else "sub", found, term)
        return found

    def joined(self, op: str, terms: Iterable[Expr]) -> Expr:
        """By `or` or `xor`."""
        return reduce(lambda first, second: self(op, first, second), terms, self.constant(0))

    def rewritten(self, roots: Roots, rule: Callable[[Expr], Expr | None]) -> Roots:
        """From the names up. The rule sees each expression with its new arguments."""
        now: dict[Expr, Expr] = {}
        for node in cone(roots):
            own = self._like(node, now)
            now[node] = (own.args and rule(own)) or own
        return [now[root] for root in roots]

    def replaced(self, roots: Roots, changes: Mapping[Expr, Expr]) -> Roots:
        """The changes apply inside each other too, so none may hold what it replaces."""
        now: dict[Expr, Expr] = {}
        pending = list(roots)
        while pending:
            node = pending[-1]
            needed = (changes[node],) if node in changes else node.args
            if waiting := [own for own in needed if own not in now]:
                pending += waiting
            else:
                now[pending.pop()] = now[needed[0]] if node in changes else self._like(node, now)
        return [now[root] for root in roots]

    def _like(self, node: Expr, now: Mapping[Expr, Expr]) -> Expr:
        args = tuple(now[arg] for arg in node.args)
        return node if args == node.args else self(node.op, *args, detail=node.detail)

    def _plain(self, op: str, args: Sequence[Expr], detail: Any) -> Expr:
        term = self._term(op, [arg.term for arg in args], detail)
        if term.op == "constant" and op != "limb":
            return self.constant(term.detail)
        for near in (*args, *(inner for arg in args for inner in arg.args)):
            if near.term is term:
                return near
        weight = 2 if op in OPERATORS else 3
        return self._new(op, args, detail, term, weight)

    def _term(self, op: str, args: Sequence[Bits], detail: Any) -> Bits:
        make = self.make
        if op == "load":
            return make.resized(detail.term, self.width)
        if op == "repeat":
            return reduce(lambda x, _: self._applied(detail, [x]), range(detail.times), args[0])
        if op not in ("sum", "pack"):
            return meaning(make, op, args, detail)
        lanes = [self._applied(detail, args, index) for index in range(detail.times)]
        if op == "sum":
            return combined(make, "add", lanes)
        return make.joined([make.resized(lane, self.width // detail.times) for lane in lanes])

    def _applied(self, body: Template, args: Sequence[Bits], index: int = 0) -> Bits:
        terms = {self.parameter(number): arg for number, arg in enumerate(args)}
        terms[self.index] = self.make.constant(self.width, index)
        for node in cone([body.expression]):
            if node not in terms:
                own = [terms[arg] for arg in node.args]
                terms[node] = self._term(node.op, own, node.detail) if own else node.term
        return terms[body.expression]

    def _leaf(self, op: str, detail: Any, term: Bits) -> Expr:
        if (op, detail) not in self._made:
            is_long = op == "constant" and 0xFFFF < detail < self.mask - 0xFFFF
            self._made[op, detail] = self._new(op, (), detail, term, 1 + is_long)
        return self._made[op, detail]

    def _new(self, op: str, args: Sequence[Expr], detail: Any, term: Bits, weight: int) -> Expr:
        held = reduce(or_, (arg.held for arg in args), mask_of(weight) << self._bits)
        self._bits += weight
        return Expr(op, tuple(args), detail, term, self._bits, held)
