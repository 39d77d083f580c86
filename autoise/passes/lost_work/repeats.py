"""Finds, by running them, the loops whose iterations compute the same values again and again.

Each block adds some of its values to one running sum. An iteration that adds what the one before
added is a repeat. A loop's own blocks are left out of that, as they count and collect results.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from autoise.compiler import ir
from autoise.compiler.edits import Edits
from autoise.ir.loops import Loop, LoopNest
from autoise.passes.lost_work.regions import Site, is_indexed

_SUMS = "autoise.sums"
"""The running sum. Then, for each loop: the sum where the iteration began, and what the iteration
before added."""

# Called at the end of each iteration, so that block counts tell the outcome.
_COMPARISON = """
define internal void @{name}(i1 %is_later) {{
start:
  %sum = load i32, ptr {sum}
  %began = load i32, ptr {began}
  %last = load i32, ptr {last}
  %added = sub i32 %sum, %began
  store i32 %added, ptr {last}
  br i1 %is_later, label %later, label %end
later:
  %is_same = icmp eq i32 %added, %last
  %is_any = icmp ne i32 %added, 0
  %is_repeat = and i1 %is_same, %is_any
  br i1 %is_repeat, label %repeat, label %end
repeat:
  br label %end
end:
  ret void
}}
"""

_NUMBER = re.compile(
    r"(?:load|f?add|f?sub|f?mul|[usf]div|[us]rem|and|or|xor|shl|[la]shr)"
    r"(?: [a-z]+)*? (i8|i16|i32|i64|float|double)[ ,]"
)
_AS_WORD = {
    "i8": "{r} = zext i8 {v} to i32",
    "i16": "{r} = zext i16 {v} to i32",
    "i32": "{r} = bitcast i32 {v} to i32",
    "i64": "{r} = trunc i64 {v} to i32",
    "float": "{r} = bitcast float {v} to i32",
    "double": "{r}.f = fptrunc double {v} to float; {r} = bitcast float {r}.f to i32",
}


class RepeatFinder:
    """The IR to add to a module in SSA form, and the reading of its block counts."""

    def __init__(self, module: ir.Module) -> None:
        self._numbers, self._edits = itertools.count(), Edits()
        self._sites: dict[str, Site] = {}
        self._comparisons: list[str] = []
        for function in module.functions.values():
            self._instrument(LoopNest(function))
        sums = f"@{_SUMS} = internal global [{1 + 2 * len(self._sites)} x i32] zeroinitializer\n"
        self.instrumented = ir.Module(
            "".join([self._edits.applied_to(module), sums, *self._comparisons])
        )
        """It has the module's own functions and blocks first, in their order."""

    def repeats(self, counts: Counter[ir.Block]) -> Iterator[Site]:
        """The loops in which most iterations were like the one before."""
        for name, site in self._sites.items():
            _, later, repeat, _ = self.instrumented.functions[name].blocks
            if 2 * counts[repeat] > counts[later]:
                yield site

    def _instrument(self, nest: LoopNest) -> None:
        starts: dict[Loop | None, int] = {}
        for number, loop in enumerate(nest.loops):
            if nest.counters(loop) and not is_indexed(nest, loop):
                starts[loop], name = 1 + 2 * len(self._sites), f"{_SUMS}.{len(self._sites)}"
                self._sites[name] = Site(nest.function.name, "loop", number)
                self._compare_iterations(nest, loop, starts[loop], name)
        for block in nest.function.dominance_order:
            start = starts.get(nest.innermost.get(block))
            for instruction, type_ in _sampled(block):
                name = self._name()
                lines = [f"{name}.v = freeze {type_} {instruction.name}"]
                lines += _AS_WORD[type_].format(r=name, v=f"{name}.v").split("; ")
                # Squaring keeps apart values that only move from place to place, or cancel.
                lines += [f"{name}.o = add i32 {name}, {next(self._numbers)}"]
                lines += [f"{name}.s = mul i32 {name}.o, {name}.o"]
                for word in (0, start) if start else (0,):
                    lines += self._added(word, f"{name}.s")
                self._edits.after(instruction, lines)

    def _compare_iterations(self, nest: LoopNest, loop: Loop, start: int, name: str) -> None:
        is_later, flow = self._name(), nest.function.control_flow
        edges = (
            f"[ {int(block in loop.blocks)}, %{block.label} ]"
            for block in flow.predecessors(loop.header)
            for label in block.successors
            if label == loop.header.label
        )
        self._edits.at_start(
            loop.header,
            [
                f"{is_later} = phi i1 {', '.join(edges)}",
                f"{is_later}.s = load i32, ptr {_word(0)}",
                f"store i32 {is_later}.s, ptr {_word(start)}",
            ],
        )
        for latch in loop.latches:
            self._edits.at_end(latch, [f"call void @{name}(i1 {is_later})"])
        words = {"sum": _word(0), "began": _word(start), "last": _word(start + 1)}
        self._comparisons.append(_COMPARISON.format(name=name, **words))

    def _added(self, word: int, value: str) -> list[str]:
        name = self._name()
        return [
            f"{name}.w = load i32, ptr {_word(word)}",
            f"{name} = add i32 {name}.w, {value}",
            f"store i32 {name}, ptr {_word(word)}",
        ]

    def _name(self) -> str:
        return f"%$sum{next(self._numbers)}"


def _sampled(block: ir.Block) -> Iterator[tuple[ir.Instruction, str]]:
    """The block's first number, its last, and one between, with their types."""
    numbers = [
        (each, type_[1]) for each in block.instructions if (type_ := _NUMBER.match(each.body))
    ]
    return (numbers[at] for at in sorted({0, len(numbers) // 2, len(numbers) - 1}) if numbers)


def _word(index: int) -> str:
    return f"getelementptr (i32, ptr @{_SUMS}, i32 {index})"
