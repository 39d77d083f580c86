"""Follows the memory of a branch-free function, to leave arithmetic from inputs to outputs."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

from autoise import ir
from autoise.designs.design import INDEX, RETURNED, Obstacle, Place
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.model.bindings import Binding
from autoise.passes.words.tables import MAX_TABLE_ENTRIES

_ACCESSED = (ir.I8, ir.I16, ir.I32, ir.I64)
READS_MEMORY = "reads memory other than a small constant table; pass its inputs by value"


class Pointer(NamedTuple):
    """A place in a parameter's array, a global or a local, perhaps indexed by data."""

    base: int | str | ir.Alloca
    offset: int = 0
    subscript: ir.Operand | None = None
    stride: int = 0

    def plus(self, offset: int) -> "Pointer":
        return self._replace(offset=self.offset + offset)


class MemoryFree:
    """Making one raises `Obstacle`. Reads of constant tables stay as they are."""

    def __init__(
        self, function: ir.Function, variables: Mapping[str, ir.Variable], binding: Binding
    ) -> None:
        self.inputs: dict[Place, ir.Parameter] = {}
        self.outputs: list[tuple[Place, ir.Operand]] = []
        """In the order of the last stores to them."""
        self.constant_fields: ir.Operand | None = None
        self.has_loads = self.reads_after_writing = False
        self._variables, self._binding = variables, binding
        self.word_bits = binding.word_bits(function.word_bits)
        self._nodes: list[ir.Node] = []
        self._values: dict[ir.Operand, ir.Operand] = {}
        self._pointers: dict[ir.Operand, Pointer] = {}
        self._bytes: dict[tuple[object, int], tuple[ir.Operand, int]] = {}
        """For each known byte, the value that it is in, and its place there."""
        self._follow(function)

    def _follow(self, function: ir.Function) -> None:
        first, *others = function.blocks
        if others:
            cause = "has a branch or a loop that cannot be removed; its sizes must be constants"
            raise Obstacle(cause, first.terminator)
        self._bind_parameters(function)
        for self._node in first.nodes:
            self._visit(self._node)

    def _bind_parameters(self, function: ir.Function) -> None:
        for parameter in function.parameters:
            if parameter.type.kind == "integer":
                place = Place(parameter.index, parameter.type)
                self._values[parameter] = self._input(place, parameter)
            else:
                self._pointers[parameter] = Pointer(parameter.index)

    def function(self) -> ir.Function:
        """It has a parameter for each input, and stores each output in turn through one more."""
        sink = ir.Parameter(ir.POINTER, len(self.inputs))
        carried = (cast(value, self._carrier(place.type)) for place, value in self.outputs)
        stores = [build.store(value, sink, is_volatile=True) for value in carried]
        block = ir.Block("start", [*self._nodes, *stores, build.ret()], weight=1)
        return ir.completed(ir.Function(ir.MEASURED, [*self.inputs.values(), sink], [block]))

    def _carrier(self, type_: ir.Type) -> ir.Type:
        """A whole word is copied for a narrow value, so the datapath must mask it."""
        if not type_.fits(self.word_bits):
            raise Obstacle(f"takes or gives a value of LLVM's type {type_.name}", self._node)
        return ir.I32 if self._binding.copies_memory and type_.width < 32 else type_

    def _input(self, place: Place, declared: ir.Parameter | None = None) -> ir.Operand:
        if place not in self.inputs:
            type_ = self._carrier(place.type)
            extension = declared.extension if declared and type_ == place.type else ""
            self.inputs[place] = ir.Parameter(type_, len(self.inputs), extension, is_defined=True)
        return self._emit(cast(self.inputs[place], place.type))

    def _emit(self, value: ir.Operand) -> ir.Operand:
        if isinstance(value, ir.Node):
            self._nodes.append(value)
        return value

    def _value(self, old: ir.Operand) -> ir.Operand:
        if self._pointer(old):
            what = self._node.op or type(self._node).__name__.lower()
            raise Obstacle(
                f"uses a pointer or a floating-point value in LLVM's '{what}'", self._node
            )
        return self._values.get(old, old)

    def _pointer(self, value: ir.Operand) -> Pointer | None:
        """None within a constant."""
        if isinstance(value, ir.GlobalAddress) and (variable := self._variables.get(value.name)):
            return None if variable.is_constant else Pointer(value.name, value.offset)
        return self._pointers.get(value)

    def _visit(self, node: ir.Node) -> None:
        at = self._pointer(node.pointer) if isinstance(node, ir.MemoryAccess) else None
        match node:
            case ir.Intrinsic(is_hint=True) | ir.Return(args=[]) | ir.Insert():
                pass
            case ir.Return(args=[result]):
                self._return(result)
            case ir.Extract(args=[ir.Parameter(index=number)]) if node.type != ir.UNKNOWN:
                self._values[node] = self._input(Place(number, node.type, field=node.index))
            case ir.Arithmetic(op="freeze", args=[ir.Parameter() as parameter]):
                self._values[node] = self._value(parameter)
            case ir.Alloca():
                self._pointers[node] = Pointer(node)
            case ir.Address() if base := self._pointer(node.args[0]):
                if len(node.strides) + bool(base.subscript) > 1:
                    raise Obstacle("indexes an array by two values that depend on its data", node)
                for index, stride in zip(node.args[1:], node.strides, strict=True):
                    base = base._replace(subscript=self._value(index), stride=stride)
                self._pointers[node] = base.plus(node.offset)
            case ir.Store(args=[value, _]) if at and ir.type_of(value) in _ACCESSED:
                self._store(at, self._value(value), node.alignment, node.is_volatile)
            case ir.Load(is_volatile=False) if at and node.type in _ACCESSED:
                self._values[node] = self._load(at, node.type, node.alignment)
            case ir.Intrinsic(op="memcpy" | "memmove" | "memset", args=[to, source, count, _]) if (
                size := ir.constant_of(count)
            ) is not None:
                self._bulk(node, self._pointer(to), source, size)
            case ir.Call() | ir.Assembly():
                raise Obstacle("calls a function that cannot be inlined", node)
            case _:
                self._values[node] = self._emit(node.copy(args=[*map(self._value, node.args)]))

    def _return(self, result: ir.Operand) -> None:
        if ir.type_of(result).kind != "other":
            self.outputs.append((Place(RETURNED, ir.type_of(result)), self._value(result)))
            return
        fields: dict[int, ir.Operand] = {}
        while isinstance(result, ir.Insert):
            fields.setdefault(result.index, self._value(result.args[1]))
            result = result.args[0]
        if not isinstance(result, ir.Undefined | ir.Verbatim):
            raise Obstacle("returns a vector, or a struct that it was given", self._node)
        self.constant_fields = result
        for number, value in sorted(fields.items()):
            self.outputs.append((Place(RETURNED, ir.type_of(value), field=number), value))

    def _remember(self, at: Pointer, value: ir.Operand) -> None:
        for byte in range(ir.type_of(value).width // 8):
            self._bytes[at.base, at.offset + byte] = value, byte

    def _store(
        self, at: Pointer, value: ir.Operand, alignment: int, is_volatile: bool = False
    ) -> None:
        copies_memory, base = self._binding.copies_memory, at.base
        if at.subscript and (copies_memory or isinstance(base, ir.Alloca)):
            raise Obstacle("writes to a place that depends on its data", self._node)
        if isinstance(base, str) and not copies_memory:
            raise Obstacle("writes a global", self._node)
        self._remember(at, value)
        if not isinstance(base, ir.Alloca):
            type_ = ir.type_of(value)
            place = Place(base, type_, at.offset, alignment, None, at.stride, is_volatile)
            if not at.subscript and not is_volatile:
                self.outputs = [output for output in self.outputs if output[0] != place]
            self.outputs += [(INDEX, at.subscript)] if at.subscript else []
            self.outputs.append((place, value))

    def _load(self, at: Pointer, type_: ir.Type, alignment: int) -> ir.Operand:
        self.has_loads, base = True, at.base
        if not isinstance(base, ir.Alloca):
            if not self._binding.copies_memory:
                raise Obstacle(READS_MEMORY, self._node)
            self.reads_after_writing |= any(place.base != base for place, _ in self.outputs)
        if at.subscript:
            return self._choose(at, at.subscript, type_)
        known = [self._bytes.get((base, at.offset + byte)) for byte in range(type_.width // 8)]
        if not any(known):
            if isinstance(base, ir.Alloca):
                return build.constant(type_, 0)
            self._remember(at, value := self._input(Place(base, type_, at.offset, alignment)))
            return value
        whole = known[0][0] if known[0] else 0
        if ir.type_of(whole) == type_ and known == [(whole, byte) for byte in range(len(known))]:
            return whole
        total: ir.Operand = build.constant(type_, 0)
        for place, source in enumerate(known):
            value, byte = source or (self._load(at.plus(place), ir.I8, 1), 0)
            piece = cast(cast(op("lshr", value, 8 * byte), ir.I8), type_)
            total = op("or", total, op("shl", piece, 8 * place))
        return self._emit(total)

    def _choose(self, at: Pointer, index: ir.Operand, type_: ir.Type) -> ir.Operand:
        """A read from a local table is a tree of multiplexers."""
        if not isinstance(at.base, ir.Alloca):
            raise Obstacle("reads its caller's array at a place that depends on data", self._node)
        first, start = divmod(at.offset, at.stride)
        offsets = range(start, at.base.size - type_.width // 8 + 1, at.stride)
        if not 0 < len(offsets) <= MAX_TABLE_ENTRIES:
            cause = f"indexes a local array of more than {MAX_TABLE_ENTRIES} entries by its data"
            raise Obstacle(cause, self._node)
        entries = [self._load(Pointer(at.base, offset), type_, 1) for offset in offsets]
        index = op("add", index, first)
        for bit in range((len(entries) - 1).bit_length()):
            is_set = cast(op("lshr", index, bit), ir.I1)
            entries = [
                even if odd is None else self._emit(op("select", is_set, odd, even))
                for even, odd in itertools.zip_longest(entries[::2], entries[1::2])
            ]
        return entries[0]

    def _bulk(self, call: ir.Intrinsic, to: Pointer | None, source: ir.Operand, size: int) -> None:
        """A memcpy, memmove or memset, as words if it can be."""
        step, origin = 4 if call.alignment >= 4 and size % 4 == 0 else 1, self._pointer(source)
        type_, offsets = ir.integer(8 * step), range(0, size, step)
        if not to or to.subscript or (origin and origin.subscript):
            raise Obstacle("copies memory at a place that depends on its data", call)
        if call.op == "memset":
            filling = self._emit(op("mul", cast(self._value(source), type_), 0x01010101))
            values = [filling] * len(offsets)
        elif origin:
            values = [self._load(origin.plus(at), type_, step) for at in offsets]
        else:
            self.has_loads, table = True, self._value(source)
            loads = (build.load(type_, build.offset(table, at), step) for at in offsets)
            values = list(map(self._emit, loads))
        for at, value in zip(offsets, values, strict=True):
            self._store(to.plus(at), value, step)
