"""The profiled dataflow graph of a module, and the way back from its nodes to the code."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from autoise.compiler import ir
from autoise.compiler.schedule import schedule
from autoise.ir.operations import OPPOSITE_COMPARISON, WORD_MASK
from autoise.model.core import Core
from autoise.model.dataflow import COST_PER_CYCLE, Constant, Dataflow, Node
from autoise.passes.words import Effect, LoweredFunction, Value, Word, lower
from autoise.passes.words.addresses import Tables
from autoise.search.overhead import fixed_cycles
from autoise.search.pricing import reprice, timetable_of
from autoise.targets.target import Target, target_of


@dataclass
class Graph:
    module: ir.Module
    target: Target
    counts: Counter[ir.Block]
    functions: list[LoweredFunction]
    dataflow: Dataflow = field(default_factory=Dataflow)
    words: dict[int, Word] = field(default_factory=dict)
    """The code behind each node."""
    skipped: list[str] = field(default_factory=list)
    """Functions that ran but cannot be lowered."""
    reserved: tuple[int, ...] = ()
    """The function numbers that new instructions must keep clear of."""
    fixed_cycles: float = 0
    """Modelled: what the loads, stores, branches and calls take, which no instruction removes."""
    arithmetic_cycles: float = 0
    """Modelled: what the nodes' operations add to that."""


def build_graph(module: ir.Module, counts: Counter[ir.Block], core: Core) -> Graph:
    tables = Tables(module)
    ran = [it for it in module.functions.values() if any(counts[block] for block in it.blocks)]
    lowered = {function: lower(function, tables) for function in ran}
    graph = graph_of(module, [*filter(None, lowered.values())], counts, core)
    graph.skipped = [ir.symbol(function.name) for function in ran if not lowered[function]]
    return graph


def graph_of(
    module: ir.Module, functions: list[LoweredFunction], counts: Counter[ir.Block], core: Core
) -> Graph:
    graph = Graph(module, target_of(core), counts, functions, reserved=core.reserved)
    for function in functions:
        _FunctionGraph(graph, function, core).add(counts)
        graph.fixed_cycles += fixed_cycles(function, counts, core)
    dataflow = graph.dataflow
    graph.arithmetic_cycles = sum(node.cost for node in dataflow.nodes) / COST_PER_CYCLE
    if core.issue:
        dataflow.timetable = timetable_of(dataflow, graph.words, functions, core.issue, core.cycles)
        graph.fixed_cycles, graph.arithmetic_cycles = reprice(dataflow, dataflow.timetable)
    return graph


class _FunctionGraph:
    def __init__(self, graph: Graph, function: LoweredFunction, core: Core) -> None:
        self._graph, self._dataflow = graph, graph.dataflow
        self._function, self._core, self._target = function, core, graph.target
        self._nodes: dict[Value, int] = {}
        self._constants: dict[tuple[ir.Block, int], int] = {}
        self._users: dict[Value, list[Value]] = defaultdict(list)
        for value in function.values:
            for operand in value.operands:
                self._users[operand].append(value)

    def add(self, counts: Counter[ir.Block]) -> None:
        ordered = schedule(self._function.values)
        for block in self._function.source.dominance_order:
            self._start_block(self._block_name(ordered[block]), counts[block])
            for value in ordered[block]:
                self._nodes[value] = self._append(self._node(value), value)
        # Phis would close cycles, so one last node stands for their use of their arguments.
        phis = [value for value in self._function.values if value.effect is Effect.PHI]
        self._start_block("", 0)
        carried = tuple(self._nodes[operand] for phi in phis for operand in phi.operands)
        self._dataflow.nodes.append(Node(None, carried, self._block))

    @property
    def _block(self) -> int:
        return len(self._dataflow.block_weights) - 1

    def _start_block(self, name: str, count: int) -> None:
        self._dataflow.block_names.append(name)
        self._dataflow.block_weights.append(count * COST_PER_CYCLE)

    def _block_name(self, values: list[Value]) -> str:
        located = (self._graph.module.source_line(value.location) for value in values if value.op)
        line = next((line for line in located if line), None)
        return str(line or ir.symbol(self._function.source.name))

    def _append(self, node: Node, word: Word) -> int:
        self._graph.words[len(self._dataflow.nodes)] = word
        self._dataflow.nodes.append(node)
        return len(self._dataflow.nodes) - 1

    def _node(self, value: Value) -> Node:
        weight = self._dataflow.block_weights[-1]
        if value.op is None or not weight:
            earlier = [] if value.effect is Effect.PHI else value.operands + value.after
            return Node(None, tuple(self._nodes[other] for other in earlier), self._block)
        args = [self._argument(value, place) for place in range(len(value.args))]
        if value.op == "lookup":
            args.append(self._dataflow.table(value.table))
        line = self._graph.module.source_line(value.location)
        return Node(value.op, tuple(args), self._block, round(weight * self._cycles(value)), line)

    def _argument(self, value: Value, place: int) -> int | Constant:
        """A constant that needs a register is a node, which an instruction may absorb or read."""
        arg = value.args[place]
        if isinstance(arg, Value):
            return self._nodes[arg]
        cycles = self._target.constant_cycles(value.op or "", place, arg, self._core)
        if not cycles:
            return Constant(arg)
        if (value.block, arg) not in self._constants:
            is_hoisted = value.block in self._function.source.looping_blocks
            cost = 0 if is_hoisted else cycles * self._dataflow.block_weights[-1]
            node = Node("const", (Constant(arg),), self._block, cost)
            self._constants[value.block, arg] = self._append(node, arg)
        return self._constants[value.block, arg]

    def _cycles(self, value: Value) -> float:
        if value.op in OPPOSITE_COMPARISON and all(
            self._branches_on(user, value) for user in self._users[value]
        ):
            return self._target.condition_cycles(value.op, value.args, self._core)
        if value.op == "xor" and value.args[1] == WORD_MASK:
            producer = value.args[0].op if isinstance(value.args[0], Value) else None
            users = [user.op for user in self._users[value]]
            if self._target.absorbs_not(producer, users, self._core):
                return 0
        return self._target.software_cycles(value.op or "", value.args, self._core)

    def _branches_on(self, user: Value, comparison: Value) -> bool:
        """A branch makes its own comparison."""
        if user.op:
            return user.op == "select" and user.args[0] is comparison
        final = [other.original and other.original.opcode for other in self._users[user]]
        return bool(final) and all(opcode in ("br", "select") for opcode in final)
