"""Lowers a whole function, and joins its words to the nodes that are kept."""

import functools
import operator
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from autoise import ir
from autoise.ir import Word
from autoise.ir.operations import at_width, mask_of
from autoise.model.loop import RolledLoop
from autoise.passes.carries import overflow_results
from autoise.passes.words import bits, narrow, poison, wide
from autoise.passes.words.bits import width_of
from autoise.passes.words.builder import Builder, MadeCode
from autoise.passes.words.facts import KnownBits
from autoise.passes.words.induction import loop_bookkeeping
from autoise.passes.words.tables import TableRead, table_read

AnyOperand = TypeVar("AnyOperand", bound=ir.Operand)
Words = tuple[Word, ...]
"""An integer or a pointer, low word first."""

_SIGNED = {"sext", "smin", "smax", "abs", "sdiv", "srem", "sadd.sat", "ssub.sat"}
_SIGNED |= {"slt", "sle", "sgt", "sge"}


class LoopWords(NamedTuple):
    """A loop that was unrolled into a function, and the words that enter it and leave it."""

    label: str
    rolled: RolledLoop
    operands: Sequence[Word]
    results: Sequence[Word | None]
    """None for one that nothing reads."""


@dataclass(eq=False)
class LoweredFunction:
    """A function in words, and how those relate to the function that it was made from."""

    function: ir.Function
    source: ir.Function
    variables: Mapping[str, ir.Variable]
    words: dict[ir.Node, Words] = field(default_factory=dict)
    """What each node of the source became, if it was not kept. Some words may be dropped."""
    sources: dict[ir.Node, ir.Operand] = field(default_factory=dict)
    """The source's value behind each `Split` and `Join`."""
    table_reads: dict[ir.Node, tuple[TableRead, int]] = field(default_factory=dict)
    """For each load that became a lookup, with the offset of its entry 0."""
    known: Mapping[ir.Node, KnownBits] = field(default_factory=dict)
    """What its words rely on, if they were reshaped."""
    before_state: "LoweredFunction | None" = None
    """If it has stateful instructions in place, the function without them."""
    stands_for: dict[Word, Word] = field(default_factory=dict)
    """The word there for each one here."""
    in_state: dict[str, dict[int, Word]] = field(default_factory=dict)
    """The words there that state registers hold at the start of each join, by their numbers."""
    fenced: dict[ir.Node, list[Word | None]] = field(default_factory=dict)
    """The words that pass each fence, and None for one that nothing reads after it."""
    loops: list[LoopWords] = field(default_factory=list)

    @functools.cached_property
    def nodes(self) -> list[ir.Node]:
        """Each after its operands, unless it is a phi."""
        return [node for block in self.function.dominance_order for node in block.nodes]

    @functools.cached_property
    def wanted(self) -> dict[ir.Node, int]:
        """The bits of each node that have an effect. Only these need be the source's."""
        return bits.wanted_bits(self.nodes)


def lower(
    function: ir.Function, variables: Mapping[str, ir.Variable], fences: Collection[ir.Node] = ()
) -> LoweredFunction | None:
    """None if the function must stay as it is.

    A fence gives its first argument. Nothing is simplified across it, nor known after it.
    """
    if function.has_asm_goto_outputs:
        return None
    if len(function.dominance_order) < len(function.blocks):
        return None
    lowering = _Lowering(function, variables, fences, small_phis=set())
    if small_phis := lowering.phis_that_fit_a_word():
        lowering = _Lowering(function, variables, fences, small_phis)
    return lowering.finished()


def is_integer_arithmetic(node: ir.Node, word_bits: int = 32) -> bool:
    """On integers that fit a register or fill two."""
    is_arithmetic = isinstance(node, ir.Arithmetic | ir.Phi) or node.op in ("zext", "sext", "trunc")
    return is_arithmetic and all(ir.type_of(value).fits(word_bits) for value in (node, *node.args))


