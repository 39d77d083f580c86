"""Decides which loops of a workload become instructions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import NamedTuple

from autoise import ir, pipeline
from autoise.check import accounting
from autoise.model.instruction import Instruction
from autoise.model.names import fresh_names
from autoise.parallel import parallel_map
from autoise.passes.marks import asked_names
from autoise.search.loop_choice import LoopChoice, ProgramLine, Rival, best_offers, choose
from autoise.search.select import Limits
from autoise.search.whole_loops import HotLoop, Offer
from autoise.stages.baseline import NoBuildFits
from autoise.stages.builds import Build
from autoise.stages.contest import Verdict, best_of
from autoise.stages.harness import Harness
from autoise.stages.whole_loops import HeldLoops, LoopForm, loop_forms, renamed

# A third would cost a port of the register file, and save just one move before each loop.
_MAX_OPERANDS = 2

Chooser = Callable[[list[list[Offer]]], LoopChoice]
"""Is given the offers for each program."""


class LoopPlan(NamedTuple):
    """The programs of a workload on a core that has these loop instructions."""

    instructions: Sequence[Instruction]
    harnesses: Sequence[Harness]
    held: Sequence[HeldLoops | None]
    """None for a program that uses none of them."""

    def judged(self, verdicts: Sequence[Verdict]) -> list[Verdict] | None:
        """With the software that each must be compared with. None if one fails the accounting."""
        judged = []
        for held, verdict in zip(self.held, verdicts, strict=True):
            if not held:
                judged.append(verdict)
                continue
            verdict = replace(verdict, proofs=verdict.proofs | held.check())
            lines = {member.name: set[ir.SourceLine]() for member in self.instructions} | dict(
                verdict.lines
            )
            asked = defaultdict(Counter[str], verdict.asked_names)
            for offer in held.offers:
                lines[offer.site.instruction.name] |= offer.hot.lines
                asked[offer.site.instruction.name] += asked_names(offer.hot.loop.nodes)
            own, control = held.form.harness, held.form.control(held.offers)
            software = [pipeline.run(own).baseline.fastest.execution]
            if not accounting.explains(
                verdict.build.execution, verdict.build.instructions, software
            ):
                own.warn(
                    "a build with loop instructions is left out, because the optimiser has removed "
                    "more of its work than they do"
                )
                return None
            saved = pipeline.run(held.harness).baseline.fastest.cycles - verdict.estimate
            changes = replace(
                verdict, lines=lines, asked_names=asked, estimate=held.estimate(saved)
            )
            judged.append(replace(changes, controls=_builds_of(control)).unproven())
        return judged


class LoopPlanner:
    """For the programs of one workload, which have been through the pipeline."""

    def __init__(self, harnesses: Sequence[Harness], shares: Sequence[float]) -> None:
        self._harnesses, self._host, self._lock = harnesses, harnesses[0].core.host, Lock()
        cycles = (pipeline.run(harness).baseline.fastest.cycles for harness in harnesses)
        self._scales = [share / (own or 1) for share, own in zip(shares, cycles, strict=True)]
        self._shares = shares
        self.offered: set[Instruction] = set()
        """Those that some loop could have used."""

    def searched(
        self, limits: Limits, without: Sequence[Verdict], existing: Sequence[Instruction] = ()
    ) -> LoopPlan | None:
        """For the loops that no `existing` instruction takes.

        `without` is what the search gives each program where no loop is held.
        """
        rivals, counts = self._rivals(without), (min(limits.ports.inputs, _MAX_OPERANDS),)

        def points(form: LoopForm) -> list[Instruction]:
            new = form.conversions(counts).instructions(self._host, limits.max_latency)
            return [*existing, *new]

        def beside_existing(offers: list[list[Offer]]) -> LoopChoice:
            kept = [best_offers(o for o in own if o.site.instruction in existing) for own in offers]
            served = {offer.hot for own in kept for offer in own}
            new = chooser([[offer for offer in own if offer.hot not in served] for own in offers])
            if not new.instructions:
                return new
            both = [[*old, *own] for old, own in zip(kept, new.offers, strict=True)]
            return new._replace(instructions=[*existing, *new.instructions], offers=both)

        def chooser(offers: list[list[Offer]]) -> LoopChoice:
            choice = choose(offers, self._scales, rivals, limits, self._host)
            if not choice.instructions:
                # The loops' savings are only modelled, so a close call gets a run.
                alone = choose(offers, self._scales, (), limits, self._host)
                timed = zip(self._scales, alone.offers, without, strict=True)
                lead = sum(
                    scale * (offer.hot.share * verdict.build.cycles - offer.cycles)
                    for scale, own, verdict in timed
                    for offer in own
                )
                choice = alone if lead > 0 else choice
            return _named(choice, limits.taken_names)

        every_count = sorted({*counts, *(member.ports.inputs for member in existing)})
        return self._best(points, tuple(every_count), beside_existing)

    def matched(self, instructions: Sequence[Instruction]) -> LoopPlan | None:
        def chooser(offers: list[list[Offer]]) -> LoopChoice:
            return LoopChoice([*instructions], [*map(best_offers, offers)], 0)

        counts = tuple(sorted({member.ports.inputs for member in instructions}))
        return self._best(lambda _: instructions, counts, chooser)

    @cached_property
    def _forms(self) -> list[tuple[LoopForm | None, ...]]:
        """For each recipe that gives other code, that of each program."""
        return list(dict.fromkeys(zip(*parallel_map(loop_forms, self._harnesses), strict=True)))

    def _best(
        self,
        points: Callable[[LoopForm], Sequence[Instruction]],
        counts: tuple[int, ...],
        chooser: Chooser,
    ) -> LoopPlan | None:
        """Of the choices for each recipe, the one whose first builds are the fastest."""
        plans: list[tuple[float, LoopPlan]] = []
        with self._lock:
            for forms in self._forms:
                pool = dict.fromkeys(
                    point for form in filter(None, forms) for point in points(form)
                )
                offers = [
                    [
                        o
                        for point in pool
                        for o in form.conversions(counts).offers(point, form.prices)
                    ]
                    if form
                    else []
                    for form in forms
                ]
                self.offered.update(offer.site.instruction for own in offers for offer in own)
                plans += filter(None, [self._tried(forms, offers, chooser)])
        return min(plans, key=lambda pair: pair[0])[1] if plans else None

    def _tried(
        self, forms: Sequence[LoopForm | None], offers: list[list[Offer]], chooser: Chooser
    ) -> tuple[float, LoopPlan] | None:
        """With its share of the workload's time. It chooses again if a run shows it wrong."""
        misaligned, failing = set[HotLoop](), set[HotLoop]()

        def is_open(offer: Offer) -> bool:
            return offer.hot not in misaligned and not (offer.has_tests and offer.hot in failing)

        while any((choice := chooser([[*filter(is_open, own)] for own in offers])).offers):
            held = [
                form.holding(own, choice.instructions) if form and own else None
                for form, own in zip(forms, choice.offers, strict=True)
            ]
            if found := {hot for own in filter(None, held) for hot in own.misaligned}:
                misaligned |= found
                continue
            for own in filter(None, held):
                own.form.harness.verify(own.harness.reference)
            if found := {hot for own in filter(None, held) for hot in own.failing_tests()}:
                failing |= found
                continue
            harnesses = [
                own.harness if own else harness.beside(choice.instructions)
                for own, harness in zip(held, self._harnesses, strict=True)
            ]
            timed = zip(self._scales, harnesses, strict=True)
            share = sum(scale * harness.reference.cycles for scale, harness in timed)
            return share - choice.rivals_save, LoopPlan(choice.instructions, harnesses, held)
        return None

    def _rivals(self, verdicts: Sequence[Verdict]) -> list[Rival]:
        """They divide what was measured to be saved, in proportion to their modelled savings."""
        savings = defaultdict[Instruction, dict[ProgramLine, float]](dict)
        for program, verdict in enumerate(verdicts):
            selection = verdict.selection
            saved = self._shares[program] - self._scales[program] * verdict.build.cycles
            for instruction, own in zip(selection.instructions, selection.savings, strict=True):
                weights = _weights_by_line(verdict, instruction)
                each = saved * own / (sum(selection.savings) * weights.total() or 1)
                savings[instruction] |= {(program, at): each * n for at, n in weights.items()}
        return [Rival(*pair) for pair in savings.items() if not pair[0].encoding]


