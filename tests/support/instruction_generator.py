"""Random RISC-V assembly for any variant, which prints every result and every exception flag."""

import random
import struct

from autoise.targets.riscv.isa import Variant

EXIT = "li a0, 0\nli a7, 93\necall\n"
MODES = ["rne", "rtz", "rdn", "rup", "rmm"]
ATOMICS = [
    "amoswap",
    "amoadd",
    "amoxor",
    "amoand",
    "amoor",
    "amomin",
    "amomax",
    "amominu",
    "amomaxu",
]

# By extension: the forms at either width, and those that only RV64 has. A form is some mnemonics
# and their operands, whose letters `Sequence.operand` explains.
FORMS = {
    "i": (
        {
            "add sub sll slt sltu xor srl sra or and": "d, x, x",
            "addi slti sltiu xori ori andi": "d, x, i",
            "slli srli srai": "d, x, n",
            "lui auipc": "d, u",
            "lb lh lw lbu lhu": "d, m",
            "sb sh sw": "x, m",
        },
        {
            "addw subw sllw srlw sraw": "d, x, x",
            "addiw": "d, x, i",
            "slliw srliw sraiw": "d, x, w",
            "ld lwu": "d, m",
            "sd": "x, m",
        },
    ),
    "m": (
        {"mul mulh mulhsu mulhu div divu rem remu": "d, x, x"},
        {"mulw divw divuw remw remuw": "d, x, x"},
    ),
    "a": (
        {" ".join(f"{name}.w" for name in [*ATOMICS, "sc"]): "d, x, a", "lr.w": "d, a"},
        {" ".join(f"{name}.d" for name in ATOMICS): "d, x, a"},
    ),
    "zba": (
        {"sh1add sh2add sh3add": "d, x, x"},
        {"add.uw sh1add.uw sh2add.uw sh3add.uw": "d, x, x", "slli.uw": "d, x, n"},
    ),
    "zbb": (
        {
            "andn orn xnor min minu max maxu rol ror": "d, x, x",
            "clz ctz cpop sext.b sext.h zext.h orc.b rev8": "d, x",
            "rori": "d, x, n",
        },
        {"rolw rorw": "d, x, x", "clzw ctzw cpopw": "d, x", "roriw": "d, x, w"},
    ),
    "zbs": ({"bclr bext binv bset": "d, x, x", "bclri bexti binvi bseti": "d, x, n"}, {}),
    "f": (
        {
            "flw": "g, m",
            "fsw": "f, m",
            "fmv.x.w": "d, f",
            "fmv.w.x": "g, x",
            "csrrw csrrs csrrc": "d, c, x",
            "csrrwi csrrsi csrrci": "d, c, w",
        },
        {},
    ),
    "d": (
        {"fld": "g, m", "fsd": "f, m", "fcvt.s.d": "g, f, r", "fcvt.d.s": "g, f"},
        {"fmv.x.d": "d, f", "fmv.d.x": "g, x"},
    ),
}


def float_forms(letter, is_wide):
    """The arithmetic of the format `s` or `d`."""
    forms = {
        "fadd.? fsub.? fmul.? fdiv.?": "g, f, f, r",
        "fmadd.? fmsub.? fnmsub.? fnmadd.?": "g, f, f, f, r",
        "fsqrt.?": "g, f, r",
        "fsgnj.? fsgnjn.? fsgnjx.? fmin.? fmax.?": "g, f, f",
        "feq.? flt.? fle.?": "d, f, f",
        "fclass.?": "d, f",
        "fcvt.w.? fcvt.wu.?" + " fcvt.l.? fcvt.lu.?" * is_wide: "d, f, r",
        "fcvt.?.w fcvt.?.wu": "g, x, r" if letter == "s" else "g, x",
        "fcvt.?.l fcvt.?.lu" * is_wide: "g, x, r",
    }
    return {names.replace("?", letter): operands for names, operands in forms.items()}


def mnemonics(forms):
    return [(name, operands) for names, operands in forms.items() for name in names.split()]


