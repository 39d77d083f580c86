"""The page that comes with every export."""

import re

import pytest
from export_calls import (
    CALLS,
    EXPECTED,
    PRINTING_MAIN,
    SAMPLE,
    c_calls,
    machine_code,
    words_of,
)
from export_tools import (
    host_gcc,
    printed,
    riscv_gcc,
)
from sample_sets import instruction, set_of

from autoise.compiler.encoding import encode
from autoise.exporters import page
from autoise.hardware.c_source import c_function, c_of


def test_the_c_of_a_stateless_instruction_is_its_datapath_s():
    for each in SAMPLE.instructions:
        has_state = bool(each.state_reads or each.state_writes)
        assert (c_of(each) != c_function(each.name, each.datapath)) == has_state


@pytest.fixture(scope="module")
def sample_page():
    return page.files(SAMPLE)["instructions.md"]


def test_the_c_on_the_page_computes_with_state(sample_page, write, tmp_path):
    functions = "".join(re.findall(r"^```c\n(.*?)^```", sample_page, re.DOTALL | re.MULTILINE))
    source = write("page.c", "#include <stdint.h>\n" + functions + c_calls(CALLS) + PRINTING_MAIN)
    host_gcc("-std=c99", "-pedantic-errors", source, "-o", tmp_path / "program")
    assert printed(tmp_path / "program") == EXPECTED


def test_the_encodings_on_the_page_are_the_compiler_s(sample_page, write, tmp_path):
    sections, encoded = sample_page.split("\n## ")[2:], encode(SAMPLE.instructions)
    numbers = {"rd": 16, "rs1": 17, "rs2": 18}
    expected, from_tables, assembly = [], [], []
    for call in CALLS:
        for fields, *used in words_of(call, encoded):
            registers = [n if it else 0 for n, it in zip(numbers.values(), used, strict=True)]
            expected.append(machine_code(fields, *registers))
        for row in re.findall(r"^\| autoise[^|]*\|(.*)", sections[call.index], re.MULTILINE):
            bits = re.sub(r"rd|rs.", lambda name: f"{numbers[name[0]]:05b}", row)
            for part, high, low in re.findall(r"(imm\\\[(.):(.)\\\])", bits):
                bits = bits.replace(part, f"{call.immediate:08b}"[7 - int(high) : 8 - int(low)])
            from_tables.append(int(re.sub("[ |]", "", bits), 2))
        for line in re.findall(r"^\.insn[^#]*", sections[call.index], re.MULTILINE):
            line = re.sub(r"rd|rs.", lambda name: f"x{numbers[name[0]]}", line)
            assembly.append(line.replace("imm", str(call.immediate)) + "\n")
    assert from_tables == expected
    binary = tmp_path / "words.o"
    riscv_gcc("-c", write("words.s", "".join(assembly)), "-o", binary)
    assert b"".join(word.to_bytes(4, "little") for word in expected) in binary.read_bytes()


def test_the_page_says_what_a_context_switch_must_save(sample_page):
    assert re.search(r"\| state7 +\| +8 \| +tick, swap \| +tick, swap \|", sample_page)
    assert "`staged_x9`" in sample_page
    plain = page.files(set_of(instruction("plain", 2, ("add", "x0", "x1"))))["instructions.md"]
    assert "nothing more to save" in plain
    assert "nothing more to save" not in sample_page


def test_the_user_s_text_stays_text_on_the_page():
    title, origin, note = page.files(set_of())["instructions.md"].strip().split("\n\n")
    assert (title, note) == ("# New instructions", "This set has no instructions.")
    assert "out of the comment" in origin
    assert not re.search(r"[\n`<*|#]", re.sub(r"\\.", "", origin))
