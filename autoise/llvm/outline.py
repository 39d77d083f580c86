"""What a function's text shows at a glance, without the cost of reading its blocks."""

import re
from functools import lru_cache

from autoise import ir
from autoise.ir.operations import WORD_MASK

_OPCODE = re.compile(r"(?:\n  (?:%\S+ = )?|@llvm\.)(\w+)")
_CHOICES = frozenset({"icmp", "switch", "select", "umin", "umax", "smin", "smax", "abs", "call"})

SOURCES = {
    **dict.fromkeys(("mul", "mulhu", "mulhs"), ir.DIVISIONS | {"mul", "umul", "smul"}),
    **dict.fromkeys(
        ("umin", "umax", "smin", "smax", "abs"), _CHOICES | {"uadd", "usub", "sadd", "ssub"}
    ),
    "lookup": frozenset({"load", "switch"}),
}
"""For some operations on words, the opcodes without which no later stage usually makes one."""
ONCE_OPTIMISED = {"popcount": "ctpop", "clz": "ctlz", "ctz": "cttz", "bitreverse": "bitreverse"}
"""The optimiser makes these intrinsics of loops and masks, but lowering does not."""


def text_of(function: ir.Function) -> str:
    assert isinstance(function.body, ir.Definition), "no pass has run since it was read"
    return function.body.text


@lru_cache(maxsize=4096)
def opcodes(function: ir.Function) -> frozenset[str]:
    """Its instructions', and the names of its intrinsics up to their first dot."""
    if isinstance(function.body, ir.Definition):
        return frozenset(_OPCODE.findall(function.body.text))
    ops = {"icmp" if n.op in ir.COMPARISONS else n.op.partition(".")[0] for n in function.nodes}
    return frozenset(ops | {type(node).__name__.lower() for node in function.nodes})


def large_words(function: ir.Function) -> set[int]:
    """The low and the high words of its constants, at least of those with five digits."""
    numbers = [*map(int, re.findall(r" (-?\d{5,20})\b", text_of(function)))]
    return {number >> shift & WORD_MASK for number in numbers for shift in (0, 32)}


def is_replaceable(function: ir.Function) -> bool:
    """Whether the linker may take another file's in its place."""
    return bool(re.match(r"define (weak|linkonce)", function.spelling))
