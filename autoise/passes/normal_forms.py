"""Finds where code computes what a datapath does, although its operations are not the same.

The normal form of a sum, an XOR or an OR is the set of its terms, however they are associated. An
`add`, an `or` and an `xor` of disjoint bits are one operation, and a port can take a constant. Only
demanded bits are compared, so a mask or an extension that changes none of them is passed over.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, cast

from autoise import _native, ir
from autoise.ir import Word, WordOp
from autoise.ir.operations import OPERATIONS, WIDTHS, at_width, mask_of
from autoise.model.datapath import Datapath
from autoise.passes.words import LoweredFunction, bits
from autoise.passes.words.facts import KnownBits

_CHAINS = {
    at_width(link, width): at_width(chain, width)
    for link, chain in {"add": "add", "sub": "add", "xor": "xor", "or": "or"}.items()
    for width in WIDTHS
}
_MAX_TERMS = 64
# In goals: at one word for each step of a datapath, and in one function.
_WORK_FOR_A_STEP, _WORK = 60, 200_000


class Chain(NamedTuple):
    """A sum, an XOR or an OR, as its terms with their signs."""

    op: str
    terms: tuple[tuple[int, Word], ...]


Match = Mapping[Any, Word | Chain]
"""The code for each port and step of a pattern. For its output, any terms that are left over."""


class Pattern:
    """A datapath as words, which can be analysed like a function's."""

    def __init__(self, datapath: Datapath) -> None:
        self.ports = [ir.WordNode(ir.integer(width), []) for width in datapath.input_widths]
        self.immediate = ir.WordNode(ir.I32, [], ones=bits.low_bits(datapath.immediate_bits))
        self.steps: list[WordOp] = []
        self.outputs = datapath.interpret(self.ports, self.immediate, self._step)
        self.reads = Counter(arg for step in self.steps for arg in step.args)

    def _step(self, op: str, args: list[Word], table: tuple[int, ...]) -> Word:
        operation, type_ = OPERATIONS[op], ir.integer(OPERATIONS[op].width)
        if operation.commutes and isinstance(args[0], int):
            args.reverse()
        if operation.shift_operand and isinstance(args[-1], int):
            args[-1] %= operation.width
        step = ir.Lookup(type_, args, op, table=table) if table else WordOp(type_, args, op)
        self.steps.append(step)
        return step

    def demanded(self, output: Word, wanted: int) -> Counter[Word]:
        """The bits of each step on which the `wanted` bits of an output depend."""
        demanded = Counter({output: wanted})
        for step in reversed(self.steps):
            for place, arg in enumerate(step.args):
                demanded[arg] |= _bits_read(step, place, demanded[step])
        return demanded

    def is_open(self, operand: Word) -> bool:
        """Whether it is a port that is read once, and that so fits any word."""
        return operand in self.ports and self.reads[operand] == 1

    def is_inner(self, step: Word) -> bool:
        return self.reads[step] == 1 and step not in self.outputs


_Goal = tuple[Word | Chain, Word | Chain, int]
"""A part of the pattern, and code that must agree with it in these bits."""
_Way = tuple[list[_Goal], Match]


