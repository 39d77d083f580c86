"""Hands a saved instruction set to other tools."""

import re
from pathlib import Path

from autoise import cache
from autoise.errors import AutoiseError, suggestion
from autoise.exporters import coredsl, header, page, spike, verilog
from autoise.hardware.verilog import datapath_module
from autoise.inputs.files import read_bytes
from autoise.inputs.records import read_saved
from autoise.model.instruction import InstructionSet
from autoise.model.result import PROGRAM_SUFFIXES, program_path
from autoise.saving import Contents, save
from autoise.saving.record import Entry, is_plain_file

_WRITERS = {"verilog": verilog, "header": header, "spike": spike, "coredsl": coredsl}


def export(ises: str | Path, to: str, out: str | Path) -> list[Path]:
    """Writes the set saved in `ises` to the folder `out`, and returns the files' paths.

    `to` is `verilog`, `header`, `spike` or `coredsl`. Each comes with a page for people.
    """
    if to not in _WRITERS:
        raise AutoiseError(f"cannot export to '{to}'{suggestion(to, _WRITERS)}")
    ises, out = Path(ises), Path(out)
    saved = read_saved(ises, InstructionSet)
    if not saved.isa.startswith("rv32"):
        raise AutoiseError(
            f"{ises}: every export is for RISC-V, and this set is for {saved.isa}; "
            "`autoise simulate --ises` on a RISC-V core saves it again for that core"
        )
    try:
        texts: dict[str, str] = _WRITERS[to].files(saved) | page.files(saved)
    except AutoiseError as error:
        raise AutoiseError(f"{ises}: {error}") from None
    files: dict[str, str | bytes] = {
        **texts,
        **(_rewritten_program(ises) if to == "header" else {}),
    }
    origin = cache.digest([saved.model_dump_json()])

    def is_outdated(entry: Entry) -> bool:
        """Tools take every `.v` in the folder, and the page beside them is now this set's."""
        if "/" in entry.name or not entry.name.endswith(".v"):
            return False
        is_current = _is_of(saved, out / entry.name) if entry.adopted else entry.origin == origin
        return to == "verilog" or not is_current

    save(Contents(files, is_outdated=is_outdated, origin=origin), out, "the export")
    return [out / name for name in files]


def _is_of(ises: InstructionSet, file: Path) -> bool:
    """For Verilog whose set is not on record. The unit beside it names its datapaths."""

    def text(module: str) -> str:
        path = file.with_name(f"{module}.v")
        return read_bytes(path).decode(errors="replace") if is_plain_file(path) else ""

    members = {f"autoise_{each.name}": each for each in (*ises.instructions, *ises.accelerators)}
    used = re.findall(r"^\s*(autoise_\w+) \w+ \(", text("ise_unit"), re.MULTILINE)
    used += [f"autoise_{name}" for name in re.findall(r"^(?:autoise|ise_bus)_(\w+)", file.stem)]
    return members.keys() >= set(used) and all(
        datapath_module(name, each.datapath, each.latency) in text(name)
        for name, each in members.items()
    )


def _rewritten_program(ises: Path) -> dict[str, bytes]:
    """It is there if the set is still in its report folder."""
    paths = (ises.parent / ".." / program_path(ises.name, each) for each in PROGRAM_SUFFIXES)
    return {path.name: read_bytes(path) for path in paths if path.is_file()}
