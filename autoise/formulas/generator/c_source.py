"""A kernel, with its field library and a `main`, as one C file."""

import random
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from autoise.formulas.generator import folding
from autoise.formulas.generator.allocation import Storage
from autoise.formulas.generator.lazy import REDUCED, Range, Reductions
from autoise.formulas.generator.library import Library
from autoise.formulas.graph import SYMBOLS, Formula, Operand, is_constant
from autoise.templating import render

_UNREDUCED = "unreduced"
_COMMENT_COLUMN = 52


def c_source(
    formula: Formula,
    library: Library,
    placement: Reductions,
    order: Sequence[int],
    places: Mapping[int, Storage],
) -> str:
    kernel, field = _BodyWriter(formula, library, placement, places), library.field
    body = [*kernel.statements(order)]
    wide = {place for at, place in places.items() if placement.range_of(at).is_wide}
    temporaries = sorted({place for place in places.values() if isinstance(place, int)})
    arrays = {f"t{place}": place in wide for place in temporaries}
    rng = random.Random(0)
    largest = 1 << field.bits if field.is_binary else field.modulus
    return render(
        "formulas/kernel.c",
        title=re.sub(r"[^\w .-]", "_", formula.name, flags=re.ASCII),
        field=field,
        field_name=field.name.replace("**", "^"),
        library=library,
        exponents=folding.lower_exponents(field) if field.is_binary else [],
        parameters=formula.parameters,
        results=[*formula.outputs],
        unread=[name for name in formula.parameters if name not in formula.inputs],
        arrays=arrays | ({_UNREDUCED: True} if kernel.has_wide_reduction else {}),
        body=body,
        sums=sorted(kernel.sums),
        constants=kernel.constants,
        operands=[f"{rng.randrange(largest):x}" for _ in formula.parameters],
        initialiser=_initialiser,
        pow=pow,
    )


def _initialiser(number: int, count: int) -> str:
    text = ", ".join(f"0x{word:08x}" for word in folding.words_of(number, count))
    return "{\n" + textwrap.indent(textwrap.fill(text, 96), "    ") + "\n}"


class _BodyWriter:
    """Writes the statements, and collects the constants and sums that they need."""

    def __init__(
        self,
        formula: Formula,
        library: Library,
        placement: Reductions,
        places: Mapping[int, Storage],
    ) -> None:
        self._formula, self._library, self._placement = formula, library, placement
        self._field = library.field
        self._names: dict[Operand, str] = {name: f"in_{name}" for name in formula.parameters}
        for at, place in places.items():
            self._names[at] = f"t{place}" if isinstance(place, int) else f"out_{place}"
        computed = {at: name for name, at in formula.outputs.items() if isinstance(at, int)}
        self._names |= {at: f"out_{name}" for at, name in computed.items()}
        self.constants: dict[str, tuple[int, int]] = {}
        """Each one's value and words."""
        self.sums: set[tuple[str, str, str]] = set()
        self.has_wide_reduction = False

    def statements(self, order: Sequence[int]) -> Iterator[str]:
        formula = self._formula
        for at in order:
            name, kind, *operands = formula.operations[at]
            first, *rest = self._operation(at)
            meaning = f" {SYMBOLS[kind]} ".join(formula.name_of(value)[:24] for value in operands)
            yield f"{first:{_COMMENT_COLUMN}} /* {name} = {meaning} */"
            yield from rest
        for name, operand in formula.outputs.items():
            if self._name(operand) != f"out_{name}":
                yield f"copy(out_{name}, {self._name(operand)});"

    def _operation(self, at: int) -> Iterator[str]:
        _, kind, left, right = self._formula.operations[at]
        raw, reduces = self._placement.unreduced[at], at in self._placement.reduced
        result = self._names[at]
        target = _UNREDUCED if reduces and raw.is_wide else result
        arguments = [target, self._name(left), self._name(right)]
        ranges = [self._placement.range_of(value) for value in (left, right)]
        if kind == "mul":
            function = "square" if left == right else "multiply"
            arguments = arguments[:2] if left == right else arguments
        elif ranges == [REDUCED] * 2 and self._placement.range_of(at) == REDUCED:
            function, reduces = f"field_{kind}", False
        else:
            first, second = ("wide" if size.is_wide else "narrow" for size in ranges)
            self.sums.add((kind, first, second))
            function = f"{kind}_{first}_{second}"
            arguments += [self._multiple_of_p(ranges[1], raw.is_wide)] if kind == "sub" else []
        yield f"{function}({', '.join(arguments)});"
        if reduces and raw.is_wide:
            self.has_wide_reduction = True
            yield f"reduce({result}, {_UNREDUCED});"
        elif reduces:
            for bit in reversed(range((raw.ps - 1).bit_length())):
                yield f"subtract_if_at_least({result}, {self._multiple_of_p(Range(1 << bit, 0))});"

    def _multiple_of_p(self, size: Range, is_wide: bool = False) -> str:
        if size == REDUCED and not is_wide:
            return "P"
        parts = [f"{size.squares}PP"] * size.is_wide + [f"{size.ps}P"] * bool(size.ps)
        name = f"{'WIDE' if is_wide else 'NARROW'}_{'_PLUS_'.join(parts)}"
        self.constants[name] = (size.bound(self._field.modulus), self._field.words << is_wide)
        return name

    def _name(self, operand: Operand) -> str:
        if operand not in self._names and is_constant(operand):
            label = operand if len(str(operand)) <= 10 else f"NUMBER_{len(self.constants)}"
            self._names[operand] = name = f"CONSTANT_{label}"
            self.constants[name] = (self._library.encode(int(operand)), self._field.words)
        return self._names[operand]
