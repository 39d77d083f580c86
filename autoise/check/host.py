"""Corner cases and random words, for what is tested in native code."""

import itertools
import random
from functools import cache

from autoise.ir.operations import WORD_MASK

CORNERS = (0, 1, 2, 31, 32, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 2**31 - 1, 2**31, WORD_MASK)
_RANDOM_CASES = 300


@cache
def cases(words: int) -> list[tuple[int, ...]]:
    """For each two corners, those in turn and those at random; then mixtures."""
    source = random.Random(0)
    mixture = [*CORNERS * 100, *(source.getrandbits(bits) for bits in (8, 32) * 1400)]
    pairs = list(itertools.product(CORNERS, repeat=2))
    made = [tuple(pair[index % 2] for index in range(words)) for pair in pairs]
    made += [tuple(source.choices(pair, k=words)) for pair in pairs if words > 2]
    return made + [tuple(source.choices(mixture, k=words)) for _ in range(_RANDOM_CASES)]


def wide_cases(words: int) -> list[tuple[int, ...]]:
    """Of 64-bit words, whose halves are those of `cases`."""
    halves = cases(2 * words)
    return [tuple(a | b << 32 for a, b in zip(c[::2], c[1::2], strict=True)) for c in halves]
