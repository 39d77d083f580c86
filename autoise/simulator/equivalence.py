"""Tests each instruction against the IR that it replaces, on inputs that the program never had.

LLVM compiles that IR for this machine, so nothing is shared with the simulator's evaluation.
"""

import array
import ctypes
import itertools
import random
from collections.abc import Iterator
from functools import cache

import llvmlite.binding as llvm

from autoise import _native
from autoise.compiler import ir
from autoise.compiler.graph import Graph
from autoise.compiler.rewrite import operation_template
from autoise.errors import VerificationError
from autoise.model.dataflow import Constant, Dataflow, Selection, Site
from autoise.model.operations import WORD_MASK

_CORNERS = (0, 1, 2, 31, 32, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 2**31 - 1, 2**31, WORD_MASK)
_RANDOM_CASES = 300
_SITES_PER_FORM = 2


def check(graph: Graph, selection: Selection, place: str) -> None:
    dataflow = graph.dataflow
    forms: dict[tuple[int, int], list[Site]] = {}
    for site in selection.sites:
        forms.setdefault((site.instruction, site.immediate), []).append(site)
    sites = [site for same in forms.values() for site in same[:_SITES_PER_FORM]]
    functions = [_function(dataflow, site, f"site{index}") for index, site in enumerate(sites)]
    tables = [_table(index, table) for index, table in enumerate(dataflow.tables)]
    engine = llvm.create_mcjit_compiler(ir.parse("\n".join(tables + functions)), ir.host_machine())
    engine.finalize_object()
    for index, site in enumerate(sites):
        instruction = selection.instructions[site.instruction]
        # A site may read one value through two ports.
        cases = [
            [case[site.inputs.index(node)] for node in site.inputs]
            for case in _cases(len(site.inputs))
        ]
        computed = _native.evaluate(instruction.datapath, cases, site.immediate)
        replaced = _run(engine.get_function_address(f"site{index}"), cases, len(site.outputs))
        for case, steps, expected in zip(cases, computed, replaced, strict=True):
            if [steps[output] for output in instruction.datapath.outputs] != expected:
                raise VerificationError(
                    f"{place}: {instruction.name} differs from the code that it replaces on the "
                    f"inputs {', '.join(map(hex, case))}; this is a fault in autoise"
                )


@cache
def _cases(inputs: int) -> list[tuple[int, ...]]:
    source = random.Random(0)

    def word() -> int:
        return source.choice(
            [source.choice(_CORNERS), source.getrandbits(32), source.getrandbits(8)]
        )

    pairs = itertools.product(_CORNERS, repeat=2)
    corners = [tuple(pair[index % 2] for index in range(inputs)) for pair in pairs]
    return corners + [tuple(word() for _ in range(inputs)) for _ in range(_RANDOM_CASES)]


def _run(address: int, cases: list[list[int]], outputs: int) -> Iterator[list[int]]:
    function = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(address)
    for case in cases:
        words = array.array("I", case + [0] * outputs)
        function(words.buffer_info()[0])
        yield words[len(case) :].tolist()


def _table(index: int, entries: tuple[int, ...]) -> str:
    """With one more entry, for reads past the end."""
    values = ", ".join(f"i32 {entry}" for entry in (*entries, 0))
    return f"@table{index} = constant [{len(entries) + 1} x i32] [{values}]"


def _function(dataflow: Dataflow, site: Site, name: str) -> str:
    """It takes an array of the inputs, and writes the outputs after them."""
    slots = range(len(site.inputs) + len(site.outputs))
    lines = [f"%p{slot} = getelementptr i32, ptr %words, i32 {slot}" for slot in slots]
    lines += [f"%n{node} = load i32, ptr %p{site.inputs.index(node)}" for node in set(site.inputs)]
    for index in sorted(dataflow.members(site)):
        node = dataflow.nodes[index]
        args = [str(arg.value) if isinstance(arg, Constant) else f"%n{arg}" for arg in node.args]
        if node.op == "lookup":
            end = len(dataflow.tables[int(args[1])])
            template = (
                f"{{r}}.i = call i32 @llvm.umin.i32(i32 {{0}}, i32 {end}); "
                "{r}.p = getelementptr i32, ptr @table{1}, i32 {r}.i; {r} = load i32, ptr {r}.p"
            )
        else:
            template = operation_template(node.op or "", wrap_amount=True)
        lines += template.format(*args, r=f"%n{index}").split("; ")
    lines += [
        f"store i32 %n{n}, ptr %p{slot}" for slot, n in enumerate(site.outputs, len(site.inputs))
    ]
    return "\n".join([f"define void @{name}(ptr %words) {{", *lines, "ret void", "}"])
