"""A short way to write a datapath, and some that several tests use."""

from autoise import _native
from autoise.model.instruction import Datapath, Instruction, Step

CORNERS = [0, 1, 5, 31, 32, 2**31 - 1, 2**31, 2**32 - 1, 2**32 - 7]


def datapath(inputs, *steps, outputs=None, **rest):
    made = [Step(op, tuple(args)) for op, *args in steps]
    return Datapath(inputs=inputs, steps=made, outputs=outputs or [len(made) - 1], **rest)


def priced(made):
    latency, area = _native.price(made, cycle_delay=3.5)
    return Instruction(name="ise", latency=latency, area=area, datapath=made)


def carryless_multiply():
    steps, totals = [], {}

    def step(*made):
        steps.append(made)
        return f"t{len(steps) - 1}"

    for bit in range(32):
        mask = step("ashr", step("shl", "x1", 31 - bit), 31)
        for op, amount in [("shl", bit), ("lshr", 32 - bit)][: 1 + bool(bit)]:
            term = step("and", step(op, "x0", amount), mask)
            totals[op] = step("xor", totals[op], term) if op in totals else term
    return datapath(2, *steps, outputs=[int(name[1:]) for name in totals.values()])


WIDE_MULTIPLY = datapath(2, ("mul", "x0", "x1"), ("mulhu", "x0", "x1"), outputs=[0, 1])
THREE_WORD_ACCUMULATE = datapath(
    5,
    *[("mul", "x0", "x1"), ("mulhu", "x0", "x1")],
    *[("add", "t0", "x2"), ("ult", "t2", "t0"), ("add", "t1", "x3"), ("add", "t4", "t3")],
    *[("eq", "t5", "t1"), ("ult", "t5", "t1"), ("select", "t6", "t3", "t7"), ("add", "t8", "x4")],
    outputs=[2, 5, 9],
)
MULTIPLY_ADD_ADD = datapath(
    4,
    *[("mul", "x0", "x1"), ("mulhu", "x0", "x1")],
    *[("add", "t0", "x2"), ("ult", "t2", "x2"), ("add", "t1", "t3")],
    *[("add", "t2", "x3"), ("ult", "t5", "x3"), ("add", "t4", "t6")],
    outputs=[5, 7],
)
FOUR_ADDS = datapath(5, ("add", "x0", "x1"), *[("add", f"t{n}", f"x{n + 2}") for n in range(3)])
SIGMA0 = [("funnel", "x0", "x0", 25), ("funnel", "x0", "x0", 14), ("lshr", "x0", 3)]
