"""A short way to write a datapath, and some that several tests use."""

import math

from autoise import _native
from autoise.hardware.verilog import instruction_module
from autoise.ir.operations import OPERATIONS, operations_of
from autoise.model.datapath import Datapath, Step
from autoise.model.instruction import Instruction

CORNERS = [0, 1, 5, 31, 32, 2**31 - 1, 2**31, 2**32 - 1, 2**32 - 7]


def datapath(inputs, *steps, outputs=None, **rest):
    made = [Step(op, tuple(args)) for op, *args in steps]
    return Datapath(inputs=inputs, steps=made, outputs=outputs or [len(made) - 1], **rest)


def priced(made):
    latency, area = _native.price(made, cycle_delay=3.5)
    return Instruction(name="ise", latency=latency, area=area, datapath=made)


def datapath_module(name, made, latency):
    pipeline = Instruction(name=name, latency=latency, area=0, datapath=made)
    return instruction_module(name, pipeline, clock=math.inf)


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


def random_datapath(source):
    inputs, immediate_bits = source.randrange(5), source.choice([0, 0, 1, 5, 7])
    names, steps = [f"x{index}" for index in range(inputs)] + ["imm"] * bool(immediate_bits), []

    def operand():
        if names and source.random() < 0.8:
            return source.choice(names[-2:] * 2 + names)
        return source.choice([*CORNERS, source.getrandbits(32)])

    for op in source.choices(sorted(operations_of(32)), k=source.randint(1, 7)):
        args = [operand() for _ in range(OPERATIONS[op].arity)]
        steps.append((op, args[0], 0) if op == "lookup" else (op, *args))
        names.append(f"t{len(steps) - 1}")
    table = [source.getrandbits(32) for _ in range(source.choice([0, 1, 2, 32, 40]))]
    outputs = [len(steps) - 1, source.randrange(len(steps))][: source.randint(1, 2)]
    return datapath(inputs, *steps, outputs=outputs, immediate_bits=immediate_bits, tables=[table])


def random_arithmetic(source):
    """Sums of several words, with their carries spelt as compilers do, and some carries lost."""
    steps, words = [], ["x0", "x1", "x2", "x3"]

    def step(*made):
        steps.append(made)
        return f"t{len(steps) - 1}"

    def word():
        name = source.choice(words[:4] * 3 + words)
        match source.randrange(12):
            case 0 | 1:
                return source.choice([*CORNERS, source.getrandbits(32)])
            case 2 | 3:
                return step(source.choice(["ashr", "lshr"]), name, source.choice([16, 24, 31]))
            case 4:
                return step("and", name, source.choice([1, 0x01010101, 0xFF00]))
        return name

    def pair():
        a, b = word(), word()
        if source.random() < 0.5:
            return a, source.choice([b, 0])
        return step("mul", a, b), step(source.choice(["mulhu", "mulhu", "mulhs"]), b, a)

    (low, high), top = pair(), word()
    for _ in range(source.randint(1, 3)):
        (other_low, other_high), op = pair(), source.choice(["add", "add", "sub"])
        total = step(op, low, other_low)
        compared = (total, source.choice([low, other_low])) if op == "add" else (low, other_low)
        carry = step("ult", *compared) if source.random() < 0.9 else word()
        partial = step(op, high, other_high)
        upper = step(op, partial, carry)
        if source.random() < 0.5:
            overflow = step("select", step("eq", high, upper), carry, step("ult", upper, high))
        else:
            overflow = step("add", step("ult", partial, high), step("ult", upper, partial))
        low, high, top = total, upper, step("add", top, overflow)
        words += [low, high]
    results = source.sample([low, high, top, f"t{source.randrange(len(steps))}"], 2)
    return datapath(4, *steps, outputs=[int(name[1:]) for name in results])
