"""Random C programs must print the same with new instructions as the host compiler's build does.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run.
"""

import os

import pytest
from accumulator_generator import generate as generate_accumulators
from builds import lowered, rescheduled, rewritten
from checker import check_selection
from mutations import seeds
from program_generator import generate

from autoise import Options
from autoise.check import equivalence
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.llvm import recipes
from autoise.model.dataflow import Selection
from autoise.model.instruction import state_registers
from autoise.model.ports import Ports
from autoise.search.select import Limits, search
from autoise.stages.contest import code_with_edge_blocks
from autoise.stages.harness import Harness
from autoise.state.discovery import discover, place_given
from autoise.state.uses import PricedGraph

IS_LONG_RUN = "AUTOISE_SEEDS" in os.environ
CORES = RISC_V, MIPS = "rv32im", "mips32-4km"
RV64 = "rv64gc"
PORTS = [Ports(2, 1), Ports(3, 1), Ports(3, 2), Ports(4, 2), Ports(6, 3)]
RECIPES = [recipes.REFERENCE, recipes.FLAT, *recipes.USUAL[:2]]
# The ports and the recipe go round in cycles of coprime lengths, and then the core changes.
PER_CORE = len(PORTS) * len(RECIPES)
SEEDS = seeds(PER_CORE * len(CORES))
ONCE_FAILED = [] if IS_LONG_RUN else [(RISC_V, 726), (RISC_V, 2036), (RISC_V, 3929)]
CASES = [(CORES[seed // PER_CORE % 2], seed) for seed in SEEDS] + ONCE_FAILED
WIDE_CASES = [(RV64, seed) for seed in seeds(4)]


@pytest.mark.skipif(IS_LONG_RUN, reason="the seeds were given")
def test_the_seeds_reach_every_combination():
    reached = {(core, seed % len(PORTS), seed % len(RECIPES)) for core, seed in CASES}
    assert len(reached) == len(CORES) * len(PORTS) * len(RECIPES)
    assert len({(core, generator_of(seed)) for core, seed in STATE_CASES}) == 2 * len(CORES)


@pytest.mark.parametrize(("core_name", "seed"), CASES + WIDE_CASES)
def test_the_rewritten_program_prints_what_the_host_does(core_name, seed, write, on_host):
    core = load_core(core_name)
    source = write("generated.c", generate(seed, core_name == RV64))
    options = Options(function="kernel")
    harness = Harness(load_program([source], options), core, options)
    recipe = RECIPES[seed % len(RECIPES)]
    code = lowered(harness, harness.build(recipe, harness.optimise(recipe)))
    dataflow = code.graph.dataflow
    limits = Limits(PORTS[seed % len(PORTS)], max_instructions=24, effort=0.1)

    selection = search(dataflow, code.build.cycles, code.graph.prices, limits).refined()
    build = rewritten(harness, code, selection)
    scheduler = harness.target.SCHEDULERS[seed // 3 % len(harness.target.SCHEDULERS)]
    execution = rescheduled(harness, build, scheduler)

    assert check_selection(dataflow, selection, limits) > 0
    assert all(execution.uses(selection.instructions))
    assert execution.outcome.stdout.decode() == on_host(source).stdout
    assert code.original.execution.outcome.stdout == execution.outcome.stdout
    equivalence.check(code.graph, selection, "generated.c")


# Each takes longer, as it is built once for each stateful instruction that is added.
STATE_CASES = [(RISC_V, seed) for seed in (0, 1, 3, 7, 9, 20, 4992)]
STATE_CASES += [(MIPS, seed) for seed in (3, 7, 10, 14)]
if IS_LONG_RUN:
    STATE_CASES = [(CORES[seed // 4 % 2], seed) for seed in SEEDS[::11]]
WIDE_STATE_CASES = [(RV64, seed) for seed in seeds(2)]


def generator_of(seed):
    return generate if seed % 4 == 3 else generate_accumulators


@pytest.mark.parametrize(("core_name", "seed"), STATE_CASES + WIDE_STATE_CASES)
def test_a_program_with_state_prints_what_the_host_does(core_name, seed, write, on_host):
    core = load_core(core_name)
    source = write("generated.c", generator_of(seed)(seed, core_name == RV64))
    options = Options(function="kernel")
    harness = Harness(load_program([source], options), core, options)
    recipe = [recipes.REFERENCE, recipes.USUAL[0], recipes.AS_WRITTEN][seed % 3]
    code = code_with_edge_blocks(
        harness, lowered(harness, harness.build(recipe, harness.optimise(recipe)))
    )
    state_bits = [96, 128, 64, 33, 72][seed % 5] + 64 * (core_name == RV64 and seed % 2 == 0)
    limits = Limits(Ports(2, 1), 12, effort=0.1, state_bits=state_bits)

    # Against plain software and with no charge, state is used wherever it can be.
    software = PricedGraph(code.graph, Selection())
    placements = list(discover(software, limits, total_cost=0))
    assert placements or IS_LONG_RUN
    placements += [place_given(software, it.instructions, limits.ports) for it in placements[-1:]]

    expected = on_host(source).stdout
    for placement in filter(None, placements):
        placed, dataflow = placement.instructions, placement.graph.dataflow
        assert sum(register.bits for register in state_registers(placed)) <= limits.state_bits
        assert all(each.ports.fits(limits.ports) for each in placed)
        rest = search(dataflow, code.build.cycles, code.graph.prices, limits).quick()
        selection = rest.among((*placed, *rest.instructions), {})
        execution = rewritten(harness, code, selection, placement.graph).execution
        assert any(execution.uses(selection.instructions)[: len(placed)])
        assert execution.outcome.stdout.decode() == expected
        equivalence.check(placement.graph, selection, "generated.c")
