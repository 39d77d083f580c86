"""One program on several inputs: one set for their weighted sum, verified on each."""

import csv
import subprocess
from dataclasses import replace

import click
import pytest
from builds import built, harness_of
from environment import tool

import autoise
from autoise import AutoiseError, Input, Options, VerificationError, ir
from autoise.cli.commands import cli
from autoise.explore import plans
from autoise.inputs.program_inputs import load_inputs
from autoise.llvm import recipes
from autoise.model.program import ProgramInput
from autoise.simulator.weighted import execute_all
from autoise.stages.lost_work import work_keeper

TWO_WAYS = """\
#include <stdio.h>
#include <stdlib.h>
unsigned kernel(unsigned x, int way, int n) {
    if (way == 'a')
        while (n--) x = (x << 5 ^ x >> 3) + (x >> 9);
    else
        while (n--) x = (x >> 7 & ~x << 2) - (x << 11 | 77);
    return x;
}
int main(int count, char **words) {
    printf("%x\\n", kernel(0x9e3779b9, getchar(), atoi(words[1])));
    return count;
}
"""
LINE_OF = {"a": "ways.c:5", "b": "ways.c:7"}


def two_inputs(a, b):
    return [
        Input("a", argv=["300"], stdin=b"a", weight=a),
        Input("b", argv=["200", "more"], stdin=b"b", weight=b),
    ]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    (path := tmp_path_factory.mktemp("ways") / "ways.c").write_text(TWO_WAYS)
    return path


def analysed(source, inputs):
    options = Options(function="kernel", inputs=inputs, max_ises=1, effort=0.2)
    return autoise.analyze(source, options)


@pytest.fixture(scope="module")
def results(source):
    return {"a": analysed(source, two_inputs(7, 2)), "b": analysed(source, two_inputs(0.1, 0.9))}


@pytest.mark.parametrize("heavy", "ab")
def test_the_set_serves_the_heavier_input(heavy, results):
    (run,) = results[heavy].runs
    (use,) = run.instructions
    assert use.lines == (LINE_OF[heavy],)
    assert use.uses % {"a": 7, "b": 9}[heavy] == 0
    assert {own.name: own.speedup > 1.5 for own in run.inputs} == {n: n == heavy for n in "ab"}
    assert run.estimated_cycles == pytest.approx(run.measured_cycles, rel=0.25)


def test_the_totals_are_weighted_sums_of_what_the_saved_program_does(results, source, tmp_path):
    (run,) = results["a"].runs
    for key in ("base_cycles", "base_retired", "measured_cycles", "measured_retired"):
        assert getattr(run, key) == sum(own.weight * getattr(own, key) for own in run.inputs)
    assert run.profile.cycles == run.base_cycles
    autoise.save_reports(results["a"], tmp_path)
    subprocess.run([tool("cc"), source, "-o", tmp_path / "host"], check=True)
    for given, own in zip(two_inputs(7, 2), run.inputs, strict=True):
        host = subprocess.run([tmp_path / "host", *given.argv], input=given.stdin, stdout=-1)
        assert (own.stdout, own.exit_code) == (host.stdout.decode(), host.returncode)
        options = Options(function=ir.MEASURED, argv=given.argv, stdin=given.stdin)
        elf = tmp_path / "programs/ways-2r1w.elf"
        (alone,) = autoise.simulate(elf, options, ises=tmp_path / run.ises).runs
        assert alone.measured_cycles == own.measured_cycles

    assert autoise.load_result(tmp_path / "result.json") == results["a"]
    rows = csv.DictReader((tmp_path / "inputs.csv").read_text().splitlines())
    assert [(row["input"], row["weight"]) for row in rows] == [("a", "7"), ("b", "2")]
    for report in ("report.md", "report.html", "tables/inputs.tex"):
        text = (tmp_path / report).read_text()
        assert all(f"{own.measured_cycles:,}" in text for own in run.inputs)


def test_a_build_is_verified_on_every_input(source, core):
    harness = harness_of(source, core, function="kernel", inputs=two_inputs(1000, 1))
    first, second = harness.program.inputs
    wrong = replace(harness.program, inputs=(first, replace(second, stdin=b"a")))
    reference = harness.reference.execution
    execution = execute_all(reference.elf, reference.module, wrong, core, 10**6)
    with pytest.raises(VerificationError, match="its output differs, on the input 'b'"):
        harness.verify(replace(harness.reference, execution=execution))


def test_a_crash_names_its_input(source):
    with pytest.raises(AutoiseError, match="the program crashed on the input 'bare'"):
        analysed(source, [*two_inputs(1, 1), Input("bare")])


