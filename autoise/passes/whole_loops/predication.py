"""If-conversion: a loop's branches become selects, and conditions of its accesses."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from autoise import ir
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.passes.carries import overflow_results
from autoise.passes.whole_loops.bodies import ALWAYS, Body, LoopSlot
from autoise.passes.whole_loops.inner_loops import InnerLoop, incoming
from autoise.passes.whole_loops.overlap import Footprint, footprint
from autoise.passes.whole_loops.progressions import Progression, Progressions
from autoise.passes.whole_loops.sums import Sum
from autoise.passes.words.tables import MAX_TABLE_ENTRIES, TableRead, table_read


class LoopContext:
    """What the copies of a loop's code in one instruction share: the body and its invariants."""

    def __init__(
        self, loop: InnerLoop, variables: Mapping[str, ir.Variable], holds_tables: bool, packs: bool
    ) -> None:
        self.loop, self.variables, self.body = loop, variables, Body(loop.function.word_bits)
        self.progressions = Progressions(loop)
        self.tables = held_tables(loop, variables) if holds_tables else {}
        accesses = (access for access in loop.accesses if access not in self.tables)
        self.footprints = {a: footprint(a, self.progressions, variables) for a in accesses}
        self.counters: dict[tuple[Sum, Sum, int], tuple[Progression, LoopSlot]] = {}
        """The registers that hold progressions, by what those that can share one have in common."""
        self._packs, self._partly_filled = packs, dict[bool, tuple[LoopSlot, int]]()
        self._invariants: dict[object, ir.Operand] = {}

    def counted(self, progression: Progression) -> ir.Operand:
        """Its value, from a register that takes a step in each iteration of the instruction."""
        first, step = progression
        if not step.terms:
            return self.word(first)
        held, slot = self.counter(progression)
        return self.body.define(op("add", slot.word, (first - held.first).offset))

    def counter(self, progression: Progression) -> tuple[Progression, LoopSlot]:
        first, step = progression
        if (key := (first.variable, step, first.width)) not in self.counters:
            slot = self.body.slot(first.code())
            slot.next = op("add", slot.word, self.word(step))
            self.counters[key] = progression, slot
        return self.counters[key]

    def word(self, invariant: Sum) -> ir.Operand:
        if invariant.constant is not None:
            return invariant.code()
        if (key := (invariant, invariant.width)) not in self._invariants:
            self._invariants[key] = self.body.slot(invariant.code()).word
        return self._invariants[key]

    def invariant(self, value: ir.Operand) -> ir.Operand:
        """A value from before the loop. One that was extended is so again, to keep logic narrow."""
        type_ = as_integer(ir.type_of(value))
        if ir.constant_of(value) is not None:
            return value
        if ir.is_null(value) or isinstance(value, ir.Undefined):
            return build.constant(type_, 0)
        if value not in self._invariants:
            source, is_signed = _before_extension(value, self.body.word_bits)
            held = self.held(cast(value, type_), ir.type_of(source).width, changes=False)
            self._invariants[value] = self.body.define(cast(held.value(), type_, is_signed))
        return self._invariants[value]

    def carried(self, phi: ir.Node) -> "HeldValue":
        """For a phi of the header."""
        first = cast(self.loop.first(phi), as_integer(phi.type))
        return self.held(first, phi.type.width, changes=True)

    def held(self, start: ir.Operand, width: int, changes: bool) -> "HeldValue":
        """Registers for the low bits of an integer."""
        if not self._packs or width > 16:
            low, *high = build.words_of(start, self.body.word_bits)
            types = ir.integer(width).word_types(self.body.word_bits)
            parts = [cast(low, types[0]), *high[: len(types) - 1]]
            return HeldValue([self.body.slot(part) for part in parts], width)
        slot, shift = self._partly_filled.get(changes, (None, 32))
        if not slot or shift + width > 32:
            slot, shift = self.body.slot(0), 0
        self._partly_filled[changes] = slot, shift + width
        bits = cast(cast(op("freeze", start), ir.integer(width)), ir.I32)
        slot.start = op("or", slot.start or 0, op("shl", bits, shift))
        return HeldValue([slot], width, shift)


class HeldValue(NamedTuple):
    """An integer in one or two of an instruction's registers, or in part of one."""

    slots: Sequence[LoopSlot]
    width: int
    shift: int = 0

    def value(self, words: Mapping[LoopSlot, ir.Operand] | None = None) -> ir.Operand:
        """As an iteration starts; or from these words of its registers."""
        low, *high = (words[slot] if words else slot.word for slot in self.slots)
        low = op("lshr", low, self.shift) if self.shift else low
        return build.joined(ir.integer(self.width), [low, *high])

    def write(self, value: ir.Operand) -> None:
        for slot, word in zip(self.slots, build.words_of(value, self.slots[0].width), strict=True):
            slot.next = op("or", slot.next or 0, op("shl", word, self.shift))


