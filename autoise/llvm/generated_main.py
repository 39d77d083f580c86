"""A `main` for a bare kernel, made from the function's signature."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from autoise.errors import AutoiseError, suggestion
from autoise.llvm import clang, foreign
from autoise.model.core import Core
from autoise.model.program import Program, Source

DEFAULT_LENGTH = 64
DEFAULT_SCALAR = 7
_MIN_ELEMENTS = 4096
_MAX_ELEMENTS = 1 << 22
_CALLS_WITHOUT_BUFFERS = 64
# From -1 to 1.
_RANDOM_FRACTION = "(int)autoise_random() / 2147483648.0"

_JSON_OBJECT = re.compile(r"^\{.*?^\}", re.MULTILINE | re.DOTALL)
_LENGTH = re.compile(
    r"n|nb|n_?[a-z]+s|.*(len|length|size|count|cnt|num|width|height|rows|cols|stride|taps"
    r"|rounds|iter|samples|blocks|bytes|words).*",
    re.IGNORECASE,
)

# Everything is unsigned and prefixed, so that nothing clashes with the kernel's own names.
_HELPERS = r"""
# 1 "generated main"
int printf(const char *, ...);
static unsigned autoise_state = 1;
static unsigned autoise_random(void)
{
    autoise_state ^= autoise_state << 13;
    autoise_state ^= autoise_state >> 17;
    return autoise_state ^= autoise_state << 5;
}
static unsigned long long autoise_random64(void)
{
    unsigned long long autoise_high = autoise_random();
    return autoise_high << 32 | autoise_random();
}
static unsigned autoise_hash(unsigned autoise_sum, const void *autoise_data, unsigned autoise_size)
{
    for (unsigned autoise_i = 0; autoise_i < autoise_size; autoise_i++)
        autoise_sum = (autoise_sum ^ ((const unsigned char *)autoise_data)[autoise_i]) * 16777619u;
    return autoise_sum;
}
"""


@dataclass(frozen=True)
class _Parameter:
    name: str
    type: str
    """As written."""
    plain_type: str
    """With an outermost typedef resolved."""

    @property
    def is_pointer(self) -> bool:
        return "*" in self.plain_type

    @property
    def floating_type(self) -> str | None:
        """Its own or that of its elements, if they have one."""
        return next((name for name in ("float", "double") if name in self.plain_type), None)


def with_driver(program: Program, core: Core, values: Mapping[str, str]) -> Program:
    """`values` has a number for some parameters: a scalar's value, or a buffer's elements."""
    name = program.function
    if name is None:
        advice = "name the kernel with --function, and a 'main' will be generated"
        raise AutoiseError(f"{program.place}: no function 'main' is defined; {advice}")
    source, declaration = _definition(program, core, name)
    driver = _Driver(declaration, values, str(source.path))
    # After the file, it can see the file's static names.
    text = (source.text or b"") + driver.c().encode()
    sources = (replace(old, text=text) if old is source else old for old in program.sources)
    return replace(program, sources=tuple(sources), generated_inputs=tuple(driver.inputs))


def _definition(program: Program, core: Core, name: str) -> tuple[Source, dict[str, Any]]:
    near = []
    file, _, name = name.rpartition(":")
    for source in program.sources:
        if source.path.suffix in foreign.SUFFIXES or (file and not source.path.match(file)):
            continue
        for tree in map(json.loads, _JSON_OBJECT.findall(clang.declarations(source, core, name))):
            if any(part["kind"] == "CompoundStmt" for part in tree.get("inner", ())):
                if tree["name"] == name:
                    return source, tree
                near.append(tree["name"])
    hint = suggestion(name, near)
    raise AutoiseError(f"{program.place}: no C file defines 'main' or '{name}'{hint}")


class _Driver:
    """The C of a `main` that calls one function, and in `inputs` what it passes, in words."""

    def __init__(self, declaration: dict[str, Any], values: Mapping[str, str], place: str) -> None:
        self._name, self._place, self._values = declaration["name"], place, values
        self._returns = not re.match(r"void ?\(", declaration["type"]["qualType"])
        declared = [part for part in declaration["inner"] if part["kind"] == "ParmVarDecl"]
        self._parameters = [_parameter(index, part) for index, part in enumerate(declared)]
        self._check()
        self._has_buffers = any(parameter.is_pointer for parameter in self._parameters)
        self._globals: list[str] = []
        self._before: list[str] = []
        self._after: list[str] = []
        self.inputs: list[str] = []
        self._arguments = [
            self._buffer(parameter) if parameter.is_pointer else self._scalar(parameter)
            for parameter in self._parameters
        ]
        if not self._has_buffers:
            self.inputs.append(f"{_CALLS_WITHOUT_BUFFERS} calls")

    def c(self) -> str:
        call = f"{self._name}({', '.join(self._arguments)});"
        if self._returns:
            call = (
                f"__auto_type autoise_result = {call} "
                # Neither a pointer (class 5) nor a struct's padding is the same in every build.
                "int autoise_class = __builtin_classify_type(autoise_result); "
                "if (autoise_class != 5 && autoise_class < 12) "
                "autoise_sum = autoise_hash(autoise_sum, &autoise_result, sizeof autoise_result);"
            )
            self._after.append(r'printf("result %08x\n", autoise_sum);')
        calls = 1 if self._has_buffers else _CALLS_WITHOUT_BUFFERS
        loop = f"for (int autoise_i = 0; autoise_i < {calls}; autoise_i++) {{ {call} }}"
        body = ["unsigned autoise_sum = 0;", *self._before, loop, *self._after, "return 0;"]
        return "\n".join([_HELPERS, *self._globals, "int main(void) {", *body, "}", ""])

    def _check(self) -> None:
        names = [parameter.name for parameter in self._parameters]
        for name, value in self._values.items():
            if name not in names:
                hint = suggestion(name, names)
                raise AutoiseError(f"{self._place}: '{self._name}' has no parameter '{name}'{hint}")
            if not re.fullmatch(r"-?(0[xX][0-9a-fA-F]+|(0|[1-9]\d*)(\.\d*)?)", value, re.ASCII):
                raise AutoiseError(f"{self._place}: --arg {name} must be a number, not '{value}'")
        for parameter in self._parameters:
            plain = parameter.plain_type
            by_value = not parameter.is_pointer and re.search(r"\b(struct|union)\b", plain)
            if by_value or plain.count("*") > 1 or ")(" in plain:
                raise AutoiseError(
                    f"{self._place}: cannot make up a value for '{parameter.name}', which is "
                    f"'{parameter.type}'; write a 'main' that calls '{self._name}'"
                )

    def _is_length(self, parameter: _Parameter) -> bool:
        is_dimension = self._has_buffers and parameter.name.lower() in ("h", "k", "m", "w")
        return is_dimension or "size_t" in parameter.type or bool(_LENGTH.fullmatch(parameter.name))

    def _scalar(self, parameter: _Parameter) -> str:
        value = self._values.get(parameter.name)
        if value is None and self._is_length(parameter) and not self._has_buffers:
            self.inputs.append(f"{parameter.name} = seeded random, 1 to {DEFAULT_LENGTH}")
            return f"1 + autoise_random() % {DEFAULT_LENGTH}"
        if value is None and self._has_buffers:
            # What is no length may be a shift or an index, so it stays small.
            value = str(DEFAULT_LENGTH if self._is_length(parameter) else DEFAULT_SCALAR)
        self.inputs.append(f"{parameter.name} = {value or 'seeded random'}")
        return value or (_RANDOM_FRACTION if parameter.floating_type else "autoise_random64()")

    def _buffer(self, parameter: _Parameter) -> str:
        name, count = f"autoise_buffer_{parameter.name}", self._elements(parameter)
        element = parameter.floating_type or "unsigned char"
        # The rows of a variable-length array are counted among the elements.
        pointer = re.sub(r"\[[^\]]*[A-Za-z_][^\]]*\]", "[1]", parameter.type)
        size = f"{count} * sizeof *({pointer})0 / sizeof({element})"
        fill = _RANDOM_FRACTION if parameter.floating_type else "autoise_random() >> 24"
        self._globals.append(f"_Alignas(16) {element} {name}[{size}];")
        loop = f"for (unsigned autoise_i = 0; autoise_i < {size}; autoise_i++)"
        self._before.append(f"{loop} {name}[autoise_i] = {fill};")
        digest = f"autoise_hash(0, {name}, sizeof {name})"
        self._after.append(rf'printf("{parameter.name} %08x\n", {digest});')
        self.inputs.append(f"{parameter.name} = {count} seeded random elements")
        return f"(void *){name}"

    def _elements(self, buffer: _Parameter) -> int:
        if given := self._values.get(buffer.name):
            if "." in given or not 0 < int(given, 0) <= _MAX_ELEMENTS:
                raise AutoiseError(
                    f"{self._place}: --arg {buffer.name} is the buffer's number of elements, "
                    f"from 1 to {_MAX_ELEMENTS:,}; not '{given}'"
                )
            return int(given, 0)
        # Room for a matrix of the two largest lengths, or for 64-byte blocks.
        lengths = [
            self._values.get(other.name, str(DEFAULT_LENGTH))
            for other in self._parameters
            if not other.is_pointer and (self._is_length(other) or other.name in self._values)
        ]
        sizes = [int(length, 0) for length in lengths if "." not in length]
        *_, second, first = sorted([DEFAULT_LENGTH] * 2 + [n for n in sizes if n <= _MAX_ELEMENTS])
        return min(max(_MIN_ELEMENTS, first * second), _MAX_ELEMENTS)


def _parameter(index: int, tree: dict[str, Any]) -> _Parameter:
    written = tree["type"]["qualType"]
    plain = tree["type"].get("desugaredQualType", written)
    return _Parameter(tree.get("name", f"argument{index}"), written, plain)
