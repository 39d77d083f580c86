"""The carry-save tree of a sum that is too long for one cycle, spelt out level by level."""

from collections.abc import Callable, Sequence

from autoise.hardware.netlist import Factor, NetlistNode
from autoise.hardware.primitives import Operand

Read = Callable[[Operand, int], str]
"""Gives so many low bits of an operand."""


def rows_of(node: NetlistNode, read: Read) -> list[str]:
    """Expressions of the sum's width that add up to it.

    No row is extended with its sign. The sign bit is inverted, and a last row corrects for all.
    """
    rows, correction = [], 0

    def add(bits: str, factor: Factor, shift: int, is_negative: bool) -> None:
        nonlocal correction
        ones, sign = 2**factor.bits - 1, factor.signed << factor.bits - 1
        inverted = sign ^ ones * is_negative
        correction += (sign - ones if is_negative else -sign) << shift
        bits = f"({bits} ^ {factor.bits}'h{inverted:x})" if inverted else bits
        if (spare := node.bits - factor.bits) > 0:
            bits = f"{{{spare}'d0, {bits}}}"
        rows.append(f"{bits} << {shift}" if shift else bits)

    for factors, shift, is_negative in node.terms:
        longer, *others = sorted(factors, key=lambda factor: -factor.bits)
        value = read(longer.operand, longer.bits)
        if not others:
            add(value, longer, shift, is_negative)
        for operand, bits, is_signed in others:
            wire = read(operand, bits).partition("[")[0]
            for bit in range(bits):
                row = f"({value} & {{{longer.bits}{{{wire}[{bit}]}}}})"
                add(row, longer, shift + bit, is_negative != (is_signed and bit == bits - 1))
    correction %= 2**node.bits
    return rows + [f"{node.bits}'h{correction:x}"] * bool(correction)


def compressed(rows: Sequence[str]) -> list[str]:
    """One level of full adders: two rows for each three."""
    whole = len(rows) - len(rows) % 3
    made = list(rows[whole:])
    for a, b, c in zip(rows[0:whole:3], rows[1:whole:3], rows[2:whole:3], strict=True):
        made += [f"{a} ^ {b} ^ {c}", f"({a} & {b} | {c} & ({a} ^ {b})) << 1"]
    return made
