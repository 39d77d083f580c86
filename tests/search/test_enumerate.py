import csv
import itertools
import json
import random

import networkx as nx
import pytest

from autoise import AutoiseError, count_subgraphs

DIAMOND = """\
p convex 6 6 diamond 1
n 1 1 0
n 2 1 0
n 3 1 0
n 4 1 0
n 5 1 0
n 6 1 0
e 1 2
e 2 3
e 2 4
e 3 5
e 4 5
e 5 6
"""


def graph_text(graph, forbidden, source):
    """With the nodes renumbered and the lines shuffled."""
    names = dict(zip(graph, source.sample(range(1, len(graph) + 1), len(graph)), strict=True))
    lines = [f"n {names[node]} 1 {int(node in forbidden)}" for node in graph]
    lines += [f"e {names[start]} {names[end]}" for start, end in graph.edges]
    source.shuffle(lines)
    return "\n".join([f"p convex {len(graph)} {len(graph.edges)} test 1", *lines])


def ports_by_brute_force(graph, forbidden):
    """The inputs and outputs of every convex subgraph."""
    allowed = [node for node in graph if graph.pred[node] and graph.succ[node]]
    allowed = [node for node in allowed if node not in forbidden]
    below = {node: nx.descendants(graph, node) for node in graph}
    for size in range(1, len(allowed) + 1):
        for nodes in map(set, itertools.combinations(allowed, size)):
            reached = set().union(*(below[node] for node in nodes)) - nodes
            if not any(below[outside] & nodes for outside in reached):
                inputs = {source for node in nodes for source in graph.pred[node]} - nodes
                yield len(inputs), sum(bool(graph.succ[node].keys() - nodes) for node in nodes)


@pytest.mark.parametrize("seed", range(60))
def test_counts_equal_brute_force(seed, write):
    source = random.Random(seed)
    graph = nx.DiGraph()
    graph.add_nodes_from(range(source.randint(8, 18)))
    for node in list(graph)[source.randint(1, 4) :]:
        window = range(max(0, node - source.choice([3, 6, 20])), node)
        graph.add_edges_from((source.choice(window), node) for _ in range(source.randint(1, 3)))
    forbidden = {node for node in graph if source.random() < 0.1}
    path = write("graph.txt", graph_text(graph, forbidden, source))
    found = list(ports_by_brute_force(graph, forbidden))
    for inputs, outputs in [(1, 1), (2, 1), (2, 2), (3, 2), (4, 2), (2, 3), (6, 3), (20, 20)]:
        expected = sum(i <= inputs and o <= outputs for i, o in found)
        assert count_subgraphs(path, f"{inputs}/{outputs}") == expected


def test_the_reference_counts_hold_under_any_numbering(reference_graphs, write):
    source = random.Random(1)
    rows = list(csv.DictReader((reference_graphs / "counts.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        path = reference_graphs / f"{row['graph']}.txt"
        records = [line.split() for line in path.read_text().splitlines()]
        graph = nx.DiGraph(record[1:] for record in records if record[0] == "e")
        graph.add_nodes_from(record[1] for record in records if record[0] == "n")
        forbidden = {record[1] for record in records if record[0] == "n" and record[3] == "1"}
        shuffled = write("shuffled.txt", graph_text(graph, forbidden, source))
        assert count_subgraphs(path, row["ports"]) == int(row["count"])
        assert count_subgraphs(shuffled, row["ports"]) == int(row["count"])


def test_a_long_chain_does_not_exhaust_the_stack(write):
    text = graph_text(nx.path_graph(3002, nx.DiGraph), set(), random.Random(0))
    assert count_subgraphs(write("chain.txt", text), "1/1") == 3000 * 3001 // 2


@pytest.mark.parametrize(
    "saved",
    [DIAMOND.replace("\n", "\r\n"), "\ufeff" + DIAMOND, DIAMOND.replace(" ", "\t") + "\n\nc note"],
)
def test_a_file_may_be_saved_in_any_usual_way(saved, write):
    assert count_subgraphs(write("graph.txt", saved), "2/1") == 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p convex 6 6 diamond 1\n", "", "graph.txt:1: expected the header"),
        ("n 3 1 0", "n 3 1", "graph.txt:4: expected 'n ID WEIGHT FORBIDDEN'"),
        ("n 3 1 0", "n 3 1 2", "graph.txt:4: FORBIDDEN must be"),
        ("n 3 1 0", "n 3 x 0", "graph.txt:4: WEIGHT must be a number"),
        ("n 3 1 0", "n 2 1 0", "graph.txt:4: node 2 is declared twice"),
        ("n 3 1 0\n", "", "graph.txt:8: node 3 is not declared"),
        ("e 5 6", "e 5 9", "graph.txt:13: TO must be a whole number from 1 to 6, not '9'"),
        ("e 5 6", "e 5 2", "graph.txt:13: this edge closes a cycle"),
        ("e 5 6", "e 5 5", "graph.txt:13: this edge closes a cycle"),
        ("e 5 6\n", "", "graph.txt:1: the header says 6 nodes and 6 edges"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(old, new, message, write):
    with pytest.raises(AutoiseError, match=message):
        count_subgraphs(write("graph.txt", DIAMOND.replace(old, new)), "2/1")


def test_the_command_prints_json(write, autoise_cli):
    done = autoise_cli("enumerate", write("graph.txt", DIAMOND), "--ports", "2/1", "--json")
    assert json.loads(done.stdout) == {"format": 1, "count": 8}
