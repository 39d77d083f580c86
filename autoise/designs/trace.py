"""Runs a function symbolically, to learn which stretches of its work repeat the same source."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache

import networkx as nx

from autoise import ir
from autoise.designs.design import RETURNED, Design, Obstacle, Place
from autoise.designs.memory_free import MemoryFree, Pointer
from autoise.ir import build
from autoise.ir.loops import Loop, LoopNest
from autoise.model.bindings import BUS

_MAX_VISITS, _MAX_CALL_DEPTH = 400_000, 32

_Value = Pointer | ir.Operand
_Phis = dict[ir.Node, _Value]

_ON_NUMBERS: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne")},
    **{sign + name: getattr(operator, name) for sign in "us" for name in ("lt", "le", "gt", "ge")},
    **dict.fromkeys(("zext", "sext", "trunc", "freeze"), int),
    **{"and": operator.and_, "or": operator.or_, "udiv": operator.floordiv, "urem": operator.mod},
    "shl": lambda value, by: value << min(by, 128),
    "lshr": operator.rshift,
    "ashr": operator.rshift,
    "sdiv": lambda a, b: abs(a) // abs(b) * (-1 if a * b < 0 else 1),
    "srem": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "select": lambda condition, if_set, if_clear: if_set if condition else if_clear,
}
_SIGNED = {"slt", "sle", "sgt", "sge", "sext", "ashr", "sdiv", "srem"}


class Trace(MemoryFree):
    """All that a function computes, with its calls and loops followed and no memory.

    Making one raises `Obstacle`. What is constant stays in it, so that iterations look alike.
    """

    def __init__(self, module: ir.Module, design: Design | None = None) -> None:
        """The module is unoptimised, in SSA form. Given a design, it has that one's words."""
        self.positions: dict[ir.Node, int] = {}
        """The nodes, in the order in which they run."""
        self.sources: dict[ir.Node, ir.Node] = {}
        """The node of the module that each was made for."""
        self.constants: dict[ir.Operand, ir.Operand] = {}
        """The values of those that do not depend on the inputs."""
        self.runs: dict[Hashable, list[range]] = defaultdict(list)
        """For each function, loop and multiplication, the positions of each time that it runs."""
        self._module, self._design, self._visits, self._depth = module, design, 0, 0
        self._condition: ir.Operand | None = None
        self._iterations: list[tuple[Loop, int]] = []
        self._shapes = cache(_Shape)
        super().__init__(module.functions[ir.MEASURED], module.variables, BUS)

    def _follow(self, function: ir.Function) -> None:
        self._node, design = function.nodes[0], self._design
        for place in dict.fromkeys(part.place for part in design.inputs) if design else ():
            value = super()._input(place)
            if place.offset is not None:
                self._remember(Pointer(place.base, place.offset), value)
        self._bind_parameters(function)
        self._visit(self._run(function))
        if not design:
            return
        returned, self.outputs = dict(self.outputs), []
        for place, _ in design.outputs:
            if place.base == RETURNED:
                self.outputs.append((place, returned.get(place, build.constant(place.type, 0))))
            else:
                at = Pointer(place.base, place.offset or 0)
                self.outputs.append((place, self._load(at, place.type, place.alignment)))

    def _input(self, place: Place, declared: ir.Parameter | None = None) -> ir.Operand:
        """One that the design lacks has no effect."""
        if self._design and place not in self.inputs:
            return build.constant(place.type, 0)
        return super()._input(place, declared)

    def _emit(self, value: ir.Operand) -> ir.Operand:
        if isinstance(value, ir.Node) and value not in self.positions:
            for operand in value.operands:
                if operand.block is not ir.Node.block:
                    raise Obstacle("passes a struct between its parts", self._node)
                self._emit(operand)
            super()._emit(value)
            self.positions[value], self.sources[value] = len(self.positions), self._node
            if (constant := self._folded(value)) is not None:
                self.constants[value] = constant
            elif value.op == "mul" and ir.constant_of(value.args[1]) is None:
                self.runs[self._node].append(range(len(self.positions) - 1, len(self.positions)))
        return value

    def _folded(self, node: ir.Node) -> ir.Operand | None:
        args = [self.constants.get(arg, arg) for arg in node.args]
        if args and isinstance(table := args[0], ir.GlobalAddress):
            if isinstance(node, ir.Address) and (offset := self._offset(node, args)) is not None:
                return table.at(table.offset + offset)
            variable, size = self._variables.get(table.name), node.type.width // 8
            if isinstance(node, ir.Load) and node.type.kind == "integer" and variable:
                contents = variable.contents[table.offset : table.offset + size]
                known = [byte for byte in contents if byte is not None]
                if len(known) == size:
                    return build.constant(node.type, int.from_bytes(bytes(known), "little"))
        numbers = [self._number(arg, node.op in _SIGNED) for arg in args]
        if None in numbers or node.op not in _ON_NUMBERS or node.type.kind != "integer":
            return None
        try:
            return build.constant(node.type, int(_ON_NUMBERS[node.op](*numbers)))
        except (ZeroDivisionError, ValueError):
            return None

    def _number(self, value: ir.Operand, is_signed: bool = False) -> int | None:
        number, width = ir.constant_of(self.constants.get(value, value)), ir.type_of(value).width
        return number - (number >> width - 1 << width) if number and is_signed else number

    def _offset(self, node: ir.Address, args: Sequence[ir.Operand]) -> int | None:
        indices = [self._number(index, is_signed=True) for index in args[1:]]
        steps = zip(indices, node.strides, strict=True)
        return None if None in indices else node.offset + sum((i or 0) * by for i, by in steps)

    def _store(
        self, at: Pointer, value: ir.Operand, alignment: int, is_volatile: bool = False
    ) -> None:
        if self._condition is not None:
            if not self._design and not isinstance(at.base, ir.Alloca):
                raise Obstacle("writes its caller's array only for some data", self._node)
            old = self._load(at, ir.type_of(value), alignment)
            value = self._emit(build.op("select", self._condition, value, old))
        super()._store(at, value, alignment, is_volatile)

    def _visit(self, node: ir.Node) -> None:
        match node:
            case ir.Call(callee=str(name)) if name in self._module.functions:
                return self._call(node, self._module.functions[name])
            case ir.Alloca():
                return self._bind(node, Pointer(node.copy()))
            case ir.Address(args=[pointer, *indices]) if base := self._pointer(pointer):
                if (offset := self._offset(node, [0, *map(self._value, indices)])) is not None:
                    return self._bind(node, base.plus(offset))
            case ir.Arithmetic(op="select", args=[condition, if_set, if_clear]) if (
                node.type.is_pointer
                and (is_set := self._number(self._value(condition))) is not None
            ):
                return self._bind(node, self._resolved(if_set if is_set else if_clear))
            case ir.Arithmetic(args=[left, right]) if (
                (first := self._pointer(left))
                and (second := self._pointer(right))
                and first[::2] == second[::2] == (first.base, None)
            ):
                return self._bind(node, self._emit(build.op(node.op, first.offset, second.offset)))
            case ir.Intrinsic(op="memcpy" | "memmove" | "memset", args=[to, source, count, flag]):
                size = self._value(count)
                node = node.copy(args=[to, source, self.constants.get(size, size), flag])
        self._pointers.pop(node, None)
        return super()._visit(node)

    def _resolved(self, operand: ir.Operand) -> _Value:
        return self._pointer(operand) or self._value(operand)

    def _bind(self, name: ir.Operand, value: _Value) -> None:
        if isinstance(value, Pointer):
            self._pointers[name] = value
        else:
            self._pointers.pop(name, None)
            self._values[name] = value

    def _call(self, call: ir.Call, function: ir.Function) -> None:
        has_struct = any(ir.type_of(value).kind == "other" for value in (call, *call.args))
        if has_struct or self._depth == _MAX_CALL_DEPTH:
            raise Obstacle("makes a call that cannot be followed", call)
        arguments, start = list(map(self._resolved, call.args[1:])), len(self.positions)
        frame = self._values, self._pointers, self._iterations
        self._values, self._pointers, self._iterations = {}, {}, []
        for parameter, argument in zip(function.parameters, arguments, strict=False):
            self._bind(parameter, argument)
        self._depth += 1
        results = list(map(self._resolved, self._run(function).args))
        self._depth -= 1
        self._values, self._pointers, self._iterations = frame
        self.runs[function].append(range(start, len(self.positions)))
        for result in results:
            self._bind(call, result)

    def _run(self, function: ir.Function) -> ir.Node:
        """Up to its `Return`."""
        shape = self._shapes(function)
        self._enter(shape, shape.last, self._walk(shape, function.blocks[0], {}, shape.last))
        return shape.last.terminator

    def _walk(
        self, shape: "_Shape", block: ir.Block, phis: _Phis, end: ir.Block, barred: object = None
    ) -> _Phis:
        """Gives what the phis of `end` take."""
        while True:
            while self._iterations and (
                block not in (loop := self._iterations[-1][0]).blocks or block is loop.header
            ):
                self.runs[loop].append(range(self._iterations.pop()[1], len(self.positions)))
            if block is end:
                return phis
            if block is barred or not isinstance(branch := block.terminator, ir.Branch):
                raise Obstacle("leaves a loop or itself in a way that depends on data", self._node)
            self._enter(shape, block, phis)
            label: str | None = branch.labels[0]
            if branch.args:
                label = self._taken(branch)
            if label is None:
                block, phis = self._both_arms(shape, branch)
            else:
                block, phis = self._edge(shape, block, label)

    def _enter(self, shape: "_Shape", block: ir.Block, phis: _Phis) -> None:
        if (loop := shape.loops.get(block)) and loop.header is block:
            self._iterations.append((loop, len(self.positions)))
        for phi, value in phis.items():
            self._bind(phi, value)
        self._visits += len(block.nodes)
        if self._visits > _MAX_VISITS:
            raise Obstacle("is too long to follow", block.terminator)
        for self._node in block.nodes[len(phis) : -1]:
            self._visit(self._node)

    def _taken(self, branch: ir.Branch) -> str | None:
        """None if that depends on data."""
        if (number := self._number(self._value(branch.args[0]))) is None:
            return None
        if branch.op == "if":
            return branch.labels[not number]
        cases = zip(map(ir.constant_of, branch.args[1:]), branch.labels[1:], strict=True)
        return dict(cases).get(number, branch.labels[0])

    def _edge(self, shape: "_Shape", source: ir.Block, label: str) -> tuple[ir.Block, _Phis]:
        block = shape.function.labelled[label]
        phis = (node for node in block.nodes if isinstance(node, ir.Phi))
        return block, {p: self._resolved(p.args[p.labels.index(source.label)]) for p in phis}

    def _both_arms(self, shape: "_Shape", branch: ir.Branch) -> tuple[ir.Block, _Phis]:
        """Each runs with its stores made conditional, up to the block where they meet."""
        join, loop = shape.joins.get(branch.block), shape.loops.get(branch.block)
        if branch.op != "if" or not join or shape.loops.get(join) is not loop:
            raise Obstacle("has a branch that cannot become a select", branch)
        condition, outer, arms = self._value(branch.args[0]), self._condition, []
        iterations, self._iterations = self._iterations, []
        for label, is_taken in zip(
            branch.labels, (condition, build.op("xor", condition, 1)), strict=True
        ):
            both = is_taken if outer is None else build.op("select", outer, is_taken, 0)
            self._condition = self._emit(both)
            start = self._edge(shape, branch.block, label)
            arms.append(self._walk(shape, *start, join, barred=loop and loop.header))
        self._condition, self._iterations, (phis, others) = outer, iterations, arms
        for phi, value in phis.items():
            if value != (other := others[phi]):
                if isinstance(value, Pointer) or isinstance(other, Pointer):
                    raise Obstacle("chooses an array by its data", branch)
                phis[phi] = self._emit(build.op("select", condition, value, other))
        return join, phis


class _Shape:
    """What following a function needs to know of its control flow."""

    def __init__(self, function: ir.Function) -> None:
        ends = [block for block in function.blocks if isinstance(block.terminator, ir.Return)]
        if len(ends) != 1:
            raise Obstacle("does not return in one place", function.nodes[-1])
        self.function, self.last, self.loops = function, ends[0], LoopNest(function).innermost
        self.joins = nx.immediate_dominators(function.control_flow.reverse(copy=False), self.last)
