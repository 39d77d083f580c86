"""The terms of LLVM's integer arithmetic.

Where LLVM's result is poison or undefined, any value is right, and these give the one that word
operations do: flags are ignored, `freeze` changes nothing, and shift amounts wrap.
"""

from collections.abc import Sequence

from autoise import ir
from autoise.ir.operations import mask_of
from autoise.proof.primitives import Bits
from autoise.proof.terms import TermBuilder

_PLAIN = {"add", "sub", "mul", "and", "or", "xor", "umin", "umax", "smin", "smax", "abs"}
_PLAIN |= {"ctpop", "ctlz", "cttz", "bswap", "bitreverse", "fshl", "fshr", *ir.COMPARISONS}
_RESIZING = ("zext", "sext", "trunc", "ptrtoint", "inttoptr", "bitcast")
_SATURATING = ("uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")
_WITH_CARRY = ("uadd.with.overflow", "usub.with.overflow")


def term_of(make: TermBuilder, node: ir.Node, args: Sequence[Bits], width: int) -> Bits | None:
    """None for what has no meaning here, such as floating point. A pointer is its address."""
    if isinstance(node, ir.Address):
        total = args[0]
        for index, stride in zip(args[1:], node.strides, strict=True):
            total = make("add", total, make("mul", make.resized(index, width, True), stride))
        return make("add", total, node.offset)
    if not isinstance(node, ir.Arithmetic | ir.Cast):
        return None
    if node.op == "freeze":
        return args[0]
    if node.op == "select" and ir.type_of(node.args[0]) == ir.I1:
        return make("select", *args)
    if any(ir.type_of(value).kind == "other" for value in (node, *node.args)):
        return None
    if node.op in _PLAIN:
        return make(node.op, *args)
    if node.op in _RESIZING:
        return make.resized(args[0], width, node.op == "sext")
    if node.op in _SATURATING:
        return _saturated(make, node.op, *args)
    if node.op in ("shl", "lshr", "ashr", *ir.DIVISIONS):
        return make.resized(_in_a_word(make, node.op, *args), width)
    return None


def field_of(make: TermBuilder, intrinsic: str, args: Sequence[Bits], index: int) -> Bits | None:
    """Of an intrinsic that gives a sum or a difference, and then its carry."""
    if intrinsic not in _WITH_CARRY:
        return None
    result = make(intrinsic[1:4], *args)
    carry = make("ult", result, args[0]) if "add" in intrinsic else make("ult", *args)
    return carry if index else result


def _in_a_word(make: TermBuilder, op: str, first: Bits, second: Bits) -> Bits:
    width = max(32, 1 << (first.width - 1).bit_length())
    first = make.resized(first, width, op in ("ashr", "sdiv", "srem"))
    second = make.resized(second, width, op in ("sdiv", "srem"))
    return make(op, first, second if op in ir.DIVISIONS else make.wrapped(second, width))


def _saturated(make: TermBuilder, op: str, first: Bits, second: Bits) -> Bits:
    width, is_signed = first.width, op[0] == "s"
    exact = make(op[1:4], *(make.resized(arg, width + 2, is_signed) for arg in (first, second)))
    most = mask_of(width - is_signed)
    return make.resized(make("smax", make("smin", exact, most), ~most if is_signed else 0), width)
