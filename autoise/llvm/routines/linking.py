"""Puts private copies of library routines into a module, and makes the module call them."""

import re
from collections.abc import Callable, Iterable

import networkx as nx

from autoise import ir
from autoise.llvm import library, syntax
from autoise.llvm.reader import read
from autoise.llvm.routines.calls import with_calls_of
from autoise.llvm.routines.extraction import COPY, copied_routine
from autoise.llvm.writer import write

# In IR instructions: what inlining the copies may add to a program, before loops are unrolled.
_ROOM_FOR_INLINING = 2500
# Of all the calls of copies.
_LEAST_SHARE_INLINED = 0.002
# In LLVM's units, of about five to an instruction. New instructions may make a routine this small.
_ONLY_IF_TINY = ' "function-inline-threshold"="100"'


def with_routines(module: ir.Module, texts: Iterable[str]) -> ir.Module:
    """The module must have been optimised, since LLVM knows nothing about the copies' meaning."""
    whole, *routines = library.parse_together([write(module), *texts])
    for routine in routines:
        whole.link_in(routine)
    linked = read(library.text_of_linked(whole))
    copies = {
        name.removesuffix(COPY): function
        for name, function in linked.functions.items()
        if name.endswith(COPY) and name.removesuffix(COPY) not in module.functions
    }

    def calling(function: ir.Function) -> ir.Function:
        # Where a routine names itself, it means the archive's.
        others = {name: f for name, f in copies.items() if name != copied_routine(function.name)}
        return function if function.is_optnone else with_calls_of(function, others)

    text = write(linked.mapped(calling))
    text = re.sub(rf"(?m)^define dso_local (?=[^@]*@\w+{COPY}\()", "define internal ", text)
    return read(library.after_pass(text, "global_dead_code_eliminate"))


def has_copies(module: ir.Module) -> bool:
    """Or had, before they were inlined. They must have had places of their own."""
    return f'{ir.IN_THE_LIBRARY}"' in module.spelling


def floating_point_extensions(module: ir.Module) -> set[str]:
    """Those of RISC-V that the front end was told of."""
    features = "".join(re.findall(r'"target-features"="([^"]*)"', module.spelling))
    return set(re.findall(r"\+([fd])\b", features))


def with_inlining_rationed(module: ir.Module, weigh: Callable[[ir.Module], ir.Module]) -> ir.Module:
    """Only the most frequent calls of copies may be inlined, lest every recipe grow too large."""
    weighed = weigh(module)
    calls = [
        node
        for function in weighed.functions.values()
        for node in function.nodes
        if isinstance(node, ir.Call) and (node.callee or "").endswith(COPY)
    ]
    least = _LEAST_SHARE_INLINED * sum(call.block.weight for call in calls)
    room, refused = _ROOM_FOR_INLINING, set[ir.Node]()
    for call in sorted(calls, key=lambda call: -call.block.weight):
        size = _size_with_callees(weighed, call.callee or "")
        if call.block.weight > least and size <= room:
            room -= size
        else:
            refused.add(call)

    def marked(function: ir.Function) -> ir.Function:
        editor = ir.Editor(function)
        for call in refused.intersection(function.nodes):
            statement, *attachments = syntax.split(call.spelling)
            editor.change(call, spelling=", ".join([statement + _ONLY_IF_TINY, *attachments]))
        return editor.finished()

    return read(write(weighed.mapped(marked)))


def _size_with_callees(module: ir.Module, name: str) -> int:
    """Each counts once for each call that runs."""
    sizes: dict[str, int] = {}
    for own in nx.dfs_postorder_nodes(module.call_graph, name):
        if function := module.functions.get(own):
            calls = (n for n in function.nodes if isinstance(n, ir.Call) and n.block.weight)
            sizes[own] = function.size + sum(sizes.get(call.callee or "", 0) for call in calls)
    return sizes[name]
