"""The custom encodings that a program's inline assembly already uses."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from autoise import ir
from autoise.llvm import clang, frontend, recipes
from autoise.model.core import Core
from autoise.model.program import Program
from autoise.targets.target import target_of

_SPELLS_OUT_A_WORD = re.compile(r"\.(?:insn|word|long|int|\d?byte|half|short)\b")
_STATEMENT = re.compile(r'((?<!module) asm (?:\w+ )*)("[^"]*")')


def own_functions(program: Program, core: Core) -> set[int]:
    """Their function numbers, also in code that never runs here, such as an interrupt handler."""
    linked = frontend.link_sources(program, core, recipes.REFERENCE.source_flags)
    assembly, target = frontend.inline_assembly(linked), target_of(core)
    if not _SPELLS_OUT_A_WORD.search(assembly):
        return set()

    def job_of(module: ir.Module) -> clang.BackEndJob:
        optimised = clang.optimise(module, recipes.REFERENCE, core, program.place)
        return clang.back_end_job(optimised, core, target.SCHEDULERS[0])

    def numbers(job: clang.BackEndJob) -> set[int]:
        # Operands and macros decide the words, so only the assembler knows them.
        words = _code_words(clang.object_file(job, program.place))
        return {number for word in words for number in target.functions_taken(word, assembly)}

    # Code that is left out here may have instructions that only the board's own core knows.
    job = job_of(linked)
    spelled = _STATEMENT.sub(_only_if_spelled_out, job.text)
    for text in (job.text, spelled, re.sub(r"(?m)^module asm .*$", "", spelled)):
        with suppress(clang.CannotBuild):
            return numbers(job._replace(text=text))
    return numbers(job_of(frontend.whole_program(program, core)))


def _only_if_spelled_out(statement: re.Match[str]) -> str:
    is_kept = _SPELLS_OUT_A_WORD.search(statement[2]) or ".macro" in statement[2]
    return statement[0] if is_kept else f'{statement[1]}""'


def _code_words(object_file: bytes) -> Iterator[int]:
    for section in ELFFile(io.BytesIO(object_file)).iter_sections():
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            code = section.data()
            words = (code[at : at + 4] for at in range(0, len(code), 4))
            yield from (int.from_bytes(word, "little") for word in words)
