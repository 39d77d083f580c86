"""Unusual and damaged LLVM IR. `mutations.py` says how to run longer."""

import random

import pytest
from ir_generator import generate
from mutations import is_accepted, mutated_bytes, mutated_text, seeds

from autoise import Options
from autoise.check import equivalence
from autoise.compiler import ir
from autoise.compiler.rewrite import rewrite
from autoise.explore.baseline import profile
from autoise.explore.workbench import open_workbench
from autoise.inputs.programs import load_program
from autoise.model.ports import Ports
from autoise.search.select import Limits, search

pytestmark = pytest.mark.slow

OPTIONS = Options(function="kernel", run_limit=1_000_000)


def rewritten(path, core):
    """The workbench insists that each build behaves like the first."""
    bench = open_workbench(load_program([path], OPTIONS), core, OPTIONS)
    code = profile(bench, bench.reference)
    limits = Limits(Ports(3, 2), effort=0.01)
    selection = search(code.graph.dataflow, code.lowered.cycles, core, limits).finish()
    equivalence.check(code.graph, selection, path.name)
    text = rewrite(code.graph, selection)
    return bench.reference, bench.rebuild(code.original, text, selection.instructions)


@pytest.mark.parametrize("seed", seeds(3))
def test_unusual_ir_is_rewritten(seed, write, core, mips):
    before, after = rewritten(write("a.ll", generate(seed)), mips if seed % 3 == 2 else core)
    assert after.execution.outcome.exit_code == before.execution.outcome.exit_code


@pytest.mark.parametrize("seed", seeds(4))
def test_damaged_ir(seed, write, core):
    source, text = random.Random(seed), generate(seed)
    bitcode = ir.parse(text).as_bitcode()
    outcomes = []
    for _ in range(2):
        outcomes.append(is_accepted(rewritten, write("a.ll", mutated_text(text, source)), core))
        outcomes.append(is_accepted(rewritten, write("a.bc", mutated_bytes(bitcode, source)), core))
    assert not all(outcomes)
