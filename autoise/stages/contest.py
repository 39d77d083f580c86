"""Puts proposals to the test: the estimate steers, and the measurement decides."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from autoise import ir
from autoise.check import accounting, equivalence
from autoise.llvm.transforms import with_edge_blocks
from autoise.model.dataflow import Selection
from autoise.stages.baseline import Baseline, lower
from autoise.stages.builds import Build
from autoise.stages.code_size import ever_thriftier
from autoise.stages.costs import SearchSpace
from autoise.stages.harness import Harness
from autoise.stages.lowered import LoweredCode
from autoise.stages.proposers import Proposal, Proposer

# A smaller measured gain is within what scheduling alone changes.
_MIN_GAIN = 1.005


class Entry(NamedTuple):
    """A proposal for one recipe's code, and the build that it led to."""

    code: LoweredCode
    proposal: Proposal
    build: Build


@dataclass(frozen=True)
class Verdict:
    """The build that won, which has passed every check."""

    build: Build
    selection: Selection
    estimate: int
    lines: Mapping[str, set[ir.SourceLine]] = field(default_factory=dict)
    """Whose work each instruction does, by its name."""
    entry: Entry | None = None

    def with_status_of(self, other: Selection) -> "Verdict":
        """Whether a search ran to its end does not depend on which set then measured fastest."""
        kept = ("optimal", "gap", "cut_short", "default_budget_binds")
        status = replace(self.selection, **{key: getattr(other, key) for key in kept})
        return replace(self, selection=status)

    def unproven(self) -> "Verdict":
        return replace(self, selection=self.selection.unproven())


class Contest:
    """The proposals of one proposer for one program. "No change" always takes part."""

    def __init__(self, harness: Harness, baseline: Baseline, proposer: Proposer | None) -> None:
        self.baseline, self._harness, self._proposer = baseline, harness, proposer
        self.leader: Entry | None = None
        self._too_large: list[Build] = []
        self._status = Selection(optimal=True, gap=0.0)

    def rounds(self) -> Iterator[tuple[LoweredCode, Proposal]]:
        """The drafts for each recipe that could still win; and last, the leader's, refined."""
        if not (proposer := self._proposer):
            return
        for code in sorted(self.baseline.searched, key=lambda code: code.floor):
            if self._is_hopeless(code):
                break
            code = code_with_edge_blocks(self._harness, code) if proposer.uses_state else code
            for proposal in chain.from_iterable(
                map(proposer.propose, self._spaces(code, proposer))
            ):
                if proposal.select().sites or proposal.placement:
                    yield code, proposal
                else:
                    self.enter(Entry(code, proposal, code.build))
        if self.leader and proposer.refines:
            code, drafted, _ = self.leader
            refined = replace(drafted, is_refined=True)
            self._status = refined.select()
            if self._status.sites != drafted.select().sites:
                yield code, refined

    def enter(self, entry: Entry) -> None:
        def rank(entry: Entry) -> tuple[bool, tuple[float, int], bool]:
            cost = self._harness.cost_model.cost(entry.build)
            return not self._harness.fits(entry.build), cost, not entry.proposal.is_refined

        self.leader = min(self.leader or entry, entry, key=rank)
        self._too_large += [] if self._harness.fits(entry.build) else [entry.build]

    def verdict(self) -> Verdict:
        """Retunes the leader, and tests its instructions if it is then better than the baseline."""
        harness, baseline, cost = self._harness, self.baseline, self._harness.cost_model.cost
        uses_state = self._proposer and self._proposer.uses_state
        status = self._status.unproven() if uses_state or self._too_large else self._status
        unchanged = Verdict(baseline.best, Selection(), baseline.best.cycles).with_status_of(status)
        if not self._proposer or not self.leader or self.leader.build is self.leader.code.build:
            return unchanged
        code, proposal, build = self.leader
        retuned = harness.retuned(build, baseline.had_second_pass)
        best = harness.best([build for build in retuned if self._is_explained(code, build)])
        if not best or cost(best)[0] * _MIN_GAIN > cost(baseline.best)[0]:
            return unchanged
        selection, lines = proposal.select(), defaultdict[str, set[ir.SourceLine]](set)
        parts = [(proposal.graph, selection)]
        if placement := proposal.placement:
            parts.append((placement.before, placement.as_matched))
        for graph, part in parts:
            equivalence.check(graph, part, harness.program.place)
            for site in part.sites:
                members = (graph.code[n] for n in graph.dataflow.members(site) if n in graph.code)
                own = lines[part.instructions[site.instruction].name]
                own.update(filter(None, (member.source_line for member in members)))
        floor = baseline.floor if best.is_reoptimised else code.floor
        estimate = self._proposer.steering.estimate(code, proposal.graph, selection, floor)
        return Verdict(best, selection, estimate, lines, self.leader).with_status_of(status)

    def _spaces(self, code: LoweredCode, proposer: Proposer) -> Iterator[SearchSpace]:
        """Further ones charge for size, while what would have won is over `--max-code-size`."""
        first = proposer.steering.space(code)
        thriftier = (first._replace(graph=graph) for graph in ever_thriftier(first.graph))
        # No operation takes more than a few words.
        removable = 16 * sum(bool(node.op) for node in code.graph.dataflow.nodes)
        least_size = code.build.execution.code_size - removable
        for space in chain([first], thriftier):
            earlier = len(self._too_large)
            yield space
            if least_size > (self._harness.max_code_size or 0) or not self.leader:
                return
            rivals = [self.baseline.best, *filter(self._harness.fits, [self.leader.build])]
            cost = self._harness.cost_model.cost
            if all(cost(build) >= min(map(cost, rivals)) for build in self._too_large[earlier:]):
                return

    def _is_hopeless(self, code: LoweredCode) -> bool:
        if not self.leader or self._harness.cost_model.favours_small_code:
            return False
        return self._harness.fits(self.leader.build) and code.floor >= self.leader.build.cycles

    def _is_explained(self, code: LoweredCode, build: Build) -> bool:
        """Warns of a build that is left out for saving more than its instructions can."""
        software = (self.baseline.fastest.execution, code.build.execution)
        if not (is_explained := accounting.explains(build.execution, build.applied, software)):
            self._harness.warn(
                "a build with new instructions is left out, because the optimiser has removed more "
                "of its work than they do"
            )
        return is_explained


def best_of(harness: Harness, verdicts: Sequence[Verdict]) -> Verdict:
    """Of equals, the one with the least area."""
    return min(verdicts, key=lambda v: (harness.cost_model.cost(v.build), v.build.area))


def code_with_edge_blocks(harness: Harness, code: LoweredCode) -> LoweredCode:
    """Moves of state that belong on an edge, such as a loop's exit, need a block there."""
    flows = (lowered.function.control_flow for lowered in code.graph.functions)
    if not any(f.out_degree(a) > 1 and f.in_degree(b) > 1 for f in flows for a, b in f.edges):
        return code
    build = harness.build(code.original.recipe, with_edge_blocks(code.original.module))
    return lower(harness, build, harness.weigh(build.module))