def corner_integer(source, bits):
    near = source.choice([0, 1 << 7, 1 << 31, 1 << 32, 1 << 63, 1 << source.randrange(bits)])
    others = [source.getrandbits(bits), source.getrandbits(32), -source.getrandbits(31)]
    return source.choice([near + source.randint(-1, 1), -near, source.choice(others)]) % 2**bits


def corner_float(source, letter):
    """As its bits."""
    width, fraction = (8, 23) if letter == "s" else (11, 52)
    top, bias = 2**width - 1, 2 ** (width - 1) - 1
    near = source.choice([0, 0, top, top, bias, bias, bias // 2, bias + 31, bias + 63, fraction])
    exponent = source.choice([near, near + source.randint(-2, 2), source.randint(0, top)])
    ones, shift = 2**fraction - 1, source.randrange(fraction)
    runs = [0, 0, 1, ones, ones - 1, ones >> shift, ones << shift, 1 << shift]
    bits = source.choice([*runs, *[source.getrandbits(fraction)] * 3]) & ones
    return (source.getrandbits(1) << width | min(max(exponent, 0), top)) << fraction | bits


def float_operands(source, letter):
    """Three, often such that a result cancels, or lies at an end of the range."""
    real, whole = ("<f", "<I") if letter == "s" else ("<d", "<Q")
    size = struct.calcsize(whole)
    bits = [corner_float(source, letter) for _ in range(3)]
    a, b, _ = (struct.unpack(real, struct.pack(whole, each))[0] for each in bits)
    tiny, huge = (
        (2.0**-126, 3.4028234e38) if letter == "s" else (2.0**-1022, 1.7976931348623157e308)
    )
    end = source.choice([tiny, huge])
    aims = [(1, -a), (2, -a * b), (1, end / (a or 1)), (1, a / end), (0, b * b), (2, end)]
    place, value = source.choice(aims)
    if source.random() < 0.6 and abs(value) <= huge:
        aimed = struct.unpack(whole, struct.pack(real, value))[0]
        bits[place] = (aimed + source.choice([0, 0, 1, -1])) % 2 ** (8 * size)
    return bits


def _program(lines, data, printed):
    """x30 walks over what is printed."""
    return "\n".join(
        [
            *(".option norelax", ".globl _start", "_start:", "la x30, results", *lines),
            *("li a0, 1", "la a1, results", "sub a2, x30, a1", "li a7, 64", "ecall", EXIT),
            *(".data", ".balign 8", "data:", *(f".8byte {value}" for value in data)),
            *(".bss", ".balign 8", f"results: .zero {printed}\n"),
        ]
    )


def float_table(isa, letter, seed, count):
    """Each operation of a format in each rounding mode, on `count` sets of operands. It runs with
    no flag set, and again after an inexact result."""
    source, (bits, extensions) = random.Random(seed), Variant.parse(isa)
    kind, whole = ("d" if "d" in extensions else "w"), ("d" if bits == 64 else "w")
    forms = float_forms(letter, bits == 64) | ({"fcvt.s.d": "g, f, r"} if letter == "d" else {})
    load = "flw" if letter == "s" else "fld"
    lines = ["la x31, data", f"li x29, {count}", "2:", f"l{whole} x5, 24(x31)"]
    lines += [f"{load} f{number}, {8 * number}(x31)" for number in range(3)]
    cases = 0
    for name, operands in mnemonics(forms):
        for mode, flags in [*((mode, 0) for mode in MODES), ("rne", 1), ("rup", 1)]:
            sources = iter(["f0", "f1", "f2"])
            named = {"g": "f4", "d": "x6", "x": "x5", "r": mode}
            listed = ", ".join(named.get(each) or next(sources) for each in operands.split(", "))
            kept = f"fs{kind} f4" if operands[0] == "g" else f"s{whole} x6"
            lines += [f"fsflagsi {flags}", f"{name} {listed}", f"{kept}, 0(x30)", "frflags x7"]
            lines += ["sb x7, 8(x30)", "addi x30, x30, 16"]
            cases += 1
    lines += ["addi x31, x31, 32", "addi x29, x29, -1", "beqz x29, 3f", "j 2b", "3:"]
    rows = ((*float_operands(source, letter), corner_integer(source, 64)) for _ in range(count))
    return _program(lines, [value for row in rows for value in row], 16 * cases * count)


class Sequence:
    """Every instruction of a variant, several times over in a random order."""

    def __init__(self, isa, seed):
        self.source, (self.bits, self.extensions) = random.Random(seed), Variant.parse(isa)
        self.is_wide = self.bits == 64
        self.letters = "s" * ("f" in self.extensions) + "d" * ("d" in self.extensions)

    def text(self, rounds):
        source, forms = self.source, {}
        for extension in sorted(self.extensions & FORMS.keys()):
            forms |= FORMS[extension][0] | (FORMS[extension][1] if self.is_wide else {})
        for letter in self.letters:
            forms |= float_forms(letter, self.is_wide)
        steps = [self.plain(*form) for _ in range(rounds) for form in mnemonics(forms)]
        steps += [step for _ in range(rounds) for step in self.transfers()]
        if "c" in self.extensions:
            steps += [step for _ in range(2 * rounds) for step in self.compressed()]
        source.shuffle(steps)
        lines = [f"li x{number}, {source.getrandbits(self.bits)}" for number in range(1, 30)]
        lines += [f"fmv.w.x f{number}, x{number}" for number in range(30) if self.letters]
        lines += ["la x31, data + 128", *steps]
        for offset in range(-128, 640, 4):
            lines += [f"lw x5, {offset}(x31)", self.kept("x5")]
        return _program(lines, [source.getrandbits(64) for _ in range(96)], 32 * len(lines))

    def kept(self, register):
        if register[0] == "x":
            store = "sd" if self.is_wide else "sw"
        else:
            store = "fsd" if "d" in self.letters else "fsw"
        flags = "frcsr x29; sb x29, 8(x30); " * bool(self.letters)
        return f"{store} {register}, 0(x30); {flags}addi x30, x30, 16"

    def filled(self, register, letter="s"):
        """Code that gives a register a corner value, or now and then leaves what it has."""
        source = self.source
        if source.random() < 0.2:
            return ""
        if register[0] == "x":
            return f"li {register}, {corner_integer(source, self.bits)}; "
        value = corner_float(source, letter)
        halves = f"li x29, {value % 2**32}; sw x29, 0(x30); li x29, {value >> 32}; sw x29, 4(x30)"
        return f"{halves}; {'flw' if letter == 's' else 'fld'} {register}, 0(x30); "

    def operand(self, kind):
        """`d` and `g` are written, and `x` and `f` read."""
        source = self.source
        return {
            **dict.fromkeys("dx", f"x{source.randrange(29)}"),
            **dict.fromkeys("gf", f"f{source.randrange(30)}"),
            "i": source.choice([-2048, -1, 0, 2047, source.randint(-2048, 2047)]),
            "n": source.randrange(self.bits),
            "w": source.randrange(32),
            "u": source.getrandbits(20),
            "m": f"{source.randint(-120, 120)}(x31)",
            "a": "(x31)",
            "c": source.choice(["fflags", "frm", "fcsr"]),
            "r": source.choice([*MODES, "dyn", "dyn"]),
        }[kind]

    def plain(self, name, form):
        kinds = form.split(", ")
        operands = [*map(self.operand, kinds)]
        read = (each for kind, each in zip(kinds, operands, strict=True) if kind in "xf")
        before = "".join(self.filled(each, "d" if name[-1] == "d" else "s") for each in read)
        if "r" in kinds:
            before += f"fsrmi {self.source.randrange(5)}; fsflagsi {self.source.randrange(2)}; "
        if name == "ctzw":
            # If the low word is zero, QEMU 7 goes on counting in the high one.
            before += "slli {0}, {0}, 32; srli {0}, {0}, 32; ".format(operands[1])
        if name == "sc.w" and self.source.random() < 0.7:
            before += "lr.w x0, (x31); "
        return f"{before}{name} {', '.join(map(str, operands))}; {self.kept(operands[0])}"

    def jumping(self, jump, reach, linked="x0"):
        """Forwards or backwards to the label 1, over illegal code."""
        gap = f".zero {4 * self.source.randrange(reach // 4 - 8)}"
        forwards = f"{jump.replace('?', 'f')}; li x29, 5; j 2f; {gap}; 1: li x29, 7; 2:"
        backwards = f"j 3f; 1: li x29, 7; j 2f; {gap}; 3: {jump.replace('?', 'b')}; li x29, 5; 2:"
        jumps = self.source.choice([forwards, backwards])
        return f"{jumps} {self.kept('x29')}; {self.kept(linked)}"

    def transfers(self):
        for name in ["beq", "bne", "blt", "bge", "bltu", "bgeu"]:
            a, b = self.operand("x"), self.operand("x")
            yield self.filled(a) + self.filled(b) + self.jumping(f"{name} {a}, {b}, 1?", 4096)
        rd = self.operand("d")
        yield self.jumping(f"jal {rd}, 1?", 8192, rd)
        yield self.jumping(f"la x1, 1? + 9; jalr {rd}, -8(x1)", 64, rd)

    def compressed(self):
        source, pick = self.source, self.source.randrange

        def computing(name, rd, operand):
            before = self.filled(rd) + (self.filled(operand) if str(operand)[0] == "x" else "")
            return f"{before}c.{name} {rd}, {operand}; {self.kept(rd)}"

        def low(file="x"):
            return f"{file}{pick(8, 16)}"

        def any_(file="x"):
            return f"{file}{pick(3, 29)}"

        def small():
            return source.choice([pick(-32, 0), pick(1, 32)])

        for name in ["sub", "xor", "or", "and"] + ["addw", "subw"] * self.is_wide:
            yield computing(name, low(), low())
        for name in ["addi", "li"] + ["addiw"] * self.is_wide:
            yield computing(name, any_(), small())
        yield from (computing(name, any_(), any_()) for name in ("mv", "add"))
        yield from (computing(name, low(), pick(1, self.bits)) for name in ("srli", "srai"))
        yield computing("slli", any_(), pick(1, self.bits))
        yield computing("andi", low(), small())
        yield computing("lui", any_(), small() % 2**20)
        yield computing("addi16sp", "x2", 16 * small())
        yield computing("addi4spn", low(), f"sp, {4 * pick(1, 256)}")
        yield "c.nop"

        accesses = [("?w", "x", 4), *[("?d", "x", 8)] * self.is_wide]
        accesses += [("f?w", "f", 4)] * ("s" in self.letters and not self.is_wide)
        accesses += [("f?d", "f", 8)] * ("d" in self.letters)
        for name, file, size in accesses:
            for way in "ls":
                for end, data, base, count in (
                    ("", low(file), low(), 32),
                    ("sp", any_(file), "x2", 64),
                ):
                    access = f"c.{name.replace('?', way)}{end} {data}, {size * pick(count)}({base})"
                    yield f"{self.filled(data)}mv {base}, x31; {access}; {self.kept(data)}"

        for name in ("beqz", "bnez"):
            tested = low()
            yield f"li {tested}, {pick(2)}; " + self.jumping(f"c.{name} {tested}, 1?", 256)
        for name in ["j"] + ["jal"] * (not self.is_wide):
            yield self.jumping(f"c.{name} 1?", 2048, "x1")
        for name, base in (("jr", any_()), ("jalr", source.choice(["x1", any_()]))):
            yield self.jumping(f"la {base}, 1?; c.{name} {base}", 64, "x1")
        # Data that looks like the start of a word, and then `c.li x9, 3` as a word's second half.
        yield f"j 1f; .2byte 0xffff; 1: c.li x9, 1; {self.kept('x9')}"
        yield f"j 1f + 2; 1: lui x8, 0x448d0; {self.kept('x9')}"