class Matcher:
    """Seeks one pattern in one function, by backtracking."""

    def __init__(self, pattern: Pattern, code: LoweredFunction, taken: dict[Word, Word]) -> None:
        self._pattern, self._known, self._taken = pattern, code.known, taken
        """`taken` has the words that are already steps of some pattern."""
        self._users = code.function.users
        self.work = _WORK

    def match(self, output: WordOp, root: WordOp, wanted: int) -> Match | None:
        self._output, self._root = output, root
        self.demanded = self._pattern.demanded(output, wanted)
        limit = self.work - _WORK_FOR_A_STEP * len(self._pattern.steps)
        states: list[_Way] = [([(output, root, wanted)], {})]
        while states and self.work > limit:
            goals, found = states.pop()
            if not goals:
                return found
            self.work -= 1
            ways = list(self._ways(*goals[0], found))
            states += [(first + goals[1:], {**found, **more}) for first, more in reversed(ways)]
        return None

    def views(self, word: Word, mask: int) -> list[Word]:
        """The word, and then what it is made from by masks and extensions that keep these bits."""
        match word:
            case WordOp(_, [inner, int(kept)], family="and") if (
                not mask & self._ones(inner) & ~kept
            ):
                return [word, *self.views(inner, mask)]
            case WordOp(type_, [WordOp(_, [inner, up]) as shl, int(down)], family="ashr"):
                is_extension = up == down and shl.op == at_width("shl", type_.width)
                if is_extension and self._is_extended(inner, down, down, mask, type_.width):
                    return [word, *self.views(inner, mask)]
        return [word]

    def _ways(
        self, own: Word | Chain, code: Word | Chain, mask: int, found: Match
    ) -> Iterator[_Way]:
        if isinstance(own, Chain) or isinstance(code, Chain):
            yield from self._ways_of_terms(cast(Chain, own), cast(Chain, code), mask)
            return
        views, earlier = self.views(code, mask), own if isinstance(own, int) else found.get(own)
        if isinstance(own, ir.Node) and isinstance(code, ir.Node):
            is_narrower = code.type.width < own.type.width
            if is_narrower or (own is self._output and code.type != own.type):
                return
        if earlier is not None:
            if isinstance(earlier, int) and isinstance(code, int):
                yield from [([], {})] * (not (earlier ^ code) & mask)
            elif not isinstance(earlier, Chain) and self.views(earlier, mask)[-1] is views[-1]:
                yield [], {}
        elif own is self._pattern.immediate:
            yield from [([], {own: code})] * (isinstance(code, int) and code <= bits.ones(own))
        elif isinstance(own, WordOp):
            for view in views[:1] if own is self._output else views:
                yield from ((goals, {own: view}) for goals in self._goals_of_step(own, view))
        else:
            yield from (([], {own: view}) for view in views[::-1] if view is not self._root)

    def _goals_of_step(self, step: WordOp, word: Word) -> Iterator[list[_Goal]]:
        mask = self.demanded[step]
        is_same = isinstance(word, WordOp) and self._taken.get(word) is step
        if isinstance(word, WordOp) and (is_same or self._is_free(word)):
            args = self._operands_as(step, word, mask)
            reads = [_bits_read(step, place, mask) for place in range(len(step.args))]
            for order in [args, args[::-1]][: bool(args) * (1 + OPERATIONS[step.op].commutes)]:
                yield list(zip(step.args, order, reads, strict=True))
        if self._is_free(word) and (op := _CHAINS.get(step.op)):
            yield from self._goals_of_chain(op, step, word, mask)
        match step:
            case WordOp(_, [inner, int(kept)], family="and") if not mask & self._ones(word) & ~kept:
                yield [(inner, word, mask & kept)]
            case WordOp(
                type_, [WordOp(_, [inner, int(up)], family="shl") as shl, int(down)], family="ashr"
            ) if shl.type == type_:
                shift = WordOp(type_, [inner, abs(up - down)], shl.op if up > down else step.op)
                value = [word] if up == down else self._operands_as(shift, word, mask)
                fits = value and value[1:] in ([], shift.args[1:])
                if fits and self._is_extended(value[0], up, down, mask, type_.width):
                    yield [(inner, value[0], _bits_read(shl, 0, self.demanded[shl]))]

    def _operands_as(self, step: WordOp, word: Word, mask: int) -> list[Word]:
        """With which the step's operation gives these bits of the word. Empty if it does not."""
        width = step.type.width
        match step.family, word:
            case "mul", WordOp(step.type, [value, int(amount)], family="shl"):
                return [value, 1 << amount]
            case "ashr" | "lshr", WordOp(
                step.type, [value, int(amount)], family="ashr" | "lshr"
            ) if not mask >> width - amount or not self._ones(value) >> width - 1:
                return word.args
            case "zext" | "sext", WordOp(_, [value], family="zext" | "sext") if (
                not mask >> 32 or not self._ones(value) >> 31 & 1
            ):
                return word.args
            case _, WordOp() if step.op == word.op:
                tables = (getattr(lookup, "table", ()) for lookup in (step, word))
                return word.args if next(tables) == next(tables) else []
        return []

    def _goals_of_chain(
        self, op: str, step: WordOp, root: Word, mask: int
    ) -> Iterator[list[_Goal]]:
        pattern, carried = self._pattern, mask_of(mask.bit_length())
        mask = carried if OPERATIONS[op].family == "add" else mask

        def own_link(word: Word) -> Word | None:
            is_link = isinstance(word, WordOp) and _CHAINS.get(word.op) == op
            return word if is_link and (word is step or pattern.is_inner(word)) else None

        def link(word: Word, opens_disjoint: bool) -> Word | None:
            bare = self.views(word, mask)[-1]
            is_own = word is root or len(self._users[word]) == len(self._users[bare]) == 1
            if not (is_own and isinstance(bare, WordOp) and self._is_free(bare)):
                return None
            if bare.type != step.type:
                return None
            shared = self._ones(bare.args[0]) & self._ones(bare.args[-1]) & carried
            if bare.op in _CHAINS.values() and not shared:
                return bare if opens_disjoint or word is root else None
            return bare if _CHAINS.get(bare.op) == op else None

        def rank(term: tuple[int, Word]) -> tuple[bool, bool]:
            """Steps fit the fewest terms, and open ports fit any."""
            return not isinstance(term[1], WordOp), pattern.is_open(term[1])

        def age(term: tuple[int, Word]) -> float:
            word = term[1]
            return -word.position if isinstance(word, ir.Node) and self._is_here(word) else 1

        own = Chain(op, tuple(sorted(_terms(op, step, own_link), key=rank)))
        forms = [
            _terms(op, root, lambda w: link(w, False)),
            _terms(op, root, lambda w: link(w, True)),
        ]
        for terms in dict.fromkeys(tuple(sorted(terms, key=age)) for terms in forms):
            if terms != ((1, root),):
                marked = own._replace(op=op if step is self._output else "")
                yield [(marked, Chain(op, terms), mask)]

    def _ways_of_terms(self, own: Chain, code: Chain, mask: int) -> Iterator[_Way]:
        """Gives each term of the pattern one of the code's. The last open port takes all the rest.

        Only an `own` chain that names its operation, which is the output's, may leave any over.
        """
        if not own.terms:
            yield from [([], {self._output: code})] * bool(own.op) if code.terms else [([], {})]
            return
        (sign, operand), *others = own.terms
        if not others and self._pattern.is_open(operand) and len(code.terms) > 1:
            rest = tuple((sign * given, word) for given, word in code.terms)
            yield from [([], {operand: code._replace(terms=rest)})] * (max(dict(rest)) > 0)
            return
        for at, (given, word) in enumerate(code.terms):
            if given != sign and isinstance(word, int):
                given, word = sign, -word & OPERATIONS[code.op].mask
            if given == sign:
                left = code._replace(terms=code.terms[:at] + code.terms[at + 1 :])
                yield [(operand, word, mask), (own._replace(terms=(*others,)), left, mask)], {}
                if self._pattern.is_open(operand):
                    return

    def _facts(self, word: ir.WordNode) -> KnownBits:
        return self._known.get(word, KnownBits(word.all_ones))

    def _ones(self, word: Word) -> int:
        return word if isinstance(word, int) else self._facts(word).ones

    def _is_extended(self, word: Word, up: int, down: int, mask: int, width: int) -> bool:
        """Whether a shift up and then a signed one down do no more to these bits than move them."""
        if not isinstance(word, int):
            ones, copies = self._facts(word)
            word = ir.WordNode(word.type, [], ones=ones, sign_copies=copies)
        return not mask >> width - down or bits.sign_copies(word, width) >= up

    def _is_here(self, word: ir.Node) -> bool:
        return word.block is self._root.block

    def _is_free(self, word: Word) -> bool:
        return isinstance(word, WordOp) and self._is_here(word) and word not in self._taken


def _terms(op: str, root: Word, link: Callable[[Word], Word | None]) -> list[tuple[int, Word]]:
    """With one constant at most. `link` gives the operation to open for a word, if there is one."""
    terms, constant, pending = list[tuple[int, Word]](), 0, [(1, root)]
    while pending:
        sign, word = pending.pop()
        if isinstance(word, int):
            constant = _native.apply(op, [constant, sign * word & OPERATIONS[op].mask])
        elif isinstance(opened := link(word), WordOp) and len(terms + pending) < _MAX_TERMS:
            pending += zip(
                (sign, -sign if opened.family == "sub" else sign), opened.args, strict=True
            )
        else:
            terms.append((sign, word))
    return terms + [(1, constant)] * bool(constant)


def _bits_read(step: WordOp, place: int, wanted: int) -> int:
    """Also of a constant, which the code's may differ from."""
    if isinstance(step.args[place], int) and step.family not in ("xor", "or", "add", "sub", "mul"):
        return wanted if step.family == "and" else step.all_ones
    return bits.bits_read(step, place, wanted)
