"""Lowers a whole function, and joins its words to the IR that is kept."""

import functools
import operator
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from autoise.compiler import ir
from autoise.ir.operations import WORD_MASK
from autoise.passes.words import bits, narrow, poison, wide
from autoise.passes.words.addresses import Indexing, TableRead, Tables, parse_indexing
from autoise.passes.words.builder import Builder
from autoise.passes.words.induction import loop_bookkeeping
from autoise.passes.words.syntax import Arithmetic, Operand, parse_arithmetic
from autoise.passes.words.words import Effect, Typed, Value, Word, escaped, low_bits

Words = tuple[Word, ...]
"""An integer or a pointer, low word first."""

_PURE = {
    *("add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "icmp", "select", "freeze"),
    *("zext", "sext", "trunc", "getelementptr", "ptrtoint", "inttoptr", "bitcast"),
    *("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "fpext", "fptrunc"),
    *("fptosi", "fptoui", "sitofp", "uitofp", "extractvalue", "insertvalue"),
}
_SIGNED = ("sext", "smin", "smax", "abs", "sdiv", "srem", "sadd.sat", "ssub.sat")
_DIVISIONS = ("udiv", "sdiv", "urem", "srem")


@dataclass
class LoweredFunction:
    source: ir.Function
    values: list[Value]
    words: dict[Typed, Words] = field(default_factory=dict)
    """What each instruction that was lowered became. Only words among `values` are still used."""
    imported: set[Typed] = field(default_factory=set)
    """What those instructions read of the rest."""
    table_reads: dict[str, TableRead] = field(default_factory=dict)
    """The loads among them, by name."""
    origin: "LoweredFunction | None" = None
    """If it has stateful instructions in place, the function without them."""
    stands_for: dict[Word, Word] = field(default_factory=dict)
    """The word there for each one here."""


def lower(function: ir.Function, tables: Tables) -> LoweredFunction | None:
    """None if the function must stay as it is."""
    # Nothing can be placed after a terminator that defines a value.
    if any(block.instructions[-1].name for block in function.blocks):
        return None
    if len(function.dominance_order) < len(function.blocks):
        return None
    lowering = _Lowering(function, tables, small_phis=set())
    if small_phis := lowering.phis_that_fit_a_word():
        lowering = _Lowering(function, tables, small_phis)
    return lowering.finished(function)


class _Lowering:
    def __init__(self, function: ir.Function, tables: Tables, small_phis: set[str]) -> None:
        self.make = Builder(function.blocks[0])
        self._entry = function.blocks[0]
        self._tables = tables
        self._small_phis = small_phis
        self._places: dict[str, tuple[ir.Block, int]] = {}
        self._words: dict[str, Words] = {}
        self._types: dict[str, str] = {}
        self._in_ir: dict[str, Value] = {}
        """What defines each name in the new IR: a kept instruction, or words put together."""
        self._imports: dict[tuple[Typed, str], Value] = {}
        self._table_reads: dict[str, TableRead] = {}

        named = {i.name: i for block in function.blocks for i in block.instructions if i.name}
        self._arithmetic = {n: parsed for n, i in named.items() if (parsed := parse_arithmetic(i))}
        self._indexings = {n: found for n, i in named.items() if (found := parse_indexing(i))}
        self._sign_extended = _arrive_sign_extended(function, self._arithmetic.values())
        self._bookkeeping = loop_bookkeeping(function, self._arithmetic)

        for block in function.dominance_order:
            for position, instruction in enumerate(block.instructions):
                self._move_to(block, position, instruction.location)
                self._visit(instruction)
        # Only now is everything defined that a phi can read.
        for value in list(self.make.values):
            if value.original:
                value.args = [used for use in value.original.uses if (used := self._export(use))]
        for name, parsed in self._lowered_phis():
            incoming = [self._read(operand) for operand in parsed.operands]
            for index, phi in enumerate(self._words[name]):
                if isinstance(phi, Value):
                    phi.args = [words[index] for words in incoming]

    def finished(self, function: ir.Function) -> LoweredFunction:
        poison.freeze_imports(self.make.values, self.make.barriers, function)
        return LoweredFunction(
            function,
            _in_memory_order(bits.drop_idle_masks(self.make.values)),
            {Typed(self._types[name], name): words for name, words in self._words.items()},
            {source for source, _ in self._imports},
            self._table_reads,
        )

    def phis_that_fit_a_word(self) -> set[str]:
        """The 64-bit phis whose high word is always zero, such as a carry's."""
        wide_phis = [(name, parsed) for name, parsed in self._lowered_phis() if parsed.width == 64]
        return {n for n, phi in wide_phis if all(self._read(it)[1] == 0 for it in phi.operands)}

    def _lowered_phis(self) -> list[tuple[str, Arithmetic]]:
        phis = ((name, parsed) for name, parsed in self._arithmetic.items() if parsed.op == "phi")
        return [(name, parsed) for name, parsed in phis if name in self._words]

    def _move_to(self, block: ir.Block, position: int, location: str | None) -> None:
        self.make.block, self.make.position, self.make.location = block, position, location

    def _visit(self, instruction: ir.Instruction) -> None:
        name = instruction.name or ""
        self._places[name] = (self.make.block, self.make.position)
        lowered = None if name in self._bookkeeping else self._lower(name, instruction)
        if lowered:
            self._types[name], self._words[name] = lowered
            return
        kept = self.make.add(None, [])
        kept.original, kept.effect = instruction, _effect(instruction)
        if name:
            self._in_ir[name] = kept

    def _lower(self, name: str, instruction: ir.Instruction) -> tuple[str, Words] | None:
        """The type and the words of the instruction's result, unless it is to be kept."""
        if parsed := self._arithmetic.get(name):
            words = self._phi(name, parsed) if parsed.op == "phi" else self._compute(parsed)
            return (f"i{parsed.width}", words) if words else None
        if (indexing := self._indexings.get(name)) and self._is_data(indexing.index):
            return "ptr", (self._address(indexing),)
        read = self._tables.read_by(instruction, self._indexings)
        if read and self._is_data(read.index) and (words := self._lookup(read)):
            self._table_reads[name] = read
            return f"i{read.width}", words
        return None

    def _is_data(self, index: str) -> bool:
        """Whether an index is computed from data, here, so that no loop optimisation helps it."""
        is_here = index in self._places and self._places[index][0] is self.make.block
        return is_here and index not in self._bookkeeping

    def _phi(self, name: str, parsed: Arithmetic) -> Words:
        labels = (escaped(label) for label in parsed.labels)
        incoming = ", ".join(f"[ {{{index}}}, {label} ]" for index, label in enumerate(labels))

        def phi() -> Value:
            value = self.make.add(None, [], f"{{r}} = phi i32 {incoming}")
            value.effect, value.ones = Effect.PHI, low_bits(parsed.width)
            value.labels = tuple(parsed.labels)
            return value

        return (phi(),) if parsed.width <= 32 else (phi(), 0 if name in self._small_phis else phi())

    def _compute(self, parsed: Arithmetic) -> Words | None:
        make, (op, width, operands, predicate, _) = self.make, parsed
        args = [self._read(operand) for operand in operands]
        pairs = [wide.Pair(*(*words, 0)[:2]) for words in args]
        lows = [words[0] for words in args]

        def signed(index: int) -> Word:
            return make.sign_extend(lows[index], operands[index].width)

        match op:
            case "freeze" if operands[0].text in self._words:
                make.barriers += map(poison.Barrier, args[0])
                return args[0]
            case "trunc":
                return (make.truncate(lows[0], width),)
            case "zext":
                return (lows[0], 0) if width == 64 else (lows[0],)
            case "sext" if width == 64:
                return signed(0), make("ashr", signed(0), 31)
            case "sext":
                return (make.truncate(signed(0), width),)
            case "select":
                return tuple(make(op, lows[0], *arms) for arms in zip(*args[1:], strict=True))
            case "icmp" if operands[0].width == 64:
                return (wide.compare(make, predicate, *pairs),)
            case "icmp" if predicate.startswith("s"):
                return (narrow.compare(make, predicate, signed(0), signed(1)),)
            case "icmp":
                return (narrow.compare(make, predicate, *lows),)
        if width == 64:
            return wide.lower(make, op, pairs)
        word = narrow.lower(make, op, width, lows, signed)
        return None if word is None else (word,)

    def _address(self, indexing: Indexing) -> Word:
        offset = self.make("mul", self._read(Operand(indexing.index, 32))[0], indexing.stride)
        if indexing.base in self._words:
            return self.make("add", self._words[indexing.base][0], offset)
        base = self._import(Typed("ptr", indexing.base), "{r} = ptrtoint ptr {v} to i32")
        return self.make("add", base, offset)

    def _lookup(self, read: TableRead) -> Words | None:
        index = self._read(Operand(read.index, 32))[0]
        entries = read.entries(index.ones) if isinstance(index, Value) else None
        if not entries:
            return None
        words = []
        for word in range(max(1, read.width // 32)):
            width, symbol = min(read.width, 32), escaped(read.symbol)
            template = (
                f"{{r}}.e = getelementptr [{read.stride} x i8], ptr @{symbol}, i32 {{0}}; "
                f"{{r}}.p = getelementptr i8, ptr {{r}}.e, i32 {read.offset + 4 * word}; "
                f"{{r}}.v = load i{width}, ptr {{r}}.p, align {min(read.alignment, 4)}; "
                f"{{r}} = {'zext' if width < 32 else 'bitcast'} i{width} {{r}}.v to i32"
            )
            lookup = self.make.add("lookup", [index], template)
            lookup.table = tuple(entry >> 32 * word & WORD_MASK for entry in entries)
            lookup.ones = functools.reduce(operator.or_, lookup.table)
            words.append(lookup)
        return tuple(words)

    def _read(self, operand: Operand) -> Words:
        text, width = operand
        if text in self._words:
            return self._words[text]
        if not operand.is_variable:
            return divmod(operand.constant, 1 << 32)[::-1] if width == 64 else (operand.constant,)
        source = Typed(f"i{width}", text)
        if width == 64:
            high = "{r}.h = lshr i64 {v}, 32; {r} = trunc i64 {r}.h to i32"
            return self._import(source, "{r} = trunc i64 {v} to i32"), self._import(source, high)
        if width == 32:
            return (self._import(source, "{r} = bitcast i32 {v} to i32"),)
        if text in self._sign_extended and width > 1:
            word = self._import(source, f"{{r}} = sext i{width} {{v}} to i32")
            word.sign_copies = 32 - width
            here = self.make.block, self.make.position, self.make.location
            self._move_to(word.block, word.position, None)
            unsigned = self.make.truncate(word, width)
            self._move_to(*here)
            return (unsigned,)
        word = self._import(source, f"{{r}} = zext i{width} {{v}} to i32")
        word.ones = low_bits(width)
        return (word,)

    def _import(self, source: Typed, template: str) -> Value:
        """A word of a kept value, parameter or global, which `template` calls `{v}`."""
        if (source, template) not in self._imports:
            text = source.name
            args: list[Word] = [self._in_ir[text]] if text in self._in_ir else []
            value = self._beside(text, args, template.replace("{v}", escaped(text)))
            value.imports = source
            self._imports[source, template] = value
        return self._imports[source, template]

    def _export(self, name: str) -> Value | None:
        """Gives a lowered value its old name and type again, for kept IR to use."""
        if name in self._words and name not in self._in_ir:
            type_, result = self._types[name], escaped(name)
            if type_ == "i64":
                template = (
                    "{r}.l = zext i32 {0} to i64; {r}.h = zext i32 {1} to i64; "
                    f"{{r}}.s = shl i64 {{r}}.h, 32; {result} = or disjoint i64 {{r}}.s, {{r}}.l"
                )
            elif type_ == "i1":
                template = f"{result} = icmp ne i32 {{0}}, 0"
            else:
                cast = {"ptr": "inttoptr", "i32": "bitcast"}.get(type_, "trunc")
                template = f"{result} = {cast} i32 {{0}} to {type_}"
            self._in_ir[name] = self._beside(name, list(self._words[name]), template)
            self._in_ir[name].exports = Typed(type_, name)
            if type_ not in ("ptr", "i1", "i32", "i64"):
                self._in_ir[name].reads = low_bits(int(type_[1:]))
        return self._in_ir.get(name)

    def _beside(self, name: str, args: list[Word], template: str) -> Value:
        """New IR where `name` is defined, so that it is available wherever `name` was."""
        value = self.make.add(None, args, template)
        value.block, value.position = self._places.get(name, (self._entry, -1))
        value.location = None
        return value


def _arrive_sign_extended(function: ir.Function, arithmetic: Collection[Arithmetic]) -> set[str]:
    """Narrow values arrive in one form, which takes one port. A load can give either form."""
    parameters = re.findall(
        rf"\b(signext|zeroext) [^%]*(%{ir.NAME})", function.header.partition("@")[2]
    )
    signed = {it.operands[0].text for it in arithmetic if it.op == "ashr"}
    for it in arithmetic:
        if it.op in _SIGNED or it.predicate.startswith("s"):
            signed.update(operand.text for operand in it.operands)
    signed -= {name for _, name in parameters}
    return signed | {name for extension, name in parameters if extension == "signext"}


def _effect(instruction: ir.Instruction) -> Effect:
    if instruction.opcode == "phi":
        return Effect.PHI
    if instruction.opcode in _PURE:
        return Effect.NONE
    is_plain_load = instruction.body.startswith("load ") and not instruction.body.startswith(
        ("load volatile ", "load atomic ")
    )
    return Effect.READS if is_plain_load or instruction.opcode in _DIVISIONS else Effect.WRITES


def _in_memory_order(values: list[Value]) -> list[Value]:
    """Ties each read to the write before it, and each write to all that came before it."""
    block: ir.Block | None = None
    write: list[Value] = []
    reads: list[Value] = []
    for value in values:
        if value.effect not in (Effect.READS, Effect.WRITES):
            continue
        if value.block is not block:
            block, write, reads = value.block, [], []
        if value.effect is Effect.READS:
            value.after = write
            reads.append(value)
        else:
            value.after, write, reads = write + reads, [value], []
    return values
