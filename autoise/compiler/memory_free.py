"""Turns a branch-free function over fixed-size arrays into one from words to words."""

import itertools
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from autoise.compiler import ir
from autoise.passes.words.addresses import parse_indexing, type_size

_POINTER = rf"(%{ir.NAME}|@{ir.NAME}|getelementptr [^(]*\(i8, ptr @{ir.NAME}, i32 -?\d+\))"
_ACCESS = re.compile(rf"(?:load|store) i(8|16|32|64)(?: (\S+))?, ptr {_POINTER}, align (\d+)")
_BULK = re.compile(r"call void @llvm\.mem(cpy|move|set)[.\w]*\((.*), i(?:32|64) (\d+), i1 false\)")
_IGNORED = ("call void @llvm.lifetime.", "call void @llvm.assume", "call void @llvm.experimental.")
_MAX_TABLE = 256


class Place(NamedTuple):
    """Bytes that the function reads or writes for its caller."""

    base: int | str
    """A parameter's number, or a global's name."""
    offset: int | None
    """None for the parameter itself, or the return value."""
    width: int
    """In bits."""
    alignment: int = 1


RETURNED = -1


@dataclass(frozen=True)
class _Address:
    base: int | str
    offset: int = 0
    index: str | None = None
    stride: int = 0


@dataclass
class MemoryFree:
    lines: list[str] = field(default_factory=list)
    inputs: dict[Place, str] = field(default_factory=dict)
    """With the names that `lines` use for them."""
    outputs: dict[Place, str] = field(default_factory=dict)
    """In the order of the last stores to them."""
    reads_after_writing: bool = False
    """Whether its result would differ if its arrays overlapped."""


class Obstacle(Exception):
    def __init__(self, cause: str, location: str | None = None) -> None:
        super().__init__(cause)
        self.location = location


def without_memory(function: ir.Function, module: ir.Module) -> MemoryFree:
    """Raises `Obstacle`. Reads of constant tables stay as they are."""
    # A larger struct travels by pointer, like an array.
    if re.search(r"[\]}] ", function.header):
        raise Obstacle("takes or returns a struct by value; pass a pointer to it")
    first, *others = function.blocks
    if others:
        cause = "has a branch or a loop that cannot be removed; its sizes must be constants"
        raise Obstacle(cause, first.instructions[-1].location)
    tracker = _Tracker(function, module)
    for instruction in first.instructions:
        try:
            tracker.visit(instruction)
        except Obstacle as obstacle:
            raise Obstacle(str(obstacle), instruction.location) from None
    return tracker.made


