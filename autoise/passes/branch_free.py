"""Writes as masks what a back end without a conditional move would turn into branches.

It runs just before code generation, and only where the source has no branch.
"""

from autoise import ir
from autoise.ir.build import cast, constant, high_word, op
from autoise.passes.secrets import CHOICES, EXTREMES, Decisions

_SHIFTS = ("shl", "lshr", "ashr")
_ORDERINGS = ir.COMPARISONS - {"eq", "ne"}
_BRANCH_IF_WIDE = _ORDERINGS | {*_SHIFTS, "abs", "fshl", "fshr", "ucmp", "scmp"}
_MAY_BRANCH = CHOICES | _BRANCH_IF_WIDE


def with_masks(function: ir.Function, has_min_max: bool) -> ir.Function:
    """`has_min_max` if the core has instructions for a word's minimum and maximum."""
    editor, decisions = ir.Editor(function), Decisions(function)
    for node in function.nodes:
        may_branch = node.op in _MAY_BRANCH and _would_branch(function, node, has_min_max)
        if may_branch and decisions.could_leak(node):
            editor.replace(node, _masked(node, function.word_bits))
    return editor.finished()


def _would_branch(function: ir.Function, node: ir.Node, has_min_max: bool) -> bool:
    """Where the back end finds a mask itself, it also finds the best one."""
    type_, constants = ir.type_of(node.args[-1]), [*map(ir.constant_of, node.args)]
    word_bits = function.word_bits
    if node.op in _BRANCH_IF_WIDE:
        is_wide = type_ == ir.integer(2 * word_bits)
        if is_wide and node.op in _ORDERINGS:
            return not all(isinstance(user, ir.Branch) for user in function.users[node])
        return is_wide
    if not type_.fits(word_bits):
        return node.op == "select" and type_.kind in ("pointer", "float")
    if node.op == "select":
        return {0, (1 << type_.width) - 1}.isdisjoint(constants[1:])
    if node.op in EXTREMES and type_.width <= word_bits:
        return not has_min_max and not (node.op.startswith("u") and 1 in constants)
    return type_ not in (ir.I32, function.word_type) or node.op not in ("uadd.sat", "usub.sat")


def _masked(node: ir.Node, word_bits: int) -> ir.Operand:
    match node.op, node.args:
        case "select", [condition, chosen, other]:
            arms = (cast(arm, ir.integer(node.type.width)) for arm in (chosen, other))
            return cast(_masked_change(node) or _select(condition, *arms), node.type)
        case name, [a, b] if name in _ORDERINGS:
            return _compare(name, a, b, word_bits)
        case name, [a, b] if name in EXTREMES:
            return _select(_compare(EXTREMES[name], a, b, word_bits), a, b)
        case name, [value, amount] if name in _SHIFTS:
            return _shift(name, value, amount)
        case "fshl", [high, low, amount]:
            below = _shift("lshr", op("lshr", low, 1), op("xor", amount, -1))
            return op("or", _shift("shl", high, amount), below)
        case "fshr", [high, low, amount]:
            above = _shift("shl", op("shl", high, 1), op("xor", amount, -1))
            return op("or", above, _shift("lshr", low, amount))
        case "abs", [value]:
            sign = op("ashr", value, node.type.width - 1)
            return op("sub", op("xor", value, sign), sign)
        case "ucmp" | "scmp", [a, b]:
            tests = (_compare(node.op[0] + way, a, b, word_bits) for way in ("gt", "lt"))
            return op("sub", *(cast(test, node.type) for test in tests))
    first, second = node.args
    return _saturated(node.op, first, second, word_bits)


def _masked_change(select: ir.Node) -> ir.Node | None:
    """For one such as `condition ? kept ^ by : kept`."""
    condition, *arms = select.args
    for is_inverted, (changed, kept) in enumerate((arms, arms[::-1])):
        if isinstance(changed, ir.Arithmetic) and changed.op in ("xor", "or", "add", "sub"):
            first, second = changed.args
            if kept == first or (kept == second and changed.op != "sub"):
                mask = cast(op("xor", condition, is_inverted), select.type, is_signed=True)
                by = _frozen(second if kept == first else first)
                return op(changed.op, kept, op("and", by, mask))
    return None


def _frozen(value: ir.Operand) -> ir.Operand:
    """A mask, unlike a select, passes on poison from the arm that is not chosen."""
    return value if ir.constant_of(value) is not None else op("freeze", value)


def _select(condition: ir.Operand, chosen: ir.Operand, other: ir.Operand) -> ir.Node:
    chosen, other = _frozen(chosen), _frozen(other)
    mask = cast(condition, ir.type_of(other), is_signed=True)
    return op("xor", other, op("and", op("xor", chosen, other), mask))


def _compare(predicate: str, a: ir.Operand, b: ir.Operand, word_bits: int) -> ir.Node:
    if ir.type_of(a).width <= word_bits:
        return op(predicate, a, b)
    highs = high_word(a), high_word(b)
    by_low = op(f"u{predicate[1:]}", *(cast(value, ir.integer(word_bits)) for value in (a, b)))
    return op("or", op(f"{predicate[:2]}t", *highs), op("and", op("eq", *highs), by_low))


def _shift(name: str, value: ir.Operand, amount: ir.Operand) -> ir.Node:
    """Of two words. The back end needs no branch for an amount that is less than one."""
    word_bits = ir.type_of(value).width // 2
    near = op(name, value, op("and", amount, word_bits - 1))
    mask = cast(op("ne", op("and", amount, word_bits), 0), near.type, is_signed=True)
    return op("xor", near, op("and", op("xor", near, op(name, near, word_bits)), mask))


def _saturated(name: str, a: ir.Operand, b: ir.Operand, word_bits: int) -> ir.Node:
    result = op(name[1:4], a, b)
    if name == "uadd.sat":
        return _select(_compare("ult", result, a, word_bits), constant(result.type, -1), result)
    if name == "usub.sat":
        return _select(_compare("ult", a, b, word_bits), constant(result.type, 0), result)
    top = result.type.width - 1
    signs = op("and", op("xor", result, a), op("xor", result if name == "sadd.sat" else a, b))
    return _select(op("slt", signs, 0), op("xor", op("ashr", result, top), 1 << top), result)
