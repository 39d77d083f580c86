"""Turns a loop's branches around mere arithmetic into selects, so that one path serves all data.

A store that every arm makes becomes one store. Any other arm with an effect stays, as a detour.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import networkx as nx

from autoise import ir
from autoise.ir import build
from autoise.ir.flow import joined_label
from autoise.passes.conditions import all_of
from autoise.passes.lanes.shape import LoopShape
from autoise.passes.lanes.speculation import any_of, avoids, drop_promises, is_harmless, negated

Edge = tuple[str, str]


def if_converted(shape: LoopShape, variables: Mapping[str, ir.Variable]) -> ir.Function:
    """Between each two blocks that every iteration passes. Nothing else may share the function."""
    function, spine = shape.function, [shape.loop.latches[0]]
    while spine[0] is not shape.loop.header:
        spine.insert(0, function.dominators[spine[0]])
    regions = [_Region(shape, fork, join, variables) for fork, join in pairwise(spine)]
    blocks, same = [*function.blocks], dict[ir.Operand, ir.Operand]()
    # All are looked at before any is changed.
    for region in [region for region in regions if region.can_be_flattened]:
        blocks = [block for block in blocks if block not in region.flat]
        after = blocks.index(region.fork) + 1
        blocks[after:after] = _flatten(region, same)
    editor = ir.Editor(function.with_blocks(blocks))
    for phi, value in same.items():
        editor.replace(phi, value)
    return editor.copied()


@dataclass(frozen=True, eq=False)
class _Region:
    """The arms between two blocks that every iteration passes."""

    shape: LoopShape
    fork: ir.Block
    join: ir.Block
    variables: Mapping[str, ir.Variable]

    @cached_property
    def arms(self) -> list[ir.Block]:
        blocks = self.shape.blocks
        return blocks[blocks.index(self.fork) + 1 : blocks.index(self.join)]

    @cached_property
    def effects(self) -> dict[ir.Block, list[ir.Node]]:
        """Of the arms that have any."""
        found = {b: [n for n in b.nodes if not is_harmless(n, self.variables)] for b in self.arms}
        return {block: nodes for block, nodes in found.items() if nodes}

    @cached_property
    def shares_stores(self) -> bool:
        """Whether each way through has one arm with effects, and all store to the same places."""
        places = {tuple(map(_place_of, nodes)) for nodes in self.effects.values()}
        if len(places) != 1 or None in next(iter(places)):
            return False
        flow, passed = self.shape.function.control_flow, {self.fork: {0}}
        for block in (*self.arms, self.join):
            before = (count for source in flow.predecessors(block) for count in passed[source])
            passed[block] = {count + (block in self.effects) for count in before}
        stays = all(to in passed for block in (self.fork, *self.arms) for to in flow[block])
        return stays and passed[self.join] == {1}

    @cached_property
    def flat(self) -> list[ir.Block]:
        """The arms that become part of the fork."""
        flow = self.shape.function.control_flow.subgraph(self.arms)
        kept = () if self.shares_stores else self.effects
        detours = {*kept, *(later for block in kept for later in nx.descendants(flow, block))}
        return [block for block in self.arms if block not in detours]

    @cached_property
    def exits(self) -> dict[Edge, int]:
        """The edges to a detour or out of the loop, with their weights."""
        flow, inside = self.shape.function.control_flow, {self.fork, *self.flat, self.join}
        edges = ((b, to) for b in (self.fork, *self.flat) for to in flow[b] if to not in inside)
        return {(b.label, to.label): max(0, self.shape.edge_weight(b, to)) for b, to in edges}

    @property
    def can_be_flattened(self) -> bool:
        """Its detours, if it has any, must be the rare way."""
        nodes = (node for block in (*self.flat, self.join) for node in block.nodes)
        if not self.flat or any(isinstance(n, ir.Phi) and n.type.kind == "other" for n in nodes):
            return False
        sources = self.shape.function.control_flow.predecessors(self.join)
        is_reached = not {self.fork, *self.flat}.isdisjoint(sources)
        is_usual = 2 * sum(self.exits.values()) < self.fork.weight
        return is_reached and (self.flat == self.arms or is_usual)


def _place_of(node: ir.Node) -> object:
    """Equal for plain stores of one type to one address, and None for any other node."""
    if not isinstance(node, ir.Store) or node.is_volatile or not node.data_type.fits_words:
        return None
    at = node.pointer
    address = (*at.args, at.strides, at.offset) if isinstance(at, ir.Address) else at
    return address, node.data_type, node.alignment


def _flatten(region: _Region, same: dict[ir.Operand, ir.Operand]) -> list[ir.Block]:
    """Moves its flat arms into its fork. Returns the blocks to follow, which test its exits."""
    fork, join, location = region.fork, region.join, region.fork.terminator.location
    taken: dict[Edge, ir.Operand] = {}
    runs: dict[ir.Block, ir.Operand] = {}
    nodes = fork.nodes[:-1]

    def chosen(cases: Sequence[tuple[ir.Operand, ir.Operand]]) -> ir.Operand:
        """The value whose condition holds."""
        (_, value), *others = cases
        for condition, other in others:
            if other != value:
                choice = [condition, other, value]
                value = ir.Arithmetic(ir.type_of(value), choice, "select", location=location)
        return value

    def merged(phi: ir.Node) -> ir.Operand:
        edges = ((source, phi.block.label) for source in phi.labels)
        return chosen([(taken[e], a) for e, a in zip(edges, phi.args, strict=True) if e in taken])

    for block in (fork, *region.flat):
        if block is not fork:
            runs[block] = any_of(test for (_, to), test in taken.items() if to == block.label)
            for node in (n for n in block.nodes[:-1] if not isinstance(n, ir.Store)):
                if isinstance(node, ir.Phi):
                    same[node] = merged(node)
                else:
                    drop_promises(node)
                nodes.append(node)
        branch, is_run = block.terminator, [runs[block]] if block in runs else []
        for label in dict.fromkeys(branch.labels):
            goes = [negated(avoids(branch, label, chooser)) for chooser in branch.args[:1]]
            taken[block.label, label] = all_of([*is_run, *goes])
    for stores in zip(*region.effects.values(), strict=True) if region.shares_stores else ():
        value = chosen([(runs[store.block], store.args[0]) for store in stores])
        nodes.append(stores[0].copy(args=[value, stores[0].args[1]], spelling=""))

    *tests, last = added = [*_blocks_after(region)]
    sources = {source for source, _ in taken}
    for phi in _phis_of(join):
        if sources.issuperset(phi.labels):
            same[phi] = merged(phi)
        else:
            value = merged(phi)
            nodes += [value] if isinstance(value, ir.Node) and value.block is ir.NOWHERE else []
            _take_from(phi, last.label, value, instead_of=sources)
    fork.fill([*nodes, build.jump(added[0].label)])
    for (source, to), block, onward in zip(region.exits, tests, added[1:], strict=True):
        block.fill([build.branch(taken[source, to], to, onward.label).copy(location=location)])
        for phi in _phis_of(region.shape.function.labelled[to]):
            _take_from(phi, block.label, phi.args[phi.labels.index(source)], {source})
    last.fill([build.jump(join.label)])
    return added


def _blocks_after(region: _Region) -> Iterator[ir.Block]:
    """One for each exit's test, and one more."""
    weight = region.fork.weight
    for number, leaving in enumerate([*region.exits.values(), 0]):
        yield ir.Block(joined_label("flat", region.fork.label, str(number)), [], max(0, weight))
        weight -= leaving


def _phis_of(block: ir.Block) -> list[ir.Phi]:
    return [node for node in block.nodes if isinstance(node, ir.Phi)]


def _take_from(phi: ir.Phi, source: str, value: ir.Operand, instead_of: set[str]) -> None:
    pairs = zip(phi.args, phi.labels, strict=True)
    incoming = [*(pair for pair in pairs if pair[1] not in instead_of), (value, source)]
    phi.args, phi.spelling = [arg for arg, _ in incoming], ""
    phi.labels = tuple(label for _, label in incoming)
