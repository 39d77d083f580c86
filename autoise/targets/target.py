"""What the compiler needs to know of an instruction set. Each has one module that provides it."""

from collections.abc import Sequence
from typing import Protocol

from autoise.llvm.recipes import Scheduler
from autoise.model.core import Core
from autoise.targets import mips, riscv


class Target(Protocol):
    TRIPLE: str
    DATA_LAYOUT: str
    ABI: str
    CPU: str
    """LLVM's name for a processor with no special features."""
    BASE_ISA: str
    """What every core of this target can run."""
    HEADERS: tuple[str, ...]
    """The C library's folders of headers. The next two are in Zig's terms too."""
    LIBC_TARGET: str
    LIBC_CPU: str
    SELECT_IS_A_BRANCH: bool
    """Whether it lacks a conditional move."""
    SCHEDULERS: tuple[Scheduler, ...]
    """The first is the fastest most often."""
    HASTY: Scheduler
    """For a build that is only there to count blocks."""

    def __hash__(self) -> int: ...

    def target_flags(self, isa: str) -> tuple[str, ...]:
        """For every run of clang."""

    def code_generation(self, text: str, scheduler: Scheduler) -> tuple[str, tuple[str, ...]]:
        """The IR as the back end should get it, and clang's further flags."""

    def software_cycles(self, op: str, args: Sequence[object], core: Core) -> float:
        """The average cost of one operation. Constant arguments are integers."""

    def condition_cycles(self, op: str, args: Sequence[object], core: Core) -> float:
        """The cost of a comparison that only branches and selects use."""

    def constant_cycles(self, op: str, place: int, value: int, core: Core) -> int:
        """The cost of putting a constant operand in a register; 0 if it needs none."""

    def absorbs_not(self, producer: str | None, users: Sequence[str | None], core: Core) -> bool:
        """Whether the operations around a bitwise NOT do it at no cost."""

    def marker(self, number: int) -> str:
        """As assembly: an instruction that does nothing but carry a number."""

    def marker_number(self, word: int) -> int | None: ...

    def custom_word(self, function: int, destination: str | None, sources: Sequence[str]) -> str:
        """One word of a new instruction, as a line of an inline-assembly template in LLVM IR.

        The registers are the template's operands, such as `$0`.
        """

    def function_number(self, word: int) -> int:
        """Of a machine word that `custom_word` made."""

    def functions_taken(self, word: int, assembly: str) -> Sequence[int]:
        """The function numbers that a machine word of a program's own `assembly` may stand for."""


def target_of(core: Core) -> Target:
    return mips if core.is_mips else riscv
