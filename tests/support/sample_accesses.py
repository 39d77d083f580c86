"""Instructions that access memory or repeat, written by hand."""

from sample_datapaths import datapath

from autoise.model.instruction import Instruction, StateRegister
from autoise.model.memory import Access, Repetition

ALWAYS = ("const", 1)
SOURCE, TARGET, COUNT = StateRegister(8), StateRegister(23), StateRegister(9, bits=6)


def made(name, latency, path, *accesses, **rest):
    return Instruction(
        name=name, latency=latency, area=900, datapath=path, accesses=accesses, **rest
    )


# ((int16_t *)x0)[x1]
INDEXED = made(
    "indexed",
    2,
    datapath(
        3,
        *[("shl", "x1", 1), ("add", "x0", "t0"), ALWAYS, ("shl", "x2", 16), ("ashr", "t3", 16)],
        outputs=[4, 1, 2],
    ),
    Access(stores=False, size=2),
)
# *(uint32_t *)x0, and x0 + 4
ADVANCING = made(
    "advancing",
    2,
    datapath(2, ("const", "x1"), ("add", "x0", 4), ("const", "x0"), ALWAYS, outputs=[0, 1, 2, 3]),
    Access(stores=False, size=4),
)
# ((uint32_t *)x0)[*(uint8_t *)x1] ^ x2
GATHER = made(
    "gather",
    5,
    datapath(
        5,
        *[("const", "x1"), ALWAYS, ("shl", "x3", 2), ("add", "x0", "t2"), ("xor", "x4", "x2")],
        outputs=[4, 0, 1, 3, 1],
    ),
    Access(stores=False, size=1),
    Access(stores=False, size=4),
)
# if (x1) *(uint16_t *)x0 = x1 + imm
STORE_IF = made(
    "store_if",
    1,
    datapath(
        2,
        ("const", "x0"),
        ("const", "x1"),
        ("add", "x1", "imm"),
        outputs=[0, 1, 2],
        immediate_bits=2,
    ),
    Access(stores=True, size=2),
)
# x1 ? (*(uint32_t *)x0)++ : 0
BUMP_IF = made(
    "bump_if",
    3,
    datapath(
        3,
        ("const", "x2"),
        ("const", "x0"),
        ("const", "x1"),
        ("add", "x2", 1),
        outputs=[0, 1, 2, 1, 2, 3],
    ),
    Access(stores=False, size=4),
    Access(stores=True, size=4),
)
# do { c = *source++; *target++ = c ^ x0; count++; } while (c);
COPY = made(
    "copy",
    3 + 2 * 7,
    datapath(
        5,
        *[("ne", "x4", 0), ("add", "x1", 1), ("add", "x2", 1), ("add", "x3", 1)],
        *[("const", "x1"), ALWAYS, ("const", "x2"), ("xor", "x4", "x0")],
        outputs=[0, 1, 2, 3, 4, 5, 6, 5, 7],
    ),
    Access(stores=False, size=1),
    Access(stores=True, size=1),
    state_reads=(SOURCE, TARGET, COUNT),
    state_writes=(SOURCE, TARGET, COUNT),
    repetition=Repetition(interval=2, iterations=8, disjoint=((1, 0),), reach=2),
)
# do source >>= x0, count++; while (source);
SHIFT_OUT = made(
    "shift_out",
    5,
    datapath(3, ("lshr", "x1", "x0"), ("add", "x2", 1), outputs=[0, 0, 1]),
    state_reads=(SOURCE, COUNT),
    state_writes=(SOURCE, COUNT),
    repetition=Repetition(interval=1, iterations=5),
)
SAMPLES = (INDEXED, ADVANCING, GATHER, STORE_IF, BUMP_IF, COPY, SHIFT_OUT)

# Each sample against the plain C for it. `run` gives the first check that fails, or ALL_HOLD.
USES = """
#include "autoise.h"
#define CHECK(holds) if (number++, !(holds)) { *out = number; return; }
static int16_t halves[4] = {7, -2, 300, 0};
static const char text[] = "twenty characters...";
void run(uint32_t *out) {
    uint32_t words[4] = {10, 20, 30, 40}, number = 0, value, next, issues = 1;
    uint8_t index = 1, copied[24];
    halves[2] = -300;
    CHECK(autoise_indexed(AUTOISE_ADDRESS(halves), 2) == (uint32_t)-300)
    autoise_advancing(AUTOISE_ADDRESS(words + 1), &value, &next);
    CHECK(value == 20 && AUTOISE_POINTER(next) == words + 2)
    index = 3;
    CHECK(autoise_gather(AUTOISE_ADDRESS(words), AUTOISE_ADDRESS(&index), 1) == 41)
    autoise_store_if(AUTOISE_ADDRESS(halves), 0x10005, 3);
    autoise_store_if(1, 0, 2);
    CHECK(halves[0] == 8 && halves[1] == -2)
    CHECK(autoise_bump_if(AUTOISE_ADDRESS(words), 1) == 10 && words[0] == 11)
    CHECK(autoise_bump_if(1, 0) == 0)
    copied[21] = 9;
    AUTOISE_restore_state8(AUTOISE_ADDRESS(text));
    AUTOISE_restore_state23(AUTOISE_ADDRESS(copied));
    AUTOISE_restore_state9(60);
    while (autoise_copy(0x120)) issues++;
    CHECK(issues == 3 && AUTOISE_save_state9() == (60 + 21) % 64)
    CHECK(AUTOISE_save_state23() == AUTOISE_ADDRESS(copied + 21))
    for (int at = 0; at < 21; at++) CHECK(copied[at] == (text[at] ^ 0x20))
    CHECK(copied[21] == 9)
    AUTOISE_restore_state8(0xfff);
    AUTOISE_restore_state9(0);
    CHECK(autoise_shift_out(2) == 3 && autoise_shift_out(2) == 0 && AUTOISE_save_state9() == 6)
    *out = 1000;
}
"""
ALL_HOLD = 1000
