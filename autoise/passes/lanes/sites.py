"""Finds where lanes or unrolling are worth trying, by a module's weights."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from autoise import ir
from autoise.ir.loops import LoopNest
from autoise.passes.lanes import loops
from autoise.passes.lanes.adjacent import merges_of
from autoise.passes.lanes.fields import is_narrow, pieces
from autoise.passes.lanes.if_conversion import if_converted
from autoise.passes.lanes.plan import LanePlan, Variables, plan_of
from autoise.passes.lanes.rotation import carried_load, rotated
from autoise.passes.lanes.shape import LoopShape, shape_at, shapes_of

# Shares of all the IR instructions that run. The copies of a loop count together.
_HOT_LOOP = 0.03
_SAVED_ACCESSES = 0.015
_WORTH_UNROLLING = 0.08
# The share of a loop's own instructions.
_SAVED_IN_A_LOOP = 0.02
_LEAST_STEPS = 1.75
_LEAST_TRIPS = 4
_RUN_THAT_KEEPS_ITS_BRANCHES = 48


class LaneSite(NamedTuple):
    """A loop, or the accesses that can be merged within the blocks of a function."""

    function: str
    header: str | None
    blocks: frozenset[str]
    lines: frozenset[tuple[str, int]]
    """The paths and lines of its source."""
    has_lanes: bool
    gains_by_unrolling: bool
    """Whether it does without lanes, and beyond what LLVM's own unrolling gives."""


def may_have_sites(module: ir.Module) -> bool:
    """A quick look at any weighed build of a program, before it is compiled for lanes."""
    functions = [function for function in module.functions.values() if function.has_run]
    total = module.work
    accesses = (n for f in functions for n in f.nodes if isinstance(n, ir.MemoryAccess))
    narrow = sum(n.block.weight * pieces(n) for n in accesses if is_narrow(n) and not _is_gather(n))
    searches = (shape for f in functions for shape in shapes_of(f) if _ends_by_data(shape))
    return narrow > _SAVED_ACCESSES * total or sum(s.work for s in searches) > _HOT_LOOP * total


def sites_of(module: ir.Module) -> list[LaneSite]:
    """If the module has no weights, all that are possible."""
    total = module.work
    functions = [
        f for f in module.functions.values() if (f.has_run or not total) and not f.is_optnone
    ]
    shapes = [shape for f in functions for shape in shapes_of(f) if shape.work or not total]
    work = Counter[object]()
    for shape in shapes:
        work[_lines(shape.blocks)] += shape.work
    hot = (shape for shape in shapes if work[_lines(shape.blocks)] >= _HOT_LOOP * total)
    plans = {shape: _plan_if_worth_a_look(shape, module.variables) for shape in hot}
    saved = sum(plan.saved * shape.loop.header.weight for shape, plan in plans.items() if plan)
    if saved < _SAVED_ACCESSES * total:
        plans = dict.fromkeys(plans)
    unrolled = {shape for shape, plan in plans.items() if _gains_by_unrolling(shape, plan)}
    if sum(shape.work for shape in unrolled) < _WORTH_UNROLLING * total:
        unrolled = set()
    sites = [
        _site(shape.function, shape.loop.header.label, shape.blocks, bool(plan), shape in unrolled)
        for shape, plan in plans.items()
        if plan or shape in unrolled
    ]
    for function in functions:
        merges = merges_of(function, laned_blocks(function, sites))
        if merges and sum(merge.saved for merge in merges) >= _SAVED_ACCESSES * total:
            blocks = {merge.block for merge in merges}
            sites.append(_site(function, None, blocks, has_lanes=True, unrolls=False))
    return sites


def laned_blocks(function: ir.Function, sites: Iterable[LaneSite]) -> set[str]:
    own = (site for site in sites if site.function == function.name)
    return {label for site in own if site.header and site.has_lanes for label in site.blocks}


def best_plan(function: ir.Function, header: str, variables: Variables) -> LanePlan | None:
    """For that loop, in a reshaped copy of the function. None if it would not pay."""
    if not (shape := shape_at(function, header)):
        return None
    least = _SAVED_IN_A_LOOP * sum(len(block.nodes) for block in shape.path)

    def paying(shape: LoopShape | None) -> LanePlan | None:
        """With the largest words that do."""
        for word_size in range(function.word_bits // 8, 0, -4) if shape else ():
            plan = plan_of(shape.with_reloads_hoisted(), variables, word_size) if shape else None
            if plan and plan.saved >= least and plan.shape.run >= _LEAST_STEPS * plan.lanes:
                return plan
        return None

    plan = paying(shape)
    is_branchy = shape.has_detours and (not plan or shape.run < _RUN_THAT_KEEPS_ITS_BRANCHES)
    if is_branchy and (own := shape_at(function, header)):
        function = if_converted(own, variables)
        plan = paying(shape_at(function, header)) or plan
    if (own := shape_at(function, header)) and (load := carried_load(own)):
        plan = paying(shape_at(*rotated(own, load))) or plan
    return plan


def _plan_if_worth_a_look(shape: LoopShape, variables: Variables) -> LanePlan | None:
    """Planning copies the whole function."""
    accesses = (node for node in shape.nodes if isinstance(node, ir.MemoryAccess))
    streams = shape.with_reloads_hoisted().streams
    has_stream = any(is_narrow(node) and streams.linear(node.pointer) for node in accesses)
    if not has_stream or shape.trips < _LEAST_TRIPS:
        return None
    return best_plan(shape.function, shape.loop.header.label, variables)


def _gains_by_unrolling(shape: LoopShape, plan: LanePlan | None) -> bool:
    is_short = not loops.has_long_runs(shape) and not shape.has_fixed_trips
    return _ends_by_data(shape) or bool(plan and (is_short or plan.shape.hoists))


def _site(
    function: ir.Function,
    header: str | None,
    blocks: Collection[ir.Block],
    has_lanes: bool,
    unrolls: bool,
) -> LaneSite:
    labels = frozenset(block.label for block in blocks)
    return LaneSite(function.name, header, labels, _lines(blocks), has_lanes, unrolls)


def _ends_by_data(shape: LoopShape) -> bool:
    """And seldom within a few iterations. LLVM leaves such a loop rolled."""
    has_call = any(isinstance(node, ir.Call) for block in shape.path for node in block.nodes)
    if not shape.leaves_early or shape.trips < _LEAST_TRIPS or has_call:
        return False
    # A counter that is no word has no bound of ours, but LLVM counts it.
    nest = LoopNest(shape.function)
    first, *others = (branch.condition for branch in nest.exit_tests(shape.loop))
    widths = (32, shape.function.word_bits)
    is_odd = first in nest.bookkeeping and first and ir.type_of(first.args[0]).width not in widths
    return bool(others) or not is_odd


def _is_gather(access: ir.MemoryAccess) -> bool:
    """Whether its index is plainly a piece of data, as in a table's lookup."""
    indices = access.pointer.operands if isinstance(access.pointer, ir.Address) else []
    return any(index.op in ("zext", "and", "lshr") for index in indices)


def _lines(blocks: Collection[ir.Block]) -> frozenset[tuple[str, int]]:
    origins = filter(None, (node.origin for block in blocks for node in block.nodes))
    return frozenset((origin.path, origin.line) for origin in origins if origin.line)
