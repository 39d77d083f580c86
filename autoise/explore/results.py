"""Turns trials into a `Result`."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from autoise import cache
from autoise.explore.baseline import Baseline
from autoise.explore.listing import LineCycles, listing
from autoise.explore.trials import Trial
from autoise.explore.workbench import Build
from autoise.hardware.c_source import c_of
from autoise.hardware.energy import added_area
from autoise.hardware.standard import contained_instructions
from autoise.llvm import clang, zig
from autoise.llvm.recipes import Scheduler
from autoise.model.core import Core
from autoise.model.dataflow import COST_PER_CYCLE
from autoise.model.instruction import Accelerator, Instruction, accelerator_address
from autoise.model.program import Program
from autoise.model.record import Message, Record
from autoise.model.result import (
    BuildDetails,
    InstructionUse,
    Result,
    RewrittenProgram,
    Run,
    ceiling_of,
    file_name,
    numbered,
)
from autoise.search.select import Limits
from autoise.simulator.external import Counts, Measured
from autoise.targets.target import target_of

# In bytes. A sweep repeats it in every run.
_KEPT_OUTPUT = 64 << 10


class Summary(Record):
    """What a result needs to know of a baseline, besides its runs."""

    warnings: tuple[Message, ...]
    line_cycles: LineCycles
    behaviour: str
    """A digest of its output and exit status."""


def summary_of(baseline: Baseline) -> Summary:
    outcome = baseline.fastest.execution.outcome
    return Summary(
        warnings=tuple(baseline.bench.warnings),
        line_cycles=baseline.line_cycles,
        behaviour=cache.digest([outcome.stdout, str(outcome.exit_code)]),
    )


def make_run(
    baseline: Baseline,
    limits: Limits,
    trial: Trial,
    given: Sequence[Instruction] = (),
    external: Measured | None = None,
) -> Run:
    """Instructions that are `given` are listed even if the program has no use for them."""
    bench, base, build, selection = baseline.bench, baseline.fastest, trial.build, trial.selection
    instructions = given or selection.instructions
    before, after = external.counts if external else (_counts(base), _counts(build))
    accelerators = build.execution.setup.accelerators
    uses = build.execution.uses(instructions) + build.execution.accelerations
    modelled = [*selection.savings] or [0] * len(instructions)
    modelled += _savings_of(
        accelerators,
        uses[len(instructions) :],
        base.cycles - build.cycles - sum(modelled) // COST_PER_CYCLE,
    )
    addresses = [None] * len(instructions) + [*map(accelerator_address, range(len(accelerators)))]
    saved = _apportion(
        before.cycles - after.cycles,
        [max(it, 1) * bool(n) for it, n in zip(modelled, uses, strict=True)],
    )
    described = tuple(
        InstructionUse(
            name=instruction.name,
            inputs=instruction.ports.inputs,
            outputs=instruction.ports.outputs,
            state_bits=sum(register.bits for register in instruction.state),
            operations=len(instruction.datapath.steps),
            latency=instruction.latency,
            area=instruction.area,
            uses=uses[index],
            cycles_saved=saved[index],
            c=c_of(instruction),
            contains=() if addresses[index] else contained_instructions(instruction.datapath),
            lines=tuple(map(str, sorted(trial.lines[index]))) if index < len(trial.lines) else (),
            datapath=instruction.datapath,
            state_reads=instruction.state_reads,
            state_writes=instruction.state_writes,
            address=addresses[index],
            words=instruction.words if isinstance(instruction, Accelerator) else (),
        )
        for index, instruction in enumerate((*instructions, *accelerators))
    )
    estimate = trial.estimate
    if external:
        # The model counts the built-in simulator's cycles. With no selection it predicts nothing.
        scaled = max(1, round(estimate * before.cycles / base.cycles))
        estimate = scaled if selection.savings else after.cycles
    outcome = build.execution.outcome
    printed = outcome.stdout
    assert outcome.exit_code is not None, "a build that faults is never chosen"
    return Run(
        variant=bench.program.name,
        function=bench.program.function,
        core=bench.core.name,
        cycle_delay=bench.core.cycle_delay,
        isa=bench.core.isa,
        timing="scheduled" if bench.core.issue and not external else "simulated",
        ports=str(limits.ports),
        area_budget=limits.max_area,
        base_cycles=before.cycles,
        base_retired=before.retired,
        estimated_cycles=estimate,
        measured_cycles=after.cycles,
        measured_retired=after.retired,
        # Any difference has raised `VerificationError` by now.
        verified=True,
        stdout=printed[:_KEPT_OUTPUT].decode(errors="replace"),
        stdout_size=len(printed),
        stdout_sha256=hashlib.sha256(printed).hexdigest(),
        exit_code=outcome.exit_code,
        optimal=selection.optimal,
        gap=selection.gap,
        cut_short=selection.cut_short,
        area=added_area(instructions, accelerators),
        core_area=bench.core.area,
        instructions=described,
        objective=bench.objective,
        base_build=_details(base, before)
        if external or bench.objective == "cycles"
        else _best_details(baseline),
        build=_details(build, after),
        base_recipes=baseline.recipes,
        profile=baseline.profile,
        opaque=tuple(bench.opaque),
        refused_calls=tuple(outcome.refusals),
        reserved=bench.core.reserved,
        generated_inputs=bench.program.generated_inputs,
        simulator=external.simulator if external else "builtin",
        builtin_cycles=(base.cycles, build.cycles) if external else None,
        program=RewrittenProgram(
            partial(_program, build.text, build.execution.elf, bench.core, build.scheduler)
        ),
    )


def make_result(
    name: str,
    core: Core,
    summaries: Mapping[Program, Summary],
    runs: Sequence[Run],
    ranked: bool = False,
) -> Result:
    warnings = [warning for each in summaries.values() for warning in sorted(set(each.warnings))]
    runs = [_with_ceiling(run, runs) for run in runs]
    if ranked:
        runs = [_ranked(run, runs) for run in runs]
        warnings += _disagreements(summaries)
    return Result(
        name=name,
        ranked=ranked,
        compiler=zig.clang_version(),
        target_flags=target_of(core).target_flags(core.isa),
        warnings=tuple(warnings),
        energy_source=core.energy.source if core.energy else None,
        runs=tuple(_with_paths(runs)),
        listings={
            it.name: listing(it, own.line_cycles, [run for run in runs if run.variant == it.name])
            for it, own in summaries.items()
        },
    )


def _apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares that add up to `total`."""
    ends = [
        total * sum(weights[:count]) // (sum(weights) or 1) for count in range(len(weights) + 1)
    ]
    return [end - start for start, end in itertools.pairwise(ends)]


