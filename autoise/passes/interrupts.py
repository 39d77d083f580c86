"""Makes interrupt handlers save and restore the unit's context, if they could disturb it."""

from collections.abc import Sequence

import networkx as nx

from autoise import ir
from autoise.ir import build
from autoise.llvm.outline import is_replaceable
from autoise.llvm.parts import with_volatile_assembly
from autoise.model.core import Core
from autoise.model.instruction import Instruction
from autoise.passes.legalize import legalize
from autoise.targets.context import accesses
from autoise.targets.space import space_of


def with_context_saved(
    module: ir.Module, instructions: Sequence[Instruction], core: Core
) -> ir.Module:
    """Of a legal module, after its last optimisation."""
    words = accesses(instructions, space_of(core))
    handlers = [f.name for f in module.functions.values() if f.is_interrupt_handler]
    disturbing = [name for name in handlers if words and _may_use_the_unit(module, name)]
    if not disturbing:
        return module
    # Otherwise the back end could schedule an instruction of its own outside the saves.
    module = with_volatile_assembly(module, disturbing)

    def saving(function: ir.Function) -> ir.Function:
        editor, entry = ir.Editor(function), function.blocks[0]
        whole = [function.word_bits]
        saves = [build.custom(word.c_name, [], whole, is_pinned=True)[0] for word in words[::2]]
        editor.before(next(n for n in entry.nodes if not isinstance(n, ir.Alloca)), *saves)
        for leaving in (node for node in function.nodes if isinstance(node, ir.Return)):
            for saved, word in zip(saves, words[1::2], strict=True):
                editor.before(leaving, build.custom(word.c_name, [saved], [], is_pinned=True)[0])
        return editor.finished()

    saved = module.changed(saving(module.functions[name]) for name in disturbing)
    return legalize(saved, instructions, core)


def _may_use_the_unit(module: ir.Module, handler: str) -> bool:
    """Code that is not seen here may."""
    for name in (handler, *nx.descendants(module.call_graph, handler)):
        function = module.functions.get(name)
        if not function or (name != handler and is_replaceable(function)):
            return True
        if any(map(_is_unseen, function.nodes)):
            return True
    return False


def _is_unseen(node: ir.Node) -> bool:
    match node:
        case ir.Call():
            return node.callee is None
        case ir.Assembly():
            return any(word in node.code for word in (".", "udi", "call", "jal", "tail"))
    return isinstance(node, ir.Intrinsic) and node.op.startswith("mem")
