"""Whole projects, built by their own Makefiles and by CMake."""

import os
import re
import shutil

import pytest
from driving import cc, executed, ran, saved_set, uses_of
from environment import AUTOISE, ROOT, tool
from packages import crate_source

from autoise.inputs.sets import read_set

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/firmware"
ON_THE_HOST = r"""
#include <stdio.h>
#include "digest.c"
static const uint32_t key[WORDS] = {%s};
static void chain(const char *label, uint32_t *words, int count) {
    for (int i = 0; i < count; i++)
        words[i %% WORDS] = digest(words, key);
    printf("%%s%%08x\n", label, words[(count - 1) %% WORDS]);
}
int main(void) {
    chain("main    ", (uint32_t[WORDS]){1, 2, 3}, 200);
    chain("handler ", (uint32_t[WORDS]){4, 5, 6}, 100);
}
"""


@pytest.fixture(autouse=True)
def _autoise_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(AUTOISE.parent), prepend=os.pathsep)


def test_the_example_firmware_is_right_on_the_rtl_while_it_is_interrupted(write, on_host, tmp_path):
    tool("verilator"), tool("riscv64-unknown-elf-objcopy")
    folder = shutil.copytree(EXAMPLE, tmp_path / "firmware")
    key = re.search(r"key\[WORDS\] = \{(.*?)\}", (folder / "main.c").read_text(), re.DOTALL)[1]
    expected = on_host(write("host.c", ON_THE_HOST % key), f"-I{folder}").stdout

    def on_the_rtl(*settings):
        said = ran(tool("make"), "-s", *settings, "run", cwd=folder).stdout
        return "".join(re.findall(r"(?m)^(?:main|handler) +\w{8}\n", said))

    ran(tool("make"), "set.json", cwd=folder)
    members = read_set(folder / "set.json").instructions
    assert any(member.state for member in members)
    assert any(member.ports.inputs > 2 for member in members)
    assert on_the_rtl("CC=autoise cc --ises set.json") == expected != ""

    ran(tool("cmake"), "-B", "build", "--toolchain", "toolchain.cmake", cwd=folder)
    ran(tool("cmake"), "--build", "build", cwd=folder)
    shutil.copy(folder / "build/firmware.elf", folder)
    assert on_the_rtl("--old-file=firmware.elf", "--what-if=firmware.elf") == expected

    # With no set, the handler saves nothing, and the interrupts do harm.
    (folder / "main.o").unlink()
    assert on_the_rtl("CC=autoise cc") not in (expected, "")


def test_lz4_builds_with_its_own_makefile_and_gains(tmp_path):
    library = crate_source("lz4-sys", "1.11.1", tmp_path) / "liblz4"
    folder = shutil.copytree(library, tmp_path / "lz4") / "lib"
    main = ROOT / "tests/support/mains/lz4_round_trip.c"
    options = {
        "function": "round_trip",
        "include_dirs": [folder],
        "defines": ["XXH_NAMESPACE=LZ4_"],
    }
    found, ises = saved_set([main, folder / "xxhash.c"], tmp_path, **options)
    ran(tool("make"), f"CC=autoise cc --ises {ises.name}", "liblz4.a", cwd=folder)
    cc(ises, "-O2", "-DWITH_FRAMES", f"-I{folder}", main, folder / "liblz4.a", cwd=tmp_path)
    run = executed(tmp_path / "a.out", ises, function="LZ4F_decompress")
    assert (run.stdout, run.exit_code) == (found.stdout, 0)
    assert uses_of(run) > 1000
