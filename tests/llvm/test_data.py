"""What the reader takes a constant's bytes to be, against those that the back end emits."""

import io

import pytest
from builds import from_llvm
from elftools.elf.elffile import ELFFile

from autoise import Options
from autoise.inputs.programs import load_program
from autoise.llvm import clang, frontend
from autoise.targets.target import target_of

CONSTANTS = r"""#include <stdint.h>
struct padded { uint8_t a; uint32_t b; int16_t c; int64_t d; char e; };
const struct padded padded[3] = {{1, 0xdeadbeef, -2, -3, 'x'}, {0}, {255, 5, 6, 1ll << 40, 8}};
const int16_t nested[2][3][2] = {{{1, -2}, {3, 4}}, {{0}, {-32768, 6}, {7}}};
const struct { char tag; struct { uint16_t row[3]; uint8_t end; } inner[2]; uint32_t last; }
    deep[2] = {{1, {{{2, 3, 4}, 5}, {{6}, 7}}, 8}, {.last = 9}};
const struct __attribute__((packed)) { uint8_t a; uint32_t b; } packed[2] = {{1, 2}, {3, ~4u}};
const struct { uint8_t a; _Alignas(16) uint8_t b; } aligned[2] = {{1, 2}, {3, 4}};
const struct { unsigned a : 3, b : 11; int c : 9; } fields[2] = {{5, 1000, -7}, {1, 2, 3}};
const union { uint8_t byte; uint32_t word; } unions[3] = {{.byte = 1}, {.word = 0x02030405}};
const uint32_t mostly_zero[100] = {1, 2, [40] = 3};
const uint32_t all_zero[4] = {0};
const char strings[3][12] = {"a\"b\\c\\41", ", ] } %1 !", "\xff\n\0z"};
const _Bool truths[3] = {1, 0, 1};
const uint64_t scalar = 0x8877665544332211;
"""


def symbols_in(elf):
    file = ELFFile(io.BytesIO(elf))
    return {
        symbol.name: [*file.get_section(symbol["st_shndx"]).data()][symbol["st_value"] :][:size]
        for symbol in file.get_section_by_name(".symtab").iter_symbols()
        if symbol["st_info"]["type"] == "STT_OBJECT" and (size := symbol["st_size"])
    }


@pytest.mark.slow
@pytest.mark.parametrize("core_name", ["core", "mips"])
def test_the_contents_are_the_bytes_in_the_object(core_name, request, write):
    core = request.getfixturevalue(core_name)
    module = frontend.link_sources(load_program([write("a.c", CONSTANTS)], Options()), core)
    job = clang.back_end_job(module, core, target_of(core).SCHEDULERS[0])
    emitted = symbols_in(clang.object_file(job, "a.c"))
    assert len(emitted) == CONSTANTS.count("\nconst ")
    assert {name: [*v.contents] for name, v in module.variables.items()} == emitted


def variable(definition):
    return from_llvm(f'target datalayout = "e-p:32:32"\n@v = {definition}').variables["v"]


def test_an_address_is_not_known_and_its_neighbours_are():
    contents = variable("constant { i8, ptr, i16 } { i8 1, ptr @v, i16 -2 }").contents
    assert contents == [1, 0, 0, 0, None, None, None, None, 0xFE, 0xFF, 0, 0]


@pytest.mark.parametrize(
    "definition",
    [
        "global i32 1",
        "external constant i32",
        "weak constant i32 1",
        "linkonce constant i32 1",
        "externally_initialized constant i32 1",
    ],
)
def test_a_value_that_is_not_final_has_no_contents(definition):
    assert not variable(definition).contents
