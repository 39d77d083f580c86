"""Recognises maps that are linear over GF(2), and writes each in its fewest shifts and masks.

It follows where every bit goes, so it does not matter in how many stages the bits were moved.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

from autoise.ir.operations import mask_of
from autoise.summaries.expressions import Expr, ExprGraph, Roots

_MAX_DIAGONALS = 160
_MIN_GATHERED = 4
"""The shifts that a product or a gathering of bits must take the place of."""

_Diagonals = dict[int, int]
"""By a shift to the left, the mask that is applied to a word after it."""
_Map = dict[Expr, _Diagonals]
"""The XOR of all of these. A constant is a mask on the word of all ones."""


def with_linear_maps(graph: ExprGraph, roots: Roots) -> Roots:
    return graph.rewritten(roots, _Maps(graph).shorter)


class _Maps:
    def __init__(self, graph: ExprGraph) -> None:
        self._graph, self._width, self._ones = graph, graph.width, graph.constant(-1)
        self._maps: dict[Expr, _Map] = {}

    def shorter(self, node: Expr) -> Expr | None:
        found = self._map_of(node)
        if node in found or not any(arg.args for arg in node.args):
            return None
        least = sum(min(len(own), _MIN_GATHERED) for own in found.values())
        if 2 * least + reduce(or_, (word.held for word in found), 0).bit_count() > node.cost:
            return None
        if (other := self._written(found)).cost >= node.cost:
            return None
        self._maps.setdefault(other, found)
        return other

    def _map_of(self, node: Expr) -> _Map:
        if node not in self._maps:
            found = self._followed(node)
            if found is None or sum(map(len, found.values())) > _MAX_DIAGONALS:
                found = {node: {0: node.term.ones}}
            self._maps[node] = found
        return self._maps[node]

    def _followed(self, node: Expr) -> _Map | None:
        if node.op == "constant":
            return _moved({self._ones: {0: node.detail}}, 0, -1)
        width, full, of = self._width, self._graph.mask, self._map_of
        match node.op, node.args, node.args[-1].value if node.args else None:
            case "xor", [a, b], _:
                return _sum(of(a), of(b))
            case "or" | "add", [a, b], _ if not _ones_of(of(a)) & _ones_of(of(b)):
                return _sum(of(a), of(b))
            case "and", [a, _], int(mask) if a.op == "or" and a in of(a):
                # The two may overlap where the mask then clears them.
                first, second = (_moved(of(own), 0, mask) for own in a.args)
                overlap = _ones_of(first) & _ones_of(second)
                return _moved(of(a), 0, mask) if overlap else _sum(first, second)
            case "and", [a, _], int(mask):
                return _moved(of(a), 0, mask)
            case "shl" | "lshr", [a, _], int(amount):
                return _moved(of(a), amount if node.op == "shl" else -amount, full)
            case "funnel", [a, b, _], int(amount):
                return _sum(_moved(of(a), amount, full), _moved(of(b), amount - width, full))
            case "lane", [a, _], int(index) if not node.detail.is_signed:
                return _moved(of(a), -index * node.detail.bits, mask_of(node.detail.bits))
            case "bswap" | "bitreverse", [a], _:
                return {word: _flipped(own, 0, self._flip(node.op)) for word, own in of(a).items()}
        return None

    def _flip(self, op: str) -> int:
        """What it XORs into the number of each bit."""
        return self._width - (8 if op == "bswap" else 1)

    def _written(self, found: _Map) -> Expr:
        graph, terms = self._graph, list[Expr]()
        left = {word: dict(own) for word, own in found.items()}
        if constant := left.pop(self._ones, None):
            terms.append(graph.constant(reduce(lambda a, b: a ^ b, constant.values())))
        for word, own in list(left.items()):
            if len(own) >= _MIN_GATHERED and (whole := self._gathered(word, own)):
                terms.append(whole)
                del left[word]
            elif len(own) > 1:
                del left[word]
                view, own = min(self._views(word, own), key=lambda view: len(view[1]))
                left = _sum(left, {view: own})
        shifts = {(word, by): mask for word, own in left.items() for by, mask in own.items()}
        terms += self._funnels(shifts)
        terms += [self._masked(self._shifted(*shift), mask) for shift, mask in shifts.items()]
        ones = [term.term.ones for term in terms]
        is_disjoint = sum(ones) == reduce(or_, ones, 0)
        return graph.joined("or" if is_disjoint else "xor", terms)

    def _views(self, word: Expr, own: _Diagonals) -> Iterator[tuple[Expr, _Diagonals]]:
        """The same bits, as taken from the word, and from it with its bytes or bits reversed."""
        yield word, own
        for op in ("bswap", "bitreverse") if _count(own) <= self._width else ():
            turned = _flipped(own, self._flip(op), 0)
            if len(turned) < len(own):
                yield self._graph(op, word), turned

    def _funnels(self, shifts: dict[tuple[Expr, int], int]) -> Iterator[Expr]:
        """Takes out the pairs that are two halves of a rotation or a funnel shift."""
        for is_rotation in (True, False):
            for high, by in [shift for shift in shifts if shift[1] > 0]:
                for low in [word for word, other in shifts if other == by - self._width]:
                    halves = (high, by), (low, by - self._width)
                    masks = [shifts[half] for half in halves]
                    is_whole = masks == [self._shifted(*half).term.ones for half in halves]
                    if low is high if is_rotation else is_whole:
                        yield self._masked(self._graph("funnel", high, low, by), sum(masks))
                        del shifts[halves[0]], shifts[halves[1]]
                        break

    def _gathered(self, word: Expr, own: _Diagonals) -> Expr | None:
        """As a parity, as bits that keep their order, or as a product with a constant."""
        graph, written = self._graph, reduce(or_, own.values())
        read = reduce(or_, (_shift(mask, -by) for by, mask in own.items()))
        if written.bit_count() == 1:
            parity = graph("and", graph("popcount", self._masked(word, read)), 1)
            return graph("shl", parity, written.bit_length() - 1)
        is_one_to_one = _count(own) == read.bit_count() == written.bit_count()
        if is_one_to_one and sorted(_moves(own)) == [
            *zip(_bits(read), _bits(written), strict=True)
        ]:
            packed = graph("pext", word, read) if read & read + 1 else word
            return graph("pdep", packed, written) if written & written + 1 else packed
        for op, low in (("clmul", 0), ("clmulh", self._width), ("clmulr", self._width - 1)):
            if len(own) > _MIN_GATHERED and all(0 <= by + low < self._width for by in own):
                for mask in (word.term.ones, read):
                    if all(_shift(mask, by) & graph.mask == own[by] for by in own):
                        factor = sum(1 << by + low for by in own)
                        return graph(op, self._masked(word, mask), factor)
        return None

    def _shifted(self, word: Expr, by: int) -> Expr:
        return self._graph("shl" if by > 0 else "lshr", word, abs(by))

    def _masked(self, word: Expr, mask: int) -> Expr:
        return self._graph("and", word, mask)


def _shift(mask: int, by: int) -> int:
    return mask << by if by > 0 else mask >> -by


def _moved(found: _Map, by: int, kept: int) -> _Map:
    moved = (
        (word, {old + by: new for old, mask in own.items() if (new := _shift(mask, by) & kept)})
        for word, own in found.items()
    )
    return {word: own for word, own in moved if own}


def _sum(first: _Map, second: _Map) -> _Map:
    total = dict(first)
    for word, own in second.items():
        both = dict(total.get(word, {}))
        for by, mask in own.items():
            both[by] = both.get(by, 0) ^ mask
        total[word] = both
    return _moved(total, 0, -1)


def _ones_of(found: _Map) -> int:
    return reduce(or_, (mask for own in found.values() for mask in own.values()), 0)


def _count(own: _Diagonals) -> int:
    return sum(mask.bit_count() for mask in own.values())


def _bits(mask: int) -> list[int]:
    return [at for at in range(mask.bit_length()) if mask >> at & 1]


def _moves(own: _Diagonals) -> Iterator[tuple[int, int]]:
    """From which bit to which."""
    return ((to - by, to) for by, mask in own.items() for to in _bits(mask))


def _flipped(own: _Diagonals, source: int, target: int) -> _Diagonals:
    """With these XORed into the numbers of the bits that it reads and writes."""
    found = defaultdict[int, int](int)
    for at, to in ((at ^ source, to ^ target) for at, to in _moves(own)):
        found[to - at] ^= 1 << to
    return dict(found)
