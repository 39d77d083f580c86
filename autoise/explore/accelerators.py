"""Programs that hand functions to accelerators."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autoise import _native
from autoise.check import host
from autoise.designs.compiler import compile_design
from autoise.designs.design import Design
from autoise.designs.wrappers import functions_of
from autoise.errors import AutoiseError, VerificationError
from autoise.llvm import recipes
from autoise.model.bindings import BUS
from autoise.model.instruction import Instruction
from autoise.stages.harness import Harness


def requested(harnesses: Sequence[Harness]) -> list[list[Design | None]]:
    """For each function in `--accelerate`, its design in each program that has it.

    The first such program decides what the accelerator computes.
    """
    options, found = harnesses[0].options, []
    for name in dict.fromkeys(options.accelerate):
        first, *others = [h for h in harnesses if _has_function(h, name)] or harnesses[:1]
        if re.fullmatch(r"(ise|acc|state_move)\d+" if options.state else r"ise\d+", name):
            raise AutoiseError(
                f"{first.program.place}: '{name}' cannot be an accelerator: new instructions get "
                "names of that form; rename the function"
            )
        design = compile_design(first.program, first.core, name, BUS)
        if not _has_function(first, name):
            raise AutoiseError(
                f"{first.program.place}: the program has no function '{name}' that it uses"
            )
        if design.reads_after_writing:
            first.warn(
                f"'{name}' reads one array after writing another, and its accelerator reads "
                "everything first; they differ if a caller lets those arrays overlap"
            )
        designs = {first: design, **{h: served(h, design.instruction, name) for h in others}}
        found.append([designs.get(harness) for harness in harnesses])
    return found


def accelerated(
    harness: Harness, designs: Sequence[Design], all_: Sequence[Instruction]
) -> Harness:
    """The program with `all_` the accelerators on its bus, of which it uses those of `designs`."""
    try:
        return harness.with_designs(designs, all_) if designs else harness
    except VerificationError as error:
        if not (suspects := [f"'{d.function}'" for d in designs if d.reads_after_writing]):
            raise
        raise VerificationError(
            f"{harness.program.place}: the program behaves differently with its accelerators, "
            f"probably because it passes overlapping arrays to {' or '.join(suspects)}, which "
            "reads one array after writing another; an accelerator reads everything first"
        ) from error


def served(harness: Harness, accelerator: Instruction, function: str) -> Design | None:
    """The program's function of this name, if the accelerator computes the same. Warns if not."""
    try:
        design = compile_design(harness.program, harness.core, function, BUS)
        functions_of(harness.written(recipes.REFERENCE.source_flags), harness.program, design)
    except AutoiseError as error:
        harness.warnings.append(f"{error}; so that accelerator is not used")
        return None
    if _behaviour(design.instruction) == _behaviour(accelerator):
        return replace(design, instruction=accelerator)
    harness.warn(
        f"'{function}' is not the function that the accelerator of that name was made from, so "
        "that is not used"
    )
    return None


def _has_function(harness: Harness, name: str) -> bool:
    source = harness.written(recipes.REFERENCE.source_flags)
    return name == harness.program.function or name in source.functions


def _behaviour(accelerator: Instruction) -> object:
    """What its words are, and its results for fixed inputs. Its steps may be in any form."""
    datapath = accelerator.datapath
    computed = _native.evaluate(datapath, host.cases(datapath.inputs), 0)
    results = [[steps[output] for output in datapath.outputs] for steps in computed]
    return accelerator.model_dump(include={"words"}), results
