"""Makes word operations, in their simplest form and each only once in a block."""

from dataclasses import dataclass, field
from typing import TypeVar

from autoise import _native, ir
from autoise.ir import Word, WordOp
from autoise.ir.operations import (
    OPERATIONS,
    OPPOSITE_COMPARISON,
    WORD_MASK,
    at_width,
    mask_of,
    signed,
)
from autoise.passes.words import bits
from autoise.passes.words.bits import args_of, ones, width_of
from autoise.passes.words.poison import PoisonStop

AnyNode = TypeVar("AnyNode", bound=ir.Node)


@dataclass
class MadeCode:
    """What the builders of both widths have made."""

    source: ir.Node
    """The node that is being lowered."""
    nodes: list[ir.Node] = field(default_factory=list)
    poison_stops: list[PoisonStop] = field(default_factory=list)
    operations: dict[tuple[object, ...], WordOp] = field(default_factory=dict)


class Builder:
    """Call it with a row of the table and its arguments, to get the word that they make.

    One of 64 bits must be given words of 64 bits. One of 32 reads the low half of those, and may
    give one back, with anything in its high half. A value of fewer than 32 bits has no such bits.
    """

    def __init__(self, code: MadeCode, width: int = 32) -> None:
        self.code, self.width, self.type = code, width, ir.integer(width)
        self.all_ones, self.top = mask_of(width), width - 1

    def of_width(self, width: int) -> "Builder":
        return self if width == self.width else Builder(self.code, width)

    def add(self, node: AnyNode, source: ir.Node) -> AnyNode:
        """Exactly as given, at the place of `source`."""
        node.block, node.position, node.location = source.block, source.position, source.location
        self.code.nodes.append(node)
        return node

    def __call__(self, family: str, *given: Word) -> Word:
        op, args = at_width(family, self.width), [*map(self.low_word, given)]
        constants = [arg for arg in args if isinstance(arg, int)]
        if len(constants) == len(args):
            return _native.apply(op, constants)
        if OPERATIONS[op].commutes and isinstance(args[0], int):
            args.reverse()
        if OPERATIONS[op].shift_operand:
            args[-1] = self._wrapped_amount(args[-1])
        possible = bits.possible_ones(op, args)
        simpler = self._simplify(family, args) if possible else 0
        return self._made(op, args, possible) if simpler is None else simpler

    def ones(self, word: Word) -> int:
        return ones(word) & self.all_ones

    def sign_copies(self, word: Word) -> int:
        return bits.sign_copies(word, self.width)

    def args_of(self, word: Word, family: str) -> list[Word] | None:
        return args_of(word, at_width(family, self.width))

    def low_word(self, word: Word) -> Word:
        """The same to a reader of this width, without an extension that it would not see."""
        if isinstance(word, int):
            return word & self.all_ones
        return bits.unextended(word) if self.width == 32 else word

    def widened(self, word: Word, is_signed: bool = False) -> Word:
        """A 32-bit value as a word of this width.

        Where either extension will do it is the signed one, which a register usually has already.
        """
        if self.width == 32:
            return word
        if isinstance(word, int):
            return signed(word) & self.all_ones if is_signed else word & WORD_MASK
        is_signed |= not ones(word) >> 31 & 1
        is_extended = self.sign_copies(word) >= 32 if is_signed else not ones(word) >> 32
        if width_of(word) == 64 and is_extended:
            return word
        op, args = "sext64" if is_signed else "zext64", [bits.unextended(word)]
        return self._made(op, args, bits.possible_ones(op, args))

    def truncate(self, word: Word, width: int) -> Word:
        return self("and", word, mask_of(min(width, self.width)))

    def sign_extend(self, word: Word, width: int) -> Word:
        """Spreads the sign of a zero-extended value of `width` bits."""
        if width == self.width or not ones(word) >> (width - 1):
            return word
        if width == 1:
            return self.mask(word)
        return self("ashr", self("shl", word, self.width - width), self.width - width)

    def mask(self, condition: Word) -> Word:
        """All ones if `condition` is 1, and zero if it is 0."""
        if self.width == 64 and (narrow := bits.unextended(condition)) is not condition:
            return self.widened(self.of_width(32).mask(narrow), is_signed=True)
        if (test := self.args_of(condition, "slt")) and test[1] == 0:
            return self("ashr", test[0], self.top)
        test = self.args_of(condition, "ne")
        tested = self.args_of(test[0] if test and test[1] == 0 else condition, "and")
        if tested and isinstance(tested[1], int) and tested[1].bit_count() == 1:
            word, bit = tested[0], tested[1].bit_length() - 1
            shift = self.args_of(word, "lshr")
            if shift and isinstance(shift[1], int) and bit + shift[1] < self.width:
                word, bit = shift[0], bit + shift[1]
            return self("ashr", self("shl", word, self.top - bit), self.top)
        return self("sub", 0, condition)

    def _made(self, op: str, args: list[Word], possible: int) -> WordOp:
        source, made = self.code.source, self.code.operations
        key = (source.block, op, frozenset(args) if OPERATIONS[op].commutes else tuple(args))
        if key not in made:
            copies = bits.known_sign_copies(op, args)
            word = WordOp(self.type, args, op, ones=possible, sign_copies=copies)
            made[key] = self.add(word, source)
        return made[key]

    def _simplify(self, family: str, args: list[Word]) -> Word | None:
        match family, args:
            case "add" | "sub" | "or" | "xor" | "shl" | "lshr" | "ashr", [value, 0]:
                return value
            case "mul", [value, int(factor)] if factor.bit_count() == 1:
                return self("shl", value, factor.bit_length() - 1)
            case "sub", [value, int(amount)]:
                return self("add", value, -amount & self.all_ones)
            case "sub", [0, WordOp(self.type, [_, 1], family="and") as bit]:
                return self.mask(bit)
            case "sub", [0, WordOp(family="sext") as bit] if ones(bit) == 1:
                return self.mask(bit)
            case "sub" | "xor", [first, second] if first is second:
                return 0
            case "and" | "or", [first, second] if first is second:
                return first
            case "and", [value, int(mask)]:
                return self._simplify_mask(value, mask)
            case "xor", [WordOp(type_, tested, op), 1] if op in OPPOSITE_COMPARISON:
                opposite = OPERATIONS[OPPOSITE_COMPARISON[op]].family
                return self.of_width(type_.width)(opposite, *tested)
            case "xor", [WordOp(args=[bit], family="sext"), 1] if ones(bit) == 1:
                return self.widened(self.of_width(32)("xor", bit, 1))
            case "shl" | "lshr" | "ashr", [value, int(amount)]:
                return self._simplify_shift(family, value, amount)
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
                WordOp(self.type, [ir.WordNode() as a, ir.WordNode() as b], family="add") as total,
                addend,
            ]:
                # Either addend gives the carry. Always taking the same makes like sums look alike.
                usual = b if self.args_of(b, "mul") and not self.args_of(a, "mul") else a
                if addend in (a, b) and addend is not usual:
                    return self("ult", total, usual)
            case "slt", [self.all_ones, value]:
                return self("sge", value, 0)
        return None

    def _simplify_mask(self, value: Word, mask: int) -> Word | None:
        if mask == self.all_ones or not ones(value) & ~mask:
            return value
        if (inner := self.args_of(value, "and")) and isinstance(inner[1], int):
            return self("and", inner[0], inner[1] & mask)
        return self.widened(value) if mask == WORD_MASK else None

    def _simplify_shift(self, family: str, value: Word, amount: int) -> Word | None:
        match family, value:
            case _, WordOp(self.type, [source, int(first)], family=inner) if inner == family:
                overshoots = first + amount > self.top and family != "ashr"
                return 0 if overshoots else self(family, source, min(first + amount, self.top))
            case "shl", WordOp(self.type, [source, int(mask)], family="and") if (
                not ~mask << amount & self.all_ones
            ):
                return self("shl", source, amount)
            case "ashr", WordOp(self.type, [source, int(first)], family="shl"):
                if first == amount and self.sign_copies(source) >= amount:
                    return source
                if first == amount == 32:
                    return self.widened(source, is_signed=True)
            case "ashr", _ if self.sign_copies(value) == self.top:
                return value
        is_unsigned = family == "ashr" and not self.ones(value) >> self.top
        return self("lshr", value, amount) if is_unsigned else None

    def _simplify_funnel(self, high: Word, low: Word, amount: int) -> Word | None:
        down = self.width - amount
        if not self.ones(low) >> down:
            return self("shl", high, amount)
        if not ones(high) << amount & self.all_ones:
            return self("lshr", low, down)
        return self("ashr", low, down) if self.args_of(high, "ashr") == [low, self.top] else None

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
                self.code.poison_stops.append(PoisonStop(taken, condition))
                test = self("xor", condition, inverted)
                return self("and", taken, test if ones(taken) == 1 else self.mask(test))
            if taken == 1 and ones(base) == 1:
                self.code.poison_stops.append(PoisonStop(base, condition))
                return self("or", self("xor", condition, inverted), base)
            for family in ("xor", "or", "add", "sub"):
                pair = self.args_of(taken, family) or []
                if base in (pair[:1] if family == "sub" else pair):
                    change = pair[1] if pair[0] == base else pair[0]
                    test = self("xor", condition, inverted)
                    return self(family, base, self("select", test, change, 0))
        return None

    def _wrapped_amount(self, amount: Word) -> Word:
        """Shifts wrap their amount themselves."""
        match amount:
            case int():
                return amount & self.top
            case WordOp(args=[value, int(mask)], family="and") if mask & self.top == self.top:
                return value
            case WordOp(args=[narrow], family="zext" | "sext"):
                bare = self._wrapped_amount(narrow)
                return bare if width_of(bare) == 64 else self.widened(bare, is_signed=True)
        return amount
