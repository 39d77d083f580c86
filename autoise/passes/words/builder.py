"""Makes word operations, in their simplest form and each only once in a block."""

from typing import TypeVar

from autoise import _native, ir
from autoise.ir import Word, WordOp
from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, WORD_MASK
from autoise.passes.words import bits
from autoise.passes.words.bits import args_of, low_bits, ones, sign_copies
from autoise.passes.words.poison import PoisonStop

AnyNode = TypeVar("AnyNode", bound=ir.Node)


class Builder:
    """Call it with an operation and its arguments, to get the word that they make."""

    source: ir.Node
    """The node that is being lowered."""

    def __init__(self) -> None:
        self.nodes: list[ir.Node] = []
        self.poison_stops: list[PoisonStop] = []
        self._made: dict[tuple[object, ...], WordOp] = {}

    def add(self, node: AnyNode, source: ir.Node) -> AnyNode:
        """Exactly as given, at the place of `source`."""
        node.block, node.position, node.location = source.block, source.position, source.location
        self.nodes.append(node)
        return node

    def __call__(self, op: str, *given: Word) -> Word:
        constants = [arg for arg in given if isinstance(arg, int)]
        if len(constants) == len(given):
            return _native.apply(op, constants)
        args, operation = list(given), OPERATIONS[op]
        if operation.commutes and isinstance(args[0], int):
            args.reverse()
        if operation.shift_operand:
            args[-1] = _wrapped_amount(args[-1])
        possible = bits.possible_ones(op, args)
        simpler = self._simplify(op, args) if possible else 0
        if simpler is not None:
            return simpler
        key = (self.source.block, op, frozenset(args) if operation.commutes else tuple(args))
        if key not in self._made:
            copies = bits.known_sign_copies(op, args)
            made = WordOp(ir.I32, args, op, ones=possible, sign_copies=copies)
            self._made[key] = self.add(made, self.source)
        return self._made[key]

    def truncate(self, word: Word, width: int) -> Word:
        return self("and", word, low_bits(width))

    def sign_extend(self, word: Word, width: int) -> Word:
        """Spreads the sign of a zero-extended value of `width` bits."""
        if width == 32 or not ones(word) >> (width - 1):
            return word
        if width == 1:
            return self.mask(word)
        return self("ashr", self("shl", word, 32 - width), 32 - width)

    def mask(self, condition: Word) -> Word:
        """All ones if `condition` is 1, and zero if it is 0."""
        if (test := args_of(condition, "slt")) and test[1] == 0:
            return self("ashr", test[0], 31)
        test = args_of(condition, "ne")
        tested = args_of(test[0] if test and test[1] == 0 else condition, "and")
        if tested and isinstance(tested[1], int) and tested[1].bit_count() == 1:
            word, bit = tested[0], tested[1].bit_length() - 1
            shift = args_of(word, "lshr")
            if shift and isinstance(shift[1], int) and bit + shift[1] < 32:
                word, bit = shift[0], bit + shift[1]
            return self("ashr", self("shl", word, 31 - bit), 31)
        return self("sub", 0, condition)

    def _simplify(self, op: str, args: list[Word]) -> Word | None:
        match op, args:
            case "add" | "sub" | "or" | "xor" | "shl" | "lshr" | "ashr", [value, 0]:
                return value
            case "mul", [value, int(factor)] if factor.bit_count() == 1:
                return self("shl", value, factor.bit_length() - 1)
            case "sub", [value, int(amount)]:
                return self("add", value, -amount & WORD_MASK)
            case "sub", [0, WordOp(op="and", args=[_, 1]) as bit]:
                return self.mask(bit)
            case "sub" | "xor", [first, second] if first is second:
                return 0
            case "and" | "or", [first, second] if first is second:
                return first
            case "and", [value, int(mask)]:
                return self._simplify_mask(value, mask)
            case "xor", [WordOp(op=str(test), args=tested), 1] if test in OPPOSITE_COMPARISON:
                return self(OPPOSITE_COMPARISON[test], *tested)
            case "shl" | "lshr" | "ashr", [value, int(amount)]:
                return self._simplify_shift(op, value, amount)
            case "funnel", [high, low, int(amount)]:
                return self._simplify_funnel(high, low, amount)
            case "select", [condition, chosen, other]:
                return self._simplify_select(condition, chosen, other)
            case "ne", [value, 0] if ones(value) == 1:
                return value
            case "eq", [value, 0] if ones(value) == 1:
                return self("xor", value, 1)
            case "ult", [_, 0]:
                return 0
            case "ult", [first, second] if first is second:
                return 0
            case "ult", [
                WordOp(op="add", args=[ir.WordNode() as a, ir.WordNode() as b]) as total,
                addend,
            ]:
                # Either addend gives the carry. Always taking the same makes like sums look alike.
                usual = b if b.op == "mul" and a.op != "mul" else a
                if addend in (a, b) and addend is not usual:
                    return self("ult", total, usual)
            case "slt", [int(bound), value] if bound == WORD_MASK:
                return self("sge", value, 0)
        return None

    def _simplify_mask(self, value: Word, mask: int) -> Word | None:
        if not ones(value) & ~mask:
            return value
        if (inner := args_of(value, "and")) and isinstance(inner[1], int):
            return self("and", inner[0], inner[1] & mask)
        return None

    def _simplify_shift(self, op: str, value: Word, amount: int) -> Word | None:
        match op, value:
            case _, WordOp(op=inner, args=[source, int(first)]) if inner == op:
                overshoots = first + amount > 31 and op != "ashr"
                return 0 if overshoots else self(op, source, min(first + amount, 31))
            case "shl", WordOp(op="and", args=[source, int(mask)]) if (
                not ~mask << amount & WORD_MASK
            ):
                return self("shl", source, amount)
            case "ashr", WordOp(op="shl", args=[source, int(first)]):
                if first == amount and sign_copies(source) >= amount:
                    return source
            case "ashr", _ if sign_copies(value) == 31:
                return value
        return self("lshr", value, amount) if op == "ashr" and not ones(value) >> 31 else None

    def _simplify_funnel(self, high: Word, low: Word, amount: int) -> Word | None:
        if not ones(low) >> (32 - amount):
            return self("shl", high, amount)
        if not ones(high) << amount & WORD_MASK:
            return self("lshr", low, 32 - amount)
        return self("ashr", low, 32 - amount) if args_of(high, "ashr") == [low, 31] else None

    def _simplify_select(self, condition: Word, chosen: Word, other: Word) -> Word | None:
        """Uses a mask wherever one does the job, because a select in software is a branch.

        A select stops the poison of the arm that it does not choose, and a mask does not.
        """
        if isinstance(condition, int):
            return chosen if condition else other
        if chosen == other:
            return chosen
        for inverted, (taken, base) in enumerate([(chosen, other), (other, chosen)]):
            if base == 0:
                self.poison_stops.append(PoisonStop(taken, condition))
                test = self("xor", condition, inverted)
                return self("and", taken, test if ones(taken) == 1 else self.mask(test))
            if taken == 1 and ones(base) == 1:
                self.poison_stops.append(PoisonStop(base, condition))
                return self("or", self("xor", condition, inverted), base)
            for op in ("xor", "or", "add", "sub"):
                pair = args_of(taken, op) or []
                if base in (pair[:1] if op == "sub" else pair):
                    change = pair[1] if pair[0] == base else pair[0]
                    test = self("xor", condition, inverted)
                    return self(op, base, self("select", test, change, 0))
        return None


def _wrapped_amount(amount: Word) -> Word:
    """Shifts wrap their amount themselves."""
    match amount:
        case int():
            return amount & 31
        case WordOp(op="and", args=[value, int(mask)]) if mask & 31 == 31:
            return value
    return amount
