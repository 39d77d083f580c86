"""An interrupt handler saves the unit's context if, and only if, it could disturb it."""

import re

import pytest
from driving import cc
from sample_sets import instruction

from autoise.model.instruction_set import InstructionSet

pytestmark = pytest.mark.slow

# It takes two words, and two staging registers that each have a word to save and one to restore.
WIDE = instruction("wide", 3, ("shl", "x0", 5), ("xor", "t0", "x1"), ("sub", "t1", "x2"))
HANDLER = """volatile unsigned a, b, c;
void elsewhere(void), (*hook)(void);
static __attribute__((noinline)) void counts(void) { a++; }
static __attribute__((noinline)) void computes(void) { a = (a << 5 ^ b) - c; }
__attribute__((interrupt)) void handler(void) { %s; }
"""


@pytest.mark.parametrize(
    ("body", "level", "words"),
    [
        ("a++", "-O2", 0),
        ("counts()", "-O2", 0),
        ("computes()", "-O2", 4),
        ("elsewhere()", "-O2", 4),
        ("elsewhere()", "-O0", 4),
        ("hook()", "-Os", 4),
        ("a = (a << 5 ^ b) - c", "-O2", 6),
    ],
)
def test_the_words_in_a_handler(body, level, words, write):
    saved = InstructionSet(core="rv32im", ports="3/1", recipe="O2", instructions=[WIDE])
    ises = write("set.json", saved.model_dump_json())
    text = cc(ises, level, "-w", "-S", write("h.c", HANDLER % body), "-o", "-").stdout
    assert re.search(r"(?s)\nhandler:.*?mret", text)[0].count(".insn") == words
