"""Splits a floating-point multiply-add where the core would round twice."""

from collections.abc import Set

from autoise import ir

_EXTENSION_FOR = {ir.FLOAT: "f", ir.DOUBLE: "d"}


def with_products_unfused(function: ir.Function, extensions: Set[str]) -> ir.Function:
    """LLVM rounds once where it knows the operands, so its builds could differ in the last bit."""
    editor = ir.Editor(function)
    for node in function.nodes:
        if node.op == "fmuladd" and _EXTENSION_FOR.get(node.type) not in extensions:
            product = ir.Arithmetic(node.type, node.args[:2], "fmul")
            editor.replace(node, ir.Arithmetic(node.type, [product, node.args[2]], "fadd"))
    return editor.finished()
