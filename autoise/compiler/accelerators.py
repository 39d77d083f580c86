"""A function over fixed-size arrays as a memory-mapped accelerator, and the code that drives it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import llvmlite.binding as llvm
import networkx as nx

from autoise import _native
from autoise.check.validation import Fused, validate, validate_rules
from autoise.compiler import ir
from autoise.compiler.memory_free import RETURNED, MemoryFree, Obstacle, Place, without_memory
from autoise.errors import AutoiseError
from autoise.hardware.state import input_register_area
from autoise.llvm import clang, frontend, recipes
from autoise.model.core import Core
from autoise.model.instruction import (
    ACCELERATOR_OUTPUTS,
    MAX_WORDS,
    Accelerator,
    Datapath,
    Step,
    accelerator_address,
)
from autoise.model.program import Program
from autoise.passes.words import Value, Word, lower
from autoise.passes.words.addresses import Tables
from autoise.passes.words.overflow import with_plain_carries


@dataclass(frozen=True)
class Accelerated:
    function: str
    accelerator: Accelerator
    inputs: tuple[Place, ...]
    outputs: tuple[Place, ...]
    reads_after_writing: bool


def read_accelerator(program: Program, core: Core, name: str) -> Accelerated:
    linked = frontend.link_sources(program, core)
    isolated = frontend.isolate(linked, frontend.find_function(linked, name, program.place))
    module = clang.optimise(_alone(isolated), recipes.ONE_BLOCK, core, program.place)
    try:
        free = without_memory(module.functions[frontend.MEASURED], module)
        datapath = _datapath(free, module, core, program.place)
    except Obstacle as obstacle:
        place = module.source_line(obstacle.location) or program.place
        raise AutoiseError(f"{place}: '{name}' cannot be an accelerator: it {obstacle}") from None
    latency, area = _native.price(datapath, core.cycle_delay)
    accelerator = Accelerator(
        name=re.sub(r"\W", "_", name, flags=re.ASCII),
        latency=latency,
        area=area + input_register_area(datapath.inputs),
        datapath=datapath,
        words=tuple(word for place in (*free.inputs, *free.outputs) for word in _described(place)),
    )
    return Accelerated(
        name, accelerator, (*free.inputs,), (*free.outputs,), free.reads_after_writing
    )


def function_to_replace(module: ir.Module, program: Program, name: str) -> ir.Function:
    """Refuses one that calls the measured function, whose runs would vanish with its body."""
    symbol = frontend.MEASURED if name == program.function else name
    function = frontend.find_function(module, symbol, program.place)
    if frontend.MEASURED in nx.descendants(module.call_graph, function.name):
        raise AutoiseError(
            f"{program.place}: the accelerator for '{name}' takes over calls to "
            f"'{program.function}', so it needs '{name}' or one of its callers to be measured"
        )
    return function


def with_drivers(module: ir.Module, program: Program, used: Mapping[int, Accelerated]) -> ir.Module:
    """The unoptimised `module`, in which each function drives the accelerator so numbered."""
    bodies = {}
    for number, each in used.items():
        function = function_to_replace(module, program, each.function)
        lines = _driver(each, function.parameters, accelerator_address(number))
        bodies[function.name] = "start:\n" + "".join(f"  {line}\n" for line in lines)
    return ir.Module(module.with_bodies(bodies))


def _alone(module: ir.Module) -> str:
    """The optimiser may drop the other functions, but not assume that globals keep their values."""
    parsed = ir.parse(re.sub(r"^@main = alias .*$", "", module.text, flags=re.MULTILINE))
    for function in parsed.functions:
        if not function.is_declaration and function.name != frontend.MEASURED:
            function.linkage = llvm.Linkage.internal
    writable = {ir.symbol(it.name) for it in module.globals.values() if not it.is_constant}
    for variable in parsed.global_variables:
        if variable.name in writable and variable.linkage == llvm.Linkage.internal:
            variable.linkage = llvm.Linkage.external
    return str(parsed)


def _words(place: Place) -> int:
    return 2 if place.width > 32 else 1


def _described(place: Place) -> list[str]:
    whole = (
        f"argument {place.base + 1}" if isinstance(place.base, int) else ir.symbol(place.base[1:])
    )
    if place.offset is None:
        whole = "the result" if place.base == RETURNED else whole
        return [whole] if _words(place) == 1 else [f"{whole}, low", f"{whole}, high"]
    size = min(place.width // 8, 4)
    starts = range(place.offset, place.offset + place.width // 8, size)
    return [f"{whole}, bytes {start} to {start + size - 1}" for start in starts]


def _split(place: Place, value: str, name: str) -> Iterator[str]:
    """Defines `name.0`, and `name.1` if there is a second word."""
    yield f"{name}.w = {'zext' if place.width < 64 else 'bitcast'} i{place.width} {value} to i64"
    for word in range(_words(place)):
        yield f"{name}.s{word} = lshr i64 {name}.w, {32 * word}"
        yield f"{name}.{word} = trunc i64 {name}.s{word} to i32"


def _joined(place: Place, words: Sequence[str], name: str) -> Iterator[str]:
    low, high, *_ = *words, "0"
    yield f"{name}.l = zext i32 {low} to i64"
    yield f"{name}.h = zext i32 {high} to i64"
    yield f"{name}.u = shl i64 {name}.h, 32"
    yield f"{name}.j = or i64 {name}.u, {name}.l"
    yield f"{name} = {'trunc' if place.width < 64 else 'bitcast'} i64 {name}.j to i{place.width}"


def _datapath(free: MemoryFree, module: ir.Module, core: Core, where: str) -> Datapath:
    counts = [sum(map(_words, places)) for places in (free.inputs, free.outputs)]
    if not all(counts):
        raise Obstacle("has no inputs" if counts[1] else "computes nothing")
    if max(counts) > MAX_WORDS or any(it.width > 64 for it in (*free.inputs, *free.outputs)):
        raise Obstacle(f"has more than {MAX_WORDS} words of input or of output")
    parameters = [f"%word_x{index}" for index in range(counts[0])]
    remaining, lines = iter(parameters), list[str]()
    for place, name in free.inputs.items():
        lines += _joined(place, [next(remaining) for _ in range(_words(place))], name)
    lines += free.lines
    for number, (place, value) in enumerate(free.outputs.items()):
        lines += _split(place, value, f"%$y{number}")
        lines += [
            f"store volatile i32 %$y{number}.{at}, ptr %word_out" for at in range(_words(place))
        ]
    signature = ", ".join([*(f"i32 {name}" for name in parameters), "ptr %word_out"])
    # Its metadata describes the old function.
    body = re.sub(r", ![\w.]+ !\d+", "", "".join(f"  {line}\n" for line in [*lines, "ret void"]))
    measured = module.functions[frontend.MEASURED]
    text = module.text.replace(
        f"{measured.header} {{\n{measured.body}",
        f"define void @{frontend.MEASURED}({signature}) {{\nstart:\n{body}",
    )
    pure = with_plain_carries(clang.optimise(text, recipes.ONE_BLOCK, core, where))
    lowered = lower(pure.functions[frontend.MEASURED], Tables(pure))
    assert lowered, "it is one block"
    results = _results(lowered.values, parameters)
    datapath = _from_values(lowered.values, results, parameters)
    imports = {value.imports.name: value for value in lowered.values if value.imports}
    inputs = [imports.get(name, 0) for name in parameters]
    outputs = [result if isinstance(result, Value) else 0 for result in results]
    validate(pure, lowered, [Fused(datapath, 0, inputs, outputs)], where)
    validate_rules(pure, [lowered], where)
    return datapath


def _results(values: Sequence[Value], parameters: Sequence[str]) -> list[Word | str]:
    """Each is a word, or the name of an input that passes straight through."""
    results: list[Word | str] = []
    for value in values:
        kept = value.original
        if kept and (stored := re.match(r"store volatile i32 (\S+), ptr %word_out", kept.body)):
            exported = value.operands[0].args[0] if value.operands else None
            given = f"x{parameters.index(stored[1])}" if stored[1] in parameters else None
            results.append(given or (exported if exported is not None else _constant(stored[1])))
        elif kept and kept.opcode not in ("ret", "getelementptr"):
            causes = {
                "call": "calls a function that cannot be inlined",
                "load": "reads a table that is too large",
            }
            raise Obstacle(causes.get(kept.opcode, f"needs LLVM's '{kept.opcode}'"))
    return results


def _from_values(
    values: Sequence[Value], results: Sequence[Word | str], parameters: Sequence[str]
) -> Datapath:
    needed = {result for result in results if isinstance(result, Value)}
    for value in reversed(values):
        needed.update(value.operands if value in needed else ())
    names: dict[Word | str, int | str] = {}
    steps: list[Step] = []
    tables: dict[tuple[int, ...], int] = {}
    for value in (value for value in values if value in needed):
        if not value.op:
            assert value.imports, "nothing else is kept"
            names[value] = f"x{parameters.index(value.imports.name)}"
            continue
        args = [names[arg] if isinstance(arg, Value) else arg for arg in value.args]
        args += [tables.setdefault(value.table, len(tables))] if value.op == "lookup" else []
        names[value] = f"t{len(steps)}"
        steps.append(Step(value.op, tuple(args)))
    outputs = []
    for result in results:
        name = names[result] if isinstance(result, Value) else result
        if not str(name).startswith("t"):
            steps.append(Step("const", (name,)))
            name = f"t{len(steps) - 1}"
        outputs.append(int(str(name)[1:]))
    return Datapath(
        inputs=len(parameters), steps=tuple(steps), outputs=tuple(outputs), tables=tuple(tables)
    )


def _constant(text: str) -> int:
    return 0 if text in ("undef", "poison") else int(text) % 2**32


def _driver(accelerated: Accelerated, parameters: Sequence[str], address: int) -> Iterator[str]:
    def pointer(place: Place, name: str) -> str:
        base = parameters[place.base] if isinstance(place.base, int) else place.base
        return f"{name}.p = getelementptr i8, ptr {base}, i32 {place.offset}"

    def register(offset: int) -> str:
        return f"ptr inttoptr (i32 {address + offset} to ptr), align 4"

    # No load is moved across a volatile store, so each comes one store early to hide its latency.
    stores, offset = list[str](), 0
    for number, place in enumerate(accelerated.inputs):
        name = value = f"%in.{number}"
        if place.offset is None:
            value = parameters[int(place.base)]
        else:
            yield pointer(place, name)
            yield f"{name} = load i{place.width}, ptr {name}.p, align {place.alignment}"
        yield from [*_split(place, value, name), *stores]
        stores = []
        for word in range(_words(place)):
            stores.append(f"store volatile i32 {name}.{word}, {register(offset)}")
            offset += 4
    yield from stores
    ending, offset = "ret void", ACCELERATOR_OUTPUTS
    for number, place in enumerate(accelerated.outputs):
        name = f"%out.{number}"
        words = [f"{name}.{word}" for word in range(_words(place))]
        for each in words:
            yield f"{each} = load volatile i32, {register(offset)}"
            offset += 4
        yield from _joined(place, words, name)
        if place.offset is None:
            ending = f"ret i{place.width} {name}"
        else:
            yield pointer(place, name)
            yield f"store i{place.width} {name}, ptr {name}.p, align {place.alignment}"
    yield ending
