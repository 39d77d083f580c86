"""Writes as masks what a back end without a conditional move would turn into branches.

It runs just before code generation, and only where the source has no branch.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from autoise.compiler import ir
from autoise.compiler.edits import Edits
from autoise.passes.secrets import Decisions, unwritten_lines
from autoise.passes.words.overflow import with_plain_carries
from autoise.passes.words.syntax import Arithmetic, Operand, parse_arithmetic

_MAY_BRANCH = re.compile(
    r"= select |@llvm\.[su](min|max|add\.sat|sub\.sat)\.|@llvm\.(abs|fsh[lr]|[su]cmp\.i\d+)\.i64"
    r"|= icmp (samesign )?[su][lg][te] i64 |= (shl|[al]shr) [a-z ]*i64 \S+ %"
)
_EXTREMES = {"smin": "slt", "smax": "sgt", "umin": "ult", "umax": "ugt"}
_ANY_SELECT = re.compile(
    rf"select (?:[a-z]+ )*i1 (%{ir.NAME}), (i32|i64|ptr|float|double) "
    rf"({ir.CONSTANT_EXPRESSION}|\S+), \2 (.+)"
)
_THREE_WAY = re.compile(r"@llvm\.([su]cmp)\.i(\d+)\.i64\(i64 (?:\w+ )*(\S+), i64 (?:\w+ )*(\S+)\)")
_WIDTHS = {"i32": 32, "i64": 64, "ptr": 32, "float": 32, "double": 64}


class _Change(NamedTuple):
    """A select such as `condition ? kept ^ by : kept`."""

    op: str
    kept: str
    by: str
    condition: str
    is_inverted: bool


@functools.lru_cache(maxsize=4)
def with_masks(text: str, has_extremes: bool) -> str:
    """`has_extremes` if the core has instructions for a word's minimum and maximum."""
    module = ir.Module(text)
    if ".with.overflow.i64" in text:
        module = with_plain_carries(module)
    edits, numbers = Edits(), itertools.count()
    for function in module.functions.values():
        if not unwritten_lines(module, function, _MAY_BRANCH):
            continue
        decisions = Decisions(module, function)
        for each in function.instructions:
            if not _MAY_BRANCH.search(each.text):
                continue
            writer, parsed = _Writer(each, numbers), parse_arithmetic(each) or _three_way(each)
            if not parsed:
                other = _ANY_SELECT.fullmatch(each.body)
                if not other or not decisions.could_leak(each, other[1]):
                    continue
                writer.select_by_bits(*other.groups())
            elif _would_branch(function, each, parsed, has_extremes) and decisions.could_leak(
                each, *_deciders(parsed)
            ):
                writer.expand(
                    parsed, _masked_change(function, parsed) if parsed.op == "select" else None
                )
            else:
                continue
            edits.replace(each, "\n  ".join(writer.lines))
    return edits.applied_to(module)


def _three_way(instruction: ir.Instruction) -> Arithmetic | None:
    call = _THREE_WAY.search(instruction.body)
    return call and Arithmetic(call[1], int(call[2]), [Operand(call[at], 64) for at in (3, 4)])


def _deciders(parsed: Arithmetic) -> list[str]:
    """The operands that the back end's branch would depend on."""
    texts = [operand.text for operand in parsed.operands]
    if parsed.op in ("shl", "lshr", "ashr", "fshl", "fshr"):
        return texts[-1:]
    return texts[:1] if parsed.op == "select" else texts


def _would_branch(
    function: ir.Function, instruction: ir.Instruction, parsed: Arithmetic, has_extremes: bool
) -> bool:
    """Where the back end finds a mask itself, it also finds the best one."""
    texts = [operand.text for operand in parsed.operands]
    if parsed.op == "icmp":
        return any(user.opcode != "br" for user in function.users.get(instruction.name or "", ()))
    if parsed.op == "select":
        return {"0", "-1", "true", "false"}.isdisjoint(texts[1:])
    if parsed.op in _EXTREMES and parsed.width <= 32:
        return not has_extremes and not (parsed.op.startswith("u") and "1" in texts)
    return parsed.width != 32 or parsed.op not in ("uadd.sat", "usub.sat")


def _masked_change(function: ir.Function, select: Arithmetic) -> _Change | None:
    condition, *arms = (operand.text for operand in select.operands)
    for is_inverted, (changed, kept) in enumerate((arms, arms[::-1])):
        definition = function.definitions.get(changed)
        change = definition and parse_arithmetic(definition)
        if change and change.op in ("xor", "or", "add", "sub"):
            first, second = (operand.text for operand in change.operands)
            if kept == first or (kept == second and change.op != "sub"):
                by = second if kept == first else first
                return _Change(change.op, kept, by, condition, bool(is_inverted))
    return None


