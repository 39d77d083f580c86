"""Writes a plan into a new graph."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autoise.compiler import ir
from autoise.compiler.rewrite import call_with_results
from autoise.model.dataflow import COST_PER_CYCLE, Selection
from autoise.model.instruction import Instruction, state_registers
from autoise.passes.state.allocation import Allocation, Transition
from autoise.passes.state.moves import all_moves, shortest_way
from autoise.passes.state.plan import Plan, tasks_of
from autoise.passes.state.uses import Use
from autoise.passes.words import LoweredFunction, Value, Word
from autoise.search.graph import Graph, graph_of


@dataclass(frozen=True)
class Placement:
    graph: Graph
    """With the stateful instructions in place."""
    instructions: tuple[Instruction, ...]
    as_matched: Selection
    """Their uses in the old graph, as instructions without state."""
    savings: Mapping[str, int]
    """Modelled, as costs, by instruction. The moves are paid for by the others."""


def place(plan: Plan, instructions: Sequence[Instruction]) -> Placement:
    """The moves among `instructions` must be able to do all of the plan's transitions."""
    code, old = plan.code, plan.code.graph
    executions: Counter[str] = Counter()
    placed = {
        each.function.lowered.source: _Writer(each, instructions, executions).function()
        for each in plan.allocations
    }
    functions = [placed.get(function.source, function) for function in old.functions]
    graph = graph_of(old.module, functions, old.counts, code.core)
    saving = sum(node.cost for node in old.dataflow.nodes)
    saving -= sum(node.cost for node in graph.dataflow.nodes)
    saving -= COST_PER_CYCLE * sum(executions[it.name] * code.cycles(it) for it in instructions)
    shares: Counter[str] = Counter()
    for use in plan.uses:
        shares[use.instruction.name] += sum(old.dataflow.nodes[node].cost for node in use.removed)
    savings = {name: saving * share // max(1, shares.total()) for name, share in shares.items()}
    forms = list(dict.fromkeys(use.as_matched for use in plan.uses))
    sites = (
        dataclasses.replace(it.site, instruction=forms.index(it.as_matched)) for it in plan.uses
    )
    return Placement(graph, tuple(instructions), Selection(tuple(forms), tuple(sites)), savings)


class _Writer:
    def __init__(
        self, allocation: Allocation, instructions: Sequence[Instruction], executions: Counter[str]
    ) -> None:
        self._allocation, self._function = allocation, allocation.function
        self._executions = executions
        self._instructions = {each.name: each for each in instructions}
        self._state = state_registers(instructions)
        self._moves = all_moves(instructions)
        values = self._function.lowered.values
        self._numbers = itertools.count(max(value.number for value in values) + 1)
        self._results: dict[Value, Value] = {}
        self._copied_out: dict[tuple[Transition, Word], Value] = {}
        self._must_follow: dict[Value, Value] = {}
        """The last stateful instruction before each call and each block's terminator."""
        self._latest: Value | None = None
        for block, transitions in allocation.transitions.items():
            self._write_block(block, transitions)

    def function(self) -> LoweredFunction:
        """The values that are still needed, as copies."""
        function = self._function
        copies: dict[Value, Value] = {}
        stands_for: dict[Word, Word] = {}
        pending: list[Value] = []

        def copy(value: Value) -> Value:
            if value not in copies:
                block = function.block_of(value)
                position = value.position if block is value.block else -1
                copies[value] = dataclasses.replace(value, block=block, position=position)
                pending.append(value)
            return copies[value]

        def operand(word: Word, block: ir.Block) -> Word:
            if not isinstance(word, Value):
                return word
            source = self._allocation.source_of(word, block)
            made = copy(self._copied_out[source, word] if source else self._results.get(word, word))
            stands_for[made] = word
            return made

        for value in function.lowered.values:
            if value.original:
                copy(value)
        while pending:
            value = pending.pop()
            made = copies[value]
            if value.labels:
                made.args = [operand(word, block) for block, word in function.edges_into(value)]
            else:
                made.args = [operand(word, made.block) for word in value.args]
            earlier = [self._must_follow[value]] if value in self._must_follow else []
            made.after = [copy(other) for other in value.after + earlier]
        origin = function.lowered
        return LoweredFunction(
            origin.source, list(copies.values()), origin=origin, stands_for=stands_for
        )

    def _write_block(self, block: ir.Block, transitions: Sequence[Transition]) -> None:
        ending = block.instructions[-1]
        terminator = next(it for it in self._function.values[block] if it.original is ending)
        events = [each.next or terminator for each in transitions]
        self._latest = None
        for index, (transition, event) in enumerate(zip(transitions, events, strict=True)):
            if isinstance(event, Use):
                # The compiler moves no load across these instructions. Placing each as late as the
                # next puts the next one's loads before it, where they do not stall.
                position = max(it.position for it in events[index : index + 2])
                place = dataclasses.replace(event.results[0], position=position)
                self._write_transition(transition, place)
                self._write_use(event, place)
            else:
                self._write_transition(transition, event)
                if self._latest:
                    self._must_follow[event] = self._latest
                self._latest = event

    def _write_use(self, use: Use, place: Value) -> None:
        inputs, outputs = use.instruction.ports
        results = self._call(use.instruction.name, use.site.immediate, use.inputs[:inputs], place)
        for output, result in zip(use.outputs[:outputs], results, strict=True):
            if isinstance(output, Value) and output in use.results:
                self._results[output] = result

    def _write_transition(self, transition: Transition, place: Value) -> None:
        for task, words in tasks_of(transition, self._state):
            way = shortest_way(task, self._moves)
            assert way is not None, "the caller has checked the moves"
            copied: dict[int | None, Value] = {}
            for move, inputs, outputs in way:
                args = [copied.get(token, words[token]) for token in inputs]
                results = self._call(move.name, move.immediate, args, place)
                copied = dict(zip(outputs, results, strict=True)) | copied
            self._copied_out |= {(transition, words[token]): copied[token] for token in task.reads}

    def _call(self, name: str, immediate: int, args: Sequence[Word], place: Value) -> list[Value]:
        self._executions[name] += self._function.counts[place.block]
        call, results = call_with_results(
            self._instructions[name], immediate, args, place, self._numbers
        )
        call.after = [self._latest] if self._latest else []
        self._latest = call
        return results