def _savings_of(accelerators: Sequence[Instruction], uses: Sequence[int], cycles: int) -> list[int]:
    """As costs. They share what the instructions do not explain, by the operations that they do."""
    work = [
        count * len(each.datapath.steps) for count, each in zip(uses, accelerators, strict=True)
    ]
    return _apportion(max(0, cycles) * COST_PER_CYCLE, work)


def _best_details(baseline: Baseline) -> BuildDetails:
    """No speedup is against a build that was chosen for something else."""
    details = _details(baseline.best, _counts(baseline.best))
    return details.model_copy(update={"program_cycles": _counts(baseline.fastest).program_cycles})


def _counts(build: Build) -> Counts:
    return Counts(build.cycles, build.execution.retired, build.execution.outcome.total_cycles)


def _program(text: str, elf: bytes, core: Core, scheduler: Scheduler) -> tuple[bytes, bytes, bytes]:
    return text.encode(), clang.assembly(text, core, scheduler), elf


def _details(build: Build, counts: Counts) -> BuildDetails:
    energy = build.energy(counts.cycles)
    return BuildDetails(
        recipe=build.recipe.name,
        flags=(*build.recipe.source_flags, *build.recipe.flags),
        second_pass=build.is_reoptimised,
        scheduler=" ".join(
            flag for flag in (build.scheduler.tuning, *build.scheduler.flags) if flag != "-mllvm"
        ),
        code_size=build.execution.code_size,
        program_cycles=counts.program_cycles,
        mix=build.execution.mix,
        energy=energy and round(energy, 1),
    )


def _with_ceiling(run: Run, runs: Sequence[Run]) -> Run:
    ceiling = ceiling_of([other for other in runs if other.variant == run.variant])
    return run.model_copy(update={"profile": run.profile.model_copy(update={"ceiling": ceiling})})


def _ranked(run: Run, runs: Sequence[Run]) -> Run:
    rivals = [it for it in runs if (it.ports, it.area_budget) == (run.ports, run.area_budget)]

    def rank(cycles: str) -> int:
        return 1 + sum(getattr(rival, cycles) < getattr(run, cycles) for rival in rivals)

    return run.model_copy(
        update={
            "rank_before": rank("base_cycles"),
            "rank_estimated": rank("estimated_cycles"),
            "rank_after": rank("measured_cycles"),
        }
    )


def _disagreements(summaries: Mapping[Program, Summary]) -> list[str]:
    (first, expected), *others = summaries.items()
    return [
        f"{program.name} and {first.name} give different results (output or exit status), so they "
        "may not be doing the same job"
        for program, summary in others
        if summary.behaviour != expected.behaviour
    ]


def _with_paths(runs: Sequence[Run]) -> list[Run]:
    taken: Counter[str] = Counter()
    placed = []
    for run in runs:
        area = "" if run.area_budget is None else f"-{run.area_budget}ge"
        stem = f"{file_name(run.variant)}-{run.ports.replace('/', 'r')}w{area}"
        placed.append(run.model_copy(update={"ises": f"ises/{numbered(stem, taken)}.json"}))
    return placed
