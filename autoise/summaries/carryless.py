"""Recognises carry-less products, however they are worked out.

A word that is bilinear over GF(2) in two others shows, on probes of one bit, which of their bits
it multiplies. Random probes then tell which word of the product it is.
"""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import xor

import numpy as np

from autoise.summaries.expressions import Expr, ExprGraph, Roots, operands_of, users_in
from autoise.summaries.samples import Samples, function_of

_MIN_ROWS = 4
"""The partial products that make it worth looking."""
_MAX_FAILURES, _RANDOM_PROBES = 8, 6
_SUMS = ("xor", "or")

_Pair = tuple[Expr, Expr]


def with_carryless_products(graph: ExprGraph, roots: Roots, samples: Samples) -> Roots:
    failed = set[tuple[Expr, _Pair]]()
    while len(failed) < _MAX_FAILURES:
        if not (trial := next((own for own in _trials(roots) if own not in failed), None)):
            break
        node, pair = trial
        found = _fitted(graph, node, *pair)
        if found and found.cost < node.cost and samples.agree(found, node):
            roots = graph.replaced(roots, {node: found})
        else:
            failed.add(trial)
    return roots


def _trials(roots: Roots) -> Iterator[tuple[Expr, _Pair]]:
    """Each whole XOR, the last first, with each pair of words that often meet in it."""
    users, source = users_in(roots), dict[Expr, Expr]()
    meetings = defaultdict[_Pair, list[Expr]](list)
    for node in users:
        own = {source[arg] for arg in node.args if arg.op != "constant"}
        if node.op in ("and", "select", "mul", "mulhu") and len(own) == 2:
            first, second = sorted(own, key=lambda word: word.number)
            meetings[first, second].append(node)
        source[node] = own.pop() if len(own) == 1 and node.op not in ("load", "lookup") else node
    often = {pair: rows for pair, rows in meetings.items() if len(rows) >= _MIN_ROWS}
    for node in reversed(users):
        if node.op in _SUMS and (node in roots or any(u.op not in _SUMS for u in users[node])):
            for pair, rows in often.items():
                if sum(map(node.holds, rows)) >= _MIN_ROWS:
                    yield node, pair


def _fitted(graph: ExprGraph, node: Expr, x: Expr, y: Expr) -> Expr | None:
    width, source = graph.width, random.Random(0)
    noise = [source.getrandbits(width) | 1 | 1 << width - 1 for _ in range(2)]
    probes = [(1 << at, noise[1]) for at in range(width)]
    probes += [(noise[0], 1 << at) for at in range(width)]
    probes += [
        (source.getrandbits(width), source.getrandbits(width)) for _ in range(_RANDOM_PROBES)
    ]
    probes = [(u & x.term.ones, v & y.term.ones) for u, v in probes]
    us, vs = np.array(probes, np.uint64).T
    corners = np.array([us, us, 0 * us, 0 * us]), np.array([vs, 0 * vs, vs, 0 * vs])
    bilinear = np.bitwise_xor.reduce(function_of(node, x, y)(*corners)).tolist()
    read = [sum(bool(bilinear[side + at]) << at for at in range(width)) for side in (0, width)]
    if not all(read):
        return None
    cases = [*zip(probes, bilinear, strict=True)][-_RANDOM_PROBES:]
    products = _products(graph, (x, y), read, cases)
    if not (product := min(products, key=lambda own: own.cost, default=None)):
        return None
    zero = graph.constant(0)
    others = (graph.replaced([node], dict.fromkeys(gone, zero))[0] for gone in ([x], [y], [x, y]))
    rest = Counter(term for other in others for _, term in operands_of(other, "xor"))
    return graph.joined("xor", [product, *(term for term, count in rest.items() if count % 2)])


def _products(
    graph: ExprGraph, pair: _Pair, read: Sequence[int], cases: Sequence[tuple[tuple[int, int], int]]
) -> Iterator[Expr]:
    """Those that fit the cases: of each word as it is, or of the bits that are read of it."""
    width = graph.width
    views = [{(graph.mask, 0), (mask, 0), (mask, (mask & -mask).bit_length() - 1)} for mask in read]
    for view in itertools.product(*map(sorted, views)):
        wholes = [
            _carryless(*((word & mask) >> low for word, (mask, low) in zip(own, view, strict=True)))
            for own, _ in cases
        ]
        for start in range(-width, 2 * width):
            windows = (whole << width >> width + start & graph.mask for whole in wholes)
            if all(window == seen for window, (_, seen) in zip(windows, cases, strict=True)):
                args = (
                    graph("and", graph("lshr", word, low), mask >> low)
                    for word, (mask, low) in zip(pair, view, strict=True)
                )
                yield _window(graph, [*args], start)


def _window(graph: ExprGraph, args: Sequence[Expr], start: int) -> Expr:
    if start <= 0:
        return graph("shl", graph("clmul", *args), -start)
    if start >= graph.width:
        return graph("lshr", graph("clmulh", *args), start - graph.width)
    if start == graph.width - 1:
        return graph("clmulr", *args)
    return graph("funnel", graph("clmulh", *args), graph("clmul", *args), graph.width - start)


def _carryless(a: int, b: int) -> int:
    return reduce(xor, (b << at for at in range(a.bit_length()) if a >> at & 1), 0)
