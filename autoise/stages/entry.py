"""Chooses what calls the measured function: the program's own `main`, or a generated one."""

from collections.abc import Callable
from dataclasses import replace

from autoise import ir
from autoise.errors import AutoiseError
from autoise.llvm import frontend
from autoise.llvm.clang import CannotBuild
from autoise.llvm.generated_main import with_driver
from autoise.model.core import Core
from autoise.model.program import Driver, Program, ProgramInput
from autoise.options import Options
from autoise.simulator.builtin import Execution
from autoise.simulator.faults import describe_fault
from autoise.stages import boards

Runner = Callable[[Program], Execution]
"""Builds a program and runs it."""


def choose_entry(program: Program, core: Core, options: Options, run: Runner) -> list[str]:
    """Returns warnings. The last run is the one to go on with, or to report as a failure."""
    entry = _Entry(program, core, options, run)
    entry.choose()
    return entry.warnings


class _NeedsTheBoard(AutoiseError):
    """The measured function reaches what is not here, whatever calls it."""


class _Entry:
    def __init__(self, program: Program, core: Core, options: Options, run: Runner) -> None:
        self._core, self._options, self._run = core, options, run
        self._own = frontend.references(program, core)
        self._program = frontend.with_symbol(program, self._own.module)
        self.warnings = [f"{error}; this file is left out" for error in program.left_out]

    def choose(self) -> None:
        program, options = self._program, self._options
        has_values = any(given.values for given in program.inputs)
        asked = {"--drive": options.drive, "--setup": options.setup, "--arg": has_values}
        flag = next((flag for flag, value in asked.items() if value), None)
        if "main" not in self._own.module.functions:
            self._drive(None)
        elif flag and not program.function:
            raise AutoiseError(f"{program.place}: {flag} needs --function, to name what to call")
        elif flag and any(given.arguments for given in program.inputs):
            raise AutoiseError(
                f"{program.place}: {flag} is for a generated 'main', and --argv for the "
                "program's own; leave one of them out"
            )
        elif flag:
            self._drive(f"{flag} asks for a generated one")
        elif obstacle := self._try_own_main():
            self._do_without(obstacle)

    def _try_own_main(self) -> str | None:
        """What keeps it from running here, unless that is a fault of the program's."""
        program, own = self._program, self._own
        is_unused = program.measured and program.measured not in own.module.functions
        if is_unused and boards.is_bare_metal(program, own):
            # It may be static, and then the compiler has dropped it.
            return f"{program.place}: nothing calls '{program.function}'"
        try:
            execution = self._run(program)
        except CannotBuild as whole:
            if not program.function and not boards.is_bare_metal(program, own):
                raise
            try:
                execution = self._run(replace(program, keeps_start_up=False))
            except CannotBuild as error:
                return boards.undefined(str(error), program)
            if not execution.outcome.fault:
                self.warnings.append(f"{whole}; so what 'main' does not reach is left out")
        if not execution.outcome.fault:
            is_missed = program.function and not (execution.setup.measured and execution.cycles)
            if is_missed and boards.is_bare_metal(program, own):
                return f"{program.place}: it ends without calling '{program.function}'"
            return None
        missing = boards.missing_hardware(execution, program, own)
        if missing and boards.was_measuring(execution):
            raise _NeedsTheBoard(f"{missing}; '{program.function}' reaches this")
        if not missing and program.function:
            missing = boards.endless_wait(execution, program, own)
        return missing and missing + execution.input.mention

    def _do_without(self, obstacle: str) -> None:
        program = self._program
        if program.inputs != (ProgramInput(),):
            raise AutoiseError(obstacle)
        if not program.function or program.function == "main":
            is_firmware = boards.is_bare_metal(program, self._own)
            advice = "; name a kernel with --function, and it will be called without this 'main'"
            raise AutoiseError(obstacle + advice * is_firmware)
        self.warnings.append(
            f"{obstacle}; so '{program.function}' is measured on generated inputs, "
            "without the program's own 'main'"
        )
        try:
            self._drive(obstacle)
        except AutoiseError as error:
            if isinstance(error, _NeedsTheBoard) or str(error).startswith(obstacle):
                raise
            raise AutoiseError(f"{error} (its own 'main' cannot run here: {obstacle})") from None

    def _drive(self, reason: str | None) -> None:
        if reason and self._program.function == "main":
            raise AutoiseError(f"{self._program.place}: a generated 'main' cannot call 'main'")
        driver: Driver | None = Driver(reason, tuple(self._options.setup))
        failures: list[str] = []
        while driver:
            driver = self._try(driver, failures)

    def _try(self, driver: Driver, failures: list[str]) -> Driver | None:
        """Returns a plainer one if the run failed, and a guess of this one's may be to blame."""
        program, prepared = with_driver(self._program, self._core, self._own, driver)
        try:
            execution = self._run(program)
        except CannotBuild as error:
            if prepared.follows_main:
                self.warnings.append(f"{error}; so the set-up that 'main' does is left out")
                return replace(driver, follows_main=False)
            raise AutoiseError(boards.undefined(str(error), program)) from None
        if not execution.outcome.fault:
            self.warnings += (f"{failure}; so the globals are not seeded" for failure in failures)
            if prepared.zeros:
                self.warnings.append(
                    f"{program.place}: '{program.function}' reads {', '.join(prepared.zeros)}, "
                    "which nothing has set, so its figures are those for zeros; "
                    "use --setup FUNCTION, or --arg NAME=VALUE for an integer"
                )
            elif prepared.inputs and _skips_its_loops(execution):
                self.warnings.append(
                    f"{program.place}: no loop of '{program.function}' repeats on these inputs, so "
                    "its figures may say little; give its globals work to do with --setup FUNCTION"
                )
            return None
        missing = boards.missing_hardware(execution, program, self._own)
        failure, has_begun = missing or describe_fault(execution, program), bool(execution.retired)
        if prepared.follows_main and not has_begun:
            self.warnings.append(f"{failure}; so the set-up that 'main' does is left out")
            return replace(driver, follows_main=False)
        if missing:
            culprit = f"'{program.function}'" if has_begun else "the set-up"
            raise _NeedsTheBoard(f"{missing}; {culprit} reaches this")
        failures.append(failure)
        if prepared.seeds and has_begun:
            return replace(driver, seeds=False)
        raise AutoiseError(failures[0])


def _skips_its_loops(execution: Execution) -> bool:
    most = max((tally.executions for tally in execution.tallies), default=0)
    return most <= boards.calls(execution) and bool(
        execution.module.functions[ir.MEASURED].looping_blocks
    )
