"""The loops and calls of the source, with the work that each does."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import networkx as nx

from autoise.compiler import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.origins import ARITHMETIC, Origin, executions_by_origin, origin_of

_NO_WORK = re.compile(
    r"llvm\.(lifetime|dbg|mem|expect|assume|objectsize|is\.constant|va_|stack|experimental"
    r"|threadlocal|prefetch).*|free|(m|c|re|aligned_)alloc|mem(cpy|move|set)"
)

Hidden = Literal["iterations", "memory", "numbers"]
"""What a barrier can hide: that each iteration of a loop is like the last, what is in the memory
that a region reads, or the numbers that it starts from."""


class Site(NamedTuple):
    """A region of a function, named so that it can be found in each translation of the source."""

    function: str
    kind: Literal["body", "loop", "call"]
    number: int = 0
    """Among the function's loops, or its calls of the program's own functions."""


class BlockWork(NamedTuple):
    """The arithmetic on data in one block."""

    executions: int
    operations: list[Origin]
    loads: list[Origin]
    tests: list[Origin]
    """Of data: the one that ends the block, and the one that decides whether it runs."""


@dataclass(eq=False)
class Region:
    """A function's body, a loop or a call, as it ran."""

    site: Site
    location: str | None
    remedies: list[Hidden] = field(default_factory=list)
    """What to hide if its work is lost, the most harmless first."""
    work: float = 0
    """Operations executed, its parts' included."""
    blocks: list[BlockWork] = field(default_factory=list)
    """Those outside its parts."""
    parts: list[tuple["Region", float]] = field(default_factory=list)
    """The regions inside it, each with the share of its work that is done for this one."""
    only_repeats: bool = False
    """Whether it is a loop whose iterations neither step through memory nor build on the last."""
    streamed: list[Origin] = field(default_factory=list)
    """Of a loop, the loads whose addresses depend on its counters."""
    feeds_caller: bool = False
    """Whether it is a call whose result is used."""
    entries: int = 0
    """How often a call was made, or a loop went round."""
    trips: float | None = None
    """Of a loop, its iterations, if they are fixed in its own function."""
    runs_once: bool = False
    """Whether it is a counted loop that never goes round a second time."""
    ends_by_data: bool = False
    """Whether it is a loop whose length depends on what is in memory."""

    @cached_property
    def own_work(self) -> int:
        return sum(block.executions * len(block.operations) for block in self.blocks)


