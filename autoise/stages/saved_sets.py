"""A saved set as one core has it."""

import math
from collections.abc import Collection
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.hardware.building import for_another_core
from autoise.inputs.cores import clock_of, not_hosted
from autoise.inputs.sets import read_set
from autoise.model.bindings import as_saved, members_of
from autoise.model.core import Core
from autoise.model.instruction_set import InstructionSet
from autoise.targets.assignment import with_encodings, without_encodings
from autoise.targets.target import target_of, target_of_isa


def set_for(core: Core, path: str | Path | None, drop: Collection[str] = ()) -> InstructionSet:
    """On another core, or at another clock, its latencies are modelled again.

    It keeps its encodings, unless they are those of another target.
    """
    if not path:
        return InstructionSet(
            isa=core.isa, core=core.name, ports=core.ports, recipe="", instructions=()
        )
    saved = read_set(path, drop)
    for member in saved.instructions:
        for kind in ["loops"] if member.repetition else member.kinds:
            if kind not in core.hosts:
                raise AutoiseError(f"{path}: '{member.name}' cannot run: {not_hosted(kind, core)}")
    for member in (*saved.instructions, *saved.accelerators):
        if reason := member.misfit(target_of(core).WORD_BITS):
            raise AutoiseError(f"{path}: '{member.name}' cannot run on {core.name}: {reason}")
    if target_of_isa(saved.isa).NAME != target_of(core).NAME:
        moved = {"isa": core.isa, "reserved": core.reserved}
        saved = with_encodings(without_encodings(saved).model_copy(update=moved))
    if saved.core == core.name and clock_of(saved) in (math.inf, core.cycle_delay):
        return saved
    members = [for_another_core(member, core.host) for member in members_of(saved)]
    changes = {"isa": core.isa, "core": core.name, "cycle_delay": core.cycle_delay}
    return saved.model_copy(update=changes | as_saved(members))
