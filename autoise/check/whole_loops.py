"""Tests the code that takes a loop's place, its tests and moves included, against that loop.

`loop_steps.py` proves one iteration. This covers what that assumes: the tests for overlap and for
the count, the promises that let iterations overlap in time, and the reuse of loads in software.

Both start just before the loop, with the same made-up values and memory. The pointers are close
together, so arrays overlap and have any alignment. They must leave by the same exit with the same
values, having stored the same bytes, and the new code may touch no word that the loop does not.
"""

import random
from collections.abc import Mapping, Sequence
from functools import cache

from autoise import ir
from autoise.check.host import CORNERS
from autoise.check.interpreter import ByteMemory, Interpreter, RunStopped
from autoise.check.loop_steps import DIFFERS
from autoise.errors import VerificationError
from autoise.model.instruction import Instruction
from autoise.passes.whole_loops.inner_loops import InnerLoop
from autoise.passes.whole_loops.overlap import objects_of

_CASES, _ITERATIONS = 150, 48
# In nodes that the loop runs: for all of its cases, and for one that needs many iterations.
_STEPS, _LONG_CASE = 15_000, 100_000
_VARIABLE_SPACE = 1 << 22


def check_loop(
    loop: InnerLoop,
    rewritten: ir.Function,
    instructions: Sequence[Instruction],
    variables: Mapping[str, ir.Variable],
    place: str,
    budget: int = _STEPS,
) -> int:
    """Returns the number of cases in which the loop was defined and came to its end."""
    start, ends = loop.preheader.terminator, {edge.target for edge in loop.exits}
    new_start = rewritten.labelled[loop.preheader.label].nodes[start.position]
    compared = steps = 0
    for number in range(_CASES + 2):
        if compared and (number >= _CASES or steps > budget):
            break
        case = _Case(number, loop.function, variables)
        before, after = ByteMemory(case.byte), ByteMemory(case.byte)
        original = Interpreter(loop.function, before, case.value)
        limit = _ITERATIONS * len(loop.nodes) if number < _CASES else _LONG_CASE
        try:
            expected = original.run(start, ends, limit)
        except RunStopped:
            continue
        if original.has_broken_a_flag or not case.allows(before):
            continue
        compared, steps = compared + 1, steps + original.steps
        try:
            new = Interpreter(rewritten, after, case.value, instructions)
            is_same = new.run(new_start, ends, 100 * limit) == expected
            difference = _difference(before, after) if is_same else "it ends with other values"
        except RunStopped as stop:
            difference = str(stop)
        if difference:
            raise VerificationError(
                f"{loop.latch.terminator.source_line or place}: {DIFFERS}: {difference}; "
                "this is a fault in autoise"
            )
    return compared


def _difference(before: ByteMemory, after: ByteMemory) -> str | None:
    if before.stored != after.stored:
        return "it stores other bytes"
    old, new = ({address // 4 for address in own.touched} for own in (before, after))
    return None if new <= old else "it touches other words"


class _Case:
    """Made-up values. A node is known by its place, which is the same in both functions."""

    def __init__(
        self, number: int, function: ir.Function, variables: Mapping[str, ir.Variable]
    ) -> None:
        self._random, self._variables = random.Random(number), variables
        # The last cases are those in which nothing is misaligned or out of bounds.
        is_tame = number >= _CASES
        self._alignment = 4 if is_tame else self._random.choice((1, 2, 4))
        self._spread = self._random.choice((16, 64, 4096))
        self._bits = 4 if is_tame else self._random.choice((0xFF, 0xFF, 0xFF, 0x0F, 3, 0xFC, 4))
        self._wildness = 0 if is_tame else self._random.choice((0, 0, 0.3))
        self._function = function
        self._objects: list[ir.Operand | None] = [None]
        """Each has a space of its own. The first space is for pointers to anything."""
        self._made, self.byte = cache(self._make), cache(self._byte)

    def value(self, operand: ir.Operand) -> int:
        if isinstance(operand, ir.Node):
            operand = self._function.labelled[operand.block.label].nodes[operand.position]
        return self._made(operand)

    def allows(self, memory: ByteMemory) -> bool:
        """Whether its accesses kept within their variables, and wrote no constant."""
        for address in memory.touched:
            variable, offset = self._place(address)
            is_stored = address in memory.stored
            if variable and (
                offset not in range(variable.size) or (is_stored and variable.is_constant)
            ):
                return False
        return True

    def _make(self, operand: ir.Operand) -> int:
        source, type_ = self._random, ir.type_of(operand)
        if not type_.is_pointer:
            if source.random() < self._wildness:
                return source.choice([*CORNERS, source.getrandbits(type_.width)])
            return source.randrange(source.choice((4, 12, 40)))
        offset = source.randrange(0, self._spread, self._alignment)
        if not (objects := objects_of(operand, self._variables)):
            return _VARIABLE_SPACE // 2 + offset
        if operand not in objects:
            return self._made(min(objects, key=_name)) + source.choice((0, offset))
        self._objects.append(operand)
        return (len(self._objects) - 1) * _VARIABLE_SPACE + _VARIABLE_SPACE // 2

    def _place(self, address: int) -> tuple[ir.Variable | None, int]:
        """The global in whose space it is, and its offset from that."""
        number, offset = divmod(address, _VARIABLE_SPACE)
        own = self._objects[number] if number < len(self._objects) else None
        variable = self._variables[own.name] if isinstance(own, ir.GlobalAddress) else None
        return variable, offset - _VARIABLE_SPACE // 2

    def _byte(self, address: int) -> int:
        variable, offset = self._place(address)
        if variable and offset in range(len(variable.contents)):
            return variable.contents[offset] or 0
        return self._random.getrandbits(8) & self._bits


def _name(variable: ir.Operand) -> str:
    if isinstance(variable, ir.Node):
        return f"{variable.block.label} {variable.position}"
    return str(variable)
