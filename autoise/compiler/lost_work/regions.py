"""The loops and calls of the source, with the work that each does."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from autoise.compiler import ir
from autoise.compiler.loops import Loop, LoopNest
from autoise.compiler.origins import ARITHMETIC, Origin, executions_by_origin, origin_of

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
    """How often a call was made."""
    trips: float | None = None
    """Of a loop, its iterations on average; None if data decides when it ends."""

    @cached_property
    def own_work(self) -> int:
        return sum(block.executions * len(block.operations) for block in self.blocks)

    @cached_property
    def work(self) -> float:
        """Operations executed, its parts' included."""
        return self.own_work + sum(share * part.work for part, share in self.parts)


class SourceProfile:
    """The unoptimised program in SSA form, with each block's executions while measuring."""

    def __init__(self, module: ir.Module, counts: Counter[ir.Block], entry: str) -> None:
        self.module, self._counts = module, counts
        self.regions: dict[Site, Region] = {}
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
        self._open: set[str] = set()
        self.root = Region(Site("", "body"), None)
        """Its parts are the measured function, and whatever the C library calls back."""
        for name in (entry, *self._entries):
            if self._entries[name] and Site(name, "body") not in self.regions:
                self.root.parts.append((self._body(name), 1))

    def _count(self, function: ir.Function) -> None:
        self._entries[function.name] += self._counts[function.blocks[0]]
        for call in own_calls(self.module, function):
            count = self._counts[function.block_of[call]]
            if call.callee == function.name:
                self._entries[function.name] -= count
            else:
                self._direct_calls[call.callee] += count

    def _body(self, name: str) -> Region:
        site = Site(name, "body")
        if site not in self.regions:
            self._open.add(name)
            function = self.module.functions[name]
            calls = {call: n for n, call in enumerate(own_calls(self.module, function))}
            self._region(site, LoopNest(function), None, calls).remedies = ["memory"]
            self._open.remove(name)
        return self.regions[site]

    def _region(
        self, site: Site, nest: LoopNest, loop: Loop | None, calls: dict[ir.Instruction, int]
    ) -> Region:
        blocks = nest.blocks_of(loop)
        located = (each.location for each in reversed(blocks[0].instructions) if each.location)
        region = self.regions[site] = Region(site, next(located, None))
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
            if nest.data.isdisjoint(nest.exit_tests(loop)):
                repeated = sum(self._counts[latch] for latch in loop.latches)
                region.trips = repeated / max(1, self._counts[loop.header] - repeated)
            region.remedies = ["memory", "numbers"]
            if 2 * recurring <= region.work and not _searches(nest, loop):
                region.remedies.insert(0, "iterations")
                region.only_repeats = not is_indexed(nest, loop)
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
        # A recursive call's work is already its caller's.
        parts = [
            (self._body(name), made / self._entries[name])
            for name, made in entries.items()
            if name not in self._open and self._entries[name]
        ]
        self.regions[site] = Region(
            site,
            call.location,
            _call_remedies(call, nest),
            parts=parts,
            feeds_caller=call.name in nest.function.users,
            entries=count,
        )
        return self.regions[site]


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
    pointers = re.findall(rf"[( ]ptr (?:[\w()]+ )*(%{ir.NAME})", call.body)
    values = {*function.definitions, *function.parameters}
    numbers = [use for use in call.uses if use in values and use not in pointers]
    defined = [function.definitions.get(name) for name in numbers]
    if all(defined) and nest.data.isdisjoint(defined) and nest.from_parameters.isdisjoint(defined):
        return ["memory", "numbers"]
    has_pointer = re.search(r"[( ]ptr ", call.body)
    return ["memory"] if has_pointer or call.name not in function.users else []


def _is_plain_load(instruction: ir.Instruction) -> bool:
    return instruction.opcode == "load" and not instruction.body.startswith("load volatile")


def _searches(nest: LoopNest, loop: Loop) -> bool:
    """Whether it walks through memory until it finds something, as `strlen` does."""
    loads = (each for each in nest.depending_on(loop.phis, loop) if each.opcode == "load")
    return not nest.depending_on(loads, loop).isdisjoint(nest.exit_tests(loop))
