"""Which globals of a module refer to which, and the module without those that nothing needs."""

import re
from collections.abc import Iterable
from functools import cached_property

import networkx as nx

from autoise import ir
from autoise.llvm import syntax
from autoise.llvm.syntax import NAME

_MENTION = re.compile(rf'@({NAME})|"[^"]*"')
_DEFINITION = re.compile(rf"@({NAME}) = ")
_DECLARATION = re.compile(rf"declare [^@]*@({NAME})\(")
_STATEMENT = re.compile(r'\basm (?:\w+ )*("[^"]*")')
_WORD = re.compile(r"[A-Za-z_][\w$]*")
_LABEL = re.compile(r"(?:^|;)\s*([A-Za-z_][\w$]*)\s*:", re.MULTILINE)
# What inline assembly elsewhere may rely on.
_ASSEMBLER_DEFINITION = re.compile(
    r"^\s*\.macro\b.*?\.endm\b|^\s*\.(?:equ|set|include)\b[^\n]*", re.MULTILINE | re.DOTALL
)
# The compiler and the C library call these where the source does not.
_RUNTIME = re.compile(r"mem(cpy|move|set|cmp)|__[a-z]+[sdt][if]\d?")
_ALLOCATOR = {"malloc", "calloc", "realloc", "aligned_alloc", "free"}


def top_level_assembly(text: str) -> str:
    lines = re.findall(r'^module asm (".*")$', text, re.MULTILINE)
    return "\n".join(map(syntax.text_of_string, lines))


def as_top_level(assembly: str) -> str:
    lines = assembly.encode(errors="surrogateescape").splitlines()
    return "".join(f"module asm {syntax.quote(line)}\n" for line in lines)


def statements_in(text: str) -> list[str]:
    return [syntax.text_of_string(statement) for statement in _STATEMENT.findall(text)]


def mentions(text: str) -> list[str]:
    return [syntax.text_of_string(name) for name in _MENTION.findall(text) if name]


class References:
    """Of a linked module on which no pass has run. `assembly` is each file's top-level assembly."""

    def __init__(self, module: ir.Module, assembly: Iterable[str]) -> None:
        self.module = module
        self._assembly = {f"assembly {n}": text for n, text in enumerate(assembly) if text}
        self.texts: dict[str, str] = {}
        """The definition of each function, variable and alias."""
        self.declared: dict[str, str] = {}
        self._others: list[str] = []
        for line in module.spelling.splitlines(keepends=True):
            if defined := _DEFINITION.match(line):
                self.texts[syntax.text_of_string(defined[1])] = line
            elif declared := _DECLARATION.match(line):
                self.declared[syntax.text_of_string(declared[1])] = line
            elif not line.startswith("module asm "):
                self._others.append(line)
        for name, function in module.functions.items():
            assert isinstance(function.body, ir.Definition), "no pass has run yet"
            self.texts[name] = function.body.text

    @cached_property
    def labels(self) -> dict[str, str]:
        """Those that top-level assembly defines, each with the name of its piece in `graph`."""
        pieces = self._assembly.items()
        return {label: piece for piece, text in pieces for label in _LABEL.findall(text)}

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        graph: nx.DiGraph[str] = nx.DiGraph()
        known = {*self.texts, *self.declared, *self.labels}
        graph.add_nodes_from(known)
        for name, text in self.texts.items():
            words = _WORD.findall(" ".join(statements_in(text)))
            graph.add_edges_from((name, to) for to in (*mentions(text), *known.intersection(words)))
        for piece, text in self._assembly.items():
            named = known.intersection(_WORD.findall(text)) - {"main"}
            graph.add_edges_from((piece, to) for to in named)
        graph.add_edges_from(self.labels.items())
        return graph

    @cached_property
    def calls(self) -> "nx.DiGraph[str]":
        """The direct ones, found without reading any function."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.module.functions)
        for name in self.module.functions:
            callees = re.findall(rf"@({NAME})\(", self.texts[name].partition("\n")[2])
            graph.add_edges_from((name, syntax.text_of_string(callee)) for callee in callees)
        return graph

    def reached(self, roots: Iterable[str]) -> set[str]:
        layers = nx.bfs_layers(self.graph, [root for root in roots if root in self.graph])
        return {name for layer in layers for name in layer}

    def undefined(self, names: Iterable[str]) -> set[str]:
        """Those among them that the program needs from elsewhere."""
        found = set()
        for name in names:
            line = self.declared.get(name) or self.texts.get(name, "")
            is_external = name in self.declared or re.match(rf"@{NAME} = external ", line)
            if is_external and " extern_weak " not in line and not name.startswith("llvm."):
                found.add(name)
        return found - self.labels.keys()

    def needed(self, roots: Iterable[str]) -> set[str]:
        reached = self.reached([*roots, *filter(_RUNTIME.fullmatch, self.module.functions)])
        return reached | self.reached(_ALLOCATOR if reached & _ALLOCATOR else ())

    def text_of(self, kept: set[str]) -> str:
        """The module with only these."""
        assembly = (
            # The C library has the entry point.
            re.sub(r"\b_start\b", "autoise_own_start", text)
            if piece in kept or piece not in self.labels.values()
            else "\n".join(_ASSEMBLER_DEFINITION.findall(text))
            for piece, text in self._assembly.items()
        )
        definitions = {**self.declared, **self.texts}
        own = (text for name, text in definitions.items() if name in kept)
        return "".join([*self._others, *map(as_top_level, assembly), *own])