class _Writer:
    """The lines that take the place of one instruction."""

    def __init__(self, instruction: ir.Instruction, numbers: Iterator[int]) -> None:
        self._instruction, self._numbers = instruction, numbers
        self.lines: list[str] = []

    def expand(self, parsed: Arithmetic, change: _Change | None) -> None:
        type_ = f"i{parsed.width}"
        value = self._changed(parsed.width, change) if change else self._value(parsed)
        self._finish(f"bitcast {type_} {value} to {type_}")

    def select_by_bits(self, condition: str, type_: str, *arms: str) -> None:
        there, back = ("ptrtoint", "inttoptr") if type_ == "ptr" else ("bitcast", "bitcast")
        width = _WIDTHS[type_]
        bits = [self._new(f"{there} {type_} {arm} to i{width}") for arm in arms]
        self._finish(f"{back} i{width} {self._select(width, condition, *bits)} to {type_}")

    def _value(self, parsed: Arithmetic) -> str:
        width, args = parsed.operands[-1].width, [operand.text for operand in parsed.operands]
        match parsed.op, args:
            case "select", _:
                return self._select(width, *args)
            case "icmp", [a, b]:
                return self._compare(width, parsed.predicate, a, b)
            case "smin" | "smax" | "umin" | "umax", [a, b]:
                return self._select(width, self._compare(width, _EXTREMES[parsed.op], a, b), a, b)
            case "shl" | "lshr" | "ashr", [a, amount]:
                return self._shift(parsed.op, a, amount)
            case "fshl" | "fshr", [high, low, amount]:
                rest = self._op("xor", 64, amount, -1)
                if parsed.op == "fshl":
                    low, amounts = self._op("lshr", 64, low, 1), (amount, rest)
                else:
                    high, amounts = self._op("shl", 64, high, 1), (rest, amount)
                halves = map(self._shift, ("shl", "lshr"), (high, low), amounts)
                return self._op("or", 64, *halves)
            case "abs", [a, _]:
                sign = self._op("ashr", 64, a, 63)
                return self._op("sub", 64, self._op("xor", 64, a, sign), sign)
            case op, [a, b] if op.endswith(".sat"):
                return self._saturated(op, width, a, b)
            case op, [a, b]:
                signs = (self._compare(width, op[0] + way, a, b) for way in ("gt", "lt"))
                above, below = (self._new(f"zext i1 {each} to i{parsed.width}") for each in signs)
                return self._op("sub", parsed.width, above, below)
        raise AssertionError(parsed)

    def _changed(self, width: int, change: _Change) -> str:
        condition = self._op("xor", 1, change.condition, int(change.is_inverted))
        by = self._op("and", width, self._frozen(width, change.by), self._mask(width, condition))
        return self._op(change.op, width, change.kept, by)

    def _frozen(self, width: int, value: str) -> str:
        """A mask, unlike a select, passes on poison from the arm that is not chosen."""
        return self._new(f"freeze i{width} {value}") if value.startswith("%") else value

    def _mask(self, width: int, condition: str) -> str:
        return condition if width == 1 else self._new(f"sext i1 {condition} to i{width}")

    def _select(self, width: int, condition: str, *arms: str) -> str:
        chosen, other = (self._frozen(width, arm) for arm in arms)
        mask = self._mask(width, condition)
        change = self._op("and", width, self._op("xor", width, chosen, other), mask)
        return self._op("xor", width, other, change)

    def _compare(self, width: int, predicate: str, a: str, b: str) -> str:
        if width <= 32:
            return self._op(f"icmp {predicate}", width, a, b)
        lows = [self._new(f"trunc i64 {each} to i32") for each in (a, b)]
        highs = [self._new(f"trunc i64 {self._op('lshr', 64, each, 32)} to i32") for each in (a, b)]
        by_low = self._op(f"icmp u{predicate[1:]}", 32, *lows)
        by_high = self._op(f"icmp {predicate[:2]}t", 32, *highs)
        return self._op(
            "or", 1, by_high, self._op("and", 1, self._op("icmp eq", 32, *highs), by_low)
        )

    def _shift(self, op: str, value: str, amount: str) -> str:
        """Of 64 bits. The back end needs no branch for an amount that is below 32."""
        near = self._op(op, 64, value, self._op("and", 64, amount, 31))
        is_far = self._op("icmp ne", 64, self._op("and", 64, amount, 32), 0)
        mask = self._new(f"sext i1 {is_far} to i64")
        change = self._op("xor", 64, near, self._op(op, 64, near, 32))
        return self._op("xor", 64, near, self._op("and", 64, change, mask))

    def _saturated(self, op: str, width: int, a: str, b: str) -> str:
        result = self._op(op[1:4], width, a, b)
        if op == "uadd.sat":
            return self._select(width, self._compare(width, "ult", result, a), "-1", result)
        if op == "usub.sat":
            return self._select(width, self._compare(width, "ult", a, b), "0", result)
        second = self._op("xor", width, result if op == "sadd.sat" else a, b)
        signs = self._op("and", width, self._op("xor", width, result, a), second)
        limit = self._op("xor", width, self._op("ashr", width, result, width - 1), -1 << width - 1)
        return self._select(width, self._op("icmp slt", width, signs, 0), limit, result)

    def _op(self, op: str, width: int, first: str, second: str | int) -> str:
        return self._new(f"{op} i{width} {first}, {second}")

    def _new(self, body: str) -> str:
        name = f"%$mask{next(self._numbers)}"
        self._line(name, body)
        return name

    def _finish(self, body: str) -> None:
        self._line(self._instruction.name or "", body)

    def _line(self, name: str, body: str) -> None:
        location = self._instruction.location
        self.lines.append(f"{name} = {body}" + (f", !dbg !{location}" if location else ""))
