"""Assembly in which new instructions meet stalls, flushes and traps, and what it must print.

The results come from Python's integers, with no simulator of ours.
"""

import itertools
import random
from collections import defaultdict
from typing import NamedTuple

from sample_sets import BYTE, WORD, instruction, set_of

from autoise.exporters.unit import PICORV32_INTERRUPTS
from autoise.targets import riscv
from autoise.targets.encoding import encode
from autoise.targets.space import space_of

MASK = 2**32 - 1
FOREIGN = 50
"""The function number of a word that is not the unit's."""

SET = set_of(
    instruction("mix", 2, ("xor", "x0", "x1"), ("add", "t0", "imm"), immediate_bits=3),
    instruction("product", 2, ("mul", "x0", "x1"), ("add", "t0", "x1"), latency=3),
    instruction(
        "wide",
        5,
        *(("sub", "x0", "x4"), ("add", "x1", "imm"), ("xor", "x2", "x3"), ("add", "t2", "x4")),
        outputs=[0, 1, 3],
        immediate_bits=4,
        latency=2,
    ),
    instruction(
        "accumulate",
        4,
        *(("mul", "x0", "x1"), ("add", "t0", "x2"), ("add", "t1", "x3")),
        reads=[WORD],
        writes=[WORD],
        latency=4,
    ),
    instruction("count", 1, ("add", "x0", 77), outputs=[0, 0], reads=[BYTE], writes=[BYTE]),
    instruction(
        "exchange",
        2,
        *(("const", "x1"), ("sub", "x0", 1), ("xor", "x0", "x1")),
        outputs=[0, 1, 2],
        reads=[WORD],
        writes=[WORD],
    ),
).model_copy(update={"reserved": (*PICORV32_INTERRUPTS, FOREIGN)})
NAMES = [member.name for member in SET.instructions]
WORDS = dict(zip(NAMES, encode(SET.instructions, space_of(SET)), strict=True))

# s0 holds the ports' address, s1 and s8 those of two buffers that share their cache lines, s9
# counts a passage's repeats, and s10 is for any use.
REGISTERS = [f"s{number}" for number in range(2, 8)]
_START = ".globl program; program: li s0, 1 << 31; li s1, 0x30000; li s8, 0x31000"


class Machine:
    def __init__(self):
        self.registers, self.memory = defaultdict(int), defaultdict(int)
        self.total = self.count = self.exceptions = 0
        self.inputs, self.outputs, self.printed = [], [], []

    def compute(self, name, inputs, immediate=0):
        match name, inputs:
            case "mix", (a, b):
                return [(a ^ b) + immediate]
            case "product", (a, b):
                return [a * b + b]
            case "wide", (a, b, c, d, e):
                return [a - e, b + immediate, (c ^ d) + e]
            case "accumulate", (a, b, c):
                self.total = self.total + a * b + c & MASK
                return []
            case "count", ():
                count = self.count + 77
                self.count = count & 255
                return [count]
            case "exchange", (a,):
                total, self.total = self.total, self.total ^ a
                return [total, a - 1]
        raise ValueError(name)


def handler_result():
    """Of rtl/handler.c."""
    machine = Machine()
    wide = machine.compute("wide", (11, 12, 13, 14, 15), 9)
    machine.compute("accumulate", [value & MASK for value in wide])
    total, count = machine.compute("exchange", machine.compute("count", ()))
    return total ^ count


class Line(NamedTuple):
    text: str
    effect: object = lambda machine: None


def assigning(text, rd, value):
    def effect(machine):
        machine.registers[rd] = value(machine) & MASK

    return Line(text, effect)


def trapping(text):
    def effect(machine):
        machine.exceptions += 1

    return Line(text, effect)


