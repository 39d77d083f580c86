"""Recognises sums and products that are held in two or three words, from their carries."""

import itertools
from collections.abc import Iterator, Sequence

from autoise.summaries.expressions import Expr, ExprGraph, Roots, operands_of, sum_of, users_in
from autoise.summaries.samples import Samples
from autoise.summaries.vocabulary import Limb, Product, WideFactor

_MAX_ADDENDS, _MAX_PRODUCTS = 4, 12
_MAX_NODES = 160
"""A larger graph would still be too long to write or to draw."""

_Sum = list[Product]
"""Its factors' words are expressions."""


def with_wide_sums(graph: ExprGraph, roots: Roots, samples: Samples) -> Roots:
    if len(users_in(roots)) > _MAX_NODES:
        return roots
    sums = _Sums(graph, samples)
    roots = graph.rewritten(roots, sums.with_carries)
    while changes := next(sums.limbs(roots), None):
        roots = graph.replaced(roots, changes)
    return roots


class _Sums:
    def __init__(self, graph: ExprGraph, samples: Samples) -> None:
        self._graph, self._samples = graph, samples
        self._finished: set[Expr] = set()

    def with_carries(self, node: Expr) -> Expr | None:
        if node.op in ("add", "sub"):
            return self._merged(node)
        if node.op in ("ult", "select", "or") and node.is_flag:
            for addends in self._carrying(node):
                carry = self._limb([_word(addend) for addend in addends], 1)
                if self._samples.agree(carry, node):
                    return carry
        return None

    def _carrying(self, flag: Expr) -> Iterator[Sequence[Expr]]:
        """The ways to take apart the sums that it compares."""
        tests = [flag, *flag.args, *(inner for arg in flag.args for inner in arg.args)]
        for total, other in (test.args for test in tests if test.op == "ult"):
            if total.op != "add":
                continue
            cuts = [[total]]
            for cut in cuts:
                for at, own in enumerate(cut if len(cut) < _MAX_ADDENDS else ()):
                    cuts += [[*cut[:at], *own.args, *cut[at + 1 :]]] if own.op == "add" else []
            yield from cuts[1:]
            for cut in cuts[1:]:
                if other in cut and len(cut) > 2 and not any(own.value for own in cut):
                    rest = [own for at, own in enumerate(cut) if at != cut.index(other)]
                    yield other, self._graph.total((1, own) for own in rest)

    def _merged(self, node: Expr) -> Expr | None:
        """The carries of a sum, and of a sum that goes on from its low word, are one carry."""
        terms, found = operands_of(node, "add"), None
        while pair := next(self._chained(terms), None):
            places, term = pair
            terms = [term, *(own for at, own in enumerate(terms) if at not in places)]
            found = self._graph.total(terms)
        return found

    def _chained(
        self, terms: Sequence[tuple[int, Expr]]
    ) -> Iterator[tuple[tuple[int, int], tuple[int, Expr]]]:
        uppers = [(at, own) for at, term in enumerate(terms) if (own := self._upper(*term))]
        for (first, (sign, inner)), (second, (other, outer)) in itertools.permutations(uppers, 2):
            if sign == other and len(inner) + len(outer) <= _MAX_PRODUCTS:
                for at, product in enumerate(outer):
                    if (word := _alone(product)) and self._is_low_word(word, inner):
                        whole = [*inner, *outer[:at], *outer[at + 1 :]]
                        yield (first, second), (sign, self._limb(whole, 1))

    def _upper(self, sign: int, node: Expr) -> tuple[int, _Sum] | None:
        """A term of a sum of words, as the second word of a wide sum, with its sign."""
        if node.op in ("mulhu", "mulhs"):
            factors = (WideFactor((arg,), node.op == "mulhs") for arg in node.args)
            return sign, [Product(1, tuple(factors))]
        if node.op == "ult":
            return -sign, [_word(node.args[0]), _word(node.args[1], -1)]
        is_open = node.op == "limb" and node.detail.place == 1 and node not in self._finished
        return (sign, sum_of(node)) if is_open else None

    def _is_low_word(self, word: Expr, whole: _Sum) -> bool:
        graph = self._graph
        lows = [(sign, [factor.words[-1] for factor in factors]) for sign, factors in whole]
        terms = ((sign, graph("mul", *own) if own[1:] else own[0]) for sign, own in lows)
        return self._samples.agree(word, graph.total(terms))

    def limbs(self, roots: Roots) -> Iterator[dict[Expr, Expr]]:
        """For each wide sum whose low word is needed too, what its words replace."""
        users = users_in(roots)
        for carry in reversed(users):
            if not (upper := self._upper(1, carry)):
                continue
            top = carry
            while top not in roots and [user.op for user in users[top]] in (["add"], ["sub"]):
                top = users[top][0]
            terms = operands_of(top, "add", lambda own: len(users[own]) > 1 or own in roots)
            if (upper[0], carry) in terms:
                terms.remove((upper[0], carry))
            elif upper[0] > 0:
                top, terms = carry, []
            else:
                continue
            above = [_word(word, sign) for sign, word in terms]
            for whole, lows in self._with_low_words(upper[1], [*users]):
                whole, held = self._raised(whole, above, len(lows)), [*lows, top]
                limbs = [self._limb(whole, place) for place in range(len(held))]
                read = (arg for own in limbs for arg in own.args)
                is_apart = not any(arg.holds(own) for arg in read for own in held)
                is_whole = all(own.op == "limb" for own in limbs)
                if is_apart and is_whole and all(map(self._samples.agree, limbs, held)):
                    self._finished.update(limbs)
                    yield {old: new for old, new in zip(held, limbs, strict=True) if old is not new}

    def _with_low_words(
        self, whole: _Sum, nodes: Sequence[Expr]
    ) -> Iterator[tuple[_Sum, list[Expr]]]:
        """The sum with its low word; first, any that it is the upper two words of."""

        def low_word(own: _Sum) -> Expr | None:
            sums = (node for node in nodes if node.op in ("add", "sub", "mul"))
            return next((node for node in sums if self._is_low_word(node, own)), None)

        if not (middle := low_word(whole)):
            return
        for at, product in enumerate(whole):
            word = _alone(product)
            if word and (below := self._upper(1, word)) and (low := low_word(below[1])):
                yield self._raised(below[1], [*whole[:at], *whole[at + 1 :]], 1), [low, middle]
        yield whole, [middle]

    def _raised(self, whole: _Sum, above: _Sum, place: int) -> _Sum:
        """With more terms, so many words up. Each joins a number that has room for it."""
        whole, zeros = list(whole), (self._graph.constant(0),) * place
        for sign, (upper, *others) in above:
            word = upper.words[0]
            ways = [(upper, others)]
            if word.op == "mul" and not others and len(upper.words) == 1 and place == 1:
                ways[:0] = [
                    (WideFactor((a,)), [WideFactor((b,))]) for a, b in (word.args, word.args[::-1])
                ]
            fits = (
                (at, Product(sign, (high._replace(words=high.words + low.words), *rest)))
                for high, rest in ways
                for at, own in enumerate(whole)
                for low, *same in (own.factors, own.factors[::-1])
                if (own.sign, same, len(low.words), low.is_signed) == (sign, rest, place, False)
            )
            ranked = sorted(fits, key=lambda fit: _mixes_constants(fit[1].factors[0]))
            if ranked:
                whole[ranked[0][0]] = ranked[0][1]
            else:
                whole.append(Product(sign, (upper._replace(words=upper.words + zeros), *others)))
        return whole

    def _limb(self, whole: _Sum, place: int) -> Expr:
        words = [*dict.fromkeys(w for _, factors in whole for f in factors for w in f.words)]
        products = tuple(
            Product(sign, tuple(f._replace(words=(*map(words.index, f.words),)) for f in factors))
            for sign, factors in whole
        )
        return self._graph("limb", *words, detail=Limb(place, products))


def _word(word: Expr, sign: int = 1) -> Product:
    return Product(sign, (WideFactor((word,)),))


def _alone(product: Product) -> Expr | None:
    """The word that it adds, if that is all."""
    word: Expr = product.factors[0].words[0]
    return word if product == _word(word) else None


def _mixes_constants(factor: WideFactor) -> bool:
    return len({word.op == "constant" for word in factor.words}) > 1
