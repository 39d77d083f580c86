"""Writes a lowered module back as IR, with the chosen instructions as inline assembly."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Sequence

from autoise.compiler import ir
from autoise.compiler.schedule import schedule
from autoise.ir.operations import OPERATIONS
from autoise.model.dataflow import Selection, Site
from autoise.model.instruction import Instruction
from autoise.passes.words import LoweredFunction, Value, Word
from autoise.passes.words.words import lines_of
from autoise.search.graph import Graph
from autoise.targets import encoding
from autoise.targets.target import Target

_MAY_NOT_RETURN = re.compile(r'call (?![^"]*(@llvm\.| asm [a-z ]*""))')


def rewrite(graph: Graph, selection: Selection) -> str:
    fusion = _Fusion(graph, selection)
    return graph.module.with_bodies({f.source.name: fusion.body(f) for f in graph.functions})


def operation_template(op: str, wrap_amount: bool) -> str:
    """An operation's IR. LLVM's plain shifts do not wrap their amount themselves."""
    operation = OPERATIONS[op]
    if wrap_amount and operation.shift_operand == 1:
        return "{r}.n = and i32 {1}, 31; " + operation.llvm.replace("{1}", "{r}.n")
    return operation.llvm


def call_with_results(
    instruction: Instruction,
    immediate: int,
    args: Sequence[Word],
    beside: Value,
    numbers: Iterator[int],
) -> tuple[Value, list[Value]]:
    """One execution of the instruction, and the values of its register outputs."""

    def new(args: Sequence[Word], template: str = "") -> Value:
        place = (beside.block, beside.position, beside.location)
        return Value(next(numbers), None, list(args), *place, template)

    call, outputs = new(args), instruction.ports.outputs
    call.calls = (instruction.name, immediate)
    if outputs == 1:
        return call, [call]
    extract = f"{{r}} = extractvalue {result_type(outputs)} {{0}}"
    return call, [new([call], f"{extract}, {index}") for index in range(outputs)]


def result_type(outputs: int) -> str:
    return {0: "void", 1: "i32"}.get(outputs, "{{" + ", ".join(["i32"] * outputs) + "}}")


def inline_assembly(
    instruction: Instruction,
    words: Sequence[encoding.MachineWord],
    immediate: int,
    target: Target,
    is_volatile: bool = False,
) -> str:
    """A template for the IR that executes it."""
    inputs, outputs = instruction.ports
    code = "\\0A".join(
        target.custom_word(
            word.function + immediate * bool(word.immediate_bits),
            None if word.output is None else f"${word.output}",
            [f"${outputs + index}" for index in word.inputs],
        )
        for word in words
    )
    constraints = ",".join(["=r"] * outputs + ["r"] * inputs)
    parameters = ", ".join(f"i32 {{{index}}}" for index in range(inputs))
    # To LLVM the state is memory that the program cannot reach, so it keeps these in order.
    effect, memory = (
        ("sideeffect ", "inaccessiblemem: readwrite")
        if instruction.state or is_volatile
        else ("", "none")
    )
    return (
        f"{'{r} = ' * bool(outputs)}call {result_type(outputs)} asm {effect}"
        f'"{code}", "{constraints}"({parameters}) nounwind willreturn memory({memory})'
    )


def with_instructions_pinned(text: str) -> str:
    """What `rewrite` wrote, but the optimiser may no longer hoist, merge or drop an instruction."""
    return re.sub(
        r' asm (".* nounwind willreturn) memory\(none\)',
        r" asm sideeffect \1 memory(inaccessiblemem: readwrite)",
        text,
    )


class _Fusion:
    def __init__(self, graph: Graph, selection: Selection) -> None:
        self._graph = graph
        all_words = encoding.encode(selection.instructions, graph.reserved)
        encoded = zip(selection.instructions, all_words, strict=True)
        self._encoded = {instruction.name: (instruction, words) for instruction, words in encoded}
        self._numbers = itertools.count(-1, -1)
        self._replacements: dict[Value, Value] = {}
        for site in selection.sites:
            self._fuse(site, selection.instructions[site.instruction])

    def body(self, function: LoweredFunction) -> str:
        ordered = schedule(self._live_copies(function))
        return ir.render(
            (block, [line for value in _guarded(ordered[block]) for line in _lines(value)])
            for block in function.source.blocks
        )

    def _fuse(self, site: Site, instruction: Instruction) -> None:
        words = self._graph.words
        outputs = [word for node in site.outputs if isinstance(word := words[node], Value)]
        first = min(outputs, key=lambda output: output.position)
        inputs = [words[node] for node in site.inputs]
        _, results = call_with_results(instruction, site.immediate, inputs, first, self._numbers)
        self._replacements.update(zip(outputs, results, strict=True))

    def _live_copies(self, function: LoweredFunction) -> list[Value]:
        """What the kept IR still needs. Copies leave the graph fit for the next selection."""
        copies: dict[Value, Value] = {}
        pending: list[Value] = []

        def copy(value: Value) -> Value:
            value = self._replacements.get(value, value)
            if value not in copies:
                copies[value] = dataclasses.replace(value)
                pending.append(copies[value])
            return copies[value]

        for value in function.values:
            if value.original:
                copy(value)
        while pending:
            value = pending.pop()
            value.args = [copy(arg) if isinstance(arg, Value) else arg for arg in value.args]
            value.after = [copy(other) for other in value.after]
            if value.calls:
                name, immediate = value.calls
                value.template = inline_assembly(
                    *self._encoded[name], immediate, self._graph.target
                )
        return list(copies.values())


def _guarded(values: list[Value]) -> list[Value]:
    """An instruction may need a lookup ahead of a call that exits when the index is bad."""
    first_call = math.inf
    for value in reversed(values):
        if value.original and _MAY_NOT_RETURN.match(value.original.body):
            first_call = min(first_call, value.position)
        elif value.op == "lookup" and first_call < value.position:
            value.template = (
                f"{{r}}.f = freeze i32 {{0}}; {{r}}.c = icmp ult i32 {{r}}.f, {len(value.table)}; "
                "{r}.m = sext i1 {r}.c to i32; {r}.i = and i32 {r}.f, {r}.m; "
                + value.template.replace("{0}", "{r}.i")
            )
    return values


def _name(word: Word) -> str:
    return str(word) if isinstance(word, int) else f"%$w{word.number}"


def _lines(value: Value) -> list[str]:
    if value.original:
        return [value.original.text]
    name, args = _name(value), [_name(arg) for arg in value.args]
    template = value.template or operation_template(
        value.op or "", isinstance(value.args[-1], Value)
    )
    location = f", !dbg !{value.location}" if value.location else ""
    return [line.format(*args, r=name) + location for line in lines_of(template)]
