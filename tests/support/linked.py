"""Runs executables that were linked elsewhere."""

import pytest

import autoise
from autoise.errors import AutoiseError
from autoise.exporters.formats import header

KERNEL = """
unsigned table[300] = {1, 2, 3};
__attribute__((noipa)) unsigned kernel(unsigned n) {
    volatile unsigned local[2000];
    unsigned sum = 0;
    for (unsigned i = 0; i < n; i++) local[i] = table[i % 300] += sum = sum * 33 + i / 3;
    return sum + local[n / 2];
}
int main(void) { print(kernel(2000)); return 7; }
"""
CALLS = r"""
#define APART __attribute__((noipa))
volatile int sink;
APART int leaf(int n) { for (int i = 0; i < n; i++) sink = i; return n; }
APART int tail(int n) { return leaf(n + 1); }
APART int before(int n) { return tail(n + 1); }
APART int tree(int n) { return n < 2 ? leaf(1) : tree(n - 1) ^ tree(n - 2) * 3; }
static __attribute__((noinline)) int cloned(int n, int step) { return leaf(n * step) + step; }
APART int unused(void) { return 1; }
int main(void) {
    leaf(1000), before(8), tail(9), leaf(1000), tree(6), cloned(sink, 3), cloned(sink, 3);
    return leaf(1000) - 1000;
}
"""


def simulate(elf, ises=None, **options):
    (run,) = autoise.simulate(elf, autoise.Options(**options), ises=ises).runs
    return run


def behaviour(elf, ises=None, **options):
    run = simulate(elf, ises, **options)
    return run.stdout, run.exit_code


def refusal(elf, ises=None, **options):
    with pytest.raises(AutoiseError) as caught:
        simulate(elf, ises, **options)
    assert str(caught.value).startswith(f"{elf}: ")
    return str(caught.value)


def saved(folder, ises):
    """With its header beside it."""
    (folder / "autoise.h").write_text(header.files(ises)["autoise.h"])
    (folder / "set.json").write_text(ises.model_dump_json())
    return folder / "set.json"
