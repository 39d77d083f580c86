"""Recognises the same work on each byte or half of some words, summed or packed into a word."""

from collections.abc import Iterator

from autoise.ir.operations import mask_of
from autoise.summaries.expressions import (
    Expr,
    ExprGraph,
    Roots,
    Template,
    cone,
    operands_of,
    users_in,
)
from autoise.summaries.samples import Samples

_LANE_BITS = (8, 16)
_MAX_BODY = 12
"""In operations."""
_MAX_PARTS = 40
"""Of the last expressions before a word, which may be the work of one of its lanes."""


def with_lanes(graph: ExprGraph, roots: Roots, samples: Samples) -> Roots:
    users, changes = users_in(roots), {}
    for node, own in users.items():
        is_inner = node not in roots and all(user.op == node.op for user in own)
        if node.op in ("add", "sub", "or", "xor") and not is_inner:
            found = (*_sums(graph, node, samples), *_packs(graph, node, samples))
            if found and (best := min(found, key=lambda other: other.cost)).cost < node.cost:
                changes[node] = best
    return graph.replaced(roots, changes)


def _sums(graph: ExprGraph, node: Expr, samples: Samples) -> Iterator[Expr]:
    terms = operands_of(node, "add")
    for bits in _LANE_BITS if len(terms) > 1 else ():
        for sign, first in terms:
            if _index_of(first, bits) != 0:
                continue
            left, times = list(terms), 0
            while times < graph.width // bits:
                own = _in_lane(graph, first, bits, times)
                alike = (term for term in left if term[0] == sign and samples.agree(term[1], own))
                if not (term := next(alike, None)):
                    break
                left.remove(term)
                times += 1
            if times > 1 and (total := _over_lanes(graph, "sum", first, bits, times)):
                yield graph.total([(sign, total), *left])


def _packs(graph: ExprGraph, node: Expr, samples: Samples) -> Iterator[Expr]:
    for bits in _LANE_BITS:
        for part in cone(node.args)[-_MAX_PARTS:]:
            if part.op == "lane" or (index := _index_of(part, bits)) is None:
                continue
            if not ((samples(part) ^ samples(node) >> bits * index) & mask_of(bits)).any():
                packed = _over_lanes(graph, "pack", part, bits, graph.width // bits)
                if packed and samples.agree(packed, node):
                    yield packed


def _lanes_of(node: Expr, bits: int) -> list[Expr]:
    """The outermost, if it is no more than a small function of them."""
    found, pending, opened = [], [node], 0
    while pending and opened <= 2 * _MAX_BODY:
        own = pending.pop()
        if own.op == "lane" and own.detail.bits == bits:
            found.append(own)
        elif own.op != "load":
            pending += own.args
            opened += bool(own.args)
    return [] if pending else list(dict.fromkeys(found))


def _index_of(node: Expr, bits: int) -> int | None:
    """The lane that it works on, if there is just one."""
    indices = {lane.args[1].value for lane in _lanes_of(node, bits)}
    return indices.pop() if len(indices) == 1 else None


def _in_lane(graph: ExprGraph, node: Expr, bits: int, index: int) -> Expr:
    moves = {
        lane: graph("lane", lane.args[0], index, detail=lane.detail)
        for lane in _lanes_of(node, bits)
    }
    return _substituted(graph, node, moves)


def _over_lanes(graph: ExprGraph, op: str, node: Expr, bits: int, times: int) -> Expr | None:
    """What is the same in every lane becomes an argument, as do the words that have the lanes."""
    lanes = _lanes_of(node, bits)
    inside = [own for own in cone([node]) if own not in lanes and any(map(own.holds, lanes))]
    if len(inside) > _MAX_BODY or any(own.op in ("load", "limb", "repeat") for own in inside):
        return None
    shared = [a for own in inside for a in own.args if a.op != "constant"]
    shared = [arg for arg in shared if arg not in inside and arg not in lanes]
    args = sorted({*(lane.args[0] for lane in lanes), *shared}, key=lambda arg: arg.number)
    moves = {arg: graph.parameter(args.index(arg)) for arg in shared}
    for lane in lanes:
        word = graph.parameter(args.index(lane.args[0]))
        moves[lane] = graph("lane", word, graph.index, detail=lane.detail)
    return graph(op, *args, detail=Template(times, _substituted(graph, node, moves)))


def _substituted(graph: ExprGraph, node: Expr, moves: dict[Expr, Expr]) -> Expr:
    if node in moves or not any(map(node.holds, moves)):
        return moves.get(node, node)
    args = (_substituted(graph, arg, moves) for arg in node.args)
    return graph(node.op, *args, detail=node.detail)
