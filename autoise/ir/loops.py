"""The natural loops of a function in SSA form, and how their values change."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import networkx as nx

from autoise.compiler import ir

_ADDRESS = re.compile(r"(?:load|store) .*, ptr (.+), align ")
_STEPS = ("add", "sub", "getelementptr", "trunc", "zext", "sext")


@dataclass(eq=False)
class Loop:
    """A header, and the blocks from which a latch leads back to it."""

    header: ir.Block
    latches: list[ir.Block]
    blocks: set[ir.Block]
    """Those of inner loops too."""
    parent: "Loop | None" = None
    children: list["Loop"] = field(default_factory=list)

    @property
    def phis(self) -> list[ir.Instruction]:
        return [each for each in self.header.instructions if each.opcode == "phi"]


class LoopNest:
    """All the loops of one function, in the order of their headers."""

    def __init__(self, function: ir.Function) -> None:
        self.function, flow = function, function.control_flow
        self.dominator: dict[ir.Block, ir.Block] = nx.immediate_dominators(flow, function.blocks[0])
        """Each reachable block's immediate one."""
        self._rank = {block: rank for rank, block in enumerate(function.dominance_order)}
        self._counters: dict[Loop, list[ir.Instruction]] = {}
        self.loops: list[Loop] = []
        self.innermost: dict[ir.Block, Loop] = {}
        for header in function.dominance_order:
            latches = [each for each in flow.predecessors(header) if self.dominates(header, each)]
            if latches:
                self._add(Loop(header, latches, self._body(header, latches)))

    def dominates(self, first: ir.Block, second: ir.Block) -> bool:
        if second not in self._rank:
            return False
        while self._rank[second] > self._rank[first]:
            second = self.dominator[second]
        return second is first

    def blocks_of(self, loop: Loop | None) -> list[ir.Block]:
        """Those outside its inner loops. None stands for the function outside all loops."""
        return self._own_blocks[loop]

    def exit_tests(self, loop: Loop) -> list[ir.Instruction]:
        flow = self.function.control_flow
        exiting = (each for each in loop.blocks if not loop.blocks.issuperset(flow[each]))
        return [block.instructions[-1] for block in exiting]

    def guard(self, block: ir.Block) -> ir.Instruction | None:
        """The `if` whose arm this is. A loop's test is none."""
        before = [*self.function.control_flow.predecessors(block)]
        if len(before) != 1 or len(before[0].successors) < 2:
            return None
        loop, test = self.innermost.get(before[0]), before[0].instructions[-1]
        stays = not loop or loop.blocks.issuperset(self.function.control_flow[before[0]])
        return test if stays else None

    def counters(self, loop: Loop) -> list[ir.Instruction]:
        """The header's phis that go up or down by a fixed step, pointers among them."""
        if loop not in self._counters:
            inside = (each for block in loop.blocks for each in block.instructions)
            sources = (each for each in inside if each.opcode in ("phi", "load", "call"))
            varying = self.depending_on(sources, loop)
            self._counters[loop] = [phi for phi in loop.phis if self._is_stepped(phi, varying)]
        return self._counters[loop]

    def recurrences(self, loop: Loop) -> set[ir.Instruction]:
        """The other phis, and the loads of a variable that the iteration before may have stored."""
        found, stored = {*loop.phis} - {*self.counters(loop)}, set[str]()
        own = [each for block in self.blocks_of(loop) for each in block.instructions]
        accesses = [(each, at[1]) for each in own if (at := _ADDRESS.match(each.body))]
        written = {address for each, address in accesses if each.opcode == "store"}
        for each, address in accesses:
            if each.opcode == "store":
                stored.add(address)
            elif address in written - stored:
                found.add(each)
        return found

    def depending_on(
        self,
        sources: Iterable[ir.Instruction],
        within: Loop | None = None,
        passes: Callable[[ir.Instruction], bool] = lambda _: True,
    ) -> set[ir.Instruction]:
        """The sources, and all that use their values through instructions that `passes` accepts."""
        found = set(sources)
        pending = list(found)
        while pending:
            for user in self.function.users.get(pending.pop().name or "", ()):
                is_inside = not within or self.function.block_of[user] in within.blocks
                if user not in found and is_inside and passes(user):
                    found.add(user)
                    pending.append(user)
        return found

    @cached_property
    def data(self) -> set[ir.Instruction]:
        """What depends on memory, a call, or a recurrence that is no counter."""
        counters = {phi for loop in self.loops for phi in self.counters(loop)}
        return self.depending_on(
            (
                each
                for each in self.function.instructions
                if each.opcode in ("load", "call", "phi") and each not in counters
            ),
            passes=lambda user: user not in counters,
        )

    @cached_property
    def from_memory(self) -> set[ir.Instruction]:
        instructions = self.function.instructions
        return self.depending_on(each for each in instructions if each.opcode in ("load", "call"))

    @cached_property
    def from_parameters(self) -> set[ir.Instruction]:
        users = self.function.users
        return self.depending_on(
            to for name in self.function.parameters for to in users.get(name, ())
        )

    @cached_property
    def bookkeeping(self) -> set[ir.Instruction]:
        """Counters, and what is made of them without data: indices, bounds and loop tests."""
        counters = (phi for loop in self.loops for phi in self.counters(loop))
        return self.depending_on(counters, passes=lambda user: user not in self.data)

    def _is_stepped(self, phi: ir.Instruction, varying: set[ir.Instruction]) -> bool:
        def inputs(instruction: ir.Instruction) -> list[ir.Instruction]:
            return [each for each in self.function.operands_of(instruction) if each in varying]

        def leads_back(value: ir.Instruction) -> bool:
            while value.opcode in _STEPS and len(operands := inputs(value)) == 1:
                (value,) = operands
            return value is phi

        return bool(inputs(phi)) and all(map(leads_back, inputs(phi)))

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
