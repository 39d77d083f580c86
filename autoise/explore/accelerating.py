"""Programs that hand functions to accelerators."""

import re
from collections.abc import Mapping, Sequence

from autoise.compiler.accelerators import (
    Accelerated,
    function_to_replace,
    read_accelerator,
    with_drivers,
)
from autoise.errors import AutoiseError, VerificationError
from autoise.explore.baseline import Baseline, establish
from autoise.explore.workbench import Workbench
from autoise.llvm import recipes
from autoise.model.instruction import Accelerator
from autoise.options import Options


def read_accelerators(bench: Workbench, options: Options) -> list[Accelerated]:
    functions = dict.fromkeys(options.accelerate)
    taken = r"(ise|acc|state_move)\d+" if options.state else r"ise\d+"
    for name in functions:
        if re.fullmatch(taken, name):
            raise AutoiseError(
                f"{bench.program.place}: '{name}' cannot be an accelerator: new instructions get "
                "names of that form; rename the function"
            )
    found = [read_accelerator(bench.program, bench.core, name) for name in functions]
    bench.warnings += [
        f"{bench.program.place}: '{each.function}' reads one array after writing another, and its "
        "accelerator reads everything first; they differ if a caller lets those arrays overlap"
        for each in found
        if each.reads_after_writing
    ]
    return found


def accelerated(
    baseline: Baseline,
    used: Mapping[int, Accelerated],
    options: Options,
    attached: Sequence[Accelerator] = (),
) -> Baseline:
    """A new start for the search. `used` is numbered as in `attached`, by default just those."""
    if not used:
        return baseline
    bench = baseline.bench
    attached = attached or [each.accelerator for each in used.values()]
    try:
        driving = bench.edited(lambda module: with_drivers(module, bench.program, used), attached)
    except VerificationError as error:
        suspects = [f"'{each.function}'" for each in used.values() if each.reads_after_writing]
        if not suspects:
            raise
        raise VerificationError(
            f"{bench.program.place}: the program behaves differently with its accelerators, "
            f"probably because it passes overlapping arrays to {' or '.join(suspects)}, which "
            "reads one array after writing another; an accelerator reads everything first"
        ) from error
    return establish(
        driving, options.progress, recipes.AS_WRITTEN.name in baseline.recipes, like=baseline
    )


def with_saved(baseline: Baseline, saved: Sequence[Accelerator], options: Options) -> Baseline:
    """Each accelerator serves the function of its name, if that still computes the same."""
    bench, used = baseline.bench, {}
    source = bench.source(recipes.REFERENCE.source_flags)
    for number, accelerator in enumerate(saved):
        try:
            found = read_accelerator(bench.program, bench.core, accelerator.name)
            function_to_replace(source, bench.program, accelerator.name)
        except AutoiseError as error:
            bench.warnings.append(f"{error}; so that accelerator is not used")
            continue
        if found.accelerator.datapath == accelerator.datapath:
            used[number] = found
        else:
            bench.warnings.append(
                f"{bench.program.place}: '{accelerator.name}' is not the function that the "
                "accelerator of that name was made from, so that is not used"
            )
    return accelerated(baseline, used, options, saved)
