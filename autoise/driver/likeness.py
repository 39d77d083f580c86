"""A quick test, on kinds of operation alone, that spares most functions the search for a match."""

from collections.abc import Iterable
from functools import cache

from autoise import ir
from autoise.llvm.parts import opcodes
from autoise.model.instruction import Instruction

# For some operations on words, those of the IR without which neither optimising nor lowering
# usually makes one.
_PRODUCTS = frozenset({"mul", "udiv", "sdiv", "urem", "srem", "umul", "smul"})
_CHOICES = frozenset({"icmp", "switch", "select", "umin", "umax", "smin", "smax", "abs", "call"})
_SOURCES = {
    **dict.fromkeys(("mul", "mulhu", "mulhs"), _PRODUCTS),
    **dict.fromkeys(
        ("umin", "umax", "smin", "smax", "abs"), _CHOICES | {"uadd", "usub", "sadd", "ssub"}
    ),
    "lookup": frozenset({"load", "switch"}),
    "popcount": frozenset({"ctpop", "lshr", "and"}),
}


def may_match(instruction: Instruction, functions: Iterable[ir.Function]) -> bool:
    """Whether they have, between them, what each of its telling operations is made from."""
    present = set[str]().union(*map(opcodes, functions))
    return all(not sources.isdisjoint(present) for sources in _needs(instruction))


@cache
def _needs(instruction: Instruction) -> set[frozenset[str]]:
    if instruction.state and not instruction.repetition:
        return set()  # It may be used with some of its inputs zero.
    steps = instruction.datapath.steps
    # A product with a constant may have been written as shifts, and an XOR with one is a NOT.
    of_variables = [op for op, args in steps if all(isinstance(arg, str) for arg in args)]
    needs = {
        _SOURCES[op] for op, _ in steps if op in _SOURCES and (op != "mul" or op in of_variables)
    }
    return needs | ({frozenset({"xor"})} if of_variables.count("xor") > 1 else set())
