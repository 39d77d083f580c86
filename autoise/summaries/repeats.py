"""Recognises a step that is taken again and again, even if a compiler has blended the copies.

Any small piece of the graph may be the step. It is iterated from every value, and where that gives
the values of a later expression, the expression is so many steps.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from autoise.summaries.expressions import Expr, ExprGraph, Roots, Template, cone, users_in, uses_in
from autoise.summaries.samples import Samples, digests, function_of

_MIN_NODES = 8
"""Of a graph that is worth it."""
_MIN_STEP, _MAX_STEP = 3, 12
"""In operations."""
_MAX_PIECES, _MAX_TRIED, _MAX_TIMES, _MAX_NAMES = 120, 6, 64, 8


def with_repeated_step(graph: ExprGraph, roots: Roots, samples: Samples) -> Iterator[Roots]:
    """For each step that is found more than once."""
    nodes = [node for node in cone(roots) if node.op != "constant"]
    if sum(bool(node.args) for node in nodes) < _MIN_NODES:
        return
    pieces = Counter(itertools.islice(_pieces(graph, roots), _MAX_PIECES))
    likeliest = sorted(pieces, key=lambda step: (-min(pieces[step], 2), -step.cost))
    smallest = sorted(pieces, key=lambda step: (-pieces[step], step.cost))
    for step in dict.fromkeys(likeliest[: _MAX_TRIED // 2] + smallest[: _MAX_TRIED // 2]):
        found = graph.replaced(roots, _iterations(graph, nodes, step, samples))
        if sum(node.detail.times for node in cone(found) if node.op == "repeat") > 1:
            yield found


def _pieces(graph: ExprGraph, roots: Roots) -> Iterator[Expr]:
    """Functions of one word, which read it twice. Their other values are operands, or else 0."""
    users, zero = users_in(roots), graph.constant(0)
    for start, own in users.items():
        if len(own) < 2 or start.op == "constant":
            continue
        inside: dict[Expr, set[Expr]] = {start: set()}
        for node in users:
            if node is start or not node.holds(start) or node.op == "load":
                continue
            if any(arg.holds(start) and arg not in inside for arg in node.args):
                continue
            piece = {node}.union(*(inside.get(arg, ()) for arg in node.args))
            if len(piece) > _MAX_STEP:
                continue
            inside[node] = piece
            if len(piece) >= _MIN_STEP and len(piece.intersection(own)) > 1:
                outside = {a for own in piece for a in own.args if a.op != "constant"} - piece
                outside.remove(start)
                choices = [dict.fromkeys(outside, zero)]
                choices += [{}] if outside and all(map(_is_operand, outside)) else []
                for choice in choices:
                    (step,) = graph.replaced([node], choice | {start: graph.parameter(0)})
                    # A line has no names for values inside its step.
                    uses = [count for own, count in uses_in([step]).items() if own.args]
                    if len(uses) >= _MIN_STEP and max(uses) == 1:
                        yield step


def _is_operand(node: Expr) -> bool:
    """State is none: a line may write it between two uses of the step."""
    return node.op == "name" and not node.detail.startswith("s")


def _iterations(
    graph: ExprGraph, nodes: Sequence[Expr], step: Expr, samples: Samples
) -> dict[Expr, Expr]:
    """The expressions that are the step, repeated. A word may be XORed in before or after."""
    words = [node for node in nodes if node.op in ("name", "load")][:_MAX_NAMES]
    fixed = [word for word in words if step.holds(word)]
    apply, constants = function_of(step, graph.parameter(0), *fixed), samples.rows(fixed)
    zero = graph.constant(0)
    ends = [(n, w) for n in nodes for w in (zero, *words) if n.args and (w is zero or n.holds(w))]
    end_rows = samples.rows([n for n, _ in ends]) ^ samples.rows([w for _, w in ends])
    end_of = dict(zip(digests(end_rows).tolist()[::-1], ends[::-1], strict=True))
    known = np.array([*end_of], np.uint64)
    starts = [(node, zero) for node in nodes] + [*itertools.combinations(words, 2)]
    best: dict[Expr, tuple[int, Expr, tuple[Expr, Expr]]] = {}
    times, seen = min(_MAX_TIMES, len(nodes) // 2), set[Expr]()
    while starts:
        rows = samples.rows([a for a, _ in starts]) ^ samples.rows([b for _, b in starts])
        reached = np.array([digests(rows := apply(rows, *constants)) for _ in range(times)])
        for count, place in np.argwhere(np.isin(reached, known)).tolist():
            (node, after), start = end_of[int(reached[count, place])], starts[place]
            is_before = all(own is zero or (own is not node and node.holds(own)) for own in start)
            is_fresh = (reached[:count, place] != reached[count, place]).all()
            if is_before and is_fresh and (node not in best or count >= best[node][0]):
                best[node] = count + 1, after, start
        starts = [(n, word) for n in best if n not in seen and best[n][0] > 1 for word in words]
        seen.update(best)
    return _confirmed(graph, step, best, samples)


def _confirmed(
    graph: ExprGraph,
    step: Expr,
    found: dict[Expr, tuple[int, Expr, tuple[Expr, Expr]]],
    samples: Samples,
) -> dict[Expr, Expr]:
    """From the last on, passing over those that are then inside another."""
    changes, covered, needed = {}, 0, 0
    for node in sorted(found, key=lambda node: -node.number):
        if node.held & covered == node.held and node.held & needed != node.held:
            continue
        times, after, start = found[node]
        own = graph(
            "xor", graph("repeat", graph("xor", *start), detail=Template(times, step)), after
        )
        if not own.holds(node) and samples.agree(own, node):
            changes[node], covered = own, covered | node.held
            needed = needed & ~node.held | own.held
    return changes