class _Lowering:
    """Until it is finished, each new node has the block and the position of its source."""

    def __init__(
        self,
        function: ir.Function,
        variables: Mapping[str, ir.Variable],
        fences: Collection[ir.Node],
        small_phis: set[ir.Node],
    ) -> None:
        self._code, self._word_bits = MadeCode(function.nodes[0]), function.word_bits
        self._make = Builder(self._code)
        self._in_registers = self._make.of_width(function.word_bits)
        self._function, self._small_phis = function, small_phis
        self._fences: dict[ir.Node, Words] = dict.fromkeys(fences, ())
        self._made = LoweredFunction(function, function, variables)
        self._words = self._made.words
        self._whole: dict[ir.Node, ir.Node] = {}
        """What kept nodes read for each of the source: its copy, or its words joined."""
        self._splits: dict[tuple[ir.Operand, str], ir.Split] = {}
        self._carries: dict[ir.Operand, list[Words | None]] = {}
        self._sign_extended = _arrive_sign_extended(function)
        self._bookkeeping = loop_bookkeeping(function).difference(fences)

        for block in function.dominance_order:
            for node in block.nodes:
                self._code.source = node
                if words := None if node in self._bookkeeping else self._lower(node):
                    self._words[node] = words
                else:
                    self._whole[node] = self._make.add(node.copy(), node)
        # Only now is everything defined that a phi can read.
        for kept in list(self._whole.values()):
            kept.args = [self._joined(arg) for arg in kept.args]
        for phi in self._lowered_phis():
            incoming = [self._read(arg) for arg in phi.args]
            for index, word in enumerate(self._words[phi]):
                if isinstance(word, ir.WordPhi):
                    word.args = [words[index] for words in incoming]

    def finished(self) -> LoweredFunction:
        poison.freeze_splits(self._code.nodes, self._code.poison_stops)
        members = defaultdict(list)
        for node in self._without_fences(bits.drop_idle_masks(self._code.nodes)):
            members[node.block].append(node)
        for nodes in members.values():
            nodes.sort(key=lambda node: (not ir.is_heading(node), node.position))
        blocks = [ir.Block(old.label, members[old], old.weight) for old in self._function.blocks]
        self._made.function = self._function.with_blocks(blocks)
        return self._made

    def phis_that_fit_a_word(self) -> set[ir.Node]:
        """The phis of two words whose high one is always zero, such as a carry's."""
        wide_phis = (phi for phi in self._lowered_phis() if phi.type.width > self._word_bits)
        return {phi for phi in wide_phis if all(self._read(arg)[1] == 0 for arg in phi.args)}

    def _fence(self, fence: ir.Node) -> Words:
        make = self._builder_for(fence.type)

        def copy(word: Word) -> Word:
            if isinstance(word, int):
                return word
            if width_of(word) > make.width:
                # What passes must be the same in all of its bits, whether or not a loop is rolled.
                word = make.add(ir.WordOp(make.type, [word, 0], "or"), fence)
            return make.add(ir.WordOp(make.type, [word], at_width("const", make.width)), fence)

        words = self._fences[fence] = tuple(map(copy, self._read(fence.args[0])))
        return make.truncate(words[0], fence.type.width), *words[1:]

    def _without_fences(self, nodes: list[ir.Node]) -> list[ir.Node]:
        if not self._fences:
            return nodes
        copies = {w for words in self._fences.values() for w in words if isinstance(w, ir.WordOp)}

        def behind(word: AnyOperand) -> AnyOperand | Word:
            return behind(word.args[0]) if isinstance(word, ir.WordOp) and word in copies else word

        unread = copies.difference(nodes)
        for fence, words in self._fences.items():
            self._made.fenced[fence] = [None if w in unread else behind(w) for w in words]
        self._words.update({node: tuple(map(behind, words)) for node, words in self._words.items()})
        kept = [node for node in nodes if node not in copies]
        for node in kept:
            node.args = [behind(arg) for arg in node.args]
        return kept

    def _lowered_phis(self) -> list[ir.Node]:
        return [node for node in self._words if isinstance(node, ir.Phi)]

    def _builder_for(self, type_: ir.Type) -> Builder:
        return self._make if type_.width <= 32 else self._in_registers

    def _lower(self, node: ir.Node) -> Words | None:
        """None if it is to be kept."""
        if node in self._fences:
            return self._fence(node)
        if is_integer_arithmetic(node, self._word_bits):
            return self._phi(node) if isinstance(node, ir.Phi) else self._compute(node)
        if isinstance(node, ir.Address) and node.strides:
            types = {ir.I32, ir.integer(node.type.width)}
            is_computed = all(self._is_data(i) and ir.type_of(i) in types for i in node.args[1:])
            return (
                self._address(node) if is_computed and node.type.width == self._word_bits else None
            )
        if read := table_read(node, self._made.variables):
            indices = [index for index, _ in read.terms]
            is_data = any(self._is_data(i) or isinstance(i, ir.Parameter) for i in indices)
            return self._lookup(node, read) if is_data and isinstance(node, ir.Load) else None
        if isinstance(node, ir.Extract) and node.args[0] in self._carries:
            is_typed = node.type.fits(self._word_bits)
            return self._carries[node.args[0]][node.index] if is_typed else None
        if results := overflow_results(node, self._word_bits):
            self._words[results[0]] = self._compute(results[0]) or ()
            carry = self._compute(results[1])
            self._carries[node] = [self._words.pop(results[0]), carry]
        return None

    def _is_data(self, index: ir.Operand) -> bool:
        """Whether an index is computed from data, here, so that no loop optimisation helps it."""
        if not isinstance(index, ir.Node):
            return False
        return index.block is self._code.source.block and index not in self._bookkeeping

    def _phi(self, phi: ir.Node) -> Words:
        make = self._builder_for(phi.type)

        def word() -> ir.WordPhi:
            made = ir.WordPhi(make.type, [], labels=phi.labels, ones=mask_of(phi.type.width))
            made.serial = len(make.code.nodes)
            return make.add(made, phi)

        if phi.type.width <= make.width:
            return (word(),)
        return word(), 0 if phi in self._small_phis else word()

    def _compute(self, node: ir.Node) -> Words | None:
        op, width, operand_type = node.op, node.type.width, ir.type_of(node.args[-1])
        make, reader = self._builder_for(node.type), self._builder_for(operand_type)
        is_pair = width > make.width
        args = [self._read(arg) for arg in node.args]
        pairs = [wide.Pair(*(*words, 0)[:2]) for words in args]
        lows = [words[0] for words in args]

        def signed(index: int) -> Word:
            return reader.sign_extend(lows[index], operand_type.width)

        def widened(word: Word, is_signed: bool) -> Word:
            return make.widened(word, is_signed) if reader is not make else word

        match op:
            case "freeze" if node.args[0] in self._words:
                self._code.poison_stops += map(poison.PoisonStop, args[0])
                return args[0]
            case "trunc":
                return (make.truncate(lows[0], width),)
            case "zext":
                return (widened(lows[0], False), 0)[: 1 + is_pair]
            case "sext":
                low = widened(signed(0), True)
                return (
                    (low, make("ashr", low, make.top)) if is_pair else (make.truncate(low, width),)
                )
            case "select":
                condition = make.widened(lows[0])
                low, *high = (make(op, condition, *arms) for arms in zip(*args[1:], strict=True))
                return make.truncate(low, width) if width_of(low) > make.width else low, *high
            case _ if op in ir.COMPARISONS and len(args[0]) == 2:
                return (wide.compare(reader, op, *pairs),)
            case _ if op in ir.COMPARISONS:
                return (
                    narrow.compare(
                        reader, op, *([signed(0), signed(1)] if op in _SIGNED else lows)
                    ),
                )
        if is_pair:
            return wide.lower(make, op, pairs)
        word = narrow.lower(make, op, width, lows, signed)
        return None if word is None else (word,)

    def _address(self, address: ir.Address) -> Words:
        make, base = self._in_registers, address.args[0]
        offset = self._sum(make, list(zip(address.args[1:], address.strides, strict=True)), 1)
        return (make("add", make("add", self._read(base)[0], offset), address.offset),)

    def _sum(self, make: Builder, terms: list[tuple[ir.Operand, int]], unit: int) -> Word:
        total: Word = 0
        for index, stride in terms:
            word = self._read(index)[0]
            word = make.widened(word, is_signed=True) if ir.type_of(index) == ir.I32 else word
            total = make("add", total, make("mul", word, stride // unit))
        return total

    def _lookup(self, load: ir.Load, read: TableRead) -> Words | None:
        index, start = self._sum(self._make, read.terms, read.stride), read.offset
        if start < 0 or self._make.ones(index) >> 31:
            # A negative index could be in bounds, so count from the start of the table.
            skipped, start = divmod(start, read.stride)
            index = self._make("add", index, skipped)
        entries = read.entries(start, load.type.width // 8, self._make.ones(index))
        if not entries or isinstance(index, int):
            return None
        self._made.table_reads[load] = read, start
        make = self._builder_for(load.type)
        if 64 in (make.width, width_of(index)):
            # Software reads all of it. The source's own index is in bounds, so it needs no help.
            (first, _), *others = read.terms
            is_own = not others and ir.type_of(first) == ir.I64 and index is self._read(first)[0]
            is_own &= make.width == 32
            index = index if is_own else self._in_registers.widened(index, is_signed=True)

        def word(number: int) -> ir.Lookup:
            table = tuple(entry >> 32 * number & make.all_ones for entry in entries)
            lookup = ir.Lookup(
                make.type,
                [index],
                at_width("lookup", make.width),
                ones=functools.reduce(operator.or_, table),
                table=table,
                variable=read.variable.name,
                offset=start + 4 * number,
                stride=read.stride,
                width=min(load.type.width, make.width),
                alignment=min(load.alignment, make.width // 8),
            )
            return self._make.add(lookup, load)

        return tuple(map(word, range(len(load.type.word_types(self._word_bits)))))

    def _read(self, value: ir.Operand) -> Words:
        if isinstance(value, ir.Node) and value in self._words:
            return self._words[value]
        width = ir.type_of(value).width
        constant = 0 if isinstance(value, ir.Undefined) else ir.constant_of(value)
        is_pair = width > self._word_bits
        if constant is not None:
            return divmod(constant, 1 << self._word_bits)[::-1] if is_pair else (constant,)
        if is_pair:
            return self._split(value, "unsigned"), self._split(value, "high")
        if value in self._sign_extended and 1 < width < 32:
            word = self._split(value, "signed", sign_copies=32 - width)
            here, self._code.source = self._code.source, word
            unsigned = self._make.truncate(word, width)
            self._code.source = here
            return (unsigned,)
        return (self._split(value, "unsigned", ones=mask_of(width)),)

    def _split(
        self, value: ir.Operand, part: str, ones: int = ir.ANY_BITS, sign_copies: int = 0
    ) -> ir.Split:
        if (value, part) not in self._splits:
            type_ = self._builder_for(ir.type_of(value)).type
            split = ir.Split(type_, [self._joined(value)], part, ones=ones, sign_copies=sign_copies)
            self._splits[value, part] = split
            self._add_beside(value, split)
        return self._splits[value, part]

    def _joined(self, value: ir.Operand) -> ir.Operand:
        if not isinstance(value, ir.Node):
            return value
        if value not in self._whole:
            self._whole[value] = ir.Join(value.type, list(self._words[value]))
            self._add_beside(value, self._whole[value])
        return self._whole[value]

    def _add_beside(self, value: ir.Operand, node: ir.Node) -> None:
        """Where `value` is defined, so that it is available wherever that was."""
        self._code.nodes.append(node)
        self._made.sources[node] = value
        node.block, node.position = self._function.blocks[0], -1
        if isinstance(value, ir.Invoke):
            node.block = self._function.labelled[value.labels[0]]
        elif isinstance(value, ir.Node):
            node.block, node.position = value.block, value.position


def _arrive_sign_extended(function: ir.Function) -> set[ir.Operand]:
    """Narrow values arrive in one form, which takes one port. A load can give either form."""
    signed = {arg for node in function.nodes if node.op in _SIGNED for arg in node.args}
    signed |= {node.args[0] for node in function.nodes if node.op == "ashr"}
    signed -= {parameter for parameter in function.parameters if parameter.extension}
    return signed | {p for p in function.parameters if p.extension == "signed"}
