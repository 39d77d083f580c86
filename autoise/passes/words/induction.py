"""Finds the arithmetic that counts loops and steps through arrays.

It is left as it is, because LLVM's loop strength reduction removes more of it than an instruction
could.
"""

from collections.abc import Mapping

from autoise.compiler import ir
from autoise.passes.words.syntax import Arithmetic

_SUMS = ("add", "sub", "or")
_SCALINGS = ("shl", "mul", "zext", "sext", "trunc")


def loop_bookkeeping(function: ir.Function, arithmetic: Mapping[str, Arithmetic]) -> set[str]:
    """The names of such values. `arithmetic` holds the function's integer instructions."""
    loops = _Loops(function, arithmetic)
    pending = []
    for instruction in (each for block in function.blocks for each in block.instructions):
        if instruction.opcode == "getelementptr":
            pending += [use for use in instruction.uses if use in loops.linear]
        elif instruction.opcode == "br":
            pending += [use for use in instruction.uses if loops.is_exit_test(use)]
    found = set()
    while pending:
        name = pending.pop()
        if name not in found:
            found.add(name)
            pending += [it.text for it in arithmetic[name].operands if it.text in loops.linear]
    return found


class _Loops:
    def __init__(self, function: ir.Function, arithmetic: Mapping[str, Arithmetic]) -> None:
        self._arithmetic = arithmetic
        self._defined = {
            instruction.name: (rank, instruction)
            for rank, block in enumerate(function.dominance_order)
            for instruction in block.instructions
            if instruction.name
        }
        self.linear: dict[str, int] = {}
        """Each linear function of a counter, with the rank of its innermost loop's header."""
        for name, (rank, _) in self._defined.items():
            if name not in arithmetic:
                continue
            if arithmetic[name].op == "phi":
                if any(self._steps(it.text, name, rank) for it in arithmetic[name].operands):
                    self.linear[name] = rank
            elif self._is_sum(name) or arithmetic[name].op in _SCALINGS:
                header = self._header(name)
                if header is not None:
                    self.linear[name] = header

    def is_exit_test(self, name: str) -> bool:
        is_test = name in self._arithmetic and self._arithmetic[name].op == "icmp"
        return is_test and self._header(name) is not None

    def _header(self, name: str) -> int | None:
        """The loop in which each operand is linear or invariant, and some operand is linear."""
        operands = [operand.text for operand in self._arithmetic[name].operands]
        header = max((self.linear[it] for it in operands if it in self.linear), default=None)
        if header is None:
            return None
        regular = all(it in self.linear or self._is_invariant(it, header) for it in operands)
        return header if regular else None

    def _steps(self, name: str, counter: str, header: int) -> bool:
        """Whether `name` is `counter` plus invariants."""
        while name in self._arithmetic and name in self._defined and self._is_sum(name):
            operands = self._arithmetic[name].operands
            varying = [it.text for it in operands if not self._is_invariant(it.text, header)]
            if len(varying) != 1:
                return False
            name = varying[0]
            if name == counter:
                return True
        return False

    def _is_sum(self, name: str) -> bool:
        op = self._arithmetic[name].op
        return op in _SUMS and (op != "or" or self._defined[name][1].body.startswith("or disjoint"))

    def _is_invariant(self, name: str, header: int) -> bool:
        return name not in self._defined or self._defined[name][0] < header
