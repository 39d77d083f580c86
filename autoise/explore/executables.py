"""`simulate` for an executable that was linked elsewhere: the pipeline's last stage alone."""

import hashlib
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.explore.results import KEPT_OUTPUT, output_of
from autoise.inputs.cores import bundled_cores, load_core
from autoise.inputs.executables import load_executable
from autoise.markup.text import and_list
from autoise.model.bindings import members_of
from autoise.model.core import Core
from autoise.model.executable import Executable, ExecutableResult, ExecutableRun, InstructionCount
from autoise.model.record import legible
from autoise.model.symbols import demangled
from autoise.options import Options
from autoise.parallel import interruptible
from autoise.simulator.linked import run_executable
from autoise.stages.saved_sets import set_for
from autoise.targets.assignment import core_with
from autoise.targets.target import target_of

_FOR_SOURCES = {
    "-I": "include_dirs",
    "-D": "defines",
    "--cflags": "cflags",
    "--arg": "args",
    "--input": "inputs",
    "--drive": "drive",
    "--setup": "setup",
    "--executable": "executable",
    "--max-code-size": "max_code_size",
    "--synthesize": "synthesize",
    "--liberty": "liberty",
    "--dump": "dump",
}


def check_options(path: Path, on: str, options: Options) -> None:
    unfit = [flag for flag, name in _FOR_SOURCES.items() if getattr(options, name)]
    if unfit := unfit + [f"--on {on}"] * (on != "builtin"):
        raise AutoiseError(
            f"{path}: an executable runs as it is, on the built-in simulator, so it cannot take "
            f"{and_list(unfit)}"
        )


@interruptible
def simulated(path: Path, ises: str | Path | None, options: Options) -> ExecutableResult:
    executable, name = load_executable(path), legible(path.stem)
    core = _core_for(executable, options.core)
    saved = set_for(core, ises, options.drop)
    core, members = core_with(saved, core), members_of(saved)
    options.progress(f"Running {name}")
    ran = run_executable(executable, core, members, str(ises) if ises else None, options)
    execution, outcome, warnings = ran.execution, ran.execution.outcome, ran.warnings
    uses = execution.uses(members)
    if members and not any(uses):
        where = f"'{options.function}'" if options.function else "the program"
        warnings.append(f"{path}: {where} uses none of the instructions of {ises}")
    counts = (
        InstructionCount(
            name=member.name,
            inputs=member.ports.inputs,
            outputs=member.ports.outputs,
            latency=member.latency,
            uses=count,
            iterations=work.iterations if member.repetition else None,
            loads=work.loads,
            stores=work.stores,
        )
        for member, count, work in zip(members, uses, execution.work(members), strict=True)
    )
    run = ExecutableRun(
        variant=name,
        function=options.function and demangled(options.function),
        calls=ran.calls if options.function else None,
        core=core.name,
        isa=core.isa,
        timing="scheduled" if core.issue else "simulated",
        measured_cycles=execution.cycles,
        measured_retired=execution.retired,
        program_cycles=outcome.total_cycles,
        program_retired=outcome.total_retired,
        **output_of(execution),
        stderr=outcome.stderr[:KEPT_OUTPUT].decode(errors="replace"),
        interrupts=ran.interrupts,
        instructions=tuple(counts),
        mix=execution.mix,
        profile=ran.profile,
        refused_calls=tuple(outcome.refusals),
    )
    digest = hashlib.sha256(executable.elf).hexdigest()
    return ExecutableResult(
        name=name, executable_sha256=digest, warnings=tuple(warnings), runs=(run,)
    )


def _core_for(executable: Executable, chosen: str | Path | None) -> Core:
    """Without a choice, the default core, or else the plainest bundled one that can run it."""

    def suits(core: Core) -> bool:
        target = target_of(core)
        return (executable.machine, executable.word_bits) == (target.ELF_MACHINE, target.WORD_BITS)

    def misfit(core: Core) -> tuple[int, int]:
        extensions = target_of(core).EXTENSIONS
        return len(executable.extensions - extensions), len(extensions)

    core = load_core(chosen)
    if chosen and suits(core):
        return core
    best = min(filter(suits, map(load_core, [None, *bundled_cores()])), key=misfit, default=None)
    if best and not chosen:
        return best
    if executable.machine == target_of(core).ELF_MACHINE:
        cause = (
            f"it is a {executable.word_bits}-bit executable, which the core {core.name} cannot run"
        )
        cause += f"; --core {best.name} can" if best else ""
    elif best:
        cause = (
            f"it is for {target_of(best).NAME}, but the core {core.name} is {target_of(core).NAME}"
        )
    else:
        known = and_list(sorted({target_of(load_core(name)).NAME for name in bundled_cores()}))
        kind = f"ELF machine {executable.machine}{', 64-bit' * (executable.word_bits == 64)}"
        cause = f"it is for another ISA ({kind}); the cores are {known}"
    raise AutoiseError(f"{executable.place}: {cause}")
