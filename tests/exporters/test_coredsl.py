"""The CoreDSL, through M2-ISA-R to the code that ETISS would run."""

import re
import sys
from pathlib import Path

import pytest
from environment import tool
from export_calls import (
    CALLS,
    ENCODED,
    EXPECTED,
    PRINTING_MAIN,
    REGISTERS,
    SAMPLE,
    handler_words,
    machine_code,
    words_of,
)
from export_tools import (
    check,
    host_gcc,
    printed,
    save,
)
from sample_accesses import ALL_HOLD, SAMPLES, USES
from sample_sets import instruction, set_of
from sample_wide_sets import wide_calls, wide_instructions, wide_set_of, wide_words_of

from autoise.exporters.formats import coredsl, header
from autoise.exporters.unit import FunctionalUnit
from autoise.hardware.c_source import c_signature

# As much of ETISS as M2-ISA-R's output uses. Each definition turns a word into C, which ETISS
# would then compile and run.
ETISS_TYPES = "#pragma once\n#include <stdint.h>\n" + "".join(
    f"typedef {kind}{bits}_t etiss_{kind}{bits};\n"
    for kind in ("int", "uint")
    for bits in (8, 16, 32, 64)
)
ETISS_TYPES += "typedef __int128_t etiss_int128;\ntypedef __uint128_t etiss_uint128;\n"
ETISS_CPU = """
typedef struct { uint64_t instructionPointer, nextPc; int exception, return_pending; } ETISS_CPU;
typedef int Transfer(void *, ETISS_CPU *, uint64_t, uint8_t *, uint32_t);
typedef struct { Transfer *dread, *dwrite; void *handle; } ETISS_System;
"""
ETISS_TRANSLATOR = """
#include <cstdint>
#include <iostream>
#include <sstream>
#include <vector>
namespace etiss {
using BitArray = uint32_t;
struct BitArrayRange {
    int high, low;
    BitArrayRange(int high, int low) : high(high), low(low) {}
    uint32_t read(BitArray word) { return word >> low & ((2u << (high - low)) - 1); }
};
struct CodePart {
    enum { INITIALREQUIRED, APPENDEDRETURNINGREQUIRED };
    std::string text;
    std::string &code() { return text; }
    CodePart &getAffectedRegisters() { return *this; }
    void add(const char *, int) {}
};
struct CodeSet { CodePart parts[2]; CodePart &append(int kind) { return parts[kind]; } };
namespace instr {
struct Instruction {};
struct InstructionContext { int current_address_; };
struct InstructionDefinition;
std::vector<InstructionDefinition *> ISA32_RV32Autoise;
struct InstructionDefinition {
    using Translate = bool (*)(BitArray &, CodeSet &, InstructionContext &);
    uint64_t match, mask;
    Translate translate;
    template <class Print>
    InstructionDefinition(std::vector<InstructionDefinition *> &all, const char *, uint64_t match,
                          uint64_t mask, Translate translate, int, Print)
        : match(match), mask(mask), translate(translate) { all.push_back(this); }
};
}}
// Copies C from its input, but translates each line that is a number.
int main() {
    etiss::instr::InstructionContext context{0};
    for (std::string line; getline(std::cin, line); context.current_address_++) {
        if (!isdigit(line[0])) { std::cout << line << "\\n"; continue; }
        etiss::BitArray word = stoul(line);
        for (auto *definition : etiss::instr::ISA32_RV32Autoise) {
            etiss::CodeSet code;
            if ((word & definition->mask) == definition->match)
                definition->translate(word, code, context);
            std::cout << code.parts[0].text;
        }
    }
}
"""


def etiss_code(ises, folder):
    """Returns the folder that M2-ISA-R writes."""
    parser, writer = (
        tool(Path(sys.executable).with_name(name)) for name in ("coredsl2_parser", "etiss_writer")
    )
    save(coredsl.files(ises), folder)
    complaints = check(parser, "--validate", "top.core_desc", cwd=folder).stderr
    assert not re.search("CRITICAL|ERROR|overwritten|implicit-trunc|sign-compare", complaints)
    check(writer, "gen_model/top.m2isarmodel", cwd=folder)
    return folder / "gen_output" / "top" / f"RV{ises.word_bits}Autoise"


def build_with_words(lines, generated, write, folder):
    """C in which each line that is a number becomes the code that ETISS has for that word."""
    write("etiss/jit/CPU.h", ETISS_TYPES + ETISS_CPU)
    write("etiss/jit/System.h", "")
    write("etiss/jit/ReturnCode.h", "")
    core = generated.name
    (generated / f"{core}Arch.h").write_text(ETISS_TRANSLATOR.replace("RV32Autoise", core))
    flags, functions = ("-I", folder, "-I", generated), folder / "functions.o"
    host_gcc(*flags, "-c", generated / f"{core}Funcs.c", "-o", functions)
    definitions = generated / f"{core}_XAutoiseInstr.cpp"
    check(tool("g++"), *flags, definitions, functions, "-o", folder / "translate")
    program = check(folder / "translate", stdin="\n".join(lines)).stdout
    host_gcc(*flags, write("program.c", program), functions, "-o", folder / "program")


