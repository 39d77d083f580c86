"""`--file`: a program has a private copy of what it is given, and nothing else of the host's."""

import hashlib
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from builds import harness_of
from environment import FAULTS, tool
from export_tools import installed
from firmware import IN_DRAM, PICOLIBC, SYSTEM_CALLS, bare, gcc, on_qemu_virt
from packages import crate_source
from PIL import Image
from sample_sets import set_of

import autoise
from autoise import AutoiseError, Input, Options, VerificationError
from autoise.explore import plans
from autoise.inputs import snapshots
from autoise.inputs.cores import load_core
from autoise.inputs.program_inputs import load_inputs
from autoise.report.sentences import headline
from autoise.simulator import external
from autoise.simulator.builtin import execute
from autoise.simulator.files import changes

pytestmark = pytest.mark.slow

QEMU = {"rv32im": "qemu-riscv32", "rv64gc": "qemu-riscv64", "mips32-4km": "qemu-mipsel"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    return folder


def put(files):
    for name, contents in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(contents)


def on_disk(top):
    """As `changes` gives them."""
    found = {}
    for parent, folders, files in os.walk(top):
        for path in (Path(parent, name) for name in folders + files):
            name = os.fsencode(path.relative_to(top)).decode(errors="replace")
            if path.is_symlink():
                found[name] = ("link", os.fsencode(os.readlink(path)))
            elif path.is_dir() or path.is_file():
                found[name] = ("folder", b"") if path.is_dir() else ("file", path.read_bytes())
    return found


@pytest.mark.parametrize("core_name", QEMU)
def test_every_call_on_files_does_what_it_does_on_qemu(core_name, folder, write):
    plain = ("sub/inner", "same", "gone", "old", "replaced", os.fsdecode(b"a b\xc3\xa9\xff"))
    put({f"data/{name}": os.fsencode(name) for name in plain})
    put({"data/text": b"the first line\n", "data/pages": bytes(range(1, 101)) * 60})
    links = {"link": "text", "folder-link": "sub", "loop": "loop", "dangling": "sub/absent"}
    for name, target in links.items():
        Path("data", name).symlink_to(target)
    before = on_disk(folder)
    source = FAULTS / "every_file_call.c"
    run = harness_of(source, load_core(core_name), files=["data", "out.bin"]).reference.execution
    assert on_disk(folder) == before

    (program := write("program", run.elf)).chmod(0o755)
    expected = subprocess.run([tool(QEMU[core_name]), program], capture_output=True, check=True)
    assert run.outcome.stdout.splitlines() == expected.stdout.splitlines()
    assert not run.outcome.refusals
    after = dict.fromkeys(before, ("removed", b"")) | on_disk(folder)
    assert changes(run) == {name: now for name, now in after.items() if now != before.get(name)}


# Each argument is a letter for what to do, and a path.
TOOL = r"""
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        char *path = words[i] + 1, text[20] = "no";
        FILE *file;
        switch (*words[i]) {
        case 'r': if ((file = fopen(path, "r"))) fgets(text, 20, file); break;
        case 'w': if ((file = fopen(path, "w"))) *text = fputc(getchar(), file); break;
        case 'u': if (!unlink(path)) *text = 'U'; break;
        case 'm': if (!mkdir(path, 0777)) *text = 'M'; break;
        case 'n': if (!rename("given/a", path)) *text = 'N'; break;
        case 'l': if (opendir(path)) *text = 'L'; break;
        case 'b': ftruncate(creat(path, 0666), 300 << 20); break;
        case 'c': for (;;) close(creat(path, 0666)), unlink(path);
        case 't': for (int n = 0; n < 3; n++)
            ftruncate(fileno(file = tmpfile()), 90 << 20), fclose(file);
        }
        printf("%s ", text);
    }
}
"""


@pytest.fixture(scope="module")
def tool_source(tmp_path_factory):
    (source := tmp_path_factory.mktemp("tool") / "tool.c").write_text(TOOL)
    return source


@pytest.fixture(scope="module")
def run_tool(tool_source, core):
    harness = harness_of(tool_source, core)

    def run(*words, files=(), stdin=b"W" * 9):
        (given,) = load_inputs(Options(argv=words, files=files, stdin=stdin))
        built = harness.reference.execution
        return execute(built.elf, built.module, harness.program.on(given), core, 10**8)

    return run


def test_a_file_is_found_under_any_name_that_leads_to_it(run_tool, folder):
    put({"d/x": b"x", "../up": b"up", "e/y": b"y", "../far/z": b"z", "f/unlisted": b"u"})
    Path("shortcut").symlink_to("../far")
    given = ["./d/x", "../up", folder / "e", "shortcut/z"]
    names = ["d/x", f"{folder}/d/../d/x", "../work/../up", "e/y", "shortcut/z"]
    run = run_tool(*(f"r{name}" for name in names), files=given)
    assert (run.outcome.stdout, run.outcome.refusals) == (b"x x up y z ", [])
    assert run_tool("rf/../d/x", files=["f/../d/x"]).outcome.stdout == b"x "
    run = run_tool("rf/unlisted", "rmissing", "wnew", "l.", files=["."])
    assert (run.outcome.stdout, run.outcome.refusals) == (b"u no Wo Lo ", [])
    assert changes(run) == {"new": ("file", b"W")}


def test_nothing_else_can_be_read_or_written(run_tool, folder, tmp_path):
    put({"given/a": b"a", "given.txt": b"secret", "secret": b"secret", "../outer/b": b"secret"})
    Path("given/out").symlink_to("../secret")
    Path("given/away").symlink_to(tmp_path / "outer")
    os.mkfifo("given/pipe")
    before = on_disk(tmp_path)
    paths = ["secret", "given.txt", "given/../secret", "given/away/b", f"{tmp_path}/outer/b"]
    words = [action + path for action in "rwun" for path in paths]
    words += ["rgiven/out", "wgiven/out", "rgiven/pipe", "wnew", "w../new", "mnew", "l.", "l.."]
    run = run_tool(*words, files=["given"])
    assert run.outcome.stdout == b"no " * len(words)
    assert (changes(run), on_disk(tmp_path)) == ({}, before)
    assert {
        "the file 'secret'",
        "the file '../new'",
        "the file '.'",
        "the file 'given/out' (by a link to '../secret')",
        "the file 'given/pipe' (a device, a pipe or something unreadable)",
    } <= {*run.outcome.refusals}
    for files in (["given/out", "given"], ["given", "secret"]):
        assert run_tool("rgiven/out", files=files).outcome.stdout == b"secret "


def test_what_a_run_may_write_is_limited(run_tool):
    assert "hold more than 256 MiB" in run_tool("bbig", files=["."]).outcome.fault
    assert "created more than 100000 files" in run_tool("cmany", files=["."]).outcome.fault
    assert not run_tool("t").outcome.fault


def test_written_files_are_compared_between_builds(run_tool, tool_source, core):
    Path("d").mkdir()
    harness = harness_of(tool_source, core, argv=["wd/out"], files=["d"], stdin=b"1")
    other = replace(harness.reference, execution=run_tool("wd/other", files=["d"], stdin=b"1"))
    with pytest.raises(VerificationError, match="the file 'd/out' differs"):
        harness.verify(other)


def test_the_result_names_the_files_and_what_was_refused(tool_source, folder):
    put({"in a": b"A", "b": b"B"})
    inputs = [
        Input("a", argv=["rin a"], files=["in a"]),
        Input("b", argv=["rb", "rin a"], files=["b"]),
    ]
    options = Options(argv=["wout"], files=["out"], stdin=b"7", inputs=inputs, jobs=1)
    result = autoise.simulate(tool_source, options)
    a, b = result.runs[0].inputs
    assert (a.stdout, a.files, b.stdout) == ("7o A ", ("out", "in a"), "7o B no ")
    (written,) = b.written_files
    assert tuple(dict(written).values()) == ("out", 1, hashlib.sha256(b"7").hexdigest())
    assert "the file 'in a', so" in headline(result)
    assert "--file PATH lets" in headline(result)
    assert not (folder / "out").exists()


def test_a_name_that_does_not_exist_and_is_not_created_is_an_error(tool_source):
    put({"photo.jpg": b""})
    message = r"--file phot\.jpg: there is no such .* did you mean 'photo\.jpg'"
    with pytest.raises(AutoiseError, match=message):
        autoise.simulate(tool_source, Options(argv=["rphot.jpg"], files=["phot.jpg"]))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent/out", "No such file"),
        ("", "No such file"),
        ("dangling", "No such file"),
        ("loop", "Too many levels"),
        ("pipe", "neither a plain file nor a folder"),
        ("a\0b", "no file can have this name"),
        ("huge", "more than the limit of 256 MiB"),
        ("many", "number more than 10"),
    ],
)
def test_what_cannot_be_given_is_refused(name, cause, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_ENTRIES", 10)
    put({"huge/sparse": b"", **{f"many/{number}": b"" for number in range(10)}})
    os.truncate("huge/sparse", 1 << 40)
    os.mkfifo("pipe"), os.symlink("nowhere", "dangling"), os.symlink("loop", "loop")
    with pytest.raises(AutoiseError, match=f"^--file .*: .*{cause}"):
        load_inputs(Options(files=[name]))


def test_a_study_gives_files_from_its_own_folder_and_they_decide_what_a_sweep_redoes(run_tool):
    put({"study/a.c": b"", "study/in/x": b"1", "study/study.toml": b'files = ["in"]'})

    def workload():
        return plans.comparison([Path("study")], Options()).workloads[0]

    first = workload()
    assert first.digest == workload().digest
    assert [entry.data for entry in first.programs[0].inputs[0].files.entries[:2]] == [b"", b"1"]
    assert run_tool("rin/x", files=[("in", "study/in")]).outcome.stdout == b"1 "
    put({"study/in/x": b"2"})
    assert first.digest != workload().digest


def test_semihosting_has_the_files_as_on_qemu(tmp_path, folder):
    text = r"""
        #include <semihost.h>
        #include <stdio.h>
        int main(void) {
            char line[20];
            FILE *in = fopen("d/in", "r"), *out = fopen("d/out", "w");
            fseek(in, -6, SEEK_END);
            printf("%ld ", ftell(in));
            fprintf(out, "<%s>", fgets(line, 20, in));
            fclose(out);
            fputs("more", out = fopen("d/out", "a"));
            fclose(out);
            printf("%d %d\n", sys_semihost_rename("d/out", "d/final"), remove("d/in"));
            return !fopen("d/in", "r");
        }"""
    put({"d/in": b"first second"})
    elf = gcc(tmp_path, text, *PICOLIBC, *IN_DRAM)
    (run,) = autoise.simulate(elf, Options(files=["d"])).runs
    assert os.listdir("d") == ["in"]
    assert (run.stdout, run.exit_code) == on_qemu_virt(elf) == ("6 0 0\n", 1)
    (written,) = run.written_files
    assert written.sha256 == hashlib.sha256((folder / written.name).read_bytes()).hexdigest()


def test_newlibs_libgloss_has_the_files(tmp_path):
    text = """
        int main(void) {
            unsigned status[32], word = 0;
            long in = call(1024, (long)"in", 0, 0), out = call(1024, (long)"out", 0x601, 0);
            print(call(62, in, -2, 2)), call(63, in, (long)&word, 4), print(word);
            call(64, out, (long)"abc", 3);
            call(64, call(1024, (long)"out", 0x209, 0), (long)"d", 1);
            call(64, call(1024, (long)"out", 0x441, 0), (long)"e", 1);
            call(1038, (long)"out", (long)status, 0), print(status[12]);
            call(80, in, (long)status, 0), print(status[4] >> 12);
            return call(1026, (long)"in", 0, 0);
        }"""
    put({"in": b"12345"})
    (run,) = autoise.simulate(bare(tmp_path, SYSTEM_CALLS + text), Options(files=["."])).runs
    assert [int(word, 16) for word in run.stdout.split()] == [3, 0x3534, 5, 8]
    assert (run.written_files[0].sha256, run.exit_code) == (hashlib.sha256(b"abcde").hexdigest(), 0)


def test_another_simulator_reads_the_same_files_and_must_write_the_same(write, core, monkeypatch):
    text = """
        #include <fcntl.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {
            char own[2], *mapped = mmap(0, 2, PROT_READ, MAP_PRIVATE, open("in", O_RDONLY), 0);
            read(open("in", O_RDONLY), own, 2);
            write(creat("out", 0644), own, 2);
            return mapped[1];
        }"""
    put({"in": b"ab"})
    installed("spike")
    spike = external.SIMULATORS["spike"](core, set_of())
    run = harness_of(write("a.c", text), core, files=["in", "out"]).reference.execution
    ((counts,),) = external.measure(spike, [run], "a.c").counts
    assert (counts.retired, run.outcome.exit_code) == (run.retired, ord("b"))

    def misread(execution, journal, *others, build=external.build_image):
        for answer in journal:
            answer["stores"] = [(at, data.replace(b"ab", b"xb")) for at, data in answer["stores"]]
        return build(execution, journal, *others)

    monkeypatch.setattr(external, "build_image", misread)
    with pytest.raises(VerificationError, match="it writes other bytes to a file"):
        external.measure(spike, [run], "a.c")


def test_stb_image_decodes_a_jpeg_that_it_opens_by_name(write, core, tmp_path):
    text = """
        #define STBI_ONLY_JPEG
        #define STB_IMAGE_IMPLEMENTATION
        #include "stb_image.c"
        int main(int count, char **words) {
            int width, height, channels;
            unsigned char *pixels = stbi_load(words[1], &width, &height, &channels, 3);
            return !fwrite(pixels, 3 * width, height, fopen(words[2], "wb"));
        }"""
    library = crate_source("stb_image", "0.3.0", tmp_path) / "src"
    bands = [Image.linear_gradient("L"), Image.radial_gradient("L"), Image.new("L", (256, 256), 90)]
    Image.merge("RGB", bands).resize((40, 24)).save("a photo.jpg", subsampling=0)
    names = ["a photo.jpg", "pixels"]
    options = {"include_dirs": [library], "argv": names, "files": names}
    run = harness_of(write("a.c", text), core, **options).reference.execution
    pairs = zip(changes(run)["pixels"][1], Image.open("a photo.jpg").tobytes(), strict=True)
    assert max(abs(ours - theirs) for ours, theirs in pairs) <= 3
