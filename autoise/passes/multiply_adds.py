"""Finds the 64-bit sums of products that lowering has split into words, and makes them whole.

A back end knows only the whole ones as MIPS's `madd`, `maddu`, `msub` and `msubu`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from autoise import ir
from autoise.ir import Word, WordOp, build
from autoise.ir.build import cast, op
from autoise.passes.words.bits import args_of


class MultiplyAdd(NamedTuple):
    """The words of a 64-bit value plus or minus a product of two words."""

    upper: WordOp
    """The product's high word."""
    addend: tuple[Word, Word]
    low: WordOp
    high: WordOp
    inner: set[ir.Node]
    """The words between those, with the product's. Nothing else reads them."""
    carries_out: list[ir.Node]
    """Those that say whether the sum has wrapped."""

    @property
    def members(self) -> set[ir.Node]:
        return {*self.inner, self.low, self.high, *self.carries_out}


def multiply_adds(function: ir.Function) -> list[MultiplyAdd]:
    """In the order of each block."""
    found = (next(_sums_of(function, upper), None) for upper in _high_words(function))
    # A sum of two products is found from both.
    distinct = {total.low: total for total in filter(None, found)}
    return sorted(distinct.values(), key=lambda total: total.low.position)


def with_whole_multiply_adds(function: ir.Function) -> ir.Function:
    editor, wholes = ir.Editor(function), dict[tuple[Word, Word], ir.Node]()
    for total in multiply_adds(function):
        addend = wholes.get(total.addend) or build.joined(ir.I64, total.addend)
        whole = wholes[total.low, total.high] = op(total.low.op, addend, _whole(total.upper))
        whole.location = total.low.location
        editor.before(total.low, whole)
        editor.replace(total.low, cast(whole, ir.I32))
        editor.replace(total.high, build.high_word(whole))
        for carry in total.carries_out:
            # As in `carries.from_high_words`.
            editor.replace(carry, cast(op("ult", total.high, total.addend[1]), ir.I32))
        for word in total.inner:
            editor.replace(word, None)
    return editor.finished()


def with_whole_products(function: ir.Function) -> ir.Function:
    """One multiplication then gives both words."""
    editor = ir.Editor(function)
    lowers = {
        (node.block, frozenset(node.args)): node
        for node in function.nodes
        if isinstance(node, WordOp) and node.op == "mul"
    }
    for upper in _high_words(function):
        if lower := lowers.pop((upper.block, frozenset(upper.args)), None):
            whole = _whole(upper)
            whole.location = upper.location
            editor.before(min(lower, upper, key=lambda word: word.position), whole)
            editor.replace(lower, cast(whole, ir.I32))
            editor.replace(upper, build.high_word(whole))
    return editor.finished()


def _high_words(function: ir.Function) -> Iterator[WordOp]:
    return (n for n in function.nodes if isinstance(n, WordOp) and n.op in ("mulhu", "mulhs"))


def _whole(upper: WordOp) -> ir.Node:
    return op("mul", *(cast(factor, ir.I64, upper.op == "mulhs") for factor in upper.args))


def _sums_of(function: ir.Function, upper: WordOp) -> Iterator[MultiplyAdd]:
    """`upper` is a product's high word. The forms are those of `words/wide.py`."""
    for name in ("add", "sub"):
        for partial, old_high in [(upper, 0), *_joining(function, upper, name)]:
            for high in function.users[partial]:
                match high:
                    case WordOp(args=[first, WordOp(op="ult") as carry]) if first is partial:
                        is_whole = high.op == name and (name == "add" or partial is not upper)
                        if is_whole and (total := _with_low(upper, old_high, partial, carry, high)):
                            yield from _enclosed(function, total, carry)


def _joining(function: ir.Function, word: WordOp, name: str) -> Iterator[tuple[WordOp, Word]]:
    """Each operation that adds or subtracts `word`, with its other operand."""
    for user in function.users[word]:
        if isinstance(user, WordOp) and user.op == name:
            first, second = user.args
            if second is word or name == "add":
                yield user, first if second is word else second


def _with_low(
    upper: WordOp, old_high: Word, partial: WordOp, carry: WordOp, high: WordOp
) -> MultiplyAdd | None:
    """The low words are those that `carry` compares."""
    first, second = carry.args
    if high.op == "add":
        low, terms = first, args_of(first, "add") or []
        pairs = [terms, terms[::-1]] if second in terms else []
    else:
        differences = (n for n in high.block.nodes if n.op == "sub" and n.args == carry.args)
        low, pairs = next((n for n in differences if isinstance(n, WordOp)), 0), [carry.args]
    for old_low, lower in pairs:
        is_product = args_of(lower, "mul") in (upper.args, upper.args[::-1])
        if is_product and isinstance(lower, WordOp) and isinstance(low, WordOp):
            inner: set[ir.Node] = {lower, upper, partial, carry}
            return MultiplyAdd(upper, (old_low, old_high), low, high, inner, [])
    return None


def _enclosed(function: ir.Function, total: MultiplyAdd, carry: WordOp) -> Iterator[MultiplyAdd]:
    """With its carries out, if it can all be done in the place of its low word."""
    upper, old_high = total.upper, total.addend[1]
    for user in function.users[carry] if (total.high.op, upper.op) == ("add", "mulhu") else ():
        match user:
            case WordOp(op="select", args=[WordOp(op="eq") as same, _, WordOp(op="ult") as less]):
                is_carry = less.args in ([total.high, upper], [total.high, old_high])
                if is_carry and set(same.args) == set(less.args):
                    total.carries_out.append(user)
                    total.inner.update((same, less))
    members, block = total.members, total.low.block
    is_closed = all(members.issuperset(function.users[word]) for word in total.inner)
    operands = (word for word in total.addend if isinstance(word, ir.Node))
    is_ready = all(w.block is not block or w.position < total.low.position for w in operands)
    is_apart = total.inner.isdisjoint(total.addend)
    if is_closed and is_ready and is_apart and all(word.block is block for word in members):
        yield total
