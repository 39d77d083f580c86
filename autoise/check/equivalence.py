"""Tests a lowered function, with instructions in place, against the function that it was made from.

Lowering uses no fact of control flow, so all of a function's arithmetic can run as one straight
line, with made-up values for its loads, calls, parameters and phis. LLVM runs the original nodes
beside the words, with pointers as the numbers that they are on the target.

For a reshaped function, what it relies on is assumed of its phis, and tested on each edge.

Where the original would give poison any result is right. It is made to give the one that word
operations do: its flags are dropped, shift amounts wrap, and a read outside a table gives 0.
"""

import array
import graphlib
import itertools
from collections.abc import Sequence

from autoise import ir
from autoise.check import host
from autoise.check.accesses import check_accesses
from autoise.errors import VerificationError
from autoise.ir import build
from autoise.ir.build import cast, op
from autoise.ir.operations import WORD_MASK, mask_of
from autoise.model.dataflow import Selection
from autoise.passes.apply import Replacement
from autoise.passes.legalize import expansion
from autoise.passes.words import LoweredFunction, bits, lower
from autoise.passes.words.facts import KnownBits
from autoise.passes.words.lowering import is_integer_arithmetic
from autoise.search.graph import Graph

# A function with more inputs than this gives some of them the same values.
_PAIRS_OF_WORDS = 127
_MAX_BOUNDS = 200


def check(graph: Graph, selection: Selection, place: str) -> None:
    """Tests each function that has one of the selection's sites, or that was reshaped."""
    replacements, originals = graph.replacements(selection), []
    for lowered in graph.functions:
        original = lowered.before_state or lowered
        sites = replacements[lowered.function]
        check_accesses(lowered, [site for site in sites if site.accesses], place)
        if sites or original.known:
            own = [site.renamed(lowered.stands_for) for site in sites if not site.accesses]
            _Comparison(original, own).run(host.cases(2 * _PAIRS_OF_WORDS), place)
            originals.append(original)
    _check_rules(originals, place)


def _check_rules(functions: Sequence[LoweredFunction], place: str) -> None:
    """Lowers each kind of node alone, since corners seldom get deep into a function."""
    forms: dict[tuple[object, ...], ir.Node] = {}
    bounds: dict[int | None, None] = {}
    word_bits = max((lowered.function.word_bits for lowered in functions), default=32)
    for node in (node for function in functions for node in function.words):
        if is_integer_arithmetic(node, word_bits) and not isinstance(node, ir.Phi):
            constants = [ir.constant_of(arg) for arg in node.args]
            args = [
                ir.Parameter(ir.type_of(arg), index) if constants[index] is None else arg
                for index, arg in enumerate(node.args)
            ]
            if (form := (node.op, node.type, *args)) not in forms:
                forms[form] = node.copy(args=args)
            bounds |= dict.fromkeys(constants if node.op in ir.COMPARISONS else ())
    sink = ir.Parameter(ir.POINTER, -1)
    block = ir.Block("start", [*(build.store(node, sink) for node in forms.values()), build.ret()])
    alone = lower(ir.completed(ir.Function("", [], [block], word_bits=word_bits)), {})
    assert alone, "it is one block"
    near = [
        divmod((bound + step) % 2**64, 2**32)[::-1] * _PAIRS_OF_WORDS
        for bound in itertools.islice(bounds, _MAX_BOUNDS)
        for step in (-1, 0, 1)
        if bound is not None
    ]
    _Comparison(alone, ()).run(host.cases(2 * _PAIRS_OF_WORDS) + near, place)


