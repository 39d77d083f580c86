"""A linked program without the code that the `main` which is run here never reaches."""

import re
from collections.abc import Collection

from autoise import ir
from autoise.ir import build
from autoise.llvm import libc, libcxx, library, syntax
from autoise.llvm.reader import read
from autoise.llvm.references import References, as_top_level, mentions
from autoise.llvm.surroundings import MAIN, PREPARE, Surroundings
from autoise.llvm.writer import write
from autoise.model.core import Core
from autoise.model.program import Program
from autoise.targets.target import target_of

PRINT, OBJECT = "autoise_printf", "autoise_object"
"""The generated C's names for the library's `printf`, and for a global of the program."""

_SET_ELSEWHERE = " externally_initialized global "
_STAND_IN = """\
.pushsection .bss.autoise.absent,"aw",@nobits
.balign 4
.weak {0}
.type {0},@object
.size {0},4
{0}: .zero 4
.popsection"""


def in_libraries(references: References, core: Core) -> frozenset[str]:
    """The C library's names, and those of the C++ library's that the program has a use for."""
    named = (*references.declared, *references.texts)
    return libc.symbols(target_of(core)).union(filter(libcxx.has, named))


def without_start_up(
    references: References, program: Program, in_library: Collection[str]
) -> ir.Module:
    kept = references.needed(
        ["main", program.measured or "main", "llvm.global_ctors", "llvm.global_dtors"]
    )
    text = references.text_of(kept) + _stand_ins(references, kept, in_library)
    return read(str(library.parse(text)))


def driven(references: References, program: Program, in_library: Collection[str]) -> ir.Module:
    """With the generated `main` in place of the program's own."""
    assert program.driver
    assert program.measured
    surroundings = Surroundings(references, program.measured, in_library)
    steps = surroundings.preparation(program.driver, program.place).nodes
    body = [ir.Block("start", [*steps, build.ret()])]
    prepare = write(ir.Module({PREPARE: ir.Function(PREPARE, [], body, is_local=True)}))
    objects = {f"{OBJECT}{at}": surroundings.objects[at] for at in program.driver.objects}
    roots = [MAIN, *objects.values(), *mentions(prepare)]
    kept = references.needed(roots) - {PREPARE, *objects}
    text = references.text_of(kept) + _stand_ins(references, kept - {PRINT}, in_library) + prepare
    for own, name in objects.items():
        text = syntax.global_name(name).join(re.split(rf"@{own}\b", text))
    for name in surroundings.written_elsewhere(program.driver) & kept:
        # The optimiser would otherwise take it for the constant that it starts as.
        line = references.texts[name]
        marked = re.sub(r"( externally_initialized)? global ", _SET_ELSEWHERE, line, count=1)
        text = text.replace(f"\n{line}", f"\n{marked}")
    if "printf" in kept and "printf" in references.declared:
        text = text.replace(references.declared[PRINT], "").replace(f"@{PRINT}(", "@printf(")
    parsed = library.parse(text)
    values = {value.name: value for value in (*parsed.functions, *parsed.global_variables)}
    for generated, name in ((MAIN, "main"), (PRINT, "printf")):
        if generated in values:
            if name in values:
                values[name].name = f"{name}.own"
            values[generated].name = name
    return read(str(parsed))


def _stand_ins(references: References, kept: set[str], in_library: Collection[str]) -> str:
    """Data in the place of each undefined function, so that only a call that is made is a fault."""
    absent = references.undefined(kept & references.declared.keys()).difference(in_library)
    plain = (name for name in sorted(absent) if re.fullmatch(r"\w+", name, re.ASCII))
    return "".join(as_top_level(_STAND_IN.format(name)) for name in plain)
