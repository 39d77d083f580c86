"""The programs in which loops are instructions. Each goes through the pipeline like any other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from autoise import ir
from autoise.check.claims import Proofs, combined
from autoise.check.loop_steps import is_step_proved
from autoise.check.whole_loops import check_loop
from autoise.llvm import clang, recipes
from autoise.llvm.recipes import Recipe
from autoise.llvm.transforms import with_closed_loops
from autoise.llvm.writer import write
from autoise.model.instruction import Instruction
from autoise.model.prices import Prices
from autoise.passes.whole_loops.issuing import conversions_at, with_loops_issued, with_loops_reusing
from autoise.proof.prover import PROVED, Evidence
from autoise.search.whole_loops import Conversions, HotLoop, Offer, hot_loops
from autoise.stages.harness import Harness
from autoise.stages.optimising import weighed_with_hot_paths_apart

# Of the iterations that an instruction should run. Below it, its tests are taken to fail.
_LEAST_SHARE_RUN = 0.75


class LoopForm:
    """A program compiled with its loops rolled, and weighed."""

    def __init__(self, harness: Harness, recipe: Recipe, module: ir.Module) -> None:
        assert harness.baseline, "the pipeline has run"
        self.harness, self.recipe, self.module = harness, recipe, module
        self.prices = Prices.in_cycles(harness.core)
        self.cycles = harness.baseline.fastest.cycles
        in_library = harness.reference.execution.library_cycles
        self.loops = hot_loops(module, self.prices, self.cycles, in_library)
        self.conversions = cache(lambda counts: Conversions(self.loops, counts))
        """For some numbers of register operands."""
        self._controls = cache(lambda sites: self._program(with_loops_reusing(module, sites), ()))

    def holding(self, offers: Sequence[Offer], instructions: Sequence[Instruction]) -> "HeldLoops":
        """The core has all of `instructions`."""
        module = with_loops_issued(self.module, [offer.site for offer in offers])
        return HeldLoops(self, offers, instructions, module, self._program(module, instructions))

    def control(self, offers: Sequence[Offer]) -> Harness:
        """The program with all that these loops get, except their instructions."""
        return self._controls(tuple(offer.site for offer in offers if offer.site.way.reuses))

    def _program(self, module: ir.Module, instructions: Sequence[Instruction]) -> Harness:
        return self.harness.with_source(lambda _: module, instructions, self.recipe)


@dataclass(frozen=True, eq=False)
class HeldLoops:
    """A form in which some loops are instructions. It has run once, and is not yet verified."""

    form: LoopForm
    offers: Sequence[Offer]
    instructions: Sequence[Instruction]
    module: ir.Module
    harness: Harness

    @cached_property
    def misaligned(self) -> list[HotLoop]:
        """The loops whose pointers are not aligned as their types promise. A core may allow it."""
        if "misaligned" not in (self.harness.reference.execution.outcome.fault or ""):
            return []
        if not self.offers[1:]:
            return [self.offers[0].hot]
        alone = (self.form.holding([offer], self.instructions) for offer in self.offers)
        return [hot for held in alone for hot in held.misaligned]

    def failing_tests(self) -> Iterator[HotLoop]:
        """The loops that have tests, and whose instruction ran much less than it was to."""
        work = self.harness.reference.execution.work(self.instructions)
        for instruction, done in zip(self.instructions, work, strict=True):
            own = [offer for offer in self.offers if offer.site.instruction == instruction]
            if done.iterations < _LEAST_SHARE_RUN * sum(offer.iterations for offer in own):
                suspects = [offer for offer in own if offer.has_tests]
                if own[1:]:
                    alone = (self.form.holding([offer], self.instructions) for offer in suspects)
                    yield from (hot for held in alone for hot in held.failing_tests())
                else:
                    yield from (offer.hot for offer in suspects)

    def estimate(self, saved: int) -> int:
        """Of its cycles, from no run of it, if further instructions save so many."""
        in_loops = sum(offer.cycles for offer in self.offers)
        outside = (1 - sum(offer.hot.share for offer in self.offers)) * self.form.cycles
        return max(1, round(in_loops + max(0, outside - saved)))

    def check(self) -> Proofs:
        """Proves a step of each instruction, and tests each whole loop."""
        loops = {offer.site: offer.hot.loop for offer in self.offers}
        variables, place, found = self.module.variables, self.harness.program.place, []
        for site, made in conversions_at(self.form.module, list(loops)):
            rewritten = self.module.functions[site.function]
            is_proved = is_step_proved(made, site.instruction, rewritten, variables, place)
            cases = check_loop(loops[site], rewritten, self.instructions, variables, place)
            found.append({site.instruction.name: PROVED if is_proved else Evidence(cases)})
        return combined(*found)


def loop_forms(harness: Harness) -> list[LoopForm | None]:
    """One for each recipe, but None where that fails. Recipes that agree give the same object."""
    forms: dict[str, LoopForm | None] = {}

    def form_of(recipe: Recipe, source: ir.Module | None = None) -> LoopForm | None:
        try:
            module = with_closed_loops(harness.optimise(recipe, source))
        except clang.TooMuchWork:
            return None
        if (text := write(module)) not in forms:
            is_sound = harness.behaves_alike(harness.build(recipe, module))
            weighed = is_sound and weighed_with_hot_paths_apart(
                harness.weigh(module), harness.weigh
            )
            forms[text] = LoopForm(harness, recipe, weighed) if weighed else None
        return forms[text]

    assert harness.baseline, "the pipeline has run"
    found = [form_of(recipe) for recipe in recipes.FOR_WHOLE_LOOPS]
    laned = harness.baseline.lane_code.with_rolled_lanes()
    return [*found, form_of(recipes.LANES_FOR_WHOLE_LOOPS, laned) if laned else found[0]]


def renamed(offer: Offer, instruction: Instruction) -> Offer:
    return offer._replace(site=offer.site._replace(instruction=instruction))
