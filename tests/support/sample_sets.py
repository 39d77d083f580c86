"""An instruction set with every shape of instruction, and the results that it must give."""

import random
from collections import defaultdict
from typing import NamedTuple

from sample_datapaths import datapath

from autoise import _native
from autoise.hardware.building import built
from autoise.ir.operations import OPERATIONS, operations_of
from autoise.model.core import Host
from autoise.model.datapath import Circuit
from autoise.model.instruction import Instruction, StateRegister
from autoise.model.instruction_set import InstructionSet

CORNERS = [0, 1, 2, 5, 31, 32, 39, 40, 2**31 - 1, 2**31, 2**32 - 7, 2**32 - 1]
AWKWARD_TEXT = '*/ "é" `x` <b>|$(y) {{ z }} ??/\n#error out of the comment \\'

WORD, FLAG, BYTE = StateRegister(0), StateRegister(2, bits=1), StateRegister(7, bits=8)


class Reference:
    """Executes whole instructions, and keeps their state."""

    def __init__(self):
        self.state = defaultdict(int)

    def execute(self, instruction, inputs, immediate=0):
        """Returns the register outputs."""
        case = [*inputs, *(self.state[read.number] for read in instruction.state_reads)]
        [steps] = _native.evaluate(instruction.datapath, [case], immediate)
        results = [steps[output] for output in instruction.datapath.outputs]
        count = instruction.ports.outputs
        for register, value in zip(instruction.state_writes, results[count:], strict=True):
            self.state[register.number] = value & register.mask
        return results[:count]


class Call(NamedTuple):
    index: int
    """The instruction's place in its set."""
    inputs: list[int]
    immediate: int
    outputs: list[int]


def sample_calls(ises, rounds=12, seed=0):
    """Each instruction once a round. The outputs hold if the calls are made in order from reset."""
    source, reference, calls = random.Random(seed), Reference(), []
    for round_number in range(rounds):
        for index in source.sample(range(len(ises.instructions)), len(ises.instructions)):
            instruction = ises.instructions[index]
            inputs = [_operand(source) for _ in range(instruction.ports.inputs)]
            if round_number == 2:
                inputs = inputs[:1] * len(inputs)
            top = 2**instruction.datapath.immediate_bits - 1
            immediate = (top, 0)[round_number] if round_number < 2 else source.randint(0, top)
            outputs = reference.execute(instruction, inputs, immediate)
            calls.append(Call(index, inputs, immediate, outputs))
    return calls


def set_of(*instructions):
    return InstructionSet(
        core=AWKWARD_TEXT, ports="12/6\n", recipe=AWKWARD_TEXT, instructions=instructions
    )


def instruction(name, inputs, *steps, latency=1, reads=(), writes=(), **rest):
    """`inputs` and `outputs` include the state. The default output is the last step."""
    return Instruction(
        name=name,
        latency=latency,
        area=100 * len(steps),
        datapath=datapath(inputs, *steps, **rest),
        state_reads=reads,
        state_writes=writes,
    )


# Together they need more function numbers than one custom opcode has.
IMMEDIATES = [instruction(f"i{n}", 1, ("add", "x0", "imm"), immediate_bits=7) for n in range(9)]


def sample_set(seed=0):
    source = random.Random(seed)
    return set_of(
        *_each_operation(source),
        *_stateless_shapes(),
        *_stateful_shapes(),
        *_sequential_shapes(),
        *(_random_instruction(f"random{number}", source) for number in range(6)),
    )


def _operand(source):
    return source.choice(CORNERS) if source.random() < 0.5 else source.getrandbits(32)


def _table(source):
    return [source.getrandbits(32) for _ in range(40)]


def _each_operation(source):
    """Every operation's result is an output, so that no other can hide a fault in it."""
    steps = [
        (op, "x0", 0) if op == "lookup" else (op, *("x0", "x1", "x2")[: operation.arity])
        for op, operation in operations_of(32).items()
    ]
    for number, start in enumerate(range(0, len(steps), 6)):
        group = steps[start : start + 6]
        yield instruction(
            f"operations{number}",
            len({arg for _, *args in group for arg in args if isinstance(arg, str)}),
            *group,
            outputs=range(len(group)),
            latency=1 + number % 4,
            tables=[_table(source)] if any(op == "lookup" for op, *_ in group) else [],
        )