class SourceProfile:
    """The unoptimised program in SSA form, with each block's executions while measuring."""

    def __init__(self, module: ir.Module, counts: Counter[ir.Block], entry: str) -> None:
        self.module, self._counts = module, counts
        self.regions: dict[Site, Region] = {}
        """Each after its parts."""
        self.executions = executions_by_origin(module, counts)
        self._entries = Counter[str]()
        """Of each function, by others."""
        self._direct_calls = Counter[str | None]()
        """Of each function, by others; None stands for all calls through a pointer."""
        for function in module.functions.values():
            if counts[function.blocks[0]]:
                self._count(function)
        self._indirect_entries = {
            name: count - self._direct_calls[name]
            for name, count in self._entries.items()
            if name != entry and count > self._direct_calls[name]
        }
        self.root = Region(Site("", "body"), None)
        """Its parts are the measured function, and whatever the C library calls back."""
        calls = self._call_graph()
        for root in (entry, *self._entries):
            if root in calls and Site(root, "body") not in self.regions:
                for name in nx.dfs_postorder_nodes(calls, root):
                    self._add_body(name)
                self.root.parts.append((self.regions[Site(root, "body")], 1))
        self._added(self.root)

    def _count(self, function: ir.Function) -> None:
        self._entries[function.name] += self._counts[function.blocks[0]]
        for call in own_calls(self.module, function):
            count = self._counts[function.block_of[call]]
            if call.callee == function.name:
                self._entries[function.name] -= count
            else:
                self._direct_calls[call.callee] += count

    def _call_graph(self) -> "nx.DiGraph[str]":
        """Of the calls that were made."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self._entries)
        for function in (self.module.functions[name] for name in self._entries):
            for call in own_calls(self.module, function):
                if self._counts[function.block_of[call]]:
                    callees = [call.callee] if call.callee else self._indirect_entries
                    graph.add_edges_from((function.name, to) for to in callees if to in graph)
        return graph

    def _add_body(self, name: str) -> None:
        if (site := Site(name, "body")) not in self.regions:
            function = self.module.functions[name]
            calls = {call: n for n, call in enumerate(own_calls(self.module, function))}
            self._region(site, LoopNest(function), None, calls).remedies = ["memory"]

    def _region(
        self, site: Site, nest: LoopNest, loop: Loop | None, calls: dict[ir.Instruction, int]
    ) -> Region:
        blocks = nest.blocks_of(loop)
        located = (each.location for each in reversed(blocks[0].instructions) if each.location)
        region = Region(site, next(located, None))
        weights: dict[ir.Instruction, float] = {}
        for block in filter(self._counts.get, blocks):
            work = [each for each in block.instructions if self._is_work(each, nest)]
            weights |= dict.fromkeys(work, self._counts[block])
            region.blocks.append(self._block_work(block, work, nest))
            for call in filter(calls.__contains__, block.instructions):
                part = self._call(Site(site.function, "call", calls[call]), call, nest)
                region.parts.append((part, 1))
                weights[call] = part.work
        for number, inner in enumerate(nest.loops):
            if inner.parent is loop and self._counts[inner.header]:
                part = self._region(Site(site.function, "loop", number), nest, inner, calls)
                region.parts.append((part, 1))
                weights |= dict.fromkeys(inner.phis, part.work / max(1, len(inner.phis)))
        if loop:
            # A recurrence or a search that a build has lost has become something cleverer.
            carried = nest.depending_on(nest.recurrences(loop), loop)
            recurring = sum(weight for each, weight in weights.items() if each in carried)
            counted = nest.depending_on(nest.counters(loop), loop, lambda to: to.opcode != "phi")
            region.streamed = self._origins(filter(_is_plain_load, counted))
            region.entries = sum(self._counts[latch] for latch in loop.latches)
            is_once = 2 * region.entries == self._counts[loop.header]
            region.runs_once = is_once and bool(nest.counters(loop))
            tests = nest.exit_tests(loop)
            region.ends_by_data = not nest.from_memory.isdisjoint(tests)
            if not region.ends_by_data and nest.from_parameters.isdisjoint(tests):
                region.trips = region.entries / max(1, self._counts[loop.header] - region.entries)
            region.remedies = ["memory", "numbers"]
            if 2 * recurring <= region.own_work + sum(
                part.work for part, _ in region.parts
            ) and not _searches(nest, loop):
                region.remedies.insert(0, "iterations")
                region.only_repeats = not is_indexed(nest, loop)
        return self._added(region)

    def _added(self, region: Region) -> Region:
        region.work = region.own_work + sum(share * part.work for part, share in region.parts)
        self.regions[region.site] = region
        return region

    def _is_work(self, instruction: ir.Instruction, nest: LoopNest) -> bool:
        """Arithmetic, or a library function that computes something."""
        callee = instruction.callee
        computes = callee and callee not in self.module.functions and not _NO_WORK.fullmatch(callee)
        is_work = instruction.opcode in ARITHMETIC or bool(computes)
        return is_work and instruction not in nest.bookkeeping

    def _block_work(self, block: ir.Block, work: list[ir.Instruction], nest: LoopNest) -> BlockWork:
        loads = filter(_is_plain_load, block.instructions)
        end, guard = block.instructions[-1], nest.guard(block)
        tests = [end] if nest.function.condition_of(end) in nest.data else []
        tests += filter(None, [guard, nest.function.condition_of(guard)]) if guard else []
        return BlockWork(self._counts[block], *map(self._origins, (work, loads, tests)))

    def _origins(self, instructions: Iterable[ir.Instruction]) -> list[Origin]:
        return [at for each in instructions if (at := origin_of(self.module, each.location))]

    def _call(self, site: Site, call: ir.Instruction, nest: LoopNest) -> Region:
        count = self._counts[nest.function.block_of[call]]
        if call.callee:
            entries = {call.callee: float(count)}
        else:
            share = count / self._direct_calls[None]
            entries = {name: share * all_ for name, all_ in self._indirect_entries.items()}
        # A callee without a region yet is reached by recursion, and its work is counted there.
        parts = [
            (body, made / max(1, self._entries[name]))
            for name, made in entries.items()
            if (body := self.regions.get(Site(name, "body")))
        ]
        is_used, remedies = call.name in nest.function.users, _call_remedies(call, nest)
        return self._added(
            Region(site, call.location, remedies, parts=parts, feeds_caller=is_used, entries=count)
        )


def own_calls(module: ir.Module, function: ir.Function) -> Iterator[ir.Instruction]:
    """Of the program's own functions, by name or through a pointer."""
    for each in function.instructions:
        is_indirect = each.opcode == "call" and not each.callee and " asm " not in each.body
        if is_indirect or each.callee in module.functions:
            yield each


def is_indexed(nest: LoopNest, loop: Loop) -> bool:
    """Whether it steps through memory, or tells a callee which iteration this is."""
    changing, counting = (
        nest.depending_on(phis, loop, lambda user: user.opcode != "phi")
        for phis in (loop.phis, nest.counters(loop))
    )
    is_addressed = any(each.opcode in ("getelementptr", "load") for each in changing)
    return is_addressed or any(each.opcode == "call" for each in counting)


def _call_remedies(call: ir.Instruction, nest: LoopNest) -> list[Hidden]:
    """A helper that takes data and whose result is used may honestly melt into its caller."""
    function = nest.function
    arguments = re.split(rf"[@%]{ir.NAME}\(", call.body, maxsplit=1)[-1]
    pointers = re.findall(rf"\bptr (?:[\w()]+ )*(%{ir.NAME})?", arguments)
    values = {*function.definitions, *function.parameters}
    numbers = [use for use in re.findall(rf"%{ir.NAME}", arguments) if use in values]
    defined = [function.definitions.get(name) for name in numbers if name not in pointers]
    takes_data = not all(defined) or any(
        each in nest.data or each in nest.from_parameters for each in defined
    )
    is_unused = call.name is not None and call.name not in function.users
    has_numbers = re.search(r"(^|, )(i\d+|float|double) ", arguments)
    wanted: dict[Hidden, object] = {
        "memory": pointers or is_unused or (call.name and not takes_data),
        "numbers": has_numbers and not takes_data,
    }
    return [hidden for hidden, is_wanted in wanted.items() if is_wanted]


def _is_plain_load(instruction: ir.Instruction) -> bool:
    return instruction.opcode == "load" and not instruction.body.startswith("load volatile")


def _searches(nest: LoopNest, loop: Loop) -> bool:
    """Whether it walks through memory until it finds something, as `strlen` does."""
    loads = (each for each in nest.depending_on(loop.phis, loop) if each.opcode == "load")
    return not nest.depending_on(loads, loop).isdisjoint(nest.exit_tests(loop))
