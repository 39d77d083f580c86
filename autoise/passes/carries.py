"""The carry out of a sum, in forms that lowering and the back ends handle well."""

from autoise import ir
from autoise.ir.build import high_word, op


def overflow_results(call: ir.Operand, word_bits: int = 32) -> tuple[ir.Node, ir.Node] | None:
    """Of an unsigned sum or difference with a carry: both results, as plain arithmetic."""
    if not isinstance(call, ir.Intrinsic) or not call.op.startswith(("uadd.with.", "usub.with.")):
        return None
    first, second = call.args
    result = op(call.op[1:4], first, second)
    carry = op("ult", result if result.op == "add" else first, second)
    result.location = carry.location = call.location
    return (result, carry) if result.type.fits(word_bits) else None


def with_plain_carries(function: ir.Function) -> ir.Function:
    """For those of two words, whose comparison can then be kept from becoming a branch."""
    editor, word_bits = ir.Editor(function), function.word_bits
    for call in function.nodes:
        if (results := overflow_results(call, word_bits)) and results[0].type.width > word_bits:
            editor.before(call, *results)
            for user in function.users[call]:
                if isinstance(user, ir.Extract):
                    editor.replace(user, results[user.index])
    return editor.finished()


def from_high_words(function: ir.Function) -> ir.Function:
    """Makes each test for a carry out of `sum = old + product` compare high words alone.

    A product of two n-bit words has a high word of at most 2^n - 2. With the low words' carry, the
    sum's high word grows by less than 2^n, so it wraps exactly when it ends up below the old one.
    The product itself is then needed nowhere but in the sum, which suits MIPS's `maddu`.
    """
    editor, word = ir.Editor(function), function.word_type
    for test in (node for node in function.nodes if node.op in ("ult", "ugt")):
        match test.args if test.op == "ult" else test.args[::-1]:
            case [ir.Arithmetic(_, [first, second], "add") as total, addend] if addend in (
                first,
                second,
            ) and (_is_product(first, word) or _is_product(second, word)):
                old = second if _is_product(first, word) else first
                editor.replace(test, op("ult", high_word(total), high_word(old)))
    return editor.finished()


def _is_product(value: ir.Operand, word: ir.Type) -> bool:
    """Of two words."""
    match value:
        case ir.Arithmetic(_, [ir.Cast(_, [first], "zext"), ir.Cast(_, [second], "zext")], "mul"):
            return (
                ir.type_of(first) == ir.type_of(second) == word
                and value.type.width == 2 * word.width
            )
    return False
