"""Every command replaces or removes only what autoise wrote and nobody changed."""

import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from environment import ROOT
from sample_sets import instruction, set_of

import autoise
from autoise import AutoiseError, explore, saving
from autoise.cli.commands import cli
from autoise.formulas import ranking
from autoise.formulas.generator import study
from autoise.saving import Contents, record

pytestmark = pytest.mark.slow

SAMPLES = ROOT / "tests/samples"
RESULT = autoise.load_result(SAMPLES / "result-1.json")
DOUBLING = ROOT / "formulas/cao/doubling.cao"
MIX = "int main(int n) { unsigned x = n; for (n *= 9; n--;) x = (x << 3 ^ x >> 5) + n; return x; }"
MINE = b"my own words\n"
TARGETS = ["verilog", "header", "spike", "coredsl"]


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def invoke(*arguments):
    CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False, standalone_mode=False)


@pytest.fixture(autouse=True)
def in_the_tests_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sets(write):
    def saved(*names):
        chosen = set_of(*(instruction(name, 2, ("xor", "x0", "x1")) for name in names))
        return write(f"{'-'.join(names)}.json", chosen.model_dump_json())

    return saved


class Started(Exception):
    pass


def forbid_work(monkeypatch):
    def start(*_, **__):
        raise Started

    monkeypatch.setattr(explore, "fill", start)
    monkeypatch.setattr(ranking, "best_schedule", start)
    monkeypatch.setattr(study, "_kernel", start)


@pytest.mark.parametrize(
    "command",
    [
        ["analyze", "a b.c", "--area", "500,900", "--ports", "2/1,3/1"],
        ["compare", "a b.c", "A_b.c", "--ports", "2/1"],
        ["share", "a b.c", "A_b.c"],
        ["simulate", "a b.c", "--ises", SAMPLES / "ises-1.json"],
        ["sweep", "a b.c", "--jobs", "1"],
        ["schedule", "xyzz", "--multipliers", "1", "--effort", "0.01"],
        ["generate", DOUBLING, "--field", "2^61-1", "--cse", "on,off", "--order", "source"],
    ],
    ids=lambda command: command[0],
)
def test_any_edited_file_stops_a_command_before_its_work(command, write, monkeypatch):
    write("a b.c", MIX)
    write("A_b.c", MIX)
    invoke(*command)
    (folder,) = Path("reports/local").iterdir()
    written = files_in(folder)
    forbid_work(monkeypatch)
    names = [name for name in written if record.NAME not in name and "points/" not in name]
    assert len(names) > 3
    for name in names:
        (folder / name).write_bytes(written[name] + MINE)
    with pytest.raises(AutoiseError, match="has changed since autoise wrote it") as refusal:
        invoke(*command)
    assert [name for name in names if f"{folder}/{name}" not in str(refusal.value)] == []
    for name in names:
        assert (folder / name).read_bytes() == written[name] + MINE
        (folder / name).write_bytes(written[name])
    with pytest.raises(Started):
        invoke(*command)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["analyze", "a.c"], "report.md"),
        (["analyze", "a.c", "--pareto"], "ises/a-2r1w-200ge.json"),
        (["analyze", "a.c"], "tables"),
        (["sweep", "a.c"], "a-on-rv32im/report.md"),
        (["sweep", "a.c"], "a-on-rv32im"),
        (["schedule", "xyzz"], "result.json"),
        (["generate", DOUBLING, "--field", "2^61-1"], "study.toml"),
        (["generate", DOUBLING, "--field", "2^61-1"], "generic.c"),
        (["export", SAMPLES / "ises-1.json", "--to", "coredsl"], "RISCVBase.core_desc"),
    ],
)
def test_a_users_own_file_stops_a_command(command, name, write, monkeypatch):
    write("a.c", MIX)
    write(f"out/{name}", MINE)
    forbid_work(monkeypatch)
    with pytest.raises(AutoiseError, match=f"^out/{name}: "):
        invoke(*command, "--out", "out")
    assert files_in("out") == {name: MINE}


def test_what_is_not_in_the_way_stops_nothing_and_stays(write):
    write("a.c", MIX)
    invoke("analyze", "a.c", "--ports", "3/1", "--out", "out")
    copied = Path("out/tables/overview.tex").read_bytes() + MINE
    own = {"tables/overview-2.tex": copied, "ises/a-3r1w.json": MINE, "charts/mine.svg": MINE}
    for name, data in own.items():
        write(f"out/{name}", data)
    invoke("analyze", "a.c", "--out", "out")
    after = files_in("out")
    assert own.items() <= after.items()
    assert {name for name in after if "3r1w" in name} == {
        "ises/a-3r1w.json",
        *(f"programs/a-3r1w.{suffix}" for suffix in ("ll", "s", "elf")),
    }


