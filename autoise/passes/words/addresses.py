"""Array indexing, and the constant tables that it may read."""

import math
import re
from dataclasses import dataclass

from autoise.compiler import ir

MAX_TABLE_ENTRIES = 256

_GEP = r"getelementptr (?:inbounds |nuw |nusw )*"
_SCALAR = r"(?:i8|i16|i32|i64|ptr|float|double)"
_TYPE = rf"(?:\[\d+ x )*{_SCALAR}\]*"
_GLOBAL = rf"@({ir.NAME})|{_GEP}\(i8, ptr @({ir.NAME}), i32 (\d+)\)"
_INDEXING = re.compile(rf"{_GEP}({_TYPE}), ptr (.+), i32 (%{ir.NAME}|-?\d+)")
_LOAD = re.compile(rf"load i(8|16|32|64), ptr (%{ir.NAME}), align (\d+)")
_ITEM = re.compile(rf'c"([^"]*)"|({_TYPE}) zeroinitializer|\bi(8|16|32|64) (-?\d+)')


@dataclass(frozen=True)
class Indexing:
    base: str
    index: str
    stride: int


@dataclass(frozen=True)
class TableRead:
    """A load from `symbol + offset + stride * index`, where `symbol` is a constant."""

    symbol: str
    offset: int
    stride: int
    index: str
    width: int
    alignment: int
    contents: bytes

    def entries(self, largest_index: int) -> list[int] | None:
        """What each index reads, or None if an instruction cannot hold that."""
        if largest_index >> 31 and self.offset >= self.stride:
            return None  # A negative index could be in bounds.
        size = self.width // 8
        places = range(self.offset, len(self.contents) - size + 1, self.stride)[: largest_index + 1]
        if not 1 < len(places) <= MAX_TABLE_ENTRIES:
            return None
        return [int.from_bytes(self.contents[at : at + size], "little") for at in places]


def parse_indexing(instruction: ir.Instruction) -> Indexing | None:
    match = _INDEXING.fullmatch(instruction.body)
    if not match or not re.fullmatch(rf"%{ir.NAME}|{_GLOBAL}", match[2]):
        return None
    return Indexing(match[2], match[3], type_size(match[1]))


class Tables:
    def __init__(self, module: ir.Module) -> None:
        self._module = module
        self._contents: dict[str, bytes | None] = {}

    def read_by(self, load: ir.Instruction, indexings: dict[str, Indexing]) -> TableRead | None:
        match = _LOAD.fullmatch(load.body)
        if not match:
            return None
        base, offset, variable = match[2], 0, []
        while base in indexings:
            step = indexings[base]
            if step.index.startswith("%"):
                variable.append(step)
            else:
                offset += int(step.index) * step.stride
            base = step.base
        place = re.fullmatch(_GLOBAL, base)
        if not place or len(variable) != 1:
            return None
        symbol, offset = place[1] or place[2], offset + int(place[3] or 0)
        if symbol not in self._contents:
            self._contents[symbol] = _constant_bytes(self._module.globals.get(symbol))
        contents, index, stride = self._contents[symbol], variable[0].index, variable[0].stride
        if not contents or offset < 0 or not stride:
            return None
        return TableRead(symbol, offset, stride, index, int(match[1]), int(match[3]), contents)


def type_size(type_: str) -> int:
    counts = [int(count) for count in re.findall(r"(\d+) x", type_)]
    scalar = type_.rstrip("]").split()[-1]
    return math.prod(counts) * (
        {"ptr": 4, "float": 4, "double": 8}.get(scalar) or int(scalar[1:]) // 8
    )


def initialiser(variable: ir.Global) -> str:
    """Its type and its value."""
    return re.sub(r"(?:, (?:align \d+|![\w.]+ !\d+))*$", "", variable.definition)


def _constant_bytes(variable: ir.Global | None) -> bytes | None:
    """The contents of a constant array of integers, of any number of dimensions."""
    if not variable or not variable.is_constant or not variable.is_defined:
        return None
    if "weak" in variable.qualifiers:
        return None
    items = initialiser(variable)
    # What is left must be brackets and types. clang writes a zero-padded array as a packed struct.
    if not re.fullmatch(r"(?:[\[\], ]|<\{|\}>|\d+ x|i\d+)*", _ITEM.sub("", items)):
        return None
    contents = bytearray()
    for string, zeroed, width, value in _ITEM.findall(items):
        if width:
            contents += (int(value) % (1 << int(width))).to_bytes(int(width) // 8, "little")
        else:
            contents += bytes(type_size(zeroed)) if zeroed else ir.unescape(string)
    return bytes(contents)
