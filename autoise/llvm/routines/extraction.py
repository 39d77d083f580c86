"""One function of the library, cut out of its unit with all that only it can reach."""

import functools
import re
from dataclasses import dataclass
from functools import cached_property

from autoise import cache, ir
from autoise.llvm import recipes, syntax, zig
from autoise.llvm.reader import LINE_END, read
from autoise.llvm.recipes import Recipe
from autoise.llvm.references import References
from autoise.llvm.routines import units
from autoise.llvm.syntax import NAME
from autoise.targets.target import Target

COPY = ".library"
"""Follows a routine's name in that of its copy, and in those of the copy's parts."""

_LINKAGE = r"(?:(?:private|internal|weak(?:_odr)?|hidden|dso_local) )*"
# A copy would have variables of its own, miss a replacement, or need what the core may lack.
_CANNOT_BE_COPIED = re.compile(
    rf"\A@{NAME} = (?!external )(?:\S+ )*?(global|alias) |\Adefine weak"
    r'|^  (%\S+ = )?(call [^@"]* asm [a-z ]*"[^"]|atomicrmw |cmpxchg |fence )',
    re.MULTILINE,
)
# These would keep it from being inlined, or make its code unlike the program's.
_FOREIGN_ATTRIBUTES = re.compile(
    r' ("(target-features|tune-cpu|frame-pointer)"="[^"]*"|uwtable|noredzone|null_pointer_is_valid)'
)


@dataclass(frozen=True, eq=False)
class Routine:
    """A module whose one visible function is a copy of the library's."""

    name: str
    text: str
    target: Target

    @cached_property
    def module(self) -> ir.Module:
        """Unoptimised."""
        return read(self.text)

    @cached_property
    def symbols(self) -> frozenset[str]:
        """What the original and its parts are called in the archive, as `plain_symbol` has it."""

        def listed() -> bytes:
            names = {self.name}
            if found := units.original_of(self.name, self.target):
                names |= found.unit.reached([found.function]) & found.unit.module.functions.keys()
            return "\0".join(map(plain_symbol, sorted(names))).encode()

        key = ("symbols", cache.release(), self.name, *self.target.FLAGS)
        return frozenset(cache.cached(key, listed).decode().split("\0"))

    def text_for(self, recipe: Recipe) -> str:
        """Optimised alone, and ready to be linked with a program that gets this recipe."""
        text = self.text
        if recipe in recipes.WITH_ROUTINES_FOR_THE_SEARCH:
            text = _text_of(self.name, self.target, is_for_the_search=True)
        flags = (*self.target.FLAGS, "-O2", "-fno-unroll-loops", "-w", "-S", "-emit-llvm")
        text = zig.clang("ir", text.encode(), *flags).decode()
        text = re.sub(r'(?m)^attributes (?!.* noinline ).*"no-builtins".*', _with_builtins, text)
        return _without_named_metadata(text)

    def located_text_for(self, recipe: Recipe) -> str:
        """The same, with the routine's name as the place of all its code."""
        return _with_locations(read(self.text_for(recipe)), self.name + ir.IN_THE_LIBRARY)


@functools.cache
def routine(name: str, target: Target) -> Routine | None:
    """None if it cannot be copied."""
    return Routine(name, text, target) if (text := _text_of(name, target)) else None


def copied_routine(function: str) -> str | None:
    """The routine that a function of a module is a copy of, or a part of that copy."""
    name, is_copy, _ = function.partition(COPY)
    return name if is_copy else None


def plain_symbol(name: str) -> str:
    """Without the numbers that Zig gives to instances of generic functions, anew in each build."""
    return re.sub(r"^\.L|__[a-z]+_\d+", "", name)


def _text_of(name: str, target: Target, is_for_the_search: bool = False) -> str:
    """Empty if it cannot be copied."""
    is_for_the_search &= units.has_two_forms(name)

    def extracted() -> bytes:
        ours = units.stand_in_for(name, target, is_for_the_search)
        found = ours or units.original_of(name, target)
        return (_extracted(*found, name, target) if found else "").encode()

    key = ("routine", cache.release(), name, *target.FLAGS, str(is_for_the_search))
    return cache.cached(key, extracted).decode()


