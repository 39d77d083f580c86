"""Makes a C function do its work by executing the instruction that it stands for."""

import re
from collections.abc import Sequence
from functools import cache

import networkx as nx

from autoise import ir
from autoise.designs.design import INDEX, RETURNED, Design, OutputWord, Part, Place
from autoise.errors import AutoiseError
from autoise.ir import build
from autoise.model.program import Program


def with_wrappers(module: ir.Module, program: Program, designs: Sequence[Design]) -> ir.Module:
    """For unoptimised IR."""
    pairs = ((f, design) for design in designs for f in functions_of(module, program, design))
    return module.changed(_wrapper(function, design) for function, design in pairs)


def functions_of(module: ir.Module, program: Program, design: Design) -> list[ir.Function]:
    """Each file has its own copy of a static function, and the linker numbers them.

    Refuses one that calls the measured function, whose runs would vanish with its body.
    """
    name, symbol = design.function, design.symbol or design.function
    symbol = ir.MEASURED if symbol == program.measured else symbol
    # In C++, the header's functions are mangled.
    pattern = re.compile(rf"({re.escape(symbol)}|_ZL{len(symbol)}{re.escape(symbol)}\w+)(\.\d+)?")
    found = [function for function in module.functions.values() if pattern.fullmatch(function.name)]
    if any(ir.MEASURED in nx.descendants(module.call_graph, function.name) for function in found):
        raise AutoiseError(
            f"{program.place}: the hardware for '{name}' takes over calls to "
            f"'{program.function}', so it needs '{name}' or one of its callers to be measured"
        )
    return found


def _wrapper(function: ir.Function, design: Design) -> ir.Function:
    """A block for each immediate. That is a constant at every call, so inlining leaves just one."""
    immediates = range(2**design.instruction.datapath.immediate_bits)
    blocks = [ir.Block(f"case.{value}", _body(function, design, value)) for value in immediates]
    if design.immediate is not None:
        cases: list[ir.Operand] = [function.parameters[design.immediate], *immediates[1:]]
        labels = tuple(block.label for block in blocks)
        blocks.insert(0, ir.Block("start", [ir.Branch(ir.VOID, cases, "switch", labels=labels)]))
    return ir.completed(function.with_blocks(blocks))


def _body(function: ir.Function, design: Design, immediate: int) -> list[ir.Node]:
    """All inputs are read before any output is written."""

    def base(place: Place) -> ir.Operand:
        to = place.base
        return ir.GlobalAddress(to) if isinstance(to, str) else function.parameters[to]

    @cache
    def value(place: Place) -> ir.Operand:
        if place.offset is not None:
            return build.load(place.type, build.offset(base(place), place.offset), place.alignment)
        if place.field is not None:
            return ir.Extract(place.type, [base(place)], index=place.field)
        return base(place)

    def word(source: OutputWord) -> ir.Word:
        if isinstance(source, Part):
            return ir.Split(source.type, [value(source.place)], source.op)
        return source if isinstance(source, int) else results[int(source[1:])]

    instruction, inputs = design.instruction, [word(part) for part in design.inputs]
    custom, results = build.custom(
        instruction.name,
        inputs,
        instruction.datapath.output_widths[: instruction.ports.outputs],
        immediate,
        design.is_pinned,
        loads=bool(instruction.loads),
        stores=bool(instruction.stores),
    )
    nodes, returned, index = [custom], design.constant_fields, None
    for place, sources in design.outputs:
        output = ir.Join(place.type, [word(source) for source in sources])
        if place == INDEX:
            index = output
        elif place.base == RETURNED and place.field is not None and returned:
            returned = ir.Insert(function.result, [returned, output], index=place.field)
        elif place.base == RETURNED:
            returned = output
        else:
            pointer = build.offset(base(place), place.offset or 0)
            if place.stride and index:
                pointer = build.element(pointer, index, place.stride)
            nodes.append(build.store(output, pointer, place.alignment, place.is_volatile))
    return [*nodes, build.ret(*filter(None, [returned]))]
