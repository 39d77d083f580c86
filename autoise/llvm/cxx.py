"""What is done to the IR of C++, so that the later stages can treat it as they do C's."""

import re
from collections import Counter
from collections.abc import Collection

import networkx as nx

from autoise import ir
from autoise.llvm import library, syntax
from autoise.llvm.outline import text_of
from autoise.llvm.reader import read
from autoise.llvm.references import mentions
from autoise.llvm.syntax import NAME
from autoise.llvm.writer import write
from autoise.model.symbols import is_standard

_COMDAT = re.compile(
    rf"^\${NAME} = comdat \w+\n|^((?:define |@).*?),? comdat(?:\(\${NAME}\))?(?=[ ,]|$)(?!.*\")",
    re.MULTILINE,
)
_SHARED = re.compile(
    rf"^(define |@({NAME}) = )(?:linkonce|weak)_odr (?:dso_local )?(?:hidden |protected )?",
    re.MULTILINE,
)
# What is left of a function once it is optimised. No flag of the front end changes their number.
_OPERATION = re.compile(r" = (?:f?(?:add|sub|mul)|[usf](?:div|rem)|and|x?or|shl|[la]shr|[if]cmp) ")
_CALL = re.compile(rf"\b(?:call|invoke) [^@\n]*@(?!llvm\.)({NAME})\(")
# Any optimiser inlines a function with as few operations and calls.
_THIN = 20


def without_comdats(text: str) -> str:
    """They tell a linker which definitions to merge, and the files are already linked."""
    return _COMDAT.sub(r"\1", text) if " comdat" in text else text


def with_own_templates(text: str) -> str:
    """Templates, inline functions and their variables become static, as they would be in C.

    The library's variables, and the types that exceptions are told apart by, must stay unique.
    """

    def internal(definition: re.Match[str]) -> str:
        name = definition[2] or ""
        is_unique = is_standard(name) or name.startswith(("_ZTI", "_ZTS"))
        return definition[0] if is_unique else f"{definition[1]}internal "

    return _SHARED.sub(internal, text)


def library_wrappers(module: ir.Module) -> frozenset[str]:
    """The standard library's functions that an optimiser is sure to inline.

    Those are the thin ones, such as `std::vector::operator[]`, and those with just one call.
    """
    own = {n: text_of(f).partition("\n")[2] for n, f in module.functions.items() if is_standard(n)}
    calls = {name: [*map(syntax.text_of_string, _CALL.findall(body))] for name, body in own.items()}
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(own)
    graph.add_edges_from((name, to) for name in own for to in calls[name] if to in own)
    cycles = (group for group in nx.strongly_connected_components(graph) if len(group) > 1)
    recursive = set(nx.nodes_with_selfloops(graph)).union(*cycles)
    text = write(module)
    # A definition is a mention too.
    named, called = Counter(mentions(text)), Counter(re.findall(rf"@({NAME})\(", text))
    apart = re.findall(r"(?m)^attributes (#\d+) = .* (?:noinline|noreturn|cold|optnone) ", text)
    sizes: dict[str, int] = {}
    for name in nx.dfs_postorder_nodes(graph):
        function = module.functions[name]
        size = len(_OPERATION.findall(own[name])) + sum(sizes.get(to, 1) for to in calls[name])
        size += _THIN * ("!llvm.loop" in own[name])
        is_free = name not in recursive and named[name] == called[name]
        is_free &= set(function.spelling.split()).isdisjoint(apart)
        if is_free and (size <= _THIN or (function.is_local and called[name] == 2)):
            sizes[name] = size
    return frozenset(sizes)


def with_inlined(module: ir.Module, wrappers: Collection[str]) -> ir.Module:
    """Their code takes the lines of their calls, which are the user's.

    An iterator then shows as the pointer that it is, to the passes that read the source's loops.
    """

    def marked(function: ir.Function) -> str:
        if function.name not in wrappers:
            return text_of(function)
        bare = re.sub(r",? !dbg !\d+", "", text_of(function))
        return re.sub(r"(?= #\d+ )", " alwaysinline", bare, count=1)

    text = "".join([module.spelling, *map(marked, module.functions.values())])
    inlined = library.after_pass(text, "always_inliner")
    return read(library.after_pass(inlined, "global_dead_code_eliminate"))
