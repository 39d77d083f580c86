"""The weighed dataflow graph of lowered functions, and the way back from its nodes to the code."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from autoise import ir
from autoise.ir import build
from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, at_width, mask_of
from autoise.model.dataflow import (
    COST_PER_CYCLE,
    AccessNode,
    AddressNode,
    Constant,
    Dataflow,
    DataflowNode,
    LoopPlace,
    Selection,
    UnrolledLoop,
)
from autoise.model.instruction import Instruction
from autoise.model.prices import Prices
from autoise.passes.addresses import AddressParts, access_of, address_parts, indexing_of, step_of
from autoise.passes.apply import Replacement
from autoise.passes.marks import left_alone
from autoise.passes.multiply_adds import multiply_adds
from autoise.passes.reshaping import in_shape_of
from autoise.passes.words import LoweredFunction
from autoise.passes.words.bits import is_root, width_of
from autoise.passes.words.datapaths import cone_of
from autoise.search.cover import software_nodes
from autoise.search.overhead import closes_loop, float_cycles, node_cycles
from autoise.search.pricing import reprice, schedule_model_of
from autoise.targets.target import target_of

Weighing = Callable[[ir.Function, ir.Block], int]
"""How many times a block counts, given also the function that it was lowered from."""
BlockName = tuple[str, str]
"""A function's name and a label in it."""


def by_executions(_: ir.Function, block: ir.Block) -> int:
    return block.weight


