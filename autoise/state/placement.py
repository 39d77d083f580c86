"""Writes a plan into a new graph."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from autoise import ir
from autoise.ir import Word
from autoise.model.dataflow import COST_PER_CYCLE, Selection
from autoise.model.instruction import Instruction, state_registers
from autoise.passes.apply import Rewriter
from autoise.passes.words import LoweredFunction
from autoise.search.graph import Graph
from autoise.state.allocation import Allocation, Transition
from autoise.state.moves import ZERO, all_moves, shortest_way
from autoise.state.plan import StatePlan, tasks_of
from autoise.state.uses import Use


@dataclass(frozen=True)
class Placement:
    """Stateful instructions and their moves, as they stand in a graph."""

    graph: Graph
    """With the stateful instructions in place."""
    instructions: tuple[Instruction, ...]
    before: Graph
    as_matched: Selection
    """Their uses in the graph `before`, as instructions without state."""
    savings: Mapping[str, int]
    """Modelled, as costs, by instruction. The moves are paid for by the others."""
    earlier: "Placement | None" = None
    """That of an existing set, which `before` holds. Its instructions and savings count here."""

    def after(self, earlier: "Placement | None") -> "Placement":
        """The two must share no state register."""
        if not earlier:
            return self
        instructions = (*earlier.instructions, *self.instructions)
        savings = {**earlier.savings, **self.savings}
        return replace(self, instructions=instructions, savings=savings, earlier=earlier)

    @property
    def steps(self) -> list[tuple[Graph, Selection]]:
        """`before` and `as_matched`, of any earlier placement too."""
        return [*(self.earlier.steps if self.earlier else ()), (self.before, self.as_matched)]


def place(plan: StatePlan, instructions: Sequence[Instruction]) -> Placement:
    """The moves among `instructions` must be able to do all of the plan's transitions."""
    code, old = plan.code, plan.code.graph
    executions: Counter[str] = Counter()
    placed = {
        allocation.function.lowered: _Writer(allocation, instructions, executions).function()
        for allocation in plan.allocations
    }
    graph = old.with_functions([placed.get(function, function) for function in old.functions])
    saving = sum(node.cost for node in old.dataflow.nodes)
    saving -= sum(node.cost for node in graph.dataflow.nodes)
    saving -= COST_PER_CYCLE * sum(executions[i.name] * code.cycles(i) for i in instructions)
    shares: Counter[str] = Counter()
    for use in plan.uses:
        shares[use.instruction.name] += sum(old.dataflow.nodes[node].cost for node in use.removed)
    savings = {name: saving * share // max(1, shares.total()) for name, share in shares.items()}
    forms = list(dict.fromkeys(use.as_matched for use in plan.uses))
    sites = tuple(replace(use.site, instruction=forms.index(use.as_matched)) for use in plan.uses)
    return Placement(graph, tuple(instructions), old, Selection(tuple(forms), sites), savings)


class _Writer:
    def __init__(
        self, allocation: Allocation, instructions: Sequence[Instruction], executions: Counter[str]
    ) -> None:
        self._allocation, self._function = allocation, allocation.function
        self._executions = executions
        self._instructions = {member.name: member for member in instructions}
        self._state = state_registers(instructions)
        self._moves = all_moves(instructions)
        self._rewriter = Rewriter(self._function.lowered.function)
        self._results: dict[ir.Operand, ir.WordNode] = {}
        self._copied_out: dict[tuple[Transition, ir.Operand], ir.WordNode] = {}
        for block, transitions in allocation.transitions.items():
            self._write_block(block, transitions)

    def function(self) -> LoweredFunction:
        stands_for: dict[ir.Node, Word] = {}

        def read(word: ir.Operand, block: ir.Block) -> ir.Operand:
            if not isinstance(word, ir.WordNode):
                return word
            source = self._allocation.source_of(word, block)
            now = self._copied_out[source, word] if source else self._results.get(word, word)
            # A move reads another's result as it is, which says nothing of what it stands for.
            if now is not word or now not in stands_for:
                stands_for[now] = word
            return now

        before, copies = self._function.lowered, self._rewriter.copies
        function = self._rewriter.finished(read, self._function.block_of)
        words: dict[Word, Word] = {
            copy: before.stands_for.get(word, word)
            for now, word in stands_for.items()
            if isinstance(copy := copies[now], ir.WordNode)
        }
        stateless = before.before_state or before
        placed = LoweredFunction(
            function, before.source, before.variables, before_state=stateless, stands_for=words
        )
        for block, transitions in self._allocation.transitions.items():
            if self._function.flow.in_degree(block) > 1:
                held = transitions[0].before.items()
                own = {number: before.stands_for.get(word, word) for number, word in held}
                placed.in_state[block.label] = before.in_state.get(block.label, {}) | own
        return placed

    def _write_block(self, block: ir.Block, transitions: Sequence[Transition]) -> None:
        events = [transition.next or block.terminator for transition in transitions]
        for index, (transition, event) in enumerate(zip(transitions, events, strict=True)):
            if isinstance(event, Use):
                # The compiler moves no load across these instructions. Placing each as late as the
                # next puts the next one's loads before it, where they do not stall.
                place = event.results[0], max(near.position for near in events[index : index + 2])
                self._write_transition(transition, place)
                self._write_use(event, place)
            else:
                self._write_transition(transition, (event, event.position))
                self._rewriter.touches_state(event)

    def _write_use(self, use: Use, place: tuple[ir.Node, int]) -> None:
        name, (inputs, outputs) = use.instruction.name, use.instruction.ports
        results = self._execute(name, use.site.immediate, use.inputs[:inputs], place)
        for output, result in zip(use.outputs[:outputs], results, strict=True):
            if isinstance(output, ir.WordNode) and output in use.results:
                self._results[output] = result

    def _write_transition(self, transition: Transition, place: tuple[ir.Node, int]) -> None:
        for task, words in tasks_of(transition, self._state):
            way = shortest_way(task, self._moves)
            assert way is not None, "the caller has checked the moves"
            copied: dict[int | None, ir.WordNode] = {}
            for move, inputs, outputs in way:
                args = [copied.get(token, words[token]) for token in inputs]
                brought = (words.get(token or ZERO) for token in outputs)
                widths = [w.type.width if isinstance(w, ir.Node) else move.width for w in brought]
                results = self._execute(move.name, move.immediate, args, place, widths)
                copied = dict(zip(outputs, results, strict=True)) | copied
            self._copied_out |= {(transition, words[token]): copied[token] for token in task.reads}

    def _execute(
        self,
        name: str,
        immediate: int,
        args: Sequence[Word],
        place: tuple[ir.Node, int],
        widths: Sequence[int] = (),
    ) -> list[ir.WordNode]:
        self._executions[name] += self._function.weights[place[0].block]
        return self._rewriter.execute(
            self._instructions[name], immediate, args, *place, widths=widths
        )
