"""An instruction's C, its price and the standard instructions that it contains."""

import random

import pytest
from sample_datapaths import (
    CORNERS,
    FOUR_ADDS,
    MULTIPLY_ADD_ADD,
    SIGMA0,
    THREE_WORD_ACCUMULATE,
    WIDE_MULTIPLY,
    carryless_multiply,
    datapath,
    priced,
)

from autoise import _native
from autoise.hardware.area import area_parts
from autoise.hardware.c_source import c_function
from autoise.hardware.netlist import modelled_delay, netlist
from autoise.hardware.standard import contained_instructions
from autoise.ir.operations import OPERATIONS, operations_of
from autoise.model.core import Host


def random_datapath(source):
    names, steps = ["x0", "x1", "x2", "imm"], []
    for op in source.sample(sorted(operations_of(32)), 5):
        args = [source.choice(names[-3:] + names) for _ in range(OPERATIONS[op].arity)]
        if op == "lookup":
            args[1] = 0
        elif len(args) > 1 and source.random() < 0.4:
            args[-1] = source.choice([*CORNERS, source.getrandbits(32)])
        names.append(f"t{len(steps)}")
        steps.append((op, *args))
    table = [source.getrandbits(32) for _ in range(40)]
    return datapath(3, *steps, outputs=[source.randrange(4), 4], immediate_bits=7, tables=[table])


def test_the_c_of_an_instruction_computes_what_the_simulator_does(write, on_host):
    source = random.Random(0)
    functions, calls, expected = [], [], []
    for number in range(200):
        made, immediate = random_datapath(source), source.getrandbits(7)
        functions.append(c_function(f"ise{number}", made))
        cases = [
            [source.choice([source.choice(CORNERS), source.getrandbits(32)]) for _ in range(3)]
            for _ in range(6)
        ]
        for case, steps in zip(cases, _native.evaluate(made, cases, immediate), strict=True):
            calls.append(f"show(ise{number}, {', '.join(map(str, case))}, {immediate});")
            expected.append(" ".join(str(steps[output]) for output in made.outputs))
    show = """static void show(void f(U, U, U, U, U *, U *), U a, U b, U c, U imm)
              { U y, z; f(a, b, c, imm, &y, &z); printf("%u %u\\n", y, z); }"""
    head = ["#include <stdint.h>", "#include <stdio.h>", "typedef uint32_t U;", show]
    program = write("all.c", "\n".join([*head, *functions, "int main(void) {", *calls, "}"]))
    done = on_host(program, "-fsanitize=undefined", "-fno-sanitize-recover")
    assert done.stdout.splitlines() == expected


@pytest.mark.parametrize("made", [WIDE_MULTIPLY, MULTIPLY_ADD_ADD, THREE_WORD_ACCUMULATE])
def test_a_multiply_and_its_addends_take_one_cycle_of_the_default_core(made, core):
    assert _native.price(made, core.cycle_delay)[0] == 1


def test_a_register_cannot_cut_an_operator():
    chain = datapath(2, ("mul", "x0", "x1"), ("mul", "t0", "x1"), ("mul", "t1", "x1"))
    period = 0.55 * modelled_delay(chain)
    assert _native.price(chain, period)[0] == 3
    assert [node.stage for node in netlist(chain, 3).nodes] == [0, 1, 2]


def test_a_set_pays_once_for_logic_on_the_same_wires():
    def modelled_set_area(instructions):
        return area_parts(instructions, Host(3.5)).datapaths

    alone = priced(datapath(3, ("add", "x0", "x1"), ("xor", "t0", "x2")))
    same_wires = priced(datapath(3, ("add", "x0", "x1"), ("and", "t0", "x2")))
    other_wires = priced(datapath(3, ("add", "x0", "x2"), ("and", "t0", "x1")))
    assert modelled_set_area([]) == 0
    assert 0.6 * alone.area < modelled_set_area([alone]) < alone.area
    apart = modelled_set_area([alone, other_wires])
    assert alone.area < apart < alone.area + other_wires.area
    saved = apart - modelled_set_area([alone, same_wires])
    assert saved == pytest.approx(0.75 * OPERATIONS["add"].area, abs=1)


def test_constant_shifts_and_masks_are_wires():
    made = datapath(1, ("funnel", "x0", "x0", 7), ("and", "t0", 0xFF00), ("lshr", "t1", 3))
    assert _native.price(made, cycle_delay=0.01) == (1, OPERATIONS["select"].area)


def test_rotates_between_adds_keep_their_delays_apart():
    steps = [("add", "x0", "x1")]
    for at in range(0, 6, 2):
        steps += [("funnel", f"t{at}", f"t{at}", 7), ("add", f"t{at + 1}", "x1")]
    assert _native.price(datapath(2, *steps), cycle_delay=3.5)[0] == 2


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (datapath(2, ("shl", "x1", 2), ("add", "x0", "t0")), ["sh2add"]),
        (datapath(2, ("mul", "x1", 4), ("add", "x0", "t0"), ("mul", "t1", "t1")), ["sh2add"]),
        (datapath(2, ("ult", "x0", "x1"), ("select", "t0", "x1", "x0")), ["maxu"]),
        (datapath(1, ("shl", "x0", 9), ("lshr", "x0", 23), ("add", "t0", "t1")), ["rori"]),
        (
            datapath(2, *SIGMA0, ("xor", "t0", "x1"), ("xor", "t3", "t1"), ("xor", "t4", "t2")),
            ["rori", "sha256sig0"],
        ),
        (carryless_multiply(), ["clmul", "clmulh"]),
        (datapath(2, ("and", "x0", "x1"), ("add", "t0", 5)), []),
        (FOUR_ADDS, []),
    ],
)
def test_standard_instructions_are_recognised_by_behaviour(made, expected):
    assert list(contained_instructions(made)) == expected