def _stateless_shapes():
    """Their names are keywords, or look like the names that an exporter makes up."""
    yield instruction("int", 2, ("sub", "x0", "x1"))
    yield instruction("INT", 1, ("funnel", "x0", "x0", "imm"), immediate_bits=5)
    yield instruction("module", 0, ("const", 0xDEADBEEF))
    yield instruction("imm", 0, ("mul", "imm", 0x9E3779B9), immediate_bits=7, latency=3)
    yield instruction(
        "reverse_bits", 1, ("bitreverse", "x0"), ("add", "t0", "imm"), immediate_bits=1
    )
    yield instruction(
        "pair", 0, ("const", 7), ("shl", 1, "imm"), outputs=[0, 1, 0], immediate_bits=3
    )
    yield instruction(
        "pair_0",
        3,
        ("sub", "x0", "x1"),
        ("lshr", "x2", "imm"),
        ("xor", "t0", "t1"),
        immediate_bits=6,
    )
    yield instruction(
        "_widest",
        12,
        *(("sub", f"x{index}", f"x{11 - index}") for index in range(5)),
        ("funnel", "x5", "x6", "imm"),
        outputs=range(6),
        latency=5,
        immediate_bits=2,
    )
    # Valid, though no search would find it: an unused input, step and table, and an empty table.
    yield instruction(
        "untidy",
        2,
        ("mul", "x0", "x0"),
        ("add", "t0", "t0"),
        ("lookup", "x0", 0),
        ("lookup", 1, 2),
        ("lookup", 2, 2),
        ("uge", "x0", 0),
        ("eq", "x0", "x0"),
        ("ashr", 2**31, 35),
        outputs=range(2, 8),
        tables=[[], [3], [4, 2**32 - 1]],
    )


def _stateful_shapes():
    yield instruction("state0", 1, ("const", "x0"), writes=[WORD])
    yield instruction("get", 1, ("const", "x0"), reads=[WORD])
    yield instruction("tick", 1, ("add", "x0", 77), reads=[BYTE], writes=[BYTE])
    yield instruction(
        "add_carry",
        3,
        ("add", "x0", "x1"),
        ("add", "t0", "x2"),
        ("ult", "t1", "x0"),
        ("xor", "t2", 6),
        outputs=[1, 3],
        reads=[FLAG],
        writes=[FLAG],
        latency=2,
    )
    yield instruction(
        "swap",
        2,
        ("const", "x1"),
        ("const", "x0"),
        outputs=[1, 0, 0, 1],
        reads=[WORD, BYTE],
        writes=[WORD, BYTE],
    )
    yield instruction(
        "accumulate",
        4,
        ("mul", "x0", "x1"),
        ("funnel", "x2", "x3", "imm"),
        ("add", "t0", "t1"),
        reads=[WORD],
        writes=[WORD],
        immediate_bits=4,
        latency=4,
    )


def _sequential_shapes():
    """Two passes of the shared multiplier; and three rounds of `x0 = (x0 << 1) + x1`."""
    cube = instruction("passes", 2, ("mul", "x0", "x1"), ("xor", "t0", "x1"), ("mul", "t1", "x0"))
    yield built(cube, Host(3.5), shares_multiplier=True)
    rounds = [("shl", "x0", 1), ("add", "t0", "x1")]
    rounds += [step for n in (1, 3) for step in (("shl", f"t{n}", 1), ("add", f"t{n + 1}", "x1"))]
    one_round = [("select", "x2", "x3", "x0"), ("shl", "t0", 1), ("add", "t1", "x1")]
    circuit = Circuit(logic=datapath(4, *one_round, outputs=[2, 2]), registers=[2**32 - 1])
    yield instruction("rounds", 2, *rounds, latency=3).model_copy(update={"circuit": circuit})


def _random_instruction(name, source):
    names, steps = ["x0", "x1", "imm"], []
    for op in source.sample(sorted(operations_of(32)), 7):
        args = [source.choice(names[-3:] + names) for _ in range(OPERATIONS[op].arity)]
        if source.random() < 0.4:
            args[source.randrange(len(args))] = _operand(source)
        if op == "lookup":
            args[1] = 0
        names.append(f"t{len(steps)}")
        steps.append((op, *args))
    return instruction(
        name,
        2,
        *steps,
        outputs=sorted(source.sample(range(7), 4)),
        latency=source.randint(1, 4),
        immediate_bits=source.randint(1, 7),
        tables=[_table(source)] if any(op == "lookup" for op, *_ in steps) else [],
    )
