"""Lanes: adjacent narrow accesses become accesses of aligned words, for any input.

`with_lanes` is for an optimised module whose loops are rolled. It uses the module's weights, if it
has any, to choose among loops and to size them.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import networkx as nx

from autoise import ir
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lanes import loops
from autoise.passes.lanes.adjacent import merges_of, with_adjacent_merged
from autoise.passes.lanes.alignment import FALLBACK, Roots
from autoise.passes.lanes.fields import is_narrow
from autoise.passes.lanes.plan import Plan, Variables, plan_of
from autoise.passes.lanes.shape import Shape, shapes_of
from autoise.passes.streams import Streams

# Shares of all the IR instructions that run. The copies of a loop count together.
_HOT_LOOP = 0.03
_SAVED_ACCESSES = 0.015
# The share of a loop's own instructions.
_SAVED_IN_A_LOOP = 0.025
_LEAST_STEPS = 1.75
_LEAST_TRIPS_TO_UNROLL = 4
_MAX_SHORT_TRIPS, _MAX_COPIES = 7, 25


class Site(NamedTuple):
    """A loop, or the straight-line accesses of a function."""

    function: str
    header: str | None
    lines: frozenset[tuple[str, int]]
    """The paths and lines of its source."""
    has_lanes: bool
    gains_by_unrolling: bool
    """Whether it does, without lanes, beyond what LLVM's own unrolling gives."""


def may_have_sites(module: ir.Module) -> bool:
    """A quick look at any weighed build of a program, before it is compiled for lanes."""
    functions = [function for function in module.functions.values() if function.has_run]
    total = _work(module)
    accesses = (n for f in functions for n in f.nodes if isinstance(n, ir.MemoryAccess))
    narrow = sum(n.block.weight for n in accesses if is_narrow(n) and not _is_gather(n))
    searches = (shape for f in functions for shape in shapes_of(f) if _leaves_late(shape))
    is_searching = sum(shape.work for shape in searches) > _HOT_LOOP * total
    return is_searching or narrow > 2 * _SAVED_ACCESSES * total


def with_short_loops_marked(module: ir.Module) -> ir.Module:
    """For the optimiser to unroll whole, since lanes fit the loop around them better."""

    def marked(function: ir.Function) -> ir.Function:
        editor, copies = ir.Editor(function), dict[Loop, int]()
        for loop in reversed(LoopNest(function).loops):
            inner = sum(copies.get(child, _MAX_COPIES) for child in loop.children)
            trips, latch = _fixed_trips(loop), loop.latches[0].terminator
            if 0 < trips <= _MAX_SHORT_TRIPS and trips * inner <= _MAX_COPIES:
                copies[loop] = trips * (inner or 1)
                editor.change(latch, loop=loop.header.label, unrolling="whole")
        return editor.finished()

    measured = (
        nx.descendants(module.call_graph, ir.MEASURED)
        if ir.MEASURED in module.functions
        else module.functions
    )
    names = {ir.MEASURED, *measured}
    return module.changed(marked(f) for f in module.functions.values() if f.name in names)


def sites_of(module: ir.Module) -> list[Site]:
    """Those that are worth trying. If the module has no weights, all."""
    total = _work(module)
    functions = [f for f in module.functions.values() if (f.has_run or not total)]
    functions = [function for function in functions if not function.is_optnone]
    shapes = [shape for f in functions for shape in shapes_of(f)]
    work = Counter[object]()
    for shape in shapes:
        work[_lines(shape.nodes)] += shape.work
    sites = []
    for shape in (shape for shape in shapes if shape.work or not total):
        lines, has_lanes = _lines(shape.nodes), bool(_good_plan(shape, module.variables))
        is_short = shape.trips >= _LEAST_TRIPS_TO_UNROLL and not loops.has_long_runs(shape)
        unrolls = _leaves_late(shape) or (has_lanes and is_short and not shape.has_fixed_trips)
        if (has_lanes or unrolls) and work[lines] >= _HOT_LOOP * total:
            sites.append(
                Site(shape.function.name, shape.loop.header.label, lines, has_lanes, unrolls)
            )
    for function in functions:
        merges = merges_of(function)
        if merges and sum(merge.saved for merge in merges) >= _SAVED_ACCESSES * total:
            blocks = {access.block for merge in merges for access in merge.members}
            lines = _lines([node for block in blocks for node in block.nodes])
            sites.append(Site(function.name, None, lines, True, False))
    return sites


