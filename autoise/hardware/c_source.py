"""An instruction as a C function."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autoise.hardware.primitives import EXPRESSIONS, Operand, Primitive, primitives_of
from autoise.ir.operations import OPPOSITE_COMPARISON, WORD_MASK
from autoise.model.instruction import Datapath, Instruction, state_registers
from autoise.model.memory import AccessPorts
from autoise.model.ports import Ports

_MAX_EXPRESSION = 64

# In these, `a`, `b` and `c` are the arguments, `signed_a` and `signed_b` are those as signed
# numbers, and `type` is the result's.
_TEMPLATES = EXPRESSIONS | {
    "ashr": "({type})({signed_a} >> {b})",
    "fshl": "(uint32_t)(((uint64_t){a} << 32 | {b}) << {c} >> 32)",
    "ult": "{a} < {b}",
    "uge": "{a} >= {b}",
    "umin": "{a} < {b} ? {a} : {b}",
    "umax": "{a} > {b} ? {a} : {b}",
    "select": "{a} ? {b} : {c}",
    "zext": "({type}){a}",
    "sext": "({type}){signed_a}",
    "trunc": "({type}){a}",
    "abs": "{a} >> 31 ? 0u - {a} : {a}",
    "ctpop": "(uint32_t)__builtin_popcount({a})",
    "ctlz": "{a} ? (uint32_t)__builtin_clz({a}) : 32u",
    "cttz": "{a} ? (uint32_t)__builtin_ctz({a}) : 32u",
    "bswap": "__builtin_bswap32({a})",
}


class Environment(NamedTuple):
    """How an instruction's C reaches its state and memory."""

    state_prefix: str = ""
    load: str = "*(const {type} *)(uintptr_t){address}"
    store: str = "*({type} *)(uintptr_t){address} = {value}"
    parameters: tuple[str, ...] = ()
    """Before its own."""


def c_function(name: str, datapath: Datapath) -> str:
    """Needs only `<stdint.h>`. A single result is returned; several go to `y0`, `y1` and so on."""
    return c_of(Instruction(name=name, latency=1, area=0, datapath=datapath))


def c_of(instruction: Instruction) -> str:
    """Like `c_function`, but state is in the variables `state0`, `state1` and so on."""
    # C lets a static variable be declared again, so several of these can share a file.
    numbers = [f"state{number}" for number, _ in state_registers([instruction])]
    declared = [", ".join(numbers)] if instruction.repetition and numbers else numbers
    state = "".join(f"static uint32_t {names};\n" for names in declared)
    return state + c_definition(instruction.name, instruction, Environment())


def c_definition(name: str, instruction: Instruction, around: Environment) -> str:
    """The function alone."""
    datapath, ports, prefix = instruction.datapath, instruction.ports, around.state_prefix
    writer = _ExpressionWriter(instruction, around)
    steps = datapath.outputs[: ports.outputs + len(instruction.state_writes)]
    results = [writer.expressions[f"t{step}"] for step in steps]
    # State is copied first, so that no result sees what another has written.
    lines = [
        f"uint32_t x{index} = {prefix}state{register.number};"
        for index, register in enumerate(instruction.state_reads, ports.inputs)
    ]
    lines += writer.statements
    for register, result in zip(instruction.state_writes, results[ports.outputs :], strict=True):
        if register.bits < 32:
            result = f"{_bracketed(result)} & {register.mask:#x}u"
        lines.append(f"{prefix}state{register.number} = {result};")
    if loop := instruction.repetition:
        lines = [
            "uint32_t more = 1;",
            f"for (uint32_t turn = 0; more && turn < {loop.iterations}; turn++) {{",
            *(f"    {line}" for line in (*lines, f"more = {results[0]};")),
            "}",
            "return more;",
        ]
    elif ports.outputs == 1:
        lines.append(f"return {results[0]};")
    else:
        lines += [f"*y{index} = {results[index]};" for index in range(ports.outputs)]
    tables = [_table(index, table) for index, table in enumerate(datapath.tables) if table]
    body = textwrap.indent("\n".join(tables + lines), "    ")
    signature = c_signature(name, ports, datapath.immediate_bits > 0, around.parameters)
    return f"static inline {signature}\n{{\n{body}\n}}"


