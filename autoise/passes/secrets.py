"""Finds the decisions that the optimiser has made of arithmetic which the source wrote as masks.

Code that handles secrets has no branches, so that it takes the same time for all of them. LLVM sees
through the masks, makes selects of them, and then branches of those.
"""

import re
from functools import cached_property

from autoise.compiler import ir
from autoise.passes.origins import origin_of

_CHOICE = re.compile(r"= select |@llvm\.[su](min|max|add\.sat|sub\.sat)\.")
_PASSES_ON_A_CONDITION = ("freeze", "zext", "trunc", "xor", "and", "or", "icmp", "select")


class Decisions:
    """Of one optimised function."""

    def __init__(self, module: ir.Module, function: ir.Function) -> None:
        self._module, self._function = module, function

    def could_leak(self, instruction: ir.Instruction, *by: str) -> bool:
        """Whether the source has no branch here, and the values `by` depend on its data."""
        return any(value in self._data for value in by) and not self._is_written(instruction)

    def _is_written(self, instruction: ir.Instruction) -> bool:
        origin = origin_of(self._module, instruction.location)
        condition = self._function.condition_of(instruction)
        if (origin and origin.is_decision) or (condition and self._is_tested(condition)):
            return True
        return not origin and instruction in self._in_an_arm

    def _is_tested(self, condition: ir.Instruction, depth: int = 3) -> bool:
        """Whether the source branches on it. Lowering puts a few conversions in between."""
        origin = origin_of(self._module, condition.location)
        if origin and origin.is_decision:
            return True
        if not depth or condition.opcode not in _PASSES_ON_A_CONDITION:
            return False
        is_conversion = " i1 " in condition.body or re.match(r"icmp ne i32 \S+, 0$", condition.body)
        operands = self._function.operands_of(condition) if is_conversion else []
        return any(self._is_tested(each, depth - 1) for each in operands if each.opcode != "phi")

    @cached_property
    def _in_an_arm(self) -> set[ir.Instruction]:
        """When an `if` becomes a select, the instructions in its arms lose their locations."""
        function, found = self._function, set[ir.Instruction]()
        origins = {each: origin_of(self._module, each.location) for each in function.instructions}
        pending = [
            each
            for each, origin in origins.items()
            if origin and origin.is_decision and each.opcode in ("select", "call")
        ]
        while pending:
            user = pending.pop()
            for each in function.operands_of(user):
                is_near = function.block_of[each] is function.block_of[user]
                if is_near and not origins[each] and each not in found:
                    found.add(each)
                    pending.append(each)
        return found

    @cached_property
    def _data(self) -> set[str]:
        """The names of all values but those made of constants alone, such as a loop's counter."""
        function = self._function
        pending = function.parameters + [
            each.name
            for each in function.instructions
            if each.name
            and each.opcode in ("load", "call")
            and not (each.callee or "").startswith("llvm.")
        ]
        found = set(pending)
        while pending:
            for user in function.users.get(pending.pop(), ()):
                if user.name and user.name not in found:
                    found.add(user.name)
                    pending.append(user.name)
        return found


def has_unwritten_branch(module: ir.Module) -> bool:
    """Perhaps: one that the source wrote looks the same once it is moved out of a loop."""
    return _has_unwritten(module, re.compile(r"br i1 "))


def has_unwritten_select(module: ir.Module) -> bool:
    return _has_unwritten(module, _CHOICE)


def unwritten_lines(module: ir.Module, function: ir.Function, kind: re.Pattern[str]) -> bool:
    """A quick first test, which spares most functions from being parsed."""
    for match in kind.finditer(function.body):
        line = function.body[match.start() : function.body.index("\n", match.end())]
        location = re.search(r"!dbg !(\d+)", line)
        origin = origin_of(module, location and location[1])
        if not origin or not origin.is_decision:
            return function.has_locations
    return False


def _has_unwritten(module: ir.Module, kind: re.Pattern[str]) -> bool:
    for function in module.functions.values():
        if unwritten_lines(module, function, kind):
            decisions = Decisions(module, function)
            for each in function.instructions:
                by = each.uses[:1] if each.opcode in ("br", "select") else each.uses
                if kind.search(each.text) and decisions.could_leak(each, *by):
                    return True
    return False
