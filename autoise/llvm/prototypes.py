"""What a generated `main` must know of the function that it calls: its parameters, and its name.

C's come from the syntax tree. That of C++ is too large, so its debug information is read instead.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from autoise import ir
from autoise.errors import AutoiseError
from autoise.llvm import clang, foreign, syntax
from autoise.llvm.reader import read
from autoise.llvm.references import References
from autoise.model import symbols
from autoise.model.core import Core
from autoise.model.program import Program, Source

_JSON_OBJECT = re.compile(r"^\{.*?^\}", re.MULTILINE | re.DOTALL)
_DECLARATORS = {"pointer_type": " *", "reference_type": " &", "rvalue_reference_type": " &"}
_DECLARATORS |= {"ptr_to_member_type": " (*)()", "array_type": "[]"}

_PARAMETERS = """
# 1 "generated main"
template <class... A> struct autoise_list {
    template <int I> using at = __type_pack_element<I, A...>;
};
template <class R, class... A> autoise_list<A...> autoise_parameters_of(R (*)(A...));
"""


@dataclass(frozen=True)
class DeclaredParameter:
    """One of a function's."""

    name: str
    type: str
    """As written."""
    plain_type: str
    """With an outermost typedef resolved. A C++ class that needs its constructor is a `class`."""
    alias: str = ""
    """In C++, a typedef for its type that the generated code can use."""

    @property
    def is_pointer(self) -> bool:
        return "*" in self.plain_type

    @property
    def floating_type(self) -> str | None:
        """Its own or that of its elements, if they have one."""
        return next((name for name in ("float", "double") if name in self.plain_type), None)


@dataclass(frozen=True)
class Prototype:
    """A function, and the source that defines it."""

    source: Source
    symbol: str
    callee: str
    """Its name at the end of that source."""
    parameters: tuple[DeclaredParameter, ...]
    returns: bool
    owner: str = ""
    """The class of the object that it is called on."""
    preamble: str = ""
    """Defines the parameters' aliases."""


def prototype_of(program: Program, core: Core, own: References) -> Prototype:
    assert program.function
    assert program.measured
    file, name = symbols.split_file(program.function)
    sources = [
        source
        for source in program.sources
        if source.path.suffix not in foreign.SUFFIXES and (not file or source.path.match(file))
    ]
    near = list[str]()
    for source in (source for source in sources if not source.is_cxx):
        for tree in map(json.loads, _JSON_OBJECT.findall(clang.declarations(source, core, name))):
            if any(part["kind"] == "CompoundStmt" for part in tree.get("inner", ())):
                if tree["name"] == name:
                    return _of_c(source, program.function, tree)
                near.append(tree["name"])
    is_emitted = program.measured in own.module.functions
    name = symbols.split_file(program.measured)[1]
    for source, module in _cxx_modules([s for s in sources if s.is_cxx], core, name, is_emitted):
        if (symbol := symbols.chosen(name, module.functions, program.place)) in module.functions:
            prototype = _of_cxx(source, module.functions[symbol], module.spelling)
            return replace(prototype, symbol=f"{file}:{symbol}" if file else symbol)
        near += (own for own in module.functions if "autoise_" not in own)
    hint = symbols.hint(name, [*near, *own.module.functions])
    if not hint and any(source.is_cxx for source in sources):
        hint = "; a template that nothing uses needs its arguments, as in 'fir<int, 16>'"
    missing = f"'{name}'" if "main" in own.module.functions else f"'main' or '{name}'"
    raise AutoiseError(f"{program.place}: no C or C++ file defines {missing}{hint}")


def _of_c(source: Source, symbol: str, tree: dict[str, Any]) -> Prototype:
    def parameter(index: int, tree: dict[str, Any]) -> DeclaredParameter:
        written = tree["type"]["qualType"]
        plain = tree["type"].get("desugaredQualType", written)
        return DeclaredParameter(tree.get("name", f"argument{index}"), written, plain)

    declared = [part for part in tree["inner"] if part["kind"] == "ParmVarDecl"]
    parameters = tuple(parameter(*pair) for pair in enumerate(declared))
    returns = not re.match(r"void ?\(", tree["type"]["qualType"])
    return Prototype(source, symbol, tree["name"], parameters, returns)


