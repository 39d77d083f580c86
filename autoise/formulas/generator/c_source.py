"""A kernel, with its field library and a `main`, as one C file."""

import random
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from autoise.formulas.generator import folding
from autoise.formulas.generator.allocation import Storage, temporaries_among
from autoise.formulas.generator.lazy import REDUCED, Range, Reductions
from autoise.formulas.generator.library import Library
from autoise.formulas.graph import SYMBOLS, Formula, Operand, is_constant
from autoise.templating import render

_UNREDUCED = "unreduced"
_COMMENT_COLUMN = 52


class KernelWriter:
    """Writes a kernel's statements, and collects the constants and sums that they need."""

    def __init__(self, formula: Formula, library: Library, placement: Reductions) -> None:
        self._formula, self._library, self._placement = formula, library, placement
        self._field = library.field
        self._names: dict[Operand, str] = {name: f"in_{name}" for name in formula.parameters}
        computed = {at: name for name, at in formula.outputs.items() if isinstance(at, int)}
        self._names |= {at: f"out_{name}" for at, name in computed.items()}
        self._arrays: dict[str, bool] = {}
        """The local ones, and whether each is wide."""
        self._constants: dict[str, tuple[int, int]] = {}
        """Each one's value and words."""
        self._sums: set[tuple[str, str, str]] = set()

    def c_source(self, order: Sequence[int], places: Mapping[int, Storage]) -> str:
        for at, place in places.items():
            self._names[at] = f"t{place}" if isinstance(place, int) else f"out_{place}"
        wide = {place for at, place in places.items() if self._placement.range_of(at).is_wide}
        self._arrays = {f"t{place}": place in wide for place in temporaries_among(places)}
        body = list(self._statements(order))
        field, rng = self._field, random.Random(0)
        largest = 1 << field.bits if field.is_binary else field.modulus
        return render(
            "formulas/kernel.c",
            title=re.sub(r"[^\w .-]", "_", self._formula.name, flags=re.ASCII),
            formula=self._formula,
            field=field,
            library=self._library,
            exponents=folding.lower_exponents(field) if field.is_binary else [],
            arrays=self._arrays,
            body=body,
            sums=sorted(self._sums),
            constants=self._constants,
            operands=[f"{rng.randrange(largest):x}" for _ in self._formula.parameters],
            initialiser=_initialiser,
            pow=pow,
        )

    def _statements(self, order: Sequence[int]) -> Iterator[str]:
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
            self._sums.add((kind, first, second))
            function = f"{kind}_{first}_{second}"
            arguments += [self._multiple_of_p(ranges[1], raw.is_wide)] if kind == "sub" else []
        yield f"{function}({', '.join(arguments)});"
        if reduces and raw.is_wide:
            self._arrays[_UNREDUCED] = True
            yield f"reduce({result}, {_UNREDUCED});"
        elif reduces:
            for bit in reversed(range((raw.ps - 1).bit_length())):
                yield f"subtract_if_at_least({result}, {self._multiple_of_p(Range(1 << bit, 0))});"

    def _multiple_of_p(self, size: Range, is_wide: bool = False) -> str:
        if size == REDUCED and not is_wide:
            return "P"
        parts = [f"{size.squares}PP"] * size.is_wide + [f"{size.ps}P"] * bool(size.ps)
        name = f"{'WIDE' if is_wide else 'NARROW'}_{'_PLUS_'.join(parts)}"
        self._constants[name] = (size.bound(self._field.modulus), self._field.words << is_wide)
        return name

    def _name(self, operand: Operand) -> str:
        if operand not in self._names and is_constant(operand):
            label = operand if len(str(operand)) <= 10 else f"NUMBER_{len(self._constants)}"
            self._names[operand] = name = f"CONSTANT_{label}"
            self._constants[name] = (self._library.encode(int(operand)), self._field.words)
        return self._names[operand]


def _initialiser(number: int, count: int) -> str:
    text = ", ".join(f"0x{word:08x}" for word in folding.words_of(number, count))
    return "{\n" + textwrap.indent(textwrap.fill(text, 96), "    ") + "\n}"
