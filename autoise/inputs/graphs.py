"""Dataflow graphs in the `p convex` format."""

import graphlib
import itertools
import math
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


class GraphFile(NamedTuple):
    """Renumbered in topological order."""

    predecessors: list[list[int]]
    allowed: list[bool]


def read_graph(path: Path) -> GraphFile:
    reader = _Reader()
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
        try:
            reader.read(line.split(), number)
        except ValueError as error:
            raise AutoiseError(f"{path}:{number}: {error}") from None
    if fault := reader.fault():
        raise AutoiseError(f"{path}:{fault[0]}: {fault[1]}")
    sources = reader.predecessors
    used = {source for source, _ in reader.edges}
    order = _depth_first_order(sources, sinks=[node for node in sources if node not in used])
    rank = {node: index for index, node in enumerate(order)}
    return GraphFile(
        [[rank[source] for source in sources[node]] for node in order],
        [bool(sources[node]) and node in used and not reader.forbidden[node] for node in order],
    )


def _depth_first_order(predecessors: dict[int, list[int]], sinks: list[int]) -> list[int]:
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


class _Reader:
    def __init__(self) -> None:
        self.predecessors: dict[int, list[int]] = {}
        self.edges: dict[tuple[int, int], int] = {}
        """With the line of each."""
        self.forbidden: dict[int, bool] = {}
        self._header_line = self._nodes = self._edges = self._edges_read = 0

    def read(self, fields: list[str], line: int) -> None:
        match fields:
            case [] | ["c", *_]:
                pass
            case ["p", "convex", nodes, edges, *_]:
                if self._header_line:
                    raise ValueError(f"a second header; the first is on line {self._header_line}")
                self._header_line = line
                self._nodes = _integer(nodes, "NODES", 0, MAX_NODES)
                self._edges = _integer(edges, "EDGES", 0, MAX_NODES**2)
            case _ if not self._header_line:
                raise ValueError(f"expected the header '{_FORMS['p']}'")
            case ["n", name, weight, forbidden]:
                node = _integer(name, "ID", 1, self._nodes)
                if node in self.forbidden:
                    raise ValueError(f"node {node} is declared twice")
                _number(weight, "WEIGHT")
                self.forbidden[node] = bool(_integer(forbidden, "FORBIDDEN", 0, 1))
                self.predecessors.setdefault(node, [])
            case ["e", source, target]:
                ends = (
                    _integer(source, "FROM", 1, self._nodes),
                    _integer(target, "TO", 1, self._nodes),
                )
                self.edges.setdefault(ends, line)
                self.predecessors.setdefault(ends[1], []).append(ends[0])
                self._edges_read += 1
            case [kind, *_]:
                forms = [_FORMS[kind]] if kind in _FORMS else [_FORMS["n"], _FORMS["e"]]
                raise ValueError("expected " + " or ".join(f"'{form}'" for form in forms))

    def fault(self) -> tuple[int, str] | None:
        """The line and the cause of what is wrong with the graph as a whole."""
        if not self._header_line:
            return 1, f"expected the header '{_FORMS['p']}'"
        for ends, line in self.edges.items():
            if undeclared := [node for node in ends if node not in self.forbidden]:
                return line, f"node {undeclared[0]} is not declared"
        if (len(self.forbidden), self._edges_read) != (self._nodes, self._edges):
            return self._header_line, (
                f"the header says {self._nodes} nodes and {self._edges} edges, "
                f"but the file has {len(self.forbidden)} and {self._edges_read}"
            )
        try:
            graphlib.TopologicalSorter(self.predecessors).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            line = max(self.edges[edge] for edge in itertools.pairwise(cycle))
            return line, f"this edge closes a cycle through node {cycle[0]}"
        return None


def _integer(text: str, field: str, least: int, most: int) -> int:
    if not text.isdecimal() or len(text) > 18 or not least <= int(text) <= most:
        raise ValueError(
            f"{field} must be a whole number from {least} to {most}, not '{text[:40]}'"
        )
    return int(text)


def _number(text: str, field: str) -> None:
    try:
        if math.isfinite(float(text)):
            return
    except ValueError:
        pass
    raise ValueError(f"{field} must be a number, not '{text[:40]}'")
