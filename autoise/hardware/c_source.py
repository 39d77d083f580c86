"""An instruction as a C function."""

import itertools
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autoise.hardware.primitives import EXPRESSIONS, Operand, Primitive, primitives_of
from autoise.ir.operations import OPPOSITE_COMPARISON, WIDTHS, mask_of
from autoise.model.datapath import Datapath
from autoise.model.instruction import Instruction, state_registers
from autoise.model.memory import AccessPorts
from autoise.model.ports import PortWidths

_MAX_EXPRESSION = 64

# In these, `a`, `b` and `c` are the arguments, `signed_a` and `signed_b` are those as signed
# numbers, and `type` and `width` are the result's.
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
    "abs": "{a} >> {top} ? 0u - {a} : {a}",
    "ctpop": "({type})__builtin_popcount{ll}({a})",
    "ctlz": "{a} ? ({type})__builtin_clz{ll}({a}) : {width}u",
    "cttz": "{a} ? ({type})__builtin_ctz{ll}({a}) : {width}u",
    "bswap": "__builtin_bswap{width}({a})",
}
# The second shift is in two parts, since C cannot shift by the whole width.
_WIDE_FUNNEL = "{0} << {2} | {1} >> 1 >> ({2} ^ 63)"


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
    names = defaultdict[str, list[str]](list)
    for number, bits in state_registers([instruction]):
        names[c_type(bits)].append(f"state{number}")
    state = "".join(
        f"static {type_} {declared};\n"
        for type_, own in names.items()
        for declared in ([", ".join(own)] if instruction.repetition else own)
    )
    return state + c_definition(instruction.name, instruction, Environment())


