"""Random LLVM IR that is valid and well defined, but that no C compiler would write."""

import random

WIDTHS = [1, 3, 8, 16, 17, 24, 31, 32, 32, 33, 48, 64, 64, 128]
ODD_NAMES = ["a b", "a, b", "{0}", "a; b", "%a", "@f(", "label %a", "\\22", "\\0A", "é", "\\FF"]
ODD_NAMES += ["a = b", "a:", "#1", "!dbg !1", "]", "a)", "\\\\", "to i32", "$a.-", "{r}", "global "]
BINARY = ["add", "sub", "mul", "and", "or", "xor"]
PAIRED = ["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]
PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]


def generate(seed):
    return _Program(random.Random(seed)).text()


VARIABLE_KINDS = ["", "weak", "internal", "thread_local"]
ATTRIBUTES = ["", "nounwind", "align 8", 'section ".text.k"', "unnamed_addr", "comdat"]
ATTRIBUTES += ["alwaysinline", "prefix i32 7", "!note !0"]


class _Program:
    def __init__(self, source):
        self.source, self.lines, self.count = source, [], 0
        self.table, self.sink, self.helper, self.pair = (self.name(it) for it in "@@@%")
        self.values = []

    def name(self, sigil="%"):
        self.count += 1
        odd = f'"{self.count}{self.source.choice(ODD_NAMES)}"'
        return sigil + self.source.choice([f"v{self.count}", odd])

    def emit(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def value(self, width):
        name, own = self.source.choice(self.values[-5:])
        cast = "trunc" if own > width else self.source.choice(["zext", "sext"])
        return name if own == width else self.emit(f"{cast} i{own} {name} to i{width}")

    def step(self):
        source, emit = self.source, self.emit
        width = source.choice(WIDTHS)
        kind, a, b = f"i{width}", self.value(width), self.value(width)
        constant = source.getrandbits(width - 1) | 1
        b = source.choice([b, b, constant])
        both, pair, four = f"{kind} {a}, {kind} {b}", f"{{{kind}, i1}}", f"<4 x {kind}>"

        def amount():
            return source.choice([source.randrange(width), emit(f"and {kind} {b}, {width - 1}")])

        def selected():
            test = emit(f"icmp {source.choice(PREDICATES)} {kind} {a}, {b}")
            return f"select i1 {test}, {kind} {self.value(width)}, {kind} {constant}"

        def overflowed():
            name = source.choice(["uadd", "usub", "sadd", "ssub", "umul"])
            result = emit(f"call {pair} @llvm.{name}.with.overflow.{kind}({both})")
            low, flag = (emit(f"extractvalue {pair} {result}, {at}") for at in (0, 1))
            return f"select i1 {flag}, {kind} {a}, {kind} {low}"

        def vector():
            elements = emit(f"insertelement {four} splat ({kind} {constant}), {kind} {a}, i32 1")
            squares = emit(f"mul {four} {elements}, {elements}")
            return f"call {kind} @llvm.vector.reduce.add({four} {squares})"

        def looked_up():
            index = emit(f"and i32 {self.value(32)}, 3")
            place = emit(f"getelementptr {self.pair}, ptr {self.table}, i32 {index}, i32 1")
            entry = emit(f"zext i16 {emit(f'load i16, ptr {place}')} to i200")
            return f"trunc i200 {entry} to {kind}"

        def through_memory():
            self.lines.append(f"store volatile i32 {self.value(32)}, ptr {self.sink}")
            called = emit(
                f"call fastcc i32 {self.helper}(ptr {self.sink}, i8 signext {self.value(8)})"
            )
            return f"trunc i200 {emit(f'zext i32 {called} to i200')} to {kind}"

        def branched():
            start, left, right, join = (self.name() for _ in range(4))
            cases = f"i3 1, label {left} i3 2, label {left} i3 3, label {join}"
            chooser = self.value(3)
            self.lines += [f"br label {start}", f"{start[1:]}:"]
            self.lines += [f"switch i3 {chooser}, label {right} [{cases}]", f"{left[1:]}:"]
            self.lines += [f"store volatile i32 1, ptr {self.sink}", f"br label {join}"]
            self.lines += [f"{right[1:]}:", f"br label {join}", f"{join[1:]}:"]
            return f"phi {kind} [{a}, {left}], [{b}, {right}], [{constant}, {start}]"

        makers = [
            *[lambda: f"{source.choice(BINARY)} {kind} {a}, {b}"] * 3,
            lambda: f"{source.choice(['shl', 'lshr', 'ashr'])} {kind} {a}, {amount()}",
            lambda: f"{source.choice(['udiv', 'urem'])} {kind} {a}, {constant}",
            lambda: (
                f"{source.choice(['sdiv', 'srem'] * (width > 1) or ['or'])} {kind} {a}, {constant}"
            ),
            lambda: f"call {kind} @llvm.{source.choice(PAIRED)}.{kind}({both})",
            lambda: f"call {kind} @llvm.fsh{source.choice('lr')}.{kind}({both}, {kind} {amount()})",
            lambda: f"call {kind} @llvm.{source.choice(['ctpop', 'bitreverse'])}({kind} {a})",
            lambda: f"call {kind} @llvm.{source.choice(['ctlz', 'cttz', 'abs'])}({kind} {a}, i1 0)",
            lambda: f"freeze {kind} {a}",
            *[selected, overflowed, vector, looked_up, through_memory, branched],
        ]
        self.values.append((emit(source.choice(makers)()), width))
        self.total = emit(f"add i32 {emit(f'mul i32 {self.total}, 31')}, {self.value(32)}")
        self.values.append((self.total, 32))

    def text(self):
        first, second = self.total, _ = self.name(), self.name()
        self.values = [(first, 32), (second, 64)]
        for _ in range(25):
            self.step()
        entries = (f"{self.pair} {{i8 1, i16 {self.source.getrandbits(15)}}}" for _ in range(4))
        body = "\n".join(self.lines)
        choice = self.source.choice
        table, sink = choice(["", "private", "internal"]), choice(VARIABLE_KINDS)
        helper, attribute = choice(["", "internal", "weak", "dso_local"]), choice(ATTRIBUTES)
        return f"""
{self.pair} = type {{i8, i16}}
{self.table} = {table} constant [4 x {self.pair}] [{", ".join(entries)}]
{self.sink} = {sink} global i32 0
@result = global i32 0
define {helper} fastcc i32 {self.helper}(ptr, i8 signext) noinline {{
  %3 = load i32, ptr %0
  %4 = sext i8 %1 to i32
  %5 = xor i32 %3, %4
  ret i32 %5
}}
define i32 @kernel(i32 {first}, i64 {second}) {attribute} {{
{body}
ret i32 {self.total}
}}
$kernel = comdat any
!0 = !{{}}
define i32 @main() {{
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [1, %entry], [%new, %loop]
  %wide = sext i32 %sum to i64
  %other = mul i64 %wide, 6364136223846793005
  %got = call i32 @kernel(i32 %sum, i64 %other)
  %new = add i32 %got, %i
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 40
  br i1 %more, label %loop, label %end
end:
  store i32 %new, ptr @result
  %status = and i32 %new, 127
  ret i32 %status
}}
"""
