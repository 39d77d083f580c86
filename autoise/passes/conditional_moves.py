"""Turns the masks that lowering has made of selects back, for a core with a conditional move."""

from autoise import ir
from autoise.ir import WordOp
from autoise.ir.build import op
from autoise.ir.operations import OPPOSITE_COMPARISON


def with_conditional_moves(function: ir.Function) -> ir.Function:
    """For `base + (change & -condition)` and its like, where that makes the mask needless."""
    editor, changed = ir.Editor(function), set[ir.Node]()
    for mask in function.nodes:
        match mask, function.users.get(mask):
            case WordOp(op="sub", args=[0, WordOp() as test]), [WordOp(op="and") as masked]:
                pass
            case _:
                continue
        match function.users[masked]:
            case [WordOp(op="add" | "sub" | "or" | "xor", args=[first, second]) as result]:
                base = first if second is masked else second
            case _:
                continue
        change = masked.args[masked.args[0] is mask]
        is_identity = second is masked or result.op != "sub"
        is_new = changed.isdisjoint((masked, result)) and change is not mask and base is not masked
        if test.op in OPPOSITE_COMPARISON and is_identity and is_new:
            changed.update((masked, result))
            editor.replace(
                result, op("select", op("ne", test, 0), op(result.op, base, change), base)
            )
            editor.replace(masked, None)
            editor.replace(mask, None)
    return editor.finished()
