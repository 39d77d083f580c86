"""The carry out of a sum, in forms that lowering and the back ends handle well."""

from autoise import ir
from autoise.ir.build import high_word, op


def overflow_results(call: ir.Operand) -> tuple[ir.Node, ir.Node] | None:
    """Of an unsigned sum or difference with a carry: both results, as plain arithmetic."""
    if not isinstance(call, ir.Intrinsic) or not call.op.startswith(("uadd.with.", "usub.with.")):
        return None
    first, second = call.args
    result = op(call.op[1:4], first, second)
    carry = op("ult", result if result.op == "add" else first, second)
    result.location = carry.location = call.location
    return (result, carry) if result.type.fits_words else None


def with_plain_carries(function: ir.Function) -> ir.Function:
    """For the 64-bit ones, whose comparison can then be kept from becoming a branch."""
    editor = ir.Editor(function)
    for call in function.nodes:
        if (results := overflow_results(call)) and results[0].type == ir.I64:
            editor.before(call, *results)
            for user in function.users[call]:
                if isinstance(user, ir.Extract):
                    editor.replace(user, results[user.index])
    return editor.finished()


def from_high_words(function: ir.Function) -> ir.Function:
    """Makes each test for a carry out of `sum = old + product` compare high words alone.

    A product of two words has a high word of at most 2^32 - 2. With the low words' carry, the sum's
    high word grows by less than 2^32, so it wraps exactly when it ends up below the old one. The
    product itself is then needed nowhere but in the sum, which suits MIPS's `maddu`.
    """
    editor = ir.Editor(function)
    for test in (node for node in function.nodes if node.op in ("ult", "ugt")):
        match test.args if test.op == "ult" else test.args[::-1]:
            case [ir.Arithmetic(ir.I64, [first, second], "add") as total, addend] if addend in (
                first,
                second,
            ) and (_is_product(first) or _is_product(second)):
                old = second if _is_product(first) else first
                editor.replace(test, op("ult", high_word(total), high_word(old)))
    return editor.finished()


def _is_product(value: ir.Operand) -> bool:
    """Of two words."""
    match value:
        case ir.Arithmetic(_, [ir.Cast(_, [first], "zext"), ir.Cast(_, [second], "zext")], "mul"):
            return ir.type_of(first) == ir.type_of(second) == ir.I32
    return False
