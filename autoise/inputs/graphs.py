"""Dataflow graphs in the `p convex` format."""

import graphlib
import itertools
import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from autoise.errors import AutoiseError
from autoise.inputs.files import read_text

# Enumeration keeps each node's ancestors, which takes memory in the square of this.
MAX_NODES = 100_000
MAX_BYTES = 32 << 20

_FORMS = {
    "p": "p convex NODES EDGES NAME FREQUENCY",
    "n": "n ID WEIGHT FORBIDDEN",
    "e": "e FROM TO",
}
_NO_HEADER = f"expected the header '{_FORMS['p']}'"

_Adjacency = dict[int, list[int]]


class GraphFile(NamedTuple):
    """A graph as it was read, renumbered in topological order."""

    predecessors: list[list[int]]
    allowed: list[bool]


def read_graph(path: Path) -> GraphFile:
    sources: _Adjacency = {}
    forbidden: dict[int, bool] = {}
    edge_lines: dict[tuple[int, int], int] = {}
    header_line = nodes = edges = 0
    try:
        for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
            match line.split():
                case [] | ["c", *_]:
                    pass
                case ["p", "convex", _, _, *_] if header_line:
                    raise ValueError(f"a second header; the first is on line {header_line}")
                case ["p", "convex", node_count, edge_count, *_]:
                    header_line, nodes = number, _integer(node_count, "NODES", 0, MAX_NODES)
                    edges = _integer(edge_count, "EDGES", 0, MAX_NODES**2)
                case _ if not header_line:
                    raise ValueError(_NO_HEADER)
                case ["n", name, weight, is_forbidden]:
                    if (node := _integer(name, "ID", 1, nodes)) in forbidden:
                        raise ValueError(f"node {node} is declared twice")
                    _check_number(weight, "WEIGHT")
                    forbidden[node] = bool(_integer(is_forbidden, "FORBIDDEN", 0, 1))
                    sources.setdefault(node, [])
                case ["e", source, target]:
                    ends = _integer(source, "FROM", 1, nodes), _integer(target, "TO", 1, nodes)
                    edge_lines.setdefault(ends, number)
                    sources.setdefault(ends[1], []).append(ends[0])
                case [kind, *_]:
                    forms = [_FORMS[kind]] if kind in _FORMS else [_FORMS["n"], _FORMS["e"]]
                    raise ValueError("expected " + " or ".join(f"'{form}'" for form in forms))
    except ValueError as error:
        raise AutoiseError(f"{path}:{number}: {error}") from None
    if not header_line:
        raise AutoiseError(f"{path}:1: {_NO_HEADER}")
    for ends, number in edge_lines.items():
        if undeclared := [node for node in ends if node not in forbidden]:
            raise AutoiseError(f"{path}:{number}: node {undeclared[0]} is not declared")
    if (found := (len(forbidden), sum(map(len, sources.values())))) != (nodes, edges):
        raise AutoiseError(
            f"{path}:{header_line}: the header says {nodes} nodes and {edges} edges, "
            f"but the file has {found[0]} and {found[1]}"
        )
    _check_acyclic(sources, edge_lines, path)
    used = {source for source, _ in edge_lines}
    order = _depth_first_order(sources, sinks=[node for node in sources if node not in used])
    rank = {node: index for index, node in enumerate(order)}
    return GraphFile(
        [[rank[source] for source in sources[node]] for node in order],
        [bool(sources[node]) and node in used and not forbidden[node] for node in order],
    )


def _check_acyclic(sources: _Adjacency, edge_lines: dict[tuple[int, int], int], path: Path) -> None:
    try:
        graphlib.TopologicalSorter(sources).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        place = f"{path}:{max(edge_lines[edge] for edge in itertools.pairwise(cycle))}"
        raise AutoiseError(f"{place}: this edge closes a cycle through node {cycle[0]}") from None


def _depth_first_order(predecessors: _Adjacency, sinks: list[int]) -> list[int]:
    """Keeps each node near its operands, so that dead ends of the enumeration show early."""
    order, seen = [], set()
    pending = [(sink, False) for sink in sinks]
    while pending:
        node, is_finished = pending.pop()
        if is_finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((source, False) for source in predecessors[node])]
    return order


def _integer(text: str, field: str, least: int, most: int) -> int:
    if not text.isdecimal() or len(text) > 18 or not least <= int(text) <= most:
        expected = f"a whole number from {least} to {most}"
        raise ValueError(f"{field} must be {expected}, not '{text[:40]}'")
    return int(text)


def _check_number(text: str, field: str) -> None:
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return
    raise ValueError(f"{field} must be a number, not '{text[:40]}'")