def test_a_file_that_appears_during_the_work_loses_neither(write, monkeypatch):
    write("a.c", MIX)

    def analyze(*_, **__):
        write("out/report.md", MINE)
        return RESULT

    monkeypatch.setattr(explore, "explored", analyze)
    with pytest.raises(AutoiseError, match=r"^out/report\.md: .* out/rescued-1 instead"):
        invoke("analyze", "a.c", "--out", "out")
    assert sorted(os.listdir("out")) == ["report.md", "rescued-1"]
    assert Path("out/report.md").read_bytes() == MINE
    assert autoise.load_result("out/rescued-1/result.json") == RESULT


def test_a_sweep_is_saved_whole_or_not_at_all(write):
    write("out/sweep.json", MINE)
    with pytest.raises(AutoiseError, match=r"sweep\.json: autoise did not write this"):
        autoise.save_sweep(autoise.Sweep(results=(RESULT,), failures=()), "out")
    assert files_in("out") == {"sweep.json": MINE}


def test_a_program_goes_when_a_loaded_result_replaces_its_set():
    (run,) = RESULT.runs
    program = run.ises.replace("ises/", "programs/").replace(".json", ".elf")
    saving.save_files({run.ises: run.instruction_set().model_dump_json(), program: ""}, Path(), "")
    autoise.save_reports(RESULT, ".")
    assert Path(program).exists()
    other = run.model_copy(update={"instructions": ()})
    autoise.save_reports(RESULT.model_copy(update={"runs": (other,)}), ".")
    assert not Path(program).exists()


def test_exports_share_a_folder_but_leave_no_verilog_of_an_earlier_set(sets, write):
    own = write("out/autoise_top.v", MINE)
    for target in TARGETS:
        autoise.export(sets("a", "b"), target, "out")
    assert {"autoise_b.v", "autoise.h", "Makefile", "top.core_desc"} <= files_in("out").keys()
    edited = write("out/autoise_b.v", (before := Path("out/autoise_b.v").read_bytes()) + MINE)
    with pytest.raises(AutoiseError, match=r"autoise_b\.v: .* will not remove it"):
        autoise.export(sets("a"), "verilog", "out")
    edited.write_bytes(before)
    new = autoise.export(sets("a"), "verilog", "out")
    assert set(Path("out").glob("*.v")) == {Path("out/autoise_top.v"), *new} - {
        Path("out/instructions.md")
    }
    autoise.export(sets("c"), "header", "out")
    assert list(own.parent.glob("*.v")) == [own]


@pytest.fixture
def released(write):
    """The folders that version 0.1 wrote, with most files cut to their first lines."""
    for name, text in json.loads((SAMPLES / "unrecorded-folders.json").read_text()).items():
        write(name, text)


def written_again(kind):
    (run,) = RESULT.runs
    run = run.model_copy(update={"ises": "ises/hash-2r1w-3000ge.json"})
    result = RESULT.model_copy(update={"name": "hash", "runs": (run,)})
    if kind == "analyze":
        autoise.save_reports(result, kind)
    elif kind == "sweep":
        autoise.save_sweep(autoise.Sweep(results=(result,), failures=()), kind)
    elif kind == "schedule":
        autoise.save_schedules(autoise.schedule("xyzz", [2], effort=0.01), kind)
    elif kind == "generate":
        autoise.save_study(autoise.generate(DOUBLING, "2^61-1", order="source"), kind)
    else:
        autoise.export(SAMPLES / "ises-1.json", kind, kind)


@pytest.mark.usefixtures("released")
@pytest.mark.parametrize(
    ("kind", "rewritten"),
    [
        ("analyze", "result.json"),
        ("sweep", "hash-on-rv32im/report.md"),
        ("schedule", "report.md"),
        ("generate", "generic.c"),
        ("verilog", "Cfu.v"),
        ("header", "autoise.h"),
        ("spike", "Makefile"),
        ("coredsl", "RISCVBase.core_desc"),
    ],
)
def test_a_folder_of_the_first_release_is_written_again_with_nothing_lost(kind, rewritten, write):
    for name, data in files_in(kind).items():
        write(f"{kind}/{name}", MINE if name == rewritten else data + f"\n{name}".encode())
    before = files_in(kind)
    written_again(kind)
    after = files_in(kind)
    assert after[rewritten] != MINE
    assert set(before.values()) <= set(after.values())
    write(f"{kind}/{rewritten}", MINE)
    with pytest.raises(AutoiseError, match="has changed"):
        written_again(kind)


