"""Adds control flow to a function. Values pass between blocks as variables, which become phis."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable
from itertools import count

from autoise.ir import build
from autoise.ir.functions import Function
from autoise.ir.nodes import NOWHERE, PURE, Block, Branch, Load, Node, Operand, Phi
from autoise.ir.values import Location, Type, Undefined


class FlowBuilder:
    """Writes new blocks, one at a time, into a function that nothing else shares.

    The phis are placed as in Braun et al., "Simple and Efficient Construction of Static Single
    Assignment Form" (2013), once all the edges are known.
    """

    def __init__(self, function: Function, prefix: str, decision: Location | None) -> None:
        """New labels start with `prefix`. A new branch is located at that decision of the source.

        Other nodes get only its line, so that no mask among them is taken for a written choice.
        """
        self._function, self._prefix = function, prefix
        self._decision = self._location = decision
        if decision and decision.origin:
            self._location = decision._replace(origin=decision.origin._replace(discriminator=0))
        self._numbers, self._new = count(), list[Block]()
        self._at_end: dict[tuple[Hashable, str], Operand] = {}
        self._at_start: dict[tuple[Hashable, str], Node] = {}
        self.block = NOWHERE

    def label(self, name: str) -> str:
        label = joined_label(self._prefix, f"{name}{next(self._numbers)}")
        return self.label(name) if label in self._function.labelled else label

    def start(self, label: str) -> None:
        self.block = Block(label)
        self._new.append(self.block)

    def add(self, value: Operand) -> Operand:
        """Appends a node, after those of its operands that are in no block."""
        if isinstance(value, Node) and value.block is NOWHERE:
            value.block = self.block
            for operand in () if isinstance(value, Phi) else value.operands:
                self.add(operand)
            usual = self._decision if isinstance(value, Branch) else self._location
            value.location = value.location or usual
            self.block.nodes.append(value)
        return value

    def jump(self, label: str) -> None:
        self.add(build.jump(label))

    def leave_if(self, condition: Operand, label: str) -> None:
        """Otherwise control goes on into a new block."""
        onward = self.label("on")
        self.add(build.branch(condition, label, onward))
        self.start(onward)

    def set(self, variable: Hashable, value: Operand, block: Block | None = None) -> None:
        """From here on; or at the end of a given block."""
        self._at_end[variable, (block or self.block).label] = self.add(value)

    def get(self, variable: Hashable, type_: Type, label: str | None = None) -> Operand:
        """Here; or at the end of the block with that label."""
        key = variable, label or self.block.label
        if key in self._at_end:
            return self._at_end[key]
        if key not in self._at_start:
            self._at_start[key] = Phi(type_, [])
            self._at_start[key].block = Block(key[1])
        return self._at_start[key]

    def reroute(self, values: Collection[Node], inside: Collection[Block]) -> None:
        """Each is the variable of its copies. Old blocks that are not `inside` now read that."""
        for value in values:
            self.set(value, value, value.block)
        for block in (block for block in self._function.blocks if block not in inside):
            for user in block.nodes:
                labels = user.labels if isinstance(user, Phi) else [block.label] * len(user.args)
                user.args = [
                    self.get(arg, arg.type, label)
                    if arg in values and isinstance(arg, Node)
                    else arg
                    for arg, label in zip(user.args, labels, strict=True)
                ]

    def finished(self, before: Block) -> Function:
        """With the new blocks ahead of that one, and without new nodes that nothing needs."""
        old = self._function.blocks
        blocks = [*old[: old.index(before)], *self._new, *old[old.index(before) :]]
        blocks = _reachable(self._function.with_blocks(blocks))
        self._complete_phis(blocks)
        same = self._trivial_phis()
        added = defaultdict[str, list[Node]](list)
        for (_, label), phi in self._at_start.items():
            added[label] += [phi] * (phi not in same)
        for block in blocks:
            block.nodes[:0] = added[block.label]
            for node in block.nodes:
                node.args = [_followed(arg, same) for arg in node.args]
        new = {*self._at_start.values(), *(node for block in self._new for node in block.nodes)}
        unused = _unused(new, blocks)
        for block in blocks:
            block.fill([node for node in block.nodes if node not in unused])
        return self._function.with_blocks(blocks)

    def _complete_phis(self, blocks: list[Block]) -> None:
        sources = defaultdict(list)
        for block in blocks:
            for label in block.terminator.labels:
                sources[label].append(block.label)
        done = 0
        while pending := list(self._at_start.items())[done:]:
            done += len(pending)
            for (variable, label), phi in pending:
                phi.labels = tuple(sources[label])
                phi.args = [self.get(variable, phi.type, source) for source in phi.labels]

    def _trivial_phis(self) -> dict[Operand, Operand]:
        """Those that merge one value with nothing but themselves, and that value."""
        same: dict[Operand, Operand] = {}
        while True:
            before = len(same)
            for phi in (phi for phi in self._at_start.values() if phi not in same):
                values = {_followed(arg, same) for arg in phi.args} - {phi}
                if len(values) <= 1:
                    same[phi] = values.pop() if values else Undefined(phi.type)
            if len(same) == before:
                return same


def joined_label(*parts: str) -> str:
    """A part may be a label that needs quotes, which the whole must not."""
    return re.sub(r"[^\w.-]", lambda c: f"_{ord(c[0]):x}", ".".join(parts), flags=re.ASCII)


def _reachable(function: Function) -> list[Block]:
    """Phis forget the others."""
    labels = {block.label for block in function.dominance_order}
    for phi in (node for node in function.nodes if isinstance(node, Phi)):
        if not labels.issuperset(phi.labels):
            kept = [at for at, label in enumerate(phi.labels) if label in labels]
            phi.args, phi.spelling = [phi.args[at] for at in kept], ""
            phi.labels = tuple(phi.labels[at] for at in kept)
    return [block for block in function.blocks if block.label in labels]


def _followed(value: Operand, same: dict[Operand, Operand]) -> Operand:
    while value in same:
        value = same[value]
    return value


def _unused(new: set[Node], blocks: list[Block]) -> set[Node]:
    unused = {n for n in new if n.effects is PURE or (isinstance(n, Load) and not n.is_volatile)}
    pending = [node for block in blocks for node in block.nodes if node not in unused]
    while pending:
        needed = unused.intersection(pending.pop().operands)
        unused -= needed
        pending += needed
    return unused
