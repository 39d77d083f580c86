"""What `-Rpass=autoise` and `-Rpass-missed=autoise` say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise import ir
from autoise.driver.likeness import may_match
from autoise.driver.matching import Matched
from autoise.driver.near_matches import NearMatch, near_matches
from autoise.ir.loops import LoopNest
from autoise.markup.text import printable
from autoise.model.instruction import Instruction
from autoise.model.instruction_set import InstructionSet
from autoise.model.symbols import shown
from autoise.passes.whole_loops.inner_loops import can_hold
from autoise.passes.words import lower


class Diagnostic(NamedTuple):
    """A line for the user, about a place in the source."""

    place: tuple[str, int, int]
    text: str
    flag: str

    def shown(self, source: str) -> str:
        path, line, column = self.place
        where = f"{path}:{line}:{column}" if line else source
        return printable(f"{where}: remark: {self.text} [{self.flag}=autoise]")


def of_uses(matched: Sequence[Matched]) -> Iterator[Diagnostic]:
    for found in matched:
        for name, origin in found.uses:
            text = f"uses '{name}' in '{shown(found.function.name)}'"
            yield Diagnostic(_place(origin), text, "-Rpass")


def of_misses(
    matched: Sequence[Matched], saved: InstructionSet, level: str
) -> Iterator[Diagnostic]:
    """`level` is that of optimisation."""
    used = {(use.name, _place(use.origin)[:2]) for found in matched for use in found.uses}
    for found in matched:
        own = {
            use.name
            for other in matched
            if other.before.name == found.before.name
            for use in other.uses
        }
        for member in saved.instructions:
            for origin, reason in _misses(found, member, saved, level, member.name in own):
                if (member.name, _place(origin)[:2]) not in used:
                    text = f"'{member.name}' is not used in '{shown(found.before.name)}': {reason}"
                    yield Diagnostic(_place(origin), text, "-Rpass-missed")


def _misses(
    found: Matched, member: Instruction, saved: InstructionSet, level: str, is_used: bool
) -> Iterator[tuple[ir.Origin | None, str]]:
    function, reasons = found.before, []
    start = next((node.origin for node in function.nodes if node.source_line), None)
    recipe = next((own.recipe for own in saved.found_in if own.function == function.name), None)
    if function.is_optnone:
        reasons = [(start, "the function is not optimised")] * may_match(member, [function])
    elif member.repetition:
        reasons = [] if is_used else [*_loops_like(member, function)]
    elif lowered := lower(function, found.variables):
        taken = {origin[:2] for _, origin in found.uses if origin}
        reasons = [
            (near.last.origin, _reason(near, member, _place(near.last.origin)[:2] in taken))
            for near in near_matches(member.datapath, lowered.function)
        ]
    if recipe and not reasons and not is_used:
        cause = f"-O{level} rules that out" if level in ("s", "z", "g") else "it does not match now"
        reasons = [(start, f"the set was found in it under the recipe '{recipe}', and {cause}")]
    yield from reasons


def _reason(near: NearMatch, member: Instruction, has_rival: bool) -> str:
    if near.difference:
        return f"the code has {near.difference.found} where it has {near.difference.wanted}"
    if near.crosses_blocks:
        return "it matches, but a branch or a loop's start lies between its operations"
    if has_rival:
        return "it matches, but another use takes some of the same operations"
    if near.is_shared:
        return "it matches, but other code needs its partial results, so it would save nothing"
    cost = "the moves to and from its state" if member.state else f"a latency of {member.latency}"
    return f"it matches, but would save nothing, given {cost}"


def _loops_like(
    member: Instruction, function: ir.Function
) -> Iterator[tuple[ir.Origin | None, str]]:
    """The innermost loops that load and store if it does."""
    nest = LoopNest(function)
    for loop in (loop for loop in nest.loops if not loop.children):
        nodes = [node for block in nest.blocks_of(loop) for node in block.nodes]
        kinds = [any(isinstance(node, kind) for node in nodes) for kind in (ir.Load, ir.Store)]
        if kinds != [bool(member.loads), bool(member.stores)] or not may_match(member, [function]):
            continue
        if obstacle := next((n for n in nodes if not can_hold(n, function.word_bits)), None):
            yield obstacle.origin, f"the loop has {_described(obstacle)}"
        else:
            start = next(
                (n.origin for n in (loop.latches[0].terminator, *nodes) if n.source_line), None
            )
            yield start, "the loop has other operations, strides or exits, or is too short to gain"


def _described(node: ir.Node) -> str:
    match node:
        case ir.MemoryAccess(is_volatile=True):
            return "a volatile or atomic access"
        case ir.MemoryAccess():
            return "an access that is not known to be aligned"
        case ir.Call() | ir.Assembly():
            return "a call or inline assembly"
    return f"an operation that no instruction can hold ({node.op})"


def _place(origin: ir.Origin | None) -> tuple[str, int, int]:
    return (origin.path, origin.line, origin.column) if origin else ("", 0, 0)
