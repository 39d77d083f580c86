"""Places an acyclic graph in rows, with few crossings."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import networkx as nx

_GAP = 12
_SWEEPS = 10


@dataclass(frozen=True)
class Layout:
    """The row and the horizontal position of each node of a layered drawing."""

    rows: dict[str, int]
    centres: dict[Hashable, float]
    """Of each node, and of each dummy `(node, row)`, where its value passes through a row."""
    width: float

    def route(self, source: str, target: str, pitch: int, height: int) -> list[tuple[float, int]]:
        """An edge's points, up to its target. Rows are `pitch` apart, and nodes `height` high."""
        points = [(self.centres[source], self.rows[source] * pitch + height)]
        for row in range(self.rows[source] + 1, self.rows[target]):
            points += [(self.centres[source, row], row * pitch + down) for down in (0, height)]
        return points


def lay_out(widths: Mapping[str, float], edges: Sequence[tuple[str, str]]) -> Layout:
    """Sugiyama's method. Each node is as low as its users allow, which keeps edges short."""
    upward: nx.DiGraph[str] = nx.DiGraph()
    upward.add_nodes_from(widths)
    upward.add_edges_from((target, source) for source, target in edges)
    generations = list(nx.topological_generations(upward))[::-1]
    row_of = {node: row for row, nodes in enumerate(generations) for node in nodes}
    rows: list[list[Hashable]] = [list(nodes) for nodes in generations]
    graph: nx.DiGraph[Hashable] = nx.DiGraph()
    graph.add_nodes_from(widths)
    for source, target in edges:
        passes = [(source, row) for row in range(row_of[source] + 1, row_of[target])]
        for dummy in passes:
            if dummy not in graph:
                rows[dummy[1]].append(dummy)
        nx.add_path(graph, [source, *passes, target])
    sizes = {node: widths[node] if isinstance(node, str) else 0 for node in graph}
    centres: dict[Hashable, float] = {}
    for row in rows:
        centres |= _spread(row, dict.fromkeys(row, 0.0), sizes)
    attempts = []
    for sweep in range(_SWEEPS):
        is_upward = sweep % 2 == 0
        for row in reversed(rows) if is_upward else rows:
            neighbours = graph.succ if is_upward else graph.pred
            wanted = {node: fmean(centres[n] for n in neighbours[node] or [node]) for node in row}
            row.sort(key=wanted.__getitem__)
            centres |= _spread(row, wanted, sizes)
        attempts.append(dict(centres))
    centres = min(attempts, key=lambda at: sum(abs(at[a] - at[b]) for a, b in graph.edges))
    left = min(centres[node] - sizes[node] / 2 for node in graph)
    right = max(centres[node] + sizes[node] / 2 for node in graph)
    return Layout(row_of, {node: x - left for node, x in centres.items()}, right - left)


def _spread(
    row: Sequence[Hashable], wanted: Mapping[Hashable, float], sizes: Mapping[Hashable, float]
) -> dict[Hashable, float]:
    """Near where they want to be, without overlap: the mean of pushing right and pushing left."""
    pushed_right, pushed_left = dict(wanted), dict(wanted)
    pairs = [(a, b, (sizes[a] + sizes[b]) / 2 + _GAP) for a, b in itertools.pairwise(row)]
    for left, right, apart in pairs:
        pushed_right[right] = max(pushed_right[right], pushed_right[left] + apart)
    for left, right, apart in reversed(pairs):
        pushed_left[left] = min(pushed_left[left], pushed_left[right] - apart)
    return {node: (pushed_right[node] + pushed_left[node]) / 2 for node in row}
