"""A `main` that calls one function, made from its signature."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from autoise.errors import AutoiseError, suggestion
from autoise.llvm import clang, foreign, frontend, libc
from autoise.llvm.lengths import DEFAULT_LENGTH, names_a_length
from autoise.llvm.pruning import OBJECT, PRINT
from autoise.llvm.references import References
from autoise.llvm.surroundings import MAIN, PREPARE, NoSuchGlobal, Preparation, Surroundings
from autoise.model.core import Core
from autoise.model.program import Driver, Program, Source
from autoise.targets.target import target_of

DEFAULT_SCALAR = 7
_MIN_ELEMENTS = 4096
_MAX_ELEMENTS = 1 << 22
_CALLS_WITHOUT_BUFFERS = 64
# From -1 to 1.
_RANDOM_FRACTION = "(int)autoise_random() / 2147483648.0"

_JSON_OBJECT = re.compile(r"^\{.*?^\}", re.MULTILINE | re.DOTALL)

# Everything is unsigned and prefixed, so that nothing clashes with the kernel's own names.
_HELPERS = r"""
# 1 "generated main"
int autoise_printf(const char *, ...);
void autoise_prepare(void);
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
__attribute__((always_inline))
void autoise_seed(unsigned char *autoise_data, unsigned autoise_size, int autoise_kind)
{
    unsigned autoise_i, autoise_step = autoise_kind ? 4 * autoise_kind : 1;
    for (autoise_i = 0; autoise_i < autoise_size; autoise_i++)
        if (autoise_data[autoise_i])
            return;
    for (autoise_i = 0; autoise_i < autoise_size; autoise_i += autoise_step) {
        if (autoise_kind == 1) {
            float autoise_value = (int)autoise_random() / 2147483648.0f;
            __builtin_memcpy(autoise_data + autoise_i, &autoise_value, 4);
        } else if (autoise_kind == 2) {
            double autoise_value = (int)autoise_random() / 2147483648.0;
            __builtin_memcpy(autoise_data + autoise_i, &autoise_value, 8);
        } else
            autoise_data[autoise_i] = autoise_random() >> 24;
    }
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


def with_driver(
    program: Program, core: Core, own: References, driver: Driver, values: Mapping[str, str]
) -> tuple[Program, Preparation]:
    """`own` is of the program as it comes. `values` has scalars' values and buffers' lengths."""
    name, in_library = program.function, libc.symbols(target_of(core))
    if name is None:
        advice = "name the kernel with --function, and a 'main' will be generated"
        raise AutoiseError(f"{program.place}: no function 'main' is defined; {advice}")
    source, declaration = _definition(program, core, own, name)
    objects = Surroundings(own, name, in_library).objects if "main" in own.module.functions else {}
    main = _Main(declaration, values, objects, str(source.path))
    # After the file, it can see the file's static names.
    text = (source.text or b"") + main.c().encode()
    sources = (replace(old, text=text) if old is source else old for old in program.sources)
    driver = replace(driver, values=main.other_values, objects=tuple(main.objects))
    program = replace(program, sources=tuple(sources), driver=driver)
    linked = frontend.references(program, core)
    frontend.find_function(linked.module, name, program.place)
    try:
        preparation = Surroundings(linked, name, in_library).preparation(driver, str(source.path))
    except NoSuchGlobal as unknown:
        hint = suggestion(unknown.name, [*main.names, *unknown.known])
        raise AutoiseError(
            f"{source.path}: '{declaration['name']}' has no parameter '{unknown.name}', "
            f"and reads no such global{hint}"
        ) from None
    inputs = (*preparation.inputs, *main.inputs)
    return replace(program, generated_inputs=inputs), preparation


def _definition(
    program: Program, core: Core, own: References, name: str
) -> tuple[Source, dict[str, Any]]:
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
    hint = suggestion(name, [*near, *own.module.functions])
    missing = f"'{name}'" if "main" in own.module.functions else f"'main' or '{name}'"
    raise AutoiseError(f"{program.place}: no C file defines {missing}{hint}")


class _Main:
    """The C of a `main` that calls one function, and in `inputs` what it passes, in words."""

    def __init__(
        self,
        declaration: dict[str, Any],
        values: Mapping[str, str],
        objects: Mapping[int, str],
        place: str,
    ) -> None:
        self._name, self._place, self._values = declaration["name"], place, values
        self._returns = not re.match(r"void ?\(", declaration["type"]["qualType"])
        declared = [part for part in declaration["inner"] if part["kind"] == "ParmVarDecl"]
        self._parameters = [_parameter(index, part) for index, part in enumerate(declared)]
        self.names = [parameter.name for parameter in self._parameters]
        self.other_values = tuple(pair for pair in values.items() if pair[0] not in self.names)
        self._check()
        pointers = {at: p for at, p in enumerate(self._parameters) if p.is_pointer}
        # Random bytes would make a poor struct, so it gets the one that the program passes.
        self.objects = {
            at: name
            for at, name in objects.items()
            if at in pointers and self.names[at] not in values
        }
        self._has_buffers = bool(pointers.keys() - self.objects.keys())
        self._globals: list[str] = []
        self._before: list[str] = []
        self._after: list[str] = []
        self.inputs: list[str] = []
        self._arguments = [self._argument(*pair) for pair in enumerate(self._parameters)]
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
            self._after.append(rf'{PRINT}("result %08x\n", autoise_sum);')
        calls = 1 if self._has_buffers else _CALLS_WITHOUT_BUFFERS
        loop = f"for (int autoise_i = 0; autoise_i < {calls}; autoise_i++) {{ {call} }}"
        body = ["unsigned autoise_sum = 0;", *self._before, f"{PREPARE}();", loop, *self._after]
        main = [f"int {MAIN}(void) {{", *body, "return 0;", "}", ""]
        return "\n".join([_HELPERS, *self._globals, *main])

    def _check(self) -> None:
        for name, value in self._values.items():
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

    def _argument(self, place: int, parameter: _Parameter) -> str:
        if place not in self.objects:
            return self._buffer(parameter) if parameter.is_pointer else self._scalar(parameter)
        self._globals.append(f"extern char {OBJECT}{place}[];")
        self.inputs.append(f"{parameter.name} = &{self.objects[place]}")
        return f"(void *){OBJECT}{place}"

    def _is_length(self, parameter: _Parameter) -> bool:
        is_dimension = self._has_buffers and parameter.name.lower() in ("h", "k", "m", "w")
        return is_dimension or "size_t" in parameter.type or names_a_length(parameter.name)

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
        self._after.append(rf'{PRINT}("{parameter.name} %08x\n", {digest});')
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
