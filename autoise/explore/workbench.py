"""Builds and runs one program, and holds every build to the behaviour of the first."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from autoise.check import runs
from autoise.check.accounting import replaced_cycles
from autoise.compiler import ir
from autoise.compiler.own_words import own_functions
from autoise.compiler.rewrite import with_instructions_pinned
from autoise.errors import AutoiseError, VerificationError
from autoise.hardware.energy import added_area, picojoules
from autoise.llvm import clang, frontend, recipes
from autoise.llvm.generated_main import with_driver
from autoise.llvm.recipes import Recipe, Scheduler
from autoise.model.core import Core
from autoise.model.instruction import Accelerator, Instruction
from autoise.model.program import Program
from autoise.model.result import Objective
from autoise.options import Options
from autoise.parallel import parallel_map
from autoise.passes import markers, secrets, unrolling
from autoise.passes.words.overflow import with_plain_carries
from autoise.simulator.builtin import Execution, execute
from autoise.simulator.faults import check_first_run, describe_fault
from autoise.targets.target import target_of

# The flat recipe can multiply the size of what it is given, in IR instructions, and LLVM's time
# grows faster still.
_MAX_SIZE_TO_FLATTEN = 8000
_MAX_SIZE_AFTER_FLATTENING = 20_000
# A run this short is over sooner than optimised code for it could be generated.
_BRIEF_RUN = 5_000_000
_KEPT_BY_SECOND_PASS = 0.75
_SLOWDOWN_BY_MARKERS = 8


@dataclass(frozen=True)
class Build:
    recipe: Recipe
    text: str
    """The IR that code was generated from."""
    execution: Execution
    instructions: Sequence[Instruction] = ()
    rescheduled_by: Scheduler | None = None
    is_reoptimised: bool = False
    objective: Objective = "cycles"

    @property
    def cycles(self) -> int:
        return self.execution.cycles

    @property
    def cost(self) -> tuple[float, int]:
        """What is to be minimised, and then the cycles."""
        if self.objective == "energy":
            return self.energy() or 0, self.cycles
        return self.execution.code_size if self.objective == "size" else self.cycles, self.cycles

    @cached_property
    def area(self) -> int:
        return added_area(self.instructions, self.execution.setup.accelerators)

    def energy(self, cycles: int | None = None) -> float | None:
        """`cycles` may be another simulator's."""
        execution, setup = self.execution, self.execution.setup
        if not setup.core.energy:
            return None
        uses = execution.uses(self.instructions) + execution.accelerations
        logic = zip(uses, (*self.instructions, *setup.accelerators), strict=True)
        gates = sum(count * each.area for count, each in logic)
        return picojoules(setup.core.energy, cycles or self.cycles, execution.mix, self.area, gates)

    @property
    def scheduler(self) -> Scheduler:
        return self.rescheduled_by or target_of(self.execution.setup.core).SCHEDULERS[0]


def can_flatten(module: ir.Module) -> bool:
    return module.inlined_size(never_inlined=frontend.MEASURED) <= _MAX_SIZE_TO_FLATTEN


def open_workbench(program: Program, core: Core, options: Options) -> "Workbench":
    if options.minimize == "energy" and not core.energy:
        raise AutoiseError(f"--minimize energy needs an [energy] table in the profile {core.name}")
    options.progress(f"Compiling and running {program.name}")
    program = frontend.packed(program, core)
    if "main" not in frontend.link_sources(program, core).functions:
        program = with_driver(program, core, options.args)
    elif options.args:
        raise AutoiseError(
            f"{program.place}: --arg is for a kernel without a 'main'; "
            "use --argv for a program's arguments"
        )
    return Workbench(program, core, options.run_limit, options.max_code_size, options.minimize)


