"""CoreDSL 2, the instruction-set description that ETISS and Seal5 read."""

import re
from collections.abc import Iterator

from autoise.exporters.rendering import origin, render
from autoise.exporters.words import DecodedWord, Place, context_words, runs_of
from autoise.hardware.c_source import C_TEMPLATES
from autoise.ir.operations import OPERATIONS
from autoise.model.instruction import Instruction, InstructionSet, Step
from autoise.targets.context import Register, staging_of, state_of

# Of the registers and functions, which share a name space with the user's core.
_PREFIX = "xautoise_"
_WORD = "unsigned<32>"

# CoreDSL lacks these, so the template defines a function for each.
_FUNCTIONS = ("popcount", "clz", "ctz", "bswap", "bitreverse")


def files(ises: InstructionSet) -> dict[str, str]:
    runs = runs_of(ises)
    used = {step.op for each in ises.instructions for step in each.datapath.steps}
    if used & {"clz", "ctz"}:
        used.add("popcount")
    if "bitreverse" in used:
        used.add("bswap")
    extension = render(
        "XAutoise.core_desc",
        origin=origin(ises),
        runs=runs,
        state=state_of(ises.instructions),
        staging=staging_of(ises.instructions),
        context_words=context_words(ises),
        functions=used.intersection(_FUNCTIONS),
        tables=[
            (_table_function(each, number), table)
            for each in ises.instructions
            for number, table in enumerate(each.datapath.tables)
        ],
        encoding=_encoding,
        assembly=_assembly,
        behavior=_behavior,
    )
    return {
        "XAutoise.core_desc": extension,
        "RISCVBase.core_desc": render("RISCVBase.core_desc"),
        "top.core_desc": render("top.core_desc"),
    }


def _encoding(word: DecodedWord) -> str:
    parts = [part for field in word.layout for part in field]
    return " :: ".join(f"{len(part)}'b{part}" if part.isdigit() else part for part in parts)


def _assembly(word: DecodedWord) -> str:
    return ", ".join("{imm}" if it == "imm" else f"{{name({it})}}" for it in word.operands)


def _behavior(word: DecodedWord) -> Iterator[str]:
    values = [_name(place) for place in word.reads]
    if word.word.computes:
        datapath = word.instruction.datapath
        # Each operand is first made a whole word, because a result's width follows its operands'.
        for index, value in enumerate(values):
            yield f"{_WORD} {f'x{index}' if index < datapath.inputs else 'immediate'} = {value};"
        for index, step in enumerate(datapath.steps):
            yield from _step(f"t{index}", step, word.instruction)
        values = [f"t{output}" for output in datapath.outputs]
    for place, value in zip(word.writes, values, strict=True):
        if place == "rd":
            yield f"if (rd != 0) X[rd] = {value};"
        elif isinstance(place, Register) and place.bits < 32:
            yield f"{_name(place)} = (unsigned<{place.bits}>){value};"
        else:
            yield f"{_name(place)} = {value};"


def _name(place: Place) -> str:
    if isinstance(place, Register):
        return _PREFIX + place.name
    return place if place == "imm" else f"X[{place}]"


def _step(result: str, step: Step, instruction: Instruction) -> Iterator[str]:
    template, operands = _template(step, instruction), []
    for place, arg in enumerate(step.args):
        is_amount = place == OPERATIONS[step.op].shift_operand
        if isinstance(arg, str):
            operand = "immediate" if arg == "imm" else arg
            operands.append(f"({operand} & 31)" if is_amount else operand)
        elif step.op != "const" and (place == 0 or f">){{{place}}}" in template):
            # A literal is only as wide as its digits, and M2-ISA-R drops a cast of one.
            operands.append(f"{result}_{'abc'[place]}")
            yield f"{_WORD} {operands[-1]} = {_literal(arg)};"
        else:
            operands.append(_literal(arg & 31 if is_amount else arg))
    yield f"{_WORD} {result} = {template.format(*operands)};"


def _template(step: Step, instruction: Instruction) -> str:
    match step:
        case "lookup", (_, int(table)):
            return f"{_table_function(instruction, table)}({{0}})"
        case op, _ if op in _FUNCTIONS:
            return f"{_PREFIX}{op}({{0}})"
    template = re.sub(r"\b(\d+)u\b", r"\1", C_TEMPLATES[step.op])
    template = re.sub(r"\buint(\d+)_t\b", r"unsigned<\1>", template)
    template = re.sub(r"\bint(\d+)_t\b", r"signed<\1>", template)
    # Sums, differences and products grow where C's wrap, and only a cast may narrow them.
    if re.search(r"[-+*]", template) and not template.startswith(f"({_WORD})("):
        return f"({_WORD})({template})"
    return template


def _table_function(instruction: Instruction, table: int) -> str:
    return f"{_PREFIX}table{table}_{instruction.name}"


def _literal(value: int) -> str:
    return str(value) if value < 100 else f"{value:#x}"