def with_lanes(
    module: ir.Module,
    sites: Collection[Site] | None = None,
    max_unrolling: int = 1,
    trial: ir.Module | None = None,
) -> ir.Module:
    """At these sites, or at all that are worth it.

    A loop's main loop does at most `max_unrolling` steps at a time, and is marked to stay rolled.
    `trial` is an earlier result, weighed. Alignments that it never met are left to the original.
    """
    sites = [site for site in (sites_of(module) if sites is None else sites) if site.has_lanes]

    def laned(shape: Shape) -> ir.Function | None:
        plan = plan_of(shape, module.variables)
        blocks = trial.functions[shape.function.name].blocks if trial else []
        unused = {block.label for block in blocks if not block.weight}
        return loops.laned(plan, max_unrolling, unused) if plan else None

    straight = (module.functions[site.function] for site in sites if site.header is None)
    merged = module.changed(with_adjacent_merged(f, _hot_roots(f)) for f in straight)
    return _rewritten(merged, sites, laned)


def with_unrolling(module: ir.Module, sites: Collection[Site]) -> ir.Module:
    """These loops as lanes would arrange them, but with their accesses as they are."""
    return _rewritten(module, [site for site in sites if site.gains_by_unrolling], loops.unrolled)


def _rewritten(
    module: ir.Module, sites: Collection[Site], rewrite: Callable[[Shape], ir.Function | None]
) -> ir.Module:
    for name, header in _headers(module, sites):
        shapes = shapes_of(ir.Editor(module.functions[name]).copied())
        shape = next((shape for shape in shapes if shape.loop.header.label == header), None)
        if shape and (function := rewrite(shape)):
            module = module.changed([function])
    return module


def _headers(module: ir.Module, sites: Collection[Site]) -> Iterator[tuple[str, str]]:
    for site in sites:
        for label in (site.header, FALLBACK + site.header) if site.header else ():
            if label in module.functions[site.function].labelled:
                yield site.function, label


def _fixed_trips(loop: Loop) -> int:
    """0 unless its latch counts them, from a constant to a constant."""
    is_plain = len(loop.latches) == 1 and all(len(phi.args) == 2 for phi in loop.phis)
    bound = Streams(loop).bound(loop.latches[0].terminator) if is_plain else None
    distance = bound.limit - bound.counter if bound else None
    if not bound or not distance or distance.terms:
        return 0
    return -(-distance.offset // bound.counter.stride) + 1 + (bound.predicate[1:] in ("le", "ge"))


def _good_plan(shape: Shape, variables: Variables) -> Plan | None:
    plan = plan_of(shape, variables)
    if not plan or plan.saved < _SAVED_IN_A_LOOP * len(plan.body):
        return None
    return plan if shape.run >= _LEAST_STEPS * plan.lanes else None


def _hot_roots(function: ir.Function) -> Roots:
    """Each root that is asked for makes it less likely that all are aligned."""
    merges = merges_of(function)
    saved = Counter[ir.Operand]()
    for merge in merges:
        saved.update(dict.fromkeys(merge.roots, merge.saved))
    least = sum(merge.saved for merge in merges) / 50
    return {root: None for root, count in saved.items() if count >= least}


def _leaves_late(shape: Shape) -> bool:
    """Whether it ends by its data, and seldom within a few iterations. LLVM leaves those rolled."""
    has_call = any(isinstance(node, ir.Call) for block in shape.path for node in block.nodes)
    return shape.leaves_early and shape.trips >= _LEAST_TRIPS_TO_UNROLL and not has_call


def _is_gather(access: ir.MemoryAccess) -> bool:
    """Whether its index is plainly a narrow piece of data, as in a table's lookup."""
    indices = access.pointer.operands if isinstance(access.pointer, ir.Address) else []
    return any(index.op in ("zext", "and", "lshr") for index in indices)


def _work(module: ir.Module) -> int:
    ran = (function for function in module.functions.values() if function.has_run)
    return sum(block.weight * len(block.nodes) for function in ran for block in function.blocks)


def _lines(nodes: Collection[ir.Node]) -> frozenset[tuple[str, int]]:
    origins = filter(None, (node.origin for node in nodes))
    return frozenset((origin.path, origin.line) for origin in origins if origin.line)
