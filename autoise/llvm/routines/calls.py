"""The calls of library routines in a function, also those that only the back end would make."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from autoise import ir
from autoise.ir import build

_MODES = {"float": "sf", "double": "df", "fp128": "tf", "i32": "si", "i64": "di", "i128": "ti"}
_LIBM_SUFFIXES = {"float": "f", "double": "", "fp128": "l"}
_LIBM_NAMES = {"frem": "fmod", "minnum": "fmin", "maxnum": "fmax"}
_DIVISIONS = {"sdiv": "div", "udiv": "udiv", "srem": "mod", "urem": "umod"}
_CONVERSIONS = {
    "fpext": "__extend{}{}2",
    "fptrunc": "__trunc{}{}2",
    "fptosi": "__fix{}{}",
    "fptoui": "__fixuns{}{}",
    "sitofp": "__float{}{}",
    "uitofp": "__floatun{}{}",
}
# The routine for each predicate, and how its result then compares with zero.
_COMPARISONS = {
    **{"oeq": ("eq", "eq"), "une": ("ne", "ne"), "uno": ("unord", "ne"), "ord": ("unord", "eq")},
    **{"olt": ("lt", "slt"), "ole": ("le", "sle"), "ogt": ("gt", "sgt"), "oge": ("ge", "sge")},
    **{"uge": ("lt", "sge"), "ugt": ("le", "sgt"), "ule": ("gt", "sle"), "ult": ("ge", "slt")},
}
# In bytes. The back end may write out a copy that is no longer.
_SHORT_COPY = 64

Caller = Callable[..., ir.Operand | None]
"""From a routine's name, its result's type and its arguments to a call, if there may be one."""


def routines_called(functions: Collection[ir.Function]) -> Iterator[str]:
    """Those that they may call, on a core that lacks an instruction for the operation."""
    names: list[str] = []

    def noted(name: str, *_: object) -> None:
        names.append(name)

    for function in functions:
        for node in function.nodes:
            if isinstance(node, ir.Call) and node.callee:
                names.append(node.callee)
            else:
                _as_calls(node, noted, ir.I32)
    own = {function.name for function in functions}
    return (name for name in dict.fromkeys(names) if name not in own)


def with_calls_of(function: ir.Function, copies: Mapping[str, ir.Function]) -> ir.Function:
    """It calls each of the copies wherever it would call the routine of that name."""

    def call(name: str, result: ir.Type, *args: ir.Operand) -> ir.Operand | None:
        copy = copies.get(name)
        if not copy or len(args) != len(copy.parameters) or not _suits(copy, result, args):
            return None
        return ir.Call(result, [ir.GlobalAddress(copy.name), *args])

    editor, location = ir.Editor(function), None
    for node in sorted(function.nodes, key=lambda node: not node.location):
        # The optimiser leaves some operations without a place, but a call must have one.
        location = _as_a_decision(node.location) if node.location else location
        if node.location and node.location.is_left_alone:
            continue
        if isinstance(node, ir.Call):
            copy = copies.get(node.callee or "")
            if copy and not node.must_be_last and _suits(copy, node.type, node.args[1:]):
                args = [ir.GlobalAddress(copy.name), *node.args[1:]]
                editor.change(node, args=args, location=location)
        elif isinstance(new := _as_calls(node, call, function.word_type), ir.Node):
            editor.replace(node, _placed(new, location))
    return editor.finished()


def _suits(copy: ir.Function, result: ir.Type, args: Sequence[ir.Operand]) -> bool:
    """Zig and clang may spell one calling convention in two ways, as for a struct."""
    given = [result, *map(ir.type_of, args)][: 1 + len(copy.parameters)]
    wanted = [copy.result, *(parameter.type for parameter in copy.parameters)]
    return [type_.name for type_ in given] == [type_.name for type_ in wanted]


def _as_a_decision(location: ir.Location) -> ir.Location:
    """A copy without places of its own takes the call's, and its branches need not become masks."""
    if not (origin := location.origin):
        return location
    return location._replace(origin=origin._replace(discriminator=origin.discriminator | 1))


def _placed(new: ir.Node, location: ir.Location | None) -> ir.Node:
    new.location = location
    for operand in new.operands:
        if operand.block is ir.NOWHERE:
            _placed(operand, location)
    return new


def _as_calls(node: ir.Node, call: Caller, size_type: ir.Type) -> ir.Operand | None:
    if not isinstance(node, ir.Arithmetic | ir.Cast | ir.Intrinsic) or not node.args:
        return None
    type_, mode = node.type, _MODES.get(node.type.name)
    match node.op:
        case "fadd" | "fsub" | "fmul" | "fdiv":
            return call(f"__{node.op[1:]}{mode}3", type_, *node.args)
        case "fmuladd":
            # Each is asked for, whether or not the other can be called.
            product = call(f"__mul{mode}3", type_, *node.args[:2])
            total = call(f"__add{mode}3", type_, product or node.args[0], node.args[2])
            return total if product else None
        case "fcmp":
            return _comparison(node, call)
        case op if op in _CONVERSIONS:
            return _conversion(node, call)
        case op if op in _DIVISIONS and not _needs_no_division(node):
            return call(f"__{_DIVISIONS[op]}{mode}3", type_, *node.args)
        case "memcpy" | "memmove" | "memset":
            return _block_operation(node, call, size_type)
        case op if type_.name in _LIBM_SUFFIXES and (
            op == "frem" or isinstance(node, ir.Intrinsic)
        ):
            return call(_LIBM_NAMES.get(op, op) + _LIBM_SUFFIXES[type_.name], type_, *node.args)
    return None


def _comparison(node: ir.Node, call: Caller) -> ir.Operand | None:
    """The result is a word, which on a 64-bit core may be declared as either type."""
    predicate = re.search(rf" ({'|'.join(_COMPARISONS)}) ", node.spelling)
    if not predicate:
        return None
    name, test = _COMPARISONS[predicate[1]]
    name = f"__{name}{_MODES.get(ir.type_of(node.args[0]).name)}2"
    result = call(name, ir.I32, *node.args) or call(name, ir.I64, *node.args)
    return result and build.op(test, result, 0)


def _conversion(node: ir.Node, call: Caller) -> ir.Operand | None:
    """A narrow integer goes by way of a signed word."""
    (value,), op, result = node.args, node.op, node.type
    if ir.type_of(value).kind == "integer" and ir.type_of(value).width < 32:
        value, op = build.cast(value, ir.I32, is_signed=op == "sitofp"), "sitofp"
    if result.kind == "integer" and result.width < 32:
        result, op = ir.I32, "fptosi"
    modes = [_MODES.get(type_.name) for type_ in (ir.type_of(value), result)]
    converted = call(_CONVERSIONS[op].format(*modes), result, value)
    return converted and build.cast(converted, node.type)


def _needs_no_division(node: ir.Node) -> bool:
    """The back end shifts for a power of two. For some other divisors it adds the two halves."""
    if not (divisor := ir.constant_of(node.args[1])):
        return False
    odd, half = divisor // (divisor & -divisor), 2 ** (node.type.width // 2)
    return odd == 1 or (node.op.startswith("u") and node.type.width > 32 and half % odd == 1)


def _block_operation(node: ir.Node, call: Caller, size_type: ir.Type) -> ir.Operand | None:
    to, source, size, is_volatile = node.args
    length = ir.constant_of(size)
    if ir.constant_of(is_volatile) or (length is not None and length <= _SHORT_COPY):
        return None
    source = build.cast(source, ir.I32) if node.op == "memset" else source
    return call(node.op, ir.type_of(to), to, source, build.cast(size, size_type))