def c_signature(
    name: str, ports: Ports, has_immediate: bool = False, leading: Sequence[str] = ()
) -> str:
    parameters = [*leading, *(f"uint32_t x{index}" for index in range(ports.inputs))]
    parameters += ["uint32_t imm"] if has_immediate else []
    if ports.outputs > 1:
        parameters += [f"uint32_t *y{index}" for index in range(ports.outputs)]
    kind = "uint32_t" if ports.outputs == 1 else "void"
    return f"{kind} {name}({', '.join(parameters) or 'void'})"


def c_type(width: int) -> str:
    """Of a variable that holds a value of this width, with zeros above it."""
    return "uint64_t" if width > 32 else "uint32_t"


def c_template(primitive: Primitive) -> str:
    """An expression of `{0}`, `{1}` and `{2}`, given a shift amount that is in range."""
    op, width, operand_width = primitive.op, primitive.width, primitive.widths[0]
    if op == "zext" and width == operand_width:
        return "{0}"
    signed = {"signed_a": _signed("{0}", operand_width), "signed_b": _signed("{1}", operand_width)}
    template = _TEMPLATES[op].format(a="{0}", b="{1}", c="{2}", type=c_type(width), **signed)
    if op in OPPOSITE_COMPARISON and width > 1:
        return f"({c_type(width)})({template})"
    if op in ("add", "sub", "mul", "shl", "ashr", "sext", "trunc") and width % 32:
        return f"(({template}) & {2**width - 1:#x}u)"
    return template


def _signed(value: str, width: int) -> str:
    unsigned, spare_bits = c_type(width), -width % 32
    if not spare_bits:
        return f"({unsigned[1:]}){value}"
    return f"(({unsigned[1:]})(({unsigned}){value} << {spare_bits}) >> {spare_bits})"


