"""Runs straight-line code on this machine, on corner cases and random words."""

import array
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from autoise import ir
from autoise.ir import build
from autoise.ir.operations import OPERATIONS, WORD_MASK
from autoise.llvm import jit
from autoise.model.instruction import Datapath
from autoise.passes.legalize import computed

CORNERS = (0, 1, 2, 31, 32, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 2**31 - 1, 2**31, WORD_MASK)
_RANDOM_CASES = 300
# LLVM's time grows faster than a block does.
_NODES_PER_BLOCK = 50
_READ, _WRITTEN = ir.Parameter(ir.POINTER, 0), ir.Parameter(ir.POINTER, 1)


@cache
def cases(words: int) -> list[tuple[int, ...]]:
    """For each two corners, those in turn and those at random; then mixtures."""
    source = random.Random(0)
    mixture = [*CORNERS * 100, *(source.getrandbits(bits) for bits in (8, 32) * 1400)]
    pairs = list(itertools.product(CORNERS, repeat=2))
    made = [tuple(pair[index % 2] for index in range(words)) for pair in pairs]
    made += [tuple(source.choices(pair, k=words)) for pair in pairs if words > 2]
    return made + [tuple(source.choices(mixture, k=words)) for _ in range(_RANDOM_CASES)]


def wide_cases(words: int) -> list[tuple[int, ...]]:
    """Of 64-bit words, whose halves are those of `cases`."""
    halves = cases(2 * words)
    return [tuple(a | b << 32 for a, b in zip(c[::2], c[1::2], strict=True)) for c in halves]


class HostProgram:
    """Code that reads an array of 32-bit words and writes another."""

    def __init__(self) -> None:
        self._nodes: dict[ir.Node, None] = {}
        self._constants: dict[bytes, ir.Variable] = {}
        self._written = 0

    def define(self, value: ir.Operand) -> ir.Operand:
        """Computes it here, so that expressions that read it stay shallow."""
        if isinstance(value, ir.Node):
            self._nodes[value] = None
        return value

    def read(self, index: int, type_: ir.Type = ir.I32) -> ir.Operand:
        return self.define(build.load(type_, build.offset(_READ, 4 * index)))

    def write(self, word: ir.Operand) -> None:
        self.define(build.store(word, build.offset(_WRITTEN, 4 * self._written)))
        self._written += 1

    def constant(self, data: bytes) -> ir.GlobalAddress:
        new = ir.Variable(f"data{len(self._constants)}", len(data), True, True, read=lambda: data)
        return ir.GlobalAddress(self._constants.setdefault(data, new).name)

    def operation(
        self, op: str, args: Sequence[ir.Operand], table: Sequence[int] = ()
    ) -> ir.Operand:
        operation = OPERATIONS[op]
        if operation.family != "lookup":
            return self.define(computed(operation.meaning, args))
        type_, size = ir.integer(operation.width), operation.width // 8
        # One more entry serves all reads past the end.
        entries = self.constant(b"".join(entry.to_bytes(size, "little") for entry in (*table, 0)))
        index = build.op("umin", build.as_word(args[0], type_), len(table))
        return self.define(build.load(type_, build.element(entries, index, size)))

    def datapath(
        self, datapath: Datapath, inputs: Sequence[ir.Operand], immediate: int
    ) -> list[ir.Operand]:
        return datapath.interpret(inputs, immediate, self.operation)

    def run(self, inputs: Iterable[Sequence[int]]) -> Iterator["array.array[int]"]:
        """What it writes for each case."""
        nodes, step = list(self._nodes), _NODES_PER_BLOCK
        starts = range(0, len(nodes), step)
        blocks = [
            ir.Block(f"b{at}", [*nodes[at : at + step], build.jump(f"b{at + step}")])
            for at in starts
        ]
        blocks.append(ir.Block(f"b{step * len(starts)}", [build.ret()]))
        function = ir.completed(ir.Function("run", [_READ, _WRITTEN], blocks))
        module = ir.Module({}).changed([function], self._constants.values())
        return jit.run(module, inputs, self._written)
