"""Instructions for RV64 that mix 32-bit and 64-bit steps, and the results that they must give."""

import random
from collections import defaultdict

from export_calls import machine_code
from sample_datapaths import CORNERS, datapath, random_datapath
from sample_sets import Call, instruction

from autoise import _native
from autoise.ir.operations import OPERATIONS, at_width, operations_of, signed
from autoise.model.datapath import Circuit, Datapath, Step
from autoise.model.instruction import StateRegister
from autoise.model.instruction_set import InstructionSet
from autoise.targets import riscv
from autoise.targets.encoding import encode

WIDE_CORNERS = [*CORNERS, 63, 64, 2**32, 2**63 - 1, 2**63, 2**64 - 1]
LONG, ODD, WORD = StateRegister(0, 64), StateRegister(1, 40), StateRegister(2, 32)


def wide_set_of(*instructions, **facts):
    return InstructionSet(
        isa="rv64gc", core="rv64gc", ports="12/6", recipe="", instructions=instructions, **facts
    )


def widened(path, source, share=1.0):
    """About `share` of its steps are on 64-bit words, with constants to suit."""
    steps, names = [], {}

    def add(op, *args):
        steps.append(Step(op, args))
        return f"t{len(steps) - 1}"

    def wide(arg):
        if isinstance(arg, int):
            return {16: 32, 24: 56, 31: 63}.get(arg, signed(arg) % 2**64)
        is_narrow = arg.startswith("t") and steps[int(arg[1:])].width == 32
        return add(source.choice(["zext64", "sext64"]), arg) if is_narrow else arg

    for index, (op, args) in enumerate(path.steps):
        args, width = [names.get(arg, arg) for arg in args], 64 if source.random() < share else 32
        names[f"t{index}"] = add(at_width(op, width), *(map(wide, args) if width == 64 else args))
    is_narrow = any(step.op == "lookup" for step in steps)
    tables = [[entry * (1 if is_narrow else 2**32 - 5) for entry in own] for own in path.tables]
    outputs = [int(names[f"t{output}"][1:]) for output in path.outputs]
    return Datapath(**dict(path) | {"steps": steps, "outputs": outputs, "tables": tables})


def with_wide_accesses(member, source, share):
    """On 64-bit addresses and state. Some accesses are of twice the size."""
    path = widened(member.datapath, source, share)
    steps, outputs, accesses = list(path.steps), list(path.outputs), []
    for access, address, *_ in member.access_ports:
        accesses.append(access._replace(size=access.size * source.choice([1, 2])))
        if steps[outputs[address]].width == 32:
            steps.append(Step("sext64", (f"t{outputs[address]}",)))
            outputs[address] = len(steps) - 1
        steps.append(Step("and64", (f"t{outputs[address]}", 2**64 - accesses[-1].size)))
        outputs[address] = len(steps) - 1
    fields = {"datapath": dict(path) | {"steps": steps, "outputs": outputs}, "accesses": accesses}
    for key in ("state_reads", "state_writes"):
        fields[key] = [(n, bits * 2 if n != 3 else bits) for n, bits in getattr(member, key)]
    return type(member)(**dict(member) | fields)


def wide_instructions(seed=0, count=6):
    """Each 64-bit operation, each way to meet a register of another width, and random ones."""
    source = random.Random(seed)
    steps = [
        (op, "x0", 0) if op == "lookup64" else (op, *("x0", "x1", "x2")[: OPERATIONS[op].arity])
        for op in operations_of(64)
    ]
    table = [source.getrandbits(64) for _ in range(40)]
    for number, start in enumerate(range(0, len(steps), 6)):
        group = steps[start : start + 6]
        rest = {"outputs": range(len(group)), "latency": 1 + number % 3, "tables": [table]}
        yield instruction(f"operations{number}", 3, *group, **rest)
    yield instruction("narrow", 3, ("sub", "x0", "x1"), ("xor", "t0", "x2"), outputs=[0, 1])
    yield instruction("turn", 1, ("funnel64", "x0", "x0", "imm"), immediate_bits=6)
    yield instruction(
        "shift", 1, ("shl64", "imm", "x0"), ("const", "t0"), immediate_bits=3, outputs=[1, 0]
    )
    for register in (LONG, ODD, WORD):
        state = {"reads": [register], "writes": [register], "outputs": [0, 1]}
        for add, xor in (("add", "xor"), ("add64", "xor64")):
            steps = (xor, "x1", 1), (add, "x0", "x1")
            yield instruction(f"{add}_to{register.bits}", 2, *steps, **state)
    rounds = [("shl64", "x0", 1), ("add64", "t0", "x1"), ("shl64", "t1", 1), ("add64", "t2", "x1")]
    one_round = (
        ("zext64", "x2"),
        ("select64", "t0", "x3", "x0"),
        ("shl64", "t1", 1),
        ("add64", "t2", "x1"),
    )
    circuit = Circuit(logic=datapath(4, *one_round, outputs=[3, 3]), registers=[2**64 - 1])
    yield instruction("rounds", 2, *rounds, latency=2).model_copy(update={"circuit": circuit})
    for number in range(count):
        made = widened(random_datapath(source), source, 0.6)
        plain = instruction(f"random{number}", 0, ("const", 0), latency=source.randint(1, 3))
        yield plain.model_copy(update={"datapath": made})


def wide_calls(ises, rounds=8):
    """Each instruction once a round, from reset. Inputs and outputs are whole registers."""
    source, state, calls = random.Random(0), defaultdict(int), []
    for _ in range(rounds):
        for index, member in enumerate(ises.instructions):
            path, (count, results) = member.datapath, member.ports
            inputs = [
                source.choice([source.choice(WIDE_CORNERS), source.getrandbits(64)])
                for _ in range(count)
            ]
            immediate = source.getrandbits(path.immediate_bits)
            case = inputs + [state[register] for register in member.state_reads]
            (steps,) = _native.evaluate(path, [case], immediate)
            values = [signed(steps[at], path.steps[at].width) % 2**64 for at in path.outputs]
            for register, value in zip(member.state_writes, values[results:], strict=True):
                state[register] = value % 2**register.bits
            calls.append(Call(index, inputs, immediate, values[:results]))
    return calls


def wide_words_of(ises, call):
    """Its inputs are in the registers from x16 up, and so are its outputs."""
    for word in encode(ises.instructions)[call.index]:
        fields = riscv.fields(word.function + call.immediate * bool(word.immediate_bits))
        rs1, rs2, *_ = [16 + index for index in word.inputs] + [0, 0]
        yield machine_code(fields, 0 if word.output is None else 16 + word.output, rs1, rs2)
