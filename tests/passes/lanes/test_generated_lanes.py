"""The pass alone, at every site of random loops, against the host compiler.

Set AUTOISE_SEEDS=FIRST:LAST for a longer run.
"""

import os

import pytest
from builds import harness_of
from loop_generator import generate, on_host, on_other_inputs
from mutations import seeds_by_core
from printed_ir import verified

from autoise.inputs.cores import load_core
from autoise.llvm import recipes
from autoise.llvm.transforms import with_edge_blocks
from autoise.passes import lanes
from autoise.stages.lanes import LaneCode
from autoise.stages.reuse import reusing_builds

pytestmark = pytest.mark.slow


def source_and_core(write, name, seed):
    """The core stops at any access that is not aligned."""
    core = load_core(name).model_copy(update={"traps_misaligned": True})
    return write("loop.c", generate(seed, name == "rv64gc")), core


@pytest.mark.parametrize(("name", "seed"), seeds_by_core({"picorv32": 8, "rv64gc": 3}))
def test_lanes_and_unrolling_keep_what_any_input_gives(name, seed, write):
    source, core = source_and_core(write, name, seed)
    harness = harness_of(source, core, function="kernel")
    rolled = harness.weigh(with_edge_blocks(harness.optimise(recipes.BEFORE_LANES)))
    sites, expected = lanes.sites_of(rolled), on_host(source)
    modules = [
        lanes.with_lanes(rolled, sites, [1, 8, 8][seed % 3]),
        lanes.with_unrolling(rolled, sites),
    ]
    # The last may leave its usual path, and reads a word ahead, so lanes would not be safe.
    assert bool(sites) == (seed < 7) or "AUTOISE_SEEDS" in os.environ
    for module in (module for module in modules if module is not rolled):
        verified(module)
        module = harness.optimise(recipes.LANES, module) if seed % 2 else module
        execution = harness.build(recipes.LANES, module).execution
        assert on_other_inputs(source, execution.elf, execution.module, core) == expected


@pytest.mark.parametrize(("name", "seed"), seeds_by_core({"picorv32": 2, "rv64gc": 1}))
def test_reuse_keeps_what_any_input_gives(name, seed, write):
    source, core = source_and_core(write, name, seed)
    harness = harness_of(source, core, function="kernel")
    builds = reusing_builds(harness, LaneCode(harness))
    assert builds or "AUTOISE_SEEDS" in os.environ
    assert not harness.warnings
    for execution in (build.execution for build in builds):
        assert on_other_inputs(source, execution.elf, execution.module, core) == on_host(source)
