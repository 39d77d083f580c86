"""Counts the convex subgraphs of a graph file."""

from pathlib import Path

from autoise import _native
from autoise.errors import AutoiseError
from autoise.inputs.graphs import read_graph
from autoise.model.ports import Ports
from autoise.parallel import interruptible


@interruptible
def count_subgraphs(graph: str | Path, ports: str) -> int:
    """How many non-empty convex subgraphs, connected or not, fit `ports` (such as `"4/2"`)."""
    try:
        limits = Ports.parse(ports)
    except ValueError as error:
        raise AutoiseError(str(error)) from None
    return _native.count_convex(*read_graph(Path(graph)), *limits)
