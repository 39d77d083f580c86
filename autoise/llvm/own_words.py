"""The custom encodings that a program's inline assembly already uses."""

import io
import re
from collections.abc import Iterator

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from autoise.llvm import clang, frontend, recipes
from autoise.model.core import Core
from autoise.model.program import Program
from autoise.targets.target import target_of

_SPELLS_OUT_A_WORD = re.compile(r"\.(?:insn|word|long|int|\d?byte|half|short)\b")


def own_functions(program: Program, core: Core) -> set[int]:
    """Their function numbers, also in code that never runs here, such as an interrupt handler."""
    linked = frontend.link_sources(program, core, recipes.REFERENCE.source_flags)
    assembly = frontend.inline_assembly(linked)
    if not _SPELLS_OUT_A_WORD.search(assembly):
        return set()
    # Operands and macros decide the words, so only the assembler knows them.
    module = clang.optimise(linked, recipes.REFERENCE, core, program.place)
    target = target_of(core)
    job = clang.back_end_job(module, core, target.SCHEDULERS[0])
    words = _code_words(clang.object_file(job, program.place))
    return {function for word in words for function in target.functions_taken(word, assembly)}


def _code_words(object_file: bytes) -> Iterator[int]:
    for section in ELFFile(io.BytesIO(object_file)).iter_sections():
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            code = section.data()
            words = (code[at : at + 4] for at in range(0, len(code), 4))
            yield from (int.from_bytes(word, "little") for word in words)
