"""Tests an instruction's accesses, and its results, against the lowered IR that they replace.

`equivalence.py` holds that IR to the source. Here the function's arithmetic and its addresses are
worked out from made-up values for everything else, and a load gives the instruction the value that
was made up for it.
"""

import random
from collections.abc import Sequence

from autoise import _native, ir
from autoise.errors import VerificationError
from autoise.ir.operations import WORD_MASK, mask_of, signed
from autoise.passes.addresses import access_of
from autoise.passes.apply import Replacement
from autoise.passes.words import LoweredFunction
from autoise.passes.words.bits import width_of

_CASES = 24
_CORNERS = (0, 1, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 2**31 - 1, 2**31, WORD_MASK)
_WIDE_CORNERS = (*_CORNERS, 2**32, 2**63 - 1, 2**63, 2**64 - 2**31, 2**64 - 1)

_Values = list[int]
"""One for each case."""


def check_accesses(
    lowered: LoweredFunction, replacements: Sequence[Replacement], place: str
) -> None:
    values = _Evaluation(lowered.function)
    for node in lowered.nodes if replacements else ():
        values.of(node)
    for replacement in replacements:
        if difference := _difference(replacement, values, lowered):
            raise VerificationError(
                f"{replacement.accesses[-1].source_line or place}: the new code differs from the "
                f"IR that it replaces: {difference} of '{replacement.instruction.name}' is wrong; "
                "this is a fault in autoise"
            )


def _difference(site: Replacement, values: "_Evaluation", lowered: LoweredFunction) -> str | None:
    instruction, path = site.instruction, site.instruction.datapath
    if tuple(map(access_of, site.accesses)) != instruction.accesses:
        return "the kind of an access"
    loads = (node for node in site.accesses if not isinstance(node, ir.Store))
    inputs = [values.of(value) for value in (*site.inputs, *loads)]
    steps = _native.evaluate(path, list(zip(*inputs, strict=True)), site.immediate)
    written = [path.written(case, lowered.function.word_bits) for case in steps]

    def differs(port: int, expected: _Values, mask: int = ir.ANY_BITS) -> bool:
        actual = (case[port] for case in written)
        return any((ours ^ theirs) & mask for ours, theirs in zip(actual, expected, strict=True))

    for node, (access, address, _, data) in zip(
        site.accesses, instruction.access_ports, strict=True
    ):
        if differs(address, values.address(node)):
            return "an address"
        if access.stores and differs(data, values.of(node.args[0]), mask_of(8 * access.size)):
            return "the stored value"
    for port, result in enumerate(site.outputs):
        readers = lowered.function.users[result] if isinstance(result, ir.Load) else []
        for value in (result, *(split for split in readers if isinstance(split, ir.Split))):
            whole = mask_of(ir.type_of(value).width)
            mask = lowered.wanted[value] if isinstance(value, ir.WordOp) else whole
            if differs(port, values.of(value), mask):
                return "a result"
    return None


class _Evaluation:
    """The low word of each value, extended with zeros."""

    def __init__(self, function: ir.Function) -> None:
        self._pointer, self._mask = function.pointer_type, mask_of(function.word_bits)
        self._values: dict[ir.Operand, _Values] = {}
        self._noise = random.Random(0)

    def of(self, value: ir.Operand) -> _Values:
        if value not in self._values:
            mask = (
                self._mask
                if isinstance(value, int)
                else mask_of(value.type.width or 32) & self._mask
            )
            self._values[value] = [word & mask for word in self._computed(value)]
        return self._values[value]

    def address(self, access: ir.Node) -> _Values:
        if isinstance(access, ir.Lookup):
            table = ir.GlobalAddress(access.variable, 0, self._pointer)
            return self._sum([(table, 1), (access.args[0], access.stride)], access.offset)
        return self.of(access.args[-1])

    def _computed(self, value: ir.Operand) -> _Values:
        if (
            constant := 0 if isinstance(value, ir.Undefined) else ir.constant_of(value)
        ) is not None:
            return [constant] * _CASES
        match value:
            case ir.GlobalAddress(_, offset) if offset:
                return self._sum([(value.at(0), 1)], offset)
            case ir.Lookup():
                return self._made_up(mask_of(value.width))
            case ir.WordOp():
                cases = zip(*map(self.of, value.args), strict=True)
                return [_native.apply(value.op, case) for case in cases]
            case ir.Address():
                return self._sum(
                    list(zip(value.args, (1, *value.strides), strict=True)), value.offset
                )
            case ir.Arithmetic() if value.op == "add" or value.is_disjoint:
                return self._sum([(arg, 1) for arg in value.args], 0)
            case ir.Join() | ir.Split(op="unsigned"):
                return self.of(value.args[0])
            case ir.Split(op="signed"):
                sign = 1 << ir.type_of(value.args[0]).width - 1
                return [(word ^ sign) - sign for word in self.of(value.args[0])]
        return self._made_up(self._mask)

    def _sum(self, terms: Sequence[tuple[ir.Operand, int]], offset: int) -> _Values:
        """A narrow term is extended with its sign, as an index is."""
        parts = (
            [signed(word, width_of(term)) * factor for word in self.of(term)]
            for term, factor in terms
        )
        return [sum(case, offset) & self._mask for case in zip(*parts, strict=True)]

    def _made_up(self, mask: int) -> _Values:
        noise, width = self._noise, self._pointer.width
        return [
            (
                noise.choice(_CORNERS if width == 32 else _WIDE_CORNERS)
                if case % 3 == 0
                else noise.getrandbits(width) >> case % 3 // 2 * (width - 8)
            )
            & mask
            for case in range(_CASES)
        ]