def test_the_work_of_a_light_input_is_kept(write, core):
    text = """
        unsigned out[64];
        volatile unsigned sink;
        static unsigned mix(unsigned x, unsigned y) {
            return x ^= y << 3, x *= x | 9, x ^= x >> 15, x += y, x *= x | 5, x ^ x >> 13;
        }
        int main(int count, char **words) {
            unsigned x = count;
            if (count == 1)
                for (int i = 0; i < 2000; i++) x = out[i & 63] ^= x * 5 + (x >> 3);
            else
                for (int i = 0; i < 99; i++) sink = mix(3, 4);
            return x & 1;
        }"""
    inputs = [Input("heavy", weight=10_000), Input("light", argv=["x"])]
    harness = harness_of(write("a.c", text), core, inputs=inputs)
    work_keeper(harness).restore(built(harness, recipes.REFERENCE))
    assert harness.reference.execution.by_input[1].mix["multiply"] >= 2 * 99


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_inputs_give_a_bare_kernel_their_own_values(suffix, write, core):
    text = "int k;\nvoid scale(int *data, int n) { while (n--) data[n] *= k; }"
    source, values = write(f"a.{suffix}", text), [{"n": "8"}, {"n": "500", "data": "600"}, {}]
    common = {"function": "scale", "args": {"k": "3", "n": "20"}}
    inputs = [Input(str(number), args=own) for number, own in enumerate(values)]
    runs = harness_of(source, core, **common, inputs=inputs).reference.execution.by_input
    assert [run.mix["multiply"] for run in runs] == [8, 500, 20]
    alone = harness_of(source, core, **common, inputs=inputs[1:2]).reference.execution
    assert (alone.outcome.stdout, alone.cycles) == (runs[1].outcome.stdout, runs[1].cycles)
    with pytest.raises(AutoiseError, match="--arg k differs between the inputs"):
        harness_of(source, core, **common, inputs=[*inputs, Input("other", args={"k": "4"})])


def test_one_input_is_as_none():
    alone = Options(argv=["-v"], inputs=[Input("only", argv=["x"], stdin=b"y", weight=3)])
    assert load_inputs(alone) == load_inputs(Options(argv=["-v", "x"], stdin=b"y"))


@pytest.mark.parametrize(
    ("given", "whole"),
    [
        ([4, 2], [4, 2]),
        ([0.75, 0.25], [3, 1]),
        ([1 / 3, 1.5], [2, 9]),
        ([0.1234567, 0.8765431], [1408, 10_000]),
        ([0.0001, 1], [1, 10_000]),
    ],
)
def test_weights_become_whole_numbers(given, whole):
    inputs = [Input(str(weight), weight=weight) for weight in given]
    loaded = [own.weight for own in load_inputs(Options(inputs=inputs))]
    assert loaded == whole or loaded[0] / loaded[1] == pytest.approx(whole[0] / whole[1], rel=1e-3)
    assert all(isinstance(weight, int) and 0 < weight <= 10_000 for weight in loaded)


def parsed(*words):
    return cli.commands["analyze"].make_context("analyze", ["a.c", *words]).params


def test_options_belong_to_the_input_before_them():
    given = parsed(
        *("--argv", "-v 'x y'", "--input", "a", "--weight", "3", "--argv=1", "--ports", "3/1"),
        *("--argv", "--input", "--input=b", "--stdin", "first", "--stdin", "last", "--arg", "n=1"),
    )
    a, b = given["inputs"]
    assert (given["argv"], given["ports"]) == (["-v", "x y"], ("3/1",))
    assert a == {"name": "a", "weight": 3, "argv": ["1", "--input"]}
    assert (b["name"], str(b["stdin"]), b["args"]) == ("b", "last", {"n": "1"})
    with pytest.raises(click.UsageError, match="--weight goes after the --input"):
        parsed("--weight", "2", "--input", "a")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([("a", 1), ("a", 1)], "a name of its own"),
        ([("", 1), ("b", 1)], "a name of its own"),
        ([("a", 0)], "the weight of the input 'a' must be from"),
        ([("a", float("nan"))], "the weight of the input 'a' must be from"),
        ([("a", 0.01), ("b", 5000)], "10,000 times another"),
        ([(str(number), 1) for number in range(257)], "the limit is 256"),
    ],
)
def test_bad_inputs_are_refused(inputs, message):
    with pytest.raises(AutoiseError, match=message):
        Options(inputs=[Input(name, weight=weight) for name, weight in inputs])


def test_a_study_has_inputs_unless_the_options_do(write):
    write("study/a.c", TWO_WAYS), write("study/b.txt", "b")
    toml = 'argv = ["9"]\n[inputs.one]\nweight = 2\nargs.n = 1e-5\n'
    toml += '[inputs.two]\nargv = ["x"]\nstdin = "b.txt"\n'
    folder = write("study/study.toml", toml).parent

    def inputs(**options):
        return plans.comparison([folder], Options(**options)).workloads[0].programs[0].inputs

    one, two = (
        ProgramInput("one", ("9",), values=(("n", "0.00001"),), weight=2),
        ProgramInput("two", ("9", "x"), b"b"),
    )
    assert inputs() == (one, two)
    assert inputs(inputs=[Input("own", argv=["y"])]) == (ProgramInput(arguments=("9", "y")),)
    write("study/study.toml", toml.replace("weight", "wieght"))
    with pytest.raises(AutoiseError, match=r"study\.toml:3: .*did you mean 'weight'"):
        inputs()
