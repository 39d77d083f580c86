"""What is known about a word's bits, and which of them anything needs."""

from collections.abc import Sequence

from autoise import _native, ir
from autoise.ir import Word, WordOp
from autoise.ir.operations import OPERATIONS, OPPOSITE_COMPARISON, WORD_MASK


def ones(word: Word) -> int:
    return word if isinstance(word, int) else word.ones


def sign_copies(word: Word) -> int:
    if isinstance(word, int):
        return 31 - (word ^ WORD_MASK if word >> 31 else word).bit_length()
    return max(word.sign_copies, 31 - word.ones.bit_length())


def low_bits(count: int) -> int:
    return (1 << min(count, 32)) - 1


def args_of(word: Word, op: str) -> list[Word] | None:
    """The arguments of `word`, if `op` computes it."""
    return word.args if isinstance(word, WordOp) and word.op == op else None


def possible_ones(op: str, args: Sequence[Word]) -> int:
    masks = [ones(arg) for arg in args]
    if OPERATIONS[op].shift_operand and isinstance(args[-1], int):
        return _native.apply(op, masks)
    match op:
        case "and" | "or" | "bswap" | "bitreverse":
            return _native.apply(op, masks)
        case "xor":
            return masks[0] | masks[1]
        case "select":
            return masks[1] | masks[2]
        case "add" if not masks[0] & masks[1]:
            return masks[0] | masks[1]
        case "add":
            return low_bits((masks[0] + masks[1]).bit_length())
        case "mul":
            return low_bits((masks[0] * masks[1]).bit_length())
        case "mulhu":
            return low_bits((masks[0] * masks[1] >> 32).bit_length())
        case "lshr":
            return low_bits(masks[0].bit_length())
        case "umin":
            return low_bits(min(masks).bit_length())
        case "umax" | "smin" | "smax":
            return masks[0] | masks[1]
        case "popcount" | "clz" | "ctz":
            return 63
    return 1 if op in OPPOSITE_COMPARISON else WORD_MASK


def known_sign_copies(op: str, args: Sequence[Word]) -> int:
    match op, args:
        case "ashr", [value, int(amount)]:
            return min(31, sign_copies(value) + amount)
        case "sub", [0, value] if ones(value) == 1:
            return 31
        case "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax", _:
            return min(map(sign_copies, args))
        case "select", _:
            return min(map(sign_copies, args[1:]))
        case "add" | "sub" | "abs", _:
            return max(0, min(map(sign_copies, args)) - 1)
        case "mul", _:
            return max(0, sum(map(sign_copies, args)) - 32)
    return 0


def is_root(node: ir.Node) -> bool:
    """Whether it stays even if nothing reads it."""
    return node.effects is not ir.PURE or type(node) is ir.Phi


def drop_idle_masks(nodes: list[ir.Node]) -> list[ir.Node]:
    """Bypasses each mask that clears only bits that nothing needs. Returns the nodes still used.

    Lowering masks every narrow result, and most of those masks go here.
    """
    wanted = wanted_bits(nodes)

    def unmasked(word: ir.Operand) -> ir.Operand:
        while isinstance(word, WordOp) and word.op == "and":
            value, mask = word.args
            if not isinstance(mask, int) or wanted.get(word, 0) & ~mask:
                break
            word = value
        return word

    for node in wanted:
        node.args = [unmasked(arg) for arg in node.args]
    return list(filter(wanted_bits(nodes).__contains__, nodes))


def wanted_bits(nodes: Sequence[ir.Node]) -> dict[ir.Node, int]:
    """For each node that is used, the bits that have an effect."""
    pending = list(filter(is_root, nodes))
    wanted = dict.fromkeys(pending, WORD_MASK)
    while pending:
        node = pending.pop()
        for place, operand in enumerate(node.args):
            if isinstance(operand, ir.Node):
                bits = bits_read(node, place, wanted[node])
                if operand not in wanted or bits & ~wanted[operand]:
                    wanted[operand] = wanted.get(operand, 0) | bits
                    pending.append(operand)
    return wanted


def bits_read(node: ir.Node, place: int, wanted: int) -> int:
    """Those of one argument on which the `wanted` bits of `node` depend."""
    if isinstance(node, ir.Join) and node.type != ir.I1:
        return low_bits(node.type.width)
    if not isinstance(node, WordOp):
        return wanted if isinstance(node, ir.WordPhi) else WORD_MASK
    match node.op, node.args:
        case "and", [_, int(mask)]:
            return wanted & mask
        case "and" | "or" | "xor", _:
            return wanted
        case "add" | "sub" | "mul", _:
            return low_bits(wanted.bit_length())
        case "shl", [_, int(amount)]:
            return wanted >> amount
        case "lshr", [_, int(amount)]:
            return wanted << amount & WORD_MASK
        case "ashr", [_, int(amount)]:
            return wanted << amount & WORD_MASK | bool(wanted >> 32 - amount) << 31
        case "funnel", [_, _, int(amount)]:
            return wanted << 32 - amount & WORD_MASK if place else wanted >> amount
        case "shl", _ if place == 0:
            return low_bits(wanted.bit_length())
        case "select", _ if place:
            return wanted
        case "bswap" | "bitreverse", _:
            return _native.apply(node.op, [wanted])
    return WORD_MASK
