"""Random C programs, free of undefined behaviour, for differential testing.

They need a little-endian target with a 32-bit int, wrapping conversions to signed types and
arithmetic right shifts. Expressions have no side effects, so evaluation order cannot matter.
"""

import random
import sys


class Int:
    def __init__(self, bits, signed):
        self.bits, self.signed = bits, signed
        self.min = -(1 << bits - 1) if signed else 0
        self.max = self.min + (1 << bits) - 1
        # Narrower types would promote to int, which can overflow.
        self.wrap = f"(uint{max(bits, 32)}_t)"

    def __str__(self):
        return f"{'' if self.signed else 'u'}int{self.bits}_t"

    def literal(self, value):
        return f"({self}){value % (1 << self.bits):#x}u"


MAIN = """
static volatile uint32_t state = %(state)du; /* volatile hides the inputs from the compiler */
static uint32_t next(void) { return (state = state * 1664525u + 1013904223u) >> 16; }
static uint64_t input(int bits) {
    uint64_t top = (uint64_t)1 << (bits - 1), corners[] = {0, 1, UINT64_MAX, top, top - 1}, x = 0;
    if (next() %% 3 == 0) return corners[next() %% 5];
    for (int i = 0; i < 4; i++) x = x << 16 | next();
    return next() %% 8 ? x : x %% 64 - 32;
}
static void show(uint64_t x) { printf("%%08x%%08x ", (unsigned)(x >> 32), (unsigned)x); }

int main(int argc, char **argv) {
    static %(cell)s buf[16];
    static uint64_t out[%(outputs)d];
    state += argc - 1;
    for (int call = 0; call < (argc > 1 ? 50 : 12); call++) {
        for (int i = 0; i < 16; i++) buf[i] = input(%(bits)d);
        for (int i = 0; i < 8; i++) array[i] = input(%(bits)d);
        if (call %% 2) g0 = input(32), g1 = input(64);
        %(inputs)s
        /* In turn: disjoint, identical, overlapping, and aliasing a global. */
        %(cell)s *q[] = {buf + 8, buf, buf + 1 + next() %% 3, array};
        uint8_t *bytes = (uint8_t *)(call %% 3 ? buf : buf + 8);
        show(kernel(a0, a1, a2, a3, buf, q[call %% 4], bytes, out));
        for (int i = 0; i < %(outputs)d; i++) show(out[i]);
        for (int i = 0; i < 16; i++) show(buf[i]);
        for (int i = 0; i < 8; i++) show(array[i]);
        show(g0);
        show(g1);
        printf("\\n");
    }
    return 0;
}
"""


