"""A quick test, on kinds of operation and on constants, that spares most functions a search."""

from collections.abc import Iterable
from functools import cache

from autoise import ir
from autoise.ir.operations import WORD_MASK
from autoise.llvm.outline import ONCE_OPTIMISED, SOURCES, large_words, opcodes
from autoise.model.instruction import Instruction

_SHORT = 5


def is_long(instruction: Instruction) -> bool:
    """A short one seldom spans iterations or calls, and saves little where it is in disguise."""
    return bool(instruction.state) or len(instruction.datapath.steps) > _SHORT


def has_enough_for(instruction: Instruction, optimised: ir.Function) -> bool:
    """Whether it has about as many XORs, which normal forms only reorder."""
    wanted = sum(op == "xor" for op, _ in instruction.datapath.steps)
    return wanted <= 2 * sum(node.op == "xor" for node in optimised.nodes) + 1


def may_match(instruction: Instruction, functions: Iterable[ir.Function]) -> bool:
    """Whether they have, between them, what each of its telling operations is made from."""
    present = set[str]().union(*map(opcodes, functions))
    return all(not sources.isdisjoint(present) for sources in _needs(instruction))


def may_match_as_it_is(instruction: Instruction, optimised: ir.Function) -> bool:
    """The same for code that will not be optimised again, which has its constants folded."""
    present, steps = opcodes(optimised), instruction.datapath.steps
    if instruction.state or not may_match(instruction, [optimised]):
        return bool(instruction.state)
    if not present.issuperset(ONCE_OPTIMISED[op] for op, _ in steps if op in ONCE_OPTIMISED):
        return False
    factors = {arg for op, args in steps if op == "mul" for arg in args if isinstance(arg, int)}
    # A narrow or an even one may be another in the code, and a division brings its own.
    telling = {
        factor for factor in factors if factor & 1 and 1 << 16 < factor < WORD_MASK >> 16 << 16
    }
    return not telling or bool(present & ir.DIVISIONS) or telling <= large_words(optimised)


@cache
def _needs(instruction: Instruction) -> set[frozenset[str]]:
    if instruction.state and not instruction.repetition:
        return set()  # It may be used with some of its inputs zero.
    steps = instruction.datapath.steps
    # A product with a constant may have been written as shifts, and an XOR with one is a NOT.
    of_variables = [op for op, args in steps if all(isinstance(arg, str) for arg in args)]
    needs = {
        SOURCES[op] for op, _ in steps if op in SOURCES and (op != "mul" or op in of_variables)
    }
    return needs | ({frozenset({"xor"})} if of_variables.count("xor") > 1 else set())
