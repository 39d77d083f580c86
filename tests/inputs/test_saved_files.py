"""Files as people save and type them."""

import json
import os

import pytest
from environment import ROOT

import autoise
from autoise import AutoiseError, Options
from autoise.formulas.coprocessor import load_coprocessor
from autoise.formulas.notations import read_formula
from autoise.inputs.cores import load_core
from autoise.inputs.graphs import read_graph
from autoise.inputs.programs import load_program
from autoise.inputs.records import read_saved
from autoise.inputs.studies import load_study
from autoise.model.instruction_set import InstructionSet
from autoise.stages.harness import Harness

FOLDER = "mes données"
SET = (ROOT / "tests/samples/ises-1.json").read_text()
RESULT = (ROOT / "tests/samples/result-1.json").read_text()
CORE = (ROOT / "profiles/vexriscv.toml").read_text()
COMMANDS = json.dumps([{"directory": ".", "file": "a.c", "command": "cc -DA=1 a.c"}], indent=1)


def read_set(path):
    return read_saved(path, InstructionSet)


def read_program(path):
    return load_program([path], Options())


def exit_code(path, core, *cflags):
    options = Options(cflags=cflags)
    harness = Harness(load_program([path], options), core, options)
    return harness.reference.execution.outcome.exit_code


def as_on_windows(text):
    return "\ufeff" + text.rstrip().replace("\n", "\r\n")


FILES = {
    "core.toml": (load_core, CORE),
    "unit.toml": (load_coprocessor, (ROOT / "profiles/coprocessors/256.toml").read_text()),
    "study.toml": (lambda path: load_study([path]), 'function = "f"\n[variants]\na = "a.c"\n'),
    "graph": (read_graph, "p convex 2 1 g 1\nn 1 1 0\nn 2 1 0\ne 1 2\n"),
    "a.op3": (read_formula, "A = X1^2\nX3 = A+Y1\n"),
    "a.cao": (read_formula, (ROOT / "formulas/cao/doubling.cao").read_text()),
    "ises.json": (read_set, SET),
    "compile_commands.json": (read_program, COMMANDS),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_from_windows_reads_the_same(name, write):
    read, text = FILES[name]
    write(f"{FOLDER}/a.c", "")
    clean = read(write(f"{FOLDER}/{name}", text))
    assert read(write(f"{FOLDER}/{name}", as_on_windows(text))) == clean


def test_c_and_ir_from_windows_run(write, core):
    write(f"{FOLDER}/a.h", as_on_windows("#define A \\\n 7\n").encode() + b" /* caf\xe9 */")
    c = write(f"{FOLDER}/é.c", as_on_windows('#include "a.h"\nint main(void) { return A; }\n'))
    ll = write(f"{FOLDER}/é.ll", as_on_windows("define i32 @main() {\n  ret i32 7\n}\n"))
    assert exit_code(c, core) == exit_code(ll, core) == 7


@pytest.mark.slow
def test_a_file_with_a_latin_1_name_is_reported_on(write, tmp_path):
    source = write(os.fsdecode(b"caf\xe9.c"), (ROOT / "examples/hash.c").read_text())
    (result,) = autoise.sweep(source, Options(function="hash_block")).results
    autoise.save_reports(result, tmp_path / "out")
    assert autoise.load_result(tmp_path / "out/result.json").name == "caf\ufffd"
    (listing,) = result.listings.values()
    assert result.runs[0].instructions[0].lines[0] in {
        f"{line.file}:{line.line}" for line in listing
    }


@pytest.mark.slow
def test_a_name_with_an_accent_assembles_on_mips(write, mips):
    text = (
        "__attribute__((noinline)) int é(int n) { return n * 7; } int main(int n) { return é(n); }"
    )
    assert exit_code(write("a.c", text), mips) == 7


PREPROCESSED_ONCE = {
    "macros in pragmas": (
        "#define TWO 2\n#define N TWO\n#pragma pack(N)\nstruct s { char a; int b; };\n"
        "#undef N\nint main(int N) {\n#pragma unroll TWO\nfor (int i = 0; i < N; i++);\n"
        "return sizeof(struct s) + N; }",
        [],
    ),
    "a macro of its own name": (
        "int n = 6;\n#define n (n + 1)\n#pragma pack(1)\nint main(void) { return n; }",
        [],
    ),
    "old C": (
        "f(inline, b) { return inline + b //**/ 2\n; } main() { return f(3, 8); }",
        ["-std=c89"],
    ),
    "a trigraph in two lines": ('int main(void) { return 3 + sizeof "?\\\n?="; }', ["-std=c99"]),
    "embedded data": ('int main(void) { return\n#embed "seven"\n; }', ["-std=c23"]),
}


@pytest.mark.parametrize("case", PREPROCESSED_ONCE)
def test_c_means_what_it_does_to_a_compiler(case, write, core):
    text, flags = PREPROCESSED_ONCE[case]
    write("seven", b"\7")
    assert exit_code(write("a.c", text), core, *flags) == 7


def test_lines_are_counted_past_a_pragma_with_macros(write, core):
    text = "#include <stdio.h>\n#define N 2\n#pragma pack(N)\n\nint a = b;"
    with pytest.raises(AutoiseError, match=r"a\.c:5: use of undeclared identifier 'b'"):
        exit_code(write("a.c", text), core)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("core.toml", "cycle_delay", "cycle_dealy"),
        ("core.toml", "fixed_ports", "fixed-port"),
        ("core.toml", "store_load_stall", "store_load_stalls"),
        ("core.toml", "data_cache", "datacache"),
        ("core.toml", "miss", "MISS"),
        ("unit.toml", "description", "descripton"),
        ("study.toml", "variants", "variant"),
        ("ises.json", "immediate_bits", "imediate_bits"),
        ("compile_commands.json", "command", "comand"),
        ("compile_commands.json", "directory", "directroy"),
        ("result.json", "library_cycles", "libary_cycles"),
    ],
)
def test_a_misspelt_key_names_the_right_one(name, right, wrong, write):
    read, text = (FILES | {"result.json": (autoise.load_result, RESULT)})[name]
    with pytest.raises(AutoiseError, match=f"{wrong}'.*; did you mean '{right}'"):
        read(write(name, text.replace(right, wrong)))


@pytest.mark.parametrize(
    ("name", "right", "wrong"), [("core.toml", "rv32im", "RV32MI"), ("ises.json", "xor", "xorr")]
)
def test_a_misspelt_value_names_the_right_one(name, right, wrong, write):
    read, text = FILES[name]
    with pytest.raises(AutoiseError, match=f"did you mean '{right}'"):
        read(write(name, text.replace(f'"{right}"', f'"{wrong}"')))


@pytest.mark.parametrize(
    ("use", "wrong", "right"),
    [
        (load_core, "vexrisc", "vexriscv"),
        (load_coprocessor, "265", "256"),
        (autoise.schedule, "jacobean", "jacobian"),
        (autoise.compare, "gf2n", "gf2m"),
        (lambda field: autoise.generate("a.cao", field), "secp256r", "secp256r1"),
    ],
)
def test_a_misspelt_name_names_the_right_one(use, wrong, right):
    with pytest.raises(AutoiseError, match=f"did you mean '{right}'"):
        use(wrong)