def _weights_by_line(verdict: Verdict, instruction: Instruction) -> Counter[ir.SourceLine | None]:
    """How often it runs at each. One that uses state has no site here, so its lines count alike."""
    weights, selection = Counter[ir.SourceLine | None](), verdict.selection
    for site in selection.sites:
        if verdict.entry and selection.instructions[site.instruction] is instruction:
            graph = verdict.entry.proposal.graph
            members = (graph.code[at] for at in graph.dataflow.members(site) if at in graph.code)
            for node in filter(lambda node: node.source_line, members):
                weights[node.source_line] += node.block.weight
    return weights or Counter(verdict.lines.get(instruction.name) or [None])


def with_saved_loops(
    harness: Harness, loops: Sequence[Instruction], matched: Callable[[Harness], Verdict]
) -> Verdict:
    """`matched` places a set's other instructions. It warns of each loop that is not used."""
    best = matched(harness.beside(loops))
    if not loops:
        return best
    planner = LoopPlanner([harness], [1])
    if plan := planner.matched(loops):
        with suppress(NoBuildFits):
            best = best_of(harness, [best, *(plan.judged([matched(*plan.harnesses)]) or ())])
    for loop, uses in zip(loops, best.build.execution.uses(loops), strict=True):
        reason = "no loop that takes time in the measured run does the same"
        if loop in planner.offered:
            reason = f"it matches, but the program is {harness.cost_model.no_better} with it"
        if not uses:
            harness.warn(f"'{loop.name}' is not used: {reason}")
    return best


def _named(choice: LoopChoice, taken: Collection[str]) -> LoopChoice:
    """The one that saves most comes first."""
    saved = Counter[Instruction]()
    for offer in (offer for own in choice.offers for offer in own):
        saved[offer.site.instruction] += round(offer.saving)
    names = fresh_names((f"loop{number}" for number in range(len(saved))), taken)
    named = {
        old: old.model_copy(update={"name": names[number]})
        for number, (old, _) in enumerate(saved.most_common())
    }
    offers = [[renamed(o, named[o.site.instruction]) for o in own] for own in choice.offers]
    return choice._replace(instructions=list(named.values()), offers=offers)


def _builds_of(control: Harness) -> tuple[Build, ...]:
    """The fastest, and the best by the cost model. None is software if it uses an accelerator."""
    if any(control.reference.execution.uses(control.wrapped)):
        return ()
    try:
        baseline = pipeline.run(control).baseline
    except NoBuildFits:
        return ()
    return baseline.fastest, baseline.best
