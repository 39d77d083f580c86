"""The code that hands an instruction its operands and takes its results, by its binding."""

from collections.abc import Sequence

from autoise import ir
from autoise.ir import build
from autoise.model.bindings import bus_addresses, in_registers
from autoise.model.core import Core
from autoise.model.instruction import ACCELERATOR_OUTPUTS, Instruction
from autoise.targets.context import accesses
from autoise.targets.encoding import encode
from autoise.targets.space import space_of
from autoise.targets.target import target_of


class OperandPassing:
    """Writes executions of one set's instructions, and of the words that save and restore it."""

    def __init__(self, instructions: Sequence[Instruction], core: Core, pinned: bool) -> None:
        self._target, self._pinned = target_of(core), pinned
        self._addresses, issued = bus_addresses(instructions), in_registers(instructions)
        encoded = zip(issued, encode(issued, space := space_of(core)), strict=True)
        self._words = {instruction.name: words for instruction, words in encoded}
        self._words |= {a.c_name: (a.word,) for a in accesses(issued, space)}
        self._datapaths = {instruction.name: instruction.datapath for instruction in issued}

    def write(self, editor: ir.Editor, node: ir.Custom, users: Sequence[ir.Node]) -> None:
        outputs = [user for user in users if isinstance(user, ir.Output)]
        if node.op in self._addresses:
            self._over_the_bus(editor, node, outputs)
        else:
            self._in_registers(editor, node, outputs)

    def _in_registers(self, editor: ir.Editor, node: ir.Custom, outputs: list[ir.Output]) -> None:
        results, word_bits = len(node.type.results), self._target.WORD_BITS
        datapath = self._datapaths.get(node.op)
        code = "\n".join(
            self._target.custom_word(
                word.function + node.immediate * bool(word.immediate_bits),
                None if word.output is None else f"{{{word.output}}}",
                [f"{{{results + index}}}" for index in word.inputs],
            )
            for word in self._words[node.op]
        )
        is_volatile = node.is_pinned or self._pinned
        reads = datapath.input_widths if datapath else [word_bits] * len(node.args)
        words = ir.Assembly(
            ir.words(results, word_bits),
            [*map(_operand, node.args, reads)],
            code=code,
            is_volatile=is_volatile,
            always_returns=True,
        )
        words.touches_memory = node.loads or node.stores
        words.only_reads = node.loads and not node.stores

        def result(register: ir.Node, index: int, type_: ir.Type) -> ir.Node:
            """LLVM is told of a result that is extended already, or it would extend it again."""
            is_extended = bool(datapath and datapath.output_widths[index] == 32)
            narrowed = ir.Cast(type_, [register], "trunc", is_reversible=is_extended)
            return register if register.type == type_ else narrowed

        editor.replace(node, result(words, 0, node.type) if results == 1 else words)
        for output in outputs:
            register = ir.Extract(ir.integer(word_bits), [words], index=output.index)
            editor.replace(output, result(register, output.index, output.type))

    def _over_the_bus(self, editor: ir.Editor, node: ir.Custom, outputs: list[ir.Output]) -> None:
        """Its inputs must be nodes of its block, in their order."""

        def register(offset: int) -> ir.Operand:
            return build.cast(self._addresses[node.op] + offset, ir.POINTER)

        def result(index: int) -> ir.Node:
            return build.load(ir.I32, register(ACCELERATOR_OUTPUTS + 4 * index), is_volatile=True)

        # No load is moved across a volatile store, so each store waits for the next input's load,
        # whose latency it then hides.
        anchors = [*node.operands[1:], node.operands[-1]]
        for index, (word, anchor) in enumerate(zip(node.args, anchors, strict=True)):
            editor.after(anchor, build.store(word, register(4 * index), is_volatile=True))
        editor.replace(node, None if outputs else result(0))
        for output in outputs:
            editor.replace(output, result(output.index))


def _operand(word: ir.Operand, bits_read: int) -> ir.Operand:
    """A register may have anything above the bits that are read of it."""
    if isinstance(word, int):
        return build.constant(ir.integer(bits_read), word)
    is_narrow = ir.type_of(word).width < bits_read
    return build.cast(word, ir.integer(bits_read), is_signed=True) if is_narrow else word