class Generator(random.Random):
    is_wide = False
    """Whether it is for a 64-bit core, which also has `__int128`."""

    def type(self):
        widths = [8, 16, 32, 32, 32, 64] + [64, 64, 64] * self.is_wide
        return Int(self.choice(widths), self.random() < 0.5)

    def constant(self, t):
        bit = 1 << self.randrange(1, t.bits - 1)
        wide = self.randint(t.min, t.max)
        return self.choice([bit, bit - 1, self.randint(2, 100), wide, wide]) or 1

    def variable(self):
        # Skipping the latest picks avoids x - x and the like, which fold to constants.
        name = self.choice([v for v in self.variables if v not in self.recent])
        self.recent = [self.recent[-1], name]
        return name

    def element(self, arrays):
        name = self.choice(arrays)
        fixed = name in self.writable and self.random() < 0.5  # a table entry would just fold
        index = self.randrange(8) if fixed else f"{self.variable()} & 7"
        if self.in_loop and self.random() < 0.5:
            index = "i"
        return f"{name}[{index}]"

    def condition(self):
        t = self.type()
        a, b = self.expression(t, 0), self.expression(t, 0)
        if self.random() < 0.25:
            return f"(({a} & 3) {self.choice(['==', '!='])} {self.randrange(4)})"
        return f"({a} {self.choice(['<', '<=', '>', '>='] * 2 + ['==', '!='])} {b})"

    def expression(self, t, depth):
        if depth == 0:
            load = self.readable and self.random() < 0.2
            return f"({t}){self.element(self.readable) if load else self.variable()}"
        kinds = [self.arithmetic] * 4 + [self.shift] * 3 + [self.select] * 2
        kinds += [self.saturate, self.multiply, self.divide, self.builtin, self.call]
        kinds += [self.double_word] * 2 * self.is_wide
        a, b = self.expression(t, depth - 1), self.expression(t, self.randrange(depth))
        return f"({t})({self.choice(kinds)(t, a, b)})"

    def arithmetic(self, t, a, b):
        if self.random() < 0.25:
            b = t.literal(self.constant(t))
        unary = self.choice(["", "", "", "", "~", "-"])
        return f"{unary}{t.wrap}{a} {self.choice('++--*&|^^')} {t.wrap}{b}"

    def shift(self, t, a, b):
        mask = t.bits - 1
        n = self.randint(1, mask) if self.random() < 0.6 else f"({b} & {mask})"
        u, back = f"{t.wrap}({Int(t.bits, False)}){a}", f"(-{n} & {mask})"
        rotates = [f"{u} << {n} | {u} >> {back}", f"{u} >> {n} | {u} << {back}"]
        return self.choice([f"{t.wrap}{a} << {n}", f"{a} >> {n}", self.choice(rotates)])

    def select(self, t, a, b):
        forms = [f"{self.condition()} ? {a} : {b}", f"{a} {self.choice('<>')} {b} ? {a} : {b}"]
        forms.append(f"{t.wrap}{a} {self.choice('+-^')} {self.condition()}")
        if t.signed:
            forms.append(f"{a} < 0 ? -{t.wrap}{a} : {t.wrap}{a}")
        else:
            forms.append(f"{a} > {b} ? {a} - {b} : {b} - {a}")
        return self.choice(forms)

    def saturate(self, t, a, b):
        op, low, high = self.choice("+-"), t.literal(t.min), t.literal(t.max)
        result = f"({t})({t.wrap}{a} {op} {t.wrap}{b})"
        if self.random() < 0.3:
            shift = self.choice([1, 2, t.bits // 2])
            low = t.literal(t.min >> shift if t.signed else self.randrange(8))
            high = t.literal(t.max >> shift)
            return f"{a} < {low} ? {low} : {a} > {high} ? {high} : {a}"
        if t.bits < 64 and self.random() < 0.6:
            exact = f"(({Int(max(2 * t.bits, 32), True)}){a} {op} {b})"
            return f"{exact} < {low} ? {low} : {exact} > {high} ? {high} : {exact}"
        if t.signed:
            overflow = f"({'~' if op == '+' else ''}({a} ^ {b}) & ({a} ^ {result})) < 0"
            return f"{overflow} ? ({a} < 0 ? {low} : {high}) : {result}"
        return f"{result} < {a} ? {high} : {result}" if op == "+" else f"{a} > {b} ? {result} : 0"

    def multiply(self, t, a, b):
        bits = min(t.bits, 32)
        x, y = Int(bits, t.signed), Int(bits, t.signed != (self.random() < 0.2))
        wide = Int(2 * bits, x.signed or y.signed)
        shift = self.choice([0, bits - 1, bits, bits])
        return f"(({wide})({x}){a} * ({wide})({y}){b}) >> {shift}"

    def double_word(self, t, a, b):
        u, s = "(unsigned __int128)", "(__int128)"
        c, n = self.variable(), self.choice([self.randrange(128), 64, f"({self.variable()} & 127)"])
        pair, other = f"({u}{a} << 64 | (uint64_t){b})", f"({u}{b} << 64 ^ {u}{c})"
        value = self.choice(
            [
                f"{u}(uint64_t){a} * (uint64_t){b} + (uint64_t){c}",
                f"{s}(int64_t){a} * (int64_t){b}",
                f"{u}(uint64_t){a} {self.choice('+-')} (uint64_t){b} {self.choice('+-')} {c}",
                f"{pair} {self.choice('+-*^')} {other}",
                f"{pair} << {n}",
                f"{s}{pair} < {s}{other} ? {pair} : {other}",
                f"{pair} + ({pair} >= {other})",
            ]
        )
        return f"(uint64_t)({self.choice([u, s])}({value}) >> {n}) ^ (uint64_t)({value})"

    def divide(self, t, a, b):
        op = self.choice("/%")
        if self.random() < 0.6:
            divisor = self.choice([2, 3, 7, 10, 16, self.randint(2, t.max >> t.bits // 2)])
            sign = -1 if t.signed and self.random() < 0.3 else 1
            return f"{a} {op} {t.literal(sign * divisor)}"
        # Without the shift, half of all quotients would be zero.
        b = f"({b} >> {self.randrange(t.bits - 3)})"
        overflow = f" || ({a} == {t.literal(t.min)} && {b} == -1)" if t.signed else ""
        return f"{b} == 0{overflow} ? {a} : {a} {op} {b}"

    def builtin(self, t, a, b):
        name = self.choice(["popcount", "clz", "ctz", "bswap"])
        u = f"({Int(t.bits, False)}){a}"
        if name == "bswap":
            return f"__builtin_bswap{t.bits}({u})" if t.bits > 8 else self.shift(t, a, b)
        count = f"__builtin_{name}{'ll' if t.bits == 64 else ''}({u})"
        if name != "popcount":
            count = f"({a} ? {count} : {max(t.bits, 32)})"
        return f"{t.wrap}{b} {self.choice('+-^')} {count}"

    def call(self, t, a, b):
        if self.helpers:
            return f"{self.choice(self.helpers)}({a}, {b}, {self.variable()})"
        return self.arithmetic(t, a, b)

    def update(self):
        if self.random() < 0.35:
            return f"{self.element(self.writable)} = {self.expression(self.type(), 1)};"
        # Folding in the old value keeps it live, and carries it round loops.
        name = self.choice(list(self.variables))
        t = self.variables[name]
        self.recent = [self.recent[-1], name]
        return f"{name} = {t.wrap}{name} {self.choice('+-^')} {t.wrap}{self.expression(t, 1)};"

    def block(self):
        return "{\n" + "".join(f"        {self.update()}\n" for _ in range(2)) + "    }"

    def statement(self):
        roll = self.random()
        if roll < 0.1 and self.loops < 2:
            self.loops, self.in_loop = self.loops + 1, True
            trips = self.choice([self.randint(2, 6), f"({self.variable()} & 7)"])
            body, self.in_loop = self.block(), False
            return f"for (int32_t i = 0, n = {trips}; i < n; i++) {body}"
        if roll < 0.2:
            otherwise = f" else {self.block()}" if self.random() < 0.6 else ""
            return f"if {self.condition()} {self.block()}{otherwise}"
        if roll < 0.22:
            labels = [f"case {n}" for n in self.sample(range(8), self.randint(2, 5))] + ["default"]
            ends = [" break;"] * 3 + [" /* fall through */"]
            cases = "".join(f"    {c}: {self.update()}{self.choice(ends)}\n" for c in labels)
            return f"switch ({self.variable()} & 7) {{\n{cases}    }}"
        if roll < 0.45:
            return self.update()
        t, name = self.type(), f"v{len(self.variables)}"
        value = self.expression(self.choice([t, t, self.type()]), self.choice([1, 2, 2]))
        self.variables[name] = t
        return f"{t} {name} = {value};"

    def parameters(self, names):
        self.variables = {name: self.type() for name in names}
        return ", ".join(f"{t} {name}" for name, t in self.variables.items())

    def program(self):
        self.recent, self.helpers, self.loops, self.in_loop = [None], [], 0, False
        self.readable, self.writable = ["table0", "table1"], ["p", "q", "bytes", "array", "local"]
        lines = ["#include <stdint.h>", "#include <stdio.h>", ""]
        for name in self.readable:
            t = self.type()
            values = ", ".join(t.literal(self.constant(t)) for _ in range(8))
            lines.append(f"static const {t} {name}[8] = {{{values}}};")
        for name in ["helper0", "helper1"][: self.randint(1, 2)]:
            t, parameters = self.type(), self.parameters("xyz")
            lines.append(f"static {t} {name}({parameters}) {{ return {self.expression(t, 2)}; }}")
            self.helpers.append(name)

        cell, parameters = self.type(), self.parameters(["a0", "a1", "a2", "a3"])
        inputs = " ".join(f"{t} {v} = input({t.bits});" for v, t in self.variables.items())
        for name in ["g0", "g1"]:
            t = self.variables[name] = self.type()
            lines.append(f"{t} {name} = {t.literal(self.constant(t))};")
        lines.append(f"{cell} array[8];\n\n__attribute__((noinline))")
        pointers = f"{cell} *p, {cell} *q, uint8_t *bytes, uint64_t *out"
        lines.append(f"{self.type()} kernel({parameters}, {pointers}) {{")
        body = [f"{self.type()} local[8] = {{a0, a1, a2, a3, p[0], q[1], g0, g1}};"]
        self.readable = self.readable * 2 + self.writable
        body += [self.statement() for _ in range(self.randint(10, 25))]
        results = [v for v in self.variables if v[0] != "g"] + [f"local[{i}]" for i in range(8)]
        body.append(" ".join(f"out[{i}] = {v};" for i, v in enumerate(results)))
        body.append(f"return {self.expression(self.type(), 1)};")
        lines += [f"    {line}" for line in body] + ["}"]
        fields = {"state": self.getrandbits(32), "cell": cell, "bits": cell.bits}
        return "\n".join(lines) + "\n" + MAIN % dict(fields, inputs=inputs, outputs=len(results))


def generate(seed, is_wide=False):
    """Return the source of a C program; the same seed always gives the same program."""
    generator = Generator(seed)
    generator.is_wide = is_wide
    return generator.program()


if __name__ == "__main__":
    print(generate(int(sys.argv[1])), end="")
