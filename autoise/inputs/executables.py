"""Executables that were linked elsewhere."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from elftools.elf.constants import E_FLAGS, P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE
from elftools.elf.sections import SymbolTableSection

from autoise.errors import AutoiseError
from autoise.inputs.files import MAX_BYTES, read_bytes
from autoise.model.executable import Executable, Label, Segment
from autoise.model.record import legible

LAST_PAGE = 0xFFFF_F000
"""It is never memory, so that no access wraps round."""

_MAGIC = b"\x7fELF"
_MAX_CODE_BYTES, _MAX_CODE_PARTS, _MAX_SEGMENTS = 32 << 20, 64, 256
# Code with less than this between its sections is one part.
_GAP = 4096
_KINDS: dict[str, Literal["function", "object", "other"]] = {
    "STT_FUNC": "function",
    "STT_OBJECT": "object",
    "STT_NOTYPE": "other",
}


class _Unfit(Exception):
    """Why a file cannot run."""


def executable_among(paths: Sequence[Path]) -> Path | None:
    """An ELF file is known by its first bytes, whatever its name."""
    found = next(filter(_is_elf, paths), None)
    if found and paths[1:]:
        raise AutoiseError(f"{found}: an executable runs alone, so give no other file with it")
    return found


def _is_elf(path: Path) -> bool:
    try:
        # What is read from a pipe would be lost to the next reader.
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except (OSError, ValueError):
        return False


def load_executable(path: Path) -> Executable:
    elf = read_bytes(path)
    try:
        return _parsed(legible(str(path)), elf)
    except _Unfit as error:
        raise AutoiseError(f"{path}: {error}") from None
    except Exception as error:  # pyelftools raises errors of many kinds on a damaged file.
        raise AutoiseError(f"{path}: the ELF file is damaged: {error}") from None


def _parsed(place: str, elf: bytes) -> Executable:
    _check_header(elf)
    file = ELFFile(io.BytesIO(elf))
    headers = [segment.header for segment in file.iter_segments()]
    _check_kind(file["e_type"], {header["p_type"] for header in headers})
    loads = [header for header in headers if header["p_type"] == "PT_LOAD" and header["p_memsz"]]
    if len(loads) > _MAX_SEGMENTS or sum(load["p_filesz"] for load in loads) > MAX_BYTES:
        raise _Unfit(f"it loads more than {_MAX_SEGMENTS} segments or {MAX_BYTES >> 20} MiB")
    entry, offset = file["e_entry"], file["e_phoff"]
    # Load addresses mean nothing if the entry is not at its own.
    is_physical = any(
        entry in _addresses(load) and load["p_paddr"] == load["p_vaddr"] for load in loads
    )
    segments = tuple(_segment(load, elf, is_physical) for load in loads)
    holders = (load for load in loads if 0 <= offset - load["p_offset"] < load["p_filesz"])
    address = next((load["p_vaddr"] + offset - load["p_offset"] for load in holders), None)
    return Executable(
        place=place,
        elf=elf,
        machine=ENUM_E_MACHINE.get(file["e_machine"], file["e_machine"]),
        word_bits=file.elfclass,
        flags=file["e_flags"],
        extensions=_extensions(file["e_flags"]) if file["e_machine"] == "EM_RISCV" else frozenset(),
        entry=entry,
        segments=segments,
        code=_code(file, loads),
        headers=(0, 0) if address is None else (address, len(headers)),
        labels=tuple(_labels(file, elf)),
    )


def _extensions(flags: int) -> frozenset[str]:
    of_abi = {E_FLAGS.EF_RISCV_FLOAT_ABI_SINGLE: "f", E_FLAGS.EF_RISCV_FLOAT_ABI_DOUBLE: "fd"}
    floats = of_abi.get(flags & E_FLAGS.EF_RISCV_FLOAT_ABI, "")
    return frozenset(floats + "c" * (flags & E_FLAGS.EF_RISCV_RVC))


def _check_header(elf: bytes) -> None:
    word = 8 if elf[4:5] == b"\2" else 4
    _within(elf, 40 + 3 * word, "its header")
    if elf[5] == 2:
        raise _Unfit("it is big-endian, and the cores are little-endian")

    def number(start: int, size: int) -> int:
        return int.from_bytes(elf[start : start + size], "little")

    # Each table's offset, and the size and the number of its entries.
    for table, name in enumerate(("its program headers", "its section headers")):
        offset, entries = number(24 + word * (table + 1), word), 30 + 3 * word + 4 * table
        _within(elf, offset + number(entries, 2) * number(entries + 2, 2), name)


def _within(elf: bytes, end: int, part: str) -> None:
    if end > len(elf):
        raise _Unfit(
            f"the file is truncated: it has {len(elf):,} bytes, and needs {end:,} for {part}"
        )


def _check_kind(kind: str, segments: set[str]) -> None:
    if kind == "ET_REL":
        raise _Unfit("it is an object file, not an executable; link it first")
    if "PT_INTERP" in segments:
        raise _Unfit("it is dynamically linked; link it with -static")
    if kind == "ET_DYN":
        raise _Unfit(
            "it is a dynamic library or a position-independent executable; "
            "link it with -static -no-pie"
        )
    if kind != "ET_EXEC":
        raise _Unfit(f"it is not an executable, but of the ELF type {kind}")


def _addresses(load: Any) -> range:
    return range(load["p_vaddr"], load["p_vaddr"] + load["p_memsz"])


def _segment(load: Any, elf: bytes, is_physical: bool) -> Segment:
    addresses, start, size = _addresses(load), load["p_offset"], load["p_filesz"]
    name = f"the segment at {addresses.start:#x}"
    _within(elf, size and start + size, name)
    load_address = load["p_paddr"] if is_physical and size else addresses.start
    if size > load["p_memsz"]:
        raise _Unfit(f"the ELF file is damaged: {name} has more bytes than room")
    if max(addresses.stop, load_address + size) > LAST_PAGE:
        raise _Unfit(f"{name} reaches past {LAST_PAGE:#x}, where memory ends")
    is_writable = bool(load["p_flags"] & P_FLAGS.PF_W)
    return Segment(addresses, load_address, elf[start : start + size], is_writable)


def _code(file: ELFFile, loads: Sequence[Any]) -> tuple[range, ...]:
    """Sections say best what is code, since firmware often has its data in the same segment."""
    wanted = SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_EXECINSTR
    sections = [
        range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
        for section in file.iter_sections()
        if section["sh_flags"] & wanted == wanted and section["sh_type"] != "SHT_NOBITS"
        if any(section["sh_addr"] in _addresses(load) for load in loads)
    ]
    executable = (load for load in loads if load["p_flags"] & P_FLAGS.PF_X)
    segments = [_addresses(load)[: load["p_filesz"]] for load in executable]
    entry = file["e_entry"]
    for spans in (sections, segments):
        if any(entry in span for span in spans):
            return _merged(filter(None, spans))
    raise _Unfit(f"it has no code at its entry point, {entry:#x}")


def _merged(spans: Iterable[range]) -> tuple[range, ...]:
    """As whole words."""
    parts: list[range] = []
    end = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start < end:
            raise _Unfit(f"it has two pieces of code at {span.start:#x}; overlays cannot run")
        start = parts.pop().start if parts and span.start - end < _GAP else span.start & ~3
        end = span.stop
        parts.append(range(start, min((end + 3) & ~3, LAST_PAGE)))
    if len(parts) > _MAX_CODE_PARTS or sum(map(len, parts)) > _MAX_CODE_BYTES:
        raise _Unfit(
            f"its code is larger than {_MAX_CODE_BYTES >> 20} MiB, or lies in more than "
            f"{_MAX_CODE_PARTS} places"
        )
    return tuple(parts)


def _labels(file: ELFFile, elf: bytes) -> Iterator[Label]:
    table = next(file.iter_sections("SHT_SYMTAB"), None)
    if not isinstance(table, SymbolTableSection):
        return
    _within(elf, table["sh_offset"] + table["sh_size"], "its symbols")
    source = ""
    for symbol in table.iter_symbols():
        kind, name = _KINDS.get(symbol["st_info"]["type"]), symbol.name
        if symbol["st_info"]["type"] == "STT_FILE":
            source = name.rpartition("/")[2]
        # The assembler's own labels mark no function.
        if kind and name and not name.startswith((".L", "$")) and symbol["st_shndx"] != "SHN_UNDEF":
            is_local = symbol["st_info"]["bind"] == "STB_LOCAL"
            yield Label(
                name, symbol["st_value"], symbol["st_size"], kind, is_local, source * is_local
            )
