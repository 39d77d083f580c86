"""Tells whether two datapaths differ only in masks and extensions that make no difference."""

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autoise import ir
from autoise.ir import Word, WordOp
from autoise.ir.operations import OPERATIONS
from autoise.model.dataflow import Site
from autoise.model.instruction import Datapath
from autoise.passes.words import bits
from autoise.passes.words.bits import ones, sign_copies
from autoise.passes.words.facts import KnownBits

_MAX_MASKS_PER_STEP = 200


@dataclass(frozen=True)
class ConditionalSite(Site):
    """A site where the instruction is not the same operations, but gives what the code needs."""

    known: tuple[KnownBits, ...] = ()
    """Of each input."""
    wanted: tuple[int, ...] = ()
    """The bits of each output that have an effect."""


class MaskedForm(NamedTuple):
    """Some bits of a word, with the others zero: a numbered expression, moved left by `shift`."""

    number: int
    shift: int = 0


class MaskedForms:
    """Pushes each mask back to the inputs, so that it does not matter where it was written."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self.of = functools.cache(self._of)
        """A form for each output. Datapaths with equal forms agree in the `wanted` bits."""

    def _of(
        self,
        datapath: Datapath,
        immediate: int,
        known: tuple[KnownBits, ...],
        wanted: tuple[int, ...],
    ) -> tuple[MaskedForm, ...]:
        inputs = [ir.WordNode(ir.I32, [], ones=f.ones, sign_copies=f.sign_copies) for f in known]
        steps, outputs = _by_known_bits(datapath, immediate, inputs)
        results = [_part(word, mask) for word, mask in zip(outputs, wanted, strict=True)]
        masks: defaultdict[Word, set[int]] = defaultdict(set)
        for word, mask in results:
            masks[word].add(mask)
        for step in reversed(steps):
            if len(masks[step]) > _MAX_MASKS_PER_STEP:
                return (self._form(object()),)
            for word, mask in (part for own in masks[step] for part in _parts_read(step, own)):
                masks[word].add(mask)

        forms: dict[_Part, MaskedForm] = {}
        for word in masks.keys() - steps:
            for mask in masks[word]:
                source = ("input", inputs.index(word)) if isinstance(word, ir.Node) else "constant"
                forms[word, mask] = self._form((source, mask) if mask else 0)
        for step in steps:
            for mask in masks[step]:
                args = [forms[part] for part in _parts_read(step, mask)]
                forms[step, mask] = self._of_step(step, mask, args) if mask else self._form(0)
        return tuple(forms[result] for result in results)

    def _of_step(self, step: WordOp, mask: int, args: list[MaskedForm]) -> MaskedForm:
        match step.op, step.args:
            case "and", [_, int()]:
                return args[0]
            case "shl", [_, int(amount)]:
                return MaskedForm(args[0].number, args[0].shift + amount)
            case "lshr" | "ashr", [_, int(amount)] if not mask >> 32 - amount:
                return MaskedForm(args[0].number, args[0].shift - amount)
        args = sorted(args) if OPERATIONS[step.op].commutes else args
        is_bitwise = step.op in ("and", "or", "xor")
        return self._form(
            (
                step.op,
                isinstance(step, ir.Lookup) and step.table,
                None if is_bitwise else mask,
                *args,
            )
        )

    def _form(self, expression: object) -> MaskedForm:
        return MaskedForm(self._numbers.setdefault(expression, len(self._numbers)))


_Part = tuple[Word, int]


def _part(word: Word, mask: int) -> _Part:
    return word, mask & ones(word)


def _parts_read(step: WordOp, mask: int) -> list[_Part]:
    read = [bits.bits_read(step, place, mask) for place in range(len(step.args))]
    if OPERATIONS[step.op].shift_operand:
        read[-1] = 31
    return [_part(word, own) for word, own in zip(step.args, read, strict=True)]


def _by_known_bits(
    datapath: Datapath, immediate: int, inputs: Sequence[Word]
) -> tuple[list[WordOp], list[Word]]:
    """The steps that are left, and the outputs."""
    named: dict[str, Word] = {f"x{index}": value for index, value in enumerate(inputs)}
    named["imm"] = immediate
    steps: list[WordOp] = []

    def make(op: str, args: list[Word]) -> Word:
        if OPERATIONS[op].commutes and isinstance(args[0], int):
            args.reverse()
        match op, args:
            case ("const", [word]) | ("shl" | "ashr", [word, 0]):
                return word
            case "and", [word, int(mask)] if not ones(word) & ~mask:
                return word
            case "and", [WordOp(op="and", args=[word, int(inner)]), int(mask)]:
                return make(op, [word, inner & mask])
            case "ashr", [WordOp(op="shl", args=[word, int(up)]), int(down)] if (
                down < 32 and sign_copies(word) >= up
            ):
                return make("shl" if up > down else "ashr", [word, abs(up - down)])
            case "ashr", [word, int(down)] if 31 - sign_copies(word) <= down < 31:
                return make(op, [word, 31])
            case "ashr", [word, _] if not ones(word) >> 31:
                return make("lshr", args)
        steps.append(step := WordOp(ir.I32, args, op))
        step.ones, step.sign_copies = bits.possible_ones(op, args), bits.known_sign_copies(op, args)
        return step

    for index, (op, names) in enumerate(datapath.steps):
        args = [named[name] if isinstance(name, str) else name for name in names]
        if OPERATIONS[op].shift_operand and isinstance(args[-1], int):
            args[-1] &= 31
        if op == "lookup":
            table = datapath.tables[int(names[1])]
            entries = functools.reduce(operator.or_, table, 0)
            steps.append(ir.Lookup(ir.I32, args[:1], op, ones=entries, table=table))
        named[f"t{index}"] = steps[-1] if op == "lookup" else make(op, args)
    return steps, [named[f"t{output}"] for output in datapath.outputs]
