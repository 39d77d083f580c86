"""Random C that mostly loads and stores, through pointers that overlap."""

import random

TYPES = {"b": "uint8_t", "c": "int8_t", "h": "uint16_t", "s": "int16_t", "w": "uint32_t"}
HEAD = """#include <stdint.h>
#include <stdio.h>
uint32_t words[600];
uint16_t halves[600];
uint8_t bytes[600];
volatile uint32_t port = 5;
static const uint16_t table[16] = {9, 80, 700, 6000, 5, 41, 302, 2003, 1, 22, 333, 4, 55, 6, 7, 8};
struct __attribute__((packed)) odd { uint8_t tag; uint32_t value; } odds[8];
struct { uint32_t key; uint16_t count; uint8_t flag; uint32_t spare; } records[16];
__attribute__((noinline)) void touch(uint32_t x) { words[x & 63] += x; bytes[x & 31] ^= 5; }
"""


def generate(seed, is_wide=False):
    """In half of the wide ones, the words have 64 bits."""
    text = _generate(seed)
    return text.replace("uint32_t", "uint64_t") if is_wide and seed % 2 else text


def _generate(seed):
    source = random.Random(seed)

    def place(depth):
        pointer = source.choice([*TYPES, "w", "words", "bytes", "halves"])
        match source.randrange(10):
            case 0 | 1 | 2:
                return f"{pointer}[i + {source.randrange(4)}]"
            case 3 | 4:
                return f"{pointer}[{source.choice([0, 1, 2, 3, 150, 300])}]"
            case 5 | 6 | 7:
                return f"{pointer}[({value(depth - 1)}) & {source.choice([3, 15, 63])}]"
            case 8:
                return f"records[x & 15].{source.choice(['key', 'count', 'flag'])}"
        return source.choice(
            ["port", "odds[y & 7].value", "((uint8_t *)w)[i]", "up[-1]", "down[1]"]
        )

    def value(depth):
        kind = source.randrange(9) if depth > 0 else 0
        if kind < 2:
            return source.choice("xyz")
        if kind < 5:
            return f"(uint32_t){place(depth)}"
        if kind == 5:
            return f"table[{value(depth - 1)} >> {source.choice([0, 4, 28])} & 15]"
        other = source.choice([value(depth - 1), f"{source.randrange(200)}u"])
        return f"({value(depth - 1)} {source.choice('+-^|*')} {other})"

    def statement():
        match source.randrange(12):
            case 0 | 1 | 2:
                return f"{source.choice('xyz')} += {value(3)};"
            case 3 | 4 | 5:
                return f"{place(2)} = {value(2)};"
            case 6 | 7:
                return f"{place(2)} {source.choice('+^')}= (uint8_t){value(1)};"
            case 8:
                return f"t = {place(1)}; {place(1)} = {value(1)}; {place(1)} = t + 1;"
            case 9:
                return f"if ({value(1)} & 4) *up = {value(2)}, up++;"
            case 10:
                return "t = *down--; z ^= t;"
        return f"touch({value(1)});"

    body = "\n        ".join(statement() for _ in range(source.randint(6, 12)))
    parameters = ", ".join(f"{type_} *{name}" for name, type_ in TYPES.items())
    starts = [source.randrange(5) for _ in range(7)]
    return f"""{HEAD}
__attribute__((noinline)) uint32_t kernel({parameters}, uint16_t *up, uint32_t *down, int n) {{
    uint32_t x = n, y = 5 * n, z = 3 + n, t;
    for (int i = 0; i < n; i++) {{
        {body}
    }}
    return x ^ y ^ z;
}}
int main(int argc, char **argv) {{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < 600; i++) bytes[i] = halves[i] = words[i] = i * 2654435761u >> 3;
    for (int call = 0; call < (argc > 1 ? 50 : 4); call++) {{
        int n = call * 7 % 22;
        for (uint32_t i = 0; i < 600 && argc > 1; i++)
            bytes[i] = halves[i] = words[i] = (sum + i) * (2654435761u + 2 * call) >> call % 5;
        sum = sum * 31 + kernel(bytes + {starts[0]}, (int8_t *)bytes + {starts[1]},
            halves + {starts[2]}, (int16_t *)halves + {starts[3]}, words + {starts[4]},
            halves + 1 + {starts[5]}, words + 300 + {starts[6]}, n + port % 2);
        for (int i = 0; i < 600 && argc > 1; i++) sum += words[i] + halves[i] * 3 + bytes[i] * i;
    }}
    for (int i = 0; i < 600; i++) sum = sum * 31 + words[i] + halves[i] * 3 + bytes[i] * 5;
    for (int i = 0; i < 16; i++)
        sum = sum * 31 + records[i].key + records[i].count + records[i].flag + odds[i / 2].value;
    printf("%x\\n", (unsigned)sum);
}}
"""
