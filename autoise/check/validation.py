"""Tests a lowered function, with instructions in place, against the IR that it was made from.

Lowering uses no fact of control flow, so all of a function's arithmetic can run as one straight
line, with made-up values for its loads, calls, parameters and phis. LLVM runs the original
instructions beside the words. Both start and end at values that the original names.

Where the original would give poison any result is right. It is made to give the one that word
operations do: its flags are dropped, shift amounts wrap, and a read outside a table gives 0.
"""

import array
import graphlib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autoise.check import host
from autoise.compiler import ir
from autoise.errors import VerificationError
from autoise.ir.operations import WORD_MASK
from autoise.model.instruction import Datapath
from autoise.passes.words import LoweredFunction, Value, Word, bits, lower
from autoise.passes.words.addresses import TableRead, Tables, initialiser
from autoise.passes.words.facts import Known
from autoise.passes.words.overflow import WithPlainCarries
from autoise.passes.words.syntax import parse_arithmetic
from autoise.passes.words.words import Typed, lines_of, low_bits

# A function with more inputs than this gives some of them the same values.
_PAIRS_OF_WORDS = 127
_MAX_BOUNDS = 200

_POISONOUS = re.compile(
    rf"%{ir.NAME}|@{ir.NAME}|\b(undef|poison)\b"
    r"|( (?:nuw|nsw|nusw|inbounds|exact|disjoint|nneg|samesign|noundef)\b| range\([^)]*\)| #\d+$)"
)
_UNDEFINED_AT_A_CORNER = re.compile(r"(@llvm\.(?:ctlz|cttz|abs)\..*), i1 true\)")
_SHIFT = re.compile(rf"(shl|lshr|ashr) i(\d+) (%{ir.NAME}|\S+), (.+)")
_POINTER_ELEMENT = re.compile(r"(?<= )ptr(?=\]*, ptr )")


@dataclass(eq=False)
class Fused:
    """A datapath that computes some of a function's words."""

    datapath: Datapath
    immediate: int
    inputs: Sequence[Word]
    outputs: Sequence[Word]


def validate(
    module: ir.Module,
    function: LoweredFunction,
    fused: Sequence[Fused],
    place: str,
    known: Mapping[Value, Known] | None = None,
) -> None:
    """`known` is what the datapaths rely on. For phis it is assumed, and tested on each edge."""
    _Comparison(module, function, fused, known or {}).run(host.cases(2 * _PAIRS_OF_WORDS), place)


def validate_rules(module: ir.Module, functions: Sequence[LoweredFunction], place: str) -> None:
    """Lowers each kind of instruction alone, since corners seldom get deep into a function."""
    forms: dict[str, int] = {}
    bounds: dict[int, None] = {}
    for function in functions:
        lowered = {name for _, name in function.words}
        for instruction in _instructions(function.source):
            parsed = parse_arithmetic(instruction) if instruction.name in lowered else None
            if parsed and parsed.op != "phi":
                widths = [each.width for each in parsed.operands if each.is_variable]
                forms[_on_parameters(instruction.body, widths)] = parsed.width
                constants = (each.constant for each in parsed.operands if not each.is_variable)
                bounds |= dict.fromkeys(constants if parsed.predicate else ())
    body = "".join(
        f"  %r{number} = {form}\n  store volatile i{width} %r{number}, ptr null\n"
        for number, (form, width) in enumerate(forms.items())
    )
    alone = lower(ir.Function("", "", f"start:\n{body}  ret void\n"), Tables(module))
    assert alone, "it is one block"
    near = [
        divmod((bound + step) % 2**64, 2**32)[::-1] * _PAIRS_OF_WORDS
        for bound in itertools.islice(bounds, _MAX_BOUNDS)
        for step in (-1, 0, 1)
    ]
    _Comparison(module, alone, (), {}).run(host.cases(2 * _PAIRS_OF_WORDS) + near, place)


def _on_parameters(body: str, widths: Sequence[int]) -> str:
    names = (f"%x{index}.{width}" for index, width in enumerate(widths))
    return re.sub(rf"%{ir.NAME}", lambda _: next(names), body)


def _instructions(function: ir.Function) -> Iterator[ir.Instruction]:
    return (each for block in function.dominance_order for each in block.instructions)