class Workbench:
    def __init__(
        self,
        program: Program,
        core: Core,
        run_limit: int,
        max_code_size: int | None = None,
        objective: Objective = "cycles",
    ) -> None:
        self.objective = objective
        self.accelerators: Sequence[Accelerator] = ()
        self.program, self.core, self.max_code_size = program, core, max_code_size
        self.target = target_of(core)
        self.warnings: list[str] = []
        self.opaque: list[str] = []
        """Where the optimiser is kept from removing work that the source asks for."""
        self.own_functions = own_functions(program, core)
        """The function numbers of the program's own custom words."""
        self.written = cache(partial(frontend.load, program, core))
        """The unoptimised module, given the front end's flags."""
        self.source: Callable[[tuple[str, ...]], ir.Module] = self.written
        """That module as the recipes get it."""
        self._counts: dict[str, tuple[ir.Module, Counter[ir.Block]]] = {}
        self._run_limit = run_limit
        self.reference = self._first_build()
        self.warnings += check_first_run(self.reference.execution, program)

    def change_source(self, source: Callable[[tuple[str, ...]], ir.Module]) -> None:
        """To one that means the same, but with which the optimiser may do less."""
        self.source, before = source, self.reference
        self.reference = self._first_build()
        check_first_run(self.reference.execution, self.program)
        self.agrees(before)

    def _first_build(self) -> Build:
        module = self.optimise(recipes.REFERENCE)
        execution = self.run(module.text, module, limit=self._run_limit)
        return Build(recipes.REFERENCE, module.text, execution, objective=self.objective)

    def edited(
        self, edit: Callable[[ir.Module], ir.Module], accelerators: Sequence[Accelerator]
    ) -> "Workbench":
        """For the program with `edit` made to its unoptimised IR, which must change no result."""
        other = copy.copy(self)
        other.source = cache(lambda flags: edit(self.source(flags)))
        other.accelerators = accelerators
        other.reference = other.build(recipes.REFERENCE, other.optimise(recipes.REFERENCE))
        self.insist(other.reference.execution)
        return other

    def optimise(self, recipe: Recipe, text: str | None = None) -> ir.Module:
        """`text` is the program's own IR unless it is given."""
        text = text or self.source(recipe.source_flags).text
        text = unrolling.marks_enforced(text) if recipe == recipes.FLAT else text
        module = clang.optimise(text, recipe, self.core, self.program.place)
        if not secrets.has_unwritten_branch(module):
            return module
        # A select on a value that a loop does not change becomes a branch between two loops.
        unswitched, recipe = module, replace(recipe, flags=recipe.flags + recipes.NO_UNSWITCHING)
        module = clang.optimise(text, recipe, self.core, self.program.place)
        return module if secrets.has_unwritten_select(module) else unswitched

    def build(
        self, recipe: Recipe, module: ir.Module, instructions: Sequence[Instruction] = ()
    ) -> Build:
        return Build(
            recipe,
            module.text,
            self.run(module.text, module, instructions),
            instructions,
            objective=self.objective,
        )

    def run(
        self,
        text: str,
        module: ir.Module,
        instructions: Sequence[Instruction] = (),
        scheduler: Scheduler | None = None,
        limit: int | None = None,
    ) -> Execution:
        """`text` is `module`, or `module` with other function bodies."""
        limit = limit or 10 * self.reference.execution.outcome.total_retired + 1_000_000
        elf = clang.link(text, self.core, self.program.place, scheduler)
        return execute(elf, module, self.program, self.core, limit, instructions, self.accelerators)

    def run_marked(
        self, text: str, module: ir.Module, scheduler: Scheduler | None = None
    ) -> Execution:
        """Markers take time, and may keep work that the reference has lost."""
        return self.run(
            text, module, (), scheduler, _SLOWDOWN_BY_MARKERS * self._run_limit + 1_000_000
        )

    def block_counts(self, module: ir.Module) -> tuple[ir.Module, Counter[ir.Block]]:
        """The optimised module as it is searched, and its blocks' executions while measuring."""
        if module.text not in self._counts:
            plain = with_plain_carries(module)
            is_brief = self.reference.execution.outcome.total_retired < _BRIEF_RUN
            scheduler = self.target.HASTY if is_brief else None
            marked = self.run_marked(markers.with_markers(plain, self.target), plain, scheduler)
            if marked.outcome.fault:
                raise AutoiseError(describe_fault(marked, self.program))
            self._counts[module.text] = (
                plain,
                markers.block_counts(plain, self.target, marked.tallies),
            )
        return self._counts[module.text]

    def rebuild(self, original: Build, text: str, instructions: Sequence[Instruction]) -> Build:
        """Builds IR that is rewritten from `original`, and insists that it behaves the same."""
        execution = self.run(text, original.execution.module, instructions)
        self.insist(execution)
        return Build(original.recipe, text, execution, instructions, objective=self.objective)

    def polish(self, build: Build, second_pass: bool) -> list[Build]:
        """`build`, also after a second pass if it is small enough, and with each scheduler."""
        builds = [build]
        builds += filter(None, [self._reoptimised(build)]) if second_pass else []
        best = self.best(builds) or build

        def rescheduled(scheduler: Scheduler) -> Build:
            execution = self.run(best.text, best.execution.module, best.instructions, scheduler)
            return replace(best, execution=execution, rescheduled_by=scheduler)

        builds += parallel_map(rescheduled, self.target.SCHEDULERS[1:])
        if not build.instructions:
            return [each for each in builds if self.agrees(each)]
        for each in builds[1:]:
            self.insist(each.execution)
        return builds

    def _reoptimised(self, build: Build) -> Build | None:
        """With less code, the optimiser may hoist work that it could not in the baseline.

        The new instructions are then pinned in their places.
        """
        if not can_flatten(ir.Module(build.text)):
            return None
        work = replaced_cycles(build.execution, build.instructions)
        for text in dict.fromkeys([build.text, with_instructions_pinned(build.text)]):
            try:
                module = self.optimise(recipes.FLAT, text)
            except clang.TooMuchWork:
                return None
            if module.size > _MAX_SIZE_AFTER_FLATTENING:
                return None
            execution = self.run(module.text, module, build.instructions)
            if replaced_cycles(execution, build.instructions) >= _KEPT_BY_SECOND_PASS * work:
                return replace(build, text=module.text, execution=execution, is_reoptimised=True)
        return None

    def fits(self, build: Build) -> bool:
        return self.max_code_size is None or build.execution.code_size <= self.max_code_size

    def best(self, builds: Sequence[Build]) -> Build | None:
        return min(filter(self.fits, builds), key=lambda build: build.cost, default=None)

    def agrees(self, build: Build) -> bool:
        """Whether a build without new instructions behaves like the reference. Warns if not."""
        difference = self._difference(build.execution)
        if difference:
            self.warnings.append(
                f"{self.program.place}: a build with the recipe '{build.recipe.name}' is left out "
                f"because {difference}; the program may rely on undefined behaviour"
            )
        return not difference

    def _difference(self, actual: Execution) -> str | None:
        """Finding the undefined bytes takes two more builds, so it waits for a difference."""
        if not runs.difference(self.reference.execution, actual):
            return None
        return runs.difference(self.reference.execution, actual, self._filled_builds)

    @cached_property
    def _filled_builds(self) -> list[Execution]:
        """Where these differ, a byte comes from something uninitialised, such as padding."""

        def filled_with(filling: str) -> Execution:
            flags = (*recipes.REFERENCE.source_flags, f"-ftrivial-auto-var-init={filling}")
            recipe = replace(recipes.REFERENCE, source_flags=flags)
            text = runs.with_locals_filled(self.source(flags).text, filling)
            return self.build(recipe, self.optimise(recipe, text)).execution

        return [filled_with(filling) for filling in runs.FILLINGS]

    def insist(self, execution: Execution) -> None:
        if difference := self._difference(execution):
            raise VerificationError(
                f"{self.program.place}: the rewritten program does not behave like the "
                f"original: {difference}. Either the program relies on undefined behaviour or "
                "on the addresses of its code or stack, or this is a fault in autoise or LLVM"
            )