def c_definition(name: str, instruction: Instruction, around: Environment) -> str:
    """The function alone."""
    datapath, ports, prefix = instruction.datapath, instruction.ports, around.state_prefix
    writer = _ExpressionWriter(instruction, around)
    steps = datapath.outputs[: ports.outputs + len(instruction.state_writes)]
    results = [writer.expressions[f"t{step}"] for step in steps]
    # State is copied first, so that no result sees what another has written.
    input_widths, widths = datapath.input_widths, datapath.output_widths
    lines = [
        f"{c_type(input_widths[index])} x{index} = {prefix}state{register.number};"
        for index, register in enumerate(instruction.state_reads, ports.inputs)
    ]
    lines += writer.statements
    for index, register in enumerate(instruction.state_writes, ports.outputs):
        result = written(results[index], widths[index], register.bits)
        lines.append(f"{prefix}state{register.number} = {result};")
    if loop := instruction.repetition:
        lines = [
            f"{c_type(widths[0])} more = 1;",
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
    has_immediate = datapath.immediate_bits > 0
    signature = c_signature(name, instruction.port_widths, has_immediate, around.parameters)
    return f"static inline {signature}\n{{\n{body}\n}}"


def c_signature(
    name: str, widths: PortWidths, has_immediate: bool = False, leading: Sequence[str] = ()
) -> str:
    inputs, outputs = ([*map(c_type, side)] for side in widths)
    parameters = [*leading, *(f"{type_} x{index}" for index, type_ in enumerate(inputs))]
    parameters += ["uint32_t imm"] if has_immediate else []
    if len(outputs) > 1:
        parameters += [f"{type_} *y{index}" for index, type_ in enumerate(outputs)]
    kind = outputs[0] if len(outputs) == 1 else "void"
    return f"{kind} {name}({', '.join(parameters) or 'void'})"


def c_type(width: int) -> str:
    """Of a variable that holds a value of this width, with zeros above it."""
    return "__uint128_t" if width > 64 else "uint64_t" if width > 32 else "uint32_t"


def c_declaration(name: str, widths: Sequence[int]) -> str:
    """Of a variable of each width, called `name` with its number."""
    runs = itertools.groupby(enumerate(widths), key=lambda numbered: c_type(numbered[1]))
    return " ".join(f"{type_} {', '.join(f'{name}{n}' for n, _ in run)};" for type_, run in runs)


def written(result: str, width: int, bits: int) -> str:
    """A result of this width as a register of so many bits gets it: cut, or sign-extended."""
    if bits > width:
        result = f"(uint64_t)(int32_t){_bracketed(result)}"
    return result if bits in WIDTHS else f"{_bracketed(result)} & {mask_of(bits):#x}u"


def c_template(primitive: Primitive) -> str:
    """An expression of `{0}`, `{1}` and `{2}`, given a shift amount that is in range."""
    op, width, operand_width = primitive.op, primitive.width, primitive.widths[0]
    if op == "zext" and width == operand_width:
        return "{0}"
    if op == "fshl" and width == 64:
        return _WIDE_FUNNEL
    fields = {"signed_a": _signed("{0}", operand_width), "signed_b": _signed("{1}", operand_width)}
    fields |= {"type": c_type(width), "ll": "ll" * (width > 32)}
    template = _TEMPLATES[op].format(
        a="{0}", b="{1}", c="{2}", width=width, top=width - 1, **fields
    )
    if op in OPPOSITE_COMPARISON and width > 1:
        return f"({c_type(width)})({template})"
    if op in ("add", "sub", "mul", "shl", "ashr", "sext", "trunc") and _spare_bits(width):
        mask = _literal(mask_of(width), width) if width > 64 else f"{mask_of(width):#x}u"
        return f"(({template}) & {mask})"
    return template


def _spare_bits(width: int) -> int:
    """Those of its `c_type` that a value of this width leaves."""
    return 128 - width if width > 64 else -width % 32


def _signed(value: str, width: int) -> str:
    unsigned, spare_bits = c_type(width), _spare_bits(width)
    signed = unsigned.replace("uint", "int")
    if not spare_bits:
        return f"({signed}){value}"
    return f"(({signed})(({unsigned}){value} << {spare_bits}) >> {spare_bits})"


def _literal(value: int, width: int) -> str:
    if width > 64:
        low = _literal(value & mask_of(64), 64)
        upper = f"{_literal(value >> 64, 64)} << 64 | " if value >> 64 else ""
        return f"((__uint128_t){upper}{low})"
    return f"{value:{'d' if value < 100 else '#x'}}{'ull' if width > 32 else 'u'}"


class _ExpressionWriter:
    """Writes each value inside its user, unless it has several or the line would grow too long."""

    def __init__(self, instruction: Instruction, around: Environment) -> None:
        self.statements: list[str] = []
        self.expressions: dict[Operand, str] = {}
        self._datapath = datapath = instruction.datapath
        self._variables = itertools.count()
        steps = [primitives_of(f"t{index}", *step) for index, step in enumerate(datapath.steps)]
        self._primitives: dict[Operand, Primitive] = {p.name: p for own in steps for p in own}
        self._widths: dict[Operand, int] = {p.name: p.width for p in self._primitives.values()}
        self._widths |= {f"x{index}": width for index, width in enumerate(datapath.input_widths)}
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
            value, bits = output(ports.data), 8 * ports.access.size
            if bits < (width := self._datapath.output_widths[ports.data]):
                value = f"({type_}){_bracketed(value)}"
            else:
                value = written(value, width, bits)
            store = around.store.format(type=type_, address=address, value=value)
            return f"if ({output(ports.condition)}) {store};" if is_conditional else f"{store};"
        load = around.load.format(type=type_, address=address)
        if is_conditional:
            load = f"{_bracketed(output(ports.condition))} ? {load} : 0u"
        return f"{c_type(self._widths[f'x{ports.data}'])} x{ports.data} = {load};"

    def _declare(self, expression: str, width: int) -> str:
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
        for longest in sorted(primitive.args, key=lambda arg: -len(self._text(arg))):
            if len(self._fill(template, primitive)) > _MAX_EXPRESSION:
                self._give_variable(longest)
        return self._fill(template, primitive)

    def _template(self, primitive: Primitive) -> str:
        match primitive.op, primitive.width, primitive.args:
            case "fshl", width, (_, _, int(amount)) if 0 < amount < width:
                return f"{{0}} << {amount} | {{1}} >> {width - amount}"
            case "fshl", width, (high, low, str()) if high == low:
                return f"{{0}} << {{2}} | {{0}} >> (-{{2}} & {width - 1})"
            case "xor", 32 | 64 as width, (_, int(mask)) if mask == mask_of(width):
                return "~{0}"
            case "add", 32 | 64 as width, (_, int(amount)) if amount > mask_of(width) - 0xFFFF:
                return f"{{0}} - {_literal(-amount & mask_of(width), width)}"
            case "bitreverse", width, (arg,):
                # GCC has no built-in for it, so the bits of each byte change places first.
                self._give_variable(arg)
                x = self._operand(arg, width)
                for shift, byte in ((1, "55"), (2, "33"), (4, "0f")):
                    bits = f"0x{byte * (width // 8)}u"
                    swapped = f"({x} >> {shift} & {bits}) | ({x} & {bits}) << {shift}"
                    x = self._declare(swapped, width)
                return _TEMPLATES["bswap"].format(a=x, width=width)
            case "lookup", width, (_, int(table)):
                entries, zero = len(self._datapath.tables[table]), _literal(0, width)
                return f"{{0}} < {entries} ? table{table}[{{0}}] : {zero}" if entries else zero
        return c_template(primitive)

    def _fill(self, template: str, primitive: Primitive) -> str:
        sized = zip(primitive.args, primitive.widths, strict=True)
        operands = [self._operand(arg, width, primitive.op) for arg, width in sized]
        if place := primitive.shift_operand:
            amount, bits = primitive.args[place], primitive.widths[place]
            if isinstance(amount, int):
                operands[place] = str(amount % 2**bits)
            elif amount != "imm" or self._datapath.immediate_bits > bits:
                operands[place] = f"({self._text(amount, primitive.op)} & {2**bits - 1})"
        return template.format(*operands)

    def _operand(self, arg: Operand, width: int, user: str = "") -> str:
        """With the type of a value of this width."""
        if isinstance(arg, int):
            return _literal(arg, width)
        if c_type(self._widths.get(arg, 32)) != c_type(width):
            return f"({c_type(width)}){self._text(arg)}"
        return self._text(arg, user)

    def _text(self, arg: Operand, user: str = "") -> str:
        if isinstance(arg, int):
            return _literal(arg, 32)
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
    declaration = f"static const {c_type(max(entries).bit_length())} table{index}[{len(entries)}]"
    return f"{declaration} = {{\n{textwrap.indent(values, '    ')}\n}};"
