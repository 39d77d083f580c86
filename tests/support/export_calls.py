"""One run of calls to the sample set, as C and as machine words, for every export to repeat."""

from sample_sets import sample_calls, sample_set

from autoise.targets import riscv
from autoise.targets.context import accesses
from autoise.targets.encoding import encode
from autoise.targets.space import space_of

# Some of these lie where the set's first immediates and its first single word would.
RESERVED = (0, 200, *range(640, 648))
SAMPLE = sample_set().model_copy(update={"reserved": RESERVED})
ENCODED = encode(SAMPLE.instructions, space_of(SAMPLE))
CALLS = sample_calls(SAMPLE)
EXPECTED = [output for call in CALLS for output in call.outputs]
REGISTERS = {"state0": 32, "state2": 1, "state7": 8, "staged_imm": 6}
REGISTERS |= {f"staged_x{n}": 32 for n in range(10)} | {f"pending_y{n}": 32 for n in range(1, 6)}
INCLUDE = '#include "autoise.h"\n'


def words_of(call):
    """A call's words as fields and register numbers. Outputs overwrite the inputs, from x16 up."""
    for word in ENCODED[call.index]:
        fields = riscv.fields(word.function + (call.immediate if word.immediate_bits else 0))
        rs1, rs2, *_ = [16 + index for index in word.inputs] + [0, 0]
        yield fields, 0 if word.output is None else 16 + word.output, rs1, rs2


def handler_words():
    """Words that save each register to x5, that change them all, and that restore each from x5."""
    saves, uses, restores = [], [], []
    for access in accesses(SAMPLE.instructions, space_of(SAMPLE)):
        fields = riscv.fields(access.word.function)
        if access.saves:
            saves.append((fields, 5, 0, 0))
        else:
            restores.append((fields, 0, 5, 0))
    for member, words in zip(SAMPLE.instructions, ENCODED, strict=True):
        for word in words if member.name in ("_widest", "swap", "tick", "add_carry") else ():
            rs1, rs2, *_ = *(5, 6)[: len(word.inputs)], 0, 0
            uses.append((riscv.fields(word.function), 0, rs1, rs2))
    return saves, uses, restores


def machine_code(fields, rd, rs1, rs2):
    opcode, funct3, funct7 = fields
    return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode


def c_calls(calls, function="run", switching=False):
    """A C function that makes the calls, and stores their outputs one after another.

    If `switching`, another thread's calls come between some of them.
    """
    lines = ["autoise_context ours; uint32_t a, b;"] if switching else []
    for number, call in enumerate(calls):
        if switching and number % 16 == 0:
            lines.append("autoise_save(&ours); autoise_tick(); autoise_state0(9);")
            lines.append("autoise_add_carry(~0u, 2); autoise_swap(&a, &b); autoise_restore(&ours);")
        called, count = SAMPLE.instructions[call.index], len(call.outputs)
        arguments = [f"{value}u" for value in call.inputs]
        arguments += [str(call.immediate)] if called.datapath.immediate_bits else []
        arguments += [f"out + {index}" for index in range(count)] if count > 1 else []
        target = "*out = " if count == 1 else ""
        lines.append(f"{target}autoise_{called.name}({', '.join(arguments)}); out += {count};")
    return f"void {function}(uint32_t *out) {{\n" + "\n".join(lines) + "\n}\n"


PRINTING_MAIN = f"""
#include <stdio.h>
int main(void) {{
    static uint32_t results[{len(EXPECTED)}];
    run(results);
    for (int at = 0; at < {len(EXPECTED)}; at++) printf("%lu\\n", (unsigned long)results[at]);
    return 0;
}}
"""
