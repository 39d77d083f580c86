"""Puts selections to the test: the estimate steers, and the measurement decides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from autoise.check import accounting, equivalence
from autoise.compiler.rewrite import rewrite
from autoise.explore.baseline import Baseline, Profiled
from autoise.explore.workbench import Build
from autoise.model.dataflow import COST_PER_CYCLE, Selection, SourceLine
from autoise.model.instruction import Instruction
from autoise.passes.state.placement import Placement
from autoise.search.graph import Graph
from autoise.search.scheduled import scheduled_cycles
from autoise.search.select import Draft

# A smaller measured gain is within what scheduling alone changes.
_MIN_GAIN = 1.005


@dataclass(frozen=True)
class Trial:
    build: Build
    selection: Selection
    estimate: int
    lines: Sequence[set[SourceLine]] = ()
    """Whose work each instruction does."""

    @property
    def merit(self) -> tuple[tuple[float, int], int]:
        """Lower is better."""
        return self.build.cost, self.build.area

    def with_status_of(self, other: Selection) -> "Trial":
        """Whether a search ran to its end does not depend on which set then measured fastest."""
        status = replace(
            self.selection, optimal=other.optimal, gap=other.gap, cut_short=other.cut_short
        )
        return replace(self, selection=status)


@dataclass(frozen=True)
class Proposal:
    """A draft for one recipe's code, perhaps with stateful instructions already in place."""

    profiled: Profiled
    draft: Draft
    placement: Placement | None = None
    given: Sequence[Instruction] = ()
    """The whole set in its order, if that is fixed."""

    @property
    def graph(self) -> Graph:
        return self.placement.graph if self.placement else self.profiled.graph

    def whole(self, drafted: Selection) -> Selection:
        placed = self.placement.instructions if self.placement else ()
        savings = self.placement.savings if self.placement else {}
        return drafted.among(self.given or (*placed, *drafted.instructions), savings)


Proposer = Callable[[Profiled], Iterable[Proposal]]


@dataclass(frozen=True)
class Attempt:
    proposal: Proposal
    selection: Selection
    build: Build


def best_attempt(baseline: Baseline, propose: Proposer) -> Attempt | None:
    """Runs the proposals for each recipe that could still win."""
    bench, leader = baseline.bench, None
    for profiled in sorted(baseline.profiled, key=lambda each: each.floor):
        is_hopeless = leader and bench.fits(leader.build) and profiled.floor >= leader.build.cycles
        if is_hopeless and bench.objective != "size":
            break
        for proposal in propose(profiled):
            attempt = _attempt(baseline, proposal, proposal.whole(proposal.draft.as_it_is()))
            leader = _better(baseline, leader, attempt) if leader else attempt
    return leader


def best_trial(baseline: Baseline, propose: Proposer) -> Trial:
    """The fastest build that `propose` leads to; "no change" is one of them."""
    bench = baseline.bench
    if not (leader := best_attempt(baseline, propose)):
        return unchanged(baseline)
    proposal = leader.proposal
    solved = proposal.whole(proposal.draft.finish())
    if solved.sites != leader.selection.sites:
        leader = _better(baseline, _attempt(baseline, proposal, solved), leader)
    selection = leader.selection
    is_changed = selection.sites or proposal.placement
    polished = bench.polish(leader.build, baseline.had_second_pass) if is_changed else []
    build = bench.best([each for each in polished if _is_explained(baseline, proposal, each)])
    if not build or build.cost[0] * _MIN_GAIN > baseline.best.cost[0]:
        return unchanged(baseline).with_status_of(solved)
    lines: dict[str, set[SourceLine]] = {each.name: set() for each in selection.instructions}
    parts = [(proposal.graph, selection)]
    if proposal.placement:
        parts.append((proposal.profiled.graph, proposal.placement.as_matched))
    for graph, part in parts:
        equivalence.check(graph, part, bench.program.place)
        dataflow = graph.dataflow
        for site in part.sites:
            members = (dataflow.nodes[member] for member in dataflow.members(site))
            lines[part.instructions[site.instruction].name].update(
                n.line for n in members if n.line
            )
    estimate = _estimate(baseline, proposal, selection, build.is_reoptimised)
    if bench.objective == "size" and not proposal.placement:
        # That search weighed words, so it predicts only that cycles shrink as the code does.
        shrunk = (
            1
            - 4
            * sum(selection.savings)
            / COST_PER_CYCLE
            / proposal.profiled.lowered.execution.code_size
        )
        estimate = round(proposal.profiled.lowered.cycles * shrunk)
    return Trial(build, selection, estimate, list(lines.values())).with_status_of(solved)


def unchanged(baseline: Baseline) -> Trial:
    return Trial(baseline.best, Selection(optimal=True, gap=0.0), baseline.best.cycles)


def best(trials: Iterable[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.merit)


def _attempt(baseline: Baseline, proposal: Proposal, selection: Selection) -> Attempt:
    build = proposal.profiled.lowered
    if selection.sites or proposal.placement:
        text = rewrite(proposal.graph, selection)
        build = baseline.bench.rebuild(proposal.profiled.original, text, selection.instructions)
    return Attempt(proposal, selection, build)


def _is_explained(baseline: Baseline, proposal: Proposal, build: Build) -> bool:
    """Warns of a build that is left out for saving more than its instructions can."""
    software = (baseline.fastest.execution, proposal.profiled.lowered.execution)
    if accounting.explains(build.execution, build.instructions, software):
        return True
    baseline.bench.warnings.append(
        f"{baseline.bench.program.place}: a build with new instructions is left out, because the "
        "optimiser has removed more of its work than they do"
    )
    return False


def _better(baseline: Baseline, first: Attempt, second: Attempt) -> Attempt:
    return min(first, second, key=lambda it: (not baseline.bench.fits(it.build), it.build.cost))


def _estimate(baseline: Baseline, proposal: Proposal, selection: Selection, flattened: bool) -> int:
    """The model's cycles, from measurements of builds without new instructions alone.

    What the model misses in the old build, mostly spills, is taken to shrink with the arithmetic.
    """
    profiled, dataflow = proposal.profiled, proposal.graph.dataflow
    before = profiled.arithmetic_cycles
    after = before - sum(selection.savings) / COST_PER_CYCLE
    if dataflow.timetable:
        before = max(before, 1)
        after = scheduled_cycles(dataflow, selection) - profiled.graph.fixed_cycles
    missed = profiled.lowered.cycles / (profiled.floor + before) - 1
    floor = baseline.floor if flattened else profiled.floor
    return max(1, round((floor + after) * (1 + missed * after / before)))
