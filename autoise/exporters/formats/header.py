"""C intrinsics for stock GCC and Clang, with a fallback for other machines."""

from collections.abc import Sequence
from functools import partial

from autoise.exporters.unit import DecodedWord, FunctionalUnit
from autoise.hardware.c_source import Environment, c_declaration, c_definition, c_signature, c_type
from autoise.model.instruction_set import InstructionSet
from autoise.model.ports import Ports, PortWidths

COPIES_PROGRAM = True

_OPERANDS_PER_LINE = 3
_PORTABLE = Environment(
    state_prefix="AUTOISE_",
    load="*(const AUTOISE_{type} *)AUTOISE_POINTER({address})",
    store="*(AUTOISE_{type} *)AUTOISE_POINTER({address}) = {value}",
)


def files(ises: InstructionSet) -> dict[str, str]:
    text = FunctionalUnit(ises).render(
        "autoise.h",
        names=context_names(ises),
        c_declaration=c_declaration,
        c_signature=c_signature,
        c_type=c_type,
        c_definition=partial(c_definition, around=_PORTABLE),
        asm=_asm_statement,
    )
    return {"autoise.h": text}


def context_names(ises: InstructionSet) -> dict[str, str]:
    """Of the context's type and its two functions. One that an instruction has gets a `_` more."""
    taken = {instruction.name for instruction in ises.instructions}

    def free(name: str) -> str:
        return free(f"{name}_") if name in taken else f"autoise_{name}"

    return {name: free(name) for name in ("context", "save", "restore")}


def _asm_statement(
    words: Sequence[DecodedWord], widths: PortWidths, result: str, argument: str, immediate: str
) -> str:
    """One statement, so that nothing comes between the words.

    In `result` and `argument`, `{}` stands for a port's number, and `{type}` for its type.
    It is volatile, or the compiler could run it ahead of a test that the core has the unit.
    No output needs an early clobber, because the words read every input before they write.
    """
    ports, types = widths.ports, enumerate(map(c_type, widths.inputs))
    outputs = [f'"=r"({result.format(index)})' for index in range(ports.outputs)]
    inputs = [f'"r"({argument.format(index, type=type_)})' for index, type_ in types]
    if words[0].immediate_bits:
        inputs += [f'"i"({field})' for field in words[0].function_fields(immediate).values()]
    code = '\\n\\t"\n    "'.join(_insn(word, ports) for word in words)
    lists = [outputs, inputs, *([['"memory"']] if words[0].instruction.accesses else [])]
    operands = "\n".join(map(_operands, lists))
    return f'__asm__ __volatile__(\n    "{code}"\n{operands}\n);'


def _operands(operands: list[str]) -> str:
    starts = range(0, len(operands), _OPERANDS_PER_LINE)
    rows = (", ".join(operands[start : start + _OPERANDS_PER_LINE]) for start in starts)
    return ("    : " + ",\n      ".join(rows)).rstrip()


def _insn(word: DecodedWord, ports: Ports) -> str:
    """The statement's operands are the outputs, the inputs, and then funct3 and funct7."""
    numbers = {f"rs{place}": ports.outputs + index for place, index in enumerate(word.inputs, 1)}
    if word.output is not None:
        numbers["rd"] = word.output
    if word.immediate_bits:
        numbers |= {"funct3": sum(ports), "funct7": sum(ports) + 1}
    return word.insn(**{field: f"%{number}" for field, number in numbers.items()})
