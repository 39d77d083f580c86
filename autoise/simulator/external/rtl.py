"""The RTL cores, with the exported Verilog attached, under Verilator."""

import struct
from importlib import resources
from pathlib import Path

from autoise.errors import AutoiseError
from autoise.exporters.formats import verilog
from autoise.exporters.unit import FunctionalUnit
from autoise.model.bindings import bus_addresses
from autoise.model.core import Core
from autoise.model.instruction_set import InstructionSet
from autoise.simulator import tools, verilator
from autoise.simulator.external import harness
from autoise.simulator.external.image import FIRMWARE, TRAPS_FINISH, Image
from autoise.targets.assignment import without_encodings
from autoise.targets.riscv.isa import Variant
from autoise.templating import render

_FLAGS = (
    *("--cc", "--exe", "--build", "-j", "0", f"-GSTART=32'd{FIRMWARE}"),
    *("--x-assign", "0", "--x-initial", "0", "--no-timing", "--timescale", "1ns/1ps"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-DRISCV_FORMAL"),
    *("-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0"),
)


class RtlCore:
    """A core's published Verilog with an instruction set attached, built by Verilator."""

    name: str
    set_up: str
    _file: str

    def __init__(self, core: Core, ises: InstructionSet) -> None:
        if str(Variant.parse(core.isa)) != "rv32im":
            raise AutoiseError(f"{self.name} runs rv32im, and the core {core.name} is {core.isa}")
        verilator.check_installed()
        try:
            package = resources.files(f"pythondata_cpu_{self.name}")
        except ModuleNotFoundError:
            raise AutoiseError(
                f"the RTL of {self.name} is not installed; "
                "run `pip install '.[rtl]'` in a clone of autoise"
            ) from None
        self._sources = {
            "core.v": (package / "verilog" / self._file).read_text(),
            **harness.sources(f"{self.name}.v", "rtl.cpp", "meter.h"),
            **verilog.files(ises),
        }
        del self._sources[verilog.TESTBENCH]

    def build(self, folder: Path) -> None:
        self._program = verilator.build(self._sources, "soc", _FLAGS, folder)

    def run(self, image: Image, folder: Path) -> None:
        segments = (struct.pack("<2I", at, len(data)) + data for at, _, data in image.segments)
        (folder / "memory").write_bytes(b"".join(segments))
        tools.run([self._program], folder)


class VexRiscv(RtlCore):
    """A five-stage core, with the instructions on its CFU port."""

    name = "vexriscv"
    set_up = f"{TRAPS_FINISH}; li t0, 1 << 31; csrs 0xbc0, t0"
    _file = "VexRiscv_FullCfu.v"

    def __init__(self, core: Core, ises: InstructionSet) -> None:
        if accessing := [member.name for member in ises.instructions if member.accesses]:
            raise AutoiseError(
                f"VexRiscv's CFU port has no way to memory, which {accessing[0]} needs; "
                "use --on picorv32, or search without --allow"
            )
        if not FunctionalUnit(ises).fits_cfu:
            would_fit = FunctionalUnit(without_encodings(ises)).fits_cfu
            if would_fit and (ises.opcodes or not ises.reserved):
                raise AutoiseError(
                    "VexRiscv's CFU port takes only custom-0, and the set has encodings in another "
                    "opcode; find it with --opcodes custom-0"
                )
            if would_fit:
                raise AutoiseError(
                    "VexRiscv's CFU port takes only custom-0, and the set's `reserved` encodings "
                    "leave too little of it for the instructions; if those are the program's own "
                    "words, write them as `.insn r` or move them to another opcode"
                )
            raise AutoiseError(
                "the instructions and their immediates need more than the 1,024 function numbers "
                "of VexRiscv's CFU port; choose fewer with --max-ises"
            )
        super().__init__(core, ises)


class PicoRV32(RtlCore):
    """A multi-cycle core, with the instructions on its PCPI port and accelerators on its bus."""

    name = "picorv32"
    set_up = ""
    _file = "picorv32.v"

    def __init__(self, core: Core, ises: InstructionSet) -> None:
        super().__init__(core, ises)
        addresses = bus_addresses(ises.accelerators)
        self._sources["accelerators.v"] = render("simulator/accelerators.v", addresses=addresses)
        if FunctionalUnit(ises).has_memory_port:
            self._sources["picorv32.v"] = "`define MEMORY_PORT\n" + self._sources["picorv32.v"]