class _Tracker:
    def __init__(self, function: ir.Function, module: ir.Module) -> None:
        self.made, self._module = MemoryFree(), module
        self._pointers: dict[str, _Address] = {}
        self._local_sizes: dict[int | str, int] = {}
        self._bytes: dict[tuple[int | str, int], tuple[str, int, int]] = {}
        """Each known byte's value, that value's width, and the byte's place in it."""
        self._names = (f"%$m{number}" for number in itertools.count())
        for number, name in enumerate(function.parameters):
            integer = re.search(
                rf"[(,] ?i(\d+) (?:\w+(?:\([^)]*\))? )*{re.escape(name)}[,)]", function.header
            )
            if integer:
                self.made.inputs[Place(number, None, int(integer[1]))] = name
            else:
                self._pointers[name] = _Address(number)

    def visit(self, instruction: ir.Instruction) -> None:
        name, body = instruction.name or "", instruction.body
        access, indexing = _ACCESS.fullmatch(body), parse_indexing(instruction)
        if body.startswith(_IGNORED) or body == "ret void":
            return
        if returned := re.fullmatch(r"ret i(\d+) (\S+)", body):
            self.made.outputs[Place(RETURNED, None, int(returned[1]))] = returned[2]
        elif instruction.opcode == "alloca":
            self._pointers[name] = _Address(name)
            array = re.match(r"alloca ((?:\[\d+ x )*i\d+\]*),", body)
            self._local_sizes[name] = type_size(array[1]) if array else 0
        elif indexing and (base := self._address(indexing.base)):
            self._pointers[name] = _indexed(base, indexing.index, indexing.stride)
        elif access and (address := self._address(access[3])):
            width, alignment = int(access[1]), int(access[4])
            if access[2]:
                self._store(address, width, alignment, access[2])
            else:
                value = self._load(address, width, alignment)
                self.made.lines.append(f"{name} = or i{width} {value}, 0")
        elif bulk := _BULK.fullmatch(body):
            self._bulk(bulk[1], bulk[2], int(bulk[3]))
        elif any(use in self._pointers for use in instruction.uses):
            raise Obstacle(
                f"uses a pointer or a floating-point value in LLVM's '{instruction.opcode}'"
            )
        else:
            self.made.lines.append(instruction.text)

    def _address(self, text: str) -> _Address | None:
        """None within a constant."""
        if not (symbol := re.search(rf"@({ir.NAME})(?:, i32 (-?\d+))?", text)):
            return self._pointers.get(text)
        variable = self._module.globals.get(symbol[1])
        return (
            None
            if not variable or variable.is_constant
            else _Address(f"@{symbol[1]}", int(symbol[2] or 0))
        )

    def _emit(self, text: str) -> str:
        name = next(self._names)
        self.made.lines.append(f"{name} = {text}")
        return name

    def _remember(self, address: _Address, width: int, value: str) -> None:
        for byte in range(width // 8):
            self._bytes[address.base, address.offset + byte] = (value, width, byte)

    def _store(self, address: _Address, width: int, alignment: int, value: str) -> None:
        if address.index:
            raise Obstacle("writes to a place that depends on its data")
        self._remember(address, width, value)
        if address.base not in self._local_sizes:
            place = Place(address.base, address.offset, width, alignment)
            self.made.outputs.pop(place, None)
            self.made.outputs[place] = value

    def _load(self, address: _Address, width: int, alignment: int) -> str:
        if address.index:
            return self._choose(address, address.index, width)
        is_local = address.base in self._local_sizes
        if not is_local and any(place.base != address.base for place in self.made.outputs):
            self.made.reads_after_writing = True
        known = [self._bytes.get((address.base, address.offset + at)) for at in range(width // 8)]
        if not any(known) and is_local:
            return "0"
        if not any(known):
            name = self.made.inputs[Place(address.base, address.offset, width, alignment)] = next(
                self._names
            )
            self._remember(address, width, name)
            return name
        if known[0] and known == [(known[0][0], width, at) for at in range(width // 8)]:
            return known[0][0]
        total = "0"
        for at, source in enumerate(known):
            value, bits, byte = source or (
                self._load(replace(address, offset=address.offset + at), 8, 1),
                8,
                0,
            )
            if bits > 8:
                value = self._emit(
                    f"trunc i{bits} {self._emit(f'lshr i{bits} {value}, {8 * byte}')} to i8"
                )
            if width > 8:
                value = self._emit(
                    f"shl i{width} {self._emit(f'zext i8 {value} to i{width}')}, {8 * at}"
                )
            total = self._emit(f"or i{width} {total}, {value}")
        return total

    def _choose(self, address: _Address, index: str, width: int) -> str:
        """A read from a local table is a tree of multiplexers."""
        if address.base not in self._local_sizes:
            raise Obstacle("reads its caller's array at a place that depends on data")
        first, start = divmod(address.offset, address.stride)
        offsets = range(start, self._local_sizes[address.base] - width // 8 + 1, address.stride)
        if not 0 < len(offsets) <= _MAX_TABLE:
            raise Obstacle(f"indexes a local array of more than {_MAX_TABLE} entries by its data")
        entries = [self._load(_Address(address.base, offset), width, 1) for offset in offsets]
        index = self._emit(f"add i32 {index}, {first}")
        for bit in range((len(entries) - 1).bit_length()):
            shifted = self._emit(f"lshr i32 {index}, {bit}")
            is_set = self._emit(f"trunc i32 {shifted} to i1")
            entries = [
                self._emit(f"select i1 {is_set}, i{width} {odd or even}, i{width} {even}")
                for even, odd in itertools.zip_longest(entries[::2], entries[1::2])
            ]
        return entries[0]

    def _bulk(self, kind: str, operands: str, size: int) -> None:
        """A memcpy, memmove or memset, as words if it can be."""
        pointers = re.findall(rf"ptr ((?:\w+(?:\([\w ]*\))? )*?){_POINTER}(?:,|$)", operands)
        addresses = [self._address(text) for _, text in pointers]
        is_aligned = all(re.search(r"align (?![12] )", attributes) for attributes, _ in pointers)
        step = 4 if is_aligned and size % 4 == 0 else 1
        width, value = 8 * step, operands.split()[-1]
        match kind, addresses:
            case "set", [_Address(index=None) as target]:
                word = self._emit(f"mul i32 {self._emit(f'zext i8 {value} to i32')}, 16843009")
                values = [word if step > 1 else value] * (size // step)
            case _, [_Address(index=None) as target, _Address(index=None) as source]:
                places = (replace(source, offset=source.offset + at) for at in range(0, size, step))
                values = [self._load(place, width, step) for place in places]
            case _, [_Address(index=None) as target, None]:
                pointer = pointers[1][1]
                places_in_constant = (
                    self._emit(f"getelementptr i8, ptr {pointer}, i32 {at}")
                    for at in range(0, size, step)
                )
                values = [
                    self._emit(f"load i{width}, ptr {it}, align {step}")
                    for it in places_in_constant
                ]
            case _:
                raise Obstacle("copies memory at a place that depends on its data")
        for at, each in zip(range(0, size, step), values, strict=True):
            self._store(replace(target, offset=target.offset + at), width, step, each)


def _indexed(base: _Address, index: str, stride: int) -> _Address:
    if not index.startswith("%"):
        return replace(base, offset=base.offset + int(index) * stride)
    if base.index:
        raise Obstacle("indexes an array by two values that depend on its data")
    return replace(base, index=index, stride=stride)
