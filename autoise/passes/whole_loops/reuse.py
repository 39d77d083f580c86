"""Keeps in registers what a loop would load again, or store again. It needs no new hardware.

LLVM cannot do this where a store might change what is loaded, so here a test rules that out.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.passes.whole_loops.detours import Detour, label_beside, phi_of, with_detours
from autoise.passes.whole_loops.inner_loops import InnerLoop, inner_loop, inner_loops
from autoise.passes.whole_loops.overlap import footprint, separation
from autoise.passes.whole_loops.progressions import Progressions
from autoise.passes.whole_loops.sums import AtLeast, Sum, undecided

_MAX_DISTANCE = 2
# Of all the IR instructions that run.
_HOT_SHARE = 0.01
# With fewer, the tests before a loop take what it saves.
_LEAST_TRIPS = 4


class _Source(NamedTuple):
    """The access that had a load's value, so many iterations before."""

    access: ir.MemoryAccess
    distance: int


class Reusing(NamedTuple):
    """A loop in a new function, and the tests that lead to it."""

    loop: InnerLoop
    tests: Sequence[AtLeast] = ()


def with_reuse(loop: InnerLoop, variables: Mapping[str, ir.Variable]) -> Reusing | None:
    """None if no access can be saved."""
    loads = [node for node in loop.accesses if isinstance(node, ir.Load) and loop.is_certain(node)]
    while (plan := _Plan(loop, variables, loads)).changing:
        loads = [load for load in loads if load not in plan.changing]
    if not (plan.sources or plan.sunk or any(load in plan.hoisted for load in loads)):
        return None
    function = with_detours(loop.function, [_detour(plan)])
    return Reusing(inner_loop(function, label_beside(loop, "reusing")), plan.tests)


def with_hot_loops_reusing(module: ir.Module) -> ir.Module:
    """Of a weighed module with closed loops. It must be weighed again if it changes."""

    def is_hot(loop: InnerLoop) -> bool:
        is_long = loop.header.weight >= _LEAST_TRIPS * loop.preheader.weight
        return is_long and sum(node.block.weight for node in loop.nodes) > _HOT_SHARE * module.work

    def reusing(function: ir.Function) -> ir.Function:
        hot = filter(is_hot, inner_loops(function) if function.has_run else ())
        for label in [loop.header.label for loop in hot]:
            if made := with_reuse(inner_loop(function, label), module.variables):
                function = made.loop.function
        return function

    return module.mapped(reusing)


class _Plan:
    """It supposes that no store changes one of `steady` that has a fixed address."""

    def __init__(
        self, loop: InnerLoop, variables: Mapping[str, ir.Variable], steady: list[ir.Load]
    ) -> None:
        self.loop, self.tests = loop, list[AtLeast]()
        self.hoisted = _hoisted(loop, steady)
        self.progressions = Progressions(loop, self.hoisted)
        self._prints = {a: footprint(a, self.progressions, variables) for a in loop.accesses}
        self._stores = [node for node in loop.accesses if isinstance(node, ir.Store)]
        self.changing = [
            load
            for load in steady
            if load in self.hoisted and not self._adopt(self._apart(self._stores, load))
        ]
        """Those for which no test can show it. The plan is then void."""
        self.sources: dict[ir.MemoryAccess, _Source] = {}
        for load in loop.accesses:
            if isinstance(load, ir.Load) and loop.is_certain(load) and load not in self.hoisted:
                self._find_source(load)
        self.sunk = [store for store in self._stores if self._can_sink(store)]

    def _adopt(self, needs: Iterable[list[AtLeast] | None]) -> bool:
        """Takes on all these tests, if there are such."""
        lists = list(needs)
        if is_possible := None not in lists:
            self.tests += [test for tests in lists for test in tests or ()]
        return is_possible

    def _apart(
        self, others: Iterable[ir.MemoryAccess], access: ir.MemoryAccess
    ) -> Iterator[list[AtLeast] | None]:
        return (separation(self._prints[other], self._prints[access]) for other in others)

    def _find_source(self, load: ir.MemoryAccess) -> None:
        loop, own = self.loop, self._prints[load].address
        for distance in range(1, _MAX_DISTANCE + 1) if own else ():
            for access in reversed(loop.accesses):
                is_alike = access.data_type == load.type and loop.nest.dominates(
                    access.block, loop.latch
                )
                # A load of a fixed address would be its own source, and is for hoisting.
                if not own or not is_alike or (not own.step.terms and access not in self._stores):
                    continue
                is_there = self._prints[access].address == own._replace(first=own.at(distance))
                if is_there and self._adopt(self._unchanged(load, _Source(access, distance))):
                    self.sources[load] = _Source(access, distance)
                    return

    def _unchanged(self, load: ir.MemoryAccess, source: _Source) -> Iterator[list[AtLeast] | None]:
        place = self.loop.accesses.index
        for store in self._stores:
            nearest = 0 if place(store) < place(load) else 1
            farthest = source.distance - (place(store) <= place(source.access))
            between = range(nearest, farthest + 1)
            yield separation(self._prints[store], self._prints[load], between) if between else []
        if source.distance > 1:
            # The values of the first iterations are loaded ahead, so those must be sure to run.
            count = self.progressions.count
            enough = count and [*count.tests, AtLeast(count.last, Sum.of(source.distance - 1))]
            yield undecided(enough) if enough and count and count.is_exact else None

    def _can_sink(self, store: ir.Store) -> bool:
        loop, address = self.loop, self._prints[store].address
        if not address or address.step.terms or not loop.is_certain(store) or len(loop.exits) > 1:
            return False
        served = (load for load, source in self.sources.items() if source.access is store)
        others = {store, *served, *self.hoisted}
        return self._adopt(self._apart((a for a in loop.accesses if a not in others), store))


