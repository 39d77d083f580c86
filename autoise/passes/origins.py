"""Gives each operation of the source an origin of its own, which it keeps through the optimiser.

All that a macro expands to has one line and column, and a location does not say whether the source
branched or loaded there. So before optimisation each location gets a discriminator that adds that.
"""

from collections import Counter

from autoise import ir

_TOLD_APART = ir.Call | ir.Intrinsic | ir.Assembly | ir.Load | ir.Branch


def is_arithmetic(node: ir.Node) -> bool:
    return isinstance(node, ir.Arithmetic) and node.op != "freeze"


def executions_by_origin(module: ir.Module) -> Counter[ir.Origin | None]:
    """Of a weighed module's arithmetic, calls, loads and branches."""
    executions = Counter[ir.Origin | None]()
    for function in module.functions.values():
        for node in function.nodes if function.has_run else ():
            if _is_told_apart(node) and not isinstance(node, ir.Assembly):
                executions[node.origin] += node.block.weight
    return executions


def with_origins(function: ir.Function) -> ir.Function:
    """For unoptimised IR. The order of operations at one place is the same under any flags."""
    editor, decisions, seen = ir.Editor(function), _decisions(function), Counter[object]()
    for node in function.nodes:
        discriminator = (node in decisions) + 2 * isinstance(node, ir.Load)
        if _is_told_apart(node):
            discriminator += 4 * seen[node.location]
            seen[node.location] += 1
        if discriminator and node.location and node.origin:
            origin = node.origin._replace(discriminator=discriminator)
            editor.change(node, location=node.location._replace(origin=origin))
    return editor.finished()


def _is_told_apart(node: ir.Node) -> bool:
    return is_arithmetic(node) or isinstance(node, _TOLD_APART)


def _decisions(function: ir.Function) -> set[ir.Node | None]:
    """Branches and selects, their conditions, and the phis that join their arms."""
    found = [n for n in function.nodes if isinstance(n, ir.Phi | ir.Branch) or n.op == "select"]
    return {*found, *(node.condition for node in found)}
