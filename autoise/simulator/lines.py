"""From a machine address to its line of C."""

import bisect
import io
import os
from pathlib import Path

from elftools.elf.elffile import ELFFile

from autoise.ir import SourceLine


class LineTable:
    """An executable's DWARF line table."""

    def __init__(self, elf: bytes) -> None:
        dwarf = ELFFile(io.BytesIO(elf)).get_dwarf_info()
        lines: dict[int, SourceLine] = {}
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            if program is None or program["version"] < 5:
                continue
            # The first directory is the current one.
            folders = [b"", *program["include_directory"][1:]]
            files = [
                str(Path(os.fsdecode(folders[file.dir_index]), os.fsdecode(file.name)))
                for file in program["file_entry"]
            ]
            for state in (entry.state for entry in program.get_entries()):
                if state and state.line and not state.end_sequence:
                    lines[state.address] = SourceLine(files[state.file], state.line)
        self._addresses, self._lines = sorted(lines), lines

    def at(self, address: int) -> SourceLine | None:
        """The last line named at or before `address`."""
        place = bisect.bisect_right(self._addresses, address)
        return self._lines[self._addresses[place - 1]] if place else None
