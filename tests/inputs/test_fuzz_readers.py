"""Whatever a file holds, it gives a result or a message. `mutations.py` says how to run longer."""

import json
import random
import re
import shutil
import tomllib

import pytest
from environment import ROOT
from mutations import as_toml, is_accepted, mutated_document, mutated_text, seeds
from sample_sets import instruction, sample_set

import autoise
from autoise import Options
from autoise.formulas import curves
from autoise.formulas.efd import read_entry
from autoise.formulas.notations import read_formula
from autoise.inputs.cores import load_core
from autoise.inputs.programs import load_program
from autoise.inputs.records import read_saved
from autoise.inputs.studies import load_study
from autoise.model.instruction_set import InstructionSet

pytestmark = pytest.mark.slow

SAMPLES = ROOT / "tests/samples"
GRAPH = "p convex 6 6 g 1\n" + "".join(f"n {node} 1 0\n" for node in range(1, 7))
GRAPH += "e 1 2\ne 1 3\ne 2 4\ne 3 4\ne 4 5\ne 5 6\n"
KERNEL = """
unsigned mix(unsigned a, unsigned b) { a ^= b; return (a << 7 | a >> 25) + (a * b >> 3); }
int main(int count) { return mix(count, 77) & 255; }
"""
KERNEL_STATUS = ((1 ^ 77) << 7) + ((1 ^ 77) * 77 >> 3) & 255


def cases(seed, count):
    return (random.Random(f"{seed} {number}") for number in range(count))


@pytest.fixture(params=seeds(3))
def seed(request):
    return request.param


def test_graphs(seed, write):
    graphs = (write("graph", mutated_text(GRAPH, source)) for source in cases(seed, 100))
    assert {is_accepted(autoise.count_subgraphs, graph, "3/2") for graph in graphs} == {True, False}


@pytest.mark.parametrize("suffix", ["op3", "cao"])
def test_formulas(suffix, seed, write):
    def evaluate(path):
        formula = read_formula(path)
        inputs = dict.fromkeys(formula.inputs, 5)
        assert formula.in_basic_operations().evaluate(inputs, 101) == formula.evaluate(inputs, 101)

    texts = [path.read_text() for path in sorted(ROOT.glob(f"formulas/**/*.{suffix}"))]
    files = (write(f"f.{suffix}", mutated_text(rng.choice(texts), rng)) for rng in cases(seed, 100))
    assert {is_accepted(evaluate, file) for file in files} == {True, False}


def test_formulas_that_are_scheduled_and_compiled(seed, write):
    def use(path):
        autoise.schedule(path, [2], effort=0.01)
        autoise.generate(path, "2^61-1", library="specialised")

    samples = {"op3": "A = X1^2\nB = 3*A\nX3 = B-Y1\nY3 = X3*2\n"}
    samples["cao"] = "f(a : gfp, b : gfp) : gfp, gfp { c : gfp := 3*a**2 - b; return c, -c*1; }"
    outcomes = set()
    for source in cases(seed, 40):
        suffix = source.choice(sorted(samples))
        outcomes.add(is_accepted(use, write(f"f.{suffix}", mutated_text(samples[suffix], source))))
    assert outcomes == {True, False}


def test_formula_metadata(seed, tmp_path):
    def check(path):
        if fault := curves.fault_of(read_entry(path)):
            raise autoise.AutoiseError(f"{path}: {fault}")

    curve = shutil.copytree(ROOT / "formulas/weierstrass", tmp_path / "curve")
    outcomes = set()
    for source in cases(seed, 25):
        formula = source.choice(sorted(curve.rglob("*.op3")))
        system = formula.parent.parent
        file = source.choice([formula.with_suffix(""), system / "variables", curve / "coordinates"])
        text = file.read_text()
        file.write_text(mutated_text(text, source))
        outcomes.add(is_accepted(check, formula))
        file.write_text(text)
    assert outcomes == {True, False}


def test_studies_and_compilation_databases(seed, write):
    def load_variants(path):
        for variant in load_study([path]).variants.values():
            load_program([variant], Options())

    write("a.c", KERNEL)
    study = {"description": "", "function": "mix", "variants": {"a": "a.c"}}
    command = {"directory": ".", "file": "a.c", "arguments": ["cc", "-I", ".", "-DA"]}
    database = [command, {"directory": ".", "file": "a.c", "command": "cc -I. 'a.c'"}]
    outcomes = set()
    for source in cases(seed, 100):
        path = write("study.toml", as_toml(mutated_document(study, source)))
        outcomes.add(is_accepted(load_variants, path))
        path = write("commands.json", json.dumps(mutated_document(database, source)))
        outcomes.add(is_accepted(load_program, [path], Options()))
    assert outcomes == {True, False}


def test_saved_results(seed, write):
    def load(path):
        autoise.load_result(path).model_dump_json()

    text = (SAMPLES / "result-1.json").read_text()
    outcomes = set()
    for source in cases(seed, 100):
        damaged = [
            mutated_text(text, source),
            json.dumps(mutated_document(json.loads(text), source)),
        ]
        outcomes |= {is_accepted(load, write("result.json", document)) for document in damaged}
    assert outcomes == {True, False}


def damaged_sets(seed, count, write):
    every = sample_set().model_dump(mode="json")
    saved = json.loads((SAMPLES / "ises-1.json").read_text()) | {"ports": "12/6", "cycle_delay": 3}
    accelerator = instruction("mix", 2, ("xor", "x0", "x1")).model_dump(mode="json")
    for source in cases(seed, count):
        document = saved | {
            "instructions": saved["instructions"] + source.sample(every["instructions"], 2),
            "accelerators": [accelerator | {"words": ["a", "b", "c"]}] * (source.random() < 0.2),
        }
        yield write("ises.json", json.dumps(mutated_document(document, source)))


@pytest.mark.parametrize("target", ["header", "verilog", "spike", "coredsl"])
def test_saved_sets_that_are_exported(target, seed, write, tmp_path):
    # A pipeline of a million stages is valid, and takes long to write.
    sets = damaged_sets(f"{seed} {target}", 40, write)
    sets = (path for path in sets if not re.search(r'"latency": 10{5,6}\b', path.read_text()))
    assert {is_accepted(autoise.export, path, target, tmp_path / "out") for path in sets} == {
        True,
        False,
    }


def test_saved_sets_that_are_simulated(seed, write):
    sets = damaged_sets(seed, 200, write)
    valid = next(path for path in sets if is_accepted(read_saved, path, InstructionSet))
    options = Options(function="mix", core=["rv32im", "vexriscv", "vliw4", "mips32-4km"][seed % 4])
    runs = []

    def simulate():
        runs.extend(autoise.simulate(write("a.c", KERNEL), options, ises=valid).runs)

    if is_accepted(simulate):
        assert [run.exit_code for run in runs] == [KERNEL_STATUS]


def test_extreme_core_profiles(seed, write):
    profiles = [tomllib.loads(path.read_text()) for path in sorted(ROOT.glob("profiles/*.toml"))]
    source = random.Random(seed)
    document = profiles[seed % len(profiles)]
    for _ in range(300):
        changed = mutated_document(document, source)
        if is_accepted(load_core, write("core.toml", as_toml(changed))):
            document = changed
    options = Options(function="mix", core=write("core.toml", as_toml(document)), effort=0.01)
    (run,) = autoise.analyze(write("a.c", KERNEL), options).runs
    assert run.exit_code == KERNEL_STATUS
    assert 0 < run.measured_cycles <= run.base_cycles
