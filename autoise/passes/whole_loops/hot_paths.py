"""Makes an inner loop of the usual way round a loop that now and then does much more.

That may be a call or a store on a rare path, the rest of an outer loop that LLVM has merged with an
inner one, or the second iteration of an inner loop that seldom has one, as in a string search.
The blocks of the usual way are copied. The copy leaves for the original blocks, which end that
iteration and come back to the header, and so to the copy.
"""

from collections.abc import Sequence

import networkx as nx

from autoise import ir
from autoise.ir import build
from autoise.ir.flow import FlowBuilder
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.whole_loops.inner_loops import MAX_NODES, can_hold

# With fewer iterations in a row, an instruction's moves would take what it saves.
_LEAST_RUN = 6
_RARE = 32


def with_hot_paths_apart(function: ir.Function) -> ir.Function:
    """Of a weighed function. If it changes, it must be weighed again."""
    if not function.has_run or function.has_label_values or function.is_optnone:
        return function
    if function.has_asm_goto_outputs:
        return function
    nest, copied = LoopNest(function), set[ir.Block]()
    for loop in nest.loops:
        if loop.header not in copied and (path := _hot_path(nest, loop)):
            copied.update(path)
            function = _with_copy(function, [block.label for block in path])
    return function


def _hot_path(nest: LoopNest, loop: Loop) -> list[ir.Block]:
    """From the header on; or nothing, if that is all of an innermost loop or seldom runs long."""
    flow, header = nest.function.control_flow, loop.header

    def entries(own: Loop) -> int:
        return sum(b.weight for b in flow.predecessors(own.header) if b not in own.blocks)

    repeats = {inner: inner.header.weight - entries(inner) for inner in loop.children}
    brief = [
        own for own in repeats if not own.children and repeats[own] * _LEAST_RUN < header.weight
    ]
    within = {block for own in (loop, *brief) for block in nest.blocks_of(own)}
    usual = [b for b in nest.function.dominance_order if b in within and _is_usual(b, loop)]
    ranks = {block: rank for rank, block in enumerate(usual)}
    ways = nx.DiGraph(
        (a, b) for a, b in flow.subgraph(usual).edges if ranks[a] < ranks[b] or b is header
    )
    round_ = next((own for own in nx.strongly_connected_components(ways) if header in own), set())
    path = [block for block in usual if block in round_]
    if (round_ == loop.blocks and not brief) or round_.isdisjoint(loop.latches):
        return []
    rare = {after for block in path for after in flow[block]} & (loop.blocks - round_)
    breaks = sum(block.weight for block in rare)
    breaks += sum(repeats[own] for own in brief if not round_.isdisjoint(own.latches))
    is_long = header.weight > _LEAST_RUN * (entries(loop) + breaks)
    return path if is_long and sum(len(block.nodes) for block in path) <= MAX_NODES else []


def _is_usual(block: ir.Block, loop: Loop) -> bool:
    """An access takes a cycle of each iteration, however seldom it happens."""
    has_access = any(isinstance(node, ir.MemoryAccess) for node in block.nodes)
    is_rare = has_access and block.weight * _RARE < loop.header.weight
    return not is_rare and all(can_hold(node, loop.word_bits) for node in block.nodes)


def _with_copy(function: ir.Function, labels: Sequence[str]) -> ir.Function:
    function = ir.Editor(function).copied()
    path = [function.labelled[label] for label in labels]
    flow, header = FlowBuilder(function, "usual", None), path[0]
    renamed = {label: flow.label("way") for label in labels}
    values = {node for block in path for node in block.nodes if node.type != ir.VOID}

    def at_end(value: ir.Operand, label: str) -> ir.Operand:
        is_copied = isinstance(value, ir.Node) and value in values
        return flow.get(value, ir.type_of(value), label) if is_copied else value

    def stays(source: str, target: str) -> bool:
        """An inner loop's way round leaves the copy."""
        return target == header.label or target in labels[labels.index(source) + 1 :]

    def from_the_copy(phi: ir.Node, to_the_copy: bool) -> list[tuple[ir.Operand, str]]:
        return [
            (at_end(value, renamed[at]), renamed[at])
            for value, at in zip(phi.args, phi.labels, strict=True)
            if at in renamed and stays(at, phi.block.label) == to_the_copy
        ]

    copies = {node: node.copy(args=[]) for block in path for node in block.nodes}
    for block in path:
        flow.start(renamed[block.label])
        for node in block.nodes:
            flow.set(node, copies[node])
    for node, copy in copies.items():
        if isinstance(node, ir.Phi):
            entering = [(node, header.label)] * (node.block is header)
            _set_incoming(copy, [*entering, *from_the_copy(node, to_the_copy=True)])
        else:
            copy.args = [at_end(arg, renamed[node.block.label]) for arg in node.args]
            copy.labels = tuple(
                renamed[to] if stays(node.block.label, to) else to for to in node.labels
            )
    phis = [node for node in function.nodes if isinstance(node, ir.Phi)]
    added = {phi: from_the_copy(phi, to_the_copy=False) for phi in phis}
    flow.reroute(values, inside=())
    for phi in (phi for phi in phis if header.label in phi.labels or added.get(phi)):
        kept = (pair for pair in zip(phi.args, phi.labels, strict=True) if pair[1] != header.label)
        _set_incoming(phi, [*kept, *added.get(phi, ())])
    header.fill([*(phi for phi in phis if phi.block is header), build.jump(renamed[header.label])])
    return flow.finished(before=header)


def _set_incoming(phi: ir.Node, arriving: Sequence[tuple[ir.Operand, str]]) -> None:
    phi.args, phi.spelling = [value for value, _ in arriving], ""
    phi.labels = tuple(label for _, label in arriving)
