"""One point of a design space: a program on a core, under one set of limits."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from threading import Lock

from autoise import cache
from autoise.explore import trials
from autoise.explore.accelerating import accelerated, read_accelerators
from autoise.explore.baseline import Baseline, Profiled
from autoise.explore.code_size import search_for_size
from autoise.explore.results import Summary, make_run, summary_of
from autoise.explore.stateful import search_with_state
from autoise.explore.trials import Proposal, Trial
from autoise.llvm.zig import READS_A_FILE
from autoise.model.core import Core
from autoise.model.program import Program
from autoise.model.record import Record
from autoise.model.result import Run
from autoise.options import Options
from autoise.search.cached import search
from autoise.search.select import Limits


@dataclass(frozen=True, eq=False)
class Subject:
    """A program on a core: all that its baseline depends on."""

    program: Program
    core: Core
    options: Options

    @cached_property
    def digest(self) -> str:
        return cache.digest([repr(self)])

    @cached_property
    def reads_files(self) -> bool:
        """Then the digest does not cover all of it."""
        return any(READS_A_FILE.search(source.text or b"") for source in self.program.sources)


def subject_of(program: Program, core: Core, options: Options) -> Subject:
    kept = Options(
        args=dict(options.args),
        state=options.state,
        accelerate=tuple(options.accelerate),
        minimize=options.minimize,
        max_code_size=options.max_code_size,
        run_limit=options.run_limit,
    )
    return Subject(program, core, kept)


@dataclass(frozen=True)
class Point:
    subject: Subject
    limits: Limits

    def __str__(self) -> str:
        program, core, area = self.subject.program, self.subject.core, self.limits.max_area
        within = "" if area is None else f" within {area:,} GE"
        return f"{program.name} on {core.name} at {self.limits.ports}{within}"


class Finding(Record):
    """What was measured at one point."""

    run: Run
    merit: tuple[tuple[float, int], int]
    """Lower is better."""
    accelerators: tuple[str, ...]
    """Those that fit the budget."""
    summary: Summary


def proposals(code: Profiled, core: Core, limits: Limits) -> list[Proposal]:
    return [Proposal(code, search(code.graph.dataflow, code.lowered.cycles, core, limits))]


class Explorer:
    """Holds what the points of one subject share."""

    def __init__(self, baseline: Baseline, options: Options) -> None:
        self._baseline, self._options = baseline, options
        self._wanted = read_accelerators(baseline.bench, options)
        self._starts = {0: baseline}
        self._starting = Lock()

    def find(self, limits: Limits) -> Finding:
        fitting, left = [], limits.max_area
        for accelerator in (each.accelerator for each in self._wanted):
            if left is not None and accelerator.area > left:
                break
            fitting.append(accelerator.name)
            left = None if left is None else left - accelerator.area
        trial = self._searched(self._start(len(fitting)), replace(limits, max_area=left))
        if self._options.minimize != "cycles" or fitting:
            # Any proof was about cycles, and about instructions alone.
            trial = trial.with_status_of(trial.selection.unproven())
        return Finding(
            run=make_run(self._baseline, limits, trial),
            merit=trial.merit,
            accelerators=tuple(fitting),
            summary=summary_of(self._baseline),
        )

    def _start(self, count: int) -> Baseline:
        """The program with so many of the accelerators, in the order given."""
        with self._starting:
            if count not in self._starts:
                used = dict(enumerate(self._wanted[:count]))
                self._starts[count] = accelerated(self._baseline, used, self._options)
            return self._starts[count]

    def _searched(self, start: Baseline, limits: Limits) -> Trial:
        if not limits.max_instructions:
            return trials.unchanged(start)
        bench = start.bench
        step = f"Searching {bench.program.name} at {limits.ports}"
        self._options.progress(step)
        propose = search_for_size if bench.objective == "size" else proposals
        trial = trials.best_trial(start, partial(propose, core=bench.core, limits=limits))
        if limits.state_bits:
            self._options.progress(f"{step}, with state")
            stateful = search_with_state(start, limits)
            trial = trials.best([trial, stateful]).with_status_of(stateful.selection)
        return trial
