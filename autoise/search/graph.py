"""The weighed dataflow graph of lowered functions, and the way back from its nodes to the code."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from autoise import ir
from autoise.ir.operations import OPPOSITE_COMPARISON, WORD_MASK
from autoise.model.dataflow import (
    COST_PER_CYCLE,
    Constant,
    Dataflow,
    DataflowNode,
    LoopPlace,
    Selection,
    UnrolledLoop,
)
from autoise.model.instruction import Instruction
from autoise.model.prices import Prices
from autoise.passes.apply import Replacement
from autoise.passes.multiply_adds import multiply_adds
from autoise.passes.reshaping import in_shape_of
from autoise.passes.words import LoweredFunction
from autoise.passes.words.datapaths import cone_of
from autoise.search.overhead import closes_loop, node_cycles
from autoise.search.pricing import reprice, schedule_model_of
from autoise.targets.target import target_of

Weighing = Callable[[ir.Function, ir.Block], int]
"""How many times a block counts, given also the function that it was lowered from."""


def by_executions(_: ir.Function, block: ir.Block) -> int:
    return block.weight


class Graph:
    """What the search sees of one program, or of several."""

    def __init__(
        self, functions: Sequence[LoweredFunction], prices: Prices, weigh: Weighing = by_executions
    ) -> None:
        self.functions, self.prices, self.weigh = functions, prices, weigh
        self.weights = {b: weigh(f.source, b) for f in functions for b in f.function.blocks}
        self.dataflow = dataflow = Dataflow()
        self.code: dict[int, ir.Node] = {}
        """The IR behind each node, but for constants."""
        self.words: dict[int, ir.Word] = {}
        """For the nodes that are words, constants among them."""
        self.is_restricted = False
        """Whether some of its arithmetic is kept from the search."""
        self.fixed_cycles = 0.0
        """Modelled: what loads, stores, branches and calls take, which no instruction removes."""
        plain = [lowered.function for lowered in functions]
        for function in plain:
            _FunctionGraph(self, function).add()
        dataflow.loops = [loop for lowered in functions for loop in self._loops_of(lowered)]
        self.arithmetic_cycles = sum(node.cost for node in dataflow.nodes) / COST_PER_CYCLE
        """Modelled: what the nodes' operations add to that."""
        if prices.issue:
            model = schedule_model_of(dataflow, self.code, plain, prices.issue, prices.cycles)
            dataflow.schedule_model = model
            self.fixed_cycles, self.arithmetic_cycles = reprice(dataflow, model)

    def with_functions(self, functions: Sequence[LoweredFunction]) -> "Graph":
        return Graph(functions, self.prices, self.weigh)

    def around_multiply_adds(self) -> "Graph | None":
        """With the core's own multiply-adds left to it, if any are run.

        Their words are priced apart, yet an instruction that takes only some of them saves nothing.
        """
        functions = self.functions if target_of(self.prices).HAS_MULTIPLY_ADD else ()
        totals = (total for lowered in functions for total in multiply_adds(lowered.function))
        if not (kept := {w for total in totals if total.low.block.weight for w in total.members}):
            return None
        nodes = [
            DataflowNode(None, tuple(node.operands), node.block)
            if self.code.get(index) in kept
            else node
            for index, node in enumerate(self.dataflow.nodes)
        ]
        other = copy.copy(self)
        other.dataflow, other.is_restricted = replace(self.dataflow, nodes=nodes), True
        return other

    def in_shape_of(self, instructions: Sequence[Instruction]) -> "Graph":
        """With the code rewritten wherever it has the normal form of one of them.

        A function with unrolled loops stays as it is, so that their nodes can be told from others.
        """
        datapaths = [instruction.datapath for instruction in instructions]
        return self.with_functions(
            [f if f.loops else in_shape_of(f, datapaths) for f in self.functions]
        )

    def replacements(self, selection: Selection) -> dict[ir.Function, list[Replacement]]:
        """The selection's sites in each function, in terms of its words."""
        found: dict[ir.Function, list[Replacement]] = {f.function: [] for f in self.functions}
        by_block = {block: found[function] for function in found for block in function.blocks}
        for site in selection.sites:
            words = ([self.words[node] for node in side] for side in (site.inputs, site.outputs))
            own = by_block[self.code[site.outputs[0]].block]
            own.append(
                Replacement(selection.instructions[site.instruction], site.immediate, *words)
            )
        return found

    def _loops_of(self, lowered: LoweredFunction) -> Iterator[UnrolledLoop]:
        """As much of each as stateful instructions have left."""
        if not (loops := (lowered.before_state or lowered).loops):
            return
        own = set(lowered.function.blocks)
        words = (
            (at, w) for at, w in self.words.items() if isinstance(w, ir.Node) and w.block in own
        )
        indices: dict[ir.Word | None, int] = {lowered.stands_for.get(w, w): at for at, w in words}
        for label, rolled, operands, results in loops:
            cone = cone_of((word for word in results if word is not None), set(operands))
            left = (indices[word] for word in cone if word in indices)
            if members := {index for index in left if self.dataflow.nodes[index].op}:
                yield UnrolledLoop(
                    LoopPlace(lowered.source.name, label),
                    rolled,
                    tuple(
                        Constant(word) if isinstance(word, int) else indices.get(word, Constant(0))
                        for word in operands
                    ),
                    tuple(at if at in members else None for at in map(indices.get, results)),
                    tuple(sorted(members)),
                )


