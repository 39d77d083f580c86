"""Checks a selection from first principles, sharing no code with the search."""

import itertools

import networkx as nx

from autoise.model.dataflow import Constant

COMMUTATIVE = {"add", "mul", "mulhu", "mulhs", "and", "or", "xor", "eq", "ne"}
COMMUTATIVE |= {"umin", "umax", "smin", "smax"}


def graph_of(dataflow):
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(dataflow.nodes)))
    for index, node in enumerate(dataflow.nodes):
        graph.add_edges_from((arg, index) for arg in node.args if not isinstance(arg, Constant))
    return graph


def check_selection(dataflow, selection, limits):
    """Asserts that the selection is legal. Returns what it saves, as a cost."""
    assert len(selection.instructions) <= limits.max_instructions
    if limits.max_area is not None:
        assert sum(each.area for each in selection.instructions) <= limits.max_area
    graph = graph_of(dataflow)
    for site in selection.sites:
        instruction = selection.instructions[site.instruction]
        assert len(site.inputs) == instruction.datapath.inputs <= limits.ports.inputs
        assert len(site.outputs) == len(instruction.datapath.outputs) <= limits.ports.outputs
        assert limits.max_latency is None or instruction.latency <= limits.max_latency
        assert len({dataflow.nodes[output].block for output in site.outputs}) == 1
        for output in site.outputs:
            assert not nx.descendants(graph, output) & set(site.inputs), "not convex"
        assert _code_terms(dataflow, site) == _instruction_terms(instruction.datapath, site)
    placed = [
        (site.inputs, site.outputs, selection.instructions[site.instruction].latency)
        for site in selection.sites
    ]
    saving = saving_of(dataflow, graph, placed)
    assert saving is not None, "a value is written twice, or the sites form a cycle"
    return saving


def saving_of(dataflow, graph, placed):
    """`placed` has each site's inputs, outputs and latency. None if they cannot stand together."""
    written = [output for _, outputs, _ in placed for output in outputs]
    if len(written) != len(set(written)):
        return None
    fused = graph.copy()
    fused.remove_edges_from(list(graph.in_edges(written)))
    for inputs, outputs, _ in placed:
        fused.add_edges_from(itertools.product(inputs, outputs))
    fused.add_edges_from((at, "end") for at, node in enumerate(dataflow.nodes) if node.op is None)
    needed = nx.ancestors(fused, "end")
    if not nx.is_directed_acyclic_graph(fused.subgraph(needed)):
        return None
    software = needed - set(written)
    removed = sum(node.cost for at, node in enumerate(dataflow.nodes) if at not in software)
    weights = [dataflow.block_weights[dataflow.nodes[outputs[0]].block] for _, outputs, _ in placed]
    return removed - sum(weight * site[2] for weight, site in zip(weights, placed, strict=True))


def _term(op, args):
    return hash((op, tuple(sorted(args) if op.removesuffix("64") in COMMUTATIVE else args)))


def _code_terms(dataflow, site):
    """Each output as a hash of its expression over the site's inputs."""
    terms = {node: hash(("input", node)) for node in site.inputs}

    def term(arg):
        if isinstance(arg, Constant):
            return hash(("constant", arg.value))
        if arg not in terms:
            node = dataflow.nodes[arg]
            assert node.op, "a load, store or call is inside an instruction"
            args = [term(each) for each in node.args]
            if node.op.startswith("lookup"):
                args[1] = hash(dataflow.tables[node.args[1].value])
            terms[arg] = args[0] if node.op.startswith("const") else _term(node.op, args)
        return terms[arg]

    return [term(output) for output in site.outputs]


def _instruction_terms(datapath, site):
    terms = {f"x{index}": hash(("input", node)) for index, node in enumerate(site.inputs)}
    terms["imm"] = hash(("constant", site.immediate))
    assert site.immediate < 2**datapath.immediate_bits
    for index, (op, names) in enumerate(datapath.steps):
        args = [terms[name] if name in terms else hash(("constant", name)) for name in names]
        if op.startswith("lookup"):
            args[1] = hash(datapath.tables[names[1]])
        terms[f"t{index}"] = _term(op, args)
    return [terms[f"t{output}"] for output in datapath.outputs]
