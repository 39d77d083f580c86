"""Makes a changed copy of a function."""

from collections import defaultdict
from typing import Any

from autoise.ir.functions import Function
from autoise.ir.nodes import NOWHERE, Block, Invoke, Node, Operand, Phi
from autoise.ir.order import is_heading
from autoise.ir.values import Location


class Editor:
    """Gathers changes to a function, and makes them in one go.

    New nodes may read old ones. One that is given no place goes just before its first user, so a
    whole expression can be added by its root. Nodes that are given one place keep their order.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._before: dict[Node, list[Node]] = defaultdict(list)
        self._after: dict[Node, list[Node]] = defaultdict(list)
        self._starts: dict[Block, list[Node]] = defaultdict(list)
        self._anchored: set[Node] = set()
        self._replacements: dict[Operand, Operand | None] = {}
        self._changes: dict[Node, dict[str, Any]] = {}
        self._copies: dict[Node, Node] = {}

    def before(self, anchor: Node, *nodes: Node) -> None:
        self._add(self._before[anchor], nodes)

    def after(self, anchor: Node, *nodes: Node) -> None:
        if isinstance(anchor, Invoke):
            self.at_start(self._function.labelled[anchor.labels[0]], *nodes)
        else:
            self._add(self._after[anchor], nodes)

    def at_start(self, block: Block, *nodes: Node) -> None:
        """After its phis and its landing pad."""
        self._add(self._starts[block], nodes)

    def at_end(self, block: Block, *nodes: Node) -> None:
        """Before its terminator."""
        self.before(block.terminator, *nodes)

    def replace(self, old: Operand, new: Operand | None) -> None:
        """Makes all users of `old` read `new`, which takes a node's place and its location."""
        self._replacements[old] = new

    def change(self, node: Node, **fields: Any) -> None:
        self._changes.setdefault(node, {}).update(fields)

    def substitute(self, user: Node, old: Operand, new: Operand) -> None:
        """Makes just this user read `new`."""
        if old in (args := self.args_of(user)):
            self.change(user, args=[new if arg == old else arg for arg in args])

    def args_of(self, node: Node) -> list[Operand]:
        """With the changes so far."""
        return list(self._changes.get(node, {}).get("args", node.args))

    def finished(self) -> Function:
        """The function itself, if nothing was asked for."""
        if not (self._anchored or self._replacements or self._changes):
            return self._function
        return self.copied()

    def copied(self) -> Function:
        blocks = [
            Block(old.label, self._nodes_of(old), old.weight) for old in self._function.blocks
        ]
        values: dict[Operand, Operand] = {**self._copies}  # type: ignore[dict-item]
        for old in self._replacements:
            new: Operand | None = old
            while new in self._replacements and new is not None:
                new = self._replacements[new]
            if new is not None:
                values[old] = values.get(new, new)
        for copy in self._copies.values():
            copy.args = [values.get(arg, arg) for arg in copy.args]
        return self._function.with_blocks(blocks)

    def _add(self, place: list[Node], nodes: tuple[Node, ...]) -> None:
        place += nodes
        self._anchored.update(nodes)

    def _nodes_of(self, block: Block) -> list[Node]:
        nodes: list[Node] = []
        start = self._starts.get(block, [])
        for node in block.nodes:
            if start and not is_heading(node):
                self._before[node][:0], start = start, []
            for added in self._before.get(node, ()):
                self._place(added, nodes)
            if node not in self._replacements:
                self._place(node, nodes)
            elif self._is_loose(new := self._replacements[node]) and isinstance(new, Node):
                self._place(new, nodes, node.location)
            for added in self._after.get(node, ()):
                self._place(added, nodes)
        return nodes

    def _is_loose(self, value: Operand | None) -> bool:
        is_new = isinstance(value, Node) and value.block is NOWHERE
        return is_new and value not in self._copies and value not in self._anchored

    def _place(self, node: Node, nodes: list[Node], location: Location | None = None) -> None:
        copy = node.copy(**self._changes[node]) if node in self._changes else node.copy()
        copy.location = copy.location or location
        self._copies[node] = copy
        for arg in () if isinstance(copy, Phi) else copy.args:
            if isinstance(arg, Node) and arg.block is NOWHERE and self._is_loose(arg):
                self._place(arg, nodes, location)
        nodes.append(copy)


def completed(function: Function) -> Function:
    """For one that was built from the roots of its expressions: with all their nodes in place."""
    return Editor(function).copied()
