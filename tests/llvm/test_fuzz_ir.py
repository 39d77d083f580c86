"""Unusual and damaged LLVM IR. `mutations.py` says how to run longer."""

import random

import pytest
from builds import lowered, rewritten
from ir_generator import generate
from mutations import is_accepted, mutated_bytes, mutated_text, seeds

from autoise import Options
from autoise.check import equivalence
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.llvm.library import parse
from autoise.model.ports import Ports
from autoise.search.select import Limits, search
from autoise.stages.harness import Harness

pytestmark = pytest.mark.slow

OPTIONS = Options(function="kernel", run_limit=1_000_000)


def rebuilt(path, core):
    """The harness verifies that each build behaves like the first."""
    harness = Harness(load_program([path], OPTIONS), core, OPTIONS)
    code = lowered(harness, harness.reference)
    limits = Limits(Ports(3, 2), effort=0.01)
    selection = search(code.graph.dataflow, code.build.cycles, code.graph.prices, limits).refined()
    equivalence.check(code.graph, selection, path.name)
    return harness.reference, rewritten(harness, code, selection)


@pytest.mark.parametrize("seed", seeds(3))
def test_unusual_ir_is_rewritten(seed, write, core, mips):
    before, after = rebuilt(write("a.ll", generate(seed)), mips if seed % 3 == 2 else core)
    assert after.execution.outcome.exit_code == before.execution.outcome.exit_code


@pytest.mark.parametrize("seed", seeds(2))
def test_unusual_ir_is_rewritten_on_rv64gc(seed, write, core):
    source = write("a.ll", generate(seed))
    _, after = rebuilt(source, load_core("rv64gc"))
    narrow = Harness(load_program([source], OPTIONS), core, OPTIONS).reference
    assert after.execution.outcome.exit_code == narrow.execution.outcome.exit_code


@pytest.mark.parametrize("seed", seeds(4))
def test_damaged_ir(seed, write, core):
    source, text = random.Random(seed), generate(seed)
    bitcode = parse(text).as_bitcode()
    outcomes = []
    for _ in range(2):
        outcomes.append(is_accepted(rebuilt, write("a.ll", mutated_text(text, source)), core))
        outcomes.append(is_accepted(rebuilt, write("a.bc", mutated_bytes(bitcode, source)), core))
    assert not all(outcomes)
