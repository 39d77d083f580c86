"""Puts instructions into lowered functions, and drops the code that they make needless."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.model.instruction import Instruction
from autoise.passes.words.bits import is_root


class Replacement(NamedTuple):
    """One execution of an instruction, which computes some of a function's words."""

    instruction: Instruction
    immediate: int
    inputs: Sequence[ir.Word]
    outputs: Sequence[ir.Operand]
    """Words, loads or pointers."""
    accesses: Sequence[ir.Node] = ()
    """The loads and stores that it makes, in the instruction's order."""


def apply(
    module: ir.Module, replacements: Mapping[ir.Function, Sequence[Replacement]]
) -> ir.Module:
    """Each of these lowered functions takes the place of its namesake in the module."""
    return module.changed(map(_applied, replacements, replacements.values()))


def _applied(function: ir.Function, replacements: Sequence[Replacement]) -> ir.Function:
    if not replacements:
        return function
    rewriter, results = Rewriter(function), dict[ir.Operand, ir.Operand]()
    words: dict[ir.Operand, ir.Operand] = {}
    for instruction, immediate, inputs, outputs, accesses in replacements:
        computed = [word for word in outputs if isinstance(word, ir.Node)]
        first = accesses[-1] if accesses else min(computed, key=lambda node: node.position)
        position = first.position if accesses else _start_of(first)
        made = rewriter.execute(instruction, immediate, inputs, first, position, accesses)
        for old, word in zip(computed, made, strict=True):
            results[old] = word
            if not isinstance(old, ir.WordNode):
                words[old], results[old] = word, rewriter.add(ir.Join(old.type, [word]), word)

    def read(value: ir.Operand, _: ir.Block) -> ir.Operand:
        if isinstance(value, ir.Split) and value.args[0] in words:
            return words[value.args[0]]
        return results.get(value, value)

    return rewriter.finished(read)


def _start_of(word: ir.Node) -> int:
    """Where the source's operation began. Placed among its other words, code spills more."""
    nodes, start = word.block.nodes, word.position
    while word.location and start and nodes[start - 1].location == word.location:
        start -= 1
    return start


class Rewriter:
    """Adds executions to a function, and then orders each block anew."""

    def __init__(self, function: ir.Function) -> None:
        self._function = function
        self._added: list[ir.Node] = []
        self._follows: dict[ir.Node, list[ir.Node]] = defaultdict(list)
        self._latest: dict[ir.Block, ir.Node] = {}
        self._placings: dict[tuple[ir.Node, ir.Block], ir.Node] = {}
        self._held: dict[ir.Node, ir.Node] = {}
        """The execution that makes each of these accesses now."""
        self.copies: dict[ir.Node, ir.Node] = {}
        """Once it is finished, those of the old and the new nodes that are still needed."""
        for block in function.blocks:
            self._follows.update(ir.effect_order(block.nodes))

    def execute(
        self,
        instruction: Instruction,
        immediate: int,
        inputs: Sequence[ir.Operand],
        beside: ir.Node,
        position: int,
        accesses: Sequence[ir.Node] = (),
        widths: Sequence[int] = (),
    ) -> list[ir.WordNode]:
        """In the block of `beside`, and as near to `position` as its operands allow.

        It takes the place of `accesses` in the order of memory. A move's results have the
        `widths` of the words that it brings.
        """
        widths = widths or instruction.datapath.output_widths[: instruction.ports.outputs]
        is_pinned = bool(instruction.state)
        loads, stores = bool(instruction.loads), bool(instruction.stores)
        custom, results = build.custom(
            instruction.name, inputs, widths, immediate, is_pinned, loads=loads, stores=stores
        )
        for node in dict.fromkeys([custom, *results]):
            node.block, node.position, node.location = beside.block, position, beside.location
            self._added.append(node)
        custom.args = [self._placed(arg, custom) for arg in custom.args]
        for access in accesses:
            self._held[access] = custom
            self._follows[custom] += self._follows.get(access, [])
        if is_pinned:
            self.touches_state(custom)
        return results

    def add(self, node: ir.Node, beside: ir.Node) -> ir.Node:
        node.block, node.position, node.location = beside.block, beside.position, beside.location
        self._added.append(node)
        return node

    def _placed(self, value: ir.Operand, reader: ir.Node) -> ir.Operand:
        """A node that is in no block is copied into the reader's, once."""
        if not isinstance(value, ir.Node) or value.block is not ir.NOWHERE:
            return value
        if (value, reader.block) not in self._placings:
            args = [self._placed(arg, reader) for arg in value.args]
            self._placings[value, reader.block] = self.add(value.copy(args=args), reader)
        return self._placings[value, reader.block]

    def touches_state(self, node: ir.Node) -> None:
        """Within a block, such nodes stay in the order in which they are named here."""
        if node.block in self._latest:
            self._follows[node].append(self._latest[node.block])
        self._latest[node.block] = node

    def finished(
        self,
        read: Callable[[ir.Operand, ir.Block], ir.Operand],
        home: Callable[[ir.Node], ir.Block] = lambda node: node.block,
    ) -> ir.Function:
        """`read` says what code in a block now reads for an old operand; `home` may move a node."""
        function, args = self._function, dict[ir.Node, list[ir.Operand]]()
        everything = [*reversed(self._added), *function.nodes]
        pending = [node for node in everything if is_root(node) and node not in self._held]
        while pending:
            if (node := pending.pop()) not in args:
                readers = [home(node)] * len(node.args)
                if isinstance(node, ir.Phi):
                    readers = [function.labelled[label] for label in node.labels]
                args[node] = list(map(read, node.args, readers))
                pending += [arg for arg in args[node] if isinstance(arg, ir.Node)]

        copies, members = self.copies, defaultdict(list)
        for node in filter(args.__contains__, everything):
            copies[node] = node.copy(position=node.position if home(node) is node.block else -1)
            members[home(node)].append(copies[node])
        for node, copy in copies.items():
            copy.args = [copies[arg] if isinstance(arg, ir.Node) else arg for arg in args[node]]
        # A load that is held stays too if something else still reads it.
        follows = {
            copies[node]: [
                copies[other]
                for before in earlier
                for other in (before, self._held.get(before))
                if other in copies and other is not node
            ]
            for node, earlier in self._follows.items()
            if node in copies
        }

        def reordered(block: ir.Block) -> ir.Block:
            last = copies[block.terminator]
            nodes = sorted(
                members[block], key=lambda n: (n is last, not ir.is_heading(n), n.position)
            )
            return ir.Block(block.label, _guarded(ir.scheduled(nodes, follows)), block.weight)

        return function.with_blocks([reordered(block) for block in function.blocks])


def _guarded(nodes: list[ir.Node]) -> list[ir.Node]:
    """An instruction may need a lookup ahead of a call that exits when the index is bad."""
    first_call = math.inf
    for node in reversed(nodes):
        if isinstance(node, ir.Call) or (isinstance(node, ir.Assembly) and node.code):
            first_call = min(first_call, node.position)
        elif isinstance(node, ir.Lookup) and first_call < node.position:
            node.is_guarded = True
    return nodes