class _Comparison:
    def __init__(self, function: LoweredFunction, replacements: Sequence[Replacement]) -> None:
        self._function, self._known, self._program = function, function.known, host.HostProgram()
        self._wanted = function.wanted
        self._originals: dict[ir.Operand, ir.Operand] = {}
        self._original_words: dict[ir.Operand, list[ir.Operand]] = {}
        self._ours: dict[ir.Operand, ir.Operand] = {}
        self._inputs = itertools.cycle(range(0, 2 * _PAIRS_OF_WORDS, 2))
        self._compared: dict[tuple[ir.Operand, ir.Operand, int], ir.Node] = {}
        """The original's word, ours, and the bits that matter; and the node to blame."""

        for node in function.words:
            self._originals[node] = self._program.define(self._run_original(node))
        self._run_words(replacements)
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
                blamed = list(self._compared.values())[at]
                raise VerificationError(
                    f"{blamed.source_line or place}: the new code differs from the IR that it "
                    f"replaces: a word of `{blamed.op or type(blamed).__name__.lower()} "
                    f"{blamed.type.name}` is {actual[at] & masks[at]:#x}, not "
                    f"{expected[at] & masks[at]:#x}; this is a fault in autoise"
                )

    def _original(self, value: ir.Operand) -> ir.Operand:
        """What was not lowered gets a made-up value."""
        if ir.constant_of(value) is not None or isinstance(value, int):
            return value
        if value not in self._originals:
            type_ = ir.integer(value.type.width)
            made_up = self._made_up(type_)
            zero, is_any = build.constant(type_, 0), isinstance(value, ir.Undefined)
            self._originals[value] = zero if is_any else self._program.define(made_up)
        return self._originals[value]

    def _made_up(self, type_: ir.Type) -> ir.Operand:
        count = 1 + (type_.width > 64)
        return build.joined(
            type_, [self._program.read(next(self._inputs), ir.I64) for _ in range(count)]
        )

    def _run_original(self, node: ir.Node) -> ir.Operand:
        match node:
            case ir.Phi():
                return self._phi(node)
            case ir.Load():
                return self._table_read(node)
            case ir.Address():
                type_ = self._function.function.word_type
                return op("add", self._original(node.args[0]), cast(self._offset(node), type_))
            case ir.Extract(args=[ir.Intrinsic() as call]):
                pair = ir.Type("other", 0, f"{{ {ir.type_of(call.args[0]).name}, i1 }}")
                both = ir.Intrinsic(pair, [*map(self._original, call.args)], call.op)
                return ir.Extract(node.type, [both], index=node.index)
        args = [self._original(arg) for arg in node.args]
        if node.op not in ("shl", "lshr", "ashr"):
            return type(node)(node.type, args, node.op)
        wide = _in_whole_words(node.type)
        amount = op("and", cast(args[1], wide), wide.width - 1)
        return cast(op(node.op, cast(args[0], wide, node.op == "ashr"), amount), node.type)

    def _offset(self, address: ir.Address, index_type: ir.Type = ir.I64) -> ir.Operand:
        """From its pointer, in 64 bits, which 32-bit indices cannot make wrap."""
        total: ir.Operand = build.constant(ir.I64, address.offset)
        for index, stride in zip(address.args[1:], address.strides, strict=True):
            steps = cast(cast(self._original(index), index_type, True), ir.I64, True)
            total = op("add", total, op("mul", steps, stride))
        return total

    def _table_read(self, load: ir.Load) -> ir.Operand:
        (read, start), pointer = self._function.table_reads[load], load.pointer
        at: ir.Operand = build.constant(ir.I64, 0)
        while isinstance(pointer, ir.Address):
            at, pointer = op("add", at, self._offset(pointer, ir.I32)), pointer.args[0]
        assert isinstance(pointer, ir.GlobalAddress)
        at, last = op("add", at, pointer.offset), read.variable.size - load.type.width // 8
        # Outside the table, the entry's number wraps as the lookup's index does.
        index = cast(cast(op("sdiv", op("sub", at, start), read.stride), ir.I32), ir.I64)
        at = op("select", op("ule", at, last), at, op("add", op("mul", index, read.stride), start))
        table = self._program.constant(bytes(byte or 0 for byte in read.variable.contents))
        entry = build.load(load.type, build.element(table, op("umin", at, last), 1), alignment=1)
        return op("select", op("ule", at, last), entry, 0)

    def _phi(self, phi: ir.Node) -> ir.Operand:
        """The bits that nothing wants differ between the two sides."""
        halves: list[ir.Operand] = []
        drawn, noise = (self._split(self._made_up(_in_whole_words(phi.type))) for _ in range(2))
        for index, word in enumerate(self._function.words[phi]):
            if isinstance(word, int):
                halves.append(word)
                continue
            unwanted = word.all_ones ^ self._wanted.get(word, 0)
            fits = op("and", drawn[index], word.ones | unwanted)
            ours = self._ours[word] = self._nearest(fits, word)
            halves.append(op("xor", ours, op("and", noise[index], unwanted)))
        return build.joined(phi.type, halves)

    def _split(self, whole: ir.Operand) -> list[ir.Operand]:
        """Into words, as lowering does."""
        low, *high = ir.type_of(whole).word_types(self._function.function.word_bits)
        return [cast(whole, low), *(build.high_word(whole) for _ in high)]

    def _nearest(self, word: ir.Operand, phi: ir.Node) -> ir.Operand:
        ones, copies = self._known.get(phi, KnownBits(ir.ANY_BITS))
        return self._program.define(op("and", op("ashr", op("shl", word, copies), copies), ones))

    def _run_words(self, replacements: Sequence[Replacement]) -> None:
        """In the order of evaluation, a replacement stands as its number."""
        program, ours = self._program, self._ours
        providers = {word: n for n, own in enumerate(replacements) for word in own.outputs}
        order: graphlib.TopologicalSorter[ir.Node | int] = graphlib.TopologicalSorter()
        for node in self._function.nodes:
            if isinstance(node, ir.WordOp):
                order.add(node, *([providers[node]] if node in providers else node.operands))
            elif isinstance(node, ir.Split):
                whole = self._original(self._function.sources[node])
                ours[node] = program.define(expansion(node.copy(args=[whole])))
        for number, replacement in enumerate(replacements):
            order.add(number, *(word for word in replacement.inputs if isinstance(word, ir.Node)))
        for item in order.static_order():
            if isinstance(item, int):
                instruction, immediate, inputs, outputs, _ = replacements[item]
                results = program.datapath(instruction.datapath, self._words(inputs), immediate)
                ours.update(zip(outputs, results, strict=True))
            elif isinstance(item, ir.WordOp) and item not in providers:
                table = item.table if isinstance(item, ir.Lookup) else ()
                ours[item] = program.operation(item.op, self._words(item.args), table)

    def _words(self, words: Sequence[ir.Word]) -> list[ir.Operand]:
        return [word if isinstance(word, int) else self._ours[word] for word in words]

    def _compare_results(self) -> None:
        """At each node of the source, and then wherever words leave for kept nodes or for a phi."""
        function = self._function
        for node, words in function.words.items():
            self._compare(node, words, self._masks(words), node)
        for join in function.nodes:
            if isinstance(join, ir.Join) and isinstance(source := function.sources[join], ir.Node):
                mask = ir.ANY_BITS if join.type == ir.I1 else mask_of(join.type.width)
                self._compare(source, join.args, [mask] * len(join.args), source)
        for phi, words in function.words.items():
            for edge, value in enumerate(phi.args if isinstance(phi, ir.Phi) else ()):
                incoming = [w.args[edge] if isinstance(w, ir.WordPhi) else w for w in words]
                self._compare(value, incoming, self._masks(words), phi)
                for word, arriving in zip(words, incoming, strict=True):
                    if isinstance(word, ir.Node) and word in self._known:
                        ours = build.as_word(self._words([arriving])[0], word.type)
                        self._expect(self._nearest(ours, word), ours, ir.ANY_BITS, phi)

    def _masks(self, words: Sequence[ir.Word]) -> list[int]:
        return [ir.ANY_BITS if isinstance(w, int) else self._wanted.get(w, 0) for w in words]

    def _compare(
        self, original: ir.Operand, words: Sequence[ir.Word], masks: Sequence[int], blamed: ir.Node
    ) -> None:
        if original not in self._original_words:
            self._original_words[original] = self._split(self._original(original))
        for expected, word, mask in zip(self._original_words[original], words, masks, strict=True):
            if ir.type_of(original).width < 32 and bits.width_of(word) == 64:
                expected = cast(expected, ir.I64)
            if mask:
                self._expect(expected, self._words([word])[0], mask, blamed)

    def _expect(self, expected: ir.Operand, ours: ir.Operand, mask: int, blamed: ir.Node) -> None:
        """In the bits of `expected`, 32 at a time."""
        type_ = ir.type_of(expected)
        sides = (expected, build.as_word(ours, type_))
        for shift in range(0, type_.width, 32):
            if own := mask >> shift & WORD_MASK:
                first, second = (build.high_word(w) if shift else cast(w, ir.I32) for w in sides)
                self._compared.setdefault((first, second, own), blamed)


def _in_whole_words(type_: ir.Type) -> ir.Type:
    """The narrowest of 32, 64 and 128 bits that holds it."""
    return ir.integer(max(32, 1 << (type_.width - 1).bit_length()))
