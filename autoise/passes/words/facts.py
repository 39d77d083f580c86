"""What can be relied on about each word of a finished function, round its loops too."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autoise import ir
from autoise.ir import Word
from autoise.ir.operations import mask_of
from autoise.passes.words import bits
from autoise.passes.words.bits import ones, sign_copies

# A counter would gain one bit in each round.
_ROUNDS_BEFORE_WIDENING = 3
_TYPE_WIDTHS = (8, 16, 32, 64)


class KnownBits(NamedTuple):
    """What holds of every value that a word can take."""

    ones: int
    """The bits that can be 1."""
    sign_copies: int = 0
    """How many top bits repeat the one below them, if they can be 1."""

    @classmethod
    def of(cls, word: Word, width: int, wanted: int = ir.ANY_BITS) -> "KnownBits":
        """Bits that nothing wants may change when an instruction is placed before them."""
        copies, possible, whole = sign_copies(word, width), ones(word), mask_of(width)
        top = whole ^ mask_of(width - 1 - copies)
        if top & ~possible:
            copies, possible = 0, possible & ~top
        return cls(possible | whole & ~wanted, 0 if top & ~wanted else copies)


def known_bits(nodes: Sequence[ir.Node]) -> dict[ir.Node, KnownBits]:
    """Starts from phis that are zero, and widens them until their loops keep to them."""
    copies = {node: node.copy() for node in nodes if isinstance(node, ir.WordNode)}
    computed = [copy for copy in copies.values() if type(copy) is ir.WordOp]
    phis = [copy for copy in copies.values() if isinstance(copy, ir.WordPhi)]
    for copy in computed + phis:
        copy.args = [arg if isinstance(arg, int) else copies[arg] for arg in copy.args]
    for phi in phis:
        phi.ones, phi.sign_copies = 0, phi.type.width - 1
    rounds: Counter[Word] = Counter()
    changed: set[Word] = set(copies.values())
    while changed:
        for word in computed:
            if word in changed or not changed.isdisjoint(word.args):
                word.ones = bits.possible_ones(word.op, word.args)
                word.sign_copies = bits.known_sign_copies(word.op, word.args)
                changed.add(word)
        changed = {phi for phi in phis if _widen(phi, rounds[phi] >= _ROUNDS_BEFORE_WIDENING)}
        rounds.update(changed)
    wanted = bits.wanted_bits(nodes)
    return {
        node: KnownBits.of(
            copy, node.type.width, ir.ANY_BITS if isinstance(node, ir.Split) else wanted[node]
        )
        for node, copy in copies.items()
    }


def _widen(phi: ir.WordPhi, to_a_type: bool) -> bool:
    """Whether it had to change, to admit all of its arguments."""
    width, possible = phi.type.width, phi.ones
    copies = min(phi.sign_copies, *(sign_copies(arg, width) for arg in phi.args))
    for arg in phi.args:
        possible |= ones(arg) & phi.all_ones
    if (possible, copies) == (phi.ones, phi.sign_copies):
        return False
    if to_a_type:
        possible = next(mask_of(bits) for bits in _TYPE_WIDTHS if not possible >> bits)
        copies = next(width - bits for bits in _TYPE_WIDTHS if copies >= width - bits)
    phi.ones, phi.sign_copies = possible, copies
    return True
