"""Tells whether two datapaths differ only in masks and extensions that make no difference."""

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from autoise.compiler import ir
from autoise.compiler.lowering import Value, Word, bits
from autoise.compiler.lowering.facts import Known
from autoise.compiler.lowering.words import ones, sign_copies
from autoise.model.dataflow import Site
from autoise.model.instruction import Datapath
from autoise.model.operations import OPERATIONS

_NOWHERE = ir.Block("")


@dataclass(frozen=True)
class ConditionalSite(Site):
    """A site where the instruction is not the same operations, but gives what the code needs."""

    known: tuple[Known, ...] = ()
    """Of each input."""
    wanted: tuple[int, ...] = ()
    """The bits of each output that have an effect."""


class Forms:
    """Numbers expressions, so that those that are the same once simplified get the same number."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self.of = functools.cache(self._of)

    def _of(
        self, datapath: Datapath, immediate: int, known: tuple[Known, ...], wanted: tuple[int, ...]
    ) -> tuple[int, ...]:
        """One number for each output. Datapaths with equal numbers agree in the `wanted` bits."""
        inputs = [_value(None, []) for _ in known]
        for value, facts in zip(inputs, known, strict=True):
            value.ones, value.sign_copies = facts
        steps, outputs = _by_known_bits(datapath, immediate, inputs)
        _by_wanted_bits(steps, outputs, wanted)
        numbers: dict[Word, int] = {
            value: self._number(("input", index)) for index, value in enumerate(inputs)
        }

        def number(word: Word) -> int:
            return numbers[word] if isinstance(word, Value) else self._number(word)

        for step in steps:
            args = [number(arg) for arg in step.args]
            args = sorted(args) if OPERATIONS[step.op or ""].commutes else args
            numbers[step] = (
                args[0] if step.op == "const" else self._number((step.op, step.table, *args))
            )
        return tuple(map(number, outputs))

    def _number(self, expression: object) -> int:
        return self._numbers.setdefault(expression, len(self._numbers))


def _value(op: str | None, args: list[Word]) -> Value:
    return Value(0, op, args, _NOWHERE, 0, None)


def _by_known_bits(
    datapath: Datapath, immediate: int, inputs: Sequence[Value]
) -> tuple[list[Value], list[Word]]:
    """The steps that are left, and the outputs."""
    named: dict[str, Word] = {f"x{index}": value for index, value in enumerate(inputs)}
    named["imm"] = immediate
    steps: list[Value] = []

    def make(op: str, args: list[Word]) -> Word:
        if OPERATIONS[op].commutes and isinstance(args[0], int):
            args.reverse()
        match op, args:
            case ("const", [word]) | ("shl" | "ashr", [word, 0]):
                return word
            case "and", [word, int(mask)] if not ones(word) & ~mask:
                return word
            case "and", [Value(op="and", args=[word, int(inner)]), int(mask)]:
                return make(op, [word, inner & mask])
            case "ashr", [Value(op="shl", args=[word, int(up)]), int(down)] if (
                down < 32 and sign_copies(word) >= up
            ):
                return make("shl" if up > down else "ashr", [word, abs(up - down)])
            case "ashr", [word, _] if not ones(word) >> 31:
                return make("lshr", args)
        steps.append(step := _value(op, args))
        step.ones, step.sign_copies = bits.possible_ones(op, args), bits.known_sign_copies(op, args)
        return step

    for index, (op, names) in enumerate(datapath.steps):
        args = [named[name] if isinstance(name, str) else name for name in names]
        if OPERATIONS[op].shift_operand and isinstance(args[-1], int):
            args[-1] &= 31
        named[f"t{index}"] = word = make(op, args[:1] if op == "lookup" else args)
        if op == "lookup" and isinstance(word, Value):
            word.table = datapath.tables[int(names[1])]
            word.ones = functools.reduce(operator.or_, word.table, 0)
    return steps, [named[f"t{output}"] for output in datapath.outputs]


def _by_wanted_bits(steps: Sequence[Value], outputs: Sequence[Word], masks: Sequence[int]) -> None:
    """Changes the steps in place. One that does nothing becomes a `const`, which is a wire."""
    wanted: defaultdict[Word, int] = defaultdict(int)
    for output, mask in zip(outputs, masks, strict=True):
        wanted[output] |= mask
    for step in reversed(steps):
        needed = wanted[step]
        match step.op, step.args:
            case "and", [word, int(mask)]:
                needed &= ones(word)
                step.op, step.args = (
                    ("and", [word, mask & needed]) if needed & ~mask else ("const", [word])
                )
            case "or" | "xor" | "add" | "mul", [word, int(constant)]:
                step.args = [word, constant & bits.bits_read(step, 1, needed)]
            case "ashr", [Value(op="shl", args=[word, int(up)]), int(down)] if (
                not needed >> 32 - down
            ):
                shift = "shl" if up > down else "lshr"
                step.op, step.args = (
                    ("const", [word]) if up == down else (shift, [word, abs(up - down)])
                )
            case "ashr", [_, int(down)] if not needed >> 32 - down:
                step.op = "lshr"
        for place, arg in enumerate(step.args):
            wanted[arg] |= (
                wanted[step] if step.op == "const" else bits.bits_read(step, place, wanted[step])
            )
