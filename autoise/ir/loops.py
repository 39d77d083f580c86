"""The natural loops of a function, and how their values change."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from autoise import ir

_READS_THE_WORLD = ir.Load | ir.Call | ir.Intrinsic | ir.Assembly


@dataclass(eq=False)
class Loop:
    """A header, and the blocks from which a latch leads back to it."""

    header: ir.Block
    latches: list[ir.Block]
    blocks: set[ir.Block]
    """Those of inner loops too."""
    word_bits: int
    """Its function's."""
    parent: "Loop | None" = None
    children: list["Loop"] = field(default_factory=list)

    @property
    def phis(self) -> list[ir.Node]:
        return [node for node in self.header.nodes if isinstance(node, ir.Phi)]

    @property
    def may_be_unrolled(self) -> bool:
        """A block on its back edge may have left the hint behind, so every branch is asked."""
        ends = (block.terminator for block in self.blocks)
        branches = (end for end in ends if isinstance(end, ir.Branch))
        return not any(branch.is_kept_rolled or branch.unrolling == "never" for branch in branches)


class LoopNest:
    """All the loops of one function, in the order of their headers."""

    def __init__(self, function: ir.Function) -> None:
        self.function, flow = function, function.control_flow
        self._rank = {block: rank for rank, block in enumerate(function.dominance_order)}
        self._counters: dict[Loop, list[ir.Node]] = {}
        self.loops: list[Loop] = []
        self.innermost: dict[ir.Block, Loop] = {}
        for header in function.dominance_order:
            if latches := [b for b in flow.predecessors(header) if self.dominates(header, b)]:
                self._add(Loop(header, latches, self._body(header, latches), function.word_bits))

    def dominates(self, first: ir.Block, second: ir.Block) -> bool:
        if second not in self._rank:
            return False
        while self._rank[second] > self._rank[first]:
            second = self.function.dominators[second]
        return second is first

    def blocks_of(self, loop: Loop | None) -> list[ir.Block]:
        """Those outside its inner loops. None stands for the function outside all loops."""
        return self._own_blocks[loop]

    def exit_tests(self, loop: Loop) -> list[ir.Node]:
        flow = self.function.control_flow
        return [
            block.terminator for block in loop.blocks if not loop.blocks.issuperset(flow[block])
        ]

    def guard(self, block: ir.Block) -> ir.Node | None:
        """The `if` whose arm this is. A loop's test is none."""
        before = [*self.function.control_flow.predecessors(block)]
        if len(before) != 1 or len(before[0].terminator.labels) < 2:
            return None
        loop = self.innermost.get(before[0])
        stays = not loop or loop.blocks.issuperset(self.function.control_flow[before[0]])
        return before[0].terminator if stays else None

    def counters(self, loop: Loop) -> list[ir.Node]:
        """The header's phis that go up or down by a fixed step, pointers among them."""
        if loop not in self._counters:
            inside = (node for block in loop.blocks for node in block.nodes)
            sources = (node for node in inside if isinstance(node, ir.Phi | _READS_THE_WORLD))
            varying = self.depending_on(sources, loop)
            self._counters[loop] = [phi for phi in loop.phis if _is_stepped(phi, varying)]
        return self._counters[loop]

    def recurrences(self, loop: Loop) -> set[ir.Node]:
        """The other phis, and the loads of a variable that the iteration before may have stored."""
        found = {*loop.phis} - {*self.counters(loop)}
        own = (node for block in self.blocks_of(loop) for node in block.nodes)
        accesses = [node for node in own if isinstance(node, ir.MemoryAccess)]
        not_yet_stored = {node.pointer for node in accesses if isinstance(node, ir.Store)}
        for access in accesses:
            if isinstance(access, ir.Store):
                not_yet_stored.discard(access.pointer)
            elif access.pointer in not_yet_stored:
                found.add(access)
        return found

    def depending_on(
        self,
        sources: Iterable[ir.Node],
        within: Loop,
        passes: Callable[[ir.Node], bool] = lambda _: True,
    ) -> set[ir.Node]:
        """As a function's, but no further than the loop."""
        return self.function.depending_on(sources, lambda n: n.block in within.blocks and passes(n))

    @cached_property
    def data(self) -> set[ir.Node]:
        """What depends on memory, a call, or a recurrence that is no counter."""
        sources = {n for n in self.function.nodes if isinstance(n, ir.Phi | _READS_THE_WORLD)}
        counters = self._all_counters
        return self.function.depending_on(sources - counters, lambda user: user not in counters)

    @cached_property
    def from_memory(self) -> set[ir.Node]:
        function = self.function
        return function.depending_on(n for n in function.nodes if isinstance(n, _READS_THE_WORLD))

    @cached_property
    def from_parameters(self) -> set[ir.Node]:
        function = self.function
        return function.depending_on(n for p in function.parameters for n in function.users[p])

    @cached_property
    def bookkeeping(self) -> set[ir.Node]:
        """Counters, and what is made of them without data: indices, bounds and loop tests."""
        return self.function.depending_on(self._all_counters, lambda user: user not in self.data)

    @cached_property
    def _all_counters(self) -> set[ir.Node]:
        return {phi for loop in self.loops for phi in self.counters(loop)}

    def _add(self, loop: Loop) -> None:
        """Outer loops come first."""
        if parent := self.innermost.get(loop.header):
            loop.parent = parent
            parent.children.append(loop)
        self.innermost |= dict.fromkeys(loop.blocks, loop)
        self.loops.append(loop)

    def _body(self, header: ir.Block, latches: list[ir.Block]) -> set[ir.Block]:
        blocks, pending = {header}, list(latches)
        while pending:
            if (block := pending.pop()) not in blocks and block in self._rank:
                blocks.add(block)
                pending += self.function.control_flow.predecessors(block)
        return blocks

    @cached_property
    def _own_blocks(self) -> dict[Loop | None, list[ir.Block]]:
        own = defaultdict(list)
        for block in self.function.dominance_order:
            own[self.innermost.get(block)].append(block)
        return own


def _is_stepped(phi: ir.Node, varying: set[ir.Node]) -> bool:
    def inputs(node: ir.Node) -> list[ir.Node]:
        return [operand for operand in node.operands if operand in varying]

    def is_step(node: ir.Node) -> bool:
        return isinstance(node, ir.Address) or node.op in ("add", "sub", "trunc", "zext", "sext")

    def leads_back(value: ir.Node) -> bool:
        while is_step(value) and len(operands := inputs(value)) == 1:
            (value,) = operands
        return value is phi

    return bool(inputs(phi)) and all(map(leads_back, inputs(phi)))
