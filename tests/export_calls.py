"""One run of calls to the sample set, as C and as machine words, for every export to repeat."""

from sample_sets import sample_calls, sample_set

from autoise.compiler import riscv

SAMPLE = sample_set()
CALLS = sample_calls(SAMPLE)
EXPECTED = [output for call in CALLS for output in call.outputs]
INCLUDE = '#include "autoise.h"\n'


def words_of(call, encoded):
    """A call's words as fields and register numbers. Outputs overwrite the inputs, from x16 up."""
    for word in encoded[call.index]:
        fields = riscv.fields(word.function + (call.immediate if word.immediate_bits else 0))
        rs1, rs2, *_ = [16 + index for index in word.inputs] + [0, 0]
        yield fields, 0 if word.output is None else 16 + word.output, rs1, rs2


def machine_code(fields, rd, rs1, rs2):
    opcode, funct3, funct7 = fields
    return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode


def c_calls(calls, function="run"):
    """A C function that makes the calls, and stores their outputs one after another."""
    lines = []
    for call in calls:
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