def _cxx_modules(
    sources: list[Source], core: Core, name: str, is_emitted: bool
) -> Iterator[tuple[Source, ir.Module]]:
    """Those that may define it, with debug information."""
    if is_emitted:
        for source in sources:
            if name.encode() in clang.translate(source, core):
                yield source, read(clang.with_debug_information(source, core))
        return
    written = symbols.parsed(symbols.demangled(name))
    identifier = written.parts[-1].identifier.encode()
    for source in (source for source in sources if identifier in (source.text or b"")):
        # Taking its address instantiates a template, and the flag emits any other function.
        opened = "".join(f"using namespace {own}; " for own in _namespaces(source.text or b""))
        address = f"__attribute__((used)) auto function = &{written.without_parameters};"
        wanted = f"\nnamespace autoise_wanted {{ {opened}{address} }}\n"
        using = replace(source, text=(source.text or b"") + wanted.encode())
        for variant, flags in ((using, ()), (source, ("-femit-all-decls",))):
            with suppress(AutoiseError):
                yield source, read(clang.with_debug_information(variant, core, flags))


def _namespaces(preprocessed: bytes) -> list[str]:
    """The user's own, each after those around it. A line marker's 3 starts a system header."""
    own = re.sub(rb'(?ms)^# \d+ "[^\n]*"[ 12]* 3\b.*?(?=^# \d|\Z)', b"", preprocessed)
    names = re.findall(r"\bnamespace\s+([\w:]+)\s*\{", own.decode(errors="replace"))
    paths = (name.split("::") for name in names)
    return [*dict.fromkeys(part for path in paths for part in path if part != "std")]


def _of_cxx(source: Source, function: ir.Function, spelling: str) -> Prototype:
    records, name = _Records(spelling), symbols.parsed(symbols.demangled(function.name))
    scope = "".join(re.findall(r" !dbg (!\d+)", function.spelling))
    listed = records.text(records.field(records.field(scope, "type"), "types"))
    result, *types = syntax.split(listed[2:-1]) or ["null"]
    names = records.parameter_names(scope)
    is_member = bool(types) and "DIFlagObjectPointer" in records.text(types[0])
    parameters = tuple(
        DeclaredParameter(
            names.get(index + is_member) or f"argument{index}",
            records.spelled(type_, is_plain=False),
            records.spelled(type_, is_plain=True),
            f"autoise_type{index}",
        )
        for index, type_ in enumerate(type_ for type_ in types[is_member:] if type_ != "null")
    )
    callee = name.without_parameters
    own_types = f"autoise_list<{(name.parameter_types or '').removesuffix(', ...')}>"
    own_types = own_types if name.parameter_types else f"decltype(autoise_parameters_of(&{callee}))"
    aliases = (f"using {p.alias} = {own_types}::at<{at}>;\n" for at, p in enumerate(parameters))
    return Prototype(
        source,
        function.name,
        callee,
        parameters,
        returns=records.spelled(result, is_plain=True) != "void",
        owner=name.scope * is_member,
        preamble="".join([_PARAMETERS, *aliases]),
    )


class _Records:
    """Of debug information, by their references, such as `!7`."""

    def __init__(self, spelling: str) -> None:
        self._texts: dict[str, str] = dict(re.findall(r"(?m)^(!\d+) = (.*)$", spelling))

    def text(self, record: str) -> str:
        return self._texts.get(record, "")

    def field(self, record: str, key: str) -> str:
        found = re.search(rf'[( ]{key}: ("[^"]*"|[^,)]*)', self.text(record))
        return syntax.text_of_string(found[1]) if found else ""

    def parameter_names(self, function: str) -> dict[int, str]:
        """By their places."""
        own = re.findall(r"!\d+", self.text(self.field(function, "retainedNodes")))
        places = {self.field(variable, "arg"): self.field(variable, "name") for variable in own}
        return {int(place) - 1: name for place, name in places.items() if place}

    def spelled(self, type_: str, is_plain: bool) -> str:
        """Roughly as in C."""
        tag, name = self.field(type_, "tag").removeprefix("DW_TAG_"), self.field(type_, "name")
        if type_ not in self._texts or "!DISubroutineType" in self.text(type_):
            return "()()" if type_ in self._texts else "void"
        if tag in ("structure_type", "class_type", "union_type"):
            is_standard = self.field(self.field(type_, "scope"), "name") == "__1"
            kind = "class" if "DIFlagNonTrivial" in self.text(type_) else "struct"
            name = re.sub(r"__1::|, std::__1::allocator<.*(?=>)", "", name)
            return f"{kind} " * is_plain + "std::" * is_standard + name
        if tag == "enumeration_type":
            return "enum" if is_plain else name
        if not tag or (tag == "typedef" and not is_plain):
            return name
        base = self.spelled(self.field(type_, "baseType"), is_plain)
        return "const " * (tag == "const_type" and not is_plain) + base + _DECLARATORS.get(tag, "")