@pytest.mark.usefixtures("released")
def test_the_first_releases_folder_is_no_licence_for_the_users_files(write):
    copy = write("analyze/tables/my-costs.tex", Path("analyze/tables/costs.tex").read_bytes())
    written_again("analyze")
    assert copy.exists()
    assert not Path("analyze/charts/mix-hash-4r2w-3000ge.svg").exists()
    assert Path("analyze/ises/hash-4r2w-3000ge.json").exists()

    write("verilog/Makefile", MINE)
    with pytest.raises(AutoiseError, match="Makefile: autoise did not write this"):
        autoise.export(SAMPLES / "ises-1.json", "spike", "verilog")
    write("core/RISCVBase.core_desc", MINE)
    shutil.copy("coredsl/XAutoise.core_desc", "core")
    with pytest.raises(AutoiseError, match="core_desc: autoise did not write this"):
        autoise.export(SAMPLES / "ises-1.json", "coredsl", "core")


@pytest.mark.usefixtures("released")
@pytest.mark.parametrize("target", ["verilog", "header"])
def test_the_first_releases_verilog_goes_with_its_set(target, sets, write):
    write("verilog/autoise_top.v", "module autoise_top (\n    input wire clk\n);\nendmodule\n")
    datapath = Path("verilog/autoise_ise0.v")
    left_over = write("verilog/autoise_mix.v", datapath.read_text().replace("ise0", "mix"))
    autoise.export("verilog/set.json", "spike", "verilog")
    assert (datapath.exists(), left_over.exists()) == (True, False)
    new = autoise.export(sets("a"), target, "verilog")
    assert set(Path("verilog").rglob("*.v")) - set(new) == {Path("verilog/autoise_top.v")}
    assert list(Path("verilog").glob("backup-*/autoise_ise0.v.bak"))


def save(files, folder="out"):
    saving.save(Contents(files, is_outdated=lambda _: True), Path(folder), "the files")


def test_a_folder_may_be_moved_copied_or_reached_by_a_link():
    save({"a": "1", "in/b": "1"})
    shutil.copytree("out", "copy")
    Path("out").rename("moved")
    Path("link").symlink_to("moved")
    for folder in ("copy", "link"):
        save({"a": "2"}, folder)
        assert files_in(folder).keys() == {"a", record.NAME}


@pytest.mark.parametrize("name", ["a", "in"])
@pytest.mark.parametrize("files", [{"a": "2", "in/b": "2"}, {}])
def test_nothing_is_written_or_removed_through_a_link(name, files):
    save({"a": "1", "in/b": "1"})
    Path("out", name).rename("outside")
    Path("out", name).symlink_to("../outside")
    with pytest.raises(AutoiseError, match=f"out/{name}: this is a symbolic link"):
        save(files)
    assert Path("outside" if name == "a" else "outside/b").read_text() == "1"


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: os.symlink("gone", path)])
def test_what_is_no_file_is_never_replaced(make):
    make("a")
    with pytest.raises(AutoiseError, match=r"^a: this is a"):
        save({"a": "1"}, ".")
    assert os.listdir() == ["a"]


@pytest.mark.parametrize("name", ["../victim", "{}/victim", "in/../../victim", "link/victim"])
def test_a_record_cannot_name_a_file_outside_its_folder(name, write, tmp_path):
    victim = write("victim", MINE)
    entry = {"name": name.format(tmp_path), "sha256": hashlib.sha256(MINE).hexdigest()}
    write(f"out/{record.NAME}", json.dumps({"format": 1, "files": [entry]}))
    os.mkdir("out/in")
    os.symlink("..", "out/link")
    if name.startswith("link"):
        with pytest.raises(AutoiseError, match="symbolic link"):
            save({"a": "1"})
    else:
        save({"a": "1"})
    assert victim.read_bytes() == MINE


@pytest.mark.parametrize("damage", [b"", b"\xff{", b"[]", b"[" * 10**5, None])
def test_a_damaged_or_missing_record_loses_nothing(damage, sets, write):
    autoise.export(sets("a"), "verilog", "out")
    write("out/ise_unit.v", MINE)
    Path("out", record.NAME).unlink()
    if damage is not None:
        write(f"out/{record.NAME}", damage)
    new = autoise.export(sets("b"), "verilog", "out")
    assert set(Path("out").glob("*.v")) < set(new)
    assert MINE in files_in("out").values()
    assert record.read(Path("out"))


@pytest.mark.parametrize("steps", range(4))
def test_a_run_that_is_killed_while_saving_does_not_block_the_next(steps):
    save({"a": "1", "b": "1", "old": "1"})
    if not (child := os.fork()):
        left, replace = iter(range(steps)), os.replace
        os.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
        try:
            save({"a": "2", "new": "2"})
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    save({"a": "3", "b": "3"})
    assert sorted(os.listdir("out")) == [record.NAME, "a", "b"]


def test_runs_that_save_at_once_leave_one_runs_files():
    def run(number):
        save({**dict.fromkeys("abcdefgh", str(number)), f"own{number}": str(number)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(12)))
    files = files_in("out")
    del files[record.NAME]
    assert (len(files), len(set(files.values()))) == (9, 1)