class Graph:
    """What the search sees of one program, or of several."""

    def __init__(
        self,
        functions: Sequence[LoweredFunction],
        prices: Prices,
        weigh: Weighing = by_executions,
        holds_accesses: bool = False,
    ) -> None:
        self.holds_accesses = holds_accesses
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
            (_GraphWithAccesses if holds_accesses else _FunctionGraph)(self, function).add()
        dataflow.wide = {at for at, word in self.words.items() if width_of(word) == 64}
        dataflow.loops = [loop for lowered in functions for loop in self._loops_of(lowered)]
        self.arithmetic_cycles = sum(node.cost for node in dataflow.nodes) / COST_PER_CYCLE
        """Modelled: what the nodes' operations add to that."""
        if prices.issue:
            model = schedule_model_of(dataflow, self.code, plain, prices.issue, prices.cycles)
            dataflow.schedule_model = model
            self.fixed_cycles, self.arithmetic_cycles = reprice(dataflow, model)

    def with_functions(self, functions: Sequence[LoweredFunction]) -> "Graph":
        return Graph(functions, self.prices, self.weigh, self.holds_accesses)

    @cached_property
    def with_accesses(self) -> "Graph":
        """The same code, for instructions that may also hold its loads and stores."""
        return Graph(self.functions, self.prices, self.weigh, holds_accesses=True)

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

    def in_shape_of(
        self, instructions: Sequence[Instruction], spared: Collection[BlockName] = ()
    ) -> "Graph":
        """With the code rewritten wherever it has the normal form of one of them.

        A function with unrolled loops stays as it is, so that their nodes can be told from others.
        """
        datapaths = [instruction.datapath for instruction in instructions if not instruction.kinds]

        def reshaped(lowered: LoweredFunction) -> LoweredFunction:
            labels = {label for name, label in spared if name == lowered.function.name}
            return lowered if lowered.loops else in_shape_of(lowered, datapaths, labels)

        return self.with_functions([*map(reshaped, self.functions)])

    def costs_left(self, selection: Selection) -> Counter[BlockName]:
        """Roughly, of the arithmetic and the new instructions in each block."""
        functions, costs = [lowered.function for lowered in self.functions], Counter[BlockName]()
        names = {block: (f.name, block.label) for f in functions for block in f.blocks}
        for index in software_nodes(self.dataflow, selection.sites) & self.code.keys():
            costs[names[self.code[index].block]] += self.dataflow.nodes[index].cost
        for site in selection.sites:
            block = self.code[site.outputs[0]].block
            latency = selection.instructions[site.instruction].latency
            costs[names[block]] += self.weights[block] * latency * COST_PER_CYCLE
        return costs

    def replacements(self, selection: Selection) -> dict[ir.Function, list[Replacement]]:
        """The selection's sites in each function, in terms of its words."""
        found: dict[ir.Function, list[Replacement]] = {f.function: [] for f in self.functions}
        by_block = {block: found[function] for function in found for block in function.blocks}
        for site in selection.sites:
            instruction = selection.instructions[site.instruction]
            inputs, outputs = instruction.ports
            by_block[self.code[site.outputs[0]].block].append(
                Replacement(
                    instruction,
                    site.immediate,
                    [self.words[node] for node in site.inputs[:inputs]],
                    [self.code[node] for node in site.outputs[:outputs]],
                    [self.code[node] for node in self.dataflow.held_by(site, instruction)],
                )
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
        self._constants: dict[tuple[ir.Block, int, int], int] = {}
        self._looping = closes_loop(function)
        self._left_alone = left_alone(function)

    def add(self) -> None:
        for block in self._function.dominance_order:
            weight, follows = self._graph.weights[block], ir.effect_order(block.nodes)
            lines = (node.source_line for node in block.nodes if isinstance(node, ir.WordOp))
            self._start_block(str(next(filter(None, lines), self._function.name)), weight)
            for node in block.nodes:
                self._add_node(node, follows.get(node, []))
        # Phis would close cycles, so one last node stands for their use of their arguments.
        phis = (node for node in self._function.nodes if isinstance(node, ir.Phi))
        self._start_block("", 0)
        carried = tuple(self._indices[operand] for phi in phis for operand in phi.operands)
        self._dataflow.nodes.append(DataflowNode(None, carried, self._block))

    def _add_node(self, node: ir.Node, follows: Sequence[ir.Node]) -> None:
        weight = self._graph.weights[node.block]
        if weight and isinstance(node, ir.WordOp) and node in self._left_alone:
            self._graph.fixed_cycles += weight * self._cycles(node)
        elif weight and isinstance(node, ir.WordOp):
            self._indices[node] = self._append(self._operation(node), node)
            return
        operands = [] if isinstance(node, ir.Phi) else node.operands
        waits = (*(self._indices[operand] for operand in operands), *self._waits(follows))
        self._indices[node] = self._append(DataflowNode(None, waits, self._block), node)
        cycles = node_cycles(node, node.block in self._looping, self._prices.cycles)
        cycles += float_cycles(node, self._prices.cycles, self._target.EXTENSIONS)
        self._graph.fixed_cycles += weight * cycles

    def _waits(self, follows: Sequence[ir.Node]) -> list[int]:
        return [self._indices[earlier] for earlier in follows]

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
        if word.family == "const" and isinstance(value := word.args[0], int):
            # It is there only to be a port, and software would not need its register.
            return DataflowNode(word.op, (Constant(value),), self._block)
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
        width = OPERATIONS[word.op].operand_width
        if (key := (word.block, arg, width)) not in self._constants:
            is_hoisted = word.block in self._function.looping_blocks
            cost = 0 if is_hoisted else cycles * self._dataflow.block_weights[-1]
            node = DataflowNode(at_width("const", width), (Constant(arg),), self._block, cost)
            self._constants[key] = self._append(node, arg)
        return self._constants[key]

    def _cycles(self, word: ir.WordOp) -> float:
        users = self._function.users[word]
        if word.op in OPPOSITE_COMPARISON and all(self._branches_on(user, word) for user in users):
            return self._target.condition_cycles(word.op, word.args, self._prices)
        if word.family == "xor" and word.args[1] == word.all_ones:
            producer = word.args[0].op if isinstance(word.args[0], ir.WordOp) else None
            if self._target.absorbs_not(producer, [user.op for user in users], self._prices):
                return 0
        if word.family in ("zext", "sext") and self._is_extended_by_its_load(word):
            return 0
        return self._target.software_cycles(word.op, word.args, self._prices)

    def _is_extended_by_its_load(self, extension: ir.WordOp) -> bool:
        match extension.args[0]:
            case ir.Split(ir.I32, [ir.Load()]) | ir.Lookup(ir.I32) as loaded:
                return self._function.users[loaded] == [extension]
        return False

    def _branches_on(self, user: ir.Node, comparison: ir.Node) -> bool:
        """A branch makes its own comparison."""
        if isinstance(user, ir.Join):
            return all(final.op in ("if", "select") for final in self._function.users[user])
        if user.op == "sext64":
            return all(self._branches_on(final, user) for final in self._function.users[user])
        return user.op in ("select", "select64") and user.args[0] is comparison


class _GraphWithAccesses(_FunctionGraph):
    """An access reads the words that its address is made of, and what only joins those is left out.

    A word that the function lacks, such as a pointer's, is a node that `apply` adds if it is used.
    """

    def __init__(self, graph: Graph, function: ir.Function) -> None:
        super().__init__(graph, function)
        self._parts: dict[ir.Node, AddressParts] = {}
        for block in function.blocks:
            self._parts |= address_parts(function, block) if graph.weights[block] else {}
        self._parts = {n: parts for n, parts in self._parts.items() if n not in self._left_alone}
        bases = {(node.block, parts.base) for node, parts in self._parts.items()}
        self._addresses: dict[ir.Node, AddressParts] = {}
        searched = (node for node in function.nodes if node not in self._left_alone)
        for node in (node for node in searched if graph.weights[node.block]):
            if (step := step_of(node)) and (node.block, step.base) in bases:
                self._addresses[node] = step
            elif indexing := indexing_of(node):
                self._addresses[node] = indexing
        self._needed = self._needed_nodes()
        self._made: dict[tuple[ir.Block, ir.Operand], int] = {}

    def _needed_nodes(self) -> set[ir.Node]:
        needed: set[ir.Node] = set()
        pending: list[ir.Operand | None] = [
            node for node in self._function.nodes if is_root(node) or isinstance(node, ir.WordNode)
        ]
        while pending:
            if isinstance(node := pending.pop(), ir.Node) and node not in needed:
                needed.add(node)
                if parts := self._parts.get(node) or self._addresses.get(node):
                    stored = node.args[:1] if isinstance(node, ir.Store) else []
                    pending += map(_unjoined, (parts.base, parts.subscript or 0, *stored))
                else:
                    pending += node.operands
        return needed

    def _add_node(self, node: ir.Node, follows: Sequence[ir.Node]) -> None:
        if node not in self._needed:
            return
        if node in self._parts:
            self._add_access(node, follows)
        elif isinstance(node, ir.Split) and node.args[0] in self._parts:
            self._indices[node] = self._indices[node.operands[0]]
        elif parts := self._addresses.get(node):
            address, is_scaled = self._address(parts, node), parts.stride not in (0, 1)
            cost = self._dataflow.block_weights[-1] * self._prices.cycles.alu * (1 + is_scaled)
            at = self._append(DataflowNode(None, address.operands, self._block, cost), node)
            self._indices[node], self._graph.words[at] = at, _word_of(node, node)
            self._dataflow.addresses[at] = address
        else:
            super()._add_node(node, follows)

    def _waits(self, follows: Sequence[ir.Node]) -> list[int]:
        return [self._turn(follows)] if follows else []

    def _turn(self, follows: Sequence[ir.Node]) -> int:
        """For the node that comes next."""
        nodes = self._dataflow.nodes
        nodes.append(DataflowNode(None, tuple(super()._waits(follows)), self._block))
        self._dataflow.turns[len(nodes) - 1] = len(nodes)
        return len(nodes) - 1

    def _add_access(self, node: ir.Node, follows: Sequence[ir.Node]) -> None:
        parts, access, timing = self._parts[node], access_of(node), self._prices.cycles
        assert access
        address = self._address(parts, node)
        stored = self._stored(node.args[0], node) if access.stores else None
        args = [arg for arg in (*address.operands, stored) if isinstance(arg, int)]
        # What it waits for anyway is no part of its turn, or no instruction could hold both.
        implied = self._loads_before(args, min(super()._waits(follows), default=math.inf))
        turn = self._turn([other for other in follows if self._indices[other] not in implied])
        splits = (user for user in self._function.users[node] if isinstance(user, ir.Split))
        if isinstance(node, ir.Lookup):
            made, word = self._operation(node), _word_of(node, node)
        else:
            cycles = timing.store if access.stores else timing.load
            cost = self._dataflow.block_weights[-1] * cycles
            made = DataflowNode(None, (*args, turn), self._block, cost)
            word = next(splits, None) or _word_of(node, node)
        at = self._indices[node] = self._append(made, node)
        self._graph.words |= {} if access.stores else {at: word}
        self._dataflow.accesses[at] = AccessNode(
            access, turn, address, stored, word.op == "signed", parts.base_share
        )

    def _address(self, parts: AddressParts, user: ir.Node) -> AddressNode:
        base = self._register(parts.base, user)
        subscript = None if parts.subscript is None else self._register(parts.subscript, user)
        mask = mask_of(width := self._function.word_bits)
        is_narrow = subscript is not None and width_of(self._graph.words[subscript]) < width
        return AddressNode(
            base, parts.offset & mask, subscript, parts.stride & mask, width, is_narrow
        )

    def _loads_before(self, nodes: Sequence[int], first: float) -> set[int]:
        """The loads from `first` on whose values these are computed from."""
        dataflow, seen, pending = self._dataflow, set[int](), list(nodes)
        while pending:
            if (node := pending.pop()) >= first and node not in seen and node not in dataflow.turns:
                seen.add(node)
                pending += dataflow.nodes[node].operands
        return seen & dataflow.accesses.keys()

    def _stored(self, value: ir.Operand, store: ir.Node) -> int | Constant:
        constant = ir.constant_of(_unjoined(value))
        return self._register(value, store) if constant is None else Constant(constant)

    def _register(self, value: ir.Operand, user: ir.Node) -> int:
        """The node of a word that holds the value in its low bits."""
        value = _unjoined(value)
        splits = (
            other for other in self._function.users.get(value, ()) if isinstance(other, ir.Split)
        )
        for node in (value, *(split for split in splits if split.op != "high")):
            if isinstance(node, ir.Node) and self._indices.get(node) in self._graph.words:
                return self._indices[node]
        if (user.block, value) not in self._made:
            is_new = isinstance(value, ir.Node) and value not in self._indices
            sources = value.args if isinstance(value, ir.Node) and is_new else [value]
            waits = tuple(self._indices[arg] for arg in sources if isinstance(arg, ir.Node))
            at = self._made[user.block, value] = len(self._dataflow.nodes)
            self._dataflow.nodes.append(DataflowNode(None, waits, self._block))
            self._graph.words[at] = _word_of(value, user)
        return self._made[user.block, value]

    def _cycles(self, word: ir.WordOp) -> float:
        """An access adds a small constant to its address for nothing."""
        users = self._function.users
        if word.family == "add" and isinstance(offset := word.args[1], int):
            readers = [final for user in users[word] for final in users[user] or [user]]
            is_address = all(r in self._parts and _unjoined(r.args[-1]) is word for r in readers)
            if is_address and not self._target.constant_cycles(word.op, 1, offset, self._prices):
                return 0
        return super()._cycles(word)


def _unjoined(value: ir.Operand) -> ir.Operand:
    if not isinstance(value, ir.Join) or len(value.args) > 1 or value.type == ir.I1:
        return value
    (word,) = value.args
    return build.constant(ir.I64, word) if isinstance(word, int) and value.type.width > 32 else word


def _word_of(value: ir.Operand, user: ir.Node) -> ir.WordNode:
    if isinstance(value, ir.WordNode):
        return value
    return ir.Split(ir.integer(width_of(value)), [value], "unsigned", location=user.location)