class _Comparison:
    def __init__(
        self,
        module: ir.Module,
        function: LoweredFunction,
        fused: Sequence[Fused],
        known: Mapping[Value, Known],
    ) -> None:
        self._module, self._function, self._known = module, function, known
        self._program = host.HostProgram()
        self._wanted = bits.wanted_bits(function.values)
        self._defined = {each.name: each for each in _instructions(function.source) if each.name}
        self._symbols: dict[str, str] = {}
        self._names: dict[Value, str] = {}
        self._split: dict[Typed, list[str]] = {}
        self._inputs = itertools.cycle(range(0, 2 * _PAIRS_OF_WORDS, 2))
        self._compared: dict[tuple[str | int, str | int, int], str] = {}
        """The original's word, ours, and the bits that matter; and the instruction to blame."""

        self._run_original()
        self._run_words(fused)
        self._compare_results()

    def run(self, cases: Sequence[Sequence[int]], place: str) -> None:
        for side in (0, 1):
            for compared in self._compared:
                self._program.write(compared[side])
        masks = array.array("I", (mask for *_, mask in self._compared))
        count, all_masks = len(masks), int.from_bytes(masks, "little")
        for written in self._program.run(cases):
            expected, actual = written[:count], written[count:]
            difference = int.from_bytes(expected, "little") ^ int.from_bytes(actual, "little")
            if difference & all_masks:
                at = next(at for at in range(count) if (expected[at] ^ actual[at]) & masks[at])
                blamed = self._defined[list(self._compared.values())[at]]
                raise VerificationError(
                    f"{self._module.source_line(blamed.location) or place}: the new code differs "
                    f"from the IR that it replaces: a word of `{blamed.body}` is "
                    f"{actual[at] & masks[at]:#x}, not {expected[at] & masks[at]:#x}; "
                    "this is a fault in autoise"
                )

    def _run_original(self) -> None:
        function, program = self._function, self._program
        lowered = {typed.name: typed for typed in function.words}
        steps = {step for load in function.table_reads for step in self._steps_to(load)}
        for type_, name in sorted(function.imported):
            if name.startswith("%") and name not in steps:
                self._narrow(Typed(type_, name), program.read(next(self._inputs), "i64"))
        carries = {}
        if isinstance(self._module, WithPlainCarries):
            carries = self._module.calls.get(function.source.name, {})
        for name, instruction in self._defined.items():
            if name not in lowered and name not in steps:
                continue
            stem, _, part = name.rpartition(".")
            if instruction.opcode == "phi":
                self._phi(lowered[name])
            elif name in function.table_reads:
                self._load(name, instruction.uses[0], function.table_reads[name])
            elif stem in carries and f"{stem}.0" in lowered:
                pair = program.define(self._total(carries[stem]))
                type_ = lowered[f"{stem}.0"].type
                program.lines.append(f"{name} = extractvalue {{ {type_}, i1 }} {pair}, {part}")
            else:
                program.lines.append(f"{name} = {self._wrapping(self._total(instruction.body))}")

    def _steps_to(self, load: str) -> Iterator[str]:
        """The instructions that make its address."""
        pending = list(self._defined[load].uses)
        while pending:
            step = self._defined.get(name := pending.pop())
            if step and step.opcode == "getelementptr":
                yield name
                pending += step.uses

    def _phi(self, phi: Typed) -> None:
        """The bits that nothing wants differ between the two sides."""
        program, halves = self._program, []
        drawn, noise = next(self._inputs), next(self._inputs)
        for index, word in enumerate(self._function.words[phi]):
            half: str | int = word if isinstance(word, int) else 0
            if isinstance(word, Value):
                unwanted = WORD_MASK ^ self._wanted.get(word, 0)
                fits = program.operation("and", [program.read(drawn + index), word.ones | unwanted])
                ours = self._names[word] = self._nearest(fits, word)
                change = program.operation("and", [program.read(noise + index), unwanted])
                half = program.operation("xor", [ours, change])
            halves.append(program.define(f"zext i32 {half} to i64"))
        high = program.define(f"shl i64 {halves[1] if halves[1:] else 0}, 32")
        self._narrow(phi, program.define(f"or i64 {halves[0]}, {high}"))

    def _nearest(self, word: str | int, phi: Value) -> str:
        ones, copies = self._known.get(phi, Known())
        for op, constant in [("shl", copies), ("ashr", copies)] if copies else []:
            word = self._program.operation(op, [word, constant])
        return self._program.operation("and", [word, ones])

    def _narrow(self, value: Typed, wide: str) -> None:
        cast = {"ptr": "inttoptr", "i64": "bitcast"}.get(value.type, "trunc")
        self._program.lines.append(f"{value.name} = {cast} i64 {wide} to {value.type}")

    def _load(self, name: str, pointer: str, read: TableRead) -> None:
        define, table = self._program.define, self._symbol(f"@{read.symbol}")
        at, start = (define(f"ptrtoint ptr {each} to i64") for each in (pointer, table))
        offset = define(f"sub i64 {at}, {start}")
        is_inside = define(f"icmp ule i64 {offset}, {len(read.contents) - read.width // 8}")
        safe = define(f"select i1 {is_inside}, ptr {pointer}, ptr {table}")
        type_ = f"i{read.width}"
        entry = define(f"load {type_}, ptr {safe}, align 1")
        self._program.lines.append(f"{name} = select i1 {is_inside}, {type_} {entry}, {type_} 0")

    def _total(self, text: str) -> str:
        """Without what makes poison, and fit for this machine."""

        def replacement(match: re.Match[str]) -> str:
            if match[0].startswith("@") and not match[0].startswith("@llvm."):
                return self._symbol(match[0])
            return "0" if match[1] else "" if match[2] else match[0]

        text = _POISONOUS.sub(replacement, text)
        if text.startswith("getelementptr"):
            return _POINTER_ELEMENT.sub("i32", text)
        return _UNDEFINED_AT_A_CORNER.sub(r"\1, i1 false)", text)

    def _wrapping(self, body: str) -> str:
        shift = _SHIFT.fullmatch(body)
        if not shift or (shift[4].isdecimal() and int(shift[4]) < int(shift[2])):
            return body
        define, (op, width, value, amount) = self._program.define, shift.groups()
        if int(width) >= 32:
            return f"{op} i{width} {value}, {define(f'and i{width} {amount}, {int(width) - 1}')}"
        value = define(f"{'sext' if op == 'ashr' else 'zext'} i{width} {value} to i32")
        amount = define(f"zext i{width} {amount} to i32")
        return f"trunc i32 {define(self._wrapping(f'{op} i32 {value}, {amount}'))} to i{width}"

    def _symbol(self, name: str) -> str:
        """A copy of a table; of any other global only the address is used."""
        if name not in self._symbols:
            self._symbols[name] = f"@$$global{len(self._symbols)}"
            is_read = any(each.symbol == name[1:] for each in self._function.table_reads.values())
            contents = initialiser(self._module.globals[name[1:]]) if is_read else "i8 0"
            self._program.globals.append(f"{self._symbols[name]} = constant {contents}")
        return self._symbols[name]

    def _run_words(self, fused: Sequence[Fused]) -> None:
        program = self._program
        providers = {word: each for each in fused for word in each.outputs}
        order: graphlib.TopologicalSorter[Word | Fused] = graphlib.TopologicalSorter()
        for value in self._function.values:
            if value.op:
                order.add(value, *([providers[value]] if value in providers else value.operands))
            elif value.imports:
                name = self._names[value] = program.new_name()
                program.lines += lines_of(self._total(value.template.format(r=name)))
        for each in fused:
            order.add(each, *each.inputs)
        for item in order.static_order():
            if isinstance(item, Fused):
                inputs = [self._ours(word) for word in item.inputs]
                results = program.datapath(item.datapath, inputs, item.immediate)
                for word, result in zip(item.outputs, results, strict=True):
                    if isinstance(word, Value) and word.op:
                        self._names[word] = result
            elif isinstance(item, Value) and item.op and item not in providers:
                args = [self._ours(arg) for arg in item.args]
                self._names[item] = program.operation(item.op, args, item.table)

    def _ours(self, word: Word) -> str | int:
        return self._names[word] if isinstance(word, Value) else word

    def _compare_results(self) -> None:
        """At each named value, and then wherever words leave for kept IR or for a phi."""
        for typed, words in self._function.words.items():
            masks = [self._wanted.get(w, 0) if isinstance(w, Value) else WORD_MASK for w in words]
            self._compare(typed, words, masks, typed.name)
        for value in self._function.values:
            if value.exports:
                type_, name = value.exports
                width = 32 if type_ in ("ptr", "i1") else int(type_[1:])
                self._compare(value.exports, value.args, [low_bits(width)] * len(value.args), name)
        for (type_, name), words in self._function.words.items():
            phi = (
                parse_arithmetic(self._defined[name])
                if self._defined[name].opcode == "phi"
                else None
            )
            for edge, operand in enumerate(phi.operands if phi else ()):
                incoming, masks = [], []
                for word in words:
                    incoming.append(word.args[edge] if isinstance(word, Value) else word)
                    masks.append(
                        self._wanted.get(word, 0) if isinstance(word, Value) else WORD_MASK
                    )
                    if isinstance(word, Value) and word in self._known:
                        ours = self._ours(incoming[-1])
                        self._compared[self._nearest(ours, word), ours, WORD_MASK] = name
                self._compare(Typed(type_, self._total(operand.text)), incoming, masks, name)

    def _compare(
        self, original: Typed, words: Sequence[Word], masks: Sequence[int], blamed: str
    ) -> None:
        for index, (word, mask) in enumerate(zip(words, masks, strict=True)):
            if mask:
                expected = self._words_of(original)[index]
                self._compared.setdefault((expected, self._ours(word), mask), blamed)

    def _words_of(self, value: Typed) -> list[str]:
        if value not in self._split:
            define, (type_, name) = self._program.define, value
            if type_ == "i64":
                halves = (name, define(f"lshr i64 {name}, 32"))
                self._split[value] = [define(f"trunc i64 {half} to i32") for half in halves]
            else:
                cast = "ptrtoint" if type_ == "ptr" else "zext"
                word = name if type_ == "i32" else define(f"{cast} {type_} {name} to i32")
                self._split[value] = [word]
        return self._split[value]
