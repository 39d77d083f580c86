"""Seeded C programs whose accumulators run through loops, branches, calls and recursion."""

import random
import re

UPDATES = [
    "{{ U64 p = (U64)({a}) * ({b}); sum{n} += p; top{n} += sum{n} < p; }}",
    "sum{n} += (U64)({a}) * ({b});",
    "{{ U64 t = (U64)({a}) * key + ({b}) + top{n}; out[i++ & 15] ^= (U32)t; top{n} = t >> 32; }}",
    "{{ U64 t = (U64)({a}) + ({b}) + flag; out[i++ & 15] = (U32)t; flag = t >> 32; }}",
    "{{ U32 t = top{n} + (({a}) ^ key) * 9; top{n} = (t << 5 | t >> 27) + ({b}); }}",
    "sum{n} = (sum{n} << 7 | sum{n} >> 57) + ((U64)({a}) << 32 | ({b})) * 5;",
]

INTERRUPTIONS = [
    "out[i++ & 15] += (U32)sum{n}; sum{n} = sum{n} >> 32 | (U64)top{n} << 32; top{n} = 0;",
    "out[{a} & 15] ^= top{n};",
    "key += in[(U32)sum{n} & 15];",
    "if (depth) top{n} ^= kernel(depth - 1, (U32)sum{n});",
    "if (depth) key ^= again(0, top{n});",
    "if (({a} & 31) == 3) return top{n} + (U32)(sum{n} >> 32);",
    "{{ U64 t = sum0; sum0 = sum1; sum1 = t; }}",
    "sum{n} = {b};",
]


def generate(seed, is_wide=False):
    """In most wide ones, each type has twice the bits that its name says."""
    text = _generate(seed)
    if not is_wide or seed % 3 == 1:
        return text
    types = {"unsigned U32": "unsigned long U32", "unsigned long long U64": "unsigned __int128 U64"}
    for narrow, wide in {**types, "%u": "%lu", "> 32": "> 64", "< 32": "< 64"}.items():
        text = text.replace(narrow, wide)
    return re.sub(r"\b\d{6,}\b", lambda number: f"{int(number[0]) * (2**32 + 1)}ul", text)


def _generate(seed):
    source = random.Random(seed)
    updates = source.sample(UPDATES, source.randint(1, 2))

    def fill(template, accumulator):
        a, b = (f"in[(i + {source.randrange(16)}) & 15]" for _ in range(2))
        if source.random() < 0.15:
            b = source.choice([f"top{1 - accumulator}", f"out[{source.randrange(16)}]", "0"])
        return template.format(a=a, b=b, n=accumulator)

    def statement(level):
        kind, accumulator = source.random(), int(source.random() < 0.25)
        if level < 2 and kind < 0.35:
            count = source.choice(["3", "5", "(key & 3) + 2", "in[i & 15] & 7"])
            leave = f"if ((top{accumulator} & 15) == 7) {source.choice(['break', 'continue'])};"
            parts = [block(level + 1), leave * (source.random() < 0.3), statement(2)]
            return f"for (U32 k{level} = {count}; k{level}--; i++) {{\n{' '.join(parts)}\n}}"
        if level < 2 and kind < 0.45:
            return f"if (in[i & 15] & 1) {{\n{block(level + 1)}\n}} else {{\n{block(2)}\n}}"
        if kind < 0.8:
            update = source.choice(updates)
            return "\n".join(fill(update, accumulator) for _ in range(source.randint(1, 3)))
        return fill(source.choice(INTERRUPTIONS), accumulator)

    def block(level):
        return "\n".join(statement(level) for _ in range(source.randint(2, 4 - level // 2)))

    words = (
        source.choice([source.getrandbits(32), 2**32 - source.randint(1, 9)]) for _ in range(16)
    )
    return f"""#include <stdio.h>
typedef unsigned U32;
typedef unsigned long long U64;
U32 in[16] = {{{", ".join(map(str, words))}}}, out[16];
U32 kernel(U32 depth, U32 key);
U32 (*volatile again)(U32, U32) = kernel;

U32 kernel(U32 depth, U32 key) {{
U64 sum0 = 0, sum1 = key;
U32 top0 = 0, top1 = depth, flag = 0, i = key & 3;
{block(0)}
return top0 ^ top1 * 3 ^ flag ^ (U32)(sum0 >> 16) ^ (U32)(sum1 >> 20);
}}

int main(int argc, char **argv) {{
for (U32 round = 0, state = 1; round < (argc > 1 ? 50 : 4); round++) {{
    /* Half of the other inputs are near the top, where sums carry. */
    for (int i = 0; i < 16 && argc > 1; i++)
        in[i] = (state = state * 1664525u + 1013904223u) >> 31 ? -(state >> 28) : state * 7;
    printf("%u\\n", again(1, in[round & 15] + round));
}}
for (int i = 0; i < 16; i++)
    printf("%u\\n", out[i]);
}}
"""
