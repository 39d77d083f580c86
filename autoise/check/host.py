"""Runs word operations and other straight-line IR on this machine, on corner and random words."""

import array
import ctypes
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import llvmlite.binding as llvm

from autoise.compiler import ir
from autoise.compiler.rewrite import operation_template
from autoise.ir.operations import WORD_MASK
from autoise.model.instruction import Datapath

CORNERS = (0, 1, 2, 31, 32, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 2**31 - 1, 2**31, WORD_MASK)
_RANDOM_CASES = 300
# LLVM's time grows faster than a block does.
_LINES_PER_BLOCK = 100


@cache
def cases(words: int) -> list[tuple[int, ...]]:
    """For each two corners, those in turn and those at random; then mixtures."""
    source = random.Random(0)
    mixture = [*CORNERS * 100, *(source.getrandbits(bits) for bits in (8, 32) * 1400)]
    pairs = list(itertools.product(CORNERS, repeat=2))
    made = [tuple(pair[index % 2] for index in range(words)) for pair in pairs]
    made += [tuple(source.choices(pair, k=words)) for pair in pairs if words > 2]
    return made + [tuple(source.choices(mixture, k=words)) for _ in range(_RANDOM_CASES)]


class HostProgram:
    """Lines of IR that read an array of words and write another. Its own names start with `$$`."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.globals: list[str] = []
        self._tables: dict[tuple[int, ...], str] = {}
        self._names = (f"%$${number}" for number in itertools.count())
        self._written = 0

    def new_name(self) -> str:
        return next(self._names)

    def define(self, expression: str) -> str:
        name = self.new_name()
        self.lines.append(f"{name} = {expression}")
        return name

    def read(self, index: int, type_: str = "i32") -> str:
        pointer = self.define(f"getelementptr i32, ptr %$$in, i64 {index}")
        return self.define(f"load {type_}, ptr {pointer}, align 4")

    def write(self, word: str | int) -> None:
        pointer = self.define(f"getelementptr i32, ptr %$$out, i64 {self._written}")
        self.lines.append(f"store i32 {word}, ptr {pointer}")
        self._written += 1

    def operation(self, op: str, args: Sequence[str | int], table: tuple[int, ...] = ()) -> str:
        if op == "lookup":
            index = self.define(f"call i32 @llvm.umin.i32(i32 {args[0]}, i32 {len(table)})")
            pointer = self.define(f"getelementptr i32, ptr {self._table(table)}, i32 {index}")
            return self.define(f"load i32, ptr {pointer}")
        amount = args[-1]
        template = operation_template(op, wrap_amount=isinstance(amount, str) or amount > 31)
        name = self.new_name()
        self.lines += template.format(*args, r=name).split("; ")
        return name

    def datapath(
        self, datapath: Datapath, inputs: Sequence[str | int], immediate: int
    ) -> list[str]:
        named = {f"x{index}": word for index, word in enumerate(inputs)} | {"imm": immediate}
        steps = []
        for index, (op, args) in enumerate(datapath.steps):
            table = datapath.tables[int(args[1])] if op == "lookup" else ()
            words = [named[arg] if isinstance(arg, str) else arg for arg in args]
            steps.append(self.operation(op, words, table))
            named[f"t{index}"] = steps[-1]
        return [steps[output] for output in datapath.outputs]

    def run(self, inputs: Iterable[Sequence[int]]) -> Iterator["array.array[int]"]:
        """What it writes for each case."""
        body = []
        for start in range(0, len(self.lines), _LINES_PER_BLOCK):
            body += [f"br label %$$b{start}", f"$$b{start}:"]
            body += self.lines[start : start + _LINES_PER_BLOCK]
        header = "define void @$$run(ptr %$$in, ptr %$$out) { $$start:"
        module = ir.parse("\n".join([*self.globals, header, *body, "ret void }"]))
        machine = llvm.Target.from_triple(ir.host_machine().triple).create_target_machine(opt=0)
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        signature = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
        function = signature(engine.get_function_address("$$run"))
        for case in inputs:
            read, written = array.array("I", case), array.array("I", [0]) * self._written
            function(read.buffer_info()[0], written.buffer_info()[0])
            yield written

    def _table(self, entries: tuple[int, ...]) -> str:
        """With one more entry, for reads past the end."""
        if entries not in self._tables:
            name = self._tables[entries] = f"@$$table{len(self._tables)}"
            values = ", ".join(f"i32 {entry}" for entry in (*entries, 0))
            self.globals.append(f"{name} = constant [{len(entries) + 1} x i32] [{values}]")
        return self._tables[entries]
