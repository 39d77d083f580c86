"""Instructions that access memory or repeat, with the unit as a second master on PicoRV32's bus."""

import pytest
from export_tools import installed
from sample_loops import add_to_memory, byte_copy, dot_product, gather, indexed_load, partition
from sample_sets import set_of

import autoise
from autoise import AutoiseError, Options
from autoise.hardware.accesses import schedules
from autoise.inputs.cores import load_core
from autoise.simulator import external

PROGRAM = r"""
#include <stdio.h>
#include "autoise.h"
#define AT AUTOISE_ADDRESS
#define SET(number, value) AUTOISE_restore_state##number(value)
short a[100], b[100];
unsigned char text[80], copy[80];
int words[64], low[64], high[64];

unsigned loops(void) {
    unsigned sum = 0;
    for (int n = 1; n < 70; n += 17) {
        SET(0, AT(a)), SET(1, AT(b + 1)), SET(2, sum);
        while (autoise_dot16(AT(a + n))) {}
        sum = AUTOISE_save_state2();
        SET(0, AT(text + 1)), SET(1, AT(copy + 2));
        while (autoise_byte_copy(AT(text + 1 + n))) {}
        sum += copy[n + 1];
    }
    SET(0, AT(words)), SET(1, AT(low)), SET(2, AT(high));
    while (autoise_partition(0, AT(words + 64))) {}
    return sum + low[3] + high[5];
}

unsigned accesses(void) {
    unsigned sum = 0;
    for (int n = 0; n < 50; n++) {
        sum += autoise_indexed_load(AT(a), n) + autoise_gather(AT(text + n), AT(words));
        autoise_add_to_memory(AT(words + n), sum);
        sum ^= words[n];
    }
    return sum;
}

unsigned kernel(void) { return loops() ^ accesses(); }

int main(void) {
    for (int n = 0; n < 100; n++) a[n] = 700 * n - 9000, b[n] = 31 - n * n;
    for (int n = 0; n < 80; n++) text[n] = 5 * n % 64;
    for (int n = 0; n < 64; n++) words[n] = n * 0x2545f491u;
    printf("%u\n", kernel());
}"""


def set_for(core):
    members = (dot_product, byte_copy, partition, indexed_load, gather, add_to_memory)
    # The last point of the product is on the shared multiplier.
    points = [schedules(make(), core.host)[-1] for make in members]
    facts = {"core": core.name, "cycle_delay": core.cycle_delay, "reserved": core.reserved}
    return set_of(*points).model_copy(update=facts)


@pytest.mark.slow
def test_they_run_on_picorv32_in_the_cycles_that_are_simulated(write):
    installed("picorv32")
    ises = write("set.json", set_for(load_core("picorv32")).model_dump_json())
    options = Options(function="kernel")
    (run,) = autoise.simulate(write("a.c", PROGRAM), options, ises=ises, on="picorv32").runs
    assert [use.uses > 0 for use in run.instructions] == [True] * 6
    assert run.builtin_cycles[1] == pytest.approx(run.measured_cycles, rel=0.01)


def test_vexriscv_refuses_them(core):
    with pytest.raises(AutoiseError, match="CFU port has no way to memory, which dot16 needs"):
        external.SIMULATORS["vexriscv"](core, set_for(core))