class Predicated:
    """One iteration of the loop, which has an effect only if it is `active`.

    `given` has the values of the header's phis, and of any other node that is not to be computed.
    """

    def __init__(
        self,
        around: LoopContext,
        given: Mapping[ir.Node, ir.Operand],
        addresses: Mapping[ir.MemoryAccess, tuple[ir.Operand, Footprint]],
        active: ir.Operand = ALWAYS,
    ) -> None:
        self._around, self._loop, self._define = around, around.loop, around.body.define
        self._values: dict[ir.Operand, ir.Operand] = {**given}  # type: ignore[dict-item]
        self._addresses, self._active = addresses, active
        self._reached: dict[ir.Block, ir.Operand] = {}
        for block in self._loop.blocks:
            self._reached[block] = self._define(self._predicate(block))
            for node in block.nodes[:-1]:
                if node not in given and (value := self._convert(node)) is not None:
                    self._values[node] = self._define(value)

    def value(self, operand: ir.Operand) -> ir.Operand:
        """Pointers and floating-point numbers are integers here."""
        return (
            self._values[operand] if self._loop.holds(operand) else self._around.invariant(operand)
        )

    def takes(self, source: ir.Block, label: str) -> ir.Operand:
        """Whether the iteration goes along this edge."""
        branch = source.terminator
        if set(branch.labels) == {label}:
            return self._reached[source]
        tested = self.value(branch.args[0])
        if branch.op == "if":
            test = tested if branch.labels[0] == label else op("xor", tested, 1)
        else:
            is_default = branch.labels[0] == label
            cases = zip(branch.args[1:], branch.labels[1:], strict=True)
            hits = [op("eq", tested, case) for case, to in cases if (to == label) != is_default]
            test = op("xor", _any(hits), 1) if is_default else _any(hits)
        return self._define(op("and", self._reached[source], test))

    def chosen(self, ways: Sequence[tuple[ir.Block, str, ir.Operand]]) -> ir.Operand:
        """The value that belongs to the one of these edges that is taken."""
        *others, (_, _, value) = ways
        for source, label, own in others:
            if own != ways[-1][2]:
                value = self._define(op("select", self.takes(source, label), own, value))
        return value

    def _predicate(self, block: ir.Block) -> ir.Operand:
        """Where two arms have joined again, it does not depend on the test that split them."""
        if block is self._loop.header:
            return ALWAYS
        function = self._loop.function
        flow, pending = function.control_flow, [function.dominators[block]]
        for earlier in pending:
            pending += [b for b in flow[earlier] if b is not block and b not in pending]
            if earlier is self._loop.latch or earlier not in self._loop.blocks:
                return _any(self.takes(source, block.label) for source in flow.predecessors(block))
        return self._reached[pending[0]]

    def _convert(self, node: ir.Node) -> ir.Operand | None:
        type_ = as_integer(node.type)
        match node:
            case ir.MemoryAccess():
                read = self._around.tables.get(node)
                return self._looked_up(node, read) if read else self._accessed(node)
            case ir.Phi():
                sources = self._loop.function.control_flow.predecessors(node.block)
                label = node.block.label
                return self.chosen([(b, label, self.value(incoming(node, b))) for b in sources])
            case ir.Address():
                total = self.value(node.args[0])
                for index, stride in zip(node.args[1:], node.strides, strict=True):
                    steps = cast(self.value(index), type_, is_signed=True)
                    total = op("add", total, op("mul", steps, stride))
                return op("add", total, node.offset)
            case ir.Cast():
                return cast(self.value(node.args[0]), type_, node.op == "sext")
            case ir.Extract(args=[ir.Intrinsic() as call]):
                own = call.copy(args=[*map(self.value, call.args)])
                results = overflow_results(own, self._around.body.word_bits)
                return results[node.index] if results else None
            case ir.Arithmetic(op="freeze") | ir.Assembly():
                return self.value(node.args[0])
            case ir.Arithmetic():
                return ir.Arithmetic(type_, [*map(self.value, node.args)], node.op)
        return None

    def _looked_up(self, load: ir.MemoryAccess, read: TableRead) -> ir.Operand:
        indices = [op("or", self.value(index), 0) for index, _ in read.terms]
        strides = tuple(stride for _, stride in read.terms)
        table = ir.GlobalAddress(read.variable.name, read.offset, self._loop.function.pointer_type)
        return build.load(load.type, ir.Address(table.type, [table, *indices], strides=strides))

    def _accessed(self, access: ir.MemoryAccess) -> ir.Operand | None:
        body, size = self._around.body, access.size
        address, touched = self._addresses.get(access) or (
            self.value(access.pointer),
            self._around.footprints[access],
        )
        condition = op("and", self._reached[access.block], self._active)
        unit = min(size, body.word_bits // 8 if access.alignment >= 8 else 4)
        places = [op("add", address, offset) for offset in range(0, size, unit)]
        if isinstance(access, ir.Load):
            parts = [body.load(touched, unit, place, condition) for place in places]
            return build.joined(as_integer(access.type), parts)
        data = self.value(access.args[0])
        for place, part in zip(
            places, build.words_of(data, 8 * unit) if size > unit else [data], strict=True
        ):
            body.store(touched, place, condition, part)
        return None


def held_tables(
    loop: InnerLoop, variables: Mapping[str, ir.Variable]
) -> dict[ir.MemoryAccess, TableRead]:
    """The loads from constants that are small enough to be inside an instruction."""
    reads = ((access, table_read(access, variables)) for access in loop.accesses)
    return {
        access: read
        for access, read in reads
        if read and read.variable.contents and read.variable.size <= MAX_TABLE_ENTRIES * read.stride
    }


def _before_extension(value: ir.Operand, word_bits: int) -> tuple[ir.Operand, bool]:
    """The narrow integer that it is made of, or else itself; and whether that has a sign."""
    match value:
        case ir.Cast(args=[source], op="zext" | "sext") if ir.type_of(source).fits(word_bits):
            return source, value.op == "sext"
    return value, False


def as_integer(type_: ir.Type) -> ir.Type:
    return ir.integer(type_.width)


def _any(conditions: Iterable[ir.Operand]) -> ir.Operand:
    never: ir.Operand = ir.Integer(ir.I1, 0)
    return reduce(lambda a, b: op("or", a, b), conditions, never)