class _FunctionGraph:
    def __init__(self, graph: Graph, function: ir.Function) -> None:
        self._graph, self._dataflow, self._function = graph, graph.dataflow, function
        self._prices, self._target = graph.prices, target_of(graph.prices)
        self._indices: dict[ir.Node, int] = {}
        self._constants: dict[tuple[ir.Block, int], int] = {}

    def add(self) -> None:
        graph, looping = self._graph, closes_loop(self._function)
        for block in self._function.dominance_order:
            weight, follows = graph.weights[block], ir.effect_order(block.nodes)
            lines = (node.source_line for node in block.nodes if isinstance(node, ir.WordOp))
            self._start_block(str(next(filter(None, lines), self._function.name)), weight)
            for node in block.nodes:
                if weight and isinstance(node, ir.WordOp):
                    self._indices[node] = self._append(self._operation(node), node)
                    continue
                earlier = [] if isinstance(node, ir.Phi) else node.operands + follows.get(node, [])
                waits = tuple(self._indices[other] for other in earlier)
                self._indices[node] = self._append(DataflowNode(None, waits, self._block), node)
                cycles = node_cycles(node, block in looping, self._prices.cycles)
                graph.fixed_cycles += weight * cycles
        # Phis would close cycles, so one last node stands for their use of their arguments.
        phis = (node for node in self._function.nodes if isinstance(node, ir.Phi))
        self._start_block("", 0)
        carried = tuple(self._indices[operand] for phi in phis for operand in phi.operands)
        self._dataflow.nodes.append(DataflowNode(None, carried, self._block))

    @property
    def _block(self) -> int:
        return len(self._dataflow.block_weights) - 1

    def _start_block(self, name: str, weight: int) -> None:
        self._dataflow.block_names.append(name)
        self._dataflow.block_weights.append(weight * COST_PER_CYCLE)

    def _append(self, node: DataflowNode, value: ir.Node | int) -> int:
        index = len(self._dataflow.nodes)
        if isinstance(value, ir.Node):
            self._graph.code[index] = value
        if isinstance(value, ir.WordNode | int):
            self._graph.words[index] = value
        self._dataflow.nodes.append(node)
        return index

    def _operation(self, word: ir.WordOp) -> DataflowNode:
        if word.op == "const" and isinstance(value := word.args[0], int):
            # It is there only to be a port, and software would not need its register.
            return DataflowNode("const", (Constant(value),), self._block)
        args = [self._argument(word, place) for place in range(len(word.args))]
        if isinstance(word, ir.Lookup):
            args.append(self._dataflow.table(word.table))
        cost = round(self._dataflow.block_weights[-1] * self._cycles(word))
        return DataflowNode(word.op, tuple(args), self._block, cost)

    def _argument(self, word: ir.WordOp, place: int) -> int | Constant:
        """A constant that needs a register is a node, which an instruction may absorb or read."""
        arg = word.args[place]
        if not isinstance(arg, int):
            return self._indices[arg]
        cycles = self._target.constant_cycles(word.op, place, arg, self._prices)
        if not cycles:
            return Constant(arg)
        if (word.block, arg) not in self._constants:
            is_hoisted = word.block in self._function.looping_blocks
            cost = 0 if is_hoisted else cycles * self._dataflow.block_weights[-1]
            node = DataflowNode("const", (Constant(arg),), self._block, cost)
            self._constants[word.block, arg] = self._append(node, arg)
        return self._constants[word.block, arg]

    def _cycles(self, word: ir.WordOp) -> float:
        users = self._function.users[word]
        if word.op in OPPOSITE_COMPARISON and all(self._branches_on(user, word) for user in users):
            return self._target.condition_cycles(word.op, word.args, self._prices)
        if word.op == "xor" and word.args[1] == WORD_MASK:
            producer = word.args[0].op if isinstance(word.args[0], ir.WordOp) else None
            if self._target.absorbs_not(producer, [user.op for user in users], self._prices):
                return 0
        return self._target.software_cycles(word.op, word.args, self._prices)

    def _branches_on(self, user: ir.Node, comparison: ir.Node) -> bool:
        """A branch makes its own comparison."""
        if isinstance(user, ir.Join):
            return all(final.op in ("if", "select") for final in self._function.users[user])
        return user.op == "select" and user.args[0] is comparison
