"""CoreDSL 2, the instruction-set description that ETISS and Seal5 read."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from autoise.exporters.unit import DecodedWord, FunctionalUnit, Location
from autoise.hardware.c_source import c_template, c_type
from autoise.hardware.primitives import Operand, Primitive, primitives_of
from autoise.ir.operations import at_width
from autoise.model.instruction import Instruction
from autoise.model.instruction_set import InstructionSet
from autoise.model.memory import AccessPorts
from autoise.targets.context import UnitRegister

# Of the registers and functions, which share a name space with the user's core.
_PREFIX = "xautoise_"

# CoreDSL lacks these, so the template defines a function for each.
_FUNCTIONS = ("ctpop", "ctlz", "cttz", "bswap", "bitreverse")


def files(ises: InstructionSet) -> dict[str, str]:
    unit = FunctionalUnit(ises)
    steps = [step for instruction in ises.instructions for step in instruction.datapath.steps]
    primitives = (primitive for step in steps for primitive in primitives_of("", *step))
    used = {(each.op, each.width) for each in primitives if each.op in _FUNCTIONS}
    extension = unit.render(
        "XAutoise.core_desc",
        functions={op for op, _ in used},
        wide_functions={op for op, width in used if width == 64},
        has_lookups=any(step.family == "lookup" for step in steps),
        table_widths=_table_widths,
        table_function=_table_function,
        encoding=_encoding,
        assembly=_assembly,
        behavior=partial(_behavior, xlen=unit.xlen),
    )
    others = ("RISCVBase.core_desc", "top.core_desc")
    return {"XAutoise.core_desc": extension} | {name: unit.render(name) for name in others}


def _encoding(word: DecodedWord) -> str:
    parts = [part for field in word.layout for part in field]
    return " :: ".join(f"{len(part)}'b{part}" if part.isdigit() else part for part in parts)


def _assembly(word: DecodedWord) -> str:
    return ", ".join("{imm}" if name == "imm" else f"{{name({name})}}" for name in word.operands)


def _behavior(word: DecodedWord, xlen: int) -> Iterator[str]:
    if not word.computes:
        for target, source in zip(word.writes, word.reads, strict=True):
            yield _assignment(target, _name(source), _bits(source, xlen), xlen)
        return
    instruction = word.instruction
    datapath, loop = instruction.datapath, instruction.repetition
    operands = datapath.inputs - instruction.loads
    widths: dict[Operand, int] = {f"x{n}": width for n, width in enumerate(datapath.input_widths)}
    # Each operand is first made a whole word, because a result's width follows its operands'.
    lines = []
    for index, location in enumerate(word.reads):
        name = f"x{index}" if index < operands else "immediate"
        width = widths.get(name, 32)
        cast = _cast(width) if _bits(location, xlen) > width else ""
        lines.append(f"{_type(width)} {name} = {cast}{_name(location)};")
    for item in instruction.in_order():
        if isinstance(item, AccessPorts):
            lines += _access(item, instruction)
        else:
            for primitive in primitives_of(f"t{item}", *datapath.steps[item]):
                lines += _statements(primitive, instruction, widths)
                widths[primitive.name] = primitive.width
    results = zip(word.writes, datapath.outputs, datapath.output_widths, strict=False)
    writes = [_assignment(location, f"t{step}", width, xlen) for location, step, width in results]
    if not loop:
        yield from (*lines, *writes)
        return
    lines += [*writes[1:], f"more = t{datapath.outputs[0]};"]
    width = datapath.output_widths[0]
    # Unless the condition reads a register, M2-ISA-R runs the loop while it translates.
    yield f"{_type(width)} more = {_cast(width) * (width < xlen)}X[0] | 1;"
    yield f"{_type(32)} turn = 0;"
    yield f"while (more != 0 && turn < {loop.iterations}) {{"
    yield from (f"    {line}" for line in (*lines, f"turn = {_cast(32)}(turn + 1);"))
    yield from ("}", _assignment("rd", "more", width, xlen))


def _type(width: int) -> str:
    return _from_c(c_type(width))


def _cast(bits: int) -> str:
    return f"(unsigned<{bits}>)"


def _bits(location: Location, xlen: int) -> int:
    if isinstance(location, UnitRegister):
        return location.bits
    return 32 if location == "imm" else xlen


def _written(value: str, width: int, bits: int) -> str:
    """A value of this width, cut to so many bits, or sign-extended if it is a 32-bit word."""
    if width == 32 < bits:
        return f"{_cast(bits)}(signed<64>)(signed<32>){value}"
    return f"{_cast(bits)}{value}" if bits < width else value


def _assignment(location: Location, value: str, width: int, xlen: int) -> str:
    value = _written(value, width, _bits(location, xlen))
    return f"if (rd != 0) X[rd] = {value};" if location == "rd" else f"{_name(location)} = {value};"


def _access(ports: AccessPorts, instruction: Instruction) -> Iterator[str]:
    path = instruction.datapath

    def output(port: int) -> str:
        return f"t{path.outputs[port]}"

    (stores, size), first = ports.access, output(ports.address)
    place = f"MEM[{first} + {size - 1}:{first}]" if size > 1 else f"MEM[{first}]"
    if stores:
        statement = (
            f"{place} = {_written(output(ports.data), path.output_widths[ports.data], 8 * size)};"
        )
    else:
        width = path.input_widths[ports.data]
        yield f"{_type(width)} x{ports.data} = 0;"
        statement = f"x{ports.data} = {_cast(width) * (width < 8 * size)}{_cast(8 * size)}{place};"
    is_conditional = instruction.is_conditional(ports)
    yield f"if ({output(ports.condition)} != 0) {{ {statement} }}" if is_conditional else statement


def _name(location: Location) -> str:
    if isinstance(location, UnitRegister):
        return _PREFIX + location.name
    return location if location == "imm" else f"X[{location}]"


def _statements(
    primitive: Primitive, instruction: Instruction, widths: Mapping[Operand, int]
) -> Iterator[str]:
    template, operands = _template(primitive, instruction), []
    for place, (arg, bits) in enumerate(zip(primitive.args, primitive.widths, strict=True)):
        is_amount, copy = place == primitive.shift_operand, f"{primitive.name}_{'abc'[place]}"
        if isinstance(arg, str):
            operand = "immediate" if arg == "imm" else arg
            if is_amount:
                operand = f"({operand} & {2**bits - 1})"
            elif _type(widths.get(arg, 32)) != _type(bits):
                yield f"{_type(bits)} {copy} = {_cast(bits)}{operand};"
                operand = copy
            operands.append(operand)
        elif template != "{0}" and (place == 0 or f">){{{place}}}" in template):
            # A literal is only as wide as its digits, and M2-ISA-R drops a cast of one.
            operands.append(copy)
            yield f"{_type(bits)} {copy} = {_literal(arg)};"
        else:
            operands.append(_literal(arg % 2**bits))
    yield f"{_type(primitive.width)} {primitive.name} = {template.format(*operands)};"


def _template(primitive: Primitive, instruction: Instruction) -> str:
    match primitive.op, primitive.args:
        case "lookup", (_, int(table)):
            return f"{_table_function(instruction, table, primitive.width)}({{0}})"
        case op, _ if op in _FUNCTIONS:
            return f"{_PREFIX}{at_width(op, primitive.width)}({{0}})"
    template = c_template(primitive)
    if primitive.op == "sext":
        # Width and signedness change in separate casts, so that their order cannot matter.
        template = re.sub(r"^(\(*)\((_*)uint(64|128)_t\)", r"\g<0>(\2int\3_t)", template)
    # Sums, differences and products grow where C's wrap, and only a cast may narrow them.
    grows = re.search(r"[-+*]", template)
    return _from_c(f"({c_type(primitive.width)})({template})" if grows else template)


def _from_c(code: str) -> str:
    code = re.sub(r"\b_*uint(\d+)_t\b", r"unsigned<\1>", code)
    return re.sub(r"(?<=[\da-f])u\b", "", re.sub(r"\b_*int(\d+)_t\b", r"signed<\1>", code))


def _table_function(instruction: Instruction, table: int, width: int) -> str:
    return f"{_PREFIX}{'wide_' * (width == 64)}table{table}_{instruction.name}"


def _table_widths(instruction: Instruction, table: int) -> list[int]:
    """Those at which it is read."""
    lookups = (step for step in instruction.datapath.steps if step.family == "lookup")
    return sorted({step.width for step in lookups if step.args[1] == table})


def _literal(value: int) -> str:
    return str(value) if value < 100 else f"{value:#x}"
