"""Spike, with the exported extension loaded."""

from pathlib import Path

from autoise.exporters.formats import spike
from autoise.model.core import Core
from autoise.model.instruction_set import InstructionSet
from autoise.parallel import parallel_map
from autoise.simulator import tools
from autoise.simulator.external import harness
from autoise.simulator.external.image import FIRMWARE, TRAPS_FINISH, Image
from autoise.simulator.external.spike_install import find_spike
from autoise.targets.riscv.isa import Variant

# Spike's devices lie among the program's addresses, so it gets memory only where it needs some.
_HEAP_TO_STACK = range(0x20000000, 0x40000000)
_PAGE = 4096


class Spike:
    """The RISC-V reference simulator. It counts one cycle for each machine word."""

    name = "spike"
    set_up = TRAPS_FINISH

    def __init__(self, core: Core, ises: InstructionSet) -> None:
        self._installed, self._isa = find_spike(), f"{Variant.parse(core.isa)}_zicsr"
        self._extensions = {
            "autoise": {spike.SOURCE: spike.files(ises)[spike.SOURCE]},
            "meter": harness.sources("spike_meter.cc", "meter.h"),
        }

    def build(self, folder: Path) -> None:
        command = [str(self._installed.compiler), *self._installed.compile_flags, "-o", "out.so"]
        version = str(self._installed.program.stat().st_mtime)

        def library(name: str) -> Path:
            sources = self._extensions[name]
            return tools.cached_build(command, version, sources, "out.so", folder / f"{name}.so")

        self._libraries = parallel_map(library, self._extensions)

    def run(self, image: Image, folder: Path) -> None:
        spans = [(at, at + size) for at, size, _ in image.segments if at < FIRMWARE]
        spans.append((_HEAP_TO_STACK.start, _HEAP_TO_STACK.stop))
        pages = [(start - start % _PAGE, end + -end % _PAGE) for start, end in spans]
        command: list[str | Path] = [
            self._installed.program,
            f"--isa={self._isa}",
            "-m" + ",".join(f"{start:#x}:{end - start:#x}" for start, end in pages),
            *(f"--extlib={library}" for library in self._libraries),
            *(f"--extension={name}" for name in self._extensions),
            image.path,
        ]
        tools.run(command, folder)
