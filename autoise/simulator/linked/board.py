"""The memory that an executable runs in, as far as the file tells. Anything else is an error."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from autoise.errors import AutoiseError
from autoise.inputs.executables import LAST_PAGE
from autoise.model.executable import Executable

Span = tuple[int, int]
"""From an address up to another."""

_PAGE = 4096
# RAM is taken to be unbroken only within one aligned block of this size.
_BANK = 256 << 20
_STACK_BYTES, _BREAK_BYTES, _OPEN_HEAP_BYTES = 16 << 20, 384 << 20, 16 << 20
# As in our own builds.
_STACK_TOP, _MAPPINGS = 0x4000_0000, 0x2000_0000
# Where Spike's and QEMU's RAM starts. No devices lie above it.
_DRAM = 0x8000_0000
_TIMER = (0x0200_0000, 0x0201_0000)

# The names that linker scripts give to places in RAM.
_IN_RAM = re.compile(r"stack|heap|(^|_)[a-z]?ram(_|$|end|top)|(^|_)sp(_|$)", re.IGNORECASE)
_A_SIZE = re.compile(r"size|len|(^|_)sz|align", re.IGNORECASE)
_A_START = re.compile(r"start|begin|origin|base|^_*s(stack|heap|ram)$", re.IGNORECASE)
_END_OF_DATA = re.compile(r"_*(end|e?bss_end|ebss|s?heap(_start|_begin|_base)?)_*", re.IGNORECASE)


@dataclass(frozen=True)
class Board:
    """All that the simulator is told about an executable that was linked elsewhere."""

    machine: int
    word_bits: int
    entry: int
    code: Sequence[tuple[int, bytes]]
    """By the addresses at which it runs."""
    contents: Sequence[tuple[int, bytes]]
    """Of memory, at reset."""
    read_only: Sequence[Span]
    writable: Sequence[Span]
    """A page that has some of both is writable."""
    stack_top: int
    """Of the stack that holds the arguments, as on Linux. Firmware sets up its own."""
    program_break: Span
    """Where `brk` starts, and how far it may go."""
    headers: tuple[int, int]
    tohost: Span | None
    fromhost: Span | None
    command_line: bytes
    """For semihosting."""
    measured: Sequence[int]
    """The entries of the function to measure; none to measure everything."""

    def has_memory_in(self, span: Span) -> bool:
        return _meets(span, [*self.read_only, *self.writable])


def board_for(executable: Executable, arguments: Sequence[str], measured: Sequence[int]) -> Board:
    segments = executable.segments
    own = [(part.addresses.start, part.addresses.stop) for part in segments]
    loaded = [(part.load_address, part.load_address + len(part.data)) for part in segments]
    writable = [span for span, part in zip(own, segments, strict=True) if part.is_writable]
    data_end = max(end for _, end in writable or own)
    stated = [*_stack_and_heap(executable, own)]
    heap = _open_heap(executable, data_end, own)
    writable += [part for span in (*stated, *heap) for part in _around_the_timer(span)]
    tohost, fromhost = (_htif_word(executable, name) for name in ("tohost", "fromhost"))
    writable += filter(None, (tohost, fromhost))
    stack_top = _stack_top(executable, [*own, *loaded, *writable])
    start = max([data_end, *(end for _, end in stated if _bank(end - 1) == _bank(data_end - 1))])
    start += -start % _PAGE
    above = (at for at, _ in (*own, *loaded, *stated) if at >= start)
    others = (stack_top - 2 * _STACK_BYTES, _MAPPINGS, _DRAM, LAST_PAGE)
    # picolibc's start-up code makes up the program's name itself.
    name = () if b"program-name\0" in executable.elf else ("program",)
    return Board(
        machine=executable.machine,
        word_bits=executable.word_bits,
        entry=executable.entry,
        code=[(part.start, _bytes_at(executable, part)) for part in executable.code],
        contents=[(part.load_address, part.data) for part in segments],
        read_only=[span for span in (*own, *loaded) if span[0] < span[1]],
        writable=writable,
        stack_top=stack_top,
        program_break=(
            start,
            min(start + _BREAK_BYTES, *above, *(at for at in others if at >= start)),
        ),
        headers=executable.headers,
        tohost=tohost,
        fromhost=fromhost,
        command_line=os.fsencode(" ".join((*name, *arguments))),
        measured=measured,
    )


def _bank(address: int) -> int:
    return address // _BANK


def _meets(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def _marks(executable: Executable) -> Iterator[tuple[str, int]]:
    """The linker script's symbols for the ends of stacks, heaps and RAM."""
    for name, address, size, kind, *_ in executable.labels:
        is_mark = kind != "function" and not size and _IN_RAM.search(name)
        if is_mark and not _A_SIZE.search(name) and not executable.has_code_at(address):
            yield name, min(address, LAST_PAGE)


def _stack_and_heap(executable: Executable, segments: Sequence[Span]) -> Iterator[Span]:
    """RAM reaches from such a symbol down to the segment or the symbol before it in its bank."""
    marks = [*_marks(executable)]
    ends = [*(end for _, end in segments), *(address for _, address in marks)]
    for name, address in marks:
        below = [end for end in ends if end < address and _bank(end) == _bank(address - 1)]
        is_inside = _meets((address - 1, address), segments)
        # A stack's start may be its top, but nothing starts a bank and ends the one before.
        if below and not is_inside and not (_A_START.search(name) and address % _BANK == 0):
            yield max(below), address


def _open_heap(executable: Executable, data_end: int, segments: Sequence[Span]) -> list[Span]:
    """A heap that grows from the end of the data, with nothing said of where it stops."""
    labels = (label for label in executable.labels if label.kind == "other")
    ends = [label.address for label in labels if _END_OF_DATA.fullmatch(label.name)]
    start = max([data_end, *(end for end in ends if _bank(end) == _bank(data_end))])
    is_bounded = any(at > start and _bank(at - 1) == _bank(start) for _, at in _marks(executable))
    is_linux = executable.label("__libc_start_main")
    if is_bounded or is_linux or (executable.labels and not ends):
        return []
    block = _BANK if start >= _DRAM else _OPEN_HEAP_BYTES
    above = (at for at, _ in segments if at >= start)
    return [(data_end, min(start + block - start % block, LAST_PAGE, *above))]


def _around_the_timer(span: Span) -> list[Span]:
    parts = (span[0], min(span[1], _TIMER[0])), (max(span[0], _TIMER[1]), span[1])
    return [(start, end) for start, end in parts if start < end]


def _stack_top(executable: Executable, taken: Sequence[Span]) -> int:
    """With as much room again below it, so that an overflow is seen."""
    for top in range(_STACK_TOP, LAST_PAGE, _STACK_BYTES):
        if not _meets((top - 2 * _STACK_BYTES, top), [*taken, (_DRAM, _DRAM + _STACK_BYTES)]):
            return top
    raise AutoiseError(f"{executable.place}: its memory leaves no room for a stack")


def _bytes_at(executable: Executable, addresses: range) -> bytes:
    found = bytearray(len(addresses))
    for part in executable.segments:
        offset = part.addresses.start - addresses.start
        data = part.data[max(-offset, 0) : max(len(found) - offset, 0)]
        found[max(offset, 0) : max(offset, 0) + len(data)] = data
    return bytes(found)


def _htif_word(executable: Executable, name: str) -> Span | None:
    if not (label := executable.label(name)):
        return None
    span = label.address, label.address + (4 if label.size == 4 else 8)
    if span[1] > LAST_PAGE:
        raise AutoiseError(
            f"{executable.place}: '{name}', at {span[0]:#x}, is past the end of memory"
        )
    return span
