"""A `main` that calls one function, made from its signature."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from autoise.errors import AutoiseError, suggestion
from autoise.llvm import frontend
from autoise.llvm.lengths import DEFAULT_LENGTH, names_a_length
from autoise.llvm.prototypes import DeclaredParameter, Prototype, prototype_of
from autoise.llvm.pruning import OBJECT, PRINT, in_libraries
from autoise.llvm.references import References
from autoise.llvm.surroundings import MAIN, PREPARE, NoSuchGlobal, Preparation, Surroundings
from autoise.model.core import Core
from autoise.model.program import Driver, Program
from autoise.model.symbols import demangled

DEFAULT_SCALAR = 7
_MIN_ELEMENTS = 4096
_MAX_ELEMENTS = 1 << 22
_CALLS_WITHOUT_BUFFERS = 64
# From -1 to 1.
_RANDOM_FRACTION = "(int)autoise_random() / 2147483648.0"

_STANDARD_ARRAY = re.compile(r"struct std::array<[^*]*>( &)?")
_VECTOR_OF_NUMBERS = re.compile(
    r"class std::vector<((un)?signed|char|short|int|long|float|double| )+>( &)?"
)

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


def with_driver(
    program: Program, core: Core, own: References, driver: Driver
) -> tuple[Program, Preparation]:
    """`own` is of the program as it comes."""
    if program.function is None:
        advice = "name the kernel with --function, and a 'main' will be generated"
        raise AutoiseError(f"{program.place}: no function 'main' is defined; {advice}")
    prototype, has_main = prototype_of(program, core, own), "main" in own.module.functions
    source, name = prototype.source, prototype.symbol
    objects = Surroundings(own, name, in_libraries(own, core)).objects if has_main else {}
    settings = [*dict.fromkeys(given.values for given in program.inputs)]
    calls = [_Call(prototype, dict(values), objects, at) for at, values in enumerate(settings)]
    _check_globals(calls, prototype)
    if calls[1:]:
        numbered = (
            replace(own, arguments=(str(settings.index(own.values)),)) for own in program.inputs
        )
        program = replace(program, inputs=tuple(numbered))
    # After the file, it can see the file's static names.
    text = (source.text or b"") + _main(calls, prototype).encode()
    sources = (replace(old, text=text) if old is source else old for old in program.sources)
    passed = dict.fromkeys(place for call in calls for place in call.objects)
    driver = replace(driver, values=calls[0].other_values, objects=tuple(passed))
    program = replace(program, sources=tuple(sources), driver=driver, symbol=name)
    try:
        linked = frontend.references(program, core)
    except AutoiseError as error:
        if not source.is_cxx:
            raise
        raise AutoiseError(
            f"{source.path}: a generated 'main' cannot call '{prototype.callee}' "
            f"({str(error).partition(': ')[2]}); write one"
        ) from None
    frontend.find_function(linked.module, name, program.place)
    surroundings = Surroundings(linked, name, in_libraries(linked, core))
    try:
        preparation = surroundings.preparation(driver, str(source.path))
    except NoSuchGlobal as unknown:
        hint = suggestion(unknown.name, [*calls[0].names, *unknown.known])
        raise AutoiseError(
            f"{source.path}: '{prototype.callee}' has no parameter '{unknown.name}', "
            f"and reads no such global{hint}"
        ) from None
    described = [(own, calls[settings.index(own.values)].inputs) for own in program.inputs]
    by_input = (", ".join(words) + own.mention for own, words in described)
    inputs = (*preparation.inputs, *(by_input if calls[1:] else calls[0].inputs))
    return replace(program, generated_inputs=inputs), preparation


def _check_globals(calls: Sequence["_Call"], prototype: Prototype) -> None:
    values = [set(call.other_values) for call in calls]
    for name, _ in sorted(set.union(*values) - set.intersection(*values)):
        raise AutoiseError(
            f"{prototype.source.path}: --arg {name} differs between the inputs, which only a "
            f"parameter of '{prototype.callee}' can{suggestion(name, calls[0].names)}"
        )


def _main(calls: Sequence["_Call"], prototype: Prototype) -> str:
    """One build serves all inputs, so its argument says which of several calls it makes."""
    if calls[1:]:
        body = [
            "int autoise_which = 0;",
            'const char *autoise_digit = autoise_count > 1 ? autoise_words[1] : "";',
            "while (*autoise_digit) autoise_which = 10 * autoise_which + *autoise_digit++ - '0';",
        ]
        for number, call in enumerate(calls):
            body += [f"if (autoise_which == {number}) {{", *call.statements(), "}"]
        main = [f"int {MAIN}(int autoise_count, char **autoise_words) {{", *body]
    else:
        main = [f"int {MAIN}(void) {{", *calls[0].statements()]
    declarations = dict.fromkeys(line for call in calls for line in call.globals)
    text = "\n".join([_HELPERS, *declarations, *main, "return 0;", "}", ""])
    return f'{prototype.preamble}extern "C" {{{text}}}\n' if prototype.source.is_cxx else text


class _Call:
    """The C that calls the function with some values, and in `inputs` what it passes, in words.

    `values` has scalars' values and buffers' lengths.
    """

    def __init__(
        self,
        prototype: Prototype,
        values: Mapping[str, str],
        objects: Mapping[int, str],
        number: int,
    ) -> None:
        self._buffers = f"autoise_buffer{number or ''}"
        self._prototype, self._values = prototype, values
        self._name, self._place = prototype.callee, prototype.source.path
        self._parameters = prototype.parameters
        self.names = [parameter.name for parameter in self._parameters]
        self.other_values = tuple(pair for pair in values.items() if pair[0] not in self.names)
        # The object that it is called on comes before the parameters.
        placed = dict(enumerate(self._parameters, bool(prototype.owner)))
        in_memory = {at: p for at, p in placed.items() if p.is_pointer or _is_object(p)}
        # Random bytes would make a poor struct, so it gets the one that the program passes.
        self.objects = {
            at: name
            for at, name in objects.items()
            if (at in in_memory and placed[at].name not in values) or (prototype.owner and not at)
        }
        self._check(p for at, p in placed.items() if not (p.alias and at in self.objects))
        self._has_buffers = bool(in_memory.keys() - self.objects.keys())
        self.globals: list[str] = []
        self._before: list[str] = []
        self._after: list[str] = []
        self.inputs: list[str] = []
        self._constructing: list[str] = []
        self._callee = self._receiver() + self._name
        self._arguments = [self._argument(*pair) for pair in placed.items()]
        if not self._has_buffers:
            self.inputs.append(f"{_CALLS_WITHOUT_BUFFERS} calls")

    def statements(self) -> list[str]:
        call = f"{self._callee}({', '.join(self._arguments)});"
        is_cxx = self._prototype.source.is_cxx
        if self._prototype.returns:
            call = (
                f"{'auto &&' if is_cxx else '__auto_type'} autoise_result = {call} "
                # Neither a pointer (class 5) nor a struct's padding is the same in every build.
                "int autoise_class = __builtin_classify_type(autoise_result); "
                "if (autoise_class != 5 && autoise_class < 12) "
                "autoise_sum = autoise_hash(autoise_sum, &autoise_result, sizeof autoise_result);"
            )
            self._after.append(rf'{PRINT}("result %08x\n", autoise_sum);')
        calls = 1 if self._has_buffers else _CALLS_WITHOUT_BUFFERS
        loop = f"for (int autoise_i = 0; autoise_i < {calls}; autoise_i++) {{ {call} }}"
        before = [*self._before, f"{PREPARE}();", *self._constructing]
        return ["unsigned autoise_sum = 0;", *before, loop, *self._after]

    def _check(self, made_up: Iterable[DeclaredParameter]) -> None:
        for name, value in self._values.items():
            if not re.fullmatch(r"-?(0[xX][0-9a-fA-F]+|(0|[1-9]\d*)(\.\d*)?)", value, re.ASCII):
                raise AutoiseError(f"{self._place}: --arg {name} must be a number, not '{value}'")
        for parameter in made_up:
            plain = parameter.plain_type
            is_struct = not parameter.is_pointer and re.search(r"\b(struct|union)\b", plain)
            by_value = is_struct and not plain.endswith("&")
            is_known = _STANDARD_ARRAY.fullmatch(plain) or _VECTOR_OF_NUMBERS.fullmatch(plain)
            is_odd = by_value or plain.startswith("class ") or plain.count("*") > 1 or ")(" in plain
            if (is_odd and not is_known) or re.search(
                r"\*.*(&|\[\]|>)", plain * bool(parameter.alias)
            ):
                raise AutoiseError(
                    f"{self._place}: cannot make up a value for '{parameter.name}', which is "
                    f"'{parameter.type}'; write a 'main' that calls '{self._name}'"
                )

    def _receiver(self) -> str:
        """What comes before a member function's name in the call."""
        if not (owner := self._prototype.owner):
            return ""
        if 0 in self.objects:
            return f"(({owner} *){self._global(0, 'this')})->"
        self._constructing.append(f"static {owner} autoise_this{{}};")
        self.inputs.append(f"this = a default-constructed {owner}")
        return "autoise_this."

    def _argument(self, place: int, parameter: DeclaredParameter) -> str:
        alias, pointer = parameter.alias, f"({parameter.alias or 'void *'})"
        if place in self.objects:
            name = self._global(place, parameter.name)
            if parameter.is_pointer:
                return pointer + name
            return f"({alias})*(__remove_cvref({alias}) *){name}"
        if parameter.is_pointer:
            return pointer + self._buffer(parameter)
        if not alias:
            return self._scalar(parameter)
        name, type_ = f"autoise_value_{parameter.name}", f"__remove_cvref({alias})"
        if _is_object(parameter):
            self._constructing.append(f"alignas(16) alignas({type_}) static {type_} {name};")
            self._seed_object(parameter, name)
            return f"({alias}){name}"
        self._constructing.append(f"{type_} {name};")
        return f"({alias})({name} = ({type_})({self._scalar(parameter)}))"

    def _global(self, place: int, parameter: str) -> str:
        self.globals.append(f"extern char {OBJECT}{place}[];")
        self.inputs.append(f"{parameter} = &{demangled(self.objects[place])}")
        return f"{OBJECT}{place}"

    def _seed_object(self, parameter: DeclaredParameter, name: str) -> None:
        start, size, words = f"&{name}", f"sizeof {name}", "seeded random"
        if _VECTOR_OF_NUMBERS.fullmatch(parameter.plain_type):
            # Without a length among the parameters, its own size decides the work.
            has_length = any(map(self._is_length, self._scalars)) or parameter.name in self._values
            count = self._elements(parameter) if has_length else DEFAULT_LENGTH
            self._constructing.append(f"{name}.resize({count});")
            start, size = f"{name}.data()", f"{name}.size() * sizeof {name}[0]"
            words = f"{count} seeded random elements"
        elif parameter.name in self._values:
            raise AutoiseError(
                f"{self._place}: --arg {parameter.name}: '{parameter.type}' has a fixed size"
            )
        element = parameter.floating_type or "unsigned char"
        elements, count_ = f"(({element} *){start})", f"{size} / sizeof({element})"
        self._constructing.append(self._filling(parameter, elements, count_))
        self._print_hash(parameter, start, size)
        self.inputs.append(f"{parameter.name} = {words}")

    @staticmethod
    def _filling(parameter: DeclaredParameter, elements: str, count: str) -> str:
        fill = _RANDOM_FRACTION if parameter.floating_type else "autoise_random() >> 24"
        loop = f"for (unsigned autoise_i = 0; autoise_i < {count}; autoise_i++)"
        return f"{loop} {elements}[autoise_i] = {fill};"

    def _print_hash(self, parameter: DeclaredParameter, start: str, size: str) -> None:
        digest = f"autoise_hash(0, {start}, {size})"
        self._after.append(rf'{PRINT}("{parameter.name} %08x\n", {digest});')

    @property
    def _scalars(self) -> list[DeclaredParameter]:
        return [own for own in self._parameters if not own.is_pointer and not _is_object(own)]

    def _is_length(self, parameter: DeclaredParameter) -> bool:
        is_dimension = self._has_buffers and parameter.name.lower() in ("h", "k", "m", "w")
        return is_dimension or "size_t" in parameter.type or names_a_length(parameter.name)

    def _scalar(self, parameter: DeclaredParameter) -> str:
        value = self._values.get(parameter.name)
        if value is None and self._is_length(parameter) and not self._has_buffers:
            self.inputs.append(f"{parameter.name} = seeded random, 1 to {DEFAULT_LENGTH}")
            return f"1 + autoise_random() % {DEFAULT_LENGTH}"
        if value is None and self._has_buffers:
            # What is no length may be a shift or an index, so it stays small.
            value = str(DEFAULT_LENGTH if self._is_length(parameter) else DEFAULT_SCALAR)
        self.inputs.append(f"{parameter.name} = {value or 'seeded random'}")
        return value or (_RANDOM_FRACTION if parameter.floating_type else "autoise_random64()")

    def _buffer(self, parameter: DeclaredParameter) -> str:
        name, count = f"{self._buffers}_{parameter.name}", self._elements(parameter)
        element = parameter.floating_type or "unsigned char"
        # The rows of a variable-length array are counted among the elements.
        pointer = re.sub(r"\[[^\]]*[A-Za-z_][^\]]*\]", "[1]", parameter.type)
        pointer = "char *" if parameter.plain_type == "void *" else parameter.alias or pointer
        size = f"{count} * sizeof *({pointer})0 / sizeof({element})"
        self.globals.append(f"_Alignas(16) {element} {name}[{size}];")
        self._before.append(self._filling(parameter, name, size))
        self._print_hash(parameter, name, f"sizeof {name}")
        self.inputs.append(f"{parameter.name} = {count} seeded random elements")
        return name

    def _elements(self, buffer: DeclaredParameter) -> int:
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
            for other in self._scalars
            if self._is_length(other) or other.name in self._values
        ]
        sizes = [int(length, 0) for length in lengths if "." not in length]
        *_, second, first = sorted([DEFAULT_LENGTH] * 2 + [n for n in sizes if n <= _MAX_ELEMENTS])
        return min(max(_MIN_ELEMENTS, first * second), _MAX_ELEMENTS)


def _is_object(parameter: DeclaredParameter) -> bool:
    """Whether it is a C++ class or array, or a reference to one."""
    is_aggregate = re.match(r"struct |class |.*\[\]", parameter.plain_type)
    return bool(parameter.alias and is_aggregate) and not parameter.is_pointer
