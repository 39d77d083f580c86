"""Prices a graph for a multi-issue core, from the schedules of its blocks."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import replace

from autoise import _native
from autoise.compiler import ir
from autoise.model.core import Issue, Timing
from autoise.model.dataflow import COST_PER_CYCLE, Dataflow
from autoise.model.timetable import Timetable, Work
from autoise.passes.words import Effect, LoweredFunction, Value, Word
from autoise.search.expansion import custom_stage, kept_work, operation_work
from autoise.search.overhead import closes_loop

_POINTER = re.compile(r", ptr (.+?), align ")


def timetable_of(
    dataflow: Dataflow,
    words: Mapping[int, Word],
    functions: list[LoweredFunction],
    issue: Issue,
    timing: Timing,
) -> Timetable:
    """The nodes' costs must still be those of a core that issues one instruction at a time."""
    table = Timetable(issue, custom_stage(timing), cycle_costs=list(dataflow.block_weights))
    node_of = {word: node for node, word in words.items() if isinstance(word, Value)}
    looping = {block for each in functions for block in closes_loop(each.source)}
    memory, sizes = _MemoryOrder(), [0] * len(dataflow.block_weights)
    for index, node in enumerate(dataflow.nodes):
        value, work, waits = words.get(index), Work(), node.operands
        if node.op:
            cycles = node.cost / dataflow.block_weights[node.block]
            args = value.args if isinstance(value, Value) else []
            work = operation_work(node.op, args, cycles, timing)
        elif isinstance(value, Value) and value.calls:
            work = Work((table.custom,), calls=value.calls[0])
        elif isinstance(value, Value) and value.original:
            work = kept_work(value.original, value.block in looping, timing)
            waits = [node_of[each] for each in memory.waits(value, value.original)]
        table.work_of.append(table.number(work))
        table.waits.append(waits)
        sizes[node.block] += 1
    table.block_ends = list(itertools.accumulate(sizes))
    return table


class _MemoryOrder:
    """The graph keeps all stores in order, which a schedule need not."""

    def __init__(self) -> None:
        self._stores: dict[tuple[ir.Block, str], Value] = {}
        self._counters: set[Value] = set()
        """Loop counters and stepping pointers, and what is made of them alone."""

    def waits(self, value: Value, kept: ir.Instruction) -> list[Value]:
        """What kept IR waits for. Values must come in their order."""
        if kept.opcode == "phi":
            self._counters.add(value)
            return []
        if kept.opcode not in ("load", "store"):
            local = (operand for operand in value.operands if operand.block is value.block)
            if value.effect is Effect.NONE and self._counters.issuperset(local):
                self._counters.add(value)
            return value.operands
        # An access adds its own offset, so it does not wait for a pointer's step.
        waits = [operand for operand in value.operands if operand not in self._counters]
        pointer = _POINTER.search(kept.body)
        place = (value.block, pointer[1] if pointer else "")
        if place in self._stores:
            waits.append(self._stores[place])
        if kept.opcode == "store":
            self._stores[place] = value
        return waits


def reprice(dataflow: Dataflow, table: Timetable) -> tuple[float, float]:
    """Shares among each block's operations the cycles by which they lengthen its schedule.

    So one is worth a whole cycle on a chain, and next to nothing beside a busy memory port. Returns
    the cycles that would be left if all operations were free, and those that they add.
    """
    nodes, free = dataflow.nodes, table.number(Work())
    everything = range(len(nodes))
    whole = _native.block_cycles(table, everything, [])
    fixed_works = [free if node.op else it for node, it in zip(nodes, table.work_of, strict=True)]
    fixed = _native.block_cycles(replace(table, work_of=fixed_works), everything, [])

    work_sizes = [_size(work, table.issue) for work in table.works]
    sizes = [
        work_sizes[it] if node.op else 0 for node, it in zip(nodes, table.work_of, strict=True)
    ]
    for block, (start, end) in enumerate(itertools.pairwise([0, *table.block_ends])):
        if cycle_cost := table.cycle_costs[block]:
            price = (whole[block] - fixed[block]) / max(1, sum(sizes[start:end]))
            dataflow.block_weights[block] = max(1, round(cycle_cost * min(price, 1)))
    for index, node in enumerate(nodes):
        if node.op:
            nodes[index] = replace(node, cost=sizes[index] * dataflow.block_weights[node.block])
    floor = table.cost(fixed) / COST_PER_CYCLE
    return floor, max(0, table.cost(whole) / COST_PER_CYCLE - floor)


def _size(work: Work, issue: Issue) -> int:
    """In simple operations. A branch empties whole cycles."""
    return sum(it.latency * it.copies for it in work.stages) + work.branch * issue.width
