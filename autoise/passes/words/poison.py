"""Keeps LLVM's poison from spreading further in words than it did in the original.

Word operations are total, so poison and undef can only come in with an import. They spread too far
where a select has become a mask, or a `freeze` has been dropped. Freezing the import, in its own
type, keeps its known bits true and leaves the graph as it is. That can cost an instruction, so only
the imports that need it are frozen.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autoise.compiler import ir
from autoise.passes.words.words import Value, Word, escaped


class Barrier(NamedTuple):
    """A place where the original stopped the poison of `word`."""

    word: Word
    condition: Word = 0
    """If this is poison too, so was the original's result."""


def freeze_imports(
    values: Sequence[Value], barriers: Sequence[Barrier], function: ir.Function
) -> None:
    defined = set(re.findall(rf"\bnoundef [^%]*(%{ir.NAME})", function.header.partition("@")[2]))
    for value in _exposed(values, barriers) if barriers else ():
        is_frozen = any(
            kept.original.opcode == "freeze" for kept in value.operands if kept.original
        )
        if value.imports and value.imports.name not in defined and not is_frozen:
            type_, name = value.imports.type, escaped(value.imports.name)
            reading = value.template.replace(f"{type_} {name}", f"{type_} {{r}}.f", 1)
            value.template = f"{{r}}.f = freeze {type_} {name}; {reading}"


def _exposed(values: Sequence[Value], barriers: Sequence[Barrier]) -> Iterator[Value]:
    """The imports and phis whose poison could pass a barrier. Sets of them are held as bits."""
    sources = [value for value in values if value.imports or value.labels]
    may: dict[Word, int] = {source: 1 << index for index, source in enumerate(sources)}
    must = dict(may)
    # A lookup's index is defined, or the original's load was undefined behaviour.
    for value in (value for value in values if value.op and value.op != "lookup"):
        may[value] = must[value] = 0
        for place, arg in enumerate(value.args):
            may[value] |= may.get(arg, 0)
            must[value] |= 0 if value.op == "select" and place else must.get(arg, 0)
    pending = seen = 0
    for word, condition in barriers:
        pending |= may.get(word, 0) & ~must.get(condition, 0)
    while pending:
        index = pending.bit_length() - 1
        yield sources[index]
        seen |= 1 << index
        for arg in sources[index].args:
            pending |= may.get(arg, 0)
        pending &= ~seen
