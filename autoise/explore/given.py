"""Trials of instructions that are already chosen: a saved set, or a user's designs."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from autoise import _native
from autoise.check import equivalence
from autoise.compiler import ir
from autoise.compiler.designs import Design, with_designs
from autoise.compiler.intrinsics import called_intrinsics, with_intrinsics
from autoise.explore import trials
from autoise.explore.baseline import Baseline, Profiled
from autoise.explore.stateful import match_with_state
from autoise.explore.trials import Proposal, Trial
from autoise.explore.workbench import Build, Workbench
from autoise.exporters.formats import header
from autoise.inputs.cores import bundled_cores, load_core
from autoise.inputs.records import read_saved
from autoise.llvm import recipes
from autoise.model.core import Core
from autoise.model.dataflow import COST_PER_CYCLE, Selection
from autoise.model.instruction import Instruction, InstructionSet
from autoise.options import Options
from autoise.saving import save_files
from autoise.search.matching import drafts
from autoise.targets.context import accesses
from autoise.targets.encoding import encode


def set_for(core: Core, path: str | Path | None) -> InstructionSet:
    """On another core, or at another clock, a saved set's latencies are modelled again."""
    if not path:
        return InstructionSet(
            isa=core.isa, core=core.name, ports=core.ports, recipe="", instructions=()
        )
    saved = read_saved(Path(path), InstructionSet)
    clock = saved.cycle_delay
    if clock is None and saved.core in bundled_cores():
        clock = load_core(saved.core).cycle_delay
    if saved.core == core.name and clock in (None, core.cycle_delay):
        return saved
    changes: dict[str, object] = {
        "isa": core.isa,
        "core": core.name,
        "cycle_delay": core.cycle_delay,
    }
    for key in ("instructions", "accelerators"):
        changes[key] = tuple(
            each.model_copy(update={"latency": _native.price(each.datapath, core.cycle_delay)[0]})
            for each in getattr(saved, key)
        )
    return saved.model_copy(update=changes)


@contextmanager
def with_header(options: Options, ises: InstructionSet) -> Iterator[Options]:
    """Lets a program include `autoise.h`, as plain C, whether or not it has its own copy."""
    with tempfile.TemporaryDirectory() as folder:
        save_files(header.files(ises), Path(folder), "the header")
        yield replace(
            options, cflags=[*options.cflags, "-DAUTOISE_PORTABLE", f"-idirafter{folder}"]
        )


def warn_of_shared_encodings(bench: Workbench, saved: InstructionSet) -> None:
    """A saved set cannot make way for the program's own custom words."""
    encoded = zip(saved.instructions, encode(saved.instructions, saved.reserved), strict=True)
    users = {
        number: f"'{each.name}'"
        for each, words in encoded
        for word in words
        for number in word.functions
    }
    for access in accesses(saved.instructions, saved.reserved):
        users[access.word.function] = "saving and restoring the unit"
    bench.warnings += [
        f"{bench.program.place}: its inline assembly already uses the function number {number}, "
        f"which the set takes for {users[number]}; one core cannot have both"
        for number in sorted(bench.own_functions & users.keys())
    ]


def by_matching(baseline: Baseline, instructions: Sequence[Instruction]) -> Trial:
    """Uses the instructions wherever the same operations appear."""
    if not instructions:
        return trials.unchanged(baseline)
    core, stateless = baseline.bench.core, [each for each in instructions if not each.state]

    def matched(code: Profiled) -> list[Proposal]:
        found = drafts(code.graph, stateless, core)
        return [Proposal(code, draft, given=instructions) for draft in found]

    trial = trials.best_trial(baseline, matched)
    if len(stateless) == len(instructions):
        return trial
    stateful = match_with_state(baseline, instructions)
    return trials.best([trial, stateful]).with_status_of(stateful.selection)


def by_intrinsics(baseline: Baseline, instructions: Sequence[Instruction]) -> Trial | None:
    """Uses the instructions where the program calls them, if it does, and nowhere else."""
    bench, place = baseline.bench, baseline.bench.program.place
    if not called_intrinsics(bench.source(recipes.REFERENCE.source_flags), instructions):
        return None
    bench.warnings.append(
        f"{place}: the baseline runs the intrinsics' portable C, so for a fair speedup compare "
        "these cycles with those of the program as it was without them"
    )
    build = _fastest_rebuild(
        baseline,
        instructions,
        lambda source: with_intrinsics(
            source, instructions, bench.target, place, bench.core.reserved
        ),
    )
    if not build:
        bench.warnings.append(
            f"{place}: the intrinsics are not used: no build with them fits in "
            f"{bench.max_code_size:,} bytes of code"
        )
        trial = trials.unchanged(baseline)
        return trial.with_status_of(trial.selection.unproven())
    # Nothing was selected, so there is no prediction either.
    return Trial(build, Selection(tuple(instructions), optimal=True, gap=0.0), build.cycles)


def by_calls(baseline: Baseline, designs: dict[str, Design]) -> Trial:
    """Uses each design's instruction wherever the program calls the design's function."""
    bench = baseline.bench
    instructions = tuple(design.instruction for design in designs.values())
    for design in designs.values():
        alone = Selection((design.instruction,), (design.site,))
        equivalence.check(design.graph, alone, bench.program.place)
    build = _fastest_rebuild(
        baseline, instructions, lambda source: with_designs(source, designs, bench.core.reserved)
    )
    if not build or not any(uses := build.execution.uses(instructions)):
        return trials.unchanged(baseline)
    savings = tuple(
        round(calls * (design.software_cycles - design.instruction.latency) * COST_PER_CYCLE)
        for calls, design in zip(uses, designs.values(), strict=True)
    )
    estimate = max(baseline.floor, baseline.fastest.cycles - sum(savings) / COST_PER_CYCLE)
    lines = [
        {node.line for node in it.graph.dataflow.nodes if node.line} for it in designs.values()
    ]
    return Trial(
        build, Selection(instructions, (), savings, optimal=True, gap=0.0), round(estimate), lines
    )


def _fastest_rebuild(
    baseline: Baseline, instructions: Sequence[Instruction], edit: Callable[[ir.Module], str]
) -> Build | None:
    """`edit` puts the instructions into the unoptimised module."""
    bench, builds = baseline.bench, []
    tried = [*(each.original.recipe for each in baseline.profiled), recipes.USUAL[-1]]
    for recipe in dict.fromkeys(tried):
        text = edit(bench.source(recipe.source_flags))
        builds.append(bench.build(recipe, bench.optimise(recipe, text), instructions))
        bench.insist(builds[-1].execution)
    return bench.best(bench.polish(bench.best(builds) or builds[0], baseline.had_second_pass))
