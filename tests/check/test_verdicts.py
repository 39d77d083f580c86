"""What a result and its reports say of proofs."""

import re

import pytest
from planted_faults import plant
from rich.console import Console
from sample_datapaths import datapath

import autoise
from autoise.check import claims
from autoise.errors import VerificationError
from autoise.hardware.standard import contained_instructions
from autoise.passes.words import narrow
from autoise.proof.datapaths import compared
from autoise.proof.prover import PROVED, Evidence
from autoise.report import files, tables, terminal

SOURCE = """unsigned words[16];
unsigned kernel(void) {
    unsigned sum = 0;
    for (int i = 0; i < 16; i++)
        sum = (sum << 3 ^ sum >> 7) + (words[i] > 123456);
    return sum;
}
int main(void) {
    for (int i = 0; i < 16; i++) words[i] = i * 40503;
    return kernel() & 1;
}"""


@pytest.fixture
def analysed(write):
    options = autoise.Options(function="kernel", ports=["2/1"], effort=0.05)
    return lambda: autoise.analyze(write("rare.c", SOURCE), options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("evidence", "keys", "words"),
    [(None, ("proved", None), "proved"), (Evidence(1024), ("tested", 1024), "tested on 1,024")],
)
def test_every_report_has_the_verdict(evidence, keys, words, analysed, monkeypatch, tmp_path):
    if evidence:
        monkeypatch.setattr(claims, "prove", lambda _, own: [evidence] * len(own))
    result, console = analysed(), Console(record=True, width=200)
    uses = result.runs[0].instructions
    assert {(use.proof, use.tested_cases) for use in uses} == {keys}
    terminal.show(result, console)
    saved = files.contents_of(result, tmp_path).files
    latex = next(text for name, text in saved.items() if re.search(r"instructions-.*\.tex", name))
    for text in (console.export_text(), saved["report.md"], saved["report.html"], latex):
        assert len(re.findall(rf"\b{words}\b", text)) >= len(uses)
    assert set(tables.instructions_table(result)["proof"]) == {keys[0]}
    assert list(tables.runs_table(result)[f"instructions_{keys[0]}"]) == [len(uses)]


@pytest.mark.slow
def test_a_fault_that_the_run_misses_is_an_error_with_its_line_and_input(analysed, monkeypatch):
    plant(
        monkeypatch, narrow, "compare", "SWAPPED[predicate], second, first", "'uge', first, second"
    )
    with pytest.raises(VerificationError, match=r"^rare\.c:5: .* = 0x1e240"):
        analysed()


def but_for_one_value(*steps):
    rare = ("eq", "x0", 0x5BD1E995), ("xor", f"t{len(steps) - 1}", f"t{len(steps)}")
    return datapath(2, *steps, *rare)


def test_two_datapaths_are_the_same_only_if_they_always_are():
    either = ("xor", "x0", "x1"), ("and", "x0", "x1"), ("add", "t0", "t1")
    assert compared(datapath(2, ("or", "x0", "x1")), datapath(2, *either)) == PROVED
    assert compared(datapath(2, ("or", "x0", "x1")), but_for_one_value(*either)) is None


def test_a_standard_instruction_is_not_contained_if_one_value_differs():
    def shifted_sum(bit):
        steps = ("eq", "x0", 0x5BD1E995), ("and", "t0", bit), ("shl", "x0", 2), ("or", "t1", "t2")
        return datapath(2, *steps, ("add", "t3", "x1"))

    assert contained_instructions(shifted_sum(0)) == ("sh2add",)
    assert contained_instructions(shifted_sum(1)) == ()
