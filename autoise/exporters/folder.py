"""Writes an export to a folder, in the place of whatever it outdates there."""

import re
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from autoise import cache
from autoise.errors import AutoiseError, VerificationError, suggestion
from autoise.exporters import PROOFS, export_formats, page
from autoise.exporters.formats.verilog import datapath_modules
from autoise.exporters.proofs import verdicts
from autoise.inputs.files import read_bytes
from autoise.inputs.sets import read_set
from autoise.model.instruction_set import InstructionSet
from autoise.model.result import PROGRAM_SUFFIXES, program_path
from autoise.saving import Contents, save
from autoise.saving.record import SavedFile, is_plain_file


def export(
    ises: str | Path, to: str, out: str | Path, *, drop: Sequence[str] = (), prove: bool = False
) -> list[Path]:
    """Writes the set saved in `ises` to the folder `out`, and returns the files' paths.

    `to` is a value of `export --to`, such as `verilog`. Each export comes with a page for people.
    The instructions named in `drop` are left out, and the others keep their encodings. With
    `prove`, the Verilog is first proved equal to the instructions, and `proofs.json` has each one's
    verdict. A difference is a `VerificationError`.
    """
    if to not in export_formats():
        raise AutoiseError(f"cannot export to '{to}'{suggestion(to, export_formats())}")
    if prove and to != "verilog":
        raise AutoiseError(f"only an export to verilog can be proved, and not one to {to}")
    writer = import_module(f"autoise.exporters.formats.{to}")
    ises, out = Path(ises), Path(out)
    saved = read_set(ises, drop)
    if not saved.isa.startswith("rv"):
        raise AutoiseError(
            f"{ises}: every export is for RISC-V, and this set is for {saved.isa}; "
            "`autoise simulate --ises` on a RISC-V core saves it again for that core"
        )
    origin = cache.digest([saved.model_dump_json()])
    try:
        texts = writer.files(saved)
        files: dict[str, str | bytes] = texts | page.files(saved)
        if prove:
            files[PROOFS] = verdicts.as_json(verdicts.prove_verilog(saved, texts))
    except VerificationError as error:
        _withdraw(origin, out)
        raise VerificationError(f"{ises}: {error}; nothing is exported") from None
    except AutoiseError as error:
        raise AutoiseError(f"{ises}: {error}") from None
    # The saved program uses what is dropped.
    if getattr(writer, "COPIES_PROGRAM", False) and not drop:
        files |= _rewritten_program(ises)

    def is_outdated(entry: SavedFile) -> bool:
        """Tools take every `.v` in the folder, and the page beside them is now this set's."""
        if not _is_hardware(entry):
            return False
        is_current = _is_of(saved, out / entry.name) if entry.adopted else entry.origin == origin
        return any(name.endswith(".v") for name in files) or not is_current

    save(Contents(files, is_outdated=is_outdated, origin=origin), out, "the export")
    return [out / name for name in files]


def _is_hardware(entry: SavedFile) -> bool:
    return "/" not in entry.name and (entry.name.endswith(".v") or entry.name == PROOFS)


def _withdraw(origin: str, out: Path) -> None:
    """Removes an earlier export of Verilog that has now been refuted, unless it has been edited."""
    if (out / "ise_unit.v").exists():
        refuted = Contents(is_outdated=lambda entry: _is_hardware(entry) and entry.origin == origin)
        with suppress(AutoiseError):
            save(refuted, out, "the export")


def _is_of(ises: InstructionSet, file: Path) -> bool:
    """For Verilog whose set is not on record. The unit beside it names its datapaths."""

    def text(module: str) -> str:
        path = file.with_name(f"{module}.v")
        return read_bytes(path).decode(errors="replace") if is_plain_file(path) else ""

    modules = datapath_modules(ises)
    used = re.findall(r"^\s*(autoise_\w+) \w+ \(", text("ise_unit"), re.MULTILINE)
    used += [f"autoise_{name}" for name in re.findall(r"^(?:autoise|ise_bus)_(\w+)", file.stem)]
    return modules.keys() >= set(used) and all(modules[name] in text(name) for name in modules)


def _rewritten_program(ises: Path) -> dict[str, bytes]:
    """It is there if the set is still in its report folder."""
    paths = (ises.parent / ".." / program_path(ises.name, suffix) for suffix in PROGRAM_SUFFIXES)
    return {path.name: read_bytes(path) for path in paths if path.is_file()}
