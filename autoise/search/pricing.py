"""Prices a graph for a multi-issue core, from the schedules of its blocks."""

import itertools
from collections.abc import Mapping
from dataclasses import replace

from autoise import _native, ir
from autoise.model.core import Issue, Timing
from autoise.model.dataflow import COST_PER_CYCLE, Dataflow
from autoise.model.schedule_model import Expansion, ScheduleModel
from autoise.search.expansion import custom_stage, kept_work, operation_work
from autoise.search.overhead import closes_loop


def schedule_model_of(
    dataflow: Dataflow,
    code: Mapping[int, ir.Node],
    functions: list[ir.Function],
    issue: Issue,
    timing: Timing,
) -> ScheduleModel:
    """The nodes' costs must still be those of a core that issues one instruction at a time."""
    table = ScheduleModel(issue, custom_stage(timing), cycle_costs=list(dataflow.block_weights))
    index_of = {value: index for index, value in code.items()}
    looping = {block for function in functions for block in closes_loop(function)}
    memory, sizes = _MemoryOrder(), [0] * len(dataflow.block_weights)
    for index, node in enumerate(dataflow.nodes):
        value, work, waits = code.get(index), Expansion(), node.operands
        if node.op:
            cycles = node.cost / dataflow.block_weights[node.block]
            args = value.args if isinstance(value, ir.WordOp) else []
            work = operation_work(node.op, args, cycles, timing)
        elif isinstance(value, ir.Custom):
            work = Expansion((table.custom,), calls=value.op)
        elif value and not isinstance(value, ir.WordNode | ir.Join):
            work = kept_work(value, value.block in looping, timing)
            waits = [index_of[earlier] for earlier in memory.waits(value)]
        table.work_of.append(table.number(work))
        table.waits.append(waits)
        sizes[node.block] += 1
    table.block_ends = list(itertools.accumulate(sizes))
    return table


class _MemoryOrder:
    """The graph keeps all stores in order, which a schedule need not."""

    def __init__(self) -> None:
        self._stores: dict[tuple[ir.Block, ir.Operand], ir.Node] = {}
        self._counters: set[ir.Node] = set()
        """Loop counters and stepping pointers, and what is made of them alone."""

    def waits(self, kept: ir.Node) -> list[ir.Node]:
        """What a node that was not lowered waits for. They must come in their order."""
        if isinstance(kept, ir.Phi):
            self._counters.add(kept)
            return []
        if not isinstance(kept, ir.MemoryAccess):
            local = (operand for operand in kept.operands if operand.block is kept.block)
            if kept.effects is ir.PURE and self._counters.issuperset(local):
                self._counters.add(kept)
            return kept.operands
        # An access adds its own offset, so it does not wait for a pointer's step.
        waits = [operand for operand in kept.operands if operand not in self._counters]
        if (place := (kept.block, kept.pointer)) in self._stores:
            waits.append(self._stores[place])
        if isinstance(kept, ir.Store):
            self._stores[place] = kept
        return waits


def reprice(dataflow: Dataflow, table: ScheduleModel) -> tuple[float, float]:
    """Shares among each block's operations the cycles by which they lengthen its schedule.

    So one is worth a whole cycle on a chain, and next to nothing beside a busy memory port. Returns
    the cycles that would be left if all operations were free, and those that they add.
    """
    nodes, free = dataflow.nodes, table.number(Expansion())
    everything = range(len(nodes))
    whole = _native.block_cycles(table, everything, [])
    works = list(zip(nodes, table.work_of, strict=True))
    fixed_works = [free if node.op else work for node, work in works]
    fixed = _native.block_cycles(replace(table, work_of=fixed_works), everything, [])

    work_sizes = [_size(work, table.issue) for work in table.works]
    sizes = [work_sizes[work] if node.op else 0 for node, work in works]
    for block, (start, end) in enumerate(itertools.pairwise([0, *table.block_ends])):
        if cycle_cost := table.cycle_costs[block]:
            price = (whole[block] - fixed[block]) / max(1, sum(sizes[start:end]))
            dataflow.block_weights[block] = max(1, round(cycle_cost * min(price, 1)))
    for index, node in enumerate(nodes):
        if node.op:
            nodes[index] = replace(node, cost=sizes[index] * dataflow.block_weights[node.block])
    floor = table.cost(fixed) / COST_PER_CYCLE
    return floor, max(0, table.cost(whole) / COST_PER_CYCLE - floor)


def _size(work: Expansion, issue: Issue) -> int:
    """In simple operations. A branch empties whole cycles."""
    return sum(stage.latency * stage.copies for stage in work.stages) + work.branch * issue.width
