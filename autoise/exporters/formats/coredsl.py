"""CoreDSL 2, the instruction-set description that ETISS and Seal5 read."""

import re
from collections.abc import Iterator

from autoise.exporters.unit import DecodedWord, FunctionalUnit, Location
from autoise.hardware.c_source import c_template, c_type
from autoise.hardware.primitives import Primitive, primitives_of
from autoise.model.instruction import Instruction, InstructionSet
from autoise.model.memory import AccessPorts
from autoise.targets.context import UnitRegister

# Of the registers and functions, which share a name space with the user's core.
_PREFIX = "xautoise_"
_WORD = "unsigned<32>"

# CoreDSL lacks these, so the template defines a function for each.
_FUNCTIONS = ("ctpop", "ctlz", "cttz", "bswap", "bitreverse")


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    steps = (step for instruction in ises.instructions for step in instruction.datapath.steps)
    used = {primitive.op for step in steps for primitive in primitives_of("", *step)}
    extension = unit.render(
        "XAutoise.core_desc",
        functions=used.intersection(_FUNCTIONS),
        table_function=_table_function,
        encoding=_encoding,
        assembly=_assembly,
        behavior=_behavior,
    )
    others = ("RISCVBase.core_desc", "top.core_desc")
    return {"XAutoise.core_desc": extension} | {name: unit.render(name) for name in others}


def _encoding(word: DecodedWord) -> str:
    parts = [part for field in word.layout for part in field]
    return " :: ".join(f"{len(part)}'b{part}" if part.isdigit() else part for part in parts)


def _assembly(word: DecodedWord) -> str:
    return ", ".join("{imm}" if name == "imm" else f"{{name({name})}}" for name in word.operands)


def _behavior(word: DecodedWord) -> Iterator[str]:
    if not word.computes:
        yield from map(_assignment, word.writes, map(_name, word.reads))
        return
    instruction = word.instruction
    datapath, loop = instruction.datapath, instruction.repetition
    operands = datapath.inputs - instruction.loads
    # Each operand is first made a whole word, because a result's width follows its operands'.
    lines = [
        f"{_WORD} {f'x{index}' if index < operands else 'immediate'} = {_name(location)};"
        for index, location in enumerate(word.reads)
    ]
    for item in instruction.in_order():
        if isinstance(item, AccessPorts):
            lines += _access(item, instruction)
        else:
            for primitive in primitives_of(f"t{item}", *datapath.steps[item]):
                lines += _statements(primitive, instruction)
    values = [f"t{output}" for output in datapath.outputs]
    if not loop:
        yield from (*lines, *map(_assignment, word.writes, values))
        return
    lines += [*map(_assignment, word.writes[1:], values[1:]), f"more = {values[0]};"]
    # Unless the condition reads a register, M2-ISA-R runs the loop while it translates.
    yield from (f"{_WORD} more = X[0] | 1;", f"{_WORD} turn = 0;")
    yield f"while (more != 0 && turn < {loop.iterations}) {{"
    yield from (f"    {line}" for line in (*lines, f"turn = ({_WORD})(turn + 1);"))
    yield from ("}", _assignment("rd", "more"))


def _assignment(location: Location, value: str) -> str:
    if location == "rd":
        return f"if (rd != 0) X[rd] = {value};"
    if isinstance(location, UnitRegister) and location.bits < 32:
        return f"{_name(location)} = (unsigned<{location.bits}>){value};"
    return f"{_name(location)} = {value};"


def _access(ports: AccessPorts, instruction: Instruction) -> Iterator[str]:
    def output(port: int) -> str:
        return f"t{instruction.datapath.outputs[port]}"

    (stores, size), first = ports.access, output(ports.address)
    place = f"MEM[{first} + {size - 1}:{first}]" if size > 1 else f"MEM[{first}]"
    if stores:
        statement = f"{place} = (unsigned<{8 * size}>){output(ports.data)};"
    else:
        yield f"{_WORD} x{ports.data} = 0;"
        statement = f"x{ports.data} = (unsigned<{8 * size}>){place};"
    is_conditional = instruction.is_conditional(ports)
    yield f"if ({output(ports.condition)} != 0) {{ {statement} }}" if is_conditional else statement


def _name(location: Location) -> str:
    if isinstance(location, UnitRegister):
        return _PREFIX + location.name
    return location if location == "imm" else f"X[{location}]"


def _statements(primitive: Primitive, instruction: Instruction) -> Iterator[str]:
    template, operands = _template(primitive, instruction), []
    for place, (arg, bits) in enumerate(zip(primitive.args, primitive.widths, strict=True)):
        is_amount = place == primitive.shift_operand
        if isinstance(arg, str):
            operand = "immediate" if arg == "imm" else arg
            operands.append(f"({operand} & {2**bits - 1})" if is_amount else operand)
        elif template != "{0}" and (place == 0 or f">){{{place}}}" in template):
            # A literal is only as wide as its digits, and M2-ISA-R drops a cast of one.
            operands.append(f"{primitive.name}_{'abc'[place]}")
            yield f"{_from_c(c_type(bits))} {operands[-1]} = {_literal(arg)};"
        else:
            operands.append(_literal(arg % 2**bits))
    yield f"{_from_c(c_type(primitive.width))} {primitive.name} = {template.format(*operands)};"


def _template(primitive: Primitive, instruction: Instruction) -> str:
    match primitive.op, primitive.args:
        case "lookup", (_, int(table)):
            return f"{_table_function(instruction, table)}({{0}})"
        case op, _ if op in _FUNCTIONS:
            return f"{_PREFIX}{op}({{0}})"
    template = c_template(primitive)
    if primitive.op == "sext":
        # Width and signedness change in separate casts, so that their order cannot matter.
        template = template.replace("(uint64_t)", "(uint64_t)(int64_t)", 1)
    # Sums, differences and products grow where C's wrap, and only a cast may narrow them.
    grows = re.search(r"[-+*]", template)
    return _from_c(f"({c_type(primitive.width)})({template})" if grows else template)


def _from_c(code: str) -> str:
    code = re.sub(r"\buint(\d+)_t\b", r"unsigned<\1>", code)
    return re.sub(r"(?<=[\da-f])u\b", "", re.sub(r"\bint(\d+)_t\b", r"signed<\1>", code))


def _table_function(instruction: Instruction, table: int) -> str:
    return f"{_PREFIX}table{table}_{instruction.name}"


def _literal(value: int) -> str:
    return str(value) if value < 100 else f"{value:#x}"