def _extracted(unit: References, root: str, name: str, target: Target) -> str:
    kept = unit.reached([root])
    defined = sorted(
        own for own in kept & unit.texts.keys() if " = external " not in unit.texts[own]
    )
    texts = (re.sub(r"\Adefine weak" * (own == root), "", unit.texts[own]) for own in defined)
    if any(map(_CANNOT_BE_COPIED.search, texts)):
        return ""
    names = {own: f"{name}{COPY}.{number}" for number, own in enumerate(defined)}
    names[root] = name + COPY
    text = _renamed(_without_named_metadata(unit.text_of(kept)), names)
    text = re.sub(rf"(?m)^(define |@\S+{COPY}\.\d+ = ){_LINKAGE}", r"\1internal ", text)
    text = re.sub(rf"(?m)^define internal (?=[^@]*@{names[root]}\()", "define dso_local ", text)
    return re.sub(r'(?m)^attributes .*"target-cpu".*', lambda a: _neutral(a[0], target), text)


def _renamed(text: str, names: dict[str, str]) -> str:
    """Types too get names that the reader knows them by."""
    types = re.findall(rf"(?m)^%({NAME}) = type ", text)
    plain = {type_: f"%struct.library.{cache.digest([type_])[:8]}" for type_ in types}

    def renamed(token: re.Match[str]) -> str:
        if token[1] == "@" and (name := names.get(syntax.text_of_string(token[2]))):
            return f"@{name}"
        return plain.get(token[2], token[0]) if token[1] == "%" else token[0]

    return re.sub(rf'([%@])({NAME})|"[^"]*"', renamed, text)


def _neutral(attributes: str, target: Target) -> str:
    """Without `noimplicitfloat`, LLVM turns tests of a float's bits back into comparisons."""
    attributes = _FOREIGN_ATTRIBUTES.sub("", attributes)
    return re.sub(
        r'"target-cpu"="[^"]*"', f'noimplicitfloat "target-cpu"="{target.CPU}"', attributes
    )


def _with_builtins(attributes: re.Match[str]) -> str:
    """Only then can it be inlined. A call that LLVM makes of its loop now goes to the archive."""
    return attributes[0].replace(' "no-builtins"', "")


def _without_named_metadata(text: str) -> str:
    """Nor the path of its source, nor a triple that a program for bare metal would contradict."""
    return re.sub(r"(?m)^(![a-z]|source_filename |; ModuleID|target triple ).*\n", "", text)


def _with_locations(module: ir.Module, file: str) -> str:
    """Each block is a column of line 1, and counts as a place where the source branches."""
    first = 1 + max(map(int, re.findall(r"(?m)^!(\d+) = ", module.spelling)), default=0)
    unit, version, source = first, first + 1, first + 2
    lines = [
        module.spelling,
        f"!llvm.dbg.cu = !{{!{unit}}}",
        f"!llvm.module.flags = !{{!{version}}}",
        f"!{unit} = distinct !DICompileUnit(language: DW_LANG_C11, file: !{source}, "
        "emissionKind: LineTablesOnly)",
        f'!{version} = !{{i32 2, !"Debug Info Version", i32 3}}',
        f'!{source} = !DIFile(filename: "{file}", directory: "")',
    ]
    for number, function in enumerate(module.functions.values(), source + 1):
        assert isinstance(function.body, ir.Definition), "no pass has run yet"
        header, *body = LINE_END.split(function.body.text)
        scope, column = (
            f"!DILexicalBlockFile(scope: !{number}, file: !{source}, discriminator: 1)",
            1,
        )
        lines += [
            f'!{number} = distinct !DISubprogram(name: "{function.name}", file: !{source}, '
            "line: 1, spFlags: DISPFlagDefinition, type: !DISubroutineType(types: !{}), "
            f"unit: !{unit})",
            f"{header.removesuffix('{')}!dbg !{number} {{",
        ]
        for line in body:
            column += not line.startswith("  ")
            location = f", !dbg !DILocation(line: 1, column: {column}, scope: {scope})"
            lines.append(line + location * line.startswith("  "))
    return "\n".join(lines)
