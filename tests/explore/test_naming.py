"""The names of the instructions that a search finds, wherever they appear."""

import re

import autoise
from autoise import Options
from autoise.explore.naming import _identifier

PROGRAM = """#include <stdint.h>
#include <stdio.h>
uint32_t a[64];
static uint32_t stir(uint32_t x, uint32_t y) { x ^= y; return (x << 7 | x >> 25) + (y >> 3); }
static uint32_t wire(uint32_t x, uint32_t y) { return (x >> 9 & 0xf0f) + (y << 5 ^ y >> 2); }
uint32_t kernel(int n) {
    uint32_t h = 1, g = 2;
    for (int i = 0; i < n; i++) h = stir(h, a[i]);
    for (int i = 0; i < n; i++) g = wire(g, a[i]);
    return h ^ g;
}
int main(void) {
    for (int i = 0; i < 64; i++) a[i] = i * 2654435761u;
    printf("%x", kernel(64));
}"""


def test_a_name_is_the_same_at_each_port_limit_and_in_every_file(write, tmp_path):
    ports, dumps = ["2/1", "3/1"], tmp_path / "dumps"
    options = Options(function="kernel", ports=ports, max_ises=2, effort=0.2, dump=dumps)
    result = autoise.analyze(write("names.c", PROGRAM), options)
    meanings = {(use.name, use.summary) for run in result.runs for use in run.instructions}
    # `wire` is a keyword of Verilog.
    assert {"stir", "shr_xor_add"} <= dict(meanings).keys()
    assert len(meanings) == len(dict(meanings)) == len({summary for _, summary in meanings})

    autoise.save_reports(result, out := tmp_path / "out")
    for target in ("header", "verilog"):
        autoise.export(out / result.runs[0].ises, target, tmp_path / target)
    line = dict(meanings)["stir"]
    for file in ("header/autoise.h", "header/instructions.md", "verilog/autoise_stir.v"):
        assert line in (tmp_path / file).read_text()
    assert "custom stir" in (dumps / "names-2r1w.6-apply.ir").read_text()
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert not re.search(rb"(\b|_)ise\d", path.read_bytes() + path.name.encode()), path


def test_which_functions_give_a_name():
    functions = ["mul_mod<3329>", "__mulsf3", "operator*", "rol", "Module", "ise4", "f", "save"]
    assert [*map(_identifier, functions)] == ["mul_mod", "mulsf3", *[None] * 6]
