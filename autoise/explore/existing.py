"""The saved set that a search adds to. Without one, this is an empty set."""

from collections.abc import Sequence
from dataclasses import replace
from threading import Lock

from autoise.explore import accelerators, given
from autoise.explore.workloads import Workload
from autoise.model.bindings import in_registers, members_of
from autoise.model.dataflow import Selection
from autoise.model.instruction import loops_among, state_registers
from autoise.model.instruction_set import InstructionSet
from autoise.model.result import Run
from autoise.search.select import Limits
from autoise.stages.contest import Verdict
from autoise.stages.harness import Harness


class ExistingSet:
    """What it takes of the limits, and which of its members are still to be placed."""

    def __init__(self, workload: Workload, harnesses: Sequence[Harness]) -> None:
        saved, self._host = workload.existing, workload.core.host
        self.members = members_of(saved) if saved else ()
        self.names = (*(member.name for member in self.members), *workload.dropped)
        self.harnesses = [_using(harness, saved) for harness in harnesses] if saved else harnesses
        """The programs with its accelerators, and with the intrinsics that they call."""
        called = {member for harness in self.harnesses for member in harness.wrapped}
        uncalled = [member for member in in_registers(self.members) if member not in called]
        self.loops = loops_among(uncalled)
        self.unplaced = [member for member in uncalled if not member.repetition]
        self.lock = Lock()

    def leaves(self, limits: Limits) -> Limits:
        """It counts towards the area, and towards no other limit."""
        if not self.names:
            return limits
        left = limits.beside(self.members, self._host)
        return replace(
            left,
            max_instructions=limits.max_instructions,
            max_area=left.max_area and max(0, left.max_area),
            taken_names=self.names,
            taken_registers=tuple(register.number for register in state_registers(self.members)),
        )

    def matched(self, selection: Selection, harness: Harness) -> Verdict:
        """One program of several, with the set and what was selected for them all."""
        own = (member for member in in_registers(self.members) if not member.repetition)
        members = dict.fromkeys((*own, *selection.instructions))
        return given.by_matching(harness, [m for m in members if m not in harness.wrapped])

    def noted(self, run: Run, alone: Verdict) -> Run:
        """With which instructions are its own, and what it gives `alone`."""
        own = {member.name for member in self.members}
        uses = (use.model_copy(update={"is_existing": use.name in own}) for use in run.instructions)
        changes = {"instructions": tuple(uses), "existing_cycles": alone.build.cycles}
        return run.model_copy(update=changes)


def _using(harness: Harness, saved: InstructionSet) -> Harness:
    given.warn_of_shared_encodings(harness, saved)
    start = accelerators.with_saved(harness, saved.accelerators)
    # Those that it has no use for still take their addresses.
    start = start if start.wrapped else start.beside(saved.accelerators)
    return given.with_intrinsics(start, saved.instructions) or start