class Generator:
    def __init__(self, core, seed):
        self.core, self.source = core, random.Random(seed)
        self._written = REGISTERS[0]

    def operand(self):
        """Often the last result, which a pipeline must forward or wait for."""
        return self._written if self.source.random() < 0.2 else self.source.choice(REGISTERS)

    def destination(self):
        self._written = self.source.choice(REGISTERS)
        return self._written

    def run(self, name):
        """A line for each word."""
        immediate = self.source.getrandbits(WORDS[name][0].immediate_bits)
        return [self._word(name, word, immediate) for word in WORDS[name]]

    def _word(self, name, word, immediate):
        sources = [self.operand() for _ in word.inputs]
        rd = None if word.output is None else self.destination()

        def effect(machine):
            machine.inputs += [machine.registers[register] for register in sources]
            if word.computes:
                machine.outputs = machine.compute(name, machine.inputs, immediate)
                machine.inputs = []
            if rd:
                machine.registers[rd] = machine.outputs[word.output] & MASK

        function = word.function + (immediate if word.immediate_bits else 0)
        return Line(riscv.custom_word(function, rd, sources), effect)

    def disturbances(self):
        """One of each kind, by name."""
        a, b, rd = self.operand(), self.operand(), self.source.choice(REGISTERS)
        buffer, offset = self.source.choice(["s1", "s8"]), 4 * self.source.randrange(12)

        def arithmetic(mnemonic, operation):
            return assigning(
                f"{mnemonic} {rd}, {a}, {b}",
                rd,
                lambda machine: operation(machine.registers[a], machine.registers[b]),
            )

        def store(machine):
            machine.memory[buffer, offset] = machine.registers[a]

        def load(machine):
            return machine.memory[buffer, offset]

        # The core fetches these words, and must not execute them.
        skipped = "; ".join(line.text for line in self.run(self.source.choice(NAMES[2:])))
        other = "s8" if buffer == "s1" else "s1"
        foreign = riscv.custom_word(FOREIGN, rd, [a, b])
        self._written = rd
        kinds = {
            "add": arithmetic("add", lambda x, y: x + y),
            "shift": arithmetic("sll", lambda x, y: x << y % 32),
            "multiply": arithmetic("mul", lambda x, y: x * y),
            "multiply high": arithmetic("mulhu", lambda x, y: x * y >> 32),
            "divide": arithmetic("divu", lambda x, y: x // y if y else MASK),
            "remainder": arithmetic("remu", lambda x, y: x % y if y else x),
            "store": Line(f"sw {a}, {offset}({buffer})", store),
            "load": assigning(f"lw {rd}, {offset}({buffer})", rd, load),
            "miss": assigning(f"lw s10, {offset}({other}); lw {rd}, {offset}({buffer})", rd, load),
            "load after store": Line(
                f"sw {a}, {offset}({buffer}); lw s10, {offset}({buffer})", store
            ),
            "uncached load": assigning(f"lw {rd}, 16(s0)", rd, lambda machine: 0),
            "branch not taken": Line(f"bne {a}, {a}, .+8"),
            "branch taken": Line(f"beq {a}, {a}, 1f; {skipped}; 1:"),
            "loop branch not taken": Line(f"j 2f; 1: {skipped}; 2: bne {a}, {a}, 1b"),
            "loop branch taken": Line(f"j 2f; 1: j 3f; 2: beq {a}, {a}, 1b; {skipped}; 3:"),
            "jump": Line(f"j 1f; {skipped}; 1:"),
            "indirect jump": Line(f"la s10, 1f; jr s10; {skipped}; 1:"),
            "ecall": trapping("ecall"),
            "illegal instruction": trapping(".word 0"),
            "misaligned load": trapping("lw zero, 101(s1)"),
            "misaligned store": trapping(f"sw {a}, 101(s1)"),
        }
        if self.core == "picorv32":
            return kinds | {"ebreak": trapping("ebreak"), "foreign word": trapping(foreign)}
        return kinds | {
            "foreign word": assigning(foreign, rd, lambda machine: 0),
            "misaligned jump": trapping("jr 2(s1)"),
            "CSR": Line("csrr s10, mtvec"),
            "flush instructions": Line("fence.i"),
            "flush data": Line(".word 0x500f"),
        }

    def _perhaps_disturbed(self):
        if self.source.random() < 0.7:
            return []
        return [self.source.choice(list(self.disturbances().values()))]

    def _fresh_values(self):
        lines = []
        for rd in REGISTERS:
            value = self.source.getrandbits(self.source.choice([8, 32, 32]))
            lines.append(assigning(f"li {rd}, {value}", rd, lambda _, value=value: value))
        return lines

    def mixed_passages(self):
        """Each kind comes straight before each instruction, and others fall all around.

        What follows the first word matters too: a core may take an addition there for a command.
        """
        for kind, name, adds in itertools.product(list(self.disturbances()), NAMES, (0, 1)):
            lines = [*self._fresh_values(), *self._perhaps_disturbed(), self.disturbances()[kind]]
            first, *later = self.run(name)
            lines += [first, *([self.disturbances()["add"]] if adds else self._perhaps_disturbed())]
            for word in (*later, *self.run(self.source.choice(NAMES))):
                lines += [word, *self._perhaps_disturbed()]
            yield lines

    def interrupted_passage(self, name):
        """The timer runs out a cycle earlier with each repeat, so it meets every word."""
        first, *later = self.run(name)
        run = [first._replace(text=f"run: {first.text}"), *later]
        return [*self._fresh_values(), Line("sw s9, 8(s0)" + "; nop" * 8), *run]


def program(passages, repeats, timer=0):
    """The assembly, and the machine as it ends. Each passage prints the registers."""
    machine, text = Machine(), [_START, f"li s10, {timer}; sw s10, 8(s0)"]
    for lines in passages:
        text += [f"li s9, {repeats}", "9:", *(line.text for line in lines)]
        text += [f"sw {register}, 0(s0)" for register in REGISTERS]
        text.append("addi s9, s9, -1; bnez s9, 9b")
        for _ in range(repeats):
            for line in lines:
                line.effect(machine)
            machine.printed += [machine.registers[register] for register in REGISTERS]
    return "\n".join([*text, "sw zero, 12(s0); j .", ""]), machine