class _ExpressionWriter:
    """Writes each value inside its user, unless it has several or the line would grow too long."""

    def __init__(self, instruction: Instruction, around: Environment) -> None:
        self.statements: list[str] = []
        self.expressions: dict[Operand, str] = {}
        self._datapath = datapath = instruction.datapath
        self._variables = itertools.count()
        steps = [primitives_of(f"t{index}", *step) for index, step in enumerate(datapath.steps)]
        self._primitives: dict[Operand, Primitive] = {p.name: p for own in steps for p in own}
        uses = Counter(arg for primitive in self._primitives.values() for arg in primitive.args)
        unread = {
            p.condition for p in instruction.access_ports if not instruction.is_conditional(p)
        }
        uses.update(f"t{step}" for port, step in enumerate(datapath.outputs) if port not in unread)
        for item in instruction.in_order():
            if isinstance(item, AccessPorts):
                self.statements.append(self._access(item, item.condition not in unread, around))
                continue
            for primitive in steps[item]:
                self.expressions[primitive.name] = self._expression(primitive)
                if uses[primitive.name] > 1:
                    self._give_variable(primitive.name)

    def _access(self, ports: AccessPorts, is_conditional: bool, around: Environment) -> str:
        def output(port: int) -> str:
            return self.expressions[f"t{self._datapath.outputs[port]}"]

        type_, address = f"uint{8 * ports.access.size}_t", _bracketed(output(ports.address))
        if ports.access.stores:
            value = output(ports.data)
            value = value if ports.access.size == 4 else f"({type_}){_bracketed(value)}"
            store = around.store.format(type=type_, address=address, value=value)
            return f"if ({output(ports.condition)}) {store};" if is_conditional else f"{store};"
        load = around.load.format(type=type_, address=address)
        if is_conditional:
            load = f"{_bracketed(output(ports.condition))} ? {load} : 0u"
        return f"uint32_t x{ports.data} = {load};"

    def _declare(self, expression: str, width: int = 32) -> str:
        variable = f"t{next(self._variables)}"
        self.statements.append(f"{c_type(width)} {variable} = {expression};")
        return variable

    def _give_variable(self, arg: Operand) -> None:
        if arg in self.expressions and not self.expressions[arg].isidentifier():
            width = self._primitives[arg].width
            self.expressions[arg] = self._declare(self.expressions[arg], width)

    def _expression(self, primitive: Primitive) -> str:
        template = self._template(primitive)
        for place, arg in enumerate(primitive.args):
            if template.count(f"{{{place}}}") > 1:
                self._give_variable(arg)
        for longest in sorted(primitive.args, key=lambda arg: -len(self._operand(arg))):
            if len(self._fill(template, primitive)) > _MAX_EXPRESSION:
                self._give_variable(longest)
        return self._fill(template, primitive)

    def _template(self, primitive: Primitive) -> str:
        match primitive.op, primitive.width, primitive.args:
            case "fshl", _, (_, _, int(amount)) if 0 < amount < 32:
                return f"{{0}} << {amount} | {{1}} >> {32 - amount}"
            case "fshl", _, (high, low, str()) if high == low:
                return "{0} << {2} | {0} >> (-{2} & 31)"
            case "xor", 32, (_, int(mask)) if mask == WORD_MASK:
                return "~{0}"
            case "add", 32, (_, int(amount)) if amount > WORD_MASK - 0xFFFF:
                return f"{{0}} - {self._operand(-amount & WORD_MASK)}"
            case "bitreverse", _, (arg,):
                # GCC has no built-in for it, so the bits of each byte change places first.
                self._give_variable(arg)
                x = self._operand(arg)
                for shift, bits in ((1, "0x55555555u"), (2, "0x33333333u"), (4, "0x0f0f0f0fu")):
                    x = self._declare(f"({x} >> {shift} & {bits}) | ({x} & {bits}) << {shift}")
                return _TEMPLATES["bswap"].format(a=x)
            case "lookup", _, (_, int(table)):
                entries = len(self._datapath.tables[table])
                return f"{{0}} < {entries} ? table{table}[{{0}}] : 0u" if entries else "0u"
        return c_template(primitive)

    def _fill(self, template: str, primitive: Primitive) -> str:
        sized = zip(primitive.args, primitive.widths, strict=True)
        operands = [self._operand(arg, width, primitive.op) for arg, width in sized]
        if place := primitive.shift_operand:
            amount, bits = primitive.args[place], primitive.widths[place]
            if isinstance(amount, int):
                operands[place] = str(amount % 2**bits)
            elif amount != "imm" or self._datapath.immediate_bits > bits:
                operands[place] = f"({operands[place]} & {2**bits - 1})"
        return template.format(*operands)

    def _operand(self, arg: Operand, width: int = 32, user: str = "") -> str:
        if isinstance(arg, int):
            return f"{arg:{'d' if arg < 100 else '#x'}}{'ull' if width > 32 else 'u'}"
        text = self.expressions.get(arg, arg)
        if text.isidentifier():
            return text
        op = self._primitives[arg].op
        binds_tightly = op in ("zext", "sext", "trunc") or op == user in ("and", "or", "xor")
        return text if binds_tightly else f"({text})"


def _bracketed(expression: str) -> str:
    return expression if expression.isidentifier() else f"({expression})"


def _table(index: int, entries: tuple[int, ...]) -> str:
    values = textwrap.fill(", ".join(f"{entry:#x}" for entry in entries), 88)
    declaration = f"static const uint32_t table{index}[{len(entries)}]"
    return f"{declaration} = {{\n{textwrap.indent(values, '    ')}\n}};"