def test_the_etiss_code_from_coredsl_executes_every_word_and_keeps_a_context(
    write, tmp_path, monkeypatch
):
    generated = etiss_code(SAMPLE, tmp_path)
    definitions = generated / "RV32Autoise_XAutoiseInstr.cpp"
    assert definitions.read_text().count("static InstructionDefinition") == sum(
        map(len, ENCODED)
    ) + 2 * len(REGISTERS)

    saves, uses, restores = (
        [str(machine_code(*word)) for word in words] for words in handler_words()
    )
    lines = [
        "#include <stdlib.h>",
        '#include "RV32AutoiseFuncs.h"',
        "static RV32Autoise core; static ETISS_CPU *cpu = &core.cpu;",
        "#define START ETISS_System *system = 0; void **plugin_pointers = 0;",
        f"static void handler(void) {{ START uint32_t saved[{len(saves)}];",
        *(f"{word}\nsaved[{slot}] = core.X[5];" for slot, word in enumerate(saves)),
        "core.X[5] = 0x89abcdef; core.X[6] = -5;",
        *uses,
        'if (getenv("FORGETS")) return;',
        *(f"core.X[5] = saved[{slot}];\n{word}" for slot, word in enumerate(restores)),
        "}",
        "static void run(uint32_t *out) { START",
    ]
    for call in CALLS:
        lines += [f"core.X[{16 + index}] = {value}u;" for index, value in enumerate(call.inputs)]
        lines += [f"{machine_code(*word)}\nhandler();" for word in words_of(call)]
        lines += [f"*out++ = core.X[{16 + index}];" for index in range(len(call.outputs))]
    build_with_words([*lines, "}", PRINTING_MAIN], generated, write, tmp_path)
    assert printed(tmp_path / "program") == EXPECTED
    monkeypatch.setenv("FORGETS", "1")
    assert printed(tmp_path / "program") != EXPECTED


@pytest.mark.slow
def test_the_etiss_code_for_rv64_executes_every_word(write, tmp_path):
    ises = wide_set_of(*wide_instructions(count=3))
    lines = ["#include <stdio.h>", '#include "RV64AutoiseFuncs.h"']
    lines.append("static RV64Autoise core; static ETISS_CPU *cpu = &core.cpu;")
    lines.append("int main(void) { ETISS_System *system = 0; void **plugin_pointers = 0;")
    for call in (calls := wide_calls(ises)):
        lines += [f"core.X[{16 + index}] = {value}u;" for index, value in enumerate(call.inputs)]
        lines += map(str, wide_words_of(ises, call))
        lines += [f'printf("%lu\\n", core.X[{16 + n}]);' for n in range(len(call.outputs))]
    build_with_words([*lines, "}"], etiss_code(ises, tmp_path), write, tmp_path)
    assert printed(tmp_path / "program") == [value for call in calls for value in call.outputs]


ON_HOST_MEMORY = """
#include <stdio.h>
#include <string.h>
#include "autoise.h"
#include "RV32AutoiseFuncs.h"
static int load(void *_, ETISS_CPU *cpu, uint64_t at, uint8_t *data, uint32_t size)
    { memcpy(data, AUTOISE_POINTER(at), size); return 0; }
static int store(void *_, ETISS_CPU *cpu, uint64_t at, uint8_t *data, uint32_t size)
    { memcpy(AUTOISE_POINTER(at), data, size); return 0; }
static RV32Autoise core; static ETISS_CPU *cpu = &core.cpu;
static ETISS_System memory = {load, store}, *system = &memory; void **plugin_pointers;
"""


def in_place_of_intrinsic(name, widths, words):
    """Its inputs are in the registers from x16 up, and so are its outputs."""
    ports, immediates = widths.ports, range(2 ** words[0].immediate_bits)
    yield f"{c_signature(f'etiss_{name}', widths, len(immediates) > 1)} {{"
    yield from (f"core.X[{16 + index}] = x{index};" for index in range(ports.inputs))
    for word in words:
        rs1, rs2, *_ = [16 + index for index in word.inputs] + [0, 0]
        rd = 0 if word.output is None else 16 + word.output
        for value in immediates if word.immediate_bits else [0]:
            code = word.bits(value) | rs2 << 20 | rs1 << 15 | rd << 7
            yield f"if ({f'imm == {value}' if word.immediate_bits else 1}) {{\n{code}\n}}"
    results = [f"*y{index} = core.X[{16 + index}];" for index in range(ports.outputs)]
    yield from ["return core.X[16];"] if ports.outputs == 1 else results
    yield f"}}\n#undef {name}\n#define {name} etiss_{name}"


@pytest.mark.slow
def test_the_etiss_code_loads_stores_and_repeats(write, tmp_path):
    ises, lines = set_of(*SAMPLES), [ON_HOST_MEMORY]
    unit = FunctionalUnit(ises)
    for sequence in unit.sequences:
        lines += in_place_of_intrinsic(
            sequence.name, sequence.instruction.port_widths, sequence.words
        )
    for access, word in zip(unit.accesses, unit.context_words, strict=True):
        lines += in_place_of_intrinsic(access.c_name, access.port_widths, [word])
    lines += [USES, 'int main(void) { uint32_t n; run(&n); printf("%u", n); }']
    save(header.files(ises), tmp_path)
    build_with_words(lines, etiss_code(ises, tmp_path), write, tmp_path)
    assert printed(tmp_path / "program") == [ALL_HOLD]


@pytest.mark.parametrize("op", [None, "clz", "ctz", "bitreverse"])
def test_coredsl_defines_all_that_a_small_set_needs(tmp_path, op):
    ises = set_of(instruction("only", 1, (op, "x0"))) if op else set_of()
    code = "".join(path.read_text() for path in etiss_code(ises, tmp_path).glob("*Instr.cpp"))
    assert code.count("InstructionDefinition autoise_") == len(ises.instructions)
