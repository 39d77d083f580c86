"""Programs that save and restore the unit's context, under `simulate`."""

import pytest
from environment import ROOT
from export_tools import installed
from stall_generator import SET, Machine

import autoise
from autoise import Options
from autoise.inputs.records import read_saved
from autoise.model.instruction_set import InstructionSet
from autoise.targets.assignment import with_encodings
from autoise.targets.context import accesses
from autoise.targets.encoding import encode

pytestmark = pytest.mark.slow

# The contexts are globals, so every simulator must also leave the same words in them.
TWO_THREADS = r"""
#include <stdio.h>
#include "autoise.h"
autoise_context threads[2];
uint32_t seed = 7;
uint32_t kernel(uint32_t x) {
    uint32_t a, b, c;
    for (int turn = 0; turn < 10; turn++) {
        autoise_restore(&threads[turn % 2]);
        autoise_wide(x, turn, 3, 4, 5, 6, &a, &b, &c);
        autoise_accumulate(a, b, c);
        x = x * 5 + autoise_count();
        autoise_mix(1, 2, 3);  /* It runs, as with the header, though nothing reads its result. */
        autoise_save(&threads[turn % 2]);
    }
    return x;
}
int main(void) {
    unsigned x = kernel(seed);
    for (int at = 0; at < 2; at++)
        printf("%u %u ", (unsigned)threads[at].state0, (unsigned)threads[at].state7);
    printf("%u", x);
}"""


def expected_output():
    threads, x = [Machine(), Machine()], 7
    for turn in range(10):
        thread = threads[turn % 2]
        thread.compute("accumulate", thread.compute("wide", (x, turn, 3, 4, 5), 6))
        x = (x * 5 + thread.compute("count", ())[0]) % 2**32
    return "".join(f"{thread.total} {thread.count} " for thread in threads) + str(x)


@pytest.mark.parametrize(
    ("on", "core"),
    [("builtin", "mips32-4km"), ("spike", None), ("vexriscv", None), ("picorv32", None)],
)
def test_threads_keep_their_contexts(on, core, write):
    """Each other simulator is checked against the built-in one."""
    if on != "builtin":
        installed(on)
    # No word is where it would be put if the encodings were not stored.
    stored = with_encodings(SET.model_copy(update={"reserved": tuple(range(300))}))
    changes = {"instructions": stored.instructions[::-1], "reserved": SET.reserved}
    ises = write("set.json", stored.model_copy(update=changes).model_dump_json())
    options = Options(function="kernel", core=core)
    (run,) = autoise.simulate(write("threads.c", TWO_THREADS), options, ises=ises, on=on).runs
    assert run.stdout == expected_output()
    uses = {found.name: found.uses for found in run.instructions if found.uses}
    assert uses == dict.fromkeys(("wide", "accumulate", "count", "mix"), 10)


def test_a_program_that_only_saves_and_restores_still_gets_its_matches(write):
    source = """#include "autoise.h"
        int main(int count, char **arguments) {
            autoise_context kept = {.state7 = 0x105};
            uint32_t x = count, y = 3;
            for (uint32_t at = 0; at < 100; at++) x = (x ^ y) + 5, y += x;
            autoise_restore(&kept);
            autoise_save(&kept);
            return x ? kept.state7 : 0;
        }"""
    ises = write("set.json", SET.model_dump_json())
    (run,) = autoise.simulate(write("a.c", source), ises=ises).runs
    assert run.exit_code == 5
    assert run.instructions[0].uses > 90


def test_the_context_s_words_follow_a_released_set_s_own():
    ises = read_saved(ROOT / "designs/maddh_subc.json", InstructionSet)
    numbers = [[word.function for word in words] for words in encode(ises.instructions)]
    assert numbers == [[0], [1], [2], [3], [4]]
    assert [access.word.function for access in accesses(ises.instructions)] == [5, 6, 7, 8, 9, 10]
