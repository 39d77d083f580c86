"""The build that gets all that loop instructions bring along and that needs no new hardware."""

from typing import TYPE_CHECKING

from autoise import ir
from autoise.errors import AutoiseError
from autoise.llvm import recipes
from autoise.stages.builds import Build
from autoise.stages.lanes import LaneCode
from autoise.stages.optimising import reusing

if TYPE_CHECKING:
    from autoise.stages.harness import Harness

# Of all the IR instructions that run.
_LOADS_IN_LOOPS = 0.04


def reusing_builds(harness: "Harness", lane_code: LaneCode) -> list[Build]:
    """One, or none if no hot loop would change."""
    if harness.like and recipes.REUSING.name not in harness.like.recipes:
        return []
    if not _loads_in_loops(harness.weigh(harness.reference.module)) or not lane_code.before_lanes:
        return []
    try:
        module = reusing(lane_code.before_lanes, harness.weigh)
    except AutoiseError:
        harness.warn(
            f"the recipe '{recipes.REUSING.name}' is left out, because a build for it stops; "
            "the program may rely on undefined behaviour"
        )
        return []
    if not module or not (optimised := harness.optimised_within_limits(recipes.REUSING, module)):
        return []
    return [*filter(harness.behaves_alike, [harness.build(recipes.REUSING, optimised)])]


def _loads_in_loops(weighed: ir.Module) -> bool:
    ran = (function for function in weighed.functions.values() if function.has_run)
    blocks = (block for function in ran for block in function.looping_blocks)
    loads = sum(b.weight for b in blocks for node in b.nodes if isinstance(node, ir.Load))
    return loads > _LOADS_IN_LOOPS * weighed.work