def _hoisted(loop: InnerLoop, steady: list[ir.Load]) -> dict[ir.Node, ir.Node]:
    """A copy of each node that is the same in every iteration, if those loads are."""
    copies: dict[ir.Node, ir.Node] = {}
    has_stored = False
    for node in loop.nodes:
        has_stored |= isinstance(node, ir.Store)
        is_pure = isinstance(node, ir.Arithmetic | ir.Cast | ir.Address) and node.effects is ir.PURE
        # It runs before the tests, so its address may not rest on what they are to show.
        is_safe = node in steady and not (has_stored and loop.holds(node.args[0]))
        if (is_pure or is_safe) and all(a in copies or not loop.holds(a) for a in node.operands):
            args = [copies.get(arg, arg) if isinstance(arg, ir.Node) else arg for arg in node.args]
            copies[node] = _plain(node, args) if is_safe else node.copy(args=args)
    return copies


def _plain(access: ir.Node, args: list[ir.Operand]) -> ir.Node:
    """Without what LLVM has noted of it, which may hold only in its place."""
    return access.copy(args=args, spelling="")


def _detour(plan: _Plan) -> Detour:
    loop = plan.loop
    labels = {block.label: label_beside(loop, "reusing", block) for block in loop.blocks}
    labels[loop.preheader.label] = start = label_beside(loop, "loading")
    labels |= {edge.target: label_beside(loop, "storing") for edge in loop.exits if plan.sunk}
    latch, left_out = labels[loop.latch.label], {*plan.hoisted, *plan.sources, *plan.sunk}
    copies = {node: node.copy() for node in loop.nodes if node not in left_out}
    delays = {
        load: [ir.Phi(load.type, [], labels=(start, latch)) for _ in range(source.distance)]
        for load, source in plan.sources.items()
    }
    values: dict[ir.Operand, ir.Operand] = {**plan.hoisted, **copies}  # type: ignore[dict-item]
    values |= {load: phis[0] for load, phis in delays.items()}

    def new(value: ir.Operand) -> ir.Operand:
        return values.get(value, value)

    for copy in copies.values():
        copy.args, copy.labels = (
            [*map(new, copy.args)],
            tuple(labels.get(x, x) for x in copy.labels),
        )
    ahead = []
    for load, (source, _) in plan.sources.items():
        address, phis = plan.progressions.of(load.pointer), delays[load]
        assert address, "it has a source"
        following = [*phis[1:], new(source.args[0] if isinstance(source, ir.Store) else source)]
        for number, phi in enumerate(phis):
            ahead.append(
                _plain(load, [build.cast(address.at(number).code(), loop.function.pointer_type)])
            )
            phi.args = [ahead[-1], following[number]]

    blocks = [ir.Block(start, [*ahead, build.jump(labels[loop.header.label])])]
    for block in loop.blocks:
        phis = [phi for own in delays.values() for phi in own] * (block is loop.header)
        nodes = [*phis, *(copies[node] for node in block.nodes if node in copies)]
        blocks.append(ir.Block(labels[block.label], nodes))
    own = {block.label for block in loop.blocks}
    results = {
        phi: [(new(v), labels[at]) for v, at in zip(phi.args, phi.labels, strict=True) if at in own]
        for phi in loop.results
    }
    if plan.sunk:
        (source_block, target), label = loop.exits[0], label_beside(loop, "storing")
        edges = [labels[source_block.label]] * source_block.terminator.labels.count(target)
        leaving = {phi: phi_of(phi.type, arriving) for phi, arriving in results.items()}
        stored = [phi_of(s.data_type, [(new(s.args[0]), at) for at in edges]) for s in plan.sunk]
        stores = [
            _plain(s, [phi, _fixed(plan, s)]) for s, phi in zip(plan.sunk, stored, strict=True)
        ]
        blocks.append(ir.Block(label, [*leaving.values(), *stored, *stores, build.jump(target)]))
        results = {phi: [(value, label)] for phi, value in leaving.items()}
    return Detour(loop, plan.tests, blocks, results, list(plan.hoisted.values()))


def _fixed(plan: _Plan, store: ir.Store) -> ir.Operand:
    address = plan.progressions.of(store.pointer)
    assert address, "it is sunk"
    return build.cast(address.first.code(), plan.loop.function.pointer_type)
