"""Recognises an expression that behaves as one word of the vocabulary does on earlier values."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from autoise.ir.operations import signed
from autoise.proof.evaluation import CASES, Values
from autoise.summaries.expressions import Expr, ExprGraph, Roots, Template, cone
from autoise.summaries.samples import Samples, digests, function_of
from autoise.summaries.vocabulary import Lane

_MAX_PAIRED = 40
"""Beyond so many values, only functions of one are tried."""
_UNARY = ("abs", "popcount", "clz", "ctz", "bswap", "bitreverse")
_BINARY = (
    *("add", "sub", "and", "or", "xor"),
    *("umin", "umax", "smin", "smax", "addsat", "subsat"),
)

_Maker = Callable[..., Expr]
"""From a graph and the operands."""


def with_functions(graph: ExprGraph, roots: Roots, samples: Samples) -> Roots:
    nodes = cone(roots)
    targets = [node for node in nodes if any(arg.args for arg in node.args) and node.op != "load"]
    if not targets:
        return roots
    changes: dict[Expr, Expr] = {}
    for node, other in (*_alike(graph, nodes, targets, samples), *_clamps(graph, nodes, samples)):
        if other.cost < changes.get(node, node).cost and samples.agree(other, node):
            changes[node] = other
    return graph.replaced(roots, changes)


def _alike(
    graph: ExprGraph, nodes: Sequence[Expr], targets: Sequence[Expr], samples: Samples
) -> Iterator[tuple[Expr, Expr]]:
    by_digest = defaultdict[int, list[Expr]](list)
    for node, digest in zip(targets, digests(samples.rows(targets)).tolist(), strict=True):
        # One that nearly always has one value would be taken for any other such.
        if np.unique(samples(node), return_counts=True)[1].max() < CASES * 7 // 8:
            by_digest[digest].append(node)
    rows, known = samples.rows(nodes), np.array([*by_digest], np.uint64)
    for maker, arity, apply in _library(graph.width):
        if arity == 2 and len(nodes) > _MAX_PAIRED:
            continue
        found = digests(apply(rows) if arity == 1 else apply(rows[:, None], rows[None]))
        for places in np.argwhere(np.isin(found, known)).tolist():
            args = [nodes[place] for place in places]
            for node in by_digest[int(found[tuple(places)])] if len(set(args)) == arity else ():
                if all(arg is not node and node.holds(arg) for arg in args):
                    yield node, maker(graph, *args)


@cache
def _library(width: int) -> list[tuple[_Maker, int, Callable[..., Values]]]:
    def called(op: str) -> _Maker:
        return lambda graph, *args: graph(op, *args)

    def in_lanes(op: str, lane: Lane) -> _Maker:
        def make(graph: ExprGraph, *args: Expr) -> Expr:
            own = (graph("lane", graph.parameter(n), graph.index, detail=lane) for n in range(2))
            return graph("pack", *args, detail=Template(width // lane.bits, graph(op, *own)))

        return make

    unary: list[_Maker] = [lambda _, x: x, *map(called, _UNARY)]
    binary: list[_Maker] = [
        *map(called, _BINARY + ("mulhu", "mulhs") * (width == 32)),
        lambda graph, x, amount: graph("funnel", x, x, amount),
        lambda graph, x, amount: graph("funnel", x, x, graph("sub", 0, amount)),
        *(in_lanes(op, Lane(bits)) for op in ("add", "sub") for bits in (8, 16)),
    ]
    blank, library = ExprGraph(width), []
    for arity, makers in enumerate((unary, binary), 1):
        cut = [blank.name(name) for name in "xy"[:arity]]
        library += [(maker, arity, function_of(maker(blank, *cut), *cut)) for maker in makers]
    return library


def _clamps(
    graph: ExprGraph, nodes: Sequence[Expr], samples: Samples
) -> Iterator[tuple[Expr, Expr]]:
    """The bounds are the least and the greatest value that an expression is seen to have."""
    choices = [node for node in nodes if node.op in ("select", "umin", "umax", "smin", "smax")]
    if not choices:
        return
    spare = 64 - graph.width
    values = (np.array([*map(samples, nodes)]) << spare).view(np.int64) >> spare
    for node, own in zip(nodes, values, strict=True):
        least, most = int(own.min()), int(own.max())
        is_bounded = (
            signed(1 << graph.width - 1, graph.width) < least < most - 1 < graph.mask // 2 - 1
        )
        if is_bounded and any(map(node.holds, choices)):
            for place in np.flatnonzero((values.clip(least, most) == own).all(axis=1)).tolist():
                word = nodes[place]
                exceeds = values[place].min() < least and values[place].max() > most
                if exceeds and node.holds(word):
                    yield node, graph("clamp", word, least, most)
