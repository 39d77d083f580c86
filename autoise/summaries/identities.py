"""Undoes the idioms in which a compiler spells a choice, a field or a sign extension."""

from collections.abc import Sequence
from typing import Any

from autoise.ir.operations import OPPOSITE_COMPARISON, mask_of
from autoise.summaries.expressions import Expr, ExprGraph
from autoise.summaries.vocabulary import Lane

BIT = Lane(1)
_LANE_BITS = (8, 16, 32)


class TidyGraph(ExprGraph):
    """A graph that makes each expression in its plainest form."""

    def simpler(self, op: str, args: Sequence[Expr], detail: Any) -> Expr | None:
        match op, args:
            case "shl" | "lshr" | "ashr" | "funnel", [*words, amount]:
                if amount.op == "and" and amount.args[1].value == self.width - 1:
                    return self(op, *words, amount.args[0])
                if amount.op == "sub" and amount.args[0].value == self.width and op == "funnel":
                    return self(op, *words, self("sub", 0, amount.args[1]))
                if amount.value is None:
                    return None
                if amount.detail >= self.width:
                    return self(op, *words, amount.detail % self.width)
                return self._shifted(op, words, amount.detail) if amount.detail else words[0]
            case "and" | "or" | "xor" | "add", [inner, constant] if (
                inner.op == op and constant.op == inner.args[1].op == "constant"
            ):
                return self(op, inner.args[0], self(op, inner.args[1], constant))
            case "and", [a, b]:
                return self._chosen(a, b) or self._chosen(b, a) or self._field(a, b.value)
            case "xor", [test, one] if one.value == 1 and test.op in OPPOSITE_COMPARISON:
                return self(OPPOSITE_COMPARISON[test.op], *test.args)
            case "ne", [flag, zero] if flag.is_flag and zero.value == 0:
                return flag
            case "select", [test, chosen, other]:
                return self._selected(test, chosen, other)
            case "lane", [word, index] if index.value is not None:
                return self._lane(word, index.detail, detail)
        return None

    def _shifted(self, op: str, words: Sequence[Expr], amount: int) -> Expr | None:
        word, kept = words[0], self.width - amount
        if op == "funnel":
            if words[1].value == 0:
                return self("shl", word, amount)
            return self("lshr", words[1], kept) if word.value == 0 else None
        earlier = word.args[1].value if word.op == op else None
        if earlier is not None and earlier < kept:
            return self(op, word.args[0], earlier + amount)
        if op == "shl":
            return None
        if op == "ashr" and not word.term.ones >> self.width - 1:
            return self("lshr", word, amount)
        low, raised = amount, word.args[1].value if word.op == "shl" else None
        if raised is not None and raised <= amount:
            word, low = word.args[0], amount - raised
        if kept == 1:
            bit = self("lane", word, low, detail=BIT)
            return self("sub", 0, bit) if op == "ashr" else bit
        if kept in _LANE_BITS and not low % kept:
            return self("lane", word, low // kept, detail=Lane(kept, op == "ashr"))
        return self("sext", word, kept) if op == "ashr" and not low else None

    def _field(self, word: Expr, mask: int | None) -> Expr | None:
        bits = (mask or 0).bit_length()
        if mask != mask_of(bits) or bits not in (1, *_LANE_BITS) or not word.term.ones >> bits:
            return None
        return self("lane", word, 0, detail=Lane(bits))

    def _lane(self, word: Expr, index: int, lane: Lane) -> Expr | None:
        """A lane of a shifted word, or of a larger lane, may be one of the word itself."""
        low, amount = index * lane.bits, word.args[-1].value if word.args else None
        if amount is None:
            return None
        if word.op in ("lshr", "ashr"):
            start, end = amount, self.width
        elif word.op == "lane":
            start, end = amount * word.detail.bits, (amount + 1) * word.detail.bits
        else:
            return None
        if start % lane.bits or start + low + lane.bits > end:
            return None
        return self("lane", word.args[0], (start + low) // lane.bits, detail=lane)

    def _chosen(self, mask: Expr, word: Expr) -> Expr | None:
        if mask.op == "sub" and mask.args[0].value == 0 and mask.args[1].is_flag:
            return self("select", mask.args[1], word, 0)
        if mask.op == "add" and mask.args[1].value == self.mask and mask.args[0].is_flag:
            return self("select", mask.args[0], 0, word)
        return None

    def _selected(self, test: Expr, chosen: Expr, other: Expr) -> Expr | None:
        last = test.args[-1].value if test.args else None
        if test.is_flag and (chosen.value, other.value) == (1, 0):
            return test
        if (test.op, last) == ("ne", 0):
            return self("select", test.args[0], chosen, other)
        if (test.op, last) == ("eq", 0) or ((test.op, last) == ("xor", 1) and test.is_flag):
            return self("select", test.args[0], other, chosen)
        if (test.op, last) == ("sge", 0):
            return self("select", self("slt", *test.args), other, chosen)
        return None
