"""The word operations from which instructions are built.

Each is total on 32-bit words: shift amounts wrap, a comparison gives 0 or 1, and a lookup past the
end of its table gives 0. `native/src/operation.rs` executes them.
"""

from dataclasses import dataclass

WORD_MASK = 0xFFFFFFFF


@dataclass(frozen=True)
class Operation:
    name: str
    arity: int
    area: float
    """Gate equivalents at the full 32 bits."""
    delay: float
    """In delays of a 32-bit adder."""
    c: str
    """An expression over `uint32_t` operands; a shift amount arrives already wrapped."""
    llvm: str
    """Instructions, separated by `;`, of which the last defines `{r}`."""
    verilog: str
    """An expression over 32-bit wires, in which a shift amount is five bits wide. The functions
    that it may call are in `autoise/hardware/verilog_functions.py`. Additions and products
    are instead written as terms of sums."""
    commutes: bool = False
    shift_operand: int | None = None


def _binary(name: str, area: float, delay: float, symbol: str, commutes: bool = True) -> Operation:
    llvm = f"{{r}} = {name} i32 {{0}}, {{1}}"
    infix = f"{{0}} {symbol} {{1}}"
    return Operation(name, 2, area, delay, infix, llvm, infix, commutes)


def _shift(name: str, c: str, verilog: str) -> Operation:
    llvm = f"{{r}} = {name} i32 {{0}}, {{1}}"
    return Operation(name, 2, 352, 0.75, c, llvm, verilog, shift_operand=1)


def _high_product(name: str, extend: str, c: str) -> Operation:
    llvm = (
        f"{{r}}.a = {extend} i32 {{0}} to i64; {{r}}.b = {extend} i32 {{1}} to i64; "
        "{r}.p = mul i64 {r}.a, {r}.b; {r}.h = lshr i64 {r}.p, 32; {r} = trunc i64 {r}.h to i32"
    )
    return Operation(name, 2, 15507, 3.21, f"(uint32_t)({c} >> 32)", llvm, "", commutes=True)


def _compare(name: str, c: str, test: str) -> Operation:
    llvm = f"{{r}}.c = icmp {name} i32 {{0}}, {{1}}; {{r}} = zext i1 {{r}}.c to i32"
    verilog = f"{{{{31'd0, {test}}}}}"
    is_equality = name in ("eq", "ne")
    area, delay = (107, 0.43) if is_equality else (182, 0.61)
    return Operation(name, 2, area, delay, f"(uint32_t)({c})", llvm, verilog, is_equality)


def _extremum(name: str, c_test: str, verilog_test: str) -> Operation:
    llvm = f"{{r}} = call i32 @llvm.{name}.i32(i32 {{0}}, i32 {{1}})"
    c, verilog = (f"{test} ? {{0}} : {{1}}" for test in (c_test, verilog_test))
    return Operation(name, 2, 367, 1.02, c, llvm, verilog, commutes=True)


def _unary(
    name: str, area: float, delay: float, c: str, intrinsic: str, flag: str = ""
) -> Operation:
    llvm = f"{{r}} = call i32 @llvm.{intrinsic}.i32(i32 {{0}}{flag})"
    return Operation(name, 1, area, delay, c, llvm, f"{name}_of({{0}})")


_TOTAL = ", i1 false"

_TABLE = (
    Operation("const", 1, 0, 0, "{0}", "{r} = or i32 {0}, 0", "{0}"),
    _binary("add", 536, 1.00, "+"),
    _binary("sub", 588, 1.03, "-", commutes=False),
    _binary("mul", 7914, 2.87, "*"),
    _high_product("mulhu", "zext", "(uint64_t){0} * {1}"),
    _high_product("mulhs", "sext", "(int64_t)(int32_t){0} * (int32_t){1}"),
    _binary("and", 43, 0.09, "&"),
    _binary("or", 43, 0.09, "|"),
    _binary("xor", 75, 0.12, "^"),
    _shift("shl", "{0} << {1}", "{0} << {1}"),
    _shift("lshr", "{0} >> {1}", "{0} >> {1}"),
    _shift("ashr", "(uint32_t)((int32_t){0} >> {1})", "$signed({0}) >>> {1}"),
    Operation(
        "funnel",
        3,
        629,
        0.75,
        "(uint32_t)(((uint64_t){0} << 32 | {1}) << {2} >> 32)",
        "{r} = call i32 @llvm.fshl.i32(i32 {0}, i32 {1}, i32 {2})",
        "funnel({0}, {1}, {2})",
        shift_operand=2,
    ),
    _compare("eq", "{0} == {1}", "{0} == {1}"),
    _compare("ne", "{0} != {1}", "{0} != {1}"),
    _compare("ult", "{0} < {1}", "below({0}, {1})"),
    _compare("uge", "{0} >= {1}", "!below({0}, {1})"),
    _compare("slt", "(int32_t){0} < (int32_t){1}", "$signed({0}) < $signed({1})"),
    _compare("sge", "(int32_t){0} >= (int32_t){1}", "$signed({0}) >= $signed({1})"),
    Operation(
        "select",
        3,
        99,
        0.35,
        "{0} ? {1} : {2}",
        "{r}.s = icmp ne i32 {0}, 0; {r} = select i1 {r}.s, i32 {1}, i32 {2}",
        "|{0} ? {1} : {2}",
    ),
    _extremum("umin", "{0} < {1}", "below({0}, {1})"),
    _extremum("umax", "{0} > {1}", "below({1}, {0})"),
    _extremum("smin", "(int32_t){0} < (int32_t){1}", "$signed({0}) < $signed({1})"),
    _extremum("smax", "(int32_t){0} > (int32_t){1}", "$signed({0}) > $signed({1})"),
    _unary("abs", 213, 0.83, "{0} >> 31 ? 0u - {0} : {0}", "abs", _TOTAL),
    _unary("popcount", 402, 1.84, "(uint32_t)__builtin_popcount({0})", "ctpop"),
    _unary("clz", 204, 0.79, "{0} ? (uint32_t)__builtin_clz({0}) : 32u", "ctlz", _TOTAL),
    _unary("ctz", 216, 0.83, "{0} ? (uint32_t)__builtin_ctz({0}) : 32u", "cttz", _TOTAL),
    _unary("bswap", 0, 0, "__builtin_bswap32({0})", "bswap"),
    _unary("bitreverse", 0, 0, "reverse_bits({0})", "bitreverse"),
    # Priced for 256 bytes. In software it is the load that it came from.
    Operation("lookup", 2, 687, 0.97, "{1}[{0}]", "", "table{1}({0})"),
)

OPERATIONS = {operation.name: operation for operation in _TABLE}

OPPOSITE_COMPARISON = {
    "eq": "ne",
    "ne": "eq",
    "ult": "uge",
    "uge": "ult",
    "slt": "sge",
    "sge": "slt",
}
