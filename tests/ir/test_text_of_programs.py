"""Printing and reading back is the identity, at every stage of real and generated programs.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run.
"""

import ir_generator
import program_generator
import pytest
from builds import each_kernel, harness_of
from mutations import seeds
from printed_ir import through_nodes

from autoise.inputs.studies import load_study
from autoise.ir.text import print_module, read_module
from autoise.llvm import recipes
from autoise.llvm.writer import write
from autoise.model.ports import Ports
from autoise.model.prices import Prices
from autoise.passes.apply import apply
from autoise.passes.legalize import legalize
from autoise.passes.words import lower
from autoise.search.graph import Graph
from autoise.search.select import Limits, search

pytestmark = pytest.mark.slow


def stages_of(harness):
    """Each stage's module by its name, and the instructions that the last one executes."""
    optimised = harness.reference.module
    weighed = harness.weigh(optimised)
    running = (f for f in weighed.functions.values() if f.has_run and not f.is_optnone)
    functions = [*filter(None, (lower(function, weighed.variables) for function in running))]
    lowered = weighed.changed(function.function for function in functions)
    graph = Graph(functions, Prices.in_cycles(harness.core))
    limits = Limits(Ports(3, 2), effort=0.001)
    selection = search(graph.dataflow, harness.reference.cycles, graph.prices, limits).quick()
    stages = {
        "loaded": harness.source(recipes.REFERENCE.source_flags),
        "optimised": optimised,
        "weighed": weighed,
        "lowered": lowered,
        "applied": apply(lowered, graph.replacements(selection)),
    }
    return stages, selection.instructions


def check_every_stage(harness):
    stages, instructions = stages_of(harness)

    def for_llvm(module):
        return write(through_nodes(legalize(module, instructions, harness.core)))

    for stage, module in stages.items():
        printed = print_module(module)
        again = read_module(printed)
        # As lists, since pytest takes minutes to show how two long strings differ.
        assert print_module(again).split("\n") == printed.split("\n"), stage
        assert for_llvm(again).split("\n") == for_llvm(module).split("\n"), stage
    return instructions


@each_kernel("kernels/*/*.c")
def test_a_bundled_study(kernel, core):
    function = load_study([kernel.parent]).options.function
    assert check_every_stage(harness_of(kernel, core, function=function))


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize(
    ("name", "generator"), [("a.c", program_generator), ("a.ll", ir_generator)]
)
def test_a_generated_program(name, generator, seed, write, core, mips):
    source = write(name, generator.generate(seed))
    check_every_stage(harness_of(source, mips if seed % 2 else core, function="kernel"))
