"""A model of the cycles that a function spends outside its arithmetic, spills apart."""

from collections import Counter

from autoise.compiler import ir
from autoise.model.core import Core, Timing
from autoise.passes.words import LoweredFunction

_FREE_CALLS = ("@llvm.lifetime.", "@llvm.assume", "@llvm.experimental.", ' asm sideeffect "",')


def fixed_cycles(function: LoweredFunction, counts: Counter[ir.Block], core: Core) -> float:
    looping, total = closes_loop(function.source), 0.0
    for value in function.values:
        if value.original:
            cycles = instruction_cycles(value.original, value.block in looping, core.cycles)
            total += counts[value.block] * cycles
    return total


def closes_loop(function: ir.Function) -> set[ir.Block]:
    """The blocks that can branch backwards."""
    rank = {block.label: rank for rank, block in enumerate(function.dominance_order)}
    return {
        block
        for block in function.dominance_order
        if any(rank[label] <= rank[block.label] for label in block.successors)
    }


def accessed_words(instruction: ir.Instruction) -> int:
    return 2 if instruction.body.split()[1:2] in (["i64"], ["i64,"], ["double"], ["double,"]) else 1


def instruction_cycles(instruction: ir.Instruction, block_loops: bool, timing: Timing) -> float:
    match instruction.opcode:
        case "load":
            return accessed_words(instruction) * timing.load
        case "store":
            return accessed_words(instruction) * timing.store
        case "br" if block_loops:
            return timing.taken_backward_branch or timing.taken_branch
        case "br" if instruction.body.startswith("br i1"):
            return (timing.branch + timing.taken_branch) / 2
        case "ret" | "switch" | "indirectbr":
            return timing.jump
        case "call" if not any(free in instruction.body for free in _FREE_CALLS):
            return timing.jump + timing.alu
        case "udiv" | "sdiv" | "urem" | "srem":
            return timing.divide
        case "phi":
            # What is left of a counter or a pointer after strength reduction is its step.
            return timing.alu
    return 0
