"""Reductions that are derived from the modulus, as C statements on the words `x[]`."""

import operator
from collections.abc import Iterator

from autoise.formulas.generator.fields import WORD_BITS, Field

_WORD = 1 << WORD_BITS
_MAX_FOLDS = 4
_MAX_COLUMN = 1 << 62
_MAX_POLYNOMIAL_TERMS = 16


def words_of(number: int, count: int) -> list[int]:
    return [number >> WORD_BITS * at & _WORD - 1 for at in range(count)]


def solinas(field: Field, ceiling: int) -> tuple[list[str], bool] | None:
    """Brings a number below `ceiling` below 2p, if the prime's form makes that cheap.

    Also says whether the result may reach into one more word.
    """
    prime, bits, count = field.modulus, field.bits, field.words
    largest, lines = max(ceiling, field.radix) - 1, list[str]()
    for fold in range(_MAX_FOLDS):
        top, held = largest >> bits, _length(largest)
        maxima = [min(_WORD - 1, top >> WORD_BITS * at) for at in range(_length(top))]
        if not (rows := _rows(field, len(maxima))):
            return None
        numbers = (sum(digit << WORD_BITS * at for at, digit in enumerate(row)) for row in rows)
        worth = [number * most for number, most in zip(numbers, maxima, strict=True)]
        # A multiple of the prime keeps the sum from going negative.
        offset = -(sum(part for part in worth if part < 0) // prime) * prime
        largest = (1 << bits) - 1 + sum(part for part in worth if part > 0) + offset
        columns = [*zip(*rows, strict=True)]
        heaviest = max(sum(map(operator.mul, map(abs, column), maxima)) for column in columns)
        multiplies = sum(abs(digit) > 1 for row in rows for digit in row)
        is_dense = multiplies > max(2 * count, count**2 // 2)
        if heaviest > _MAX_COLUMN or is_dense or _length(largest) > 2 * count:
            return None
        names = [f"{'abcd'[fold]}{at}" for at in range(len(maxima))]
        lines += ["", f"/* Fold what lies above bit {bits}. */"]
        for at, name in enumerate(names):
            word = _word_at(bits + WORD_BITS * at, held)
            value = f"opaque({word})" if maxima[at] == 1 else word
            lines.append(f"const uint32_t {name} = {value};")
        if bits % WORD_BITS:
            lines.append(f"x[{count - 1}] &= {(1 << bits % WORD_BITS) - 1:#x}u;")
        for at, constant in enumerate(words_of(offset, max(count, _length(largest)))):
            terms = [f" + x[{at}]", *map(_term, columns[at], names)] if at < count else []
            terms += [f" + {constant:#x}u"] if constant else []
            carry = "(sum >> 32)" if at else "(int64_t)0"
            lines.append(f"x[{at}] = sum = {carry}{''.join(terms)};")
        if largest < 2 * prime:
            return lines, largest >= field.radix
    return None


def _rows(field: Field, count: int) -> list[list[int]] | None:
    """What each word above the prime's top bit is worth, in small signed digits."""
    rest, digits = (1 << field.bits) - field.modulus, []
    for _ in range(field.words):
        rest, digit = divmod(rest + _WORD // 2, _WORD)
        digits.append(digit - _WORD // 2)
    if rest:
        return None
    rows = [digits]
    while len(rows) < count and max(map(abs, rows[-1])) < _MAX_COLUMN:
        *shifted, overflow = 0, *rows[-1]
        wraps = overflow * field.radix >> field.bits
        rows.append([low + wraps * digit for low, digit in zip(shifted, digits, strict=True)])
    return rows if len(rows) == count else None


def _length(number: int) -> int:
    return max(1, -(-number.bit_length() // WORD_BITS))


def _word_at(bit: int, held: int) -> str:
    at, shift = divmod(bit, WORD_BITS)
    above = f" | x[{at + 1}] << {WORD_BITS - shift}" if at + 1 < held else ""
    return f"x[{at}] >> {shift}{above}" if shift else f"x[{at}]"


def _term(factor: int, name: str) -> str:
    return f" {'-' if factor < 0 else '+'} {_multiple(abs(factor), name)}" if factor else ""


def _multiple(factor: int, name: str) -> str:
    """Shifts, or the `product` that takes constant time."""
    if factor.bit_count() == 1:
        return name if factor == 1 else f"((int64_t){name} << {factor.bit_length() - 1})"
    high, low = divmod(factor, _WORD)
    text = f"(int64_t)product({name}, {low}u)"
    return f"({text} + ((int64_t)product({name}, {high}u) << 32))" if high else text


def lower_exponents(field: Field) -> list[int]:
    return [at for at in range(field.bits) if field.modulus >> at & 1]


def sparse(field: Field) -> list[str] | None:
    """For a polynomial with few terms, none of them within a word of the first."""
    exponents = lower_exponents(field)
    if len(exponents) > _MAX_POLYNOMIAL_TERMS or field.bits - max(exponents, default=0) < WORD_BITS:
        return None

    def folded(bit: int) -> Iterator[str]:
        for at, shift in (divmod(bit - field.bits + power, WORD_BITS) for power in exponents):
            yield f"x[{at}] ^= t << {shift};" if shift else f"x[{at}] ^= t;"
            yield from [f"x[{at + 1}] ^= t >> {WORD_BITS - shift};"] if shift else []

    tops = range((2 * field.bits - 2) // WORD_BITS, field.words - 1, -1)
    lines = [" ".join([f"t = x[{at}];", *folded(WORD_BITS * at)]) for at in tops]
    if spare := field.bits % WORD_BITS:
        last = f"x[{field.words - 1}]"
        taken = f"t = {last} >> {spare}; {last} ^= t << {spare};"
        lines.append(" ".join([taken, *folded(field.bits)]))
    return lines
