"""The page that comes with every export."""

import re

import pytest
from export_calls import (
    CALLS,
    EXPECTED,
    PRINTING_MAIN,
    REGISTERS,
    SAMPLE,
    c_calls,
    handler_words,
    machine_code,
    words_of,
)
from export_tools import (
    host_gcc,
    printed,
    riscv_gcc,
)
from sample_accesses import SAMPLES
from sample_sets import IMMEDIATES, instruction, set_of

from autoise.exporters import page
from autoise.hardware.c_source import c_function, c_of


def test_the_c_of_a_stateless_instruction_is_its_datapath_s():
    for member in SAMPLE.instructions:
        has_state = bool(member.state_reads or member.state_writes)
        assert (c_of(member) != c_function(member.name, member.datapath)) == has_state


@pytest.fixture(scope="module")
def sample_page():
    return page.files(SAMPLE)["instructions.md"]


def test_the_c_on_the_page_computes_with_state(sample_page, write, tmp_path):
    functions = "".join(re.findall(r"^```c\n(.*?)^```", sample_page, re.DOTALL | re.MULTILINE))
    source = write("page.c", "#include <stdint.h>\n" + functions + c_calls(CALLS) + PRINTING_MAIN)
    host_gcc("-std=c99", "-pedantic-errors", source, "-o", tmp_path / "program")
    assert printed(tmp_path / "program") == EXPECTED


def test_the_page_tells_of_accesses_and_loops(write):
    text = page.files(set_of(*SAMPLES))["instructions.md"]
    assert "It makes 2 loads." in text
    assert "Each iteration makes 1 load and 1 store." in text
    assert "3 cycles, and each further one 2, up to 8 iterations" in text
    assert "Access 0 must share no byte with access 1 of the 2 iterations before." in text
    functions = "".join(re.findall(r"^```c\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    source = write("page.c", "#include <stdint.h>\n" + functions)
    riscv_gcc("-std=c99", "-pedantic-errors", "-fsyntax-only", source)


def test_the_encodings_on_the_page_are_the_compiler_s(sample_page, write, tmp_path):
    sections = sample_page.split("\n## ")[4:]
    numbers = {"rd": 16, "rs1": 17, "rs2": 18}
    expected, from_tables, assembly = [], [], []
    for call in CALLS:
        for fields, *used in words_of(call):
            registers = [n if named else 0 for n, named in zip(numbers.values(), used, strict=True)]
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


def test_the_page_has_the_words_that_save_and_restore_and_their_area(sample_page):
    rows = re.findall(r"^\| (\S+) +\| +(\d+) \| +(\.insn.*?) \| +(\.insn.*?) \|", sample_page, re.M)
    assert {name.replace("\\", ""): int(bits) for name, bits, *_ in rows} == REGISTERS
    saves, _, restores = handler_words()
    for (*_, save, restore), (saving, *_), (restoring, *_) in zip(
        rows, saves, restores, strict=True
    ):
        assert save == ".insn r {:#04x}, {}, {}, rd, zero, zero".format(*saving)
        assert restore == ".insn r {:#04x}, {}, {}, zero, rs1, zero".format(*restoring)
    area = re.search(r"\| Registers +\| +([\d,]+) \|", sample_page)[1]
    assert int(area.replace(",", "")) >= 4 * sum(REGISTERS.values())


def test_the_page_says_what_was_kept_clear_and_which_cores_the_set_suits():
    def page_of(*instructions, reserved=()):
        ises = set_of(*instructions).model_copy(update={"reserved": tuple(reserved)})
        return page.files(ises)["instructions.md"]

    wide = instruction("wide", 3, ("select", "x0", "x1", "x2"))
    listed = page_of(wide, reserved=[1023, 9, 1024, 17, 18, 19])
    rows = re.findall(r"^\| (\d.*?) +\| +(0x..) \| +(.*?) \|", listed, re.MULTILINE)
    assert rows == [
        ("9", "0x0b", "(1, 1)"),
        ("17 to 19", "0x0b", "(2, 1) to (2, 3)"),
        ("1023", "0x0b", "(127, 7)"),
        ("1024", "0x2b", "(0, 0)"),
    ]
    assert "kept clear" not in page_of(wide)
    assert "leave `ENABLE_IRQ` off" in page_of(wide, reserved=range(47))
    assert "**" not in page_of(wide, reserved=range(48))
    assert "**" not in page_of(wide, reserved=range(1018))
    assert "context cannot be saved on VexRiscv" in page_of(wide, reserved=range(1019))
    assert "cannot run on VexRiscv" in page_of(wide, reserved=range(1023))
    assert "cannot run on VexRiscv" in page_of(*IMMEDIATES)


def test_the_user_s_text_stays_text_on_the_page():
    title, origin, note = page.files(set_of())["instructions.md"].strip().split("\n\n")
    assert (title, note) == ("# New instructions", "This set has no instructions.")
    assert "out of the comment" in origin
    assert not re.search(r"[\n`<*|#]", re.sub(r"\\.", "", origin))
