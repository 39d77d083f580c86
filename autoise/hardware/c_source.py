"""An instruction as a C function."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from autoise.ir.operations import OPERATIONS, WORD_MASK
from autoise.model.instruction import Datapath, Instruction, StateRegister, Step, state_registers
from autoise.model.ports import Ports

_MAX_EXPRESSION = 64

_REVERSE_BITS = """\
static inline uint32_t {name}(uint32_t x)
{{
    x = (x >> 1 & 0x55555555u) | (x & 0x55555555u) << 1;
    x = (x >> 2 & 0x33333333u) | (x & 0x33333333u) << 2;
    x = (x >> 4 & 0x0f0f0f0fu) | (x & 0x0f0f0f0fu) << 4;
    return __builtin_bswap32(x);
}}
"""


def c_function(name: str, datapath: Datapath) -> str:
    """Needs only `<stdint.h>`. A single result is returned; several go to `y0`, `y1` and so on."""
    return _guarded_helpers(datapath) + _definition(name, datapath)


def c_of(instruction: Instruction) -> str:
    """Like `c_function`, but state is in the variables `state0`, `state1` and so on."""
    # C lets a static variable be declared again, so several of these can share a file.
    state = [f"static uint32_t state{each.number};\n" for each in state_registers([instruction])]
    helpers = _guarded_helpers(instruction.datapath)
    return helpers + "".join(state) + c_definition(instruction.name, instruction)


def c_definition(name: str, instruction: Instruction, prefix: str = "") -> str:
    """The function alone. The names of its state and its helpers start with `prefix`."""
    reads, writes = instruction.state_reads, instruction.state_writes
    return _definition(name, instruction.datapath, reads, writes, prefix)


def c_helpers(datapaths: Iterable[Datapath], prefix: str = "") -> str:
    """The functions that the definitions of these datapaths call."""
    needed = any(step.op == "bitreverse" for datapath in datapaths for step in datapath.steps)
    return _REVERSE_BITS.format(name=f"{prefix}reverse_bits") if needed else ""


def c_signature(name: str, ports: Ports, has_immediate: bool) -> str:
    parameters = [f"uint32_t x{index}" for index in range(ports.inputs)]
    parameters += ["uint32_t imm"] if has_immediate else []
    if ports.outputs > 1:
        parameters += [f"uint32_t *y{index}" for index in range(ports.outputs)]
    kind = "uint32_t" if ports.outputs == 1 else "void"
    return f"{kind} {name}({', '.join(parameters) or 'void'})"


def _guarded_helpers(datapath: Datapath) -> str:
    helpers = c_helpers([datapath])
    guard = "REVERSE_BITS_DEFINED"
    return f"#ifndef {guard}\n#define {guard}\n{helpers}#endif\n" if helpers else ""


def _definition(
    name: str,
    datapath: Datapath,
    reads: Sequence[StateRegister] = (),
    writes: Sequence[StateRegister] = (),
    prefix: str = "",
) -> str:
    writer = _Writer(datapath, prefix)
    ports = Ports(datapath.inputs - len(reads), len(datapath.outputs) - len(writes))
    results = [writer.expressions[f"t{output}"] for output in datapath.outputs]
    lines = [_table(index, table) for index, table in enumerate(datapath.tables) if table]
    # State is copied first, so that no result sees what another has written.
    for index, register in enumerate(reads, ports.inputs):
        lines.append(f"uint32_t x{index} = {prefix}state{register.number};")
    lines += writer.statements
    for register, result in zip(writes, results[ports.outputs :], strict=True):
        lines.append(f"{prefix}state{register.number} = {_masked(result, register)};")
    if ports.outputs == 1:
        lines.append(f"return {results[0]};")
    else:
        lines += [f"*y{index} = {results[index]};" for index in range(ports.outputs)]
    signature = c_signature(name, ports, datapath.immediate_bits > 0)
    body = textwrap.indent("\n".join(lines), "    ")
    return f"static inline {signature}\n{{\n{body}\n}}"


def _masked(value: str, register: StateRegister) -> str:
    if register.mask == WORD_MASK:
        return value
    return f"{value if value.isidentifier() else f'({value})'} & {register.mask:#x}u"


class _Writer:
    """Writes each step inside its user, unless it has several or the line would grow too long."""

    def __init__(self, datapath: Datapath, prefix: str) -> None:
        self.statements: list[str] = []
        self.expressions: dict[str, str] = {}
        self._datapath = datapath
        self._prefix = prefix
        self._ops: dict[str, str] = {}
        uses = Counter(arg for step in datapath.steps for arg in step.args)
        uses.update(f"t{output}" for output in datapath.outputs)
        for index, step in enumerate(datapath.steps):
            name = f"t{index}"
            self.expressions[name], self._ops[name] = self._expression(step), step.op
            if uses[name] > 1:
                self._name(name)

    def _name(self, arg: int | str) -> None:
        if isinstance(arg, str) and not self.expressions.get(arg, arg).isidentifier():
            variable = f"t{len(self.statements)}"
            self.statements.append(f"uint32_t {variable} = {self.expressions[arg]};")
            self.expressions[arg] = variable

    def _expression(self, step: Step) -> str:
        template, args = self._template(step), step.args
        for place, arg in enumerate(args):
            if template.count(f"{{{place}}}") > 1 or args.count(arg) > 1:
                self._name(arg)
        for longest in sorted(args, key=lambda arg: -len(self._operand(arg))):
            if len(self._fill(template, step)) > _MAX_EXPRESSION:
                self._name(longest)
        return self._fill(template, step)

    def _template(self, step: Step) -> str:
        match step:
            case "funnel", (_, _, int(amount)) if 0 < amount < 32:
                return f"{{0}} << {amount} | {{1}} >> {32 - amount}"
            case "funnel", (high, low, str()) if high == low:
                return "{0} << {2} | {0} >> (-{2} & 31)"
            case "xor", (_, int(mask)) if mask == WORD_MASK:
                return "~{0}"
            case "add", (_, int(amount)) if amount > WORD_MASK - 0xFFFF:
                return f"{{0}} - {_constant(-amount & WORD_MASK)}"
            case "bitreverse", _:
                return self._prefix + C_TEMPLATES[step.op]
            case "lookup", (_, int(table)) if not self._datapath.tables[table]:
                return "0u"
            case "lookup", (_, int(table)):
                return f"{{0}} < {len(self._datapath.tables[table])} ? table{table}[{{0}}] : 0u"
        return C_TEMPLATES[step.op]

    def _fill(self, template: str, step: Step) -> str:
        operands = [self._operand(arg, step.op) for arg in step.args]
        if place := OPERATIONS[step.op].shift_operand:
            amount = step.args[place]
            if isinstance(amount, int):
                operands[place] = str(amount & 31)
            elif amount != "imm" or self._datapath.immediate_bits > 5:
                operands[place] = f"({operands[place]} & 31)"
        return template.format(*operands)

    def _operand(self, arg: int | str, user: str = "") -> str:
        if isinstance(arg, int):
            return _constant(arg)
        text = self.expressions.get(arg, arg)
        chains = user in ("and", "or", "xor") and self._ops.get(arg) == user
        return text if text.isidentifier() or chains else f"({text})"


def _constant(value: int) -> str:
    return f"{value}u" if value < 100 else f"{value:#x}u"


def _table(index: int, entries: tuple[int, ...]) -> str:
    values = textwrap.fill(", ".join(f"{entry:#x}" for entry in entries), 88)
    declaration = f"static const uint32_t table{index}[{len(entries)}]"
    return f"{declaration} = {{\n{textwrap.indent(values, '    ')}\n}};"


C_TEMPLATES = {
    "const": "{0}",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "mulhu": "(uint32_t)((uint64_t){0} * {1} >> 32)",
    "mulhs": "(uint32_t)((int64_t)(int32_t){0} * (int32_t){1} >> 32)",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "shl": "{0} << {1}",
    "lshr": "{0} >> {1}",
    "ashr": "(uint32_t)((int32_t){0} >> {1})",
    "funnel": "(uint32_t)(((uint64_t){0} << 32 | {1}) << {2} >> 32)",
    "eq": "(uint32_t)({0} == {1})",
    "ne": "(uint32_t)({0} != {1})",
    "ult": "(uint32_t)({0} < {1})",
    "uge": "(uint32_t)({0} >= {1})",
    "slt": "(uint32_t)((int32_t){0} < (int32_t){1})",
    "sge": "(uint32_t)((int32_t){0} >= (int32_t){1})",
    "select": "{0} ? {1} : {2}",
    "umin": "{0} < {1} ? {0} : {1}",
    "umax": "{0} > {1} ? {0} : {1}",
    "smin": "(int32_t){0} < (int32_t){1} ? {0} : {1}",
    "smax": "(int32_t){0} > (int32_t){1} ? {0} : {1}",
    "abs": "{0} >> 31 ? 0u - {0} : {0}",
    "popcount": "(uint32_t)__builtin_popcount({0})",
    "clz": "{0} ? (uint32_t)__builtin_clz({0}) : 32u",
    "ctz": "{0} ? (uint32_t)__builtin_ctz({0}) : 32u",
    "bswap": "__builtin_bswap32({0})",
    "bitreverse": "reverse_bits({0})",
    "lookup": "{1}[{0}]",
}
