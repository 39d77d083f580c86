"""Picks apart the IR instructions that lowering understands."""

import re
from typing import NamedTuple

from autoise.compiler import ir

_VALUE = rf"(%{ir.NAME}|-?\d+|true|false|undef|poison)"
_FLAGS = r"(?: (?:nuw|nsw|exact|disjoint|nneg|samesign))*"

_BINARY = re.compile(rf"\w+{_FLAGS} i(\d+) {_VALUE}, {_VALUE}")
_COMPARE = re.compile(rf"icmp{_FLAGS} (\w+) i(\d+) {_VALUE}, {_VALUE}")
_CAST = re.compile(rf"(?:zext|sext|trunc){_FLAGS} i(\d+) {_VALUE} to i(\d+)")
_SELECT = re.compile(rf"select i1 {_VALUE}, i(\d+) {_VALUE}, i\d+ {_VALUE}")
_FREEZE = re.compile(rf"freeze i(\d+) {_VALUE}")
_INTRINSIC = re.compile(r"call (?:noundef )?i(\d+) @llvm\.([a-z.]+)\.i\d+\((.*)\)(?: #\d+)?")
_ARGUMENT = re.compile(rf"i(\d+) (?:[a-z]+ )*{_VALUE}")
_INCOMING = re.compile(rf"\[ {_VALUE}, (%{ir.NAME}) \]")
_PHI = re.compile(rf"phi i(\d+) (?:{_INCOMING.pattern}(?:, )?)+")


class Operand(NamedTuple):
    text: str
    width: int

    @property
    def is_variable(self) -> bool:
        return self.text.startswith("%")

    @property
    def constant(self) -> int:
        """Unsigned. Any value will do for `undef` and `poison`."""
        named = {"true": 1, "false": 0, "undef": 0, "poison": 0}
        return (named[self.text] if self.text in named else int(self.text)) % (1 << self.width)


class Arithmetic(NamedTuple):
    op: str
    """An opcode, or an intrinsic's name without its type."""
    width: int
    """Of the result."""
    operands: list[Operand]
    predicate: str = ""
    labels: tuple[str, ...] = ()
    """Where a phi's operands come from."""


def parse_arithmetic(instruction: ir.Instruction) -> Arithmetic | None:
    """None unless it works on plain integers that are 64 bits wide or fit a word."""
    parsed = _parse(instruction.opcode, instruction.body)
    if parsed is None:
        return None
    widths = [parsed.width, *(operand.width for operand in parsed.operands)]
    return parsed if all(width <= 32 or width == 64 for width in widths) else None


def _parse(opcode: str, body: str) -> Arithmetic | None:
    def operands(width: str, *texts: str) -> list[Operand]:
        return [Operand(text, int(width)) for text in texts]

    if match := _BINARY.fullmatch(body) or _FREEZE.fullmatch(body):
        return Arithmetic(opcode, int(match[1]), operands(*match.groups()))
    if match := _COMPARE.fullmatch(body):
        return Arithmetic(opcode, 1, operands(*match.groups()[1:]), predicate=match[1])
    if match := _CAST.fullmatch(body):
        return Arithmetic(opcode, int(match[3]), operands(match[1], match[2]))
    if match := _SELECT.fullmatch(body):
        return Arithmetic(
            opcode, int(match[2]), operands("1", match[1]) + operands(*match.groups()[1:])
        )
    if match := _PHI.fullmatch(body):
        texts, labels = zip(*_INCOMING.findall(body), strict=True)
        return Arithmetic(opcode, int(match[1]), operands(match[1], *texts), labels=labels)
    if match := _INTRINSIC.fullmatch(re.sub(r"range\([^)]*\) ", "", body)):
        arguments = [_ARGUMENT.fullmatch(argument) for argument in match[3].split(", ")]
        if all(arguments):
            found = [Operand(argument[2], int(argument[1])) for argument in arguments if argument]
            return Arithmetic(match[2], int(match[1]), found)
    return None
